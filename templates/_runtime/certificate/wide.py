"""The evidence from products with the Hessian, for a model too wide for its matrix."""

from functools import partial
from math import inf, sqrt

import numpy as np

from ..derivatives.basis import Basis
from ..derivatives.objective import Iterate
from ..derivatives.operator import Curvature, Operator, cheap_pattern
from ..derivatives.products import diagonals, doubtful_rows, scores_along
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
from .regular import OFFSET

# A flat direction starts with a share of about 1 in the probe, and never loses it.
# The chance that the share is smaller than this is about as small.
VANISHED = 1e-4
STEP_ACCURACY = 0.01  # of the least curvature, so that the weakest direction shows
UNPROBED = 0.1  # stands in for that at a point whose slope already rules it out
PENALISED = 1e-8  # of an entry's curvature: a share from `l2` well clear of rounding


def wide_evidence(witnesses: Witnesses, here: Iterate) -> Evidence:
    """Measure the offset by entry and along Newton's step, and probe the curvature."""
    objective, x, total = witnesses.objective, here.x, witnesses.total
    curvature = here.hessian
    if witnesses.whole is not None or not isinstance(curvature, Curvature):
        curvature = Curvature(objective, x, cheap_pattern(objective))
    point = curvature.point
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
    found = Evidence(here.value, unit=unit)
    gradient = np.where(free, gradient, 0)
    squares = [np.sum(gradient**2 / variances, where=gradient != 0)]
    least = UNPROBED
    if squares[0] * total <= OFFSET**2 or curvature.pattern is not None:
        least = _least_curvature(found, curvature, loose, curvatures)

    operator = curvature.operator(free)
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
    for direction, spread in zip(steps, spreads, strict=True):
        spread += (prior + operator.resolution * variances) @ direction**2
        squares.append((gradient @ direction) ** 2 / spread if spread else 0.0)
    found.offset = sqrt(np.max(squares) * total)
    return found


def _least_curvature(
    found: Evidence, curvature: Curvature, loose: Array, curvatures: Array
) -> float:
    """Probe the entries that may take part in a direction that does not curve up.

    If no row curves down, none that `l2` penalises can, which leaves the intercepts.
    """
    objective, layout = curvature.objective, curvature.objective.layout
    if objective.l2 is not None and layout.one_port and curvature.pattern is None:
        shares = objective.l2 / curvatures
        bare = loose & ~(shares > PENALISED)
        doubtful = partial(doubtful_rows, curvature.point)
        if bare.sum() <= layout.port_width and not objective.reduce(doubtful):
            operator = Operator(curvature, bare, True, 0.0, Basis([None], curvatures))
            least = _probe(found, operator, bare, curvatures)
            # What a solve misses of the gain is its residual's square over a curvature.
            return min(least, sqrt(shares[loose & ~bare].min(initial=1.0)))
    return _probe(found, curvature.operator(loose), loose, curvatures)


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
