"""How many bits a form of an expression loses, at ordinary and at edge points."""

import random
from functools import lru_cache
from itertools import product
from math import inf, log2
from typing import Any

import numpy as np

from derive.calculus.ordering import Arithmetic, is_constant, ordered
from derive.calculus.stable.values import constant_value, rounded, true_value
from derive.language import functions as f
from derive.language.quantities import Expr, Quantity, quantities, subexpressions

_SIZES = (1e-9, 1e-3, 0.04, 0.6, 5.0, 20.0, 40.0, 100.0, 400.0, 700.0, 780.0)
_EDGES = (0.0, *_SIZES, *(-size for size in _SIZES))
_DATA = (0.0, 1.0, 0.3, 2.5, -1.0, 7.0)
_ORDINARY = (0.37, 0.81, 1.43, 2.19, -0.57)
_MOST_POINTS = 160
# exp(700*u) loses 9 bits to the rounding of its argument, and no form can help that.
_TOLERANCE = 4e-13
_ALL_BITS = 53.0
_CANCELLATION = 2.0**-5
_TINY, _HUGE = 1e-300, 1e307


def _within(symbol: Quantity, values: tuple[float, ...]) -> tuple[float, ...]:
    if symbol.default is not None:
        return symbol.default, symbol.default * 1.137 + 0.011  # The second rounds.
    if symbol.values:
        return symbol.values[: len(_DATA)]
    inside = tuple(v for v in values if symbol.low <= v <= symbol.high)
    if len(inside) > 1:
        return inside
    edge, side = (symbol.low, 1) if symbol.low > -inf else (symbol.high, -1)
    room = min(symbol.high - symbol.low, 3.0)
    return tuple(edge + side * room * share for share in (0.19, 0.43, 0.88))


@lru_cache(1024)
def _points(symbols: tuple[Quantity, ...]) -> list[dict[Quantity, float]]:
    """Take each active symbol to its edges in turn, against each special datum."""
    draw = random.Random(0)  # `random()` is promised to be the same in every Python.
    active = [s for s in symbols if s.active] or [s for s in symbols if s.rows][:1]
    data = [s for s in symbols if s.rows and s not in active]
    menus = {
        # No two symbols share an ordinary value, lest they cancel by chance.
        s: _within(s, _DATA if s in data else tuple(v + i / 71 for v in _ORDINARY))
        for i, s in enumerate(symbols)
    }
    fixed: list[dict[Quantity, float]] = [
        {symbol: edge} | dict(zip(data, datum, strict=False))
        for symbol in active
        for edge in _within(symbol, _EDGES)
        for datum in product(*(menus[s] for s in data[:1]))
    ]
    # Zeros make the NaNs, so no point that has one of these is left out.
    fixed.sort(key=lambda point: (point[next(iter(point))] != 0, draw.random()))
    special = [{s: v} for s in data for v in (0.0, 1.0) if v in menus[s]]
    zeros = {s: 0.0 for s in data if 0.0 in menus[s]}
    fixed = (3 * [*special, zeros] if len(symbols) > 2 else []) + fixed
    return [
        {s: menus[s][int(draw.random() * len(menus[s]))] for s in symbols} | point
        for point in fixed[:_MOST_POINTS] or [{}]
    ]


class Measure:
    """Compares forms of one expression with its exact value."""

    def __init__(
        self, expr: Expr, points: list[dict[Quantity, float]] | None = None
    ) -> None:
        self.expr = expr
        symbols = tuple(sorted(quantities(expr), key=lambda q: q.name))
        self.points = points or _points(symbols)
        self._floats: dict[Expr, tuple[Any, Any]] = {}
        self._truths: dict[int, float] = {}

    def floats(self, form: Expr) -> Any:
        """Return what floats make of a form, at each point."""
        return self._evaluate(ordered(form))[0]

    def doubts(self, form: Expr) -> Any:
        """Say at which points some step overflows, underflows or cancels."""
        return self._evaluate(ordered(form))[1]

    def losses(self, form: Expr) -> dict[int, float]:
        """Return the bits lost beyond the tolerance, for each point that loses any."""
        values, lost = self.floats(form), {}
        # The exact value is dear, and a point without doubts cannot be far off.
        for i in np.flatnonzero(self.doubts(form)).tolist():
            if i not in self._truths:
                self._truths[i] = true_value(self.expr, self.points[i])
            if bits := _bits_lost(float(values[i]), self._truths[i]):
                lost[i] = bits
        return lost

    def ruined(self, form: Expr) -> set[int]:
        """Return the points at which a form has no digit right."""
        return {i for i, bits in self.losses(form).items() if bits >= _ALL_BITS}

    def sources_of_nan(self, form: Expr, at: list[int]) -> int:
        """Count the steps that make a NaN: mending one of several is progress too."""
        count = 0
        for part in subexpressions(ordered(form)):
            if isinstance(part, Arithmetic) and not is_constant(part):
                born = np.isnan(self._evaluate(part)[0])
                for arg in part.args:
                    born &= ~np.isnan(self._evaluate(arg)[0])
                count += int(born[at].sum())
        return count

    def _evaluate(self, part: Expr) -> tuple[Any, Any]:
        if part not in self._floats:
            with np.errstate(all="ignore"):
                self._floats[part] = self._step(part)
        return self._floats[part]

    def _step(self, part: Expr) -> tuple[Any, Any]:
        clear = np.zeros(len(self.points), dtype=bool)
        if isinstance(part, Quantity):
            return np.array([point[part] for point in self.points]), clear
        if is_constant(part):
            return np.full(len(self.points), constant_value(part)), clear
        args, doubts = zip(*map(self._evaluate, part.args), strict=True)
        value = rounded(part, args)
        if isinstance(part, f.where):
            return value, doubts[0] | np.where(args[0], *doubts[1:])
        sizes = np.abs(args)
        doubt = np.any(doubts, axis=0) | ~np.isfinite(value)
        inexact = any(arg.args for arg in part.args)
        if isinstance(part, Arithmetic) and part.sign in ("+", "-"):
            return value, doubt | (
                inexact & (abs(value) < _CANCELLATION * sizes.max(0))
            )
        if isinstance(part, f.log) and inexact:
            doubt |= abs(value) < _CANCELLATION
        if isinstance(part, f.log1p) and inexact:
            doubt |= 1 + args[0] < _CANCELLATION
        if not (isinstance(part, f.Pointwise) and part.entry.exact):
            doubt |= (abs(value) < _TINY) & (sizes.min(0) > 0)
        return value, doubt


def _bits_lost(value: float, truth: float) -> float:
    if not abs(truth) < _HUGE or (abs(truth) < _TINY and abs(value) < _TINY):
        return 0.0
    error = abs(value - truth) / max(abs(truth), _TINY)
    if not error < 0.1:  # A wrong number is no better than NaN.
        return _ALL_BITS
    return round(log2(error / _TOLERANCE) + 2, 1) if error > _TOLERANCE else 0.0


def cost(form: Expr) -> int:
    """Estimate the time of a form, in multiplications."""
    return sum(
        part.entry.cost if isinstance(part, f.Pointwise) else 1
        for part in subexpressions(ordered(form))
        if part.args and not is_constant(part)
    )


def differ(a: Expr, b: Expr) -> bool:
    """Say whether two expressions plainly differ at some point."""
    symbols = dict.fromkeys(quantities(a) + quantities(b))
    for point in _points(tuple(symbols))[:24] if a != b else ():
        first, second = true_value(a, point), true_value(b, point)
        if abs(first - second) > 1e-9 * (abs(first) + abs(second)) + _TINY:
            return True
    return False


def keeps_digits(expr: Expr, form: Expr) -> bool:
    """Say whether another form of an expression measures no less accurate."""
    measure = Measure(expr)
    return sum(measure.losses(form).values()) <= sum(measure.losses(expr).values())
