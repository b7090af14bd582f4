"""What the derivatives say of a point, and the floor under the rows' variance."""

from dataclasses import dataclass
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import GOLDEN
from ..derivatives.objective import Iterate, Objective
from ..derivatives.rounding import grain_of
from ..model import Array
from .regular import OFFSET

# A row that its own parameter fits exactly has no variance, so each direction is
# granted this share of the variance that its curvature would usually come with.
LEAST_VARIANCE = 1e-4
ROUNDINGS = 100  # grains that a sum over the rows may leave of an exact fit's gain
INVOLVED = 1e-11  # of a direction's largest square: an entry's that is not rounding


class Witnesses(NamedTuple):
    """The rows that are asked, which may be a sample of them.

    A sample's outer products are part of the sum over all rows. So with the gradient
    of all rows, and without scaling them up, the offset that they give is a bound.

    Attributes:
        whole: The value and the gradient over all rows, if these are only some.
        total: The offset's square over g'S⁻¹g, where g and S are means.
        plain: The same rows at their own weights, if they were weighted anew.
    """

    objective: Objective
    whole: Iterate | None
    total: float
    plain: Objective | None = None

    def floor(self, unit: float, size: float) -> float:
        """Return the multiple of the Hessian that is added to the rows' variance.

        `size` is Σ|H[j, j]|·x[j]², from which follows what rounding leaves of x.
        """
        rounding = ROUNDINGS * grain_of(size) * self.total / OFFSET**2
        if self.objective.layout.model.likelihood:
            # Rounding excuses no density that has shrunk to the spacing of floats.
            rounding = min(rounding, 1 / LEAST_VARIANCE)
        # Only `fades` can tell such a row from a runaway, and it needs them all.
        exact_rows = self.whole is None and unit > 0
        return rounding + LEAST_VARIANCE * unit if exact_rows else rounding


@dataclass
class Evidence:
    """What was measured at a point. Directions are in the user's coordinates.

    Attributes:
        regular: It passes `is_regular_minimum`, so nothing more need be asked.
        offset, step, gain, unit: As a `Verdict` has them.
        moving: The entries that take part in the step.
        excused: Only the floor, and not rounding, lets some entry's slope pass.
        downward: A direction with a curvature of -1, if any has less than 0.
        flat: A direction that no row informs, drawn at random from all such.
        redundant: The entries that take part in that.
        nullity: How many such directions there are, if they were counted.
    """

    value: float
    regular: bool = False
    offset: float = inf
    step: Array | None = None
    gain: float = inf
    unit: float = nan
    moving: Any = None
    excused: bool = False
    downward: Array | None = None
    flat: Array | None = None
    redundant: Any = None
    nullity: int | None = None


def note_pulls(found: Evidence, pushes: Array, size: float) -> None:
    """Enter the entries that their rows pull on, by `pushes` standard errors.

    A pull far below the rounding of the others has no share in the step's gain.
    """
    pulled = abs(pushes) > OFFSET
    found.moving |= pulled
    found.excused = bool(pulled.any()) and found.gain > ROUNDINGS * grain_of(size)


def unit_of(scores: Array, curvatures: Array) -> float:
    """Return the median ratio of two diagonals, over the entries that curve."""
    ratios = np.sort((scores / curvatures)[curvatures > 0])
    return float(ratios[len(ratios) // 2]) if len(ratios) else nan


def prior_of(objective: Objective) -> Array | None:
    """Return the curvature with which `l2` informs each entry, as a prior would.

    That includes a network's biases: `l2` switches off the units that it has no use
    for, and their biases then matter to nothing.
    """
    if objective.l2 is None or not objective.layout.random:
        return objective.l2
    prior, weights = objective.l2.copy(), objective.layout.spread("random")
    for places in objective.layout.ports:
        if weights[places].any():
            prior[places] = prior[places].max()
    return prior


def free_entries(
    objective: Objective, x: Array, gradient: Array
) -> tuple[Array, Array]:
    """Return the least subgradient, and the entries that no corner or jump holds."""
    free = ~objective.layout.spread("jumps") | (gradient != 0)  # as a barrier makes it
    if objective.region is None:
        return gradient, free
    steepest, unheld = objective.region.steepest(x, gradient)
    return steepest, free & unheld


def loose_entries(objective: Objective, free: Array, pushes: Array) -> Array:
    """Add the entries that merely touch a bound, as a redundant one may.

    `pushes` is each entry's gradient in standard errors.
    """
    region = objective.region
    if region is None:
        return free
    movable = ~(region.fixed | (region.l1 > 0) | objective.layout.spread("jumps"))
    return np.asarray(free | (movable & ~(abs(pushes) > OFFSET)))


def taking_part(shares: Array, least: float = INVOLVED) -> Array:
    """Return the entries whose share of a direction is more than rounding."""
    return np.asarray(shares > least * shares.max(initial=0.0))


def scattered(count: int, seed: int = 1) -> Array:
    """Return numbers of either sign, between 0.5 and 1.5 in size, in no pattern."""
    drawn = (np.arange(1, count + 1) ** 2 * GOLDEN * seed) % 1 * 2 - 1
    return np.asarray(drawn + np.copysign(0.5, drawn))
