"""Functions that cannot be typed, for the stable forms and the rounding of kinks."""

from functools import reduce
from math import inf
from typing import Any

import sympy

from derive.language.functions.elementary import exp, expm1, log, log1p, sigmoid
from derive.language.functions.entry import ABOVE_0, POSITIVE, SIGNED, function
from derive.language.functions.piecewise import absolute, greater, maximum, where


def _log1mexp(mp: Any, u: Any) -> Any:
    return mp.log1p(-mp.exp(-u)) if u > 1 else mp.log(-mp.expm1(-u))


# fmt: off
logaddexp: Any = function(
    "logaddexp", arity=2, derivative=lambda a, b: (sigmoid(a - b), sigmoid(b - a)),
    reference=lambda mp, a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))),
    computed=lambda a, b: maximum(a, b) + log1p(exp(-absolute(a - b))),
    definition=lambda a, b: log(exp(a) + exp(b)), cost=20)
log1mexp: Any = function(
    "log1mexp", derivative=lambda u: -exp(-u) / expm1(-u), reference=_log1mexp,
    computed=lambda u: where(greater(u, 1), log1p(-exp(-u)), log(-expm1(-u))),
    definition=lambda u: log(1 - exp(-u)), domains=(ABOVE_0,),
    range=(-inf, 0), cost=30)
# A product that is 0 where either factor is, even if the other is infinite.
times: Any = function(
    "times", arity=2, derivative=lambda a, b: (b, a),
    reference=lambda _, a, b: 0 if a == 0 or b == 0 else a * b, array="times({}, {})",
    scalar="floats.times({}, {})", definition=lambda a, b: a * b,
    simplified=lambda a, b: a * b if a.is_Rational or b.is_Rational else None, cost=3)
# Its argument, or 0 where that is not finite: for a factor of a derivative that is 0
# in every such row whose error is finite.
finite: Any = function(
    "finite", derivative=lambda u: 1, reference=lambda _, u: u, array="finite({})",
    scalar="floats.finite({})", definition=lambda u: u, cost=3)
# The larger of two exponents, held fixed: for a shift that cancels, whatever it is.
larger: Any = function(
    "larger", arity=2, derivative=lambda a, b: (0, 0),
    reference=lambda _, a, b: max(a, b), array="np.maximum({}, {})",
    scalar="floats.maximum({}, {})", cost=1)
# The polynomial c0 + c1*t + ..., for series(t, c0, c1, ...).
series: Any = function(
    "series", arity=0, derivative=lambda *_: NotImplemented,
    reference=lambda _, t, *c: reduce(lambda rest, c: rest * t + c, c[::-1]),
    array="series({}, {})", scalar="floats.series({}, {})", cost=25)
# abs(u) with its kink rounded off over a width, and its derivative.
rounded: Any = function(
    "rounded", arity=2, derivative=lambda u, w: (rounded_sign(u, w), w / rounded(u, w)),
    reference=lambda mp, u, w: mp.hypot(u, w),
    definition=lambda u, w: sympy.sqrt(u**2 + w**2), range=POSITIVE)
rounded_sign: Any = function(
    "rounded_sign", arity=2,
    derivative=lambda u, w: (w**2 / rounded(u, w) ** 3, -u * w / rounded(u, w) ** 3),
    reference=lambda mp, u, w: u / mp.hypot(u, w),
    definition=lambda u, w: u / rounded(u, w), range=SIGNED)
# An exponent with many digits, kept from SymPy, which would take its exact root.
decimal: Any = function(
    "decimal", derivative=lambda u: 1, reference=lambda _, u: u,
    definition=lambda u: u, cost=0)
# fmt: on
