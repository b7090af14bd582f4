"""Variable projection (Golub and Pereyra, 1973): linear parameters solved outright."""

from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..derivatives.rounding import FLAT, TINY
from ..model import Array
from .active_set import best_step

UNSEEN = 1e-6  # of the loss at zero: what the normal equations cannot foresee


def solve_linear(objective: Objective, x: Array, linear: Array) -> tuple[Array, float]:
    """Return x with its `linear` entries solved for, and the objective there.

    If there is no trustworthy solution, x comes back with an infinite value.
    """
    if not linear.any():
        return x, objective.value(x)
    region = objective.region
    # From zero, the answer is not the small difference of two large numbers.
    solved = np.where(linear, 0, x)
    solved = solved if region is None else region.clip(solved)
    expected = 0.0
    for _ in range(2):  # The second solve mends what the normal equations lost.
        value, gradient, hessian = objective.taylor(solved, exact=False)
        # Huge terms that cancel can swallow the data, and so seem to fit it.
        if not expected / 2 <= value < inf:
            return x, inf
        hessian = hessian[linear][:, linear]
        hessian += np.diag(FLAT * hessian.diagonal() + TINY)
        step = np.zeros(len(x))
        try:
            step[linear], gain = best_step(
                gradient[linear], hessian, solved[linear], region and region[linear]
            )
        except np.linalg.LinAlgError:
            return x, inf
        solved, expected = objective.move(solved, step), value - gain - UNSEEN * value
    return solved, objective.value(solved)
