"""The Hessian of a model with indexed parameters: a block for each level, and a border.

No row has two levels of one label, so the entries of different levels never meet.
Eliminating the blocks leaves a small dense system, their Schur complement.
"""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import Block
from ..data.indicator import Indicator
from ..model import Array
from . import tasks
from .design import products, scaled
from .objective import Objective
from .products import hessian_vector_of
from .rounding import TINY
from .tasks import Point

# `bincount` adds in sequence, and the complement is a difference of such sums.
RESOLUTION = 1e-11


class Strip(NamedTuple):
    """The entries that multiply one piece of the design, for one entry of a port."""

    port: int
    entry: int
    piece: int
    places: Array
    local: bool  # whether they belong to the blocks


@dataclass(frozen=True)
class Pattern:
    """The entries of the blocks, as (levels, width), and those of the border."""

    strips: list[Strip]  # those of the blocks first
    local: Array
    rest: Array

    def of_blocks(self) -> "Pattern":
        """Return the pattern without its border."""
        return Pattern(self.strips[: self.local.shape[1]], self.local, self.rest[:0])


def pattern_of(objective: Objective) -> Pattern | None:
    """Make blocks of the label that indexes the most entries, if any does."""
    layout = objective.layout
    if not objective.rows.sparse:
        return None
    point = objective.at(np.zeros(layout.size))
    found = objective.rows.sample(2).reduce(partial(_labelled_strips, point))
    sizes: dict[int, int] = {}
    for label, strip in found:
        if label:
            sizes[label] = sizes.get(label, 0) + len(strip.places)
    if not sizes:
        return None
    largest = max(sizes, key=sizes.__getitem__)
    # Of each pair the later is weighed, which a dense piece is once for all the rest.
    found.sort(key=lambda each: (each[0] != largest, not each[0]))
    strips = [strip._replace(local=label == largest) for label, strip in found]
    local = np.stack([strip.places for strip in strips if strip.local], axis=1)
    return Pattern(
        strips,
        local,
        np.flatnonzero(np.bincount(local.ravel(), None, layout.size) == 0),
    )


def _labelled_strips(point: Point, block: Block) -> list[tuple[int, Strip]]:
    """Return each strip, after a number for the label that it runs over, or 0."""
    layout, found = point.layout, []
    for port, design in enumerate(point.designs(block)):
        ends = accumulate(piece.shape[0] for piece in design)
        for which, (piece, end) in enumerate(zip(design, ends, strict=True)):
            single = isinstance(piece, Indicator) and len(piece.terms) == 1
            for entry, row in enumerate(layout.ports[port]):
                places = row[end - piece.shape[0] : end]
                alone = single and (layout.uses[places] == 1).all()
                label = id(piece.terms[0][0]) if alone else 0
                found.append((label, Strip(port, entry, which, places, False)))
    return found


@dataclass(frozen=True)
class Arrowhead:
    """A symmetric matrix of that pattern."""

    pattern: Pattern
    blocks: Array  # (levels, width, width)
    border: Array  # (levels, width, rest)
    corner: Array  # (rest, rest)

    @classmethod
    def mean(
        cls, objective: Objective, point: Point, pattern: Pattern, product: Any
    ) -> "Arrowhead":
        """Assemble the mean over the rows of the matrix of `product(point, block)`."""
        task = partial(_assemble, point, pattern, product)
        parts = objective.reduce(task, _added)
        for part in parts:
            part /= objective.rows.total
        return cls(pattern, *parts)

    @classmethod
    def hessian(
        cls, objective: Objective, point: Point, pattern: Pattern, exact: bool
    ) -> "Arrowhead":
        """Assemble the loss's Hessian, or unless `exact` Gauss-Newton's."""
        return cls.mean(objective, point, pattern, partial(_second_derivatives, exact))

    def join(self, local: Array, rest: Array) -> Array:
        """Return the flat vector with these values in the blocks and the border."""
        flat = np.empty(local.size + rest.size)
        flat[self.pattern.local], flat[self.pattern.rest] = local, rest
        return flat

    def diagonal(self) -> Array:
        return self.join(self.blocks.diagonal(0, 1, 2), self.corner.diagonal())

    def dot(self, step: Array) -> Array:
        local, rest = step[self.pattern.local], step[self.pattern.rest]
        border = self.border.reshape(local.size, -1)
        top = _times(self.blocks, local) + (border @ rest).reshape(local.shape)
        return self.join(top, local.ravel() @ border + self.corner @ rest)

    def restricted(self, free: Array, added: Array) -> "Arrowhead":
        """Add to the diagonal, and keep only the rows and columns that are free."""
        local, rest = self.pattern.local, self.pattern.rest
        blocks = self.blocks + added[local][:, :, None] * np.eye(local.shape[1])
        corner, border = self.corner + np.diag(added[rest]), self.border
        if not free.all():
            inner, outer = free[local], free[rest]
            blocks = np.where(inner[:, :, None] & inner[:, None], blocks, 0)
            border = np.where(inner[:, :, None] & outer, border, 0)
            corner = np.where(outer[:, None] & outer, corner, 0)
        return Arrowhead(self.pattern, blocks, border, corner)


class Elimination:
    """A matrix C for which C'HC has 1 or -1 on its diagonal, or 0 where H is flat.

    Where every block curves up there is nothing off it, and `diagonal` holds it.
    """

    def __init__(self, matrix: Arrowhead) -> None:
        self._matrix = matrix
        self.roots, self.curved, inner = _inverse_root(matrix.blocks, matrix.blocks)
        roots = self.roots * self.curved[:, None]
        white = np.einsum("lji,ljr->lir", roots, matrix.border)
        self.white = white.reshape(self.curved.size, -1)
        complement = matrix.corner - self.white.T @ self.white
        self.root, self.rest_curved, outer = _inverse_root(complement, matrix.corner)
        self.diagonal = matrix.join(inner, outer) if (inner == 1).all() else None

    def forward(self, step: Array) -> Array:
        """Return C times a step."""
        pattern = self._matrix.pattern
        rest = self.root @ step[pattern.rest]
        local = step[pattern.local] - (self.white @ rest).reshape(pattern.local.shape)
        return self._matrix.join(_times(self.roots, local), rest)

    def backward(self, gradient: Array) -> Array:
        """Return C' times a gradient."""
        pattern = self._matrix.pattern
        local = _times(self.roots.swapaxes(1, 2), gradient[pattern.local])
        rest = gradient[pattern.rest] - local.ravel() @ self.white
        return self._matrix.join(local, rest @ self.root)


def _inverse_root(matrices: Array, scales: Array) -> tuple[Array, Array, Array]:
    """Return the columns that whiten each matrix, which of them curve, and how."""
    own = abs(scales.diagonal(0, -2, -1))
    size = np.sqrt(np.where(own > TINY, own, 1))[..., None]
    unit = matrices / size / size.swapaxes(-2, -1)
    if unit.shape[-1] == 1:
        values, vectors = unit[..., 0], np.ones_like(unit)
    else:
        values, vectors = np.linalg.eigh(unit)
    curved = abs(values) > RESOLUTION
    scale = np.where(curved, abs(values), 1)
    return vectors / size / np.sqrt(scale)[..., None, :], curved, values / scale


def _times(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("lij,lj->li", matrices, vectors))


def _added(first: list[Array], second: list[Array]) -> list[Array]:
    return [np.add(a, b, out=a) for a, b in zip(first, second, strict=True)]


def _second_derivatives(exact: bool, point: Point, block: Block) -> Any:
    return hessian_vector_of(point, exact, block)


def _assemble(
    point: Point, pattern: Pattern, product: Any, block: Block
) -> list[Array]:
    layout, designs = point.layout, point.designs(block)
    (levels, width), rest = pattern.local.shape, len(pattern.rest)
    blocks, border = np.zeros((levels, width, width)), np.zeros((levels, width, rest))
    corner, times = np.zeros((rest, rest)), product(point, block)
    strips, moved = pattern.strips, None
    slots = [np.searchsorted(pattern.rest, strip.places) for strip in strips[width:]]
    for j, right in enumerate(strips):
        if moved != right[:2]:
            moved, unit = right[:2], np.eye(len(layout.ports[right.port]))[right.entry]
            changes = times(*tasks.unit_direction(layout, right.port, unit))
            pairs = zip(changes, layout.port_shapes, strict=True)
            by_row = [tasks.weighed(change, shape, block) for change, shape in pairs]
        weighed_for = None
        for i, left in enumerate(strips[: j + 1]):
            piece, weight = (
                designs[left.port][left.piece],
                by_row[left.port][left.entry],
            )
            if weighed_for != left[:2]:
                weighed_for = left[:2]
                other = scaled(designs[right.port][right.piece], weight)
            if right.local:
                blocks[:, i, j] = blocks[:, j, i] = piece.multiply(other).scatter(None)
            elif left.local and isinstance(other, Indicator):
                piece.add_crossed(other, border, i * rest + slots[j - width])
            elif left.local:
                border[:, i, _as_slice(slots[j - width])] += products([piece], [other])
            else:
                part = products([piece], [other])
                corner[np.ix_(slots[i - width], slots[j - width])] += part
                if j > i:
                    corner[np.ix_(slots[j - width], slots[i - width])] += part.T
    return [blocks, border, corner]


def _as_slice(slots: Array) -> Any:
    """Return neighbouring indices as a slice, which is far quicker to add to."""
    return slice(slots[0], slots[-1] + 1) if (np.diff(slots) == 1).all() else slots
