"""Small symmetric systems, solved together in a few calls for each unknown.

LAPACK takes a microsecond for each matrix and gives up on all if one is singular.
"""

import numpy as np

from ..model import Array

TINY = 1e-300  # keeps 0/0 out of the row of an unknown that nothing depends on


def eliminate(system: Array, added: Array) -> Array:
    """Turn [A | B] into [. | A⁻¹B] in place, by Gauss-Jordan. Return the pivots.

    `added` has a row for each unknown, and is added to A's diagonal. Where it is
    infinite, the unknown is held at 0. Further rows of `system` become their Schur
    complements. A is positive definite if all pivots are positive. A negative one is
    used with its sign changed, so that a Newton step still leads downhill.
    """
    pivots = np.empty((len(added), system.shape[-1]))
    for k, pivot in enumerate(pivots):
        np.add(system[k, k], added[k], out=pivot)
        row = system[k, k + 1 :] / (np.abs(pivot) + TINY)
        system[:, k + 1 :] -= system[:, k, None] * row
        system[k, k + 1 :] = row
    return pivots


def inverse(matrices: Array, held: Array) -> Array:
    """Invert positive definite matrices, leaving out the entries that are `held`."""
    size = len(matrices)
    system = np.zeros((size, 2 * size, matrices.shape[-1]))
    system[:, :size] = matrices
    system[range(size), range(size, 2 * size)] = 1
    eliminate(system, np.where(held, np.inf, 0.0))
    return system[:, size:]
