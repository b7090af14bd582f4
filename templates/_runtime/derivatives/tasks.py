"""What is computed on one block of rows. Each result is a weighted sum over them.

A task takes a `Point` and the block, so `functools.partial` makes one that can be
sent to wherever the rows are.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import GOLDEN, Block
from ..layout import Layout
from ..model import Array, Kernel
from .design import (
    STACKED,
    Design,
    apply,
    by_entry,
    designs,
    pull,
    row_gradients,
    weighted_products,
)

JACOBIAN = 1 << 20  # the most numbers for which a block's Jacobian is written out


class Point(NamedTuple):
    """Where a model is evaluated."""

    layout: Layout[Any]
    values: Sequence[Any]  # the parameters, as `Layout.split` gives them
    constants: tuple[Any, ...]
    widths: tuple[Any, ...] = ()  # to which the kinks are rounded off
    # For each port, a matrix that mixes the rows of its design. Second derivatives,
    # and the gradient that comes with them, are then by the mixed coefficients.
    mix: Sequence[Array | None] | None = None
    reach: float = inf  # in widths; rows further from a kink see it as it is

    def run(self, kernel: str, block: Block, *more: Any) -> Any:
        """Call one of the model's kernels on a block."""
        layout, values, constants, widths, _, _ = self
        if not widths:
            return getattr(layout.model, kernel)(
                *values, *block.data, *constants, *more
            )
        if self.reach < inf and kernel == "curvature":
            widths = self._within_reach(block)
        function = getattr(layout.model.rounded, kernel)
        return function(*values, *block.data, *constants, *widths, *more)

    def _within_reach(self, block: Block) -> tuple[Any, ...]:
        """Return the widths by row: 0 for a row that is far from the kink."""
        kinks = self._replace(widths=()).run("kinks", block)
        pairs = zip(self.widths, kinks, strict=True)
        return tuple(width * (abs(kink) <= self.reach * width) for width, kink in pairs)

    def designs(self, block: Block) -> list[Design]:
        """Return the design of each port on a block."""
        ports = designs(self.layout, self.constants, block)
        if self.mix is None:
            return ports
        return [
            design if matrix is None else [apply(design, matrix)]
            for design, matrix in zip(ports, self.mix, strict=True)
        ]


def total(by_row: Any, block: Block) -> float:
    """Return the weighted sum of a per-row result."""
    if getattr(by_row, "shape", None) != block.weight.shape:
        by_row = by_entry(by_row, (), len(block.weight))[0]
    return float(by_row.dot(block.weight))


def weighed(by_row: Any, shape: tuple[int, ...], block: Block) -> Array:
    """Return a port's per-row result as (K, rows), times the rows' weights."""
    entries = by_entry(by_row, shape, len(block.weight))
    return entries * block.weight if block.weighted else entries


def error(point: Point, block: Block) -> float:
    """Return the error."""
    if point.widths:
        return float(point.run("sums", block, block.weight)[0])
    return total(point.run("errors", block), block)


def sums(point: Point, block: Block) -> Array:
    """Return the flat gradient, followed by the error."""
    return point.layout.pack(point.run("sums", block, block.weight))


def second_order(point: Point, block: Block) -> Array:
    """Return the Hessian, bordered by the gradient, with the error in the corner."""
    errors, slopes, hessian_vector = point.run("curvature", block)
    ports = point.designs(block)
    if _is_narrow(point, ports, block):
        found = _of_narrow(ports[0][0], hessian_vector(1.0), slopes[0], errors, block)
        return np.asarray(found[0])
    return _second_order(point, ports, block, errors, slopes, hessian_vector)


def evidence(point: Point, block: Block) -> Array:
    """Return what `second_order` and `scores` do, stacked, from one kernel call."""
    errors, slopes, hessian_vector = point.run("curvature", block)
    ports = point.designs(block)
    if _is_narrow(point, ports, block):
        (curvature,), (slope,) = hessian_vector(1.0), slopes
        score = slope * slope * block.weight if block.weighted else slope * slope
        return _of_narrow(ports[0][0], (curvature, score), slope, errors, block)
    second = _second_order(point, ports, block, errors, slopes, hessian_vector)
    return np.array((second, _outer(point, slopes, 0.0, _squared(block))))


def _is_narrow(point: Point, ports: list[Design], block: Block) -> bool:
    return point.layout.narrow and len(ports[0]) == 1 and not block.sparse


def _second_order(
    point: Point,
    ports: list[Design],
    block: Block,
    errors: Any,
    slopes: Sequence[Any],
    hessian_vector: Kernel,
) -> Array:
    if point.layout.scalars and point.layout.size**2 * len(block.weight) <= JACOBIAN:
        return _of_scalars(ports, slopes, hessian_vector, total(errors, block), block)
    hessian = _hessian(point.layout, ports, hessian_vector, block)
    return _bordered(point.layout, ports, hessian, slopes, total(errors, block), block)


def _of_scalars(
    ports: list[Design],
    slopes: Sequence[Any],
    hessian_vector: Kernel,
    corner: float,
    block: Block,
) -> Array:
    """Return what `second_order` does for a model of `scalars`, moving all at once."""
    size = len(ports)
    design = np.concatenate([piece for (piece,) in ports])
    by_row, packed = (
        np.empty((size, size + 1, len(block.weight))),
        np.empty((size + 1,) * 2),
    )
    changes = hessian_vector(*np.eye(size)[:, :, None])
    for part, change, slope in zip(by_row, changes, slopes, strict=True):
        part[:-1], part[-1] = change, slope
    by_row[:, :-1] *= design
    packed[:-1] = np.matmul(by_row, (design * block.weight)[:, :, None])[..., 0]
    packed[-1] = packed[:, -1]
    packed[-1, -1] = corner
    return packed


def _of_narrow(
    design: Array, factors: Sequence[Any], slope: Any, errors: Any, block: Block
) -> Array:
    """Return design·diag(f)·design' for each factor f, bordered, in few calls."""
    size = len(design) + 1
    left = np.empty((len(factors), size, len(block.weight)))
    for part, factor in zip(left, factors, strict=True):
        np.multiply(design, factor, part[:-1])
    left[:, -1] = slope
    if block.weighted:
        left *= block.weight
    packed = np.empty((len(factors), size, size))
    packed.reshape(-1, size)[:, :-1] = left.reshape(-1, left.shape[-1]).dot(design.T)
    packed[:, :, -1] = packed[:, -1]
    packed[:, -1, -1] = total(errors, block)
    return packed


def gauss_newton(point: Point, block: Block) -> Array:
    """Return J'J, bordered by J'r, with r'r in the corner."""
    residual, slopes = point.run("residuals", block)
    return _outer(point, slopes, residual, block)


def scores(point: Point, block: Block) -> Array:
    """Return the outer products of the rows' weighted gradients, bordered."""
    _, slopes, _ = point.run("curvature", block)
    return _outer(point, slopes, 0.0, _squared(block))


def _squared(block: Block) -> Block:
    return replace(block, weight=block.weight**2) if block.weighted else block


def _outer(point: Point, slopes: Sequence[Any], last: Any, block: Block) -> Array:
    """Sum the outer product of (a row's derivatives, `last`) with itself."""
    layout, ports, rows = point.layout, point.designs(block), len(block.weight)
    width = len(layout.order) + 1
    if block.sparse or width * rows > JACOBIAN:
        shapes = layout.port_shapes
        entries = [by_entry(s, at, rows) for s, at in zip(slopes, shapes, strict=True)]

        def hessian_vector(*direction: Any) -> list[Array]:
            pairs = zip(direction, entries, strict=True)
            change = sum(np.ravel(step) @ entry for step, entry in pairs)
            return [slope * change for slope in slopes]

        square = _hessian(layout, ports, hessian_vector, block)
        border = [slope * last for slope in slopes]
        return _bordered(layout, ports, square, border, total(last**2, block), block)
    jacobian = np.empty((width, rows))
    row_gradients(layout, ports, slopes, jacobian)
    jacobian[-1] = last
    if not layout.in_order:
        jacobian = np.vstack([layout.gather(jacobian[:-1]), jacobian[-1]])
    if block.weighted:
        jacobian *= np.sqrt(block.weight)
    return np.asarray(jacobian.dot(jacobian.T))


def _bordered(
    layout: Layout[Any],
    ports: list[Design],
    square: Array,
    slopes: Sequence[Any],
    corner: float,
    block: Block,
) -> Array:
    parts = [
        pull(design, weighed(slope, shape, block)).ravel()
        for design, slope, shape in zip(ports, slopes, layout.port_shapes, strict=True)
    ]
    border = np.concatenate(parts) if len(parts) > 1 else parts[0]
    if not layout.in_order:
        square, border = layout.gather(layout.gather(square).T), layout.gather(border)
    packed = np.empty((layout.size + 1, layout.size + 1))
    packed[:-1, :-1] = square
    packed[-1, :-1] = packed[:-1, -1] = border
    packed[-1, -1] = corner
    return packed


def unit_direction(layout: Layout[Any], port: int, entries: Array) -> list[Any]:
    """Return the arguments of `hessian_vector` that move one port and no other."""
    direction: list[Any] = [
        np.zeros((*shape, 1)) if shape else 0.0 for shape in layout.port_shapes
    ]
    shape = layout.port_shapes[port]
    direction[port] = entries.reshape(*shape, 1) if shape else float(entries[0])
    return direction


def own_curvatures(
    layout: Layout[Any], hessian_vector: Kernel, rows: int
) -> list[Array]:
    """Return the size of each port's own curvature, as (K, rows), from one probe each.

    It is exact for a port of one entry, and otherwise an estimate of the diagonal.
    """
    found = []
    for port, shape in enumerate(layout.port_shapes):
        # Signs in no pattern, since softmax is flat where its entries move together.
        signs = np.where(np.arange(prod(shape)) * GOLDEN % 1 < 0.5, 1.0, -1.0)
        change = hessian_vector(*unit_direction(layout, port, signs))[port]
        found.append(np.abs(by_entry(change, shape, rows)))
    return found


def port_curvatures(point: Point, block: Block) -> list[Array]:
    """Return one number for each port's curvature in each row."""
    hessian_vector = point.run("curvature", block)[2]
    each = own_curvatures(point.layout, hessian_vector, len(block.weight))
    return [entries.mean(axis=0) for entries in each]


def _hessian(
    layout: Layout[Any], ports: list[Design], hessian_vector: Kernel, block: Block
) -> Array:
    """Return the Hessian in the order of the ports, one entry of a port at a time."""
    shapes = layout.port_shapes
    if shapes == [()]:
        (curvature,) = hessian_vector(1.0)
        return weighted_products(ports[0], weighed(curvature, (), block), ports[0])
    if layout.one_port and len(ports[0]) == 1 and not block.sparse:
        (design,), (shape,), entries = ports[0], shapes, layout.port_width
        if design.size * len(design) <= STACKED:  # one product, where calls cost most
            units = np.eye(entries).reshape(entries, *shape, 1)
            by_row = np.concatenate(
                [weighed(hessian_vector(u)[0], shape, block) for u in units]
            )
            pairs = (design[:, None] * design).reshape(-1, design.shape[1])
            square = by_row.dot(pairs.T).reshape(entries, entries, len(design), -1)
            return np.asarray(square.swapaxes(1, 2).reshape(len(layout.order), -1))
    hessian, top = np.empty((len(layout.order), len(layout.order))), 0
    for p, shape in enumerate(shapes):
        for k, unit in enumerate(np.eye(prod(shape))):
            changes = hessian_vector(*unit_direction(layout, p, unit))
            bottom, left = top + layout.ports[p].shape[1], top
            for q in range(p, len(shapes)):
                by_row = weighed(changes[q], shapes[q], block)[k if q == p else 0 :]
                part = weighted_products(ports[p], by_row, ports[q])
                hessian[top:bottom, left : left + part.shape[1]] = part
                left += part.shape[1]
            hessian[top:, top:bottom] = hessian[top:bottom, top:].T
            top = bottom
    return hessian
