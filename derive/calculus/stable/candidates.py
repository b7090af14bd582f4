"""Rewritings that help in some formulas and hurt in others, so each is measured.

A rule takes a part of an expression and yields other forms of it. Its docstring is
the reason that a reader is given.
"""

from collections.abc import Callable, Iterator

import sympy

from derive.calculus.stable.algebra import (
    common_factor,
    grouped,
    is_positive,
    multiplied_out,
    powers_of,
    product_of,
    ungrouped,
)
from derive.calculus.stable.canonical import canonical
from derive.calculus.stable.exponentials import factored, is_exponential
from derive.language import functions as f
from derive.language.quantities import Expr, quantities

Rule = Callable[[Expr], Iterator[Expr]]
_TWO_SIDED = (f.sigmoid, f.softplus, f.logaddexp, f.tanh)
_GROWING = (f.exp, f.expm1, f.sigmoid, f.sinh, f.cosh)


def _factors_within(expr: Expr) -> Iterator[Expr]:
    """List what the sums, products and powers of an expression are made of."""
    if expr.is_Add or expr.is_Mul:
        for arg in expr.args:
            yield from _factors_within(arg)
    elif expr.is_Pow or isinstance(expr, f.log | f.log1p):
        yield from _factors_within(expr.args[0])
    else:
        yield expr


def _upright(u: Expr) -> Expr:
    return -u if u.could_extract_minus_sign() else u


def _margin(function: Expr) -> Expr:
    if isinstance(function, f.logaddexp):
        return function.args[0] - function.args[1]
    return function.args[0] * (2 if isinstance(function, f.tanh) else 1)


def limit_and_tail(expr: Expr) -> Iterator[Expr]:
    """A sigmoid or softplus is its exact limit plus a small tail, from one exp(-|u|)."""
    parts = [part for part in _factors_within(expr) if isinstance(part, _TWO_SIDED)]
    for u in dict.fromkeys(_upright(_margin(part)) for part in parts):
        if expr.is_Add and not isinstance(u, f.absolute):
            own = [part for part in parts if _margin(part) in (u, -u)]
            above, below = (_by_tail(expr, own, side) for side in (u, -u))
            tails = dict.fromkeys([*above, *below])
            step = f.greater(u, 0)
            yield sympy.Add(*(t * _either(step, above[t], below[t]) for t in tails))


def _by_tail(expr: Expr, parts: list[Expr], u: Expr) -> dict[Expr, Expr]:
    """Write an expression for u > 0, as coefficients of the powers of the tails."""
    tail, log_tail = f.sigmoid(-f.absolute(u)), f.softplus(-f.absolute(u))
    forms = {}
    for part in parts:
        rises = _margin(part) == u
        share = 1 - tail if rises else tail
        if isinstance(part, f.sigmoid | f.tanh):
            forms[part] = share if isinstance(part, f.sigmoid) else 2 * share - 1
        else:
            forms[part] = (*part.args, 0)[0 if rises else 1] + log_tail
    expanded = multiplied_out(expr.xreplace(forms))
    return grouped(expanded, lambda factor: not factor.has(tail, log_tail))


def _either(step: Expr, above: Expr, below: Expr) -> Expr:
    """Choose by a step of 0 or 1; by arithmetic, which is faster, where that is exact."""
    blend = common_factor(multiplied_out(below + step * (above - below)))
    sums = [factor for factor in sympy.Mul.make_args(blend) if factor.is_Add]
    if all(len(total.args) <= 2 for total in sums):
        return blend
    return f.where(step, common_factor(above), common_factor(below))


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
    """A product of huge and tiny factors is taken as the exponential of a sum of logs."""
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
    parts = [part for part in _factors_within(expr) if isinstance(part, _GROWING)]
    rates = (part.args[0].as_content_primitive()[1] for part in parts)
    for u in dict.fromkeys(_upright(u) for u in rates if quantities(u)):
        above, below = (canonical(_dominant_out(expr, side)) for side in (u, -u))
        if is_positive(u, or_zero=True):
            yield above
        else:
            yield f.where(f.greater(u, 0), above, below)


def _rate(exponent: Expr, u: Expr) -> Expr:
    """Return c, if the exponent is c*u; otherwise 0."""
    scale, rest = exponent.as_content_primitive()
    return scale if rest == u else -scale if rest == -u else sympy.S.Zero


def _dominant_out(expr: Expr, u: Expr) -> Expr:
    """Rewrite an expression for u > 0, with each growing part as exp(c*u) times the rest."""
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


def difference_of_logs(expr: Expr) -> Iterator[Expr]:
    """A difference of logs is the log of a ratio, which is taken from its distance to 1."""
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


RULES: tuple[Rule, ...] = (
    limit_and_tail,
    multiply_out,
    in_logs,
    one_denominator,
    difference_of_exponentials,
    largest_exponential,
    conjugate,
    log_near_one,
    difference_of_logs,
)
