"""Some rows, and the values of the problem's formulas on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan, prod
from typing import Any

import numpy as np

from derive.check.space import Array, Point, Space
from derive.language import Problem
from derive.language.precision import Arithmetic
from derive.language.quantities import Expr, Quantity
from derive.proof import numbers

_MOST_ENTRIES = 256  # of one parameter; only a fixed size has more


@dataclass(frozen=True)
class Batch:
    """Points that share their parameters, repeated in turn to make `count` rows.

    Attributes:
        problem: The space's problem, with its linear predictors named.
        count: None to give the first point alone, with no axis of rows.
        numbered: Give a one-hot class as its number, as an index of `p[g]` is given.
    """

    problem: Problem
    space: Space
    points: Sequence[Point]
    count: int | None
    arithmetic: Arithmetic | None = None
    numbered: bool = False

    def changed(self, name: str, values: Sequence[Any]) -> "Batch":
        """Give a variable these values, in turn."""
        points = [
            point | {name: np.array(values[i % len(values)], float)}
            for i, point in enumerate(self.points)
        ]
        return replace(self, points=points)

    def shape(self, symbol: Quantity) -> tuple[int, ...]:
        return tuple(self._sizes[axis] for axis in symbol.axes)

    def entries(self, symbol: Quantity) -> Array:
        """Choose the flat indices at which to compare: all, or an even spread."""
        size = prod(self.shape(symbol))
        return np.linspace(0, size - 1, min(size, _MOST_ENTRIES)).round().astype(int)

    def argument(self, name: str) -> Any:
        """Return a fresh copy of a variable or a step, as the user's code takes it."""
        symbol = self.problem.symbols[name]
        if name in self.space.sizes and symbol.role == "constant":
            return self.space.sizes[name]
        if name in self.space.variables:
            values = np.array([point[name] for point in self._as_read])
        else:
            shape = self.shape(symbol)
            values = self._values(symbol, list(np.ndindex(shape))).reshape(-1, *shape)
        variable = self.space.variables.get(name)
        if variable and variable.one_hot and (variable.index or self.numbered):
            values = values.argmax(axis=1)
        return values[self._rows] if symbol.rows and self.count else values[0]

    def by_row(self, expr: Expr, symbol: Quantity) -> Array:
        """Evaluate a derivative by a parameter, for each row and chosen entry."""
        places = [self.place(symbol, entry) for entry in self.entries(symbol)]
        return self._values(expr, places)[self._rows]

    def mean(self, expr: Expr, symbol: Quantity) -> Array:
        return np.asarray(self.by_row(expr, symbol).mean(axis=0))

    def place(self, symbol: Quantity, entry: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(entry, self.shape(symbol))))

    @cached_property
    def exact(self) -> list[numbers.Numbers]:
        """The values at each point, in high precision."""
        definitions = {step.symbol: step.expr for step in self.problem.steps}
        symbols = [each.symbol for each in self.problem.variables]
        return [
            numbers.Numbers(
                definitions,
                numbers.Point({q: point[q.name] for q in symbols}, self._sizes),
                self.arithmetic,
            )
            for point in self._as_read
        ]

    @cached_property
    def _as_read(self) -> list[Point]:
        """The points, with each symmetric matrix as a formula reads it."""
        names = [each.name for each in self.problem.variables if each.symbol.symmetric]
        return [
            point | {name: (point[name] + point[name].T) / 2 for name in names}
            for point in self.points
        ]

    @property
    def _rows(self) -> Array:
        return np.arange(self.count or 1) % len(self.points)

    @cached_property
    def _sizes(self) -> dict[str | int, int]:
        symbols = (each.symbol for each in self.problem.variables)
        fixed = {a: a for q in symbols for a in q.axes if isinstance(a, int)}
        return dict([*fixed.items(), *self.space.sizes.items()])

    def _values(self, expr: Expr, places: Sequence[tuple[int, ...]]) -> Array:
        found = ((each.at(expr, place) for place in places) for each in self.exact)
        return np.array([[nan if v is None else float(v) for v in r] for r in found])
