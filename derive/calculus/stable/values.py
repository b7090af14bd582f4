"""The exact value of a pointwise expression, or its limit."""

import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from math import nan
from typing import Any, NamedTuple

import sympy

from derive.language import functions as f
from derive.language.precision import Arithmetic, Undefined, context, settle
from derive.language.quantities import MEMO, Expr, Quantity, subexpressions

Point = Mapping[Quantity, Any]
_MOST_BITS = 1600  # Enough to subtract two numbers that agree to 300 digits.
_MOST_BITS_IF_SPECIAL = 256
_LIMIT_BITS = 512  # A second derivative of 0/0 cancels three times the bits of a nudge.


class _Step(NamedTuple):
    """A part of an expression, with its arguments' places in the list of steps.

    Attributes:
        nudged: The arguments that stand for a small number where they are 0.
    """

    part: Expr
    places: tuple[int, ...]
    nudged: tuple[int, ...]


@lru_cache(MEMO)
def _steps(expr: Expr) -> list[_Step]:
    parts = subexpressions(expr)
    place = {part: i for i, part in enumerate(parts)}

    def step(part: Expr) -> _Step:
        plain = part.is_Add or (isinstance(part, f.Pointwise) and part.entry.exact)
        flat = (*f.CONDITIONS, f.step, f.sign, f.where)  # These are 0 all around.
        nudged = (arg for arg in part.args if not (plain or isinstance(arg, flat)))
        places = tuple(place[arg] for arg in part.args)
        return _Step(part, places, tuple(place[arg] for arg in nudged))

    return list(map(step, parts))


def exact(expr: Expr, point: Point, arithmetic: Arithmetic, nudge: Any = 0) -> Any:
    """Evaluate in mpmath; NaN where undefined.

    With `nudge`, a factor or an argument that is 0 is taken for that much instead.
    """
    mp = arithmetic.mp
    values: list[Any] = []  # None where undefined
    zeros: dict[int, Any] = {}

    def beside_zero(place: int) -> Any:
        # Each zero is approached at a pace of its own, so that x/(x + k) has no limit.
        return zeros.setdefault(place, nudge * (1 - mp.mag(nudge) * len(zeros) / 64))

    for part, places, nudged in _steps(expr):
        args = [values[i] for i in places]
        for k, i in enumerate(places) if nudge else ():
            if i in nudged and args[k] is not None and not args[k]:
                args[k] = beside_zero(i)
        try:
            if isinstance(part, Quantity):
                value = _number(point[part], arithmetic.bits)
            elif isinstance(part, f.where) and args[0] is not None:
                value = args[1 if args[0] else 2]
            elif any(arg is None for arg in args):
                value = None
            elif nudge and isinstance(part, f.log1p) and args[0] == -1:
                value = mp.log(nudge)
            else:
                value = applied(part, args, arithmetic)
        except Undefined:
            value = None
        values.append(value)
    return mp.nan if values[-1] is None else values[-1]


@lru_cache(MEMO)
def _number(value: Any, bits: int) -> Any:
    return context(bits).mpf(value)


def applied(part: Expr, args: Sequence[Any], arithmetic: Arithmetic) -> Any:
    """Return a constant, or the result of an expression's outermost operation."""
    if part.is_Mul or isinstance(part, f.times):
        return arithmetic.real(reduce(operator.mul, args))
    if part.is_Add:
        return reduce(arithmetic.add, args)
    if part.is_Rational:
        whole = _number(part.p, arithmetic.bits)
        return whole if part.q == 1 else whole / part.q
    if part.is_Pow:
        return arithmetic.power(*args)
    if isinstance(part, f.Pointwise):
        return arithmetic.call(part.entry, *args)
    if part is sympy.pi:
        return +arithmetic.mp.pi
    raise Undefined


@lru_cache(MEMO)
def _is_special(expr: Expr) -> bool:
    """Say whether mpmath takes long over an expression in high precision."""
    parts = subexpressions(expr)
    functions = (p for p in parts if isinstance(p, f.Pointwise))
    return any(each.entry.is_special for each in functions)


def true_value(expr: Expr, point: Point) -> float:
    """Round the exact value to a float. At 0·log 0 and its like, take the limit."""
    first = exact(expr, point, Arithmetic(128))
    if context(128).isfinite(first):
        bits = _MOST_BITS_IF_SPECIAL if _is_special(expr) else _MOST_BITS
        [value] = settle(
            lambda a: [first if a.bits == 128 else exact(expr, point, a)], bits
        )
        return nan if value is None else float(value)
    arithmetic = Arithmetic(_MOST_BITS_IF_SPECIAL if _is_special(expr) else _LIMIT_BITS)
    near = exact(expr, point, arithmetic, arithmetic.mp.ldexp(1, -70))
    if not arithmetic.mp.isfinite(near):
        return nan
    nearer = exact(expr, point, arithmetic, arithmetic.mp.ldexp(1, -140))
    if abs(near - nearer) <= 1e-15 * abs(near):
        return float(nearer)
    return 0.0 if abs(nearer) < abs(near) / 256 else nan


@lru_cache(MEMO)
def constant_value(expr: Expr) -> float:
    if expr.is_Rational:
        return float(context(128).mpf(expr.p) / expr.q)
    first = exact(expr, {}, Arithmetic(128))
    return true_value(expr, {}) if context(128).isfinite(first) else float(first)
