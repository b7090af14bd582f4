"""Functions that cannot be typed, for the stable forms and the rounding of kinks."""

from functools import reduce
from math import inf
from typing import Any

import sympy

from derive.language.functions.elementary import exp, expm1, log, log1p, sigmoid
from derive.language.functions.entry import ABOVE_0, POSITIVE, SIGNED, function
from derive.language.functions.piecewise import absolute, greater, maximum, where

_OVERFLOWS = 500  # Beyond this, exp(u) times an ordinary factor may not fit a float.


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
    range=(-inf, 0), cost=24)
# log(1 + c*exp(u)) for c of either sign, and its derivative by c.
log1p_exp: Any = function(
    "log1p_exp", arity=2,
    derivative=lambda c, u: (damped_exp(c, u), c * damped_exp(c, u)),
    reference=lambda mp, c, u: mp.log1p(c * mp.exp(u)),
    computed=lambda c, u: where(
        greater(u, _OVERFLOWS), u + log(c + exp(-u)), log1p(c * exp(u))),
    definition=lambda c, u: log(1 + c * exp(u)), cost=24)
damped_exp: Any = function(
    "damped_exp", arity=2,
    derivative=lambda c, u: (
        -damped_exp(c, u) ** 2, damped_exp(c, u) * exp(-log1p_exp(c, u))),
    reference=lambda mp, c, u: 1 / (c + mp.exp(-u)),
    definition=lambda c, u: 1 / (c + exp(-u)), cost=12)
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
    array="series({}, {})", scalar="floats.series({}, {})", cost=24)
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
# Its argument, which is known to be a sum of squares even once that has a stage.
squares: Any = function(
    "squares", derivative=lambda u: 1, reference=lambda _, u: u,
    definition=lambda u: u, range=POSITIVE, cost=0)
# An exponent with many digits, kept from SymPy, which would take its exact root.
decimal: Any = function(
    "decimal", derivative=lambda u: 1, reference=lambda _, u: u,
    definition=lambda u: u, cost=0)
# fmt: on
