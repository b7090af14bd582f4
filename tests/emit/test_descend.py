"""The loop over rows takes the very steps that the gradient of each row gives."""

from functools import cache

import numpy as np
import pytest

from derive.driver import trainer_of
from derive.language import load

VECTORS = {
    "parameters": {"w": {"shape": ["n"]}, "v": {"shape": ["n"]}, "b": {}},
    "data": {"x": {"shape": ["n"]}},
}
SPECS = {
    "logistic": load("logistic"),
    "huber": load("huber"),
    "softmax": load("softmax"),
    "curve": load(model="a*exp(-k*x^2) + (1 + x^2)^c", loss="mse", params="a,k,c"),
    # Each parameter's step reads the others.
    "coupled": load(model="(w @ x)*(v @ x)*b", loss="mse", **VECTORS),
    "penalised": load(model="w @ x + b", loss="(yhat - y)^2 + (w @ v)^2", **VECTORS),
}
COMPILED = ("logistic", "softmax", "coupled", "penalised")
CASES = [(name, "numpy") for name in SPECS] + [(name, "numba") for name in COMPILED]


@cache
def trainer(name, target="numpy"):
    return trainer_of(SPECS[name], target)


def problem(name, rows, features):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features) if name != "curve" else rows) / 3
    y = np.eye(3)[np.arange(rows) % 3] if name == "softmax" else random.random(rows)
    sizes = {"features": features, "n": features, "classes": 3}
    start = {
        each.name: random.normal(size=[sizes[axis] for axis in each.shape]) / 3
        for each in trainer(name)._MODEL.parameters
    }
    return x, y, random.uniform(0.5, 2, rows), start


def stepped(module, params, x, y, weight, rate):
    for row, share in enumerate(weight / weight.mean()):
        slope = module.gradient(params, x[row : row + 1], y[row : row + 1])
        params = {name: params[name] - rate * share * slope[name] for name in params}
    return params


@pytest.mark.parametrize(("rows", "features"), [(3, 1), (16, 8), (45, 19)])
@pytest.mark.parametrize(("name", "target"), CASES)
def test_an_epoch_steps_down_each_rows_gradient_in_turn(name, target, rows, features):
    x, y, weight, start = problem(name, rows, features)
    kept = {name: value.copy() for name, value in start.items()}
    fit = trainer(name, target).fit(
        x, y, method="sgd", learning_rate=0.02, epochs=1, batch_size=1,
        shuffle=False, start=start, sample_weight=weight,
    )  # fmt: skip
    for name_, value in stepped(trainer(name), start, x, y, weight, 0.02).items():
        np.testing.assert_allclose(fit.params[name_], value, rtol=1e-12, atol=1e-14)
        np.testing.assert_array_equal(start[name_], kept[name_])


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_rows_are_taken_in_the_order_asked_for(target):
    x, y, _, start = problem("logistic", 30, 11)
    visit, ones = np.random.default_rng(0).integers(0, 30, 21), np.ones(30)
    descend = trainer("logistic", target)._MODEL.descend
    w, b = descend(start["w"], start["b"][()], x.T, y, ones, visit, 0.1)
    expected = stepped(trainer("logistic"), start, x[visit], y[visit], ones[:21], 0.1)
    np.testing.assert_allclose([*w, b], [*expected["w"], expected["b"]], rtol=1e-12)


def test_an_infinity_on_the_way_to_a_finite_step_does_not_stop_descent():
    module = trainer_of(load("dose_response"))
    x, y = np.array([0.0, 1.0, 4.0]), np.array([0.1, 0.6, 0.9])  # log(0) is taken
    start = {"bottom": 0.0, "top": 1.0, "ec50": 2.0, "hill": 1.0}
    fit = module.fit(
        x, y, method="sgd", learning_rate=0.1, epochs=1, shuffle=False, start=start
    )
    expected = stepped(module, start, x, y, np.ones(3), 0.1)
    assert dict(fit.params) == pytest.approx(expected, rel=1e-12)
    values = map(np.float64, start.values())
    with np.errstate(all="ignore"):
        moved = module._MODEL.descend(*values, x, y, np.ones(3), np.arange(3), 0.1)
    assert moved == pytest.approx(tuple(expected.values()), rel=1e-12)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_divergence_is_reported(target):
    x, y, _, start = problem("coupled", 45, 19)
    module = trainer("coupled", target)
    with pytest.raises(module.FitError, match="diverg"):
        module.fit(x, y, method="sgd", learning_rate=1e3, epochs=5, start=start)


def test_numpy_leaves_models_with_matrices_to_their_sums():
    assert trainer("logistic")._MODEL.descend is not None
    assert trainer("softmax")._MODEL.descend is None
