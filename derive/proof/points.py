"""Points inside the declared ranges at which to try a claim, the simplest first."""

import random
from collections.abc import Iterator
from itertools import islice
from math import inf, prod
from typing import Any

import numpy as np

from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    quantities,
    subexpressions,
)
from derive.proof.claims import Claim
from derive.proof.numbers import Numbers, Point

_ROUND = (1.0, 2.0, -1.0, 3.0, 0.5, -2.0, 0.25)
_SCALES = (1, 1, 1, 3, 0.3, 10, 30, 0.01, 100, 1000, 1e-6, 1e6)
_ENTRIES = 20_000  # Past this many numbers in a point, none is tried.
_KINKS, _SECANT_STEPS = 8, 12


class Points:
    """A seeded source of points for one claim."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.random = claim, random.Random(0)
        problem = claim.problem
        listed = [*(each.symbol for each in problem.variables), *claim.further]
        self.symbols = [q for q in dict.fromkeys(listed) if q not in claim.definitions]
        self.defaults = {each.symbol: each.value for each in problem.constants}
        self.one_hot = {each.symbol for each in problem.data if each.one_hot}
        sides = (claim.truth, claim.right, *claim.definitions.values())
        parts = (part for side in sides for part in subexpressions(side))
        shapes = [symbol.axes for symbol in self.symbols] + [claim.axes]
        shapes += [s for part in parts if isinstance(part, Tensor) for s in part.shapes]
        self.axes = list(dict.fromkeys(axis for shape in shapes for axis in shape))
        sizes = self._sizes(0)
        entries = sum(prod(sizes[axis] for axis in q.axes) for q in self.symbols)
        self.share = 0.0 if entries > _ENTRIES else min(1.0, 40 / entries)

    def simple(self, count: int) -> Iterator[Point]:
        """Small round numbers; later points take in 0 and the ends of ranges too."""
        for n in self._turns(count):
            yield self._point(0, None, ends=n >= 4)

    def general(self, count: int, *, wide: bool = False) -> Iterator[Point]:
        """Points on no special value, at many magnitudes if `wide`."""
        for n in self._turns(count):
            yield self._point(n, _SCALES[n % len(_SCALES)] if wide else 1, ends=False)

    def near_kinks(self) -> Iterator[Point]:
        """Points on each kink of either side, and just beside it."""
        inline = self.claim.problem.inline
        sides = (self.claim.right, self.claim.of or self.claim.truth)
        parts = (part for side in sides for part in subexpressions(inline(side)))
        gaps = dict.fromkeys(
            part.args[0] - (part.args[1] if len(part.args) == 2 else 0)
            for part in parts
            if isinstance(part, f.Pointwise) and part.entry.exact
        )
        for gap in islice(gaps, _KINKS):
            for base in (*self.simple(2), *self.general(1)):
                for symbol in [q for q in quantities(gap) if self._is_free(q)][:4]:
                    root = self._root(gap, base, symbol)
                    for offset in (1, -1, 0, 1e-9, -1e-9) if root is not None else ():
                        value = root + offset * max(1, abs(root) * 1e-3)
                        if symbol.low <= value <= symbol.high:
                            yield _moved(base, symbol, value)

    def _turns(self, count: int) -> range:
        return range(int(np.ceil(count * self.share)))

    def _is_free(self, symbol: Quantity) -> bool:
        fixed = symbol.values or symbol.role == "constant"
        return symbol in self.symbols and not fixed

    def _root(self, gap: Expr, base: Point, symbol: Quantity) -> Any:
        """Move the first entry of a variable until a gap closes, by secants."""

        def at(value: float) -> Any:
            numbers = Numbers(self.claim.definitions, _moved(base, symbol, value))
            return numbers.at(gap, (0,) * len(axes_of(gap)))

        old = float(np.ravel(base.values[symbol])[0])
        new, before = old + 1, at(old)
        for _ in range(_SECANT_STEPS):
            now = at(new)
            if before is None or now is None or now == before:
                return None
            old, new = new, float(new - now * (new - old) / (now - before))
            if not abs(new) < 1e300:
                return None
            if abs(new - old) <= 1e-15 * abs(new):
                break
            before = now
        return new

    def _sizes(self, turn: int) -> dict[str | int, int]:
        return {
            axis: axis if isinstance(axis, int) else (2, 3, 2, 4, 1)[turn * (i + 1) % 5]
            for i, axis in enumerate(self.axes)
        }

    def _point(self, turn: int, scale: float | None, *, ends: bool) -> Point:
        sizes, values = self._sizes(turn), {}
        for symbol in self.symbols:
            shape = [sizes[axis] for axis in symbol.axes]
            if symbol in self.one_hot:
                values[symbol] = np.eye(shape[0])[self.random.randrange(shape[0])]
            elif symbol in self.defaults:
                stretch = 1 if scale is None else self.random.choice((0.5, 0.75, 1.5))
                default = self.defaults[symbol] or (scale is not None)
                values[symbol] = np.array(sizes.get(symbol.name, default * stretch))
            else:
                draws = [self._draw(symbol, scale, ends) for _ in range(prod(shape))]
                values[symbol] = np.reshape(draws, shape)
                if symbol.symmetric:
                    values[symbol] = self._mirrored(symbol, values[symbol])
        return Point({q: value.astype(float) for q, value in values.items()}, sizes)

    def _mirrored(self, symbol: Quantity, matrix: Any) -> Any:
        """Make a matrix symmetric; often positive definite too, as a covariance is."""
        matrix = np.triu(matrix) + np.triu(matrix, 1).T
        if symbol.high == inf and self.random.random() < 0.5:
            np.fill_diagonal(matrix, np.abs(matrix).sum(1))
        return matrix

    def _draw(self, symbol: Quantity, scale: float | None, ends: bool) -> float:
        low, high, pick = symbol.low, symbol.high, self.random
        if symbol.values:
            return pick.choice(symbol.values)
        if scale is None:
            pool = [*_ROUND, *((0.0, low, high) * 2 if ends else ())]
            if inside := [v for v in pool if low <= v <= high and abs(v) != inf]:
                return pick.choice(inside)
        size = float(f"{pick.uniform(0.1, 2) * (scale or 1):.4g}")
        if low == -inf and high == inf:
            return size * pick.choice((1, 1, -1))
        if high == inf or low == -inf:
            return low + size if high == inf else high - size
        return min(high, low + (high - low) * pick.randrange(1, 1000) / 1000)


def _moved(point: Point, symbol: Quantity, value: float) -> Point:
    array = point.values[symbol].copy()
    array.flat[0] = value
    return Point({**point.values, symbol: array}, point.sizes)
