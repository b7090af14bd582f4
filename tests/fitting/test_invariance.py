"""A verdict is the same whatever the constants, the units, the width or the storage."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso

from derive.runtime import runtime

LOG_COSH = {"model": "w @ x + b", "loss": "log_cosh", "params": "w,b"}


def line(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(400, 2))
    return x, x @ [1, 2] + 3 + rng.normal(size=400)


def dummies(groups, each):
    """Return each row's group, and a sparse column for every group but the first."""
    group = np.repeat(np.arange(groups), each)
    matrix = sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
    return group, matrix[:, 1:]


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize("huge", [1e9, 1e20, 9.97e36, -1e20])
@pytest.mark.parametrize("name", ["log_cosh", "huber", "quantile"])
def test_one_huge_row_does_not_move_a_robust_fit(build, name, huge, method):
    x, y = line()
    y[7] = 100 * np.sign(huge)
    trainer = build(**LOG_COSH) if name == "log_cosh" else build(name)
    expected = trainer.fit(x, y).params.w
    y[7] = huge
    found = trainer.fit(x, y, method=method).params.w
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_quantile_does_not_change_with_a_constant_added_to_y(build, seed):
    x, y = line(seed)
    plain, shifted = (build("quantile").fit(x, y + c).params.w for c in (0, 1e8))
    np.testing.assert_allclose(shifted, plain, rtol=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_each_of_many_groups_gets_its_own_mean(build, seed):
    rng, (group, x) = np.random.default_rng(seed), dummies(1500, 10)
    y = 1.0 + rng.poisson(np.exp(8 + 4 * rng.normal(size=1500))[group])
    fit, means = build("poisson").fit(x, y), np.bincount(group, y) / 10
    errors = (fit.predict(x)[::10] - means) / np.sqrt(means / 10)
    assert abs(errors).max() < 0.01


@pytest.mark.parametrize("groups", [100, 1500])
def test_a_baseline_group_of_one_class_is_separation(build, rng, groups):
    group, x = dummies(groups, 20)
    y = rng.random(len(group)) < 0.5
    y[::20], y[1::20], y[:20] = 0, 1, 1
    for start in (None, {"w": -60, "b": 60}):
        with pytest.raises(runtime.FitError, match="separable"):
            build("logistic").fit(x, y, start=start)


def test_groups_of_one_row_are_fitted_exactly_in_a_wide_model(build, rng):
    group, x = dummies(900, 1)
    y = 1.0 + rng.poisson(5, 900)
    np.testing.assert_allclose(build("poisson").fit(x, y).predict(x), y, rtol=1e-6)


def test_a_wide_model_names_its_redundant_columns(build, rng):
    group, x = dummies(500, 12)
    y = rng.poisson(20, len(group))
    fit = build("poisson").fit(sparse.hstack([x, x[:, [3]]], format="csr"), y)
    assert fit.redundant == ("w[3]", "w[499]")


def test_a_wide_model_leaves_a_saddle(build, rng):
    x = sparse.random_array((4000, 400), density=0.02, format="csr", rng=rng)
    y = (x @ rng.normal(size=400)) ** 2 + 0.1 * rng.normal(size=4000)
    squared = build(model="(w @ x)^2", loss="mse", params="w")
    assert squared.fit(x, y, start={"w": 0}).loss < np.mean(y**2) / 2


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit, offset", [(1, 1e7), (1e-200, 0), (1e200, 0)])
def test_an_extreme_column_is_not_redundant(build, kind, unit, offset):
    x, y = line()
    plain = build("logistic").fit(x, y > 3)
    fit = build("logistic").fit(kind(x * [unit, 1] + [offset, 0]), y > 3)
    np.testing.assert_allclose(fit.params.w * [unit, 1], plain.params.w, rtol=1e-6)
    assert not fit.redundant


def test_a_penalty_written_into_the_loss_gives_the_lasso(build):
    x, y = line()
    x = np.c_[x, np.sin(np.arange(400))]
    lasso = build(model="w @ x + b", loss="(yhat-y)^2 + 0.1*sum(abs(w))", params="w,b")
    peer = Lasso(0.05, tol=1e-14).fit(x, y)
    assert peer.coef_[2] == 0
    np.testing.assert_allclose(lasso.fit(x, y).params.w, peer.coef_, atol=1e-7)


def test_a_rectified_line_does_not_end_with_every_prediction_zero(build):
    relu = build(model="relu(w@x+b)", loss="mae", params="w,b")
    for seed in range(8):
        x, y = line(seed)
        y = np.maximum(y - 5, 0)
        assert relu.fit(x, y).loss <= relu.loss({"w": [1, 2], "b": -2}, x, y)
    with pytest.raises(runtime.FitError, match="plateau"):
        relu.fit(x, y, start={"w": 0, "b": -1e6})


def test_a_fit_accounts_for_all_of_its_work(build, monkeypatch):
    (x, y), trainer = line(), build(**LOG_COSH)
    rows, reduce = [], runtime.Table.reduce

    def counting(table, *args, **named):
        rows.append(table.count)
        return reduce(table, *args, **named)

    monkeypatch.setattr(runtime.Table, "reduce", counting)
    fit = trainer.fit(x, y)
    assert fit.passes == len(rows) == sum(each.passes for each in fit.attempts)
    assert fit.iterations == sum(each.iterations for each in fit.attempts)
    assert f"{fit.passes} passes" in fit.message


def test_a_callback_hears_from_a_network_while_it_works_on_samples(build, rng):
    x = rng.normal(size=(30_000, 3))
    losses = []
    build("mlp").fit(
        x,
        x[:, 0] * x[:, 1] > 0,
        hidden=4,
        callback=lambda step: losses.append(step.loss) or len(losses) == 2,
    )
    assert losses[0] > 0.1


def test_divergence_names_an_epoch_that_was_run(build):
    with pytest.raises(runtime.FitError, match="diverged by epoch 12;"):
        build("line").fit(
            [2, 3, 5], [1, 5, 6], method="gd", learning_rate=0.08, epochs=12
        )
