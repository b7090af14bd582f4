"""Least squares in place of a regression's own loss, for the sake of a start.

Under a squared error the linear parameters have a closed form and the residuals show
where a term is missing, and its minimum is seldom far from that of another loss.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..batched.batch import Batch, gram, stack
from ..model import Array

STEP = 1e-8  # of an entry, for a forward difference: the root of rounding
FAR = 3.0  # times the range of nine tenths of y, beyond which a value is drawn in


class Squares(Batch):
    """The squared distance of a batch's predictions from y, with outliers clipped."""

    def __init__(self, batch: Batch, y: Array | None = None) -> None:
        if y is None:
            y = batch.column("y")
            low, high = np.quantile(y, [0.05, 0.95], axis=0)
            reach = np.where(high > low, FAR * (high - low), np.inf)
            y = np.clip(y, low - reach, high + reach)
        self._batch, self._y = batch, y
        self.layout, self.limits, self.tally = batch.layout, batch.limits, batch.tally
        self.sets, self.length, self.weight = batch.sets, batch.length, batch.weight
        self.count, self.total, self.squares = batch.count, batch.total, True

    def take(self, problems: Array | slice) -> Self:
        if self.sets == 1:
            return self
        sets = np.arange(self.sets)[
            problems if isinstance(problems, slice) else problems % self.sets
        ]
        return type(self)(self._batch.take(sets), self._y[:, sets % self._y.shape[1]])

    def column(self, name: str) -> Array:
        return self._batch.column(name)

    def predict(self, x: Array) -> Array:
        return self._batch.predict(x)

    def residuals(self, x: Array) -> Array:
        return self.in_pieces(lambda part, at: part.predict(at) - part._y, x)

    def kinks(self, x: Array) -> list[Array]:
        return self._batch.kinks(x)

    def inputs(self, x: Array) -> list[Array | None]:
        return self._batch.inputs(x)

    def _value(self, x: Array) -> Array:
        return np.asarray(self._local(x, (), False)[0, 0] / 2)

    def _local(self, x: Array, entries: Sequence[int], exact: bool) -> Array:
        here, linear, columns = self.predict(x), self.layout.spread("linear"), []
        for entry in entries:
            step = np.where(x[entry] == 0, 1, x[entry]) * (1 if linear[entry] else STEP)
            moved = x.copy()
            moved[entry] += step
            columns.append((self.predict(moved) - here) / step)
        stacked = stack([*columns, here - self._y], self.length, x.shape[1])
        return np.asarray(gram(stacked, self.weight) * (2 / self.total))
