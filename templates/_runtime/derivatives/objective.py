"""What the solvers minimise: the mean loss and its penalties, over a flat vector."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, isfinite, isnan, nan
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import Block, Rows
from ..data.columns import SHORT_DOT
from ..layout import Layout
from ..model import Array
from . import tasks
from .basis import Basis, Designs, basis_of
from .design import by_entry
from .region import Region
from .tasks import Point

SURVEYED = 2000  # rows that suffice for a typical magnitude


class Taylor(NamedTuple):
    """The objective near a point. The derivatives leave out `l1`."""

    value: float  # infinite if it or a derivative is not finite
    gradient: Array
    hessian: Array


class Iterate(NamedTuple):
    """A point at which the objective has been measured."""

    x: Array
    value: float
    gradient: Array
    hessian: Any = None


@dataclass(slots=True)
class Tally:
    """How many rows all passes have visited."""

    rows: int = 0


@dataclass(slots=True)
class Objective:
    """A model on some rows. Call its methods with NumPy's warnings off."""

    layout: Layout[Any]
    rows: Rows
    constants: tuple[Any, ...]
    region: Region | None = None
    l2: Array | None = None
    widths: tuple[Any, ...] = ()  # to which the kinks are rounded off
    basis: Basis | None = None  # of `taylor`'s derivatives, if not the user's
    reach: float = inf  # as `Point` has it
    tally: Tally = field(default_factory=Tally)  # shared with its samples and copies

    @property
    def least_squares(self) -> bool:
        """Whether Gauss-Newton applies, and differs from Newton."""
        model = self.layout.model
        return model.residuals is not None and not (model.quadratic or self.widths)

    def at(self, x: Array) -> Point:
        """Return what a task needs to run at x."""
        values = self.layout.split(x)
        return Point(self.layout, values, self.constants, self.widths, None, self.reach)

    def penalty(self, x: Array) -> float:
        """Return what `l1` and `l2` add to the loss."""
        added = 0.0 if self.l2 is None else float((self.l2 * x).dot(x)) / 2
        return added if self.region is None else added + float(self.region.l1 @ abs(x))

    def value(self, x: Array) -> float:
        """Return the objective, which is infinite outside the formula's domain."""
        summed = self.reduce(partial(tasks.error, self.at(x)), first_order=True)
        value = summed / self.rows.total + self.penalty(x)
        return inf if isnan(value) else value

    def value_and_gradient(self, x: Array, sums: Any = None) -> tuple[float, Array]:
        """Return them as `Taylor` has them. `sums` may stand in for that task at x."""
        packed = self.reduce(sums or partial(tasks.sums, self.at(x)), first_order=True)
        packed /= self.rows.total
        gradient = packed[:-1]
        if self.l2 is not None:
            gradient += self.l2 * x
        if self.region is not None:
            gradient[self.region.fixed] = 0
        return self._checked(packed, x), gradient

    def iterate(self, x: Array) -> Iterate:
        """Return a point with its value and its gradient by the user's coordinates."""
        return Iterate(x, *self.value_and_gradient(x))

    def taylor(self, x: Array, exact: bool = True) -> Taylor:
        """Return the Hessian too, or unless `exact` Gauss-Newton's if there is one."""
        if exact or not self.least_squares:
            return self.penalised(self.mean(tasks.second_order, x), x)
        packed = self.mean(tasks.gauss_newton, x, 2 * self.layout.model.residual_scale)
        packed[-1, -1] /= 2
        return self.penalised(packed, x)

    def penalised(self, packed: Array, x: Array) -> Taylor:
        """Add the penalties to a bordered Hessian, in place, and take it apart."""
        gradient, hessian = packed[-1, :-1], packed[:-1, :-1]
        if self.l2 is not None:
            pull = self.l2 * x
            gradient += pull if self.basis is None else self.basis.backward(pull)
            hessian += self.in_basis(self.l2)
        if (
            self.region is not None
            and (fixed := np.flatnonzero(self.region.fixed)).size
        ):
            packed[fixed] = packed[:, fixed] = 0
            packed[fixed, fixed] = 1
        return Taylor(self._checked(packed.ravel(), x), gradient, hessian)

    def in_basis(self, diagonal: Array) -> Array:
        """Return a diagonal matrix of the user's coordinates as one of the basis."""
        if self.basis is None:
            return np.diag(diagonal)
        return np.asarray(self.basis.matrix.T * diagonal @ self.basis.matrix)

    def shares(self, hessian: Array, step: Array) -> Array:
        """Return |H[j, j]|·step[j]² for each of the user's coordinates."""
        if self.basis is None:
            return np.asarray(abs(hessian.diagonal() * step * step))
        moves = self.basis.inverse * step
        return np.asarray(abs((hessian @ moves * moves).sum(axis=0)))

    def mean(self, task: Any, x: Array, factor: float = 1.0) -> Array:
        """Return the mean of a second-order task over the rows, in the basis."""
        layout, mix = self.layout, self.basis.mix if self.basis else None
        values = layout.split(x)
        point = Point(layout, values, self.constants, self.widths, mix, self.reach)
        packed: Array = self.reduce(partial(task, point))
        packed *= factor / self.rows.total
        return packed

    def reduce(self, task: Any, merge: Any = add, first_order: bool = False) -> Any:
        """Make one pass over the rows, and count it."""
        self.tally.rows += self.rows.count
        return self.rows.reduce(task, merge, first_order=first_order)

    def decrease(
        self, here: Iterate, there: Iterate, step: Array, noise: float
    ) -> float:
        """Return how far the objective fell over a step in the gradients' coordinates.

        A value near 1e20 cannot show a fall of 1. Within its `noise` the slopes at the
        two ends decide, as in Hager and Zhang's approximate Wolfe conditions (2005).
        """
        fall = here.value - there.value
        if not abs(fall) <= noise:
            return fall
        fall = -float((here.gradient + there.gradient).dot(step)) / 2
        if self.region is not None:
            fall += float(self.region.l1 @ (abs(here.x) - abs(there.x)))
        return fall

    def _checked(self, packed: Array, x: Array) -> float:
        # The dot product is the quicker test, but it can overflow by itself.
        quick = len(packed) <= SHORT_DOT and isfinite(packed.dot(packed))
        if quick or np.isfinite(packed).all():
            return float(packed.item(-1)) + self.penalty(x)
        self.rows.check()
        return inf

    def move(self, x: Array, step: Array) -> Array:
        """Return x after a step in the basis, exactly on any limit that it reaches."""
        moved: Array = x + (step if self.basis is None else self.basis.forward(step))
        if self.region is not None:
            low, high = self.region.low, self.region.high
            moved = np.where(
                step <= low - x, low, np.where(step >= high - x, high, moved)
            )
        return moved

    def sample(self, count: int) -> "Objective":
        """Return the objective on about so many of the rows."""
        if count >= self.rows.count:
            return self
        return replace(self, rows=self.rows.sample(count))

    def basis_at(self, x: Array, *, dense: bool = False, by_row: bool = False) -> Basis:
        """Return coordinates in which the Hessian near x is roughly the identity.

        Args:
            dense: Mix the columns of sparse data too.
            by_row: Weigh each row by its curvature, in place of a typical one.
        """
        size, point = self.layout.size, self.at(x)
        typical = np.ones(len(self.layout.ports))
        if not by_row:
            survey = self.rows.sample(SURVEYED)
            typical = survey.reduce(partial(_curvatures, point)) / survey.total
        return basis_of(
            Designs(point, self.reduce, self.rows.total, by_row),
            [float(c) if 0 < c < inf else 1.0 for c in typical],
            np.zeros(size) if self.l2 is None else self.l2,
            np.zeros(size, bool) if self.region is None else self.region.cornered,
            dense or not self.rows.sparse,
        )

    def whitened(self, x: Array, sparse_too: bool = False) -> "Objective":
        """Return the objective with derivatives that collinearity cannot blur."""
        single = all(places.shape[1] == 1 for places in self.layout.ports)
        if single or self.basis is not None or (self.rows.sparse and not sparse_too):
            return self  # nothing to mix, or mixing would make the data dense
        return replace(self, basis=self.basis_at(x, dense=True))

    def first_bad_row(self, x: Array) -> int | None:
        """Return the first row whose error or slope is not finite at x."""
        found: float = self.rows.reduce(partial(_first_bad_row, self.at(x)), np.fmin)
        return None if np.isnan(found) else int(found)


def _curvatures(point: Point, block: Block) -> Array:
    """Sum each port's curvature, or where it has none what its slopes suggest."""
    errors, slopes, _ = point.run("curvature", block)
    size = tasks.total(np.abs(errors), block) / block.weight.sum()
    found = []
    for by_row, slope, shape in zip(
        tasks.port_curvatures(point, block),
        slopes,
        point.layout.port_shapes,
        strict=True,
    ):
        steepness = (by_entry(slope, shape, len(by_row)) ** 2).mean(axis=0)
        suggested = tasks.total(steepness, block) / (2 * size)
        found.append(np.fmax(tasks.total(by_row, block), suggested / 100))
    return np.array(found)


def _first_bad_row(point: Point, block: Block) -> Any:
    errors, slopes, _ = point.run("curvature", block)
    shapes, rows = [(), *point.layout.port_shapes], len(block.weight)
    bad = np.zeros(rows, bool)
    for by_row, shape in zip((errors, *slopes), shapes, strict=True):
        bad |= ~np.isfinite(by_entry(by_row, shape, rows)).all(axis=0)
    return float(block.rows[bad.argmax()]) if bad.any() else nan
