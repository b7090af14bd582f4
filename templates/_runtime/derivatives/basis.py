"""Coordinates in which each port's design is white, whatever the data's units.

Points stay in the user's coordinates; only steps and derivatives are in these. An
entry with a corner keeps its own axis, so that limits and zeros stay exact, and so do
the columns of a very wide design. Their columns only lose what the others explain:
beside an intercept, that centres them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import Block
from ..model import Array
from .design import apply, products, pull, squares
from .tasks import Point, port_curvatures

WIDEST = 1000  # columns of one term that are whitened together
# A Gram matrix shows singular values down to the root of its rounding error. A second
# round, on the design as the first has mixed it, shows the rest: the accuracy of QR
# at the speed of matrix products.
RESOLVED = 1e-13
WELL_CONDITIONED = 1e-6
DEPENDENT = 1e-13  # below this share of the largest, a singular value is rounding
EXTREME = 2.0**600  # brings back a column whose squares leave the range of a float


@dataclass(frozen=True)
class Whitening:
    """The coordinates of one port, whose (K, m) `places` share one design."""

    places: Array
    mixed: Array  # the columns that are whitened together
    kept: Array  # the others
    rotation: Array  # (mixed, mixed): white columns from the mixed ones
    explained: Array  # (kept, mixed): the kept columns' parts along the white ones
    dependent: Array  # white columns that are nothing but rounding

    @cached_property
    def _entries(self) -> tuple[Array, Array]:
        return self.places[:, self.mixed], self.places[:, self.kept]

    def forward(self, step: Array, out: Array) -> None:
        """Write this port's part of what `Basis.forward` returns."""
        mixed, kept = self._entries
        white = step.take(mixed, axis=-1)
        if kept.size:
            white -= step.take(kept, axis=-1) @ self.explained
        out[..., mixed] = white @ self.rotation

    def backward(self, gradient: Array, out: Array) -> None:
        """Write this port's part of what `Basis.backward` returns."""
        mixed, kept = self._entries
        out[mixed] = white = gradient[mixed].dot(self.rotation.T)
        if kept.size:
            out[kept] -= white.dot(self.explained.T)

    def mix(self) -> Array:
        """Return the matrix that gives the new design from the old."""
        matrix = np.eye(self.places.shape[1])
        matrix[np.ix_(self.mixed, self.mixed)] = self.rotation
        matrix[self.mixed[self.dependent]] = 0
        matrix[np.ix_(self.kept, self.mixed)] = -self.explained @ self.rotation
        return matrix


@dataclass(frozen=True)
class Basis:
    """The coordinates of all ports, and the Hessian's diagonal as estimated in them."""

    ports: list[Whitening | None]
    diagonal: Array

    def forward(self, step: Array) -> Array:
        """Return a step, or a stack of them, in the user's coordinates."""
        out = step.copy()
        for port in filter(None, self.ports):
            port.forward(step, out)
        return out

    def backward(self, gradient: Array) -> Array:
        """Return a gradient by the user's coordinates as one by these."""
        out = gradient.copy()
        for port in filter(None, self.ports):
            port.backward(gradient, out)
        return out

    @cached_property
    def matrix(self) -> Array:
        """The matrix that does what `forward` does."""
        return self.forward(np.eye(len(self.diagonal))).T

    @cached_property
    def inverse(self) -> Array:
        """The inverse of `matrix`."""
        size = np.abs(self.matrix).max(axis=1)
        return np.asarray(np.linalg.inv(self.matrix / size[:, None]) / size)

    @cached_property
    def mix(self) -> list[Array | None]:
        """What `Point.mix` takes."""
        return [port.mix() if port else None for port in self.ports]

    @property
    def complete(self) -> bool:
        """Whether the rows that it came from gave every axis a scale."""
        dependent = any(port.dependent.any() for port in filter(None, self.ports))
        return not dependent and bool(self.diagonal.all())


class Designs(NamedTuple):
    """The ports' designs over some rows. With `by_row`, a row weighs as it curves."""

    point: Point
    reduce: Callable[..., Any]
    total: float
    by_row: bool

    def mean(self, task: Callable[..., Array], port: int, *more: Any) -> Array:
        """Return the mean of a task that takes a point, a port, `more` and a block."""
        task = partial(task, self.point, port, *more)
        if self.by_row:
            task = partial(_by_curvature, task, self.point, port)
        return np.asarray(self.reduce(task) / self.total)


def basis_of(
    designs: Designs, curvatures: list[float], l2: Array, cornered: Array, dense: bool
) -> Basis:
    """Whiten each port's design, given its typical curvature and the `l2` weights."""
    layout = designs.point.layout
    diagonal, ports = np.zeros(layout.size), []
    for port, places in enumerate(layout.ports):
        widths = [term.shape[1] for term in layout.terms[port]]
        own = np.repeat(widths, widths) > (WIDEST if dense else 1)
        own |= (cornered[places] | (layout.uses[places] > 1)).any(axis=0)
        own |= len(own) == 1
        ridge = l2[places].max(axis=0) / curvatures[port]
        whitening, spread = _whiten(designs, port, own, ridge)
        ports.append(whitening)
        spread = np.tile(curvatures[port] * spread, len(places))
        diagonal += np.bincount(places.ravel(), spread, layout.size)
    return Basis(ports, diagonal)


def _whiten(
    designs: Designs, port: int, own: Array, ridge: Array
) -> tuple[Whitening | None, Array]:
    """Return a port's coordinates, and the mean square of each new column."""
    spread = designs.mean(column_moments, port)[1] + ridge
    lengths = np.sqrt(spread)
    for factor, lost in ((EXTREME, spread < 1 / EXTREME), (1 / EXTREME, spread == inf)):
        if (lost & ~own).any():
            rescaled = designs.mean(_scaled_squares, port, factor)
            lengths[lost] = np.sqrt(rescaled[lost]) / factor
    own = own | (lengths == 0)
    mixed, kept = np.flatnonzero(~own), np.flatnonzero(own)
    if not mixed.size or not np.isfinite(lengths).all():
        return None, spread
    lengths = lengths[mixed]
    mix = np.zeros((len(mixed), len(own)))
    mix[np.arange(len(mixed)), mixed] = 1 / lengths
    floor = RESOLVED
    for first in (True, False):
        moments = designs.mean(_moments, port, mix, kept)
        values, vectors = np.linalg.eigh(moments[: len(mixed)] + mix * ridge @ mix.T)
        dependent = values <= floor * max(values[-1], 1)
        turn = vectors.T / np.sqrt(np.where(dependent, floor, values))[:, None]
        mix, explained = turn @ mix, moments[len(mixed) :] @ turn.T
        if first and values[0] > WELL_CONDITIONED * values[-1]:
            break
        floor = DEPENDENT**2 / RESOLVED if first else floor
    # A dependent column has no scale of its own: give it back the size it began with.
    sizes = np.linalg.norm(mix[:, mixed] * lengths, axis=1)
    mix[dependent] /= sizes[dependent, None]
    explained[:, dependent] = 0
    left = spread[kept] - (explained**2).sum(axis=1)
    spread[kept] = np.maximum(left, RESOLVED * spread[kept])
    spread[mixed] = 1.0
    places = designs.point.layout.ports[port]
    return Whitening(places, mixed, kept, mix[:, mixed], explained, dependent), spread


def column_moments(point: Point, port: int, block: Block) -> Array:
    """Sum each column of a port's design, and in a second row its square."""
    design, weight = point.designs(block)[port], block.weight[None]
    return np.vstack([pull(design, weight), pull(squares(design), weight)])


def _scaled_squares(point: Point, port: int, factor: float, block: Block) -> Array:
    design = [piece * factor for piece in point.designs(block)[port]]
    return np.asarray(pull(squares(design), block.weight[None])[0])


def _by_curvature(
    task: Callable[[Block], Array], point: Point, port: int, block: Block
) -> Array:
    point.designs(block)  # so that the copy shares them
    weight = block.weight * port_curvatures(point, block)[port]
    return task(replace(block, weight=weight))


def _moments(point: Point, port: int, mix: Array, kept: Array, block: Block) -> Any:
    """Sum the mixed columns against themselves, then the kept ones against them."""
    design, root = point.designs(block)[port], np.sqrt(block.weight)
    white = [apply(design, mix) * root]
    gram = products(white, white)
    if not kept.size:
        return gram
    return np.vstack([gram, pull(design, white[0] * root).T[kept]])
