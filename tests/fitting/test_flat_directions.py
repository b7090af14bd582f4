"""Minima that are flat some way, or beside a pole, and so are easily refused."""

import numpy as np
import pytest

from derive.runtime import runtime


@pytest.fixture(scope="module")
def relu(build):
    return build(
        model="v @ relu(W @ x + c) + b", loss="mse", params="W[3,n],c[3],v[3],b"
    )


@pytest.fixture(scope="module")
def mixture(build):
    density = "p*exp(-(x-a)^2/2) + q*exp(-(x-b)^2/2) + (1-p-q)*exp(-(x-c)^2/2)"
    return build(model=density, loss="-log(yhat)", params="p,q,a,b,c", likelihood=True)


def test_a_relu_network_reaches_a_minimum_without_a_penalty(relu, rng):
    x = rng.normal(size=(100, 2))
    truth = {"W": [[1, 0], [-1, 0], [1, -1]], "c": [0, 0, -0.3], "v": [1, 1, 1], "b": 0}
    y = relu.predict(truth, x) + 0.1 * rng.normal(size=100)
    fit = relu.fit(x, y)
    assert fit.converged and {"W", "v"} <= set(fit.redundant)
    polished = relu.fit(x, y, start=fit.params, method="gd", epochs=50)
    assert polished.loss == pytest.approx(fit.loss, rel=1e-6)


def test_a_relu_network_with_no_live_unit_is_refused(relu, rng):
    x = rng.normal(size=(30, 2))
    with pytest.raises(runtime.FitError, match="plateau"):
        relu.fit(x, x[:, 0] ** 2, start={"c": -1e9, "W": 0})


def test_a_curve_fits_zeros_whatever_its_rate(decay, decaying):
    t, y = decaying
    fit = decay.fit(t, 0 * y)
    assert (fit.loss, fit.redundant) == (0, ("k",))


def test_a_curve_that_only_underflows_to_zeros_is_refused(build):
    t = np.arange(1.0, 9)
    with pytest.raises(runtime.FitError, match="infinity: k"):
        build(model="exp(-k*t)", loss="mse", params="k").fit(t, 0 * t, start={"k": 900})


def test_rows_may_rest_within_a_margin_at_parameters_of_zero(build, rng):
    tube = build(model="w @ x + b", loss="max(abs(y - yhat) - 1, 0)", params="w[n],b")
    fit = tube.fit(rng.normal(size=(20, 2)), np.zeros(20), l2=0.01)
    assert (fit.objective, fit.redundant) == (0, ("b",))


def test_l1_shrinks_weights_that_meet_every_margin(build):
    hinge = build(model="w @ x + b", loss="max(1 - y*yhat, 0)", params="w[n],b")
    x, y = np.array([[-3.0, 1], [-2, 0], [2, 1], [4, 0]]), np.array([-1, -1, 1, 1])
    assert hinge.fit(x, y, l1=0.02).params.w == pytest.approx([0.5, 0], abs=1e-8)


def test_a_mixture_keeps_its_shares_positive_unbidden(mixture, rng):
    x = rng.normal(size=60) + 4 * (np.arange(60) % 3)
    near = mixture.fit(x, start={"p": 0.3, "q": 0.3, "a": 0, "b": 4, "c": 8})
    assert mixture.fit(x).loss == pytest.approx(near.loss)


def test_a_slope_whose_square_underflows_is_no_minimum(mixture):
    rng = np.random.Generator(np.random.PCG64(3).advance(60))
    x = rng.normal(size=60) + 4 * (np.arange(60) % 3)
    # Where a runaway came to rest: stationary but for p, whose slope is 4e-146.
    start = {"p": -1.5602192033777995e146, "q": 1.4670623282982454e146}
    start |= {"a": -38.52658531946882, "b": 1.703422194437908, "c": 7.791977098845264}
    fit = mixture.fit(x, start=start, method="gd", epochs=1, learning_rate=1e-9)
    assert not fit.converged


def test_a_cusp_is_not_taken_for_a_runaway(build):
    distance = build(model="sqrt((u - a)^2 + v^2)", loss="yhat", params="a")
    with pytest.raises(runtime.FitError, match="slope by a jumps"):
        distance.fit(u=[2.0, 2, 2, 0, 5], v=[0.0, 0, 0, 1, 1], start={"a": 1})


def test_a_ratio_that_has_run_off_is_not_called_redundant(build):
    t, saturating = (
        np.linspace(1, 10, 20),
        build(model="V*t/(K+t)", loss="mse", params="V,K"),
    )
    with pytest.raises(runtime.FitError, match="infinity: V, K"):
        saturating.fit(t, t * t, start={"V": 1e18, "K": 1e18})


def test_a_slope_that_has_underflowed_has_met_no_margin(build):
    with pytest.raises(runtime.FitError, match="separable"):
        build("probit").fit([[-1.0], [1.0]], [0, 1], start={"w": 45, "b": 0})


def test_exact_fits_converge_though_only_rounding_is_left(build, rng):
    t, x = np.linspace(1, 10, 20), rng.normal(size=(30, 2))
    quartic = build(model="a + b*t", loss="(y - yhat)^4", params="a,b")
    assert quartic.fit(t, t).params.b == pytest.approx(1)
    assert build("quantile").fit(x, x @ [1, 2] + 0.3).params.b == pytest.approx(0.3)
