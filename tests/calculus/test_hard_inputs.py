"""Inputs on which a formula as typed, or its usual derivative, goes wrong."""

import json
from pathlib import Path

import numpy as np
import pytest

from derive.driver import trainer_of
from derive.language import load

FAULTS = json.loads((Path(__file__).parents[1] / "cases/faults.json").read_text())
CASES = [case for case in FAULTS["cases"] if "gradient" in case["right_answer"]]


def trainer(model, loss, params, **keys):
    return trainer_of(load(model=model, loss=loss, params=params, **keys))


def trainer_for(case):
    names = list(case["parameters"])
    return trainer(case["model"], case["loss"], names, constants=case.get("constants"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_loss_gradient_and_hessian_are_right(case):
    module, right, data = trainer_for(case), case["right_answer"], dict(case["data"])
    if "weights" in case:
        data["sample_weight"] = data.pop(case["weights"])
    if "y_shape" in case:
        data["y"] = np.reshape(data["y"], case["y_shape"])
    loss, gradient = module.loss_and_gradient(case["parameters"], **data)
    assert loss == pytest.approx(right["loss"], rel=1e-9)
    assert dict(gradient.items()) == pytest.approx(right["gradient"], rel=1e-9)
    if "hessian" in right:
        hessian = module.hessian(case["parameters"], **data)
        np.testing.assert_allclose(hessian, right["hessian"], rtol=1e-9, atol=1e-15)


def test_a_smooth_loss_typed_with_kinks_has_its_curvature_on_them():
    module = trainer("z", "max(z, 0) - y*z + log(1 + exp(-abs(z)))", "z")
    assert module.hessian({"z": 0}, [1])[0, 0] == 0.25


def test_a_branch_on_a_parameter_has_the_derivative_of_its_limit():
    module = trainer("where(p == 0, log(x), (x^p - 1)/p)", "yhat*y", "p")
    loss, gradient = module.loss_and_gradient({"p": 0}, [3.0], [1.0])
    assert (loss, gradient.p) == pytest.approx(
        (np.log(3), np.log(3) ** 2 / 2), rel=1e-14
    )


@pytest.mark.parametrize(
    ("model", "params", "x"),
    [
        ("where(x > 0, a + b*log(x), 0)", {"a": 1, "b": 2}, [-1, 2]),
        ("sigmoid(a + b*log(x))", {"a": 1, "b": 2}, [0, 2]),
        ("a*max(x - b, 0)^1.5", {"a": 1, "b": 1}, [0, 2]),
        ("where(sum(x) > 0, sum(sqrt(a*x)), 0)", {"a": [1, 2]}, [[-1, -1], [1, 2]]),
    ],
)
def test_a_row_that_adds_nothing_leaks_no_nan(model, params, x):
    shapes = {"shape": ["k"]} if np.ndim(x) == 2 else {}
    module = trainer(model, "mse", dict.fromkeys(params, shapes), data={"x": shapes})
    both, alone = (x, [0, 1]), (x[1:], [1])
    assert module.gradient(params, *both).a == pytest.approx(
        module.gradient(params, *alone).a / 2
    )
    np.testing.assert_allclose(
        module.hessian(params, *both), module.hessian(params, *alone) / 2
    )


def test_sums_keep_their_exact_subtractions():
    module = trainer("p*(1 - y + exp(x))", "yhat", "p")
    assert module.loss({"p": 1}, [-50], [1]) == pytest.approx(
        np.exp(-50), rel=1e-14, abs=0
    )
    module = trainer("(x - p)/3", "yhat*y", "p")
    assert module.loss({"p": 1e9}, [1e9 + 1], [1]) == 1 / 3


def test_a_sure_class_keeps_its_digits():
    params = {"W": [[60.0], [0.0], [-1.0]], "b": [0, 0, 0]}
    loss, gradient = trainer_of(load("softmax")).loss_and_gradient(
        params, [1], [[1, 0, 0]]
    )
    rest = np.exp(-60) + np.exp(-61)
    assert (loss, gradient.b[0]) == pytest.approx((rest, -rest), rel=1e-13, abs=0)


def test_an_operand_that_simplifies_to_a_number_keeps_its_length():
    module = trainer("p*sum(x - x + 1)", "yhat*y", "p", data={"x": {"shape": ["k"]}})
    assert module.loss({"p": 1}, [[5, 6, 7]], [1]) == 3


def test_a_sure_class_keeps_its_digits_under_any_loss():
    module = trainer("x @ softmax(z)", "yhat*y", "z[k]", data={"x": {"shape": ["k"]}})
    slope = module.gradient({"z": [40, 0]}, [[1, 3]], [1]).z
    assert slope == pytest.approx(np.array([-2, 2]) * np.exp(-40), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("loss", "params"),
    [
        (
            "-log(p*exp(-(y - m)^2/2) + (1 - p)*exp(-(y + m)^2/2))",
            {"p": 0.25, "m": 1.0},
        ),
        ("-log(sum(p*exp(-(y - m)^2/2)))", {"p": [0.25, 0.75], "m": [1.0, -1.0]}),
    ],
)
def test_a_mixture_is_finite_far_from_every_component(loss, params):
    shape = {"shape": [2]} if np.ndim(params["p"]) else {}
    module = trainer("m", loss, dict.fromkeys(params, shape))
    value, slope = module.loss_and_gradient(params, [101.0])
    assert value == pytest.approx(5000 + np.log(4), rel=1e-14)
    assert (np.ravel(slope.p)[0], np.ravel(slope.m)[0]) == pytest.approx((-4, -100))
    assert np.diag(module.hessian(params, [101.0]))[0] == pytest.approx(16)


@pytest.mark.parametrize("model", ["exp(-(t/k)^b)", "(k*t)^b/(1 + (k*t)^b)"])
def test_a_power_of_a_datum_has_its_hessian_at_zero(model):
    module, params = trainer(model, "mse", "k,b"), {"k": 1.5, "b": 0.6}
    np.testing.assert_allclose(
        module.hessian(params, [0, 2], [1, 3]), module.hessian(params, [2], [3]) / 2
    )


@pytest.mark.parametrize(
    ("model", "params", "t", "value"),
    [
        ("(t/exp(a))^k", {"a": 10.0, "k": 80.0}, np.exp(10), 1),
        ("(t/a)^k", {"a": 1e4, "k": 90.0}, 1e4, 1),
        ("t^k*exp(-t/a)", {"a": 1.0, "k": 145.0}, 1e3, 10 ** (435 - 1e3 / np.log(10))),
    ],
)
def test_a_huge_power_never_meets_a_tiny_one(model, params, t, value):
    module = trainer(model, "mse", {"a": {"min": 0.1}, "k": {}})
    assert module.predict(params, [t, 0]) == pytest.approx([value, 0], rel=1e-11)
    np.testing.assert_allclose(
        module.hessian(params, [0, t], [1, 3]), module.hessian(params, [t], [3]) / 2
    )
