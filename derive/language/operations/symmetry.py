"""Symmetric matrices, and those among them that are covariances.

A Gaussian's log-likelihood is defined at a matrix with two negative eigenvalues, and
has no bound there. So, as in convex optimisation, a symmetric parameter whose
determinant must be positive is defined only where it is positive definite.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from derive.language import functions as f
from derive.language.operations.elimination import eliminated
from derive.language.operations.entry import Arrays, operation
from derive.language.operations.matrices import det, logdet
from derive.language.operations.products import transposed
from derive.language.quantities import MEMO, Expr, Quantity, Value, subexpressions


def symmetric_part(a: Value) -> Expr:
    return (a.expr + transposed(a).expr) / 2


@lru_cache(MEMO)
def covariances(loss: Expr) -> frozenset[Quantity]:
    """Find the symmetric parameters whose determinant is under a log or a root."""
    matrices = []
    for part in subexpressions(loss):
        if isinstance(part, logdet):
            matrices += part.args
        elif isinstance(part, f.log) or (part.is_Pow and not part.exp.is_Integer):
            factors = sympy.Mul.make_args(part.args[0])
            matrices += [each.args[0] for each in factors if isinstance(each, det)]
    return frozenset(
        factor
        for matrix in matrices
        for factor in sympy.Mul.make_args(matrix)
        if isinstance(factor, Quantity) and factor.symmetric and factor.active
        if not matrix.could_extract_minus_sign()
    )


def _definite_reference(arrays: Arrays, a: Any) -> Any:
    """Apply Sylvester's criterion: every leading minor is positive."""
    corners = (a[:size, :size] for size in range(1, len(a) + 1))
    if all(eliminated(arrays.arithmetic, each).determinant > 0 for each in corners):
        return a
    return np.full(a.shape, arrays.arithmetic.mp.nan)


# A symmetric matrix itself if it is positive definite, and otherwise undefined.
definite: Any = operation(
    "definite",
    reference=_definite_reference,
    shape=lambda a: a,
    adjoint=lambda _, result, slope, a: [slope],
    tangent=lambda _, result, move, a: move,
    code="positive_definite({})",
)
