"""A sample of the rows that matter, where a few of them carry the curvature or slope.

With rare events or heavy tails, an even sample misses most of what there is to know.
This one draws each row in proportion to its curvature and its slope, and weighs it by
the inverse, as in local case-control sampling (Fithian and Hastie, 2014).
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import GOLDEN, Block, Table
from ..model import Array
from . import tasks
from .design import by_entry
from .objective import Objective
from .tasks import Point

# By so much must an even sample be worth fewer rows than it has, for a pass to pay.
UNEVEN = 8
SURVEYED = 8000  # rows, which show that for events as rare as 1 in 2,000


class Importance(NamedTuple):
    """The rows drawn: `weighted` to stand for all, and `plain` as they are."""

    weighted: Objective
    plain: Objective


def by_importance(objective: Objective, x: Array, count: int) -> Importance | None:
    """Draw about so many rows, by their importance at x, if an even sample is poor."""
    rows, point = objective.rows, objective.at(x)
    if not (isinstance(rows, Table) and objective.layout.port_shapes == [()]):
        return None
    survey = objective.sample(min(rows.count // 8, SURVEYED))
    sums, squares = survey.reduce(partial(_moments, point)) / survey.rows.count
    if not (squares > UNEVEN * sums**2).any() or not (sums > 0).all():
        return None
    scale = count / rows.count / sums / len(sums)
    drawn = objective.reduce(partial(_drawn, point, scale))
    chosen, chances = map(np.concatenate, zip(*drawn, strict=True))
    tables = rows.subset(chosen, 1 / chances), rows.subset(chosen)
    return Importance(*(replace(objective, rows=table) for table in tables))


def _sizes(point: Point, block: Block) -> Array:
    """Return the size of each row's weighted slope, and of its curvature."""
    _, (slope,), hessian_vector = point.run("curvature", block)
    both = (
        by_entry(each, (), len(block.weight))[0]
        for each in (slope, *hessian_vector(1.0))
    )
    return np.asarray(abs(tasks.weighed(np.array([*both]), (2,), block)))


def _moments(point: Point, block: Block) -> Array:
    sizes = _sizes(point, block)
    return np.array([sizes.sum(axis=1), np.square(sizes).sum(axis=1)])


def _drawn(point: Point, scale: Array, block: Block) -> list[tuple[Array, Array]]:
    """Take a row whenever the running sum of the chances passes a whole number."""
    chances = np.fmin(scale @ _sizes(point, block), 1)
    turns = np.floor(np.cumsum(chances) + block.rows[0] * GOLDEN % 1)
    taken = np.flatnonzero(np.diff(turns, prepend=0))
    rows = block.rows
    return [
        (taken + rows.start if isinstance(rows, range) else rows[taken], chances[taken])
    ]
