"""One model on one or more data sets, evaluated at many points at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..derivatives.region import Region
from ..layout import Layout
from ..model import Array

CELLS = 1 << 15  # rows times problems in one call, so that temporaries stay in cache
FEW = 64  # problems; with fewer, NumPy's loops along them are too short to be quick


@dataclass
class Tally:
    """The work that a batch and all its parts have done."""

    rows: int = 0  # evaluated, counting each problem's separately
    iterations: int = 0


class Batch(ABC):
    """Points are the columns of x, and point j belongs to data set `j % sets`.

    Call the methods with NumPy's warnings off.

    Attributes:
        length: The rows of each data set, of which some may have weight 0.
        weight: By row and data set, or None for 1 throughout.
        count, total: The rows that count and their weight, by data set.
        limits: The low and the high, by entry and data set, if there are any.
        squares: The loss is a sum of squares, so there are `residuals`.
    """

    layout: Layout[Any]
    limits: Array | None
    sets: int
    length: int
    weight: Array | None
    count: Array
    total: Array
    squares: bool
    tally: Tally

    def take(self, problems: Array | slice) -> Self:
        """Return a batch with a data set for each of these problems."""
        return self

    def thinned(self) -> Self:
        """Return the batch on a few of its rows, if those save enough work."""
        return self

    def rounded(self, widths: Sequence[Any]) -> Self:
        """Return the batch with its kinks rounded off, to a width by data set."""
        batch = copy(self)
        batch.widths = tuple(widths)
        return batch

    widths: tuple[Any, ...] = ()

    def clip(self, x: Array) -> Array:
        """Return the nearest points within the limits, by entry, candidate and set."""
        if self.limits is None:
            return x
        return np.asarray(np.clip(x, *self.limits[:, :, None]))

    def value(self, x: Array) -> Array:
        """Return the mean loss, which is infinite where it is undefined."""
        values = self.in_pieces(type(self)._value, x)
        return np.where(np.isfinite(values), values, np.inf)

    def local(self, x: Array, entries: Sequence[int], exact: bool = False) -> Array:
        """Return the Hessian by some entries, bordered by the gradient.

        Twice the mean loss is in the corner. For a sum of squares the Hessian is
        Gauss-Newton's, unless it must be `exact`.
        """
        return self.in_pieces(lambda part, at: part._local(at, entries, exact), x)

    def in_pieces(self, work: Callable[[Self, Array], Array], x: Array) -> Array:
        """Do some work on as many points at a time as suit the processor's cache."""
        size, step = x.shape[1], max(CELLS // self.length, 1)
        self.tally.rows += size * self.length
        if size <= step and self.sets in (1, size):
            return work(self, x)
        found = []
        for first in range(0, size, step):
            piece = slice(first, min(first + step, size))
            problems = piece if size == self.sets else np.arange(first, piece.stop)
            found.append(work(self.take(problems), x[:, piece]))
        return np.concatenate(found, axis=-1)

    @abstractmethod
    def column(self, name: str) -> Array:
        """Return data of one number a row, by row and data set."""

    @abstractmethod
    def predict(self, x: Array) -> Array:
        """Return the predictions of a regression, by row."""

    @abstractmethod
    def residuals(self, x: Array) -> Array:
        """Return the residuals by row."""

    @abstractmethod
    def kinks(self, x: Array) -> list[Array]:
        """Return how far the rows are from each kink, at a point for each data set."""

    @abstractmethod
    def inputs(self, x: Array) -> list[Array | None]:
        """Return the input of each role, at points by entry, candidate and data set.

        An input is by entry, row, candidate and data set, with 1 for an axis along
        which it does not change. It is None if it is sparse.
        """

    @abstractmethod
    def _value(self, x: Array) -> Array: ...

    @abstractmethod
    def _local(self, x: Array, entries: Sequence[int], exact: bool) -> Array: ...


def limits_of(region: Region | None) -> Array | None:
    """Return a region as the limits of every data set."""
    return None if region is None else np.array([region.low, region.high])[..., None]


def stack(columns: Sequence[Any], rows: int, problems: int) -> Array:
    """Return values that broadcast to (rows, problems) as one array."""
    if problems < FEW:
        stacked = np.empty((problems, len(columns), rows)).transpose(1, 2, 0)
    else:
        stacked = np.empty((len(columns), rows, problems))
    for place, column in enumerate(columns):
        stacked[place] = column
    return stacked


def gram(stacked: Array, weight: Array | None) -> Array:
    """Sum the weighted products of each two columns of a `stack` over the rows."""
    size, _, problems = stacked.shape
    weighted = stacked if weight is None else stacked * weight
    if problems < FEW:
        product: Array = stacked.transpose(2, 0, 1) @ weighted.T
        return product.transpose(1, 2, 0)
    sums = np.empty((size, size, problems))
    for k in range(size):
        np.einsum("irb,rb->ib", stacked[k:], weighted[k], out=sums[k, k:])
        sums[k + 1 :, k] = sums[k, k + 1 :]
    return sums
