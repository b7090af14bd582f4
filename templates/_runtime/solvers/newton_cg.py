"""Truncated Newton for wide models: each step is solved for by conjugate gradients."""

from math import inf, sqrt

import numpy as np

from ..derivatives.objective import Objective
from ..derivatives.operator import Curvature, Operator, cheap_pattern
from ..derivatives.rounding import EXHAUSTED, noise_of
from ..model import Array
from .line_search import projected_search
from .monitor import Report
from .stopping import Proposal, Stopping

ITERATIONS = 300
LOOSEST = 0.1  # share of the residual that a solve may leave, while far from the end
BRISK = 0.02  # of the last gain; while no more is left, a guess at the Hessian serves
DAMPING = 1e-3  # of the diagonal, once a step has been too long


def newton_cg(
    objective: Objective,
    x: Array,
    stopping: Stopping,
    report: Report,
    iterations: int = ITERATIONS,
) -> Proposal:
    """Minimise from x. Indexed parameters are eliminated, so their steps are exact."""
    curvature = Curvature(objective, x, cheap_pattern(objective))
    here, region = curvature.iterate(x), objective.region
    guessing = _may_guess(objective)
    operator: Operator | None = None
    first, gain, damping = 0.0, 0.0, 0.0
    for _ in range(iterations if here.value < inf else 0):
        steepest, free = here.gradient, np.ones(len(x), bool)
        if region is not None:
            steepest, free = region.steepest(here.x, here.gradient)
        # Solving ever more exactly makes the convergence superlinear.
        accuracy = min(LOOSEST, sqrt(gain / first)) if first else LOOSEST
        enough, gain = BRISK * gain, inf
        if operator and guessing and (guess := operator.rescaled(here.hessian.point)):
            step, gain = _step(guess, steepest, accuracy)
        if not 0 < gain <= enough:
            operator = here.hessian.operator(free, False, damping)
            step, gain = _step(operator, steepest, accuracy)
        first = first or gain
        if stopping.reached(gain, here.value) or not gain > EXHAUSTED * first:
            return Proposal(here, True)
        noise = noise_of(here.value, EXHAUSTED * first)
        moved = projected_search(
            objective, here, steepest, step, noise, curvature.iterate
        )
        if moved is None:
            return Proposal(here, True)
        here, taken = moved
        if not objective.layout.one_port:
            shortened = -float(steepest.dot(taken)) < gain
            damping = max(10 * damping, DAMPING) if shortened else damping / 10
        report(here.x, here.value)
    return Proposal(here, False)


def _may_guess(objective: Objective) -> bool:
    """Tell whether the exact Hessian is used, and changes smoothly with one port."""
    layout = objective.layout
    if layout.model.quadratic or objective.least_squares or objective.widths:
        return False
    return layout.one_port and objective.region is None


def _step(operator: Operator, steepest: Array, accuracy: float) -> tuple[Array, float]:
    """Return Newton's step, or failing that the steepest, and what it should gain."""
    white = operator.newton_step(steepest, accuracy).x
    step = operator.forward(white if white.any() else -operator.backward(steepest))
    return step, -float(steepest.dot(step)) / 2
