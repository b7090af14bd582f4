import pickle

import numpy as np
import pytest
from sklearn import datasets

from derive.runtime import runtime

FitError = runtime.FitError


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
def test_separable_classes_are_refused_with_the_remedy(build, overlapping, method):
    x, _ = overlapping
    with pytest.raises(FitError, match="separable.*l2") as caught:
        build("logistic").fit(x, x[:, 0] > 0, method=method)
    state = pickle.loads(pickle.dumps(caught.value)).fit
    assert not state.converged and state.loss < 1e-3
    assert build("logistic").fit(x, x[:, 0] > 0, l2=1e-9, method=method).converged


@pytest.mark.parametrize("rows, columns", [(200, 3), (30_000, 3), (20_000, 400)])
def test_one_separating_column_is_named(build, rng, rows, columns):
    x, y = rng.normal(size=(rows, columns)), rng.random(rows) < 0.5
    x[:, 1] = y & (np.arange(rows) < 12)
    method = "lbfgs" if columns > 100 else "auto"
    with pytest.raises(FitError, match=r"separable.*w\[1\];"):
        build("logistic").fit(x, y, method=method)


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_softmax_refuses_separable_classes(build, name):
    with pytest.raises(FitError, match="separable"):
        build("softmax").fit(*getattr(datasets, f"load_{name}")(return_X_y=True))


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
def test_a_redundant_way_that_a_bound_blocks_is_no_runaway(build, rng, method):
    for _ in range(8):
        x = rng.normal(size=(60, 2))
        y = np.digitize(x[:, 0] + rng.logistic(size=60), [-1, 1])
        fit = build("softmax").fit(x, y, bounds={"W": (0, None)}, method=method)
        assert fit.loss == pytest.approx(build("softmax").fit(x, y).loss, rel=1e-10)


def test_a_single_class_is_named_as_the_cause_despite_l2(build, overlapping):
    x, y = overlapping
    with pytest.raises(FitError, match="every class"):
        build("logistic").fit(x, 0 * y, l2=1)


def test_a_start_at_which_the_loss_underflows_is_no_minimum(build):
    with pytest.raises(FitError, match="separable"):
        build("logistic").fit([-1, 1], [0, 1], start={"w": 5000, "b": 0})


def test_a_margin_that_is_truly_met_is_a_minimum(build, rng):
    x = rng.normal(size=30)
    model = build(model="w*x + b", loss="max(0, 1 - y*yhat)^2", params="w,b")
    assert model.fit(x, np.sign(x)).loss < 1e-20


def test_a_plateau_is_no_minimum(decay, decaying):
    with pytest.raises(FitError, match="plateau"):
        decay.fit(*decaying, start={"a": 1, "k": 1e5, "c": 0})


def test_a_loss_that_is_level_everywhere_near_is_no_minimum(build, decaying):
    model = build(model="a + b*t", loss="1 - exp(-(y - yhat)^2)", params="a,b")
    t, y = decaying
    with pytest.raises(FitError, match="plateau"):
        model.fit(t, 1e6 + y, start={"a": 0, "b": 0})


def test_a_network_without_a_penalty_is_refused_on_separable_classes(build):
    with pytest.raises(FitError, match="separable"):
        build("mlp").fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def test_a_fall_towards_an_undefined_bound_names_it(build, rng):
    x, too_even = rng.normal(size=200), rng.binomial(5, 0.5, 200)
    with pytest.raises(FitError, match="bound of alpha"):
        build("negative_binomial").fit(x, too_even)


def test_a_curve_whose_best_fit_is_at_infinity_is_refused(decay):
    t = np.linspace(0, 10, 20)
    with pytest.raises(FitError, match="infinity"):
        decay.fit(t, 1 + t)


def test_a_peak_that_misses_the_data_is_refused_and_a_saddle_is_left(build):
    peak = build(model="a*exp(-(t - m)^2)", loss="mse", params="a,m")
    t = np.linspace(0, 10, 41)
    y = np.exp(-((t - 3) ** 2)) + np.exp(-((t - 7) ** 2))
    with pytest.raises(FitError, match="plateau"):
        peak.fit(t, y, start={"a": 1, "m": 500})
    between = peak.fit(t, y, start={"a": 1, "m": 5})
    assert abs(between.params.m - 5) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("loss", ["mse", "log(cosh(yhat - y))"])
def test_a_redundant_product_is_named_even_from_its_saddle(build, decaying, loss):
    model = build(model="a*b*t + c", loss=loss, params="a,b,c")
    for start in (None, {"a": 0, "b": 0, "c": 0}, {"a": -1, "b": 1, "c": 4}):
        fit = model.fit(*decaying, start=start, stderr=True)
        assert fit.redundant == ("a", "b") and fit.params.a * fit.params.b < -0.2
        assert np.isnan(fit.stderr.a) and fit.stderr.c > 0


@pytest.mark.parametrize("name", ["linear", "logistic"])
def test_collinear_columns_are_named_and_do_not_stop_the_fit(build, overlapping, name):
    x, y = overlapping
    plain = build(name).fit(x, y, stderr=True)
    fit = build(name).fit(np.c_[x, 1e6 * x[:, 0], 0 * y], y, stderr=True)
    assert fit.loss == pytest.approx(plain.loss, rel=1e-12)
    assert fit.redundant == ("w[0]", "w[3]", "w[4]") and "w[3]" in fit.message
    np.testing.assert_allclose(fit.stderr.w[1:3], plain.stderr.w[1:], rtol=1e-7)


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize("name", ["linear", "logistic", "poisson", "huber"])
def test_units_and_offsets_do_not_matter(build, overlapping, name, method):
    x, y = overlapping
    plain, units = build(name).fit(x, y), np.array([1e-12, 1, 1e12])
    fit = build(name).fit(x * units + [0, 1e8, 0], y, method=method)
    np.testing.assert_allclose(fit.params.w * units, plain.params.w, atol=1e-6)
    assert not fit.redundant


@pytest.mark.parametrize("start", [-300, 300])
def test_a_far_start_still_arrives(build, overlapping, start):
    for model in (build("logistic"), build("poisson")):
        far = model.fit(*overlapping, start={"w": 0, "b": start})
        assert far.loss == pytest.approx(model.fit(*overlapping).loss, rel=1e-12)


def test_a_loss_that_is_not_finite_names_its_row(build):
    model = build(model="a*log(x - b)", loss="mse", params="a,b")
    x = np.array([5.0, 4.0, 1.0, 6.0])
    with pytest.raises(FitError, match="row 2"):
        model.fit(x, np.log(x), start={"a": 1, "b": 2})
    # From here a full step leaves the domain.
    fit = model.fit(x, np.log(x - 0.999), start={"a": 1, "b": -5})
    assert fit.params.b == pytest.approx(0.999)


def test_running_out_of_iterations_raises_with_the_last_state(decay, decaying):
    with pytest.raises(FitError, match="max_iterations") as caught:
        decay.fit(*decaying, start={"a": 1, "k": 3, "c": 0}, max_iterations=2)
    assert caught.value.fit.iterations == 2
    assert caught.value.fit.loss == pytest.approx(
        decay.loss(caught.value.params, *decaying)
    )
