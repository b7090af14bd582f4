"""The ordinary and edge points at which the forms of an expression are compared."""

import random
from collections.abc import Iterable
from itertools import product
from math import inf

from derive.language.quantities import Quantity

_SIZES = (1e-9, 1e-3, 0.04, 0.6, 5.0, 20.0, 40.0, 100.0, 400.0, 700.0, 780.0)
_EDGES = (0.0, *_SIZES, *(-size for size in _SIZES))
_DATA = (0.0, 1.0, 0.3, 2.5, -1.0, 7.0)
_ORDINARY = (0.37, 0.81, 1.43, 2.19, -0.57)
_MOST_POINTS, _POINTS_AT_ZERO = 160, 32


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


def trial_points(symbols: Iterable[Quantity]) -> list[dict[Quantity, float]]:
    """Take each active symbol to its edges in turn, against each special datum."""
    symbols = sorted(symbols, key=lambda symbol: symbol.name)
    draw = random.Random(0)  # `random()` is promised to be the same in every Python.
    active = [s for s in symbols if s.active] or [s for s in symbols if s.rows][:1]
    data = [s for s in symbols if s.rows and s not in active]
    menus = {
        s: _within(s, _DATA if s in data else _apart(_ORDINARY, i))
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
    return [_drawn(menus, draw) | point for point in fixed[:_MOST_POINTS] or [{}]]


def points_at_zero(
    datum: Quantity, symbols: Iterable[Quantity]
) -> list[dict[Quantity, float]]:
    """Set a datum to 0, against other data that tie and parameters of either sign."""
    draw, signed = random.Random(0), (0.37, 1.43, -0.57, -2.19)
    menus = {
        s: _within(s, _DATA[:4] if s.role == "data" else _apart(signed, i))
        for i, s in enumerate(symbols)
    }
    return [_drawn(menus, draw) | {datum: 0.0} for _ in range(_POINTS_AT_ZERO)]


def _apart(values: tuple[float, ...], place: int) -> tuple[float, ...]:
    """No two symbols share an ordinary value, lest they cancel by chance."""
    return tuple(value + place / 71 for value in values)


def _drawn(
    menus: dict[Quantity, tuple[float, ...]], draw: random.Random
) -> dict[Quantity, float]:
    return {s: menu[int(draw.random() * len(menu))] for s, menu in menus.items()}
