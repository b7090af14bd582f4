"""An expression → the order in which floats evaluate it.

SymPy sorts sums as it likes, and turns (x - m)/3 into x/3 - m/3. The code and the
measurement of its accuracy both follow the order that is chosen here.
"""

from collections import defaultdict
from functools import lru_cache, reduce
from typing import Any

import sympy

from derive.language import functions as f
from derive.language.quantities import (
    MEMO,
    Expr,
    Operation,
    Quantity,
    Tensor,
    axes_of,
    has_rows,
    is_active,
    quantities,
)

_CHAIN = 12  # Longer sums are added in parts, which bounds the depth of the result.


class Arithmetic(Operation):
    """One operation on floats. `sign` is its operator in Python."""

    sign: str


def _operation(name: str, sign: str) -> Any:
    return type(name, (Arithmetic,), {"sign": sign})


Plus, Minus = _operation("Plus", "+"), _operation("Minus", "-")
Product, Over = _operation("Product", "*"), _operation("Over", "/")
Power, Negative = _operation("Power", "**"), _operation("Negative", "neg")
Root = _operation("Root", "sqrt")


@lru_cache(MEMO)
def is_constant(expr: Expr) -> bool:
    return not quantities(expr) and not expr.has(Tensor)


@lru_cache(MEMO)
def ordered(expr: Expr) -> Expr:
    """Rewrite an expression in `Arithmetic` and functions that have array code.

    A part without symbols stays whole, to be computed once and exactly.
    """
    if isinstance(expr, Quantity) or is_constant(expr):
        return expr
    if expr.is_Add:
        return _residual(expr.args) or _sum(expr.args)
    if expr.is_Mul or expr.is_Pow or isinstance(expr, f.sigmoid):
        return _product(sympy.Mul.make_args(expr))
    if isinstance(expr, f.maximum) and sympy.Add(*expr.args) == 0:
        return ordered(f.absolute(expr.args[0]))
    if isinstance(expr, f.softplus) and _is_tail(expr.args[0]):
        return ordered(f.log1p(f.exp(*expr.args)))
    if isinstance(expr, f.Pointwise) and not expr.entry.array:
        form = expr.entry.computed or expr.entry.definition
        assert form is not None
        return ordered(form(*expr.args))
    return expr.func(*map(ordered, expr.args), evaluate=False)


def _is_tail(expr: Expr) -> bool:
    return isinstance(-expr, f.absolute)


def _rank(expr: Expr) -> tuple[Any, ...]:
    """Put first what is small and cheap, and what is likely to cancel exactly."""
    return len(axes_of(expr)), is_active(expr), has_rows(expr), _is_inexact(expr)


@lru_cache(MEMO)
def _is_inexact(expr: Expr) -> bool:
    rounds = isinstance(expr, f.Pointwise) and not expr.entry.exact
    return rounds or any(map(_is_inexact, expr.args))


def is_target(expr: Expr) -> bool:
    return isinstance(expr, Quantity) and (expr.name, expr.role) == ("y", "data")


def _moves(expr: Expr) -> bool:
    """Say whether an expression changes with the parameters, and not by steps alone."""
    if isinstance(expr, Quantity):
        return expr.active
    return not isinstance(expr, (*f.CONDITIONS, f.sign)) and any(map(_moves, expr.args))


def _residual(terms: tuple[Expr, ...]) -> Expr | None:
    """Add up a prediction before it meets y, lest huge terms swallow y and cancel."""
    moving = sympy.Add(*filter(_moves, terms))
    if not (moving.is_Add and any(is_target(t.as_coeff_Mul()[1]) for t in terms)):
        return None
    sides = moving, sympy.Add(*(term for term in terms if not _moves(term)))
    signs = [side.could_extract_minus_sign() for side in sides]
    pairs = zip(signs, sides, strict=True)
    negative, total = _chain([(n, ordered(-side if n else side)) for n, side in pairs])
    return Negative(total) if negative else total


def _sum(terms: tuple[Expr, ...]) -> Expr:
    constant = sympy.Add(*filter(is_constant, terms))
    groups: dict[Expr, list[tuple[bool, Expr]]] = defaultdict(list)
    for term in sorted((t for t in terms if not is_constant(t)), key=_rank):
        scale, rest = term.as_coeff_Mul()
        groups[abs(scale)].append((bool(scale < 0), rest))
    for scale, members in groups.items():
        inside = constant / scale
        # 2*(x - 3) keeps its exact subtraction; 3*x - 1 has none to keep.
        if (
            inside != 0
            and inside.is_Rational
            and inside == sympy.Rational(float(inside))
        ):
            members.insert(0, (bool(inside < 0), abs(inside)))
            constant = sympy.S.Zero

    parts = []
    if constant != 0:
        negative = constant.could_extract_minus_sign()
        parts.append((negative, -constant if negative else constant))
    for scale, members in groups.items():
        if scale == 1 or len(members) == 1:
            parts += [(negative, ordered(scale * rest)) for negative, rest in members]
        else:
            negative, inner = _chain([(n, ordered(rest)) for n, rest in members])
            parts.append((negative, _scaled(scale, inner)))
    negative, total = _chain(sorted(parts, key=lambda part: _rank(part[1])))
    return Negative(total) if negative else total


def _chain(parts: list[tuple[bool, Expr]]) -> tuple[bool, Expr]:
    """Add signed terms from left to right; return the sign that is left over."""
    if len(parts) > _CHAIN:
        return _chain(
            [_chain(parts[i : i + _CHAIN]) for i in range(0, len(parts), _CHAIN)]
        )
    negative, total = parts[0]
    for minus, term in parts[1:]:
        if minus == negative:
            total = Plus(total, term)
        else:
            total, negative = (
                Minus(term, total) if negative else Minus(total, term),
                False,
            )
    return negative, total


def _scaled(scale: Expr, value: Expr) -> Expr:
    if abs(scale) == 1:
        return value if scale == 1 else Negative(value)
    if scale.is_Rational and abs(scale.p) == 1 and scale.q & (scale.q - 1):
        return Over(value, 1 / scale)  # One rounding, where 1/3 * x has two.
    return Product(scale, value)


def _product(factors: tuple[Expr, ...]) -> Expr:
    scale = sympy.Mul(*filter(is_constant, factors))
    rest = [factor for factor in factors if not is_constant(factor)]
    above, below = [], []
    for base, exponent in sorted(_powers(rest), key=lambda power: _rank(power[0])):
        sizes = {abs(term.as_coeff_Mul()[0]) for term in sympy.Add.make_args(base)}
        if base.is_Add and len(sizes) == 1 and exponent in (1, -1):
            scale, base = scale * min(sizes) ** exponent, base / min(sizes)
        if exponent.is_Number and exponent < 0:
            below.append(_power(base, -exponent))
        else:
            above.append(_power(base, exponent))
    if above:
        above[0] = _scaled(scale, above[0])
    return reduce(Over, below, reduce(Product, above or [scale]))


def _powers(factors: list[Expr]) -> list[tuple[Expr, Expr]]:
    """List bases and exponents, with each sigmoid written as a quotient."""
    powers: dict[Expr, Expr] = {}
    for factor in factors:
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        powers[base] = powers.get(base, 0) + exponent
    result = []
    while powers:
        base = next(iter(powers))
        exponent = powers.pop(base)
        if not (isinstance(base, f.sigmoid) and exponent.is_Integer):
            result.append((base, exponent))
            continue
        [u] = base.args
        if powers.get(f.sigmoid(-u)) == exponent:
            del powers[f.sigmoid(-u)]
            tail = f.exp(-f.absolute(u))  # Shared with softplus(u) and softplus(-u).
            result += [(tail, exponent), (1 + tail, -2 * exponent)]
        elif _is_tail(u):
            result += [(f.exp(u), exponent), (1 + f.exp(u), -exponent)]
        else:
            result.append((1 + f.exp(-u), -exponent))
    return result


def _power(base: Expr, exponent: Expr) -> Expr:
    value = ordered(base)
    if exponent in (1, 2):
        return value if exponent == 1 else Power(value, exponent)
    if exponent == sympy.S.Half:
        return Root(value)
    if exponent in (3, 4, sympy.Rational(3, 2), sympy.Rational(5, 2)):
        # NumPy has a fast loop for squares and roots, and none for other powers.
        whole = sympy.Integer(2 if exponent > 2 else 1)
        return Product(_power(base, whole), _power(base, exponent - whole))
    return Power(value, ordered(exponent))
