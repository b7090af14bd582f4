"""Likely values for a parameter about which only the data says anything."""

from math import inf

import numpy as np

from ..data.blocks import Table, is_sparse
from ..derivatives.basis import column_moments
from ..derivatives.objective import Objective
from ..model import Array

BESIDE = 1e-3  # of the way to another row: a spike on the very row would fit too well


class Magnitudes:
    """Draws likely values: near 1, a datum or a spread, or the reciprocal of one."""

    def __init__(self, objective: Objective, table: Table, x: Array, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._region = objective.region
        block = table.take(table.counted())
        self._columns = [c.ravel() for c in block.data if not is_sparse(c) and c.any()]
        target = self._columns[-1] if self._columns else np.zeros(1)
        self._shares = np.cumsum((target - np.median(target)) ** 2)
        point, layout = objective.at(x), objective.layout
        self.lengths, self.constant = np.ones(len(x)), np.ones(len(x), bool)
        for port, places in enumerate(layout.ports):
            mean, square = column_moments(point, port, block) / table.total
            self.lengths[places] = np.sqrt(np.where(square > 0, square, 1))
            self.constant[places] = square - mean**2 <= 1e-12 * square

    def below(self, count: int) -> int:
        """Draw a whole number."""
        return int(self._random.integers(count))

    def __call__(self, entry: int) -> float:
        kind, factor, sign = self._random.random(3)
        value = 10 ** (2 * factor - 1.2)
        if self._columns and kind > (0.25 if self.constant[entry] else 0.7):
            datum, spread = self._pair(self._columns[self.below(len(self._columns))])
            choices = [datum, datum, spread * value]
            choices += [value / (abs(datum) or 1), 4 * value / (spread or 1)]
            value = choices[self.below(len(choices))]
        return self._placed(entry, value if sign < 0.75 else -value)

    def alike(self, entries: list[int]) -> list[float]:
        """Draw all in the units of one column, as centres and widths have them."""
        if not self._columns:
            return [self(entry) for entry in entries]
        column, values = self._columns[self.below(len(self._columns))], []
        for entry in entries:
            (datum, spread), (kind, factor) = self._pair(column), self._random.random(2)
            value = datum if kind < 0.5 else spread / 30**factor
            values.append(self._placed(entry, value))
        return values

    def _pair(self, column: Array) -> tuple[float, float]:
        """Draw a datum, and its distance from another."""
        row = self.below(len(column))
        # Half are from the rows whose target stands out, since a peak is found there.
        if len(column) == len(self._shares) and self.below(2):
            share = self._random.random() * self._shares[-1]
            row = int(self._shares[:-1].searchsorted(share))
        way = float(column[self.below(len(column))] - column[row])
        return float(column[row]) + BESIDE * way, abs(way)

    def _placed(self, entry: int, value: float) -> float:
        """Return a value in the entry's own units, and within its bounds."""
        value /= self.lengths[entry]
        if self._region is not None:
            low, high = self._region.low[entry], self._region.high[entry]
            if not low < value < high:
                value = low + abs(value) if low > -inf else high - abs(value)
            if not low < value < high:
                value = low + self._random.random() * (high - low)
        return float(value)
