"""The few functions of a kernel that NumPy does not have."""

from collections.abc import Sequence

# A float or an array of them, whichever broadcasting gives. With an alias in place of
# this import, mypy takes np.where(c, a, b) for the np.where(c) that returns a tuple.
from typing import Any as Real

import numpy as np

__all__ = ["Real", "excess", "finite", "series", "times"]


def times(a: Real, b: Real) -> Real:
    """Multiply, with 0 wherever a factor is 0: the limit of 0·log 0 and its like."""
    product = np.multiply(a, b)
    if np.isnan(product.sum()):
        return np.where((a == 0) | (b == 0), 0.0, product)
    return product


def finite(factor: Real) -> Real:
    """Leave out the rows in which a factor of a derivative is not finite.

    Such a row has a finite error only if the error does not depend on the factor
    there, as in a branch not taken, so it adds exactly 0 to the derivative.
    """
    return np.where(np.isfinite(factor), factor, 0.0)


def series(t: Real, coefficients: Sequence[float]) -> Real:
    """Evaluate c0 + c1·t + c2·t² + ... by Horner's rule."""
    total = np.full_like(t, coefficients[-1], dtype=np.float64)
    for coefficient in coefficients[-2::-1]:
        total *= t
        total += coefficient
    return total


def excess(shares: Real) -> Real:
    """Sum shares whose largest is exactly 1, less that 1, keeping the small ones."""
    whole = np.floor(shares)
    return (shares - whole).sum(0) + (whole.sum(0) - 1.0)
