"""How a fit ended, in words that name the cause and the remedy."""

from collections.abc import Sequence

from .objective import Objective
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
    unit = "epoch" if method in DESCENTS else "iteration"
    count = f"{len(losses)} {unit}{'' if len(losses) == 1 else 's'} of {method}"
    names = (
        () if outcome.involved is None else objective.layout.labels(outcome.involved)
    )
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
        case End.RUNAWAY if _classifies(objective):
            return (
                "no minimum: the classes are separable, wholly or in part, so the loss "
                f"falls for ever as these grow: {listed(names)}; add a penalty such "
                "as l2=1e-4, or bounds"
            )
        case End.RUNAWAY:
            return (
                "no minimum here: the loss is on a plateau, or falls for ever as these "
                f"run off to infinity: {listed(names)}; give another start or none, bounds or "
                "a penalty, or simplify the model"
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


def _classifies(objective: Objective) -> bool:
    """Tell whether the target is a class, and features' weights can separate it."""
    model = objective.layout.model
    target = model.data[-1]
    classes = target.one_hot or target.values or (target.low, target.high) == (0, 1)
    linear = objective.layout.one_port or objective.layout.random
    return bool(classes) and linear and not target.predicts
