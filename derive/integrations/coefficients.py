"""scikit-learn's `coef_` and `intercept_`, from the ports of a model."""

from typing import Any

import numpy as np

from derive.emit.loading import Trainer
from derive.integrations.trainers import model_of
from derive.runtime import runtime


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
