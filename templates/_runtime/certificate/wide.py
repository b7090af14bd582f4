"""The evidence from products with the Hessian, for a model too wide for its matrix."""

from functools import partial
from math import inf, sqrt

import numpy as np

from ..derivatives.objective import Iterate
from ..derivatives.operator import Operator, cheap_pattern
from ..derivatives.products import diagonals, scores_along
from ..derivatives.rounding import TINY
from ..model import Array
from .dense import MOVING
from .evidence import (
    Evidence,
    Witnesses,
    free_entries,
    loose_entries,
    note_pulls,
    prior_of,
    scattered,
    taking_part,
    unit_of,
)

# A flat direction starts with a share of about 1 in the probe, and never loses it.
# The chance that the share is smaller than this is about as small.
VANISHED = 1e-4
STEP_ACCURACY = 0.01  # of the least curvature, so that the weakest direction shows


def wide_evidence(witnesses: Witnesses, here: Iterate) -> Evidence:
    """Measure the offset by entry and along Newton's step, and probe the curvature."""
    objective, x, total = witnesses.objective, here.x, witnesses.total
    point = objective.at(x)
    curvatures, scores = (
        objective.reduce(partial(diagonals, point)) / objective.rows.total
    )
    gradient, free = free_entries(objective, x, here.gradient)
    if objective.l2 is not None:
        curvatures += objective.l2
    if not np.isfinite(curvatures[free] + scores[free]).all():
        return Evidence(inf)
    unit, prior = unit_of(scores[free], curvatures[free]), prior_of(objective)
    prior = unit * prior if prior is not None and unit > 0 else np.zeros(len(x))
    size = float((curvatures * x * x)[free].sum())
    floor = witnesses.floor(unit, size)
    variances = scores + prior + floor * curvatures
    pushes = here.gradient * np.sqrt(total / variances)
    loose = loose_entries(objective, free, pushes)
    pattern = cheap_pattern(objective)
    operator = Operator(objective, x, loose, pattern)
    found = Evidence(here.value, unit=unit)
    least = _probe(found, operator, loose, curvatures)
    if not np.array_equal(free, loose):
        operator = Operator(objective, x, free, pattern)

    gradient = np.where(free, gradient, 0)
    newton = operator.newton_step(gradient, STEP_ACCURACY * min(max(least, 0.0), 1.0))
    found.step = step = operator.forward(newton.x)
    found.gain = -float(gradient @ step) / 2
    found.moving = taking_part(curvatures * step * step, MOVING)
    note_pulls(found, gradient * np.sqrt(total / (scores + prior)), size)
    # Each direction gives a lower bound, which is exact along Newton's step if the
    # variance is a multiple of the Hessian. A blocked solve has missed a direction.
    steps = [step]
    if newton.blocked is not None:
        steps.append(operator.forward(newton.blocked))
    spreads = (
        objective.reduce(partial(scores_along, point, steps)) / objective.rows.total
    )
    spreads[0] += 2 * floor * found.gain
    squares = [np.sum(gradient**2 / variances, where=gradient != 0)]
    for direction, spread in zip(steps, spreads, strict=True):
        spread += (prior + operator.resolution * variances) @ direction**2
        squares.append((gradient @ direction) ** 2 / spread if spread else 0.0)
    found.offset = sqrt(np.max(squares) * total)
    return found


def _probe(
    found: Evidence, operator: Operator, loose: Array, curvatures: Array
) -> float:
    """Look for a direction that is flat or curves down. Return the least curvature.

    Minimising z'Hz by conjugate gradients takes a random z to 0, unless there is one.
    """

    def enough(z: Array, square: float) -> bool:
        return bool(z @ z <= VANISHED**2 or square <= operator.resolution**2 * (z @ z))

    start = np.random.default_rng(0).normal(size=len(loose)) * loose
    left, least, blocked = operator.solve(start, -operator.dot(start), enough)
    if blocked is not None and least < -operator.resolution:
        found.downward = operator.forward(blocked / sqrt(-least * (blocked @ blocked)))
        return 1.0
    length = float(left @ left)
    # A solve that ran out of products leaves what is weak, and not what is flat.
    if (
        length > VANISHED**2
        and left @ operator.dot(left) <= operator.resolution * length
    ):
        found.flat = flat = operator.forward(left)
        dead = loose & ~(curvatures > TINY)
        found.redundant = dead | taking_part(curvatures * flat * flat * ~dead)
        if not (curvatures @ flat**2 > VANISHED**2):
            found.flat, found.redundant = scattered(len(loose)) * dead, dead
    return least if blocked is None else 1.0
