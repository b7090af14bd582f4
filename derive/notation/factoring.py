"""Factor a formula where that makes it shorter, and where SymPy can do it quickly."""

from functools import lru_cache
from math import prod

import sympy

from derive.language.quantities import MEMO, Expr, Tensor, axes_of, subexpressions
from derive.notation.sizes import size

# Past these, SymPy may take seconds to factor, and the result is too long to help.
TERMS, DEGREE, _UNKNOWNS = 120, 12, 10


@lru_cache(MEMO)
def factored(expr: Expr) -> Expr:
    if expr.is_Atom:
        return expr
    args = [factored(arg) for arg in expr.args]
    if isinstance(expr, Tensor) and expr.entry.linear:
        return _numbers_outside(expr, args)
    whole = expr.func(*args)
    if not (whole.is_Add or whole.is_Mul):
        return whole
    return min(_factor(whole), whole, key=size)


def masked(expr: Expr) -> tuple[Expr, dict[Expr, Expr]]:
    """Make an expression rational, by standing a plain symbol for all else in it."""
    masks: dict[Expr, Expr] = {}

    def mask(part: Expr) -> Expr:
        if part.is_Rational:
            return part
        whole = part.is_Pow and part.exp.is_Integer and abs(part.exp) <= DEGREE
        if part.is_Add or part.is_Mul or whole:
            return part.func(*map(mask, part.args))
        return masks.setdefault(part, sympy.Symbol(f"t{len(masks):03}"))

    return mask(expr), {symbol: part for part, symbol in masks.items()}


def estimated_terms(expr: Expr) -> int:
    """Estimate the number of terms on multiplying out."""
    if expr.is_Pow:
        return int(min(estimated_terms(expr.base), 10**6) ** int(abs(expr.exp)))
    counts = [estimated_terms(arg) for arg in expr.args]
    return sum(counts) if expr.is_Add else prod(counts)


def _factor(expr: Expr) -> Expr:
    rational, parts = masked(expr)
    sums = [part for part in subexpressions(rational) if part.is_Add]
    if not sums or len(parts) > _UNKNOWNS or max(map(estimated_terms, sums)) > TERMS:
        return expr
    number, factors = sympy.S.One, []
    for side, power in zip(
        sympy.fraction(sympy.together(rational)), (1, -1), strict=True
    ):
        if side.is_Number:
            number *= side**power
            continue
        content, listed = sympy.factor_list(side)
        number *= content**power
        factors += [base ** (n * power) for base, n in listed]
    return sympy.Mul(number, *factors).xreplace(parts)


def _numbers_outside(expr: Tensor, args: list[Expr]) -> Expr:
    """Take the factors that have no axes out of a linear operation."""
    factors = [sympy.Mul.make_args(arg) for arg in args]
    outside = (factor for each in factors for factor in each if not axes_of(factor))
    inside = (sympy.Mul(*filter(axes_of, each)) for each in factors)
    return sympy.Mul(*outside, expr.func(*inside))
