"""The two sides of a claim at a point, in high precision."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from derive.calculus.stable.values import applied
from derive.language import functions as f
from derive.language.differences import central_differences
from derive.language.precision import Arithmetic, Undefined, settle
from derive.language.quantities import Expr, Quantity, Shape
from derive.language.reference import Evaluation, flatten
from derive.proof.claims import Claim
from derive.proof.entries import NumericEntries, Parts, Place

_BITS, _MOST_BITS = 256, 1600
_ROUNDING = 2.0**-180


@dataclass(frozen=True)
class Point:
    """A float, or an array of them, for each variable; and the length of each axis."""

    values: Mapping[Quantity, Any]
    sizes: Mapping[str | int, int]

    def places(self, axes: Shape) -> Iterator[Place]:
        return product(*(range(self.sizes[axis]) for axis in axes))


class Numbers(NumericEntries):
    """The entries of expressions at a point."""

    def __init__(
        self,
        definitions: Mapping[Quantity, Expr],
        point: Point,
        arithmetic: Arithmetic | None = None,
    ) -> None:
        super().__init__(definitions)
        self.point, self.arithmetic = point, arithmetic or Arithmetic(_BITS)

    def at(self, expr: Expr, place: Place = ()) -> Any:
        """Return an entry, or None where it is undefined."""
        try:
            value = self.entry(expr, place)
        except Undefined:
            return None
        return value if self.arithmetic.mp.isfinite(value) else None

    def length(self, axis: str | int) -> int:
        return self.point.sizes[axis]

    def variable(self, symbol: Quantity, place: Place) -> Any:
        return self.arithmetic.number(
            np.asarray(self.point.values[symbol])[place].item()
        )

    def multiply(self, a: Any, b: Any) -> Any:
        return a * b

    def total(
        self, axis: str | int, place: Place, parts: Callable[[Any], Parts]
    ) -> Any:
        terms = (self.product(parts(k)) for k in range(self.point.sizes[axis]))
        return reduce(self.arithmetic.add, terms)

    def pointwise(self, expr: Expr, place: Place) -> Any:
        a = self.arithmetic
        if isinstance(expr, f.where):
            return self.entry(
                expr.args[1 + (not self.entry(expr.args[0], place))], place
            )
        args = [self.entry(arg, place) for arg in expr.args]
        if isinstance(expr, f.CONDITIONS):  # As data do, `y == 0.3` means the float.
            pairs = zip(expr.args, args, strict=True)
            args = [a.number(float(v)) if arg.is_Rational else v for arg, v in pairs]
        return applied(expr, args, a)


def close(a: Any, b: Any) -> bool:
    """Say whether two entries are defined, and equal but for rounding."""
    if a is None or b is None:
        return False
    return bool(abs(a - b) <= _ROUNDING * max(abs(a), abs(b), 2.0**-40))


def _by_name(claim: Claim, numbers: Numbers) -> dict[str, Any]:
    values = {q.name: value.tolist() for q, value in numbers.point.values.items()}
    for symbol, expr in claim.given.items():
        shape = [numbers.length(axis) for axis in symbol.axes]
        found = (numbers.at(expr, place) for place in numbers.point.places(symbol.axes))
        entries = [numbers.arithmetic.mp.nan if x is None else x for x in found]
        values[symbol.name] = np.array(entries, object).reshape(shape)[()]
    return values


def defined_as_typed(claim: Claim, point: Point) -> bool:
    numbers = Numbers(claim.definitions, point)
    evaluation = Evaluation(claim.problem, _by_name(claim, numbers), numbers.arithmetic)
    return _finite(numbers.arithmetic, *flatten(evaluation.value(claim.formula.tree)))


def settled_sides(claim: Claim, point: Point, place: Place) -> tuple[Any, Any, Any]:
    """Return the truth, the claim and their difference, each None if undefined.

    Both sides are taken as typed, and the derivative is a finite difference, so this
    shares no differentiation or algebra with what it confirms.
    """

    def compute(a: Arithmetic) -> list[Any]:
        numbers = Numbers(claim.definitions, point, a)
        values = _by_name(claim, numbers)
        right = Evaluation(claim.problem, values, a).value(claim.formula.tree)
        right = _entry(right, place)
        if claim.of is None:
            truth = numbers.at(claim.truth, place)
            on_kink = claim.derived and _is_on_kink(
                Evaluation(claim.problem, values, a)
            )
            truth = a.mp.nan if truth is None or on_kink else truth
        else:
            truth = _slope(claim, values, a, place, [], list(claim.by))
        if claim.update:
            start = numbers.entry(claim.by[0], place)
            truth = start - values["learning_rate"] * truth
        return [
            truth,
            right,
            a.add(truth, -right) if _finite(a, truth, right) else a.mp.nan,
        ]

    truth, right, gap = settle(compute, _MOST_BITS)
    return truth, right, gap


def _is_on_kink(evaluation: Evaluation) -> bool:
    evaluation.error()
    return 0 in evaluation.branches


def _finite(a: Arithmetic, *values: Any) -> bool:
    return all(map(a.mp.isfinite, values))


def _entry(value: Any, place: Place) -> Any:
    return value[place[len(place) - value.ndim :]] if np.ndim(value) else value


Nudge = tuple[str, Place, Any]


class _Nudged(Evaluation):
    """An evaluation in which some entries of variables or steps are moved a little."""

    nudges: list[Nudge]

    def named(self, name: str) -> Any:
        value = super().named(name)
        for moved, place, distance in self.nudges:
            if moved == name:
                value = np.array(value, dtype=object)
                value[place] += distance
                value = value[()]
        return value


def _slope(
    claim: Claim,
    values: Mapping[str, Any],
    a: Arithmetic,
    place: Place,
    nudges: list[Nudge],
    by: list[Quantity],
) -> Any:
    """Return a central difference; NaN on a kink, where the two sides disagree."""
    if not by:
        evaluation = _Nudged(claim.problem, values, a)
        evaluation.nudges = nudges
        assert claim.of
        if claim.of.role == "error":
            return evaluation.error()
        return _entry(evaluation.named(claim.of.name), place)
    *others, last = by
    cut, h = len(place) - len(last.axes), a.mp.ldexp(1, -a.bits // 4)

    def moved(distance: Any) -> Any:
        nudge = last.name, place[cut:], distance
        return _slope(claim, values, a, place[:cut], [*nudges, nudge], others)

    middle, slope, curvature = central_differences(moved, a)
    if not _finite(a, middle, slope, curvature):
        return a.mp.nan
    if abs(curvature) * h > a.mp.sqrt(h) * (1 + abs(slope)) + h**2 * abs(middle):
        return a.mp.nan
    # A difference of exactly 0 may be an underflow that every precision agrees on.
    return slope + (1 + abs(middle)) * h**3
