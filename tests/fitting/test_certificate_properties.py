"""On random models, losses and data, `converged` can be believed.

DERIVE_GD_FITS sets how many data sets each model and loss gets.
"""

import os
from itertools import product

import numpy as np
import pytest
from scipy import optimize

import derive
from derive.runtime import runtime

COUNT = int(os.environ.get("DERIVE_GD_FITS", "3"))
# Each has an intercept c, and is linear in the parameters of the first list.
MODELS = {
    "a*t + b*u + c": (["a", "b", "c"], []),
    "a*exp(-k*t) + c": (["a", "c"], ["k"]),
    "a*tanh(k*t - 1) + b*u + c": (["a", "b", "c"], ["k"]),
}
# `zero` and `size` shift and scale the loss, and `unit` is that of y.
LOSSES = [
    "((y - yhat)/unit)^2",
    "log(cosh((y - yhat)/unit))",
    "log(1 + ((y - yhat)/unit)^2)",
]


def data_sets(trainer, names, seed):
    """Yield data, a start and a method: few or many rows, from a good fit to none."""
    rng = np.random.default_rng(seed)
    for _ in range(COUNT):
        rows = int(rng.choice([8, 30, 200, 8000], p=[0.3, 0.3, 0.3, 0.1]))
        inputs = {"t": rng.uniform(0, 4, rows), "u": rng.lognormal(size=rows)}
        inputs = {c.name: inputs[c.name] for c in trainer._MODEL.data if c.predicts}
        truth = {name: rng.uniform(0.3, 3) for name in names}
        noise = rng.standard_t(rng.choice([2, 30]), rows) * 10 ** rng.uniform(-3, 0.5)
        start = {name: value * rng.lognormal(0, 0.7) for name, value in truth.items()}
        data = inputs | {"y": trainer.predict(truth, **inputs) + noise}
        yield data, start, str(rng.choice(["auto", "auto", "lbfgs"]))


def attempt(trainer, **arguments):
    try:
        return trainer.fit(**arguments)
    except runtime.FitError as error:
        return error.fit


def polish_in_standard_errors(trainer, fit, data):
    """Return how far SciPy moves the estimates downhill, by the sandwich's measure."""
    names, x = list(fit.params), np.array(list(fit.params.values()))

    def slope(values, rows=slice(None)):
        part = {name: column[rows] for name, column in data.items()}
        loss, gradient = trainer.loss_and_gradient(
            dict(zip(names, values, strict=True)), **part
        )
        return loss, np.array(list(gradient.values()))

    rows = len(data["y"])
    picked = range(0, rows, max(rows // 200, 1))
    scores = np.array([slope(x, [row])[1] for row in picked])
    root = np.linalg.cholesky(scores.T @ scores / len(scores) / rows)
    errors = np.linalg.solve(trainer.hessian(fit.params, **data), root)

    def whitened(z):
        loss, gradient = slope(x + errors @ z)
        return loss / unit, gradient @ errors / unit

    unit = abs(np.trace(errors.T @ root)) / len(x)
    polished = optimize.minimize(whitened, 0 * x, jac=True, method="BFGS", tol=1e-9)
    return np.linalg.norm(polished.x)


@pytest.fixture(scope="module", params=product(MODELS, LOSSES), ids=" | ".join)
def problem(request):
    model, loss = request.param
    linear, rates = MODELS[model]
    spec = {
        "model": model,
        "loss": f"zero + size*{loss}",
        "params": ",".join(linear + rates),
    }
    constants = {"zero": 0.0, "size": 1.0, "unit": 1.0}
    return derive.build(spec | {"constants": constants}), linear, rates


def test_scipy_cannot_improve_on_a_converged_fit(problem):
    trainer, linear, rates = problem
    converged = 0
    for data, start, method in data_sets(trainer, linear + rates, seed=1):
        fit = attempt(trainer, **data, start=start, method=method)
        converged += fit.converged
        if fit.converged:
            assert not fit.redundant
            assert polish_in_standard_errors(trainer, fit, data) < 0.01, fit
    assert converged >= COUNT // 2


def transformed(data, at, linear, rates):
    """Yield equivalent problems, each with a way to carry its estimates back."""
    for constants in ({"zero": 1e12}, {"size": 1e-20}, {"size": 1e20, "zero": -1e25}):
        yield data | constants, at, dict
    shifted = data | {"y": data["y"] + 1e6}
    yield shifted, at | {"c": at["c"] + 1e6}, lambda p: dict(p) | {"c": p["c"] - 1e6}
    for change, names in (
        ({"y": data["y"] * 1e-9, "unit": 1e-9}, linear),
        ({"t": data["t"] * 1e9}, rates or ["a"]),
    ):

        def scaled(params, factor=1e9, names=names):
            return dict(params) | {name: params[name] * factor for name in names}

        yield data | change, scaled(at, 1e-9), scaled


def test_no_shift_or_scale_changes_a_verdict(problem):
    trainer, linear, rates = problem
    for data, start, method in data_sets(trainer, linear + rates, seed=2):
        first = attempt(trainer, **data, start=start, method=method)
        # From a point that is no minimum, rounding may lead into another valley.
        at = start if not rates else dict(first.params)
        for changed, start, back in transformed(data, at, linear, rates):
            fit = attempt(trainer, **changed, start=start, method=method)
            assert fit.converged == first.converged, (first, fit)
            if fit.converged:
                loss = trainer.loss(back(fit.params), **data)
                assert loss == pytest.approx(first.loss, rel=1e-6)
