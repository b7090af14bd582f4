"""The Hessian of a wide model as an operator, and conjugate gradients on it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from ..model import Array
from . import arrowhead
from .arrowhead import Arrowhead, Elimination, Pattern
from .basis import Basis
from .objective import Iterate, Objective
from .products import Remembering, hessian_times, sums_of_slopes
from .rounding import TINY
from .tasks import Point

RESOLUTION = 1e-13  # of a product, in coordinates where the Hessian is near 1
REMEMBERED = 1 << 22  # rows times the widest port, whose curvatures may be kept
WHITENED_ROWS, FEWEST_WHITENED = 20, 2000  # for each column of a design, and in all
# Elimination pays while it takes no more multiplications for each row than this.
ELIMINATION_WORK = 2000
MOST_PRODUCTS = 500  # in one solve; a network's Hessian can take any number


def white_basis(objective: Objective, x: Array, by_row: bool) -> Basis:
    """Whiten on a sample, unless that misses some column or the data is sparse."""
    columns = max(places.shape[1] for places in objective.layout.ports)
    count = max(WHITENED_ROWS * columns, FEWEST_WHITENED)
    if not objective.rows.sparse and objective.rows.count > 2 * count:
        basis = objective.sample(count).basis_at(x, by_row=by_row)
        if basis.complete:
            return basis
    return objective.basis_at(x, by_row=by_row)


def cheap_pattern(objective: Objective) -> Pattern | None:
    """Return the pattern of an arrowhead, if eliminating it beats iterating."""
    pattern = arrowhead.pattern_of(objective)
    if pattern is None:
        return None
    (levels, width), rest = pattern.local.shape, len(pattern.rest)
    work = (levels * width + 10 * rest) * (rest + width) ** 2
    return pattern if work <= ELIMINATION_WORK * objective.rows.count else None


class Solution(NamedTuple):
    """Where conjugate gradients ended, in the operator's coordinates."""

    x: Array
    least: float  # the least curvature of a direction that was searched
    blocked: Array | None  # that direction, if it did not curve upwards


class Operator:
    """The Hessian over the free entries, in coordinates where it is near the identity.

    `damping` adds that share of the diagonal. Unless `exact`, squared errors get
    Gauss-Newton's matrix. A `basis` saves the passes that would find one.
    """

    def __init__(
        self,
        curvature: "Curvature",
        free: Array,
        exact: bool,
        damping: float,
        basis: Basis | None = None,
    ) -> None:
        objective, x, pattern = curvature.objective, curvature.x, curvature.pattern
        self._objective, self._free = objective, free
        self._ridge = np.zeros(len(x)) if objective.l2 is None else objective.l2
        self._matrix: Arrowhead | None = None
        self._diagonal: Array | None = None
        self._coordinates: Elimination | Basis
        if pattern is not None:
            matrix = Arrowhead.hessian(objective, curvature.point, pattern, exact)
            added = self._ridge + damping * abs(matrix.diagonal())
            self._matrix = matrix.restricted(free, added)
            self._coordinates, self._scale = Elimination(self._matrix), 1.0 * free
            self._diagonal = self._coordinates.diagonal if free.all() else None
            self.resolution, self._damping = arrowhead.RESOLUTION, 0.0
            return
        self._coordinates = basis = basis or white_basis(objective, x, by_row=True)
        self._scale = free / np.sqrt(np.where(basis.diagonal > TINY, basis.diagonal, 1))
        self.resolution, self._damping = RESOLUTION, damping
        self._task = partial(hessian_times, curvature.point, exact)

    def rescaled(self, point: Point) -> "Operator | None":
        """Guess the operator at a point nearby from its blocks alone, which are cheap.

        A level's own parameter changes the curvature of all its rows much alike.
        """
        if self._matrix is None or self._diagonal is None:
            return None
        pattern, guess = self._matrix.pattern, copy(self)
        there = Arrowhead.hessian(self._objective, point, pattern.of_blocks(), True)
        old = self._matrix.blocks.trace(0, 1, 2)
        new = there.blocks.trace(0, 1, 2) + self._ridge[pattern.local].sum(axis=1)
        guess._scale = np.full(len(self._free), np.sqrt(old.sum() / new.sum()))
        guess._scale[pattern.local] = np.sqrt(old / new)[:, None]
        return guess

    def forward(self, step: Array) -> Array:
        """Return a step in the user's coordinates."""
        return np.where(self._free, self._coordinates.forward(step * self._scale), 0)

    def backward(self, gradient: Array) -> Array:
        """Return a gradient by the user's coordinates as one by these."""
        gradient = np.where(self._free, gradient, 0)
        return np.asarray(self._coordinates.backward(gradient) * self._scale)

    def dot(self, step: Array) -> Array:
        if self._diagonal is not None:
            return self._diagonal * step
        moved = self.forward(step)
        if self._matrix is not None:
            return self.backward(self._matrix.dot(moved))
        summed = self._objective.reduce(partial(self._task, moved))
        product = summed / self._objective.rows.total + self._ridge * moved
        return np.asarray(self.backward(product) + self._damping * step)

    def solve(
        self, x: Array, residual: Array, enough: Callable[[Array, float], bool]
    ) -> Solution:
        """Run conjugate gradients from x until `enough(x, residual @ residual)`.

        They stop at a direction that does not curve upwards, as in Steihaug (1983).
        """
        direction, square, least = residual, float(residual @ residual), inf
        for _ in range(MOST_PRODUCTS):
            if not square > 0 or enough(x, square):
                break
            product = self.dot(direction)
            bend = float(direction @ product)
            curvature = bend / float(direction @ direction)
            least = min(least, curvature)
            if not curvature > self.resolution:
                return Solution(x, curvature, direction)
            x = x + square / bend * direction
            residual = residual - square / bend * product
            before, square = square, float(residual @ residual)
            direction = residual + square / before * direction
        return Solution(x, least, None)

    def newton_step(self, gradient: Array, accuracy: float) -> Solution:
        """Solve for Newton's step, until this share of the residual is left."""
        residual = -self.backward(gradient)
        allowed = accuracy**2 * float(residual @ residual)
        return self.solve(0 * residual, residual, lambda _, square: square <= allowed)


class Curvature:
    """The second derivatives at x, which a solver and the certificate share."""

    def __init__(self, objective: Objective, x: Array, pattern: Pattern | None) -> None:
        self.objective, self.x, self.pattern = objective, x, pattern
        small = objective.rows.count * objective.layout.port_width <= REMEMBERED
        self.point = Remembering(*objective.at(x)) if small else objective.at(x)
        self._operators: dict[tuple[bytes, bool, float], Operator] = {}

    def operator(self, free: Array, exact: bool = True, damping: float = 0) -> Operator:
        """Return the Hessian over the free entries. The last one made is kept."""
        exact = exact or not self.objective.least_squares
        key = free.tobytes(), exact, damping
        if key not in self._operators:
            self._operators.clear()
            self._operators[key] = Operator(self, free, exact, damping)
        return self._operators[key]

    def iterate(self, x: Array) -> Iterate:
        """Measure another point, and give it its own `Curvature` for a Hessian."""
        objective, task = self.objective, None
        there = Curvature(objective, x, self.pattern)
        if objective.layout.model.quadratic:
            there._operators = self._operators
        if self.pattern is not None and not objective.least_squares:
            task = partial(sums_of_slopes, there.point)
        return Iterate(x, *objective.value_and_gradient(x, task), there)
