import numpy as np
import pytest


@pytest.mark.parametrize("time, height", [(1, 1), (1e6, 1e-9), (1e-9, -1e9)])
def test_a_decay_needs_no_start_in_any_units(decay, decaying, time, height):
    t, y = decaying
    near = decay.fit(t, y, start={"a": 5, "k": 0.5, "c": 1}).params
    found = decay.fit(t * time, y * height).params
    assert (found.a / height, found.k * time) == pytest.approx((near.a, near.k))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e4])
@pytest.mark.parametrize("top, bottom, hill", [(100, 5, 1.3), (2, 0.1, -1.3)])
def test_a_dose_response_needs_no_start(build, rng, unit, top, bottom, hill):
    x = np.r_[0, np.logspace(-2, 2, 11)] * unit
    truth = {"bottom": bottom, "top": top, "ec50": 0.7 * unit, "hill": hill}
    model = build("dose_response")
    y = model.predict(truth, x) + rng.normal(size=12) * abs(top - bottom) / 50
    near = model.fit(x, y, start=truth)
    assert dict(model.fit(x, y).params) == pytest.approx(
        dict(near.params), rel=1e-6, abs=0
    )


def test_the_default_start_lies_inside_the_domain(build, rng):
    model = build(model="a + b*x", loss="yhat - y*log(yhat)", params="a,b")
    x = np.linspace(0, 10, 50)
    y = rng.poisson(2 + x)
    assert abs(model.gradient(model.fit(x, y).params, x, y).b) < 1e-9


def test_a_start_on_a_bound_where_the_loss_is_undefined(build, rng):
    normal = build(model="m", loss="log(s) + ((y - yhat)/s)^2/2", params="m,s")
    y = rng.normal(3e6, 1e6, 50)
    fit = normal.fit(y, start={"m": 0, "s": 0}, bounds={"s": (0, None)})
    assert (fit.params.m, fit.params.s) == pytest.approx((y.mean(), y.std()))


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
def test_a_bound_that_binds_is_like_fixing(decay, decaying, method):
    bounded = decay.fit(*decaying, bounds={"c": (2, None)}, method=method)
    fixed = decay.fit(*decaying, start={"c": 2}, fixed=["c"], method=method)
    assert bounded.params.c == fixed.params.c == 2
    assert bounded.params.k == pytest.approx(fixed.params.k)
    assert (bounded.at_bounds, fixed.at_bounds) == (("c",), ())


def test_weights_count_rows(build, overlapping, rng):
    x, y = overlapping
    counts = rng.integers(0, 4, len(y))
    weighted = build("logistic").fit(x, y, sample_weight=counts)
    repeated = build("logistic").fit(x.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.params.w, repeated.params.w, rtol=1e-9)
    assert weighted.rows == np.count_nonzero(counts)


def test_the_loss_leaves_out_the_penalty(build, overlapping):
    fit = build("logistic").fit(*overlapping, l1=0.01, l2=0.1)
    w = fit.params.w
    assert fit.loss == pytest.approx(build("logistic").loss(fit.params, *overlapping))
    assert fit.objective == pytest.approx(fit.loss + 0.01 * abs(w).sum() + 0.05 * w @ w)


@pytest.mark.parametrize("method", ["auto", "lbfgs", "gd", "sgd", "adam"])
def test_a_callback_sees_each_step_and_can_stop(build, overlapping, method):
    seen = []
    fit = build("logistic").fit(
        *overlapping,
        method=method,
        callback=lambda step: seen.append(step) or step.iteration == 2,
    )
    assert not fit.converged and "callback" in fit.message
    assert [step.loss for step in seen] == fit.history.loss.tolist()
    assert seen[1].params == fit.params == fit.history.params[1]


def test_a_fit_predicts_with_its_own_constants(build, overlapping):
    x, y = overlapping
    fit = build("mlp").fit(x, y, hidden=2, l2=0.01)
    assert fit.params.W1.shape == (2, 3) and fit.constants == {"hidden": 2}
    np.testing.assert_array_equal(fit.predict(x), build("mlp").predict(fit.params, x))


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"learnrate": 1}, TypeError, "no option 'learnrate'"),
        ({"method": "bfgs"}, ValueError, "method must be auto or"),
        ({"learning_rate": 0.1}, ValueError, "no meaning for method='auto'"),
        ({"method": "gd", "epochs": 0}, ValueError, "epochs must be"),
        ({"l2": -1}, ValueError, "l2 must be"),
        ({"l2": 1}, ValueError, "multiply features"),
        ({"start": {"z": 1}}, ValueError, "no parameter"),
        ({"start": {"a": np.nan}}, ValueError, "not finite"),
        ({"start": {"k": -1}, "bounds": {"k": (0, None)}}, ValueError, "outside"),
        ({"bounds": {"k": (2, 1)}}, ValueError, "no value"),
        ({"bounds": {"k": 2}}, ValueError, "low, high"),
        ({"fixed": ["k"]}, ValueError, "without a value"),
    ],
)
def test_a_bad_option_is_named(decay, decaying, options, error, words):
    with pytest.raises(error, match=words):
        decay.fit(*decaying, **options)
