"""Descent by row in Python's floats, which are far quicker than NumPy's scalars."""

from collections.abc import Callable, Iterator, Sequence
from math import isfinite, isnan
from typing import Any

import numpy as np


def sign(u: float) -> float:
    return 1.0 if u > 0 else -1.0 if u < 0 else u


def maximum(a: float, b: float) -> float:
    return a if a > b or isnan(a) else b


def minimum(a: float, b: float) -> float:
    return a if a < b or isnan(a) else b


def times(a: float, b: float) -> float:
    return a * b if a and b else 0.0


def finite(factor: float) -> float:
    return factor if isfinite(factor) else 0.0


def series(t: float, coefficients: Sequence[float]) -> float:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * t + coefficient
    return total


def each_row(visit: Any, *columns: Any) -> Iterator[tuple[Any, ...]]:
    """Yield the values in each row to visit: floats, and arrays for vectors."""
    picked = (column.T.take(visit, axis=0) for column in columns)
    return zip(*(c.tolist() if c.ndim == 1 else c for c in picked), strict=True)


def by_row(descend: Any, sums: Any, parameters: int) -> Callable[..., Any]:
    """Make a kernel of a loop on floats, with `sums` to take over where it raises.

    Python raises where NumPy gives an infinity, from which a formula may well come
    back, as 1/(1 + exp(800)) does.
    """

    def kernel(*args: Any) -> Any:
        try:
            return descend(*args)
        except (ArithmeticError, ValueError):
            *rest, visit, rate = args[parameters:]
        values = args[:parameters]
        for row in visit:
            data = (a[..., row : row + 1] if np.ndim(a) else a for a in rest)
            _, *gradient = sums(*values, *data)
            values = tuple(v - rate * g for v, g in zip(values, gradient, strict=True))
        return values

    return kernel
