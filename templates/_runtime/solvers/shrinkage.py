"""A cheap guess at which entries `l1` leaves at 0 in the minimum of a quadratic.

This is FISTA (Beck and Teboulle, 2009) with the restarts of O'Donoghue and Candès
(2015). A step costs one product where an active-set method's costs a factorisation.
"""

import numpy as np

from ..derivatives.region import Region
from ..model import Array

# Only speed depends on these. It ends when a burst of steps changes one sign or none.
BURST, BURSTS = 12, 100
POWER_STEPS, MARGIN = 6, 1.15  # to estimate the largest curvature, which they underrate


def shrunk(gradient: Array, hessian: Array, x: Array, region: Region) -> Array:
    """Return a point near the least of the model at x, plus `l1`, in the region."""
    # Solving for the entries without corners centres the features on the intercept.
    cornered = region.cornered
    plain = np.flatnonzero(~cornered)
    across = hessian[plain]
    inverse = np.linalg.inv(across[:, plain])
    follow, settle = inverse.dot(across), inverse.dot(gradient[plain])
    hessian, gradient = hessian - across.T.dot(follow), gradient - settle.dot(across)
    own = hessian.diagonal()
    rate = np.where(cornered & (own > 0), 1 / own, 0)
    rate /= MARGIN * _largest_curvature(hessian, np.sqrt(rate))
    hessian *= -rate[:, None]
    shift = -rate * gradient - hessian.dot(x)
    hessian.flat[:: len(x) + 1] += 1
    point = _iterated(hessian, shift, rate * region.l1, x, region)
    point[plain] = x[plain] - settle - follow.dot(point - x)
    return point


def _largest_curvature(hessian: Array, scale: Array) -> float:
    vector, length = np.ones(len(scale)), 1.0
    for _ in range(POWER_STEPS):
        vector = hessian.dot(vector * scale / length) * scale
        length = float(vector.dot(vector)) ** 0.5
    return length


def _iterated(
    matrix: Array, shift: Array, cut: Array, x: Array, region: Region
) -> Array:
    """Alternate the gradient step `matrix @ x + shift` with shrinking by `cut`."""
    bounded = np.isfinite(region.low).any() or np.isfinite(region.high).any()
    ahead, least, run = x, -cut, 0
    for _ in range(BURSTS):
        before = x
        for _ in range(BURST):
            new = matrix.dot(ahead)
            new += shift
            new -= np.minimum(np.maximum(new, least), cut)
            new = region.clip(new) if bounded else new
            step, run = new - x, run + 1
            x, last, ahead = new, ahead, new + run / (run + 3) * step
        if np.count_nonzero(abs(np.sign(x) - np.sign(before)) > 0) <= 1:
            break
        if (last - x).dot(step) > 0:  # The momentum leads uphill.
            ahead, run = x, 0
    return x
