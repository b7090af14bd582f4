"""How narrow a rounded kink must be for its minimum to stand for the true one.

A rounded kink's slope lies between those of its two sides. So where the rounded loss
is stationary, a subgradient of the true loss vanishes within a width of the point.
"""

from functools import partial
from math import sqrt

import numpy as np

from ..data.blocks import Block
from ..derivatives.objective import SURVEYED, Objective
from ..derivatives.tasks import Point
from ..model import Array
from .regular import OFFSET

REACH = 1000  # widths, beyond which a rounded slope is within 1e-6 of the true one
FINEST = 1e-13  # of a row's distance at the origin; an exact fit leaves no other scale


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


def _distances(point: Point, block: Block) -> list[list[Array]]:
    return [[np.abs(kink).ravel() for kink in point.run("kinks", block)]]
