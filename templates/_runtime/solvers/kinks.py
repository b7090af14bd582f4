"""A kinked loss, followed to its minimum along ever narrower roundings of the kinks.

The rounded minimum moves almost linearly with the width. So two minima predict the
next, which Newton's method then needs few steps to reach, and also the limit.
"""

from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from ..data.blocks import Block
from ..derivatives.objective import SURVEYED, Objective
from ..derivatives.tasks import Point
from ..model import Array
from .damped import damped_newton
from .lbfgs import lbfgs
from .probe import lost_on_the_way
from .progress import End, Monitor, Outcome
from .spectrum import Spectrum

SHRINK = 0.2
NARROWEST = 1e-11  # as a share of the typical distance to a kink
NARROWEST_FIRST_ORDER = 1e-5
TOLERANCE = 1e-11
FIRST_ORDER_TOLERANCE = 1e-6


def follow_kinks(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    width: float,
    second_order: bool,
    tolerance: float | None = None,
) -> Outcome:
    """Minimise from x, first with kinks as wide as this share of their distance."""
    best = Outcome(x, objective.value(x), End.STALLED, smooth=False)
    if best.value == inf:
        return Outcome(x, inf, End.UNDEFINED)
    tolerance = tolerance or (TOLERANCE if second_order else FIRST_ORDER_TOLERANCE)
    narrowest = NARROWEST if second_order else NARROWEST_FIRST_ORDER
    distances = kink_distances(objective, x)
    first, previous, last_limit = abs(best.value), None, inf

    def enough(point: Array, value: float, gain: float) -> bool:
        # There is no use in solving a rounding more finely than it is itself right.
        true = objective.value(point)
        return true == 0 or gain <= 1e-4 * abs(value - true) + 1e-15 * abs(value)

    while True:
        rounded = replace(objective, widths=tuple(width * distances))
        if second_order:
            stage = damped_newton(rounded, x, Monitor(), enough=enough, iterations=100)
        else:
            stage = lbfgs(rounded, x, Monitor(), 1e-8, 2000)
        if stage.end is End.UNDEFINED:
            return best
        x = stage.x
        drift = np.zeros(len(x))  # from here to the limit at width 0
        if previous is not None:
            drift = _inside(objective, x + (x - previous) * SHRINK / (1 - SHRINK)) - x
        value, ahead = objective.value(x), objective.value(x + drift)
        point, limit = (x + drift, ahead) if ahead < value else (x, value)
        if limit <= best.value:
            best.x, best.value = point, limit
        monitor.record(best.x, best.value)
        if previous is None and stage.converged:
            best.involved = stage.involved  # narrower kinks blur what is redundant
            if _has_lost_a_term(rounded, stage):
                best.end = End.RUNAWAY
                return best
        gap, size = abs(stage.value - value), abs(best.value)
        agreed = abs(limit - last_limit) <= tolerance * size and gap <= 1e-4 * size
        exact = size <= 1e-14 * first
        # The widths are measured against the loss too, which may have fallen far.
        if exact or agreed or width < narrowest * min(size / first, 1.0):
            reached = limit <= best.value + 1e3 * tolerance * size
            steady = abs(limit - last_limit) <= 1e3 * tolerance * size
            if exact or (reached and (stage.converged or steady)):
                best.end = End.MINIMUM
            return best
        previous, last_limit, width = x, limit, width * SHRINK
        guess = x + drift * (1 - SHRINK)
        narrower = replace(objective, widths=tuple(width * distances))
        if narrower.value(guess) < narrower.value(x):
            x = guess


def kink_distances(objective: Objective, x: Array) -> Array:
    """Return how far a typical row is from each kink."""
    survey = objective.rows.sample(SURVEYED)
    summed = survey.reduce(partial(_distances, objective.at(x)))
    return np.where(summed > 0, summed / survey.total, 1.0)


def _has_lost_a_term(rounded: Objective, stage: Outcome) -> bool:
    if rounded.layout.one_port or stage.involved is None or not stage.involved.any():
        return False
    local = rounded.taylor(stage.x)
    return local.value < inf and lost_on_the_way(Spectrum(rounded, stage.x, local))


def _inside(objective: Objective, x: Array) -> Array:
    return x if objective.region is None else objective.region.clip(x)


def _distances(point: Point, block: Block) -> Array:
    """Sum how far the rows are from each kink."""
    weight = block.weight
    return np.array(
        [
            np.mean(abs(kink) * weight) * len(weight)
            for kink in point.run("kinks", block)
        ]
    )
