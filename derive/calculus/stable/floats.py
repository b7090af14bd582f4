"""What floats make of an expression, and an estimate of how far off that is.

Functions are rounded from mpmath, so that no choice depends on the machine's libm.
The estimate is Wilkinson's running error bound. It is cheap, and says where the exact
value, which is dear, is worth computing.
"""

import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf, isnan, nan
from typing import Any, NamedTuple

import numpy as np

from derive.calculus.ordering import Arithmetic, is_constant, ordered
from derive.calculus.stable.values import constant_value
from derive.language import functions as f
from derive.language.precision import context
from derive.language.quantities import MEMO, Expr, Quantity

TINY, HUGE = 1e-300, 1e307  # Between these, a float has all its digits.
_ROUNDING, _UNDERFLOW = 2.0**-53, 5e-324
_TRUSTED = 1e-13  # A result whose estimated error is within this share is not doubted.
_MOST_KEPT = 5_000  # results, of about 3 kB each
_OPERATORS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "sqrt": np.sqrt,
}


class Rounded(NamedTuple):
    """A part's result at each point.

    Attributes:
        error: An estimate of the absolute error; NaN or infinite, if there is none.
        undefined: The point lies plainly outside the domain of some step.
        nans: The steps so far that make a NaN of numbers, and where.
    """

    value: Any
    error: Any
    undefined: Any
    nans: Mapping[Expr, Any]

    @property
    def doubtful(self) -> Any:
        return ~np.isfinite(self.value) | ~(
            self.error <= np.maximum(_TRUSTED * abs(self.value), _TRUSTED * TINY)
        )

    def may_improve_on(self, other: "Rounded", at: list[int]) -> bool:
        """Say whether this has another value at some points, or fewer steps to NaN."""
        changed = ~np.isnan(self.value[at]) & (self.value[at] != other.value[at])
        return bool(changed.any()) or self.nans_at(at) < other.nans_at(at)

    def nans_at(self, at: list[int]) -> int:
        return sum(int(born[at].sum()) for born in self.nans.values())


class Floats:
    """Evaluates expressions at some points, each part once, in the code's order."""

    def __init__(self, points: Sequence[Mapping[Quantity, float]]) -> None:
        self.points = points
        self._known: dict[Expr, Rounded] = {}
        self._zeros = np.zeros(len(points))

    def of(self, expr: Expr) -> Rounded:
        if len(self._known) > _MOST_KEPT:
            self._known.clear()
        with np.errstate(all="ignore"):
            return self._part(ordered(expr))

    def _part(self, part: Expr) -> Rounded:
        if (known := self._known.get(part)) is None:
            known = self._known[part] = self._step(part)
        return known

    def _step(self, part: Expr) -> Rounded:
        if isinstance(part, Quantity):
            value = np.array([point[part] for point in self.points])
            return Rounded(value, self._zeros, self._zeros > 0, {})
        if is_constant(part):
            value = self._zeros + constant_value(part)
            exact = part.is_Rational and part.q & (part.q - 1) == 0
            return Rounded(
                value, abs(value) * _ROUNDING * (not exact), self._zeros > 0, {}
            )
        args = [self._part(arg) for arg in part.args]
        values, errors, outside, earlier = zip(*args, strict=True)
        value = _rounded(part, values)
        nans = {step: at for each in earlier for step, at in each.items()}
        if isinstance(part, f.where):
            error = np.where(values[0], *errors[1:])
            undefined = np.where(values[0], *outside[1:]) | outside[0]
            return Rounded(value, error, undefined, nans)
        undefined = np.logical_or.reduce(outside)
        if (born := np.isnan(value)).any():
            born &= ~np.isnan(values).any(0)
            undefined |= born & (np.array(errors) < np.abs(values)).all(0)
            if isinstance(part, Arithmetic) and born.any():
                nans[part] = born
        return Rounded(value, _error(part, value, values, errors), undefined, nans)


def _error(part: Expr, value: Any, args: Sequence[Any], errors: Sequence[Any]) -> Any:
    """Estimate a step's error: its own rounding, and what its arguments bring."""
    sign = part.sign if isinstance(part, Arithmetic) else None
    a, b, size = args[0], args[-1], abs(value)
    if sign == "neg" or isinstance(part, f.absolute):
        return errors[0]
    if sign in ("+", "-"):
        b = b if sign == "+" else -b
        return (
            errors[0] + errors[1] + np.maximum(abs(value - a - b), abs(value - b - a))
        )
    if isinstance(part, (*f.CONDITIONS, f.sign)):
        gap = abs(a - b) if len(args) > 1 else abs(a)
        return np.where((gap > sum(errors)) | (sum(errors) == 0), 0.0, nan)
    if isinstance(part, f.maximum | f.minimum | f.larger):
        return np.where(value == a, errors[0], errors[1])
    if sign == "*" or isinstance(part, f.times):
        carried = abs(a) * errors[1] + (abs(b) + errors[1]) * errors[0]
        own = (size * _ROUNDING + _UNDERFLOW) * ((a != 0) & (b != 0) & (size != 1))
        wins = ((a == 0) & (errors[0] == 0)) | ((b == 0) & (errors[1] == 0))
        return np.where(wins, 0.0, carried + own)
    if sign == "/":
        carried = (errors[0] + size * errors[1]) / abs(b)
        carried = np.where(np.isinf(b), (abs(a) + errors[0]) / HUGE, carried)
    elif isinstance(part, f.exp | f.expm1):
        slope = size if isinstance(part, f.exp) else value + 1
        carried = np.where(a == -inf, 0.0, slope * errors[0])
    elif isinstance(part, f.log | f.log1p):
        carried = errors[0] / abs(a + isinstance(part, f.log1p))
    else:  # No form mends a function's own conditioning, so that is left out.
        pairs = zip(args, errors, strict=True)
        carried = sum(np.where(e == 0, 0, size * (e / abs(u))) for u, e in pairs)
        if sign == "**":
            carried *= np.maximum(abs(b), 1)
    at_root = (a == 0) | isinstance(part, f.log)
    return carried + size * _ROUNDING + _UNDERFLOW * ~at_root


def _rounded(operation: Expr, args: Sequence[Any]) -> Any:
    """Apply one operation of an ordered expression to arrays of floats."""
    if isinstance(operation, Arithmetic) and operation.sign != "**":
        return _OPERATORS[operation.sign](*args)
    if isinstance(operation, f.where):
        return np.where(*args)
    if isinstance(operation, f.series):
        return operation.entry.reference(None, *args)
    if isinstance(operation, Arithmetic) and operation.args[1] == 2:
        return args[0] * args[0]
    rows = zip(*(arg.tolist() for arg in args), strict=True)
    return np.array([_from_mpmath(operation.func, *row) for row in rows])


@lru_cache(4 * MEMO)
def _from_mpmath(function: Any, *args: float) -> float:
    mp = context(64)
    if function is f.times or function in f.CONDITIONS:
        return float(function.entry.reference(mp, *args))
    if any(map(isnan, args)):
        return nan
    numbers = [mp.mpf(arg) for arg in args]
    try:
        if issubclass(function, Arithmetic):
            value = inf if args[0] == 0 and args[1] < 0 else numbers[0] ** numbers[1]
        elif function.entry.excludes(*args):
            return nan
        else:
            value = function.entry.reference(mp, *numbers)
        return float(value)
    except (TypeError, ValueError, ArithmeticError):
        return nan
