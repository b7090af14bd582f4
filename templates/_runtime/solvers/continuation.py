"""A kinked loss, followed to its minimum along ever narrower roundings of the kinks.

The rounded minimum moves almost linearly with the width, so two minima predict the
next. The edge of a support gets a logarithmic barrier in the same way, which makes
this the path-following of an interior-point method.
"""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from ..certificate.certify import certify, is_narrow
from ..certificate.kinks import (
    FINEST,
    is_narrow_enough,
    is_negligible,
    kink_distances,
    rounding_gap,
    widest_roundings,
)
from ..certificate.verdict import End, Verdict
from ..derivatives.objective import Objective
from ..model import Array
from .monitor import Report
from .pursuit import Solver, pursue
from .stopping import Stopping

SHRINK = 0.2
QUICK_SHRINK = 0.01  # once the prediction needs one step at most to correct it
NARROWEST = 1e-9  # of the median distance to a kink, so the estimates have nine digits
STAGE_TOLERANCE = 1e-4  # of what the rounding adds; it is no use to solve more finely
MOST_STAGES = 60
INWARDS = (1e-3, 1e-6)  # of each entry: how far to step off the very edge


class Stage(NamedTuple):
    """The minimum of one rounding, and what that rounding adds to the loss."""

    rounded: Objective
    x: Array
    gap: float


def continuation(
    solver: Solver,
    report: Report,
    width: float,
    exactly: bool,
    objective: Objective,
    x: Array,
    _: Stopping,
) -> Verdict:
    """Minimise from x, first with kinks as wide as this share of their distance.

    Unless `exactly`, the roundings get no narrower than the certificate demands.
    """
    widths = width * kink_distances(objective, x)
    x = _inside(replace(objective, widths=tuple(widths)), x)
    path: list[Stage] = []
    steps = 0

    def counted(x: Array, value: float) -> None:
        nonlocal steps
        steps += 1
        report(x, value)

    while len(path) < MOST_STAGES:
        rounded, steps = replace(objective, widths=tuple(widths)), 0
        if len(path) > 1:
            x = _predicted(rounded, path[-1], path[-2])
        gap = rounding_gap(rounded, x)
        here = solver(rounded, x, Stopping(STAGE_TOLERANCE, gap), counted).here
        if here.value == inf:
            break
        x = here.x
        path.append(Stage(rounded, x, gap))
        level = not objective.value_and_gradient(x)[1].any()  # as with every margin met
        if level and (verdict := certify(objective, x)).converged:
            return verdict
        narrow = (narrowest_roundings if exactly else widest_roundings)(objective, x)
        if (widths <= narrow).all() or (not exactly and is_negligible(rounded, x)):
            break
        shrink = QUICK_SHRINK if steps <= 1 and len(path) > 2 else SHRINK
        shrink = max(shrink, float(np.min(narrow / widths)) / 2)
        widths = widths * shrink
    if not path:
        return Verdict(x, inf, End.UNDEFINED)

    # Rounding may spoil the narrowest stages, where wider ones are narrow enough.
    verdicts: list[Verdict] = []
    for rounded, x, gap in reversed(path):
        if verdicts and not is_narrow_enough(rounded, x):
            break
        verdict = pursue(solver, report, rounded, x, Stopping(STAGE_TOLERANCE, gap))
        verdicts.append(verdict)
        if verdict.end in (End.MINIMUM, End.RUNAWAY, End.PLATEAU):
            break
    verdict = verdicts[-1] if verdicts[-1].converged else verdicts[0]
    verdict.value = objective.value(verdict.x)
    if verdict.converged and is_narrow(objective):
        clear = certify(objective, verdict.x)
        verdict.smooth = clear.converged and clear.unit > 0
    return verdict


def narrowest_roundings(objective: Objective, x: Array) -> Array:
    """Return the widths at which a path ends, if it is followed exactly."""
    finest = FINEST / 10 * kink_distances(objective, 0 * x)
    return np.asarray(np.fmax(NARROWEST * kink_distances(objective, x), finest))


def _inside(rounded: Objective, x: Array) -> Array:
    """Step off an edge, where the barrier is infinite. The loss falls outwards."""
    if rounded.value(x) < inf:
        return x
    plain = replace(rounded, widths=(), basis=None)
    uphill = np.sign(plain.value_and_gradient(x)[1]) * np.where(x == 0, 1, abs(x))
    trials = (plain.move(x, share * uphill) for share in INWARDS)
    return next((trial for trial in trials if rounded.value(trial) < inf), x)


def _predicted(rounded: Objective, last: Stage, before: Stage) -> Array:
    """Extend the line through the last two minima to the new width, if that helps."""
    new, middle, old = (
        each.widths[0] for each in (rounded, last.rounded, before.rounded)
    )
    step = (last.x - before.x) * ((middle - new) / (old - middle))
    guess = replace(rounded, basis=None).move(last.x, step)
    return guess if rounded.value(guess) <= rounded.value(last.x) else last.x
