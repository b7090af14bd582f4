"""Losses that a spec may give by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class NamedLoss:
    """A formula, with what it declares about y."""

    formula: str
    y: Mapping[str, Any] = field(default_factory=dict)
    likelihood: bool = False


_FOR_NUMBERS = {
    "mse": NamedLoss("(yhat - y)^2"),
    "half_mse": NamedLoss("(y - yhat)^2/2"),
    "mae": NamedLoss("abs(yhat - y)"),
    "log_cosh": NamedLoss("log(cosh(yhat - y))"),
    "hinge": NamedLoss("max(0, 1 - y*yhat)", {"values": [-1, 1]}),
    "squared_hinge": NamedLoss("max(0, 1 - y*yhat)^2", {"values": [-1, 1]}),
    "poisson": NamedLoss("yhat - y*log(yhat)", {"min": 0}, likelihood=True),
    "cross_entropy": NamedLoss(
        "-y*log(yhat) - (1 - y)*log(1 - yhat)", {"min": 0, "max": 1}, likelihood=True
    ),
}
_CATEGORICAL = NamedLoss("-sum(y*log(yhat))", {"one_hot": True}, likelihood=True)
_SPELLINGS = {
    "squared_error": "mse",
    "absolute_error": "mae",
    "log_loss": "cross_entropy",
    "bce": "cross_entropy",
}
NAMES = (*_FOR_NUMBERS, *_SPELLINGS)


def named_loss(name: str, *, several: bool) -> NamedLoss:
    """Return a loss for a model that predicts one number, or several."""
    name = _SPELLINGS.get(name, name)
    loss = _FOR_NUMBERS[name]
    if not several:
        return loss
    if name == "cross_entropy":
        return _CATEGORICAL
    return NamedLoss(f"sum({loss.formula})", loss.y, loss.likelihood)
