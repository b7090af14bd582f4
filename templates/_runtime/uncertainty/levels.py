"""Sandwiches for a model with very many levels, from the structure of its Hessian.

The inverse of an arrowhead is D + UU', where D has a block for each level and U a
column for each entry of the border. A sandwich has the form A + UV' + VU'.
"""

from dataclasses import replace
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from ..data.blocks import Block
from ..derivatives.arrowhead import Arrowhead, Elimination, Pattern, pattern_of
from ..derivatives.objective import Objective
from ..derivatives.products import along, hessian_vector_of, port_moves
from ..derivatives.tasks import Point
from ..model import Array
from . import by_row
from .inverse import INVOLVED
from .sandwich import LARGEST_COVARIANCE, NoFigure, Spread, is_dispersed, is_squares

LARGEST_BORDER = 30_000_000  # numbers in U, of which a few copies are made
MOST_CLUSTERED = 200  # entries of the border; each costs a pass over the rows


def pattern_within_reach(objective: Objective) -> Pattern | None:
    """Return the pattern of the Hessian, if it has one whose border is small enough."""
    pattern = pattern_of(objective)
    if pattern is None or len(pattern.rest) > LARGEST_COVARIANCE:
        return None
    return (
        pattern if objective.layout.size * len(pattern.rest) <= LARGEST_BORDER else None
    )


class Levels:
    """A `Bread` whose cost is in proportion to the number of levels."""

    df = inf

    def __init__(
        self, objective: Objective, x: Array, free: Array, pattern: Pattern
    ) -> None:
        self._objective, self._x, self._free, self._pattern = (
            objective,
            x,
            free,
            pattern,
        )
        self._curvature = self._mean(_expected, x)
        ridge = 0 * x if objective.l2 is None else objective.l2
        hessian = self._curvature.restricted(free, ridge)
        if not all(np.isfinite(m).all() for m in (hessian.blocks, hessian.corner)):
            raise NoFigure("the Hessian is not finite at the minimum")
        parts = Elimination(hessian)
        white = (parts.white @ parts.root).reshape(*pattern.local.shape, -1)
        columns = self._join(-parts.roots @ white, parts.root)
        roots = parts.roots * parts.curved[:, None]
        self._blocks = roots @ roots.swapaxes(1, 2)
        self._columns = columns[:, parts.rest_curved]
        self.rank = int(parts.curved.sum() + parts.rest_curved.sum())
        sizes = np.sqrt(abs(hessian.diagonal()))
        sizes = np.where(sizes > 0, sizes, 1)
        shares = abs(columns[:, ~parts.rest_curved]) * sizes[:, None]
        self.redundant = (shares > INVOLVED * shares.max(axis=0)).any(axis=1)
        shares = abs(parts.roots - roots) * sizes[pattern.local][:, :, None]
        self.redundant[pattern.local] |= (shares > INVOLVED).any(axis=2)

    def unpenalised_step(self) -> Array:
        bare = replace(self._objective, l2=None)
        inverse = Levels(bare, self._x, self._free, self._pattern)
        gradient = bare.value_and_gradient(self._x)[1]
        return -inverse._times(gradient[:, None])[:, 0]

    def stated(self, at: Array) -> Spread:
        if self._objective.l2 is None:
            return self._spread(self._blocks, self._columns / 2)
        return self._around(
            self._curvature if at is self._x else self._mean(_expected, at)
        )

    def measured(self) -> Spread:
        return self._around(self._mean(_scores, self._x))

    def clustered(self, codes: Array, wanted: Array) -> tuple[Spread, int]:
        """Only the border gets errors: a level's own rows are often one cluster."""
        entries = self._pattern.rest[wanted[self._pattern.rest]]
        if not 0 < len(entries) <= MOST_CLUSTERED:
            raise NoFigure(
                f"with so many levels, clusters serve only 1 to {MOST_CLUSTERED} others"
            )
        steps = self._columns[entries] @ self._columns.T
        task = partial(_cluster_slopes, self._objective.at(self._x), codes, steps)
        present, sums = zip(*self._objective.reduce(task), strict=True)
        totals = by_row.summed(np.concatenate(present), np.hstack(sums))[1]
        variances = np.full(len(wanted), nan)
        count = totals.shape[1]
        variances[entries] = totals.var(axis=1) * count / self._objective.rows.total
        return Spread(variances, None), count

    def _mean(self, product: Any, at: Array) -> Arrowhead:
        point = self._objective.at(at)
        return Arrowhead.mean(self._objective, point, self._pattern, product)

    def _join(self, local: Array, rest: Array) -> Array:
        """Return a matrix from its rows in the blocks and those in the border."""
        whole = np.empty((len(self._x), local.shape[2]))
        whole[self._pattern.local], whole[self._pattern.rest] = local, rest
        return whole

    def _times(self, matrix: Array) -> Array:
        """Return the inverse times a matrix."""
        found: Array = self._columns @ (self._columns.T @ matrix)
        found[self._pattern.local] += self._blocks @ matrix[self._pattern.local]
        return found

    def _around(self, middle: Arrowhead) -> Spread:
        local, rest = (
            self._columns[at] for at in (self._pattern.local, self._pattern.rest)
        )
        top = middle.blocks @ local + middle.border @ rest
        bottom = (
            np.tensordot(middle.border, local, ((0, 1), (0, 1))) + middle.corner @ rest
        )
        other = self._columns @ (self._columns.T @ self._join(top, bottom)) / 2
        other[self._pattern.local] += self._blocks @ top
        return self._spread(self._blocks @ middle.blocks @ self._blocks, other)

    def _spread(self, blocks: Array, other: Array) -> Spread:
        """Return A + UV' + VU', given the blocks of A, and V."""
        local = self._pattern.local
        if len(other) > LARGEST_COVARIANCE:
            variances = 2 * np.einsum("ij,ij->i", self._columns, other)
            variances[local] += blocks.diagonal(0, 1, 2)
            return Spread(variances, None)
        matrix = np.hstack([self._columns, other]) @ np.hstack([other, self._columns]).T
        matrix[local[:, :, None], local[:, None]] += blocks
        return Spread.of(matrix)


def _expected(point: Point, block: Block) -> Any:
    """Return the product with the curvature, which is expected if a scale is fitted."""
    model = point.layout.model
    block = by_row.shrunk(0.0, point, block) if is_dispersed(model) else block
    return hessian_vector_of(point, not is_squares(model), block)


def _scores(point: Point, block: Block) -> Any:
    """Return the product with each row's gradient times itself and its weight."""
    slopes = point.run("curvature", block)[1]

    def product(*moves: Any) -> list[Array]:
        change = along(point.layout, slopes, moves, len(block.weight)) * block.weight
        return [slope * change for slope in slopes]

    return product


def _cluster_slopes(
    point: Point, codes: Array, steps: Array, block: Block
) -> list[tuple[Array, Array]]:
    slopes, rows = point.run("curvature", block)[1], len(block.weight)
    moves = (port_moves(point, step, block) for step in steps)
    by_step = np.array([along(point.layout, slopes, move, rows) for move in moves])
    return [by_row.summed(codes[block.rows], by_step * block.weight)]
