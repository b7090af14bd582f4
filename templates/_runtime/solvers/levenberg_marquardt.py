"""Newton's method with Levenberg-Marquardt damping, for any problem of modest size.

The damping is scaled as by Moré (1978), and updated as by Nielsen (1999).
"""

from collections import deque
from math import inf

import numpy as np

from ..derivatives.objective import Iterate, Objective
from ..derivatives.rounding import FLAT, TINY, grain_of, noise_of
from ..model import Array
from .active_set import best_step
from .line_search import SUFFICIENT
from .monitor import Report
from .projection import solve_linear
from .stopping import Proposal, Stopping

ITERATIONS = 1000
DAMPING = 1e-2  # at the start, as a share of each entry's curvature
NEAR = 1e-6  # the gain left, as a share of the loss's unit, that is nearly there
SLOW = 8  # steps spent nearly there, after which Gauss-Newton gives way to Newton
FORGETTING = 0.7  # how fast the damping forgets a curvature that has since faded
# So many steps that gain so small a share of the unit only creep along a valley floor.
CREEP_STEPS, CREEP = 20, 1e-7
MOST_TRIALS = 200  # in which the damping can cross the whole range of a float


class Quadratic:
    """The objective's expansion at a point, with negative curvature made positive."""

    def __init__(self, objective: Objective, here: Iterate, unit: float) -> None:
        self._x, self._region = here.x, objective.region
        self.free = np.ones(len(here.x), bool)
        gradient, hessian = here.gradient, here.hessian
        steepest = gradient
        if objective.region is not None:
            steepest, self.free = objective.region.steepest(here.x, gradient)
            self._region = objective.region[self.free]
        own, steepest = abs(hessian.diagonal()), steepest * self.free
        # Without curvature, the step that would gain a whole unit sets the scale.
        self.metric = np.maximum(own, steepest**2 / (2 * unit or 1.0))
        squares = np.where(
            own > TINY, own, np.where(self.metric > TINY, self.metric, 1)
        )
        self._size = size = np.sqrt(squares[self.free])
        values, vectors = np.linalg.eigh(
            hessian[self.free][:, self.free] / size / size[:, None]
        )
        values = np.maximum(abs(values), FLAT * abs(values).max(initial=1.0))
        self._unit_hessian = vectors * values @ vectors.T
        self._gradient = gradient[self.free]

    def step(self, damping: Array | None = None) -> tuple[Array, float]:
        """Return the step with this added to the diagonal, and its predicted gain."""
        step, size, free = np.zeros(len(self._x)), self._size, self.free
        hessian = self._unit_hessian
        if damping is not None:
            hessian = hessian + np.diag(damping[free] / size**2)
        try:
            if self._region is None:
                scaled, gain = best_step(self._gradient / size, hessian, self._x, None)
                return scaled / size, gain
            hessian = hessian * size * size[:, None]
            step[free], gain = best_step(
                self._gradient, hessian, self._x[free], self._region
            )
        except np.linalg.LinAlgError:
            return step, inf
        return step, gain


def levenberg_marquardt(
    objective: Objective,
    x: Array,
    stopping: Stopping,
    report: Report,
    *,
    damping: float = DAMPING,
    relative: bool = False,
    project: bool = False,
    iterations: int = ITERATIONS,
) -> Proposal:
    """Minimise from x.

    Args:
        relative: Also damp each entry by its own size, however flat the loss is.
        project: Solve for the linear parameters at every trial point.
    """
    linear = objective.layout.spread("linear") & project
    x = solve_linear(objective, x, linear)[0] if project else x
    exact, near, metric = not objective.least_squares, 0, np.zeros(len(x))
    here = Iterate(x, *objective.taylor(x, exact))
    values = deque([inf], CREEP_STEPS)
    for _ in range(iterations if here.value < inf else 0):
        # A sum of squares has a true zero, so its size is a unit that cannot collapse.
        unit = here.value if objective.least_squares else stopping.scale(here.value)
        model = Quadratic(objective, here, unit)
        gain = model.step()[1]
        grain = grain_of(objective.shares(here.hessian, here.x * model.free).sum())
        creeps = values[0] - here.value <= CREEP * unit
        if creeps or gain <= grain or stopping.reached(gain, here.value):
            return Proposal(here, True)
        values.append(here.value)
        if gain <= NEAR * unit:
            near, damping = near + 1, damping * 1e-3
        metric = np.maximum(FORGETTING * metric, model.metric)
        if relative:
            metric = np.maximum(metric, np.where(here.x == 0, 0, unit / here.x**2))
        exact = exact or near > SLOW
        noise = noise_of(here.value, grain)
        moved = _advance(
            objective, here, model, metric * ~linear, damping, noise, exact, linear
        )
        if moved is None:
            return Proposal(here, True)
        here, damping = moved
        report(here.x, here.value)
    return Proposal(here, False)


def _advance(
    objective: Objective,
    here: Iterate,
    model: Quadratic,
    metric: Array,
    damping: float,
    noise: float,
    exact: bool,
    linear: Array,
) -> tuple[Iterate, float] | None:
    """Raise the damping until a step gains. Return the point and the next damping."""
    growth = 2.0
    for _ in range(MOST_TRIALS):
        step, gain = model.step(damping * metric)
        moved = objective.move(here.x, step)
        if gain < inf and np.array_equal(moved, here.x):
            if growth > 2 or not damping:
                return None
            damping = damping / 1e4 if damping > FLAT else 0.0  # left from far away
            continue
        x, value = solve_linear(objective, moved, linear)
        if value < here.value + noise and np.isfinite(x).all():
            there = Iterate(x, *objective.taylor(x, exact))
            fall = objective.decrease(here, there, step, noise)
            # A measured fall need only be one; a fall judged by slopes must be more.
            if fall > gain * (1e-4 if fall > noise else SUFFICIENT) > 0:
                return there, damping * max(0.1, 1 - (2 * min(fall / gain, 1) - 1) ** 3)
        damping, growth = max(damping, FLAT) * growth, min(2 * growth, 64.0)
    return None
