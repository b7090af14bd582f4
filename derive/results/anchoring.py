"""Anchors for a redundant fit: entries to hold so that the data determine the rest.

What does not change along the flat directions, as a prediction or a contrast, has the
same variance whichever entries are held (Searle, Linear Models, 1971, section 5.4).
"""

import numpy as np
from numpy.typing import NDArray

from derive.runtime import runtime

Array = NDArray[np.float64]
# Beyond these, the Hessian costs more than the fit.
MOST_ENTRIES, MOST_CLASSES = 1000, 30
FLAT = 1e-12  # an eigenvalue of a Hessian with a unit diagonal that is only rounding
DRIFT = 1e-6  # of a variance: less, along the flat directions, is only rounding


def anchors_of(
    objective: runtime.Objective, x: Array, involved: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Array, Array] | None:
    """Return the entries to hold, the flat directions, and the Hessian's diagonal.

    Each direction is a row, whose length is 1 in the units that the diagonal sets.
    None if the model is too large, or nothing is flat.
    """
    from scipy.linalg import qr

    if len(x) > MOST_ENTRIES or objective.layout.port_width > MOST_CLASSES:
        return None
    hessian = objective.taylor(x, exact=False).hessian
    if not np.isfinite(hessian).all():
        return None
    diagonal = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1)
    sizes, inner = np.sqrt(diagonal[involved]), hessian[np.ix_(involved, involved)]
    values, vectors = np.linalg.eigh(inner / sizes / sizes[:, None])
    level = vectors[:, abs(values) < FLAT].T
    if not len(level):
        return None
    directions = np.zeros((len(level), len(x)))
    directions[:, involved] = level / sizes
    pivots = qr(level, mode="r", pivoting=True)[1]
    return involved[pivots[: len(level)]], directions, diagonal
