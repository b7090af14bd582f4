"""The inverse and the determinant of a matrix of mpmath numbers.

mpmath's own routines judge a pivot against the norm of the matrix, so they refuse one
that is only badly scaled, and they do not blur what they round.
"""

from typing import Any, NamedTuple

import numpy as np

from derive.language.precision import Arithmetic


class Eliminated(NamedTuple):
    """`inverse` is all NaN if the matrix is singular."""

    inverse: Any
    determinant: Any


def eliminated(arithmetic: Arithmetic, matrix: Any) -> Eliminated:
    """Apply Gauss-Jordan elimination with partial pivoting."""
    mp, size = arithmetic.mp, len(matrix)
    undefined = np.full((size, size), mp.nan)
    if not all(map(mp.isfinite, np.ravel(matrix))):
        return Eliminated(undefined, mp.nan)
    rows = [
        [*row, *(mp.mpf(i == j) for j in range(size))] for i, row in enumerate(matrix)
    ]
    determinant = mp.one
    for i in range(size):
        sizes = [abs(row[i]) for row in rows[i:]]
        best = i + sizes.index(max(sizes))
        pivot = rows[best][i]
        if not pivot:
            return Eliminated(undefined, mp.zero)
        determinant *= pivot if best == i else -pivot
        rows[best], rows[i] = rows[i], rows[best]
        rows[i] = [entry / pivot for entry in rows[i]]
        for j, row in enumerate(rows):
            if j != i and row[i]:
                pairs = zip(row, rows[i], strict=True)
                rows[j] = [_less(arithmetic, a, row[i] * b) for a, b in pairs]
    return Eliminated(np.array([row[size:] for row in rows], object), determinant)


def _less(arithmetic: Arithmetic, a: Any, b: Any) -> Any:
    """Subtract. What only rounding keeps from 0 is 0, or it might become a pivot."""
    gap = arithmetic.add(a, -b)
    rounding = arithmetic.mp.ldexp(abs(a), -3 * arithmetic.bits // 4)
    return gap if abs(gap) > rounding else arithmetic.mp.zero
