"""Derivatives of the formula as typed, by finite differences in high precision."""

from collections.abc import Callable, Sequence
from itertools import combinations
from random import Random
from typing import Any

import numpy as np

from derive.check.space import Array, Point, Sample, Space
from derive.language.functions import Entry
from derive.language.precision import Arithmetic, context
from derive.language.reference import Evaluation, flatten
from derive.language.repeats import each_distinct

# A forward difference is off by about 2**-80, and a second one by 2**(160 - 288).
_BITS = 288
_STEP = -80
_NOISE_RUNS = 3
_NOISE_MARGIN = 1e3
_FLAT = 50
# However noisy the formula, rounding excuses no more than this share of a result.
_MOST_NOISE = 1e-2
_LEAST_SIZE = 1e-6


class _Floats(Arithmetic):
    """Arithmetic that errs as much as float64 does, in values and in derivatives.

    The errors are smooth in the arguments, so finite differences still work.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(_BITS)
        self._random = Random(seed)

    def _round(self, value: Any, u: Any = 0) -> Any:
        # Varying with u, it adds to the slope the error that 1 - tanh(u)**2 has.
        phase = self._random.uniform(0, 7) + (u if abs(u) < _FLAT else 0)
        return value * (1 + self.mp.ldexp(self.mp.cos(phase), -53))

    def add(self, a: Any, b: Any) -> Any:
        return super().add(*self._unless_whole(a, b))

    def dot(self, a: Sequence[Any], b: Sequence[Any]) -> Any:
        return super().dot(self._unless_whole(*a), b)

    def power(self, base: Any, exponent: Any) -> Any:
        return super().power(self._unless_whole(base)[0], exponent)

    def call(self, entry: Entry, *args: Any) -> Any:
        if entry.exact:
            return super().call(entry, *args)
        args = tuple(self._unless_whole(*args))
        return self._round(super().call(entry, *args), sum(args))

    def _unless_whole(self, *values: Any) -> list[Any]:
        rounded = [(value, self._round(value)) for value in values]
        return [
            old if self.mp.isint(old) and abs(old) < 2**53 else new
            for old, new in rounded
        ]


class Reference:
    """The true values on one sample. Each is computed once."""

    def __init__(self, space: Space, sample: Sample) -> None:
        self.space, self.sample = space, sample
        self._shares = sample.weight / sample.weight.sum()
        self._known: dict[Any, Array] = {}

    def predictions(self, seed: int | None = None) -> Array:
        """Return the prediction's entries by row; with a seed, as floats might."""
        rows = [self._row(row, seed).named("yhat") for row in self.sample.rows]
        return np.array([flatten(row) for row in rows], float)

    def derivative(
        self, directions: Sequence[Array], seed: int | None = None
    ) -> tuple[float, float]:
        """Differentiate the loss once along each direction.

        Returns the result, and the size that it has before the rows cancel.
        """
        order = len(directions)
        by_row = sum(
            (-1) ** (order - count) * self._errors(moved, seed)
            for count in range(order + 1)
            for moved in combinations(directions, count)
        ) * (self._shares * 2.0 ** (-_STEP * order))
        return float(by_row.sum()), float(abs(by_row).sum())

    def _errors(self, directions: Sequence[Array], seed: int | None) -> Array:
        key = (seed, *(direction.tobytes() for direction in directions))
        if key not in self._known:
            moved = {}
            if directions:
                flat = self.space.flat(self.sample.rows[0])
                moved = self.space.split(each_distinct(_moved, flat, *directions))
            rows = [self._row(row | moved, seed).error() for row in self.sample.rows]
            self._known[key] = np.array(rows, object)
        return self._known[key]

    def _row(self, point: Point, seed: int | None) -> Evaluation:
        arithmetic = Arithmetic(_BITS) if seed is None else _Floats(seed)
        return Evaluation(self.space.problem, point, arithmetic)


def _moved(entry: float, *directions: float) -> Any:
    mp = context(_BITS)
    return entry + mp.ldexp(mp.fsum(directions), _STEP)


def is_rounding(gap: Any, size: float, compute: Callable[[int | None], Any]) -> Any:
    """Tell whether running the formula as typed, in floats, could be off by so much."""
    small = gap <= _MOST_NOISE * max(size, _LEAST_SIZE)
    if not np.any(small):
        return small
    runs = [abs(compute(seed) - compute(None)) for seed in range(_NOISE_RUNS)]
    return small & (
        gap <= _NOISE_MARGIN * np.nan_to_num(np.fmax.reduce(runs), posinf=0)
    )
