"""Limited-memory BFGS for many parameters, in coordinates free of the data's units.

Bounds and `l1` are met by holding the entries that a corner stops, and by keeping
each step to the face on which it began.
"""

from dataclasses import replace
from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..derivatives.operator import white_basis
from ..derivatives.rounding import EXHAUSTED, noise_of
from ..model import Array
from .lbfgs_history import History
from .line_search import projected_search
from .monitor import Report
from .stopping import Proposal, Stopping

ITERATIONS = 20_000
# The method's own estimate of the gain left is low, so it must hold for so many more
# steps, unless it has halved in each of the last few.
PATIENCE, BRISK = 2, 4
FIRST_RENEWAL = 40  # iterations; the ports' curvatures drift, from each other and l2


def lbfgs(
    objective: Objective,
    x: Array,
    stopping: Stopping,
    report: Report,
    iterations: int = ITERATIONS,
) -> Proposal:
    """Minimise from x."""
    layout, region, here = objective.layout, objective.region, objective.iterate(x)
    first, previous, calm, brisk, renewal = 0.0, inf, 0, 0, 0
    history = History(len(x))
    steady = layout.model.quadratic or (layout.one_port and objective.l2 is None)
    for iteration in range(iterations if here.value < inf else 0):
        if iteration == renewal:
            renewal = -1 if steady else max(4 * renewal, FIRST_RENEWAL)
            basis = white_basis(objective, here.x, by_row=False)
            objective = replace(objective, basis=basis)
            scale = np.where(basis.diagonal > 0, basis.diagonal, 1.0) ** -0.5
            gradient = basis.backward(here.gradient)
            history.clear()
        steepest = gradient
        if region is not None:
            steepest, free = region.steepest(here.x, gradient)
            history.restrict(free)
        direction = history.direction(steepest * scale) * scale
        gain = -float(direction.dot(steepest)) / 2
        calm = calm + 1 if stopping.reached(gain, here.value) else 0
        brisk, previous = brisk + 1 if gain < previous / 2 else 0, gain
        first = first or gain
        if calm > PATIENCE or (calm and brisk > BRISK) or gain <= EXHAUSTED * first:
            return Proposal(here, True)

        noise = noise_of(here.value, EXHAUSTED * first)
        moved = projected_search(objective, here, steepest, direction, noise)
        if moved is None and not history.count:
            return Proposal(here, True)
        if moved is None:
            history.clear()
            continue
        here, step = moved
        before, gradient = gradient, basis.backward(here.gradient)
        history.add(step / scale, (gradient - before) * scale)
        report(here.x, here.value)
    return Proposal(here, False)
