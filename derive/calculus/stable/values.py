"""The value of a pointwise expression: exactly, and as floats would have it.

Functions are rounded from mpmath, so that no choice depends on the machine's libm.
"""

import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from math import inf, isnan, nan
from typing import Any

import numpy as np
import sympy

from derive.calculus.ordering import Arithmetic as FloatOperation
from derive.language import functions as f
from derive.language.precision import Arithmetic, Undefined, context, settle
from derive.language.quantities import MEMO, Expr, Quantity

Point = Mapping[Quantity, Any]
_MOST_BITS = 1600  # Enough to subtract two numbers that agree to 300 digits.
_MOST_BITS_IF_SLOW = 256
_OPERATORS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "sqrt": np.sqrt,
}


def exact(expr: Expr, point: Point, arithmetic: Arithmetic, nudge: Any = 0) -> Any:
    """Evaluate in mpmath; NaN where undefined.

    With `nudge`, a factor or an argument that is 0 is taken for that much instead,
    unless it is a comparison or another function that is 0 all around.
    """
    mp, known = arithmetic.mp, {}
    zeros: dict[Expr, int] = {}

    def operand(part: Expr) -> Any:
        number = value(part)
        flat = isinstance(part, (*f.CONDITIONS, f.step, f.sign, f.where))
        if not nudge or number != 0 or flat:
            return number
        # Each zero is approached at a pace of its own, so that x/(x + k) has no limit.
        return nudge * (1 - mp.mag(nudge) * zeros.setdefault(part, len(zeros)) / 64)

    def compute(part: Expr) -> Any:
        if isinstance(part, Quantity):
            return mp.mpf(point[part])
        if part.is_Rational:
            return mp.mpf(part.p) / part.q
        if not part.args:
            return +mp.pi if part is sympy.pi else mp.nan
        if isinstance(part, f.where):
            test = value(part.args[0])
            return test if mp.isnan(test) else value(part.args[1 if test else 2])
        plain = part.is_Add or (isinstance(part, f.Pointwise) and part.entry.exact)
        args = [value(arg) if plain else operand(arg) for arg in part.args]
        if any(map(mp.isnan, args)):
            return mp.nan
        if nudge and isinstance(part, f.log1p) and args[0] == -1:
            return mp.log(nudge)
        if part.is_Add:
            return reduce(arithmetic.add, args)
        if part.is_Mul or isinstance(part, f.times):
            return reduce(operator.mul, args)
        return (
            arithmetic.power(*args)
            if part.is_Pow
            else arithmetic.call(part.entry, *args)
        )

    def value(part: Expr) -> Any:
        if part not in known:
            try:
                known[part] = compute(part)
            except Undefined:
                known[part] = mp.nan
        return known[part]

    return value(expr)


def is_slow(expr: Expr) -> bool:
    """Say whether mpmath takes long over an expression in high precision."""
    return any(function.entry.is_slow for function in expr.atoms(f.Pointwise))


def true_value(expr: Expr, point: Point) -> float:
    """Round the exact value to a float. At 0·log 0 and its like, take the limit."""
    first = exact(expr, point, Arithmetic(128))
    if context(128).isfinite(first):
        bits = _MOST_BITS_IF_SLOW if is_slow(expr) else _MOST_BITS
        [value] = settle(
            lambda a: [first if a.bits == 128 else exact(expr, point, a)], bits
        )
        return nan if value is None else float(value)
    arithmetic = Arithmetic(_MOST_BITS_IF_SLOW if is_slow(expr) else 768)
    near = exact(expr, point, arithmetic, arithmetic.mp.ldexp(1, -100))
    if not arithmetic.mp.isfinite(near):
        return nan
    nearer = exact(expr, point, arithmetic, arithmetic.mp.ldexp(1, -200))
    if abs(near - nearer) <= 1e-15 * abs(near):
        return float(nearer)
    return 0.0 if abs(nearer) < abs(near) / 256 else nan


@lru_cache(MEMO)
def constant_value(expr: Expr) -> float:
    if expr.is_Rational:
        return float(context(128).mpf(expr.p) / expr.q)
    first = exact(expr, {}, Arithmetic(128))
    return true_value(expr, {}) if context(128).isfinite(first) else float(first)


def rounded(operation: Expr, args: Sequence[Any]) -> Any:
    """Apply one operation of an ordered expression to arrays of floats."""
    if isinstance(operation, FloatOperation) and operation.sign != "**":
        return _OPERATORS[operation.sign](*args)
    if isinstance(operation, f.where):
        return np.where(*args)
    if isinstance(operation, f.series):
        return operation.entry.reference(None, *args)
    if isinstance(operation, FloatOperation) and operation.args[1] == 2:
        return args[0] * args[0]
    rows = zip(*(arg.tolist() for arg in args), strict=True)
    return np.array([_rounded(operation.func, *row) for row in rows])


@lru_cache(4 * MEMO)
def _rounded(function: Any, *args: float) -> float:
    mp = context(64)
    if function is f.times or function in f.CONDITIONS:
        return float(function.entry.reference(mp, *args))
    if any(map(isnan, args)):
        return nan
    numbers = [mp.mpf(arg) for arg in args]
    try:
        if issubclass(function, FloatOperation):
            value = inf if args[0] == 0 and args[1] < 0 else numbers[0] ** numbers[1]
        elif function.entry.excludes(*args):
            return nan
        else:
            value = function.entry.reference(mp, *numbers)
        return float(value)
    except (TypeError, ValueError, ArithmeticError):
        return nan
