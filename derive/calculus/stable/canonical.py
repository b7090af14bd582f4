"""Rewritings that never cost accuracy, applied from the inside out until none fits."""

from collections.abc import Callable
from functools import lru_cache

import sympy

from derive.calculus.stable.algebra import (
    grouped,
    is_positive,
    powers_of,
    product_of,
    size,
    substituted,
    ungrouped,
)
from derive.calculus.stable.exponentials import (
    absorbed,
    factored,
    is_exponential,
    log_of_power,
    merged,
)
from derive.calculus.stable.logarithms import growth, log_of
from derive.calculus.stable.special import gamma_tail, normal_tail, ratio_of_gammas
from derive.calculus.stable.vectors import length, log_softmax
from derive.language import functions as f
from derive.language.quantities import (
    MEMO,
    Expr,
    Quantity,
    is_active,
    quantities,
    subexpressions,
)

_MOST_PASSES = 12
_MOST_TO_COPY = 80  # Parts of an argument that may be written once for each branch.

Rule = Callable[[Expr], Expr]


def written_out(expr: Expr) -> Expr:
    """The function is written in terms of more basic ones."""
    if isinstance(expr, f.Pointwise) and expr.entry.written_out:
        assert expr.entry.definition
        return expr.entry.definition(*expr.args)
    return expr


def powers_of_positives(expr: Expr) -> Expr:
    """A power of a product of positive factors is taken by factor, or in logs."""
    if not expr.is_Pow:
        return expr
    base, exponent = expr.args
    if isinstance(base, f.absolute) and exponent.is_Integer and exponent.is_even:
        return base.args[0] ** exponent
    if base.is_Pow and base.exp.is_Integer and base.exp.is_even:
        return f.absolute(base.base) ** (base.exp * exponent)
    inside = powers_of(base)
    varying = [b for b in inside if quantities(b)]
    if len(varying) > 1 and not exponent.is_Number:
        # Apart, one factor's power could overflow as another's underflows.
        in_logs = is_active(exponent) and any(isinstance(b, f.exp) for b in varying)
        return f.exp(log_of_power(base, exponent)) if in_logs else expr
    outside = {
        b: inside.pop(b) * exponent
        for b in list(inside)
        if not b.is_Number and is_positive(b)
    }
    return product_of(outside) * product_of(inside) ** exponent


def power_of_growth(expr: Expr) -> Expr:
    """A power of 1 + c·exp(u) is taken by way of its log, which cannot overflow."""
    if expr.is_Pow and is_active(expr.exp):
        constant, term = expr.base.as_coeff_Add()
        u = growth(term)
        if constant == 1 and u is not None and is_active(scale := term / f.exp(u)):
            return f.exp(expr.exp * f.log1p_exp(scale, u))
    return expr


def known_sign(expr: Expr) -> Expr:
    """What is always positive is its own size."""
    plain = isinstance(expr, f.absolute) and is_positive(*expr.args)
    return expr.args[0] if plain else expr


def one_exponential(expr: Expr) -> Expr:
    """Exponentials are merged, so that a huge one never meets a tiny one."""
    multiplies = expr.is_Mul or expr.is_Pow or isinstance(expr, f.exp)
    return absorbed(merged(expr)) if multiplies else expr


def sigmoid_in_denominator(expr: Expr) -> Expr:
    """A quotient of exponentials is written with the sigmoid, which cannot overflow."""
    if not (expr.is_Mul or expr.is_Pow):
        return expr
    powers = powers_of(expr)
    sums = [b for b in powers if b.is_Add and is_exponential(b)]
    below = [b for b in sums if powers[b].could_extract_minus_sign()]
    for base in below:
        product = factored(base)
        if (
            base.as_coeff_Add()[0]
            and product is not None
            and size(product) <= size(base) + 4
        ):
            return product ** powers.pop(base) * product_of(powers)
    ratio = {b: n for b, n in powers.items() if n.is_Integer and is_exponential(b)}
    if below or any(isinstance(b, f.cosh) and n < 0 for b, n in ratio.items()):
        product = factored(product_of(ratio))
        if product is not None and _is_bounded(product):
            return product * product_of(
                {b: n for b, n in powers.items() if b not in ratio}
            )
    return expr


def shared_sum(expr: Expr) -> Expr:
    """A factor such as 1 - c is taken out of 1 - c - (1 - c)·p, which leaves 1 - p."""
    for term in expr.args if expr.is_Add else ():
        for factor in term.args if term.is_Mul and is_active(term) else ():
            if factor.is_Add and len(factor.args) == len(expr.args) - 1:
                for sign in (1, -1):
                    if expr - term == sign * factor:
                        return factor * (sign + term / factor)
    return expr


def complement(expr: Expr) -> Expr:
    """1 - σ(u) loses its digits when σ(u) is near 1, and exp(u) - 1 when u is near 0.
    The equal forms σ(-u) and expm1(u) need no subtraction.
    """
    if not expr.is_Add:
        return expr
    groups = grouped(expr, is_exponential)
    for outside, inside in groups.items():
        product = factored(inside) if inside.is_Add else None
        if product is not None and (
            _is_bounded(product) or isinstance(product.as_coeff_Mul()[1], f.expm1)
        ):
            return ungrouped(groups | {outside: product})
    return expr


def logarithm(expr: Expr) -> Expr:
    """A value can round to 0 or overflow while its log is an ordinary number, so the
    log is computed directly, without that value.
    """
    if isinstance(expr, f.log):
        return log_of(*expr.args)
    if isinstance(expr, f.log1p):
        whole = canonical(1 + expr.args[0])
        inside = log_of(whole)
        return expr if isinstance(inside, f.log | f.log1p) else inside
    return expr


def log_by_branch(expr: Expr) -> Expr:
    """The log of a choice by the data is taken in each branch."""
    parts = subexpressions(expr) if isinstance(expr, f.log | f.log1p) else ()
    tests = [part for part in parts if isinstance(part, f.CONDITIONS)]
    if not tests or is_active(test := tests[0]):
        return expr
    # Tests of one datum's level exclude each other, so each adds just one branch.
    levels = all(_is_level(each) and each.args[0] == test.args[0] for each in tests)
    if not (levels or len(tests) == 1) or size(expr) > _MOST_TO_COPY * len(tests):
        return expr
    taken, other = substituted(expr, test, 1), substituted(expr, test, 0)
    if isinstance(test, f.equal) and isinstance(test.args[0], Quantity):
        known = substituted(taken, *test.args)
        taken = taken if known.has(sympy.zoo, sympy.nan) else known
    return f.where(test, taken, other)


def _is_level(test: Expr) -> bool:
    datum, level = test.args
    return isinstance(test, f.equal) and isinstance(datum, Quantity) and level.is_Number


RULES: tuple[Rule, ...] = (
    written_out,
    powers_of_positives,
    power_of_growth,
    known_sign,
    one_exponential,
    sigmoid_in_denominator,
    shared_sum,
    complement,
    normal_tail,
    gamma_tail,
    ratio_of_gammas,
    log_by_branch,
    logarithm,
    log_softmax,
    length,
)


def _is_bounded(product: Expr) -> bool:
    return all(
        base.is_Number or (isinstance(base, f.sigmoid | f.tanh) and exponent > 0)
        for base, exponent in powers_of(product).items()
    )


@lru_cache(MEMO)
def _rewritten(expr: Expr) -> tuple[Expr, tuple[Rule, ...]]:
    used: list[Rule] = []
    for _ in range(_MOST_PASSES if expr.args else 0):
        parts = [_rewritten(arg) for arg in expr.args]
        used += [rule for _, rules in parts for rule in rules]
        args = tuple(arg for arg, _ in parts)
        if args != expr.args:
            expr = expr.func(*args)
            continue
        for rule in RULES:
            if (changed := rule(expr)) != expr:
                expr = changed
                used.append(rule)
                break
        else:
            break
    return expr, tuple(dict.fromkeys(used))


def canonical(expr: Expr) -> Expr:
    return _rewritten(expr)[0]


def canonical_reasons(expr: Expr) -> tuple[str, ...]:
    return tuple(rule.__doc__ or "" for rule in _rewritten(expr)[1])
