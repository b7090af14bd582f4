"""A function that levels off, as its exact limit plus a small tail.

In y - sigmoid(z), the limit 0 or 1 then cancels against y exactly, and the tail keeps
every digit.
"""

from collections.abc import Iterator

import sympy

from derive.calculus.stable.algebra import (
    common_factor,
    factors_within,
    grouped,
    multiplied_out,
    upright,
)
from derive.language import functions as f
from derive.language.quantities import Expr

_LEVELLING = (f.sigmoid, f.softplus, f.logaddexp, f.tanh, f.erf, f.erfc)


def limit_and_tail(expr: Expr) -> Iterator[Expr]:
    """Far from 0, a function such as σ is so near its limit that rounding loses the
    difference. The code keeps the limit and the small difference apart, and both come
    from the size of the argument, so that nothing overflows.
    """
    parts = [part for part in factors_within(expr) if isinstance(part, _LEVELLING)]
    for u in dict.fromkeys(upright(_margin(part)) for part in parts):
        if expr.is_Add and not isinstance(u, f.absolute):
            own = [part for part in parts if _margin(part) in (u, -u)]
            above, below = (_by_tail(expr, own, side) for side in (u, -u))
            tails = dict.fromkeys([*above, *below])
            step = f.greater(u, 0)
            form = sympy.Add(*(t * _either(step, above[t], below[t]) for t in tails))
            yield form
            yield f.where(f.greater(f.absolute(u), 1), form, expr)


def _margin(function: Expr) -> Expr:
    if isinstance(function, f.logaddexp):
        return function.args[0] - function.args[1]
    return function.args[0] * (2 if isinstance(function, f.tanh) else 1)


def _by_tail(expr: Expr, parts: list[Expr], u: Expr) -> dict[Expr, Expr]:
    """Write an expression for u > 0, as coefficients of the powers of the tails."""
    size = f.absolute(u)
    tails = logistic, log_tail, normal = (
        f.sigmoid(-size),
        f.softplus(-size),
        f.erfc(size),
    )
    forms = {}
    for part in parts:
        rising, falling = {
            f.sigmoid: (1 - logistic, logistic),
            f.tanh: (1 - 2 * logistic, 2 * logistic - 1),
            f.softplus: (u + log_tail, log_tail),
            f.logaddexp: (part.args[0] + log_tail, part.args[-1] + log_tail),
            f.erf: (1 - normal, normal - 1),
            f.erfc: (normal, 2 - normal),
        }[part.func]
        forms[part] = rising if _margin(part) == u else falling
    expanded = multiplied_out(expr.xreplace(forms))
    return grouped(expanded, lambda factor: not factor.has(*tails))


def _either(step: Expr, above: Expr, below: Expr) -> Expr:
    """Choose by a step of 0 or 1; by arithmetic, which is faster, if that is exact."""
    blend = common_factor(multiplied_out(below + step * (above - below)))
    sums = [factor for factor in sympy.Mul.make_args(blend) if factor.is_Add]
    if all(len(total.args) <= 2 for total in sums):
        return blend
    return f.where(step, common_factor(above), common_factor(below))
