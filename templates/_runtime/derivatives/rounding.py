"""What rounding leaves of a point and of the objective there."""

from math import sqrt

import numpy as np

from ..model import Array

EPSILON = float(np.finfo(np.float64).eps)
FLAT = 2e-14  # an eigenvalue below this share of the largest is rounding
EXACT_PIVOT = 1e-4  # with larger ones, a plain solve keeps twelve digits
TINY = 1e-290  # a smaller curvature has lost its digits to underflow
EXHAUSTED = 1e-28  # of a solver's first gain: what rounding leaves of an exact fit


def grain_of(size: float) -> float:
    """Return the gain below which a step is lost in x. `size` is Σ|H[j, j]|·x[j]²."""
    return (8 * EPSILON) ** 2 * size


def noise_of(value: float, grain: float) -> float:
    """Return by how much the rounding of sums and of x may move the objective."""
    return 1e-13 * abs(value) + sqrt(grain * abs(value)) + grain


def least_pivot(hessian: Array) -> float:
    """Return the least share of an entry's curvature that the ones before leave."""
    try:
        root = np.linalg.cholesky(hessian).diagonal()
    except np.linalg.LinAlgError:
        return 0.0
    least: float = min((root * root / hessian.diagonal()).tolist())
    return least if least > 0 else 0.0
