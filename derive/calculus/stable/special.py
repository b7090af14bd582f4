"""Canonical forms of the error function and the gamma functions."""

from itertools import combinations

from derive.calculus.stable.algebra import grouped, size, ungrouped
from derive.language import functions as f
from derive.language.quantities import Expr, is_active


def normal_tail(expr: Expr) -> Expr:
    """1 - erf(u) is erfc(u), which keeps its digits in the tail."""
    if not (expr.is_Add and expr.has(f.erf, f.erfc)):
        return expr
    groups = grouped(expr, lambda factor: isinstance(factor, f.erf | f.erfc))
    for outside, inside in groups.items():
        constant, term = inside.as_coeff_Add()
        scale, function = term.as_coeff_Mul()
        if not (constant and isinstance(function, f.erf | f.erfc)):
            continue
        if isinstance(function, f.erfc):
            constant, scale = constant + scale, -scale
        if abs(constant) in (0, abs(scale)):
            [u] = function.args
            tail = (
                constant * f.erfc(-u * scale / constant)
                if constant
                else scale * f.erf(u)
            )
            return ungrouped(groups | {outside: tail})
    return expr


def gamma_tail(expr: Expr) -> Expr:
    """1 - gammainc(a, x) is gammaincc(a, x), which keeps its digits in the tail."""
    if not (expr.is_Add and expr.has(f.gammainc)):
        return expr
    groups = grouped(expr, lambda factor: isinstance(factor, f.gammainc))
    for outside, inside in groups.items():
        constant, term = inside.as_coeff_Add()
        if constant and isinstance(function := -term / constant, f.gammainc):
            return ungrouped(groups | {outside: constant * f.gammaincc(*function.args)})
    return expr


def ratio_of_gammas(expr: Expr) -> Expr:
    """lgamma(a + d) - lgamma(a) loses its digits as a grows. It tends to d·log(a), and
    only its excess over that is left to compute.
    """
    terms = (term.as_coeff_Mul() for term in expr.args if expr.is_Add)
    gammas = [(c, g) for c, g in terms if isinstance(g, f.lgamma) and is_active(g)]
    gammas.sort(key=lambda term: size(term[1]))
    for (scale, first), (other, second) in combinations(gammas, 2):
        [a], [b] = first.args, second.args
        if scale == -other and not is_active(d := b - a):
            gap = f.pochhammer_excess(0, a, d) + d * f.log(a)
            return expr - scale * first + scale * second - scale * gap
    return expr
