"""A Hessian taken apart, in terms that do not depend on the parameters' units."""

import numpy as np

from ..derivatives.objective import Objective, Taylor
from ..derivatives.region import Region
from ..model import Array
from .subproblem import best_step

EPSILON = float(np.finfo(np.float64).eps)
FLAT = 2e-14  # an eigenvalue below this share of the largest is rounding
BENT = 1e-9  # or below this, if the gradient shows the point to be beside a valley
TINY = 1e-290  # a smaller diagonal would underflow when scaled
INVOLVED = 1e-6  # an entry's share of a flat direction that is more than rounding


def resolution(x: Array, value: float, diagonal: Array) -> tuple[float, float]:
    """Return the gain below which a step is lost in x, and the noise in the value."""
    grain = (8 * EPSILON) ** 2 * float(abs(diagonal * x).dot(abs(x)))
    return grain, 64 * EPSILON * abs(value) + (grain * abs(value)) ** 0.5 + grain


class Spectrum:
    """The Hessian over the entries that no corner holds, scaled to a unit diagonal."""

    def __init__(self, objective: Objective, x: Array, local: Taylor) -> None:
        self.objective, self.x, self.value = objective, x, local.value
        self.free = np.ones(len(x), bool)
        self.region: Region | None = None
        gradient, hessian = local.gradient, local.hessian
        steepest = gradient
        if objective.region is not None:
            steepest, self.free = objective.region.steepest(x, gradient)
            self.region = objective.region[self.free]
            gradient, hessian = gradient[self.free], hessian[self.free][:, self.free]
        own = np.abs(hessian.diagonal())
        # Without curvature, the step that would use up the whole loss sets a scale.
        linear = steepest[self.free] ** 2 / (2 * abs(local.value) or 1.0)
        self.metric = np.maximum(own, linear)
        self.size = np.sqrt(
            np.where(own > TINY, own, np.where(linear > TINY, linear, 1))
        )
        self.values, self.vectors = np.linalg.eigh(
            hessian / self.size / self.size[:, None]
        )
        self.floor = FLAT * float(np.abs(self.values).max(initial=1.0))
        along = (steepest[self.free] / self.size) @ self.vectors
        if objective.bends and local.value:
            off_floor = float(along @ along / abs(local.value)) ** 0.5
            self.floor += min(30 * off_floor, BENT)
        self.flat = np.abs(self.values) <= self.floor
        self.negative = self.values < -self.floor
        self.diagonal = np.abs(local.hessian.diagonal())  # in the user's coordinates
        if objective.basis is not None:
            inverse = objective.basis.inverse
            self.diagonal = np.abs((local.hessian @ inverse * inverse).sum(axis=0))
        if objective.region is not None:
            self.diagonal[objective.region.fixed] = 0
        self.grain, self.noise = resolution(x, local.value, self.diagonal)

        # Rounding in the gradient must not drive a step along a flat direction.
        idle = self.flat & (
            along**2 <= 1e-10 * self.floor * abs(local.value) + self.grain
        )
        curvature = np.where(idle, 1.0, np.maximum(np.abs(self.values), self.floor))
        self._convex = self.vectors * curvature @ self.vectors.T
        self._gradient = gradient

    def step(self, damping: Array | float = 0.0) -> tuple[Array, float]:
        """Return the step with this added to the diagonal, and its predicted gain.

        Negative curvature counts as positive, so that the step leads downhill.
        """
        step, size = np.zeros(len(self.x)), self.size
        try:
            if self.region is None:
                unit = self._convex + np.diag(damping / size**2)
                scaled, gain = best_step(self._gradient / size, unit, self.x, None)
                return scaled / size, gain
            hessian = self._convex * size * size[:, None] + np.diag(damping + 0 * size)
            x = self.x[self.free]
            step[self.free], gain = best_step(self._gradient, hessian, x, self.region)
        except np.linalg.LinAlgError:
            return step, np.inf  # no step, and no sign of a minimum either
        return step, gain

    def directions(self, which: Array) -> Array:
        """Return some eigenvectors as rows, in the user's coordinates."""
        found = np.zeros((np.count_nonzero(which), len(self.x)))
        found[:, self.free] = self.vectors[:, which].T / self.size
        basis = self.objective.basis
        return found if basis is None else basis.forward(found)

    def redundant(self) -> Array:
        """Return which entries can move without the loss curving."""
        size = np.sqrt(np.where(self.diagonal > TINY, self.diagonal, 1))
        shares = np.abs(self.directions(self.flat)) * size
        shares /= shares.max(axis=1, keepdims=True, initial=0.0)
        return np.asarray((shares > INVOLVED).any(axis=0))
