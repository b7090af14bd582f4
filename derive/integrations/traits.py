"""What scikit-learn asks of a model and a spec does not say, read off the kernels."""

from functools import cache
from typing import Any

import numpy as np

from derive.emit.loading import Trainer
from derive.integrations.trainers import model_of, small_layout
from derive.runtime import runtime


@cache
@np.errstate(all="ignore")
def predicts_probabilities(trainer: Trainer) -> bool:
    """Tell whether predictions are probabilities, on parameters small and large."""
    model, random = model_of(trainer), np.random.default_rng(0)
    layout = small_layout(model, 3)
    shapes = [(*layout.shape(c.shape), 50) for c in model.data if c.predicts]
    low, high = layout.spread("low"), layout.spread("high")
    found = []
    for scale in np.geomspace(0.1, 100, 20):
        x = np.clip(scale * random.normal(size=layout.size), low, high)
        data = [random.normal(size=shape) for shape in shapes]
        constants = map(np.float64, model.constants.values())
        found.append(model.predict(*layout.split(x), *data, *constants))
    every = np.array(found)
    totals = every.sum(axis=1) if every.ndim > 2 else 1
    outside = np.any((every < 0) | (every > 1)) or np.any(abs(totals - 1) > 1e-9)
    return bool(np.any((every > 0) & (every < 1)) and not outside)


def linear_terms(fit: "runtime.Fit[Any]", trainer: Trainer) -> tuple[Any, Any]:
    """Return w and b of a model that has the one predictor `w @ x + b`, or `w @ x`."""
    model = model_of(trainer)
    port, *others = model.ports
    if not others and len(model.data) == 2 and model.data[0].sparse:
        features = np.arange(2.0, 5.0)[:, None]
        (design,) = model.design(features, np.ones(1), *fit.constants.values())
        terms = [(fit.params[n], d) for n, d in zip(port.terms, design, strict=True)]
        weights = [value for value, term in terms if np.array_equal(term, features)]
        intercepts = [value for value, term in terms if np.array_equal(term, 1)]
        if len(weights) == 1 == len(terms) - len(intercepts):
            return weights[0].T if port.transposed else weights[0], sum(intercepts, 0.0)
    raise AttributeError("only a model of w @ x + b has coef_ and intercept_")
