"""Second derivatives along a direction, row by row, for when no matrix is formed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..data.blocks import Block
from ..data.caching import cached_property
from ..layout import Layout
from ..model import Array, Kernel
from . import tasks
from .design import apply, by_entry, pull, squares
from .rounding import EPSILON
from .tasks import Point


class Memo(dict[tuple[str, int], Any]):
    """What each kernel gave for each block. Another process starts afresh."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()


class Remembering(Point):
    """A point at which a kernel runs once on each block, all of one set of rows."""

    @cached_property
    def _memo(self) -> Memo:
        return Memo()

    def run(self, kernel: str, block: Block, *more: Any) -> Any:
        key = kernel, int(block.rows[0])
        if more or key not in self._memo:
            self._memo[key] = super().run(kernel, block, *more)
        return self._memo[key]


def port_moves(point: Point, step: Array, block: Block) -> list[Array]:
    """Return how far a step moves each port in each row, as `shape + (rows,)`."""
    layout = point.layout
    return [
        apply(design, step[places]).reshape(*shape, -1)
        for design, places, shape in zip(
            point.designs(block), layout.ports, layout.port_shapes, strict=True
        )
    ]


def along(
    layout: Layout[Any], slopes: Sequence[Any], moves: Sequence[Any], rows: int
) -> Any:
    """Return each row's derivative in the direction that moves its ports so."""
    return sum(
        by_entry(slope * move, shape, rows).sum(axis=0)
        for slope, move, shape in zip(slopes, moves, layout.port_shapes, strict=True)
    )


def hessian_vector_of(point: Point, exact: bool, block: Block) -> Kernel:
    """Return the kernel's `hessian_vector`, or unless `exact` Gauss-Newton's."""
    if exact:
        found: Kernel = point.run("curvature", block)[2]
        return found
    slopes = point.run("residuals", block)[1]
    return partial(_gauss_newton, point.layout, slopes, len(block.weight))


def _gauss_newton(
    layout: Layout[Any], slopes: Sequence[Any], rows: int, *moves: Any
) -> list[Array]:
    change = along(layout, slopes, moves, rows) * (2 * layout.model.residual_scale)
    return [slope * change for slope in slopes]


def hessian_times(point: Point, exact: bool, step: Array, block: Block) -> Array:
    """Sum the Hessian's product with a step."""
    hessian_vector = hessian_vector_of(point, exact, block)
    return _pulled(point, hessian_vector(*port_moves(point, step, block)), block)


def sums_of_slopes(point: Point, block: Block) -> Array:
    """Return what `tasks.sums` does, from the kernel that has the curvature too."""
    errors, slopes, _ = point.run("curvature", block)
    return np.append(_pulled(point, slopes, block), tasks.total(errors, block))


def _pulled(point: Point, by_port: Sequence[Any], block: Block) -> Array:
    """Sum per-row derivatives by the ports into one by the flat vector."""
    layout = point.layout
    parts = [
        pull(design, tasks.weighed(by_row, shape, block)).ravel()
        for design, by_row, shape in zip(
            point.designs(block), by_port, layout.port_shapes, strict=True
        )
    ]
    return layout.gather(np.concatenate(parts))


def scores_along(point: Point, steps: Sequence[Array], block: Block) -> Array:
    """Sum the squares of the rows' weighted slopes along each of some steps."""
    slopes, rows = point.run("curvature", block)[1], len(block.weight)
    by_row = (
        along(point.layout, slopes, port_moves(point, s, block), rows) for s in steps
    )
    return np.array([np.square(each * block.weight).sum() for each in by_row])


def diagonals(point: Point, block: Block) -> Array:
    """Sum the size of the Hessian's diagonal, and in a second row that of `scores`."""
    layout, rows = point.layout, len(block.weight)
    _, slopes, hessian_vector = point.run("curvature", block)
    curvatures = tasks.own_curvatures(layout, hessian_vector, rows)
    parts = []
    for design, curvature, slope, shape in zip(
        point.designs(block), curvatures, slopes, layout.port_shapes, strict=True
    ):
        by_row = (curvature * block.weight, tasks.weighed(slope, shape, block) ** 2)
        squared = squares(design)
        parts.append([pull(squared, each).ravel() for each in by_row])
    return layout.gather(np.hstack(parts).T).T


def doubtful_rows(point: Point, block: Block) -> int:
    """Count where a model of one port may curve down, by Gershgorin's circles."""
    layout, (shape,) = point.layout, point.layout.port_shapes
    hessian_vector, count = point.run("curvature", block)[2], 0
    for entry, unit in enumerate(np.eye(layout.port_width)):
        (change,) = hessian_vector(*tasks.unit_direction(layout, 0, unit))
        column = by_entry(change, shape, len(block.weight))
        # Softmax's circles touch 0, so each entry beside the diagonal may be rounded.
        slack = (len(column) - 1) * EPSILON * abs(column).max()
        count += np.sum(~(abs(column).sum(axis=0) <= 2 * column[entry] + 4 * slack))
    return int(count)
