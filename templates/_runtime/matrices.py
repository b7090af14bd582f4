"""Functions of a square matrix, or of a stack of them, that never raise.

A solver may try a point at which a matrix is singular. Like any other point outside a
formula's domain, it gives NaN, and only in the rows that it affects.
"""

from typing import Any as Real

import numpy as np

__all__ = ["diagonal_matrix", "inverse", "logdet", "positive_definite"]


def diagonal_matrix(entries: Real) -> Real:
    """Return the matrix that has these entries on its diagonal."""
    return np.where(np.eye(entries.shape[-1], dtype=bool), entries[..., None], 0.0)


def inverse(matrix: Real) -> Real:
    """Invert a matrix; NaN if it is singular."""
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        singular = ~np.isfinite(np.linalg.slogdet(matrix)[1])[..., None, None]
        regular = np.where(singular, np.eye(matrix.shape[-1]), matrix)
        return np.where(singular, np.nan, np.linalg.inv(regular))


def positive_definite(matrix: Real) -> Real:
    """Return a symmetric matrix if it is positive definite, and otherwise NaN."""
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)
    return matrix


def logdet(matrix: Real) -> Real:
    """Return log(det(matrix)), even if the determinant itself does not fit a float."""
    sign, size = np.linalg.slogdet(matrix)
    return np.where(sign < 0, np.nan, size)[()]
