"""Second derivatives along a direction, row by row, for when no matrix is formed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..data.blocks import Block
from ..layout import Layout
from ..model import Array, Kernel
from . import tasks
from .design import apply, by_entry, pull, squares
from .tasks import Point


class Memo(dict[int, Kernel]):
    """Each block's `hessian_vector` at one point. Another process starts afresh."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()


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


def hessian_times(
    point: Point, exact: bool, memo: Memo | None, step: Array, block: Block
) -> Array:
    """Sum the Hessian's product with a step."""
    layout, first = point.layout, int(block.rows[0])
    if memo is None or (hessian_vector := memo.get(first)) is None:
        hessian_vector = hessian_vector_of(point, exact, block)
    if memo is not None:
        memo[first] = hessian_vector
    changes = hessian_vector(*port_moves(point, step, block))
    parts = [
        pull(design, tasks.weighed(change, shape, block)).ravel()
        for design, change, shape in zip(
            point.designs(block), changes, layout.port_shapes, strict=True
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
        parts.append(pull(squares(design), np.vstack(by_row)).reshape(2, -1))
    return layout.gather(np.hstack(parts).T).T
