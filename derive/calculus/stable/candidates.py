"""Rewritings that help in some formulas and hurt in others, so each is measured.

A rule takes a part of an expression and yields other forms of it. Its docstring is
the reason that a reader is given.
"""

from collections.abc import Callable, Iterator

import sympy

from derive.calculus.stable.algebra import (
    common_factor,
    factors_within,
    grouped,
    is_positive,
    multiplied_out,
    powers_of,
    product_of,
    substituted,
    ungrouped,
    upright,
)
from derive.calculus.stable.canonical import canonical
from derive.calculus.stable.exponentials import factored, is_exponential
from derive.calculus.stable.series import power_series
from derive.calculus.stable.tails import limit_and_tail
from derive.language import functions as f
from derive.language.quantities import Expr, is_active, quantities, subexpressions

Rule = Callable[[Expr], Iterator[Expr]]
_GROWING = (f.exp, f.expm1, f.sigmoid, f.sinh, f.cosh)
_SWAMPS = 37  # Beside the exponential of this, 1 is lost in rounding.


def multiply_out(expr: Expr) -> Iterator[Expr]:
    """Multiplied out, terms cancel exactly and exponentials merge."""
    if expr.is_Add or expr.is_Mul:
        yield multiplied_out(expr)
        opened = {
            part: f.exp(*part.args) - 1
            for term in sympy.Add.make_args(expr)
            for part in sympy.Mul.make_args(term)
            if isinstance(part, f.expm1) and part != term
        }
        yield multiplied_out(expr.xreplace(opened))


def in_logs(expr: Expr) -> Iterator[Expr]:
    """Huge and tiny factors are multiplied by adding their logs."""
    powers = powers_of(expr) if expr.is_Mul or expr.is_Pow else {}
    chosen = {b: n for b, n in powers.items() if quantities(b) and is_positive(b)}
    if chosen:
        rest = {base: n for base, n in powers.items() if base not in chosen}
        yield f.exp(sum(n * f.log(b) for b, n in chosen.items())) * product_of(rest)


def one_denominator(expr: Expr) -> Iterator[Expr]:
    """Over one denominator, the terms that would cancel do so exactly."""
    if expr.is_Add:
        yield common_factor(expr)
        # Only the terms that share a factor may belong together.
        for base in dict.fromkeys(b for term in expr.args for b in powers_of(term)):
            terms = [term for term in expr.args if base in powers_of(term)]
            if quantities(base) and 1 < len(terms) < len(expr.args):
                yield expr - sympy.Add(*terms) + common_factor(sympy.Add(*terms))


def difference_of_exponentials(expr: Expr) -> Iterator[Expr]:
    """A difference of exponentials is factored, so that it needs no subtraction."""
    groups = grouped(expr, is_exponential) if expr.is_Add else {}
    for outside, inside in groups.items():
        if inside.is_Add and (product := factored(inside)) is not None:
            whole = ungrouped(groups | {outside: product})
            yield whole
            yield from largest_exponential(whole)


def largest_exponential(expr: Expr) -> Iterator[Expr]:
    """On each side of 0 the largest exponential is divided out, so none overflows."""
    parts = [part for part in factors_within(expr) if isinstance(part, _GROWING)]
    rates = (part.args[0].as_content_primitive()[1] for part in parts)
    for u in dict.fromkeys(upright(u) for u in rates if quantities(u)):
        above, below = (canonical(_dominant_out(expr, side)) for side in (u, -u))
        if is_positive(u, or_zero=True):
            yield above
        else:
            yield f.where(f.greater(u, 0), above, below)
            yield f.where(f.greater(u, _SWAMPS), above, expr)


def _rate(exponent: Expr, u: Expr) -> Expr:
    """Return c, if the exponent is c*u; otherwise 0."""
    scale, rest = exponent.as_content_primitive()
    return scale if rest == u else -scale if rest == -u else sympy.S.Zero


def _dominant_out(expr: Expr, u: Expr) -> Expr:
    """For u > 0, write each growing part as exp(c*u) times the rest."""
    if isinstance(expr, _GROWING) and (rate := _rate(expr.args[0], u)):
        [v], grows = expr.args, abs(rate) * u
        if isinstance(expr, f.sigmoid) and rate < 0:
            return f.exp(v) / (1 + f.exp(v))
        if isinstance(expr, f.expm1) and rate > 0:
            return -f.exp(v) * f.expm1(-v)
        if isinstance(expr, f.sinh):
            return -sympy.sign(rate) * f.exp(grows) * f.expm1(-2 * grows) / 2
        if isinstance(expr, f.cosh):
            return f.exp(grows) * (1 + f.exp(-2 * grows)) / 2
    if isinstance(expr, f.log1p):
        return f.log(_dominant_out(1 + expr.args[0], u))
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, f.log)):
        return expr
    args = [_dominant_out(arg, u) for arg in expr.args]
    if not expr.is_Add:
        return expr.func(*args)
    top = max(
        sum(
            (
                _rate(base.args[0], u) * n
                for base, n in powers_of(term).items()
                if isinstance(base, f.exp) and n.is_Number
            ),
            sympy.S.Zero,
        )
        for term in args
    )
    return f.exp(top * u) * sympy.Add(*(term * f.exp(-top * u) for term in args))


def conjugate(expr: Expr) -> Iterator[Expr]:
    """A difference with a square root is multiplied by its conjugate."""
    for term in expr.args if expr.is_Add else ():
        roots = [
            b**n for b, n in powers_of(term).items() if (2 * n).is_odd and quantities(b)
        ]
        if roots:
            other = expr - term
            quotient = common_factor(term**2 - other**2) / (term - other)
            opposed = f.greater(-term / sympy.Mul(*roots) * other, 0)
            yield f.where(opposed, quotient, expr)


def log_near_one(expr: Expr) -> Iterator[Expr]:
    """Near 1, a log is taken of the exact distance from 1."""
    if isinstance(expr, f.log):
        gaps = [common_factor(expr.args[0] - 1)]
        gaps += conjugate(expr.args[0] - 1)
        for gap in gaps:
            yield f.where(f.greater(expr.args[0], sympy.S.Half), f.log1p(gap), expr)


def power_near_one(expr: Expr) -> Iterator[Expr]:
    """A high power of a number near 1 is taken by way of the distance from 1."""
    if expr.is_Pow and is_active(expr.exp) and expr.base.as_coeff_Add()[0] == 1:
        gap = expr.base - 1
        near = f.greater(sympy.S.Half, f.absolute(gap))
        yield f.where(near, f.exp(expr.exp * f.log1p(gap)), expr)


def difference_of_logs(expr: Expr) -> Iterator[Expr]:
    """A difference of logs is the log of a ratio, taken from its distance to 1."""
    logs = (
        grouped(expr, lambda x: isinstance(x, f.log | f.log1p)) if expr.is_Add else {}
    )
    for outside, inside in logs.items():
        terms = [term.as_coeff_Mul() for term in inside.args if not term.is_Number]
        if inside.is_Add and len(terms) == 2 and terms[0][0] == -terms[1][0]:
            (scale, first), (_, second) = terms
            if not all(isinstance(x, f.log | f.log1p) for x in (first, second)):
                continue
            a, b = (x.args[0] + int(isinstance(x, f.log1p)) for x in (first, second))
            near = f.greater(2 * a, b)
            ratio = f.where(near, f.log1p(common_factor(a - b) / b), first - second)
            yield ungrouped(logs | {outside: inside.as_coeff_Add()[0] + scale * ratio})


def log_of_sizes(expr: Expr) -> Iterator[Expr]:
    """The log of a product is the sum of the logs of its factors' sizes."""
    if isinstance(expr, f.log) and expr.args[0].is_Mul:
        yield sympy.Add(*(n * _log_size(b) for b, n in powers_of(*expr.args).items()))


def _log_size(factor: Expr) -> Expr:
    if isinstance(factor, f.expm1):
        return f.maximum(*factor.args, 0) + f.log1mexp(f.absolute(*factor.args))
    return f.log(factor if is_positive(factor) else f.absolute(factor))


def pole_of_gamma(expr: Expr) -> Iterator[Expr]:
    """The gamma function's pole at 0 is written out, so that it cancels exactly."""
    shifted = {}
    for part in factors_within(expr):
        if isinstance(part, f.lgamma | f.digamma | f.polygamma):
            *order, u = part.args
            if isinstance(part, f.lgamma):
                pole = -f.log(u)
            else:
                n = sum(order)
                pole = (-1) ** (n + 1) * sympy.factorial(n) / u ** (n + 1)
            shifted[part] = part.func(*order, u + 1) + pole
    small = {part: form for part, form in shifted.items() if part.has(f.exp, f.sigmoid)}
    if small:
        yield multiplied_out(expr.xreplace(small))


def lambert_in_logs(expr: Expr) -> Iterator[Expr]:
    """lambertw(exp(u)) is wrightomega(u), which needs no exponential."""
    for part in subexpressions(expr):
        if isinstance(part, f.lambertw):
            powers = powers_of(*part.args)
            growth = [base for base in powers if isinstance(base, f.exp)]
            u = sympy.Add(*(base.args[0] * powers.pop(base) for base in growth))
            scale = product_of(powers)
            omega = f.where(f.greater(scale, 0), f.wrightomega(u + f.log(scale)), part)
            yield substituted(expr, part, omega) if growth else expr


# Those that most often pay come first, in case the effort runs out.
RULES: tuple[Rule, ...] = (
    in_logs,
    largest_exponential,
    power_series,
    one_denominator,
    conjugate,
    log_near_one,
    power_near_one,
    difference_of_logs,
    log_of_sizes,
    lambert_in_logs,
    limit_and_tail,
    multiply_out,
    difference_of_exponentials,
    pole_of_gamma,
)
