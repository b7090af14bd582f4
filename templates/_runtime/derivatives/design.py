"""Linear algebra on the ports' designs, from per-row derivatives to whole ones.

A port's design is a list of pieces, each an ``(m, rows)`` matrix, that would stack
into the whole. Small ones are stacked; a large matrix of features is left in place.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..data.blocks import Block, is_sparse
from ..layout import Layout
from ..model import Array

Design = list[Any]
STACKED = 1 << 15  # numbers that cost less to copy than to multiply piece by piece
SHORT_AXIS = 8


def designs(
    layout: Layout[Any], constants: Sequence[Any], block: Block
) -> list[Design]:
    """Return the design of each port on a block."""
    if block.design is None:
        ports = layout.model.design(*block.data, *constants)
        block.design = [
            _pieces(terms, [p.shape[1] for p in places], len(block.weight))
            for terms, places in zip(ports, layout.terms, strict=True)
        ]
    found: list[Design] = block.design
    return found


def _pieces(terms: Sequence[Any], widths: list[int], rows: int) -> Design:
    if (
        len(terms) == 1 == widths[0]
        and isinstance(terms[0], int | float)
        and terms[0] == 1
    ):
        return _unit(rows)
    pieces: Design = []
    run: list[tuple[Any, int]] = []
    for term, width in zip(terms, widths, strict=True):
        large = width > 1 and width * rows > STACKED
        if is_sparse(term) or (large and np.shape(term) == (width, rows)):
            pieces += [*_stacked(run, rows), term]
            run = []
        else:
            run.append((term, width))
    return pieces + _stacked(run, rows)


@lru_cache(maxsize=4)
def _unit(rows: int) -> Design:
    """Return the design of a parameter that is its own port."""
    return [np.ones((1, rows))]


def _stacked(run: list[tuple[Any, int]], rows: int) -> Design:
    if not run:
        return []
    piece, at = np.empty((sum(width for _, width in run), rows)), 0
    for term, width in run:
        piece[at : at + width] = term
        at += width
    return [piece]


def by_entry(value: Any, shape: tuple[int, ...], rows: int) -> Array:
    """Return a per-row result for a port as (K, rows), whatever broadcasts to it."""
    if getattr(value, "shape", None) != (*shape, rows):
        full = np.empty((*shape, rows))
        full[...] = value
        value = full
    result: Array = value.reshape(-1, rows)
    return result


def apply(design: Design, matrix: Array) -> Array:
    """Return `matrix @ design`: what (K, m) coefficients give in each row."""
    total, at = None, 0
    for piece in design:
        part = matrix[:, at : at + piece.shape[0]] @ piece
        total = part if total is None else total + part
        at += piece.shape[0]
    return np.asarray(total)


def pull(design: Design, by_row: Array) -> Array:
    """Return `by_row @ design.T`: (K, rows) values summed against the design."""
    if len(design) == 1:
        return np.asarray(by_row @ design[0].T)
    return np.concatenate([by_row @ piece.T for piece in design], axis=1)


def scaled(piece: Any, by_row: Array) -> Any:
    """Return a piece with each row of the data multiplied by a number."""
    if is_sparse(piece):
        return piece.multiply(by_row[None, :])
    # NumPy is slow along a short axis, as that of a few features is.
    return np.multiply(piece, by_row, order="C" if len(piece) < SHORT_AXIS else "K")


def products(left: Design, right: Design) -> Array:
    """Return `left @ right.T`. NumPy halves the work where the two are the same."""
    if len(left) == len(right) == 1:
        return _product(left[0], right[0])
    found: list[list[Array]] = []
    for i, a in enumerate(left):
        mirrored = [row[i].T for row in found] if left is right else []
        found.append(mirrored + [_product(a, b) for b in right[len(mirrored) :]])
    return np.concatenate([np.concatenate(row, axis=1) for row in found])


def _product(a: Any, b: Any) -> Array:
    """Return `a @ b.T`, dense."""
    # `@` keeps the GIL if its result is small. `dot` would copy what has gaps.
    plain = type(a) is type(b) is np.ndarray and a.flags.forc and b.flags.forc
    found = a.dot(b.T) if plain else a @ b.T
    return np.asarray(found.toarray() if is_sparse(found) else found)


def weighted_products(left: Design, by_row: Array, right: Design) -> Array:
    """Return `left @ diag(c) @ right.T` for each row c of `by_row`, as (m, K * m')."""
    (first, *others), (second, *more) = left, right
    if not (others or more or is_sparse(first) or is_sparse(second)):
        if len(by_row) == 1:
            return np.asarray(first @ (second * by_row).T)
        if len(first) == 1:
            return np.asarray((by_row * first) @ second.T).reshape(1, -1)
        if by_row.size * len(second) <= 4 * STACKED or len(second) == 1:
            spread = (by_row[:, None] * second).reshape(-1, by_row.shape[1])
            return np.asarray(first @ spread.T)
    return np.concatenate([_weighted(left, c, right) for c in by_row], axis=1)


def _weighted(left: Design, by_row: Array, right: Design) -> Array:
    least, most = by_row.min(), by_row.max()
    if least == most:
        return np.asarray(least * products(left, right))
    if left is right and (least >= 0 or most <= 0):
        root = np.sqrt(np.abs(by_row))
        half = [scaled(piece, root) for piece in left]
        return products(half, half) * (1.0 if least >= 0 else -1.0)
    return products(left, [scaled(piece, by_row) for piece in right])


def squares(design: Design) -> Design:
    """Return the design with every entry squared."""
    return [p.multiply(p) if is_sparse(p) else p * p for p in design]


def row_gradients(
    layout: Layout[Any], ports: list[Design], slopes: Sequence[Any], out: Array
) -> None:
    """Write each row's derivative by each entry of `layout.order`. Dense only."""
    at, unit = 0, _unit(out.shape[1])
    for design, slope, shape in zip(ports, slopes, layout.port_shapes, strict=True):
        if design is unit and not shape:
            out[at] = slope
            at += 1
            continue
        for factor in by_entry(slope, shape, out.shape[1]) if shape else (slope,):
            for piece in design:
                np.multiply(factor, piece, out=out[at : at + len(piece)])
                at += len(piece)
