"""How a fit ended, in words that name the cause and the remedy."""

from collections.abc import Sequence
from math import inf

import numpy as np

from .derivatives.objective import Objective
from .model import Array
from .options import DESCENTS
from .solvers.progress import End, Outcome

LISTED = 8


def listed(names: Sequence[str]) -> str:
    """Return the first few names, and how many more there are."""
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more


def undefined(objective: Objective, outcome: Outcome) -> str:
    """Say where the loss is not finite at the start."""
    objective.rows.check()
    row = objective.first_bad_row(outcome.x)
    where = "overflows" if row is None else f"is not finite in row {row}"
    return (
        f"the loss or a derivative of it {where} at the start; check that the data "
        "lies in the formula's domain, or give another start"
    )


def describe(
    objective: Objective, outcome: Outcome, method: str, losses: Sequence[float]
) -> str:
    """Return the message of a fit that had these losses on its way."""
    layout = objective.layout
    unit = "epoch" if method in DESCENTS else "iteration"
    count = f"{len(losses)} {unit}{'' if len(losses) == 1 else 's'} of {method}"
    names = () if outcome.involved is None else layout.labels(outcome.involved)
    match outcome.end:
        case End.MINIMUM if names:
            return (
                f"converged after {count}; redundant, so that other values fit as "
                f"well: {listed(names)}"
            )
        case End.MINIMUM:
            return f"converged after {count}"
        case End.STOPPED:
            return f"stopped by the callback after {count}"
        case End.EPOCHS:
            rose = len(losses) > 1 and losses[-1] > losses[-2]
            return f"not converged after {count}" + "; the loss rose in the last" * rose
        case End.DIVERGED:
            return (
                f"{method} diverged by epoch {len(losses) + 1}; try "
                f"learning_rate={outcome.rate:.2g}, or method='auto', which needs none"
            )
        case End.RUNAWAY if layout.model.classifies and objective.l2 is not None:
            return (
                "no minimum: the loss falls for ever as parameters that l2 leaves free "
                "grow; check that the target has rows of every class, or add bounds"
            )
        case End.RUNAWAY if layout.model.classifies and (
            layout.one_port or layout.random
        ):
            return (
                "no minimum: the classes are separable, wholly or in part, so the loss "
                f"falls for ever as these grow: {listed(names)}; add a penalty such "
                "as l2=1e-4, or bounds"
            )
        case End.RUNAWAY:
            return (
                "no minimum here: the loss is on a plateau, or falls for ever as these "
                f"run off to infinity: {listed(names)}; give another start or none, "
                "bounds or a penalty, or simplify the model"
            )
    if outcome.end is End.STALLED and (edge := _at_open_bounds(objective, outcome.x)):
        return (
            f"no minimum: the loss falls towards a bound of {listed(edge)} on which it "
            "is undefined; give bounds a little further in, or use a simpler model"
        )
    cause = (
        "not converged" if outcome.end is End.LIMIT else "stalled on a plateau or ridge"
    )
    remedy = "raise max_iterations, " * (outcome.end is End.LIMIT)
    if names:
        count += f", with these running off to infinity: {listed(names)}"
    return (
        f"{cause} after {count}; {remedy}give another start, or add bounds or a penalty"
    )


def _at_open_bounds(objective: Objective, x: Array) -> list[str]:
    """Return the entries pressed against a bound that lies outside the domain."""
    region, names = objective.region, []
    if region is None:
        return []
    for limit in (region.low, region.high):
        for entry in np.flatnonzero(np.abs(x - limit) < 1e-4)[:LISTED]:
            there = np.where(np.arange(len(x)) == entry, limit, x)
            if objective.value_and_gradient(there)[0] == inf:
                names.append(objective.layout.label(int(entry)))
    return names
