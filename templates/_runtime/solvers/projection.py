"""Variable projection (Golub and Pereyra, 1973): linear parameters solved outright."""

from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..derivatives.rounding import FLAT, TINY
from ..model import Array
from .active_set import best_step


def solve_linear(objective: Objective, x: Array, linear: Array) -> tuple[Array, float]:
    """Return x with its `linear` entries solved for, and the objective there.

    If there is no solution, x comes back with an infinite value.
    """
    if not linear.any():
        return x, objective.value(x)
    region = objective.region
    # From zero, the answer is not the small difference of two large numbers.
    solved = np.where(linear, 0, x)
    solved = solved if region is None else region.clip(solved)
    for _ in range(2):  # The second solve mends what the normal equations lost.
        value, gradient, hessian = objective.taylor(solved, exact=False)
        if value == inf:
            return x, inf
        hessian = hessian[linear][:, linear]
        hessian += np.diag(FLAT * hessian.diagonal() + TINY)
        step = np.zeros(len(x))
        try:
            step[linear], _ = best_step(
                gradient[linear], hessian, solved[linear], region and region[linear]
            )
        except np.linalg.LinAlgError:
            return x, inf
        solved = objective.move(solved, step)
    return solved, objective.value(solved)
