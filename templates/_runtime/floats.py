"""Descent by row in Python's floats, which are far quicker than NumPy's scalars."""

from collections.abc import Callable, Generator, Iterator, Sequence
from math import isfinite, isnan
from typing import Any

import numpy as np

# Each row costs a product for every row before it in its group, and each group three
# calls of NumPy. At this size the two take about as long.
_GROUP = 8
_EARLIER = np.flatnonzero(np.tri(_GROUP, k=-1))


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


def products(w: Any, column: Any, visit: Any) -> Generator[float, float, None]:
    """Yield w @ x for each row x, and when sent a step, take step * x from w.

    A step changes a later row's product by step * (x @ later), so w itself need only
    be read and changed once for each group of rows.
    """
    spare = -len(visit) % _GROUP
    rows = column.T.take(np.concatenate([visit, np.zeros(spare, np.intp)]), axis=0)
    groups = rows.reshape(-1, _GROUP, len(w))
    squares = (groups @ groups.swapaxes(1, 2)).reshape(len(groups), -1)
    overlap = iter(squares.take(_EARLIER, axis=1).ravel().tolist()).__next__
    for group in (*groups[:-1], groups[-1, : _GROUP - spare]):
        steps: list[float] = []
        for product in group.dot(w).tolist():
            for step in steps:
                product -= step * overlap()
            steps.append((yield product))
        w -= np.array(steps).dot(group)
    yield 0.0  # the answer to the last step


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
