"""Losses that a spec may give by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class NamedLoss:
    """A formula, with what it declares about y and the names that it brings."""

    formula: str
    y: Mapping[str, Any] = field(default_factory=dict)
    likelihood: bool = False
    parameters: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, float] = field(default_factory=dict)


# Huber's "proposal 2", which is convex in the prediction and the scale together. At the
# corner 1.345 it is 95% efficient for normal errors. 0.35508 is half the mean square of
# a normal variable clipped there, so the scale estimates their standard deviation.
_HUBER = (
    "0.35508*huber_scale + where(abs(yhat - y) <= 1.345*huber_scale, "
    "(yhat - y)^2/(2*huber_scale), 1.345*abs(yhat - y) - 1.345^2/2*huber_scale)"
)
_TWEEDIE = (
    "yhat^(2 - variance_power)/(2 - variance_power)"
    " - y*yhat^(1 - variance_power)/(1 - variance_power)"
)
_FOR_NUMBERS = {
    "mse": NamedLoss("(yhat - y)^2"),
    "half_mse": NamedLoss("(y - yhat)^2/2"),
    "mae": NamedLoss("abs(yhat - y)"),
    "log_cosh": NamedLoss("log(cosh(yhat - y))"),
    "huber": NamedLoss(_HUBER, parameters={"huber_scale": {"min": 0}}),
    "hinge": NamedLoss("max(0, 1 - y*yhat)", {"values": [-1, 1]}),
    "squared_hinge": NamedLoss("max(0, 1 - y*yhat)^2", {"values": [-1, 1]}),
    "poisson": NamedLoss("yhat - y*log(yhat)", {"min": 0}, likelihood=True),
    "binomial": NamedLoss(
        "-y*log(yhat) - (trials - y)*log(1 - yhat)", {"min": 0}, likelihood=True
    ),
    "gamma": NamedLoss("y/yhat + log(yhat)", {"min": 0}),
    "tweedie": NamedLoss(_TWEEDIE, {"min": 0}, constants={"variance_power": 1.5}),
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
    return replace(loss, formula=f"sum({loss.formula})")


def family_of(table: Mapping[str, Any]) -> str:
    """Return the name of a spec's loss, or "" if the loss is a formula."""
    name = table.get("loss", "").strip()
    kinds = ("parameters", "data", "constants", "define")
    if name not in NAMES or any(name in table.get(kind, {}) for kind in kinds):
        return ""
    return str(_SPELLINGS.get(name, name))


def completed(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a spec with the parameters and constants that its named loss brings."""
    loss = _FOR_NUMBERS.get(family_of(table), NamedLoss(""))
    declared = {*table.get("parameters", {}), *table.get("constants", {})}
    found = dict(table)
    for kind, own in (("parameters", loss.parameters), ("constants", loss.constants)):
        if added := {name: own[name] for name in own if name not in declared}:
            found[kind] = {**table.get(kind, {}), **added}
    return found
