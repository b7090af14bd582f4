"""Small pieces of real algebra that the rules share."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

import sympy

from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import MEMO, Expr, Quantity, is_active, subexpressions

_MOST_TERMS = 64
_NEVER_ZERO = (f.exp, f.sigmoid, f.softplus, f.cosh, f.erfc, f.mills, f.i0)


@lru_cache(MEMO)
def is_positive(expr: Expr, *, or_zero: bool = False) -> bool:
    """Say whether an expression is plainly above 0 wherever it is defined."""
    if expr.is_Number or expr is sympy.pi:
        return bool(expr > 0 or (or_zero and expr == 0))
    if isinstance(expr, Quantity):
        return expr.low > 0 or (or_zero and expr.low == 0)
    if isinstance(expr, f.Pointwise):
        return isinstance(expr, _NEVER_ZERO) or (or_zero and expr.entry.range[0] >= 0)
    if isinstance(expr, op.sum):
        return is_positive(*expr.args, or_zero=or_zero)
    if expr.is_Pow:
        even = expr.exp.is_Integer and expr.exp.is_even
        return (or_zero and even) or is_positive(expr.base, or_zero=or_zero)
    if expr.is_Mul:
        return all(is_positive(arg, or_zero=or_zero) for arg in expr.args)
    if expr.is_Add and all(is_positive(arg, or_zero=True) for arg in expr.args):
        return or_zero or any(map(is_positive, expr.args))
    return False


def is_sum_of_squares(expr: Expr) -> bool:
    """Say whether an expression is 0 only where its derivative is, as u² + v² is."""
    if expr.is_Add or isinstance(expr, op.sum):
        return all(map(is_sum_of_squares, expr.args))
    if expr.is_Mul:
        squares = [arg for arg in expr.args if is_active(arg) or not is_positive(arg)]
        return all(map(is_sum_of_squares, squares))
    if isinstance(expr, op.matmul):
        return bool(expr.args[0] == expr.args[1] and not expr.axes)
    return isinstance(expr, f.squares) or bool(expr.is_Pow and expr.exp.is_even)


def size(expr: Expr) -> int:
    return len(subexpressions(expr))


def powers_of(product: Expr) -> dict[Expr, Expr]:
    """Map each base of a product to its whole exponent."""
    powers: dict[Expr, Expr] = defaultdict(lambda: sympy.S.Zero)
    for factor in sympy.Mul.make_args(product):
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        powers[base] += exponent
    return powers


def product_of(powers: dict[Expr, Expr]) -> Expr:
    return sympy.Mul(*(base**exponent for base, exponent in powers.items()))


def grouped(total: Expr, belongs: Callable[[Expr], bool]) -> dict[Expr, Expr]:
    """Group the terms of a sum by the factors that do not belong. Numbers do."""
    groups: dict[Expr, Expr] = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(total):
        factors = sympy.Mul.make_args(term)
        inside = [x for x in factors if x.is_Number or belongs(x)]
        groups[sympy.Mul(*(x for x in factors if x not in inside))] += sympy.Mul(
            *inside
        )
    return groups


def ungrouped(groups: dict[Expr, Expr]) -> Expr:
    return sympy.Add(*(outside * inside for outside, inside in groups.items()))


@lru_cache(MEMO)
def multiplied_out(expr: Expr) -> Expr:
    """Expand products and small whole powers of sums, unless that gets long."""
    if expr.is_Add:
        return sympy.Add(*map(multiplied_out, expr.args))
    factors = []
    for factor in sympy.Mul.make_args(expr):
        repeats = factor.is_Pow and factor.base.is_Add and factor.exp in (2, 3, 4)
        factors += [factor.base] * int(factor.exp) if repeats else [factor]
    terms = [sympy.S.One]
    for factor in factors:
        parts = sympy.Add.make_args(multiplied_out(factor) if factor.is_Add else factor)
        if len(terms) * len(parts) > _MOST_TERMS:
            return expr
        terms = list(
            sympy.Add.make_args(sympy.Add(*(a * b for a in terms for b in parts)))
        )
    return sympy.Add(*terms)


@lru_cache(MEMO)
def common_factor(total: Expr) -> Expr:
    """Take the lowest power of each base out of a sum, and expand what is left."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(total)]
    powers = [powers_of(rest) for _, rest in terms]
    common = {}
    for base in dict.fromkeys(base for each in powers for base in each):
        exponents = [each.get(base, sympy.S.Zero) for each in powers]
        gaps = [exponent - exponents[0] for exponent in exponents]
        if all(gap.is_Number for gap in gaps):
            common[base] = exponents[0] + min(gaps)
    rest = sympy.Add(
        *(
            scale
            * product_of({b: each[b] - common.get(b, 0) for b in [*each, *common]})
            for (scale, _), each in zip(terms, powers, strict=True)
        )
    )
    scale, rest = multiplied_out(rest).as_content_primitive(clear=False)
    return sympy.Mul(scale, product_of(common), rest)


def substituted(expr: Expr, old: Expr, new: Expr) -> Expr:
    return expr.xreplace({old: sympy.sympify(new)})


def factors_within(expr: Expr) -> Iterator[Expr]:
    """List what the sums, products, powers and logs of an expression are made of."""
    if expr.is_Add or expr.is_Mul:
        for arg in expr.args:
            yield from factors_within(arg)
    elif expr.is_Pow or isinstance(expr, f.log | f.log1p):
        yield from factors_within(expr.args[0])
    else:
        yield expr


def upright(expr: Expr) -> Expr:
    """Choose between u and -u, the same way for both."""
    return -expr if expr.could_extract_minus_sign() else expr
