"""How narrow a rounded kink must be for its minimum to stand for the true one.

A rounded kink's slope lies between those of its two sides. So where the rounded loss
is stationary, a subgradient of the true loss vanishes within a width of the point.
"""

from functools import partial
from math import sqrt

import numpy as np

from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.design import by_entry
from ..derivatives.objective import SURVEYED, Objective
from ..derivatives.rounding import EPSILON
from ..derivatives.tasks import Point
from ..model import Array
from .regular import OFFSET

REACH = 1000  # widths, beyond which a rounded slope is within 1e-6 of the true one
FINEST = 1e-13  # of a row's distance at the origin; an exact fit leaves no other scale
NEGLIGIBLE = 1e-6  # of the penalty; much less, and the Hessian is too ill-conditioned


def kink_distances(objective: Objective, x: Array) -> Array:
    """Return the median distance from each kink of the rows that are off it, or 1."""
    point = objective.at(x)._replace(widths=())
    blocks = objective.rows.sample(SURVEYED).reduce(partial(_distances, point))
    kinks = map(np.concatenate, zip(*blocks, strict=True))
    return np.array([np.median(u[u > 0]) if (u > 0).any() else 1.0 for u in kinks])


def widest_roundings(objective: Objective, x: Array) -> Array:
    """Return the widths that move a minimum by no more than the offset allows."""
    share = OFFSET * sqrt(min(len(x) / objective.rows.count, 1.0))
    finest = FINEST * kink_distances(objective, 0 * x)
    return np.asarray(np.fmax(share * kink_distances(objective, x), finest))


def is_narrow_enough(rounded: Objective, x: Array) -> bool:
    """Tell whether a minimum of this rounding stands for one of the true loss."""
    narrow = (rounded.widths <= widest_roundings(rounded, x)).all()
    return bool(narrow) or is_negligible(rounded, x)


def is_crowded(objective: Objective) -> bool:
    """Tell whether most rows can rest on a kink, so that they give no distance."""
    return 2 * objective.layout.size >= objective.rows.count


def is_negligible(rounded: Objective, x: Array) -> bool:
    """Tell whether a crowded loss's rounding adds next to nothing to the penalty."""
    penalty = rounded.penalty(x) if is_crowded(rounded) else 0.0
    return penalty > 0 and rounding_gap(rounded, x) <= NEGLIGIBLE * penalty


def rounding_gap(rounded: Objective, x: Array) -> float:
    """Return the mean size of what the rounding adds to a row's error."""
    summed = rounded.reduce(partial(_added, rounded.at(x)))
    return float(summed / rounded.rows.total)


def _added(point: Point, block: Block) -> float:
    rows = len(block.weight)
    true = by_entry(point._replace(widths=()).run("errors", block), (), rows)[0]
    added = abs(point.run("curvature", block)[0] - true)
    # In one huge row, the difference is only rounding.
    return tasks.total(np.where(added > 4 * EPSILON * abs(true), added, 0.0), block)


def _distances(point: Point, block: Block) -> list[list[Array]]:
    return [[np.abs(kink).ravel() for kink in point.run("kinks", block)]]
