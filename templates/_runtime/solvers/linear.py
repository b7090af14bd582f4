"""The best values of the parameters in which a residual is linear, given the rest."""

from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..model import Array
from .subproblem import best_step


def solve_linear(objective: Objective, x: Array, linear: Array) -> tuple[Array, float]:
    """Return x with its `linear` entries solved for, and the objective there.

    If there is no trustworthy solution, x comes back with an infinite value.
    """
    if not linear.any():
        return x, objective.value(x)
    region = objective.region
    # From zero, the answer is not the small difference of two large numbers.
    origin = np.where(linear, 0, x)
    origin = origin if region is None else region.clip(origin)
    value, gradient, hessian = objective.taylor(origin, exact=False)
    if value == inf:
        return x, inf
    hessian = hessian[linear][:, linear]
    hessian = hessian + np.diag(1e-13 * hessian.diagonal() + 1e-280)
    step = np.zeros(len(x))
    try:
        step[linear], gain = best_step(
            gradient[linear], hessian, origin[linear], region and region[linear]
        )
    except np.linalg.LinAlgError:
        return x, inf
    solved = objective.move(origin, step)
    found = objective.value(solved)
    # Huge terms that cancel can swallow the data, and so seem to fit it.
    sound = abs(found - (value - gain)) <= 1e-3 * found + 1e-9 * value
    return (solved, found) if sound else (x, inf)
