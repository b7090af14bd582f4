import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from derive.runtime import runtime

ROWS = 60_000


def gain_left(model, fit, *data):
    """What one more exact Newton step would gain, as a share of the loss."""
    slope = np.concatenate(
        [np.ravel(g) for g in model.gradient(fit.params, *data).values()]
    )
    hessian = model.hessian(fit.params, *data)
    size = np.sqrt(hessian.diagonal())
    step = np.linalg.lstsq(hessian / size / size[:, None], slope / size, rcond=1e-12)[0]
    return step @ (slope / size) / 2 / abs(fit.loss)


@pytest.fixture
def passes(monkeypatch):
    """The tasks that have run over all the rows."""
    seen, reduce = [], runtime.Table.reduce

    def counting(table, task, *args, **named):
        if table.count == ROWS:
            seen.append(task.func.__name__)
        return reduce(table, task, *args, **named)

    monkeypatch.setattr(runtime.Table, "reduce", counting)
    return seen


@pytest.mark.parametrize("name", ["logistic", "poisson", "softmax"])
def test_sorted_rows_in_mixed_units_need_few_passes(build, rng, passes, name):
    x = rng.normal(size=(ROWS, 4))
    y = np.digitize(
        x[:, 0] + rng.logistic(size=ROWS), [0] if name == "logistic" else [0, 2]
    )
    order = np.argsort(y)
    x, y = (x.cumsum(axis=1) + 5)[order] * [1, 1e3, 1e-3, 1], y[order]
    fit = build(name).fit(x, y)
    assert set(passes) <= {"sums", "error"} and len(passes) <= 8
    assert gain_left(build(name), fit, x, y) < 1e-11
    assert fit.loss == pytest.approx(build(name).loss(fit.params, x, y), rel=1e-11)


def test_weights_that_are_nearly_zero_cost_no_hessian(build, rng, passes):
    x, y = rng.normal(size=(ROWS, 40)), rng.random(ROWS) < 0.5
    x[: ROWS // 2, :20], y[: ROWS // 2] = -x[ROWS // 2 :, :20], y[ROWS // 2 :]
    x[: ROWS // 2, 20:] = x[ROWS // 2 :, 20:]  # by symmetry, half the weights are 0
    fit = build("logistic").fit(x, y)
    assert set(passes) <= {"sums", "error"} and abs(fit.params.w[:20]).max() < 1e-6


def test_a_class_and_a_column_that_a_sample_misses(build, rng):
    x, y = rng.normal(size=(ROWS, 3)), np.zeros(ROWS)
    y[rng.choice(ROWS, 9)] = 1
    assert gain_left(build("logistic"), build("logistic").fit(x, y), x, y) < 2e-11
    x[5:, 2], x[:5, 2], y = 0, 1, np.r_[1, 0, 0, 0, 0, rng.random(ROWS - 5) < 0.5]
    fit = build("logistic").fit(x, y)
    assert gain_left(build("logistic"), fit, x, y) < 1e-11 and not fit.redundant


def test_a_long_curve_starts_from_a_sample(decay, rng, passes):
    t = np.linspace(0, 10, ROWS)
    y = 5 * np.exp(-t) + rng.normal(size=ROWS)
    fit = decay.fit(t, y)
    assert len(passes) <= 6 and gain_left(decay, fit, t, y) < 1e-11


@pytest.mark.parametrize("name", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("method", ["auto", "lbfgs", "sgd"])
def test_a_nan_anywhere_in_a_large_matrix_is_found(build, rng, name, method):
    x, y = rng.normal(size=(ROWS, 3)), rng.integers(0, 2, ROWS)
    x[41_234, 2] = np.nan
    with pytest.raises(ValueError, match="row 41234, column 2"):
        build(name).fit(x, y, method=method)


def test_a_float32_memory_map_is_fitted_without_a_copy(build, rng, tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (600_000, 20))
    x[:] = rng.standard_normal(x.shape, np.float32)
    y, logistic = x[:, 0] + rng.logistic(size=len(x)) > 0, build("logistic")
    tracemalloc.start()
    fit = logistic.fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 3
    assert fit.loss == pytest.approx(logistic.fit(x.astype(float), y).loss, rel=1e-12)


@pytest.mark.parametrize("name", ["linear", "logistic", "softmax", "huber"])
@pytest.mark.parametrize("columns", [20, 400])
def test_a_sparse_fit_equals_the_dense_one(build, rng, name, columns, monkeypatch):
    x = sparse.random_array((1500, columns), density=0.05, format="csr", rng=rng)
    y = 1 * (x @ rng.normal(size=columns) + rng.logistic(size=1500) > 0)
    options = {"l2": 1e-3, "stderr": columns < 100}
    dense = build(name).fit(x.toarray(), y, **options)
    for kind in (sparse.csr_array, sparse.csc_array, sparse.coo_array):
        small = kind.toarray
        monkeypatch.setattr(
            kind,
            "toarray",
            lambda m, small=small: (
                small(m) if 1500 not in m.shape else pytest.fail("dense")
            ),
        )
    fit = build(name).fit(x, y, **options)
    assert fit.objective == pytest.approx(dense.objective, rel=1e-9)
    if fit.stderr:
        np.testing.assert_allclose(fit.covariance, dense.covariance, atol=1e-8)


def test_many_parameters_take_as_many_steps_in_any_units(build, rng):
    x, y = rng.normal(size=(15_000, 90)), rng.integers(0, 5, 15_000)
    mixed = (x + 3 * x[:, :1] + 10) * 10 ** rng.uniform(-4, 4, 90)
    plain, fit = build("softmax").fit(x, y), build("softmax").fit(mixed, y)
    assert fit.method == "lbfgs" and fit.iterations <= plain.iterations + 2 < 30
    assert fit.loss == pytest.approx(plain.loss, rel=1e-10)


def test_a_sample_does_not_hide_a_runaway_in_rows_of_little_weight(build, rng):
    x = np.c_[rng.normal(size=7000), np.arange(7000) % 700 == 0]
    y = rng.poisson(np.exp(3 + x[:, 0] / 2)) * (1 - x[:, 1])
    for _ in range(40):
        with pytest.raises(runtime.FitError, match=r"infinity: w\[1\]"):
            build("poisson").fit(x, y, sample_weight=rng.lognormal(0, 3, 7000))


def test_a_sample_does_not_vouch_for_saturated_rows(build, rng):
    x = np.c_[rng.normal(size=7000), np.arange(7000) % 700 == 0]
    y = (rng.random(7000) < 0.5) * (1 - x[:, 1])
    with pytest.raises(runtime.FitError, match="separable"):
        build("logistic").fit(x, y, start={"w": [0, -1e4], "b": 0})
