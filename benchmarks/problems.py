"""The grid of models, sizes and features that the speed benchmarks share."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import derive

SIZES = ((100, 2), (10_000, 20), (1_000_000, 20), (200_000, 200))
MODELS = ("logistic", "linear", "poisson", "softmax", "mlp", "curve", "custom")
CLASSES, HIDDEN = 4, 16
_SPECS = {
    "curve": {"model": "a*exp(-k*x) + c", "loss": "mse", "params": "a,k,c"},
    "custom": {"model": "w @ x + b", "loss": "log(cosh(yhat - y))", "params": "w,b"},
}


@cache
def trainer(model, target):
    return derive.build(_SPECS.get(model, model), target=target)


@dataclass(frozen=True)
class Problem:
    """Data, and parameters of the right shape: the start, where a fit needs one."""

    model: str
    x: np.ndarray
    y: np.ndarray
    params: dict


def problem(model, rows, features, *, mixed=False, seed=0):
    """With `mixed`, neighbouring features correlate at 0.9, in units 1e-2 to 1e3."""
    draw = np.random.default_rng(seed)
    if model == "curve":
        unit = 1e3 if mixed else 1.0
        x = draw.uniform(0, 5, rows) * unit
        y = (2.5 * np.exp(-1.3 * x / unit) + 0.5 + draw.normal(0, 0.1, rows)) / unit
        return Problem(model, x, y, {"a": 1 / unit, "k": 1 / unit, "c": 0.1 / unit})

    x = draw.standard_normal((rows, features))
    if mixed:
        for j in range(1, features):
            x[:, j] = 0.9 * x[:, j - 1] + 0.19**0.5 * x[:, j]

    def weights(*shape):
        return draw.standard_normal(shape) / shape[-1] ** 0.5

    params = {"w": 0.3 * weights(features), "b": 0.1}
    z = x @ weights(features)
    z /= z.std()
    if model == "softmax":
        params = {"W": weights(CLASSES, features), "b": np.zeros(CLASSES)}
        scores = x @ weights(CLASSES, features).T
    elif model == "mlp":
        params = {"W1": weights(HIDDEN, features), "b1": np.zeros(HIDDEN)}
        params |= {"W2": weights(CLASSES, HIDDEN), "b2": np.zeros(CLASSES)}
        scores = 3 * np.tanh(2 * x @ weights(6, features).T) @ weights(CLASSES, 6).T
    if model in ("softmax", "mlp"):
        y = np.argmax(scores + draw.gumbel(size=scores.shape), axis=1)
    elif model == "logistic":
        y = (1.5 * z + 0.3 + draw.logistic(size=rows) > 0).astype(float)
    elif model == "poisson":
        y = draw.poisson(np.exp(0.5 * z + 1)).astype(float)
    else:
        y = (
            2 * z
            + 1
            + (
                draw.standard_t(3, rows)
                if model == "custom"
                else draw.normal(size=rows)
            )
        )
    if mixed:
        units = np.logspace(-2, 3, features)
        x += 1
        x *= units
        first = next(iter(params))
        params[first] = params[first] / units
    return Problem(model, x, y, params)
