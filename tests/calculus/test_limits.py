"""Points at which a formula as typed is 0/0, 0·∞ or ∞ - ∞, and its limit is not."""

import numpy as np
import pytest
from scipy.special import expit

from derive.check import check_module
from derive.driver import trainer_of
from derive.language import load, problem_of

VECTOR = {"shape": ["k"]}


def trainer(model, loss, params, **keys):
    return trainer_of(load(model=model, loss=loss, params=params, **keys))


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=0)


def test_an_ordinal_likelihood_of_five_levels_keeps_its_digits():
    below = [f"sigmoid(c{k} - yhat)" for k in range(1, 5)]
    masses = [below[0], *(f"{b} - {a}" for a, b in zip(below, below[1:], strict=False))]
    masses.append(f"1 - {below[-1]}")
    total = " + ".join(f"(y == {k})*({mass})" for k, mass in enumerate(masses))
    spec = load(model="w*x", loss=f"-log({total})", params="w,c1,c2,c3,c4")
    module, params = trainer_of(spec), {"w": 1, "c1": -1, "c2": 0, "c3": 1, "c4": 2}
    assert [c for c in check_module(problem_of(spec), module) if not c.ok] == []
    assert module.loss(params, [0.5], [2]) == exactly(-np.log(2 * expit(0.5) - 1))
    loss, gradient = module.loss_and_gradient(params, [-900], [2])
    assert (loss, gradient.w) == exactly((900 - np.log1p(-np.exp(-1)), 900))
    assert np.isnan(module.loss(params | {"c3": -0.5}, [0.5], [2]))


@pytest.mark.parametrize(
    ("model", "params", "data"),
    [
        ("sqrt((u - a)^2 + (v - b)^2)", {"a": 1, "b": 2}, {"u": [1, 4], "v": [2, 6]}),
        ("sqrt(sum((x - a)^2))", {"a": [1, 2]}, {"x": [[1, 2], [4, 6]]}),
    ],
)
def test_a_distance_of_zero_adds_nothing_to_the_gradient(model, params, data):
    shape = VECTOR if "x" in data else {}
    declared = {"data": dict.fromkeys(data, shape)}
    module = trainer(model, "mse", dict.fromkeys(params, shape), **declared)
    last = {name: rows[1:] for name, rows in data.items()}
    both, alone = (
        module.gradient(params, y=[0, 1], **data),
        module.gradient(params, y=[1], **last),
    )
    assert both.a == pytest.approx(alone.a / 2)
    assert np.isfinite(module.hessian(params, y=[0, 1], **data)).all()


def test_richards_curve_has_its_derivatives_after_its_exponential_overflows():
    module = trainer("(1 + nu*exp(z))^(-1/nu)", "yhat*y", "nu,z")
    params, level = {"nu": 5, "z": 800}, 800 + np.log(5)
    value = np.exp(-level / 5)
    loss, gradient = module.loss_and_gradient(params, [1])
    right = value, value * (level - 1) / 25, -value / 5
    assert (loss, gradient.nu, gradient.z) == exactly(right)
    assert module.hessian(params, [1])[1, 1] == exactly(value / 25)
    assert module.loss({"nu": 1e-14, "z": 0}, [1]) == exactly(np.exp(-1))


@pytest.mark.parametrize(
    ("model", "a", "x", "limits"),
    [
        ("a*sin(x)/x", 2, 0, (2, 1, 0)),
        ("sin(a*x)/x", 2, 0, (2, 1, 0)),
        ("(sin(2*(x - a))/(2*(x - a)))^2", 1, 1, (1, 0, -8 / 3)),
        ("(exp(a*x) - 1)/a", 0, 3, (3, 4.5, 9)),
    ],
)
def test_zero_over_zero_is_its_limit(model, a, x, limits):
    module, at = trainer(model, "yhat*y", "a"), ({"a": a}, [x], [1])
    loss, gradient = module.loss_and_gradient(*at)
    assert (loss, gradient.a, module.hessian(*at)[0, 0]) == exactly(limits)


@pytest.mark.parametrize(
    "loss", ["logsumexp(yhat) - sum(y*yhat)", "log(sum(exp(yhat))) - y @ yhat"]
)
def test_a_softmax_typed_with_logsumexp_keeps_the_digits_of_a_sure_class(loss):
    module = trainer("z", loss, "z[k]", data={"y": VECTOR})
    value, gradient = module.loss_and_gradient({"z": [60, 0, -1]}, [[1, 0, 0]])
    rest = np.exp(-60) + np.exp(-61)
    assert (value, gradient.z[0]) == exactly((rest, -rest))
    assert module.loss({"z": [0, 0, 0]}, [[1, 1, 0]]) == exactly(np.log(3))


def test_a_density_with_a_threshold_is_paretos():
    module = trainer("(x >= b)*a*b^a/x^(a + 1)", "-log(yhat)", "a,b")
    loss, gradient = module.loss_and_gradient({"a": 2, "b": 1}, [3])
    right = 3 * np.log(3) - np.log(2), np.log(3) - 0.5, -2
    assert (loss, gradient.a, gradient.b) == exactly(right)


def test_a_floor_under_a_sigmoid_leaves_its_upper_tail_whole():
    module = trainer("c + (1 - c)*sigmoid(a*x)", "cross_entropy", "a,c")
    loss = module.loss({"a": 1, "c": 0.2}, [50, 60], [1, 0])
    assert loss == exactly((60 - np.log(0.8)) / 2)


@pytest.mark.parametrize(("b", "y"), [(-3, 0), (3, 49)])
def test_a_zero_dose_adds_nothing_to_a_binomial_fit(b, y):
    module = trainer("1/(1 + (dose/e)^b)", "binomial", "e,b")
    at = {"e": 5, "b": b}, [0], [y]
    assert dict(module.gradient(*at, trials=[49]).items()) == {"e": 0, "b": 0}
    assert not module.hessian(*at, trials=[49]).any()


def test_huge_terms_that_cancel_do_not_swallow_the_target():
    module = trainer("c + a*exp(-k*t)", "mse", "c,a,k")
    assert module.loss({"c": 1e30, "a": -1e30, "k": 0}, [1], [3]) == 9


def test_a_censored_time_of_zero_has_its_hessian():
    loss = "(y/yhat)^k - event*log(k/yhat*(y/yhat)^(k - 1))"
    module = trainer("exp(b)", loss, "b,k")
    assert not module.hessian({"b": 0.5, "k": 1.3}, event=[0], y=[0]).any()


def test_the_gradient_of_counts_is_right_at_their_poisson_limit():
    module = trainer_of(load("negative_binomial"))
    at = {"w": [0], "b": 0, "alpha": 1e-15}, [[0]], [3]
    loss, gradient = module.loss_and_gradient(*at)
    assert (loss, gradient.alpha) == exactly((1 + np.log(6), (3 - (3 - 1) ** 2) / 2))
