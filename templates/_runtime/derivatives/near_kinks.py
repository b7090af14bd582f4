"""A piecewise linear loss on the rows near a kink, with the rest as one linear term.

That is the whole loss, for as long as none of the rest crosses a kink (Portnoy and
Koenker, 1997).
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..data.blocks import Block, Table
from ..model import Array
from .objective import Objective, Taylor
from .tasks import Point, unit_direction


@dataclass(slots=True)
class NearKinks(Objective):
    """The rows are the near ones. It takes no basis.

    Attributes:
        anchor: The point at which the rows were sorted.
        level, slope: What the other rows add to the objective and its gradient there.
    """

    anchor: Array = field(kw_only=True)
    level: float = field(kw_only=True)
    slope: Array = field(kw_only=True)

    def penalty(self, x: Array) -> float:
        rest = self.level + float(self.slope.dot(x - self.anchor))
        return Objective.penalty(self, x) + rest

    def value_and_gradient(self, x: Array, sums: Any = None) -> tuple[float, Array]:
        value, gradient = Objective.value_and_gradient(self, x, sums)
        return value, gradient + self.slope

    def penalised(self, packed: Array, x: Array) -> Taylor:
        packed[-1, :-1] += self.slope
        return Objective.penalised(self, packed, x)


def is_piecewise_linear(objective: Objective) -> bool:
    """Tell whether the loss has one linear predictor, and curves only at its kinks."""
    layout = objective.layout
    task = partial(_curves, objective.at(np.zeros(layout.size)))
    return layout.one_port and not objective.rows.sample(2).reduce(task)


def _curves(point: Point, block: Block) -> bool:
    hessian_vector = point.run("curvature", block)[2]
    direction = unit_direction(point.layout, 0, np.ones(point.layout.port_width))
    (change,) = hessian_vector(*direction)
    # A curvature that is 0 only here, and not as a formula, comes as an array.
    return bool(np.ndim(change) or change)


def near_kinks(objective: Objective, x: Array, bands: Array) -> Objective:
    """Keep the rows that lie within these distances of the kinks at x."""
    layout, table = objective.layout, objective.rows
    if not isinstance(table, Table):
        return objective  # The rows are held elsewhere.
    blocks = objective.reduce(partial(_sorted, objective.at(x), bands))
    near = np.concatenate([rows for rows, _ in blocks]) - table.first
    if not 0 < len(near) < table.count:
        return objective
    rest = np.sum([packed for _, packed in blocks], axis=0) / table.total
    if objective.region is not None:
        rest[:-1][objective.region.fixed] = 0
    weight = None if table.weight is None else table.weight[near]
    rows = Table(layout, table.select(near), len(near), weight)
    rows.total = table.total
    return NearKinks(
        layout,
        rows,
        objective.constants,
        objective.region,
        objective.l2,
        tally=objective.tally,
        anchor=x,
        level=float(rest[-1]),
        slope=rest[:-1],
    )


def _sorted(point: Point, bands: Array, block: Block) -> list[tuple[Array, Array]]:
    """Return the numbers of the near rows, and the packed sums over the others."""
    near = np.zeros(len(block.weight), bool)
    for kink, band in zip(point.run("kinks", block), bands, strict=True):
        within = np.atleast_2d(abs(kink) <= band)
        near |= within.any(axis=tuple(range(within.ndim - 1)))
    sums = point.layout.pack(point.run("sums", block, block.weight * ~near))
    rows = block.rows
    numbers = (
        np.flatnonzero(near) + rows.start if isinstance(rows, range) else rows[near]
    )
    return [(numbers, sums)]
