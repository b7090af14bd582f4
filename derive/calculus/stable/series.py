"""A power series, where a function of one quantity cancels or underflows.

The coefficients come from the function's values in high precision, so this needs no
knowledge of what the function is made of.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy

from derive.calculus.partials import partial
from derive.calculus.stable.algebra import size, upright
from derive.calculus.stable.measure import Measure
from derive.calculus.stable.values import exact
from derive.language import functions as f
from derive.language.precision import Arithmetic
from derive.language.quantities import Expr, Quantity, quantities, subexpressions

_TERMS, _SPARE = 20, 4
_BITS, _SPACING = 896, -28  # The nodes are 2**_SPACING apart.
_WIDEST = 0.25
_MOST_GROUPS, _MOST_PARTS = 24, 40
_S = Quantity("s", active=True)


@dataclass(frozen=True)
class _Regime:
    """A part of the line where `small`, a function of s, is near 0."""

    small: Expr
    inverse: Callable[[Any, Any], Any]  # s, from an mpmath context and `small`
    reaches: Callable[[float], bool]
    log: Expr  # of `small`
    sides: tuple[int, ...] = (1,)


_REGIMES = (
    _Regime(_S, lambda _, t: t, lambda s: abs(s) < 0.1, f.log(_S), (1, -1)),
    _Regime(_S, lambda _, t: t, lambda s: 0 <= s < 0.1, f.log(_S)),
    _Regime(f.exp(_S), lambda mp, t: mp.log(t), lambda s: s <= -5, _S),
    _Regime(f.exp(-_S), lambda mp, t: -mp.log(t), lambda s: s >= 5, -_S),
    _Regime(-1 / _S, lambda _, t: -1 / t, lambda s: s <= -5, -f.log(-_S)),
    _Regime(1 / _S, lambda _, t: 1 / t, lambda s: s >= 5, -f.log(_S)),
)


def power_series(expr: Expr) -> Iterator[Expr]:
    """Where the terms cancel or underflow, a power series takes their place."""
    quick = sympy.Add(*(t for t in sympy.Add.make_args(expr) if not _is_slow(t)))
    if expr.has(f.series) or size(quick) > _MOST_PARTS:
        return
    parts = subexpressions(quick)
    growths = [x for x in parts if isinstance(x, f.log1p_exp | f.damped_exp)]
    for form in _with_series_inside(quick.xreplace({x: _opened(x) for x in growths})):
        if growths:  # Opened, they would overflow again.
            scale, u = growths[0].args
            form = f.where(f.greater(1, f.absolute(scale * f.exp(u))), form, quick)
        yield expr - quick + form


def _is_slow(expr: Expr) -> bool:
    parts = subexpressions(expr)
    return any(isinstance(part, f.Pointwise) and part.entry.is_slow for part in parts)


def _opened(growth: Expr) -> Expr:
    """Write it as a function of c*exp(u), which is what may be near 0."""
    scale, u = growth.args
    if isinstance(growth, f.log1p_exp):
        return f.log1p(scale * f.exp(u))
    return f.exp(u) / (1 + scale * f.exp(u))


def _with_series_inside(expr: Expr) -> Iterator[Expr]:
    changes = ((u, e) for u in _inner_quantities(expr) for e in _in_terms_of(expr, u))
    for inner, changed in changes:
        groups = _separated(_unguarded(changed))
        if any(_patched(g) != g for g in groups.values()):
            terms = (
                _times(outside, _patched(g), inner) for outside, g in groups.items()
            )
            whole = sympy.Add(*terms)
            powers = (part for part in whole.atoms(sympy.Pow) if part.base == _S)
            plain = {power: _unguarded(inner) ** power.exp for power in powers}
            yield whole.xreplace(plain | {_S: inner})


def _unguarded(expr: Expr) -> Expr:
    guarded = any(isinstance(part, f.times) for part in subexpressions(expr))
    return expr.replace(f.times, lambda a, b: a * b) if guarded else expr


def _times(outside: Expr, function: Expr, inner: Expr) -> Expr:
    """Multiply a function of s, so that a factor which s brought in cancels again."""
    if not set(quantities(outside)) & set(quantities(inner)):
        return outside * function
    if isinstance(function, f.where):
        test, *branches = function.args
        return f.where(test, *(_times(outside, branch, inner) for branch in branches))
    return sympy.Add(*(outside * term for term in sympy.Add.make_args(function)))


def _inner_quantities(expr: Expr) -> list[Expr]:
    """List what an expression may be a function of: symbols, and arguments."""
    found = [symbol for symbol in quantities(expr) if symbol.active]
    for part in subexpressions(expr):
        if isinstance(part, f.absolute):
            found.append(part)
        if part.is_Pow or isinstance(part, f.Pointwise):
            inner = part.args[0].as_coeff_Add()[1].as_content_primitive()[1]
            found.append(upright(inner))
    return [inner for inner in dict.fromkeys(found) if quantities(inner)]


def _in_terms_of(expr: Expr, inner: Expr) -> list[Expr]:
    """Put s for `inner`, solving for each symbol that is left and is linear in it."""
    changed, ways = expr.xreplace({inner: _S}), []
    for symbol in quantities(inner):
        if symbol in quantities(changed):
            rate = partial(inner, symbol)
            if rate != 0 and symbol not in quantities(rate):
                rest = inner.xreplace({symbol: sympy.S.Zero})
                ways.append(changed.xreplace({symbol: (_S - rest) / rate}))
    return ways or [changed]


def _separated(expr: Expr) -> dict[Expr, Expr]:
    """Write an expression as a sum of functions of s, each times another factor."""
    if set(quantities(expr)) <= {_S}:
        return {sympy.S.One: expr}
    groups: dict[Expr, Expr] = defaultdict(lambda: sympy.S.Zero)
    if _S not in quantities(expr):
        pairs = [(expr, sympy.S.One)]
    elif expr.is_Mul:
        first, rest = (_separated(part) for part in expr.as_two_terms())
        pairs = [(a * b, g * h) for a, g in first.items() for b, h in rest.items()]
    elif expr.is_Add:
        pairs = [pair for term in expr.args for pair in _separated(term).items()]
    else:
        pairs = [(expr, sympy.S.One)]
    for outside, g in pairs if len(pairs) <= _MOST_GROUPS else [(expr, sympy.S.One)]:
        scale, outside = outside.as_coeff_Mul()
        groups[outside] += scale * g
    return dict(groups)


@lru_cache(4096)
def _patched(function: Expr) -> Expr:
    """Return a function of s, with a series in each regime where it needs one."""
    if _S not in quantities(function):
        return function
    measure, result = Measure(function), function
    for regime in _REGIMES:
        lost = measure.losses(result)
        if any(regime.reaches(measure.points[i][_S]) for i in lost):
            result = _with_series(function, regime, result)
    return result


def _with_series(function: Expr, regime: _Regime, otherwise: Expr) -> Expr:
    arithmetic = Arithmetic(_BITS)
    mp = arithmetic.mp

    def value(t: Any) -> Any:
        return exact(function, {_S: regime.inverse(mp, t)}, arithmetic)

    # The function is slope*log(t) + t**order * (c0 + c1*t + ...).
    tiny = mp.ldexp(1, 2 * _SPACING)
    a, b = value(tiny), value(tiny / 2)
    if not (mp.isfinite(a) and mp.isfinite(b)):
        return otherwise
    slope = Fraction(float((a - b) / mp.ln2)) if abs(a) < 1e6 else Fraction(0)
    slope = slope.limit_denominator(1000)

    def smooth(t: Any) -> Any:
        return value(t) - (arithmetic.number(slope) * mp.log(abs(t)) if slope else 0)

    a, b = smooth(tiny), smooth(tiny / 2)
    order = mp.log(abs(a / b), 2) if a and b else mp.inf
    if not abs(order) <= _TERMS / 2 or abs(order - mp.nint(order)) > 1e-6:
        return otherwise
    order = int(mp.nint(order))
    coefficients = _taylor(lambda t: smooth(t) / t**order, mp)
    if not all(map(mp.isfinite, coefficients)):
        return otherwise
    limit, kept = _truncated(coefficients)
    for t in (side * mp.mpf(limit) for side in regime.sides):
        guess = t**order * f.series.entry.reference(mp, t, *kept)
        if not (limit > 1e-4 and abs(guess - smooth(t)) <= 2e-15 * abs(guess)):
            return otherwise

    t, numbers = regime.small, [sympy.Rational(float(c)) for c in kept]
    even = not any(numbers[1::2])
    polynomial = f.series(t**2, *numbers[::2]) if even else f.series(t, *numbers)
    near = t**order * polynomial + sympy.Rational(slope) * regime.log
    return f.where(_test(regime, sympy.Rational(str(limit))), near, otherwise)


def _test(regime: _Regime, limit: Expr) -> Expr:
    t = regime.small
    if len(regime.sides) == 2:
        return f.greater(limit, f.absolute(t))
    if t == _S:
        return f.greater_equal(t, 0) * f.greater(limit, t)
    return f.greater(limit, t) if isinstance(t, f.exp) else f.greater(1 / t, 1 / limit)


def _taylor(function: Callable[[Any], Any], mp: Any) -> list[Any]:
    """Return the first Taylor coefficients at 0, by interpolation just beside it."""
    nodes = [mp.ldexp(i + 1, _SPACING) for i in range(_TERMS + _SPARE)]
    table = [function(node) for node in nodes]
    for gap in range(1, len(nodes)):
        for i in reversed(range(gap, len(nodes))):
            table[i] = (table[i] - table[i - 1]) / (nodes[i] - nodes[i - gap])
    coefficients: list[Any] = []
    for node, leading in zip(nodes[::-1], table[::-1], strict=True):
        shifted = zip([leading, *coefficients], [*coefficients, 0], strict=True)
        coefficients = [low - node * high for low, high in shifted]
    return [
        mp.zero if abs(c) < 1e-15 * abs(following) else c
        for c, following in zip(
            coefficients[: _TERMS + 2], coefficients[1:], strict=False
        )
    ]


def _truncated(coefficients: list[Any]) -> tuple[float, list[Any]]:
    """Return how far from 0 the series holds to a float's precision, and its terms."""
    negligible = abs(coefficients[0]) * 2.0**-54
    reach = [
        float((negligible / abs(c)) ** (1 / n)) if c else float("inf")
        for n, c in enumerate(coefficients[1:], 1)
    ]
    limit = float(f"{0.95 * min(*reach[-2:], _WIDEST / 0.95):.2g}")
    last = max((n for n, r in enumerate(reach, 1) if r < limit), default=0)
    return limit, coefficients[: last + 1]
