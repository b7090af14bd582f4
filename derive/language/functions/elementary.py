"""Exponentials and logarithms, and the circular and hyperbolic functions."""

from math import inf
from typing import Any

from sympy import Rational, pi, sqrt

from derive.language.functions.entry import (
    ABOVE_0,
    POSITIVE,
    SIGNED,
    UNIT,
    Interval,
    function,
)
from derive.language.functions.piecewise import absolute, maximum

_SINES = Interval(-1, 1, closed=True)
_QUARTER_TURN, _HALF_TURN = 1.571, 3.142  # rounded up, to bound a range

# fmt: off
exp: Any = function(
    "exp", "exp", derivative=lambda u: exp(u), reference=lambda mp, u: mp.exp(u),
    array="np.exp({})", scalar="math.exp({})", range=POSITIVE, known=((0, 1),))
log: Any = function(
    "log", "log ln", derivative=lambda u: 1 / u, reference=lambda mp, u: mp.log(u),
    array="np.log({})", scalar="math.log({})", domains=(ABOVE_0,), known=((1, 0),))
log1p: Any = function(
    "log1p", "log1p", derivative=lambda u: 1 / (1 + u),
    reference=lambda mp, u: mp.log1p(u), array="np.log1p({})", scalar="math.log1p({})",
    definition=lambda u: log(1 + u), domains=(Interval(-1),), known=((0, 0),))
expm1: Any = function(
    "expm1", "expm1", derivative=lambda u: exp(u), reference=lambda mp, u: mp.expm1(u),
    array="np.expm1({})", scalar="math.expm1({})", definition=lambda u: exp(u) - 1,
    range=(-1, inf), known=((0, 0),))
sigmoid: Any = function(
    "sigmoid", "sigmoid σ expit logistic",
    derivative=lambda u: sigmoid(u) * sigmoid(-u),
    reference=lambda mp, u: 1 / (1 + mp.exp(-u)),
    definition=lambda u: 1 / (1 + exp(-u)), range=UNIT,
    known=((0, Rational(1, 2)),), cost=12)
logit: Any = function(
    "logit", "logit", derivative=lambda u: 1 / (u * (1 - u)),
    reference=lambda mp, u: mp.log(u) - mp.log1p(-u),
    definition=lambda u: log(u) - log(1 - u), written_out=True,
    domains=(Interval(0, 1),))
softplus: Any = function(
    "softplus", "softplus", derivative=lambda u: sigmoid(u),
    reference=lambda mp, u: mp.log1p(mp.exp(u)),
    computed=lambda u: maximum(u, 0) + log1p(exp(-absolute(u))),
    definition=lambda u: log(1 + exp(u)), range=POSITIVE, cost=18)

sin: Any = function(
    "sin", "sin", derivative=lambda u: cos(u), reference=lambda mp, u: mp.sin(u),
    array="np.sin({})", scalar="math.sin({})", range=SIGNED, known=((0, 0),),
    parity=-1)
cos: Any = function(
    "cos", "cos", derivative=lambda u: -sin(u), reference=lambda mp, u: mp.cos(u),
    array="np.cos({})", scalar="math.cos({})", range=SIGNED, known=((0, 1),), parity=1)
tan: Any = function(
    "tan", "tan", derivative=lambda u: 1 + tan(u) ** 2,
    reference=lambda mp, u: mp.tan(u), array="np.tan({})", scalar="math.tan({})",
    definition=lambda u: sin(u) / cos(u), known=((0, 0),), parity=-1)
asin: Any = function(
    "asin", "asin arcsin", derivative=lambda u: 1 / sqrt((1 - u) * (1 + u)),
    reference=lambda mp, u: mp.asin(u), array="np.arcsin({})", scalar="math.asin({})",
    domains=(_SINES,), range=(-_QUARTER_TURN, _QUARTER_TURN),
    known=((0, 0), (1, pi / 2)), parity=-1)
acos: Any = function(
    "acos", "acos arccos", derivative=lambda u: -1 / sqrt((1 - u) * (1 + u)),
    reference=lambda mp, u: mp.acos(u), array="np.arccos({})", scalar="math.acos({})",
    definition=lambda u: pi / 2 - asin(u), domains=(_SINES,), range=(0, _HALF_TURN),
    known=((-1, pi), (0, pi / 2), (1, 0)))
atan: Any = function(
    "atan", "atan arctan", derivative=lambda u: 1 / (1 + u**2),
    reference=lambda mp, u: mp.atan(u), array="np.arctan({})", scalar="math.atan({})",
    range=(-_QUARTER_TURN, _QUARTER_TURN), known=((0, 0), (1, pi / 4)), parity=-1)
atan2: Any = function(
    "atan2", "atan2 arctan2", arity=2,
    derivative=lambda y, x: (x / (x**2 + y**2), -y / (x**2 + y**2)),
    reference=lambda mp, y, x: mp.atan2(y, x), array="np.arctan2({}, {})",
    scalar="math.atan2({}, {})", range=(-_HALF_TURN, _HALF_TURN))

sinh: Any = function(
    "sinh", "sinh", derivative=lambda u: cosh(u), reference=lambda mp, u: mp.sinh(u),
    array="np.sinh({})", scalar="math.sinh({})",
    definition=lambda u: (exp(u) - exp(-u)) / 2, known=((0, 0),), parity=-1)
cosh: Any = function(
    "cosh", "cosh", derivative=lambda u: sinh(u), reference=lambda mp, u: mp.cosh(u),
    array="np.cosh({})", scalar="math.cosh({})",
    definition=lambda u: (exp(u) + exp(-u)) / 2, range=(1, inf), known=((0, 1),),
    parity=1)
tanh: Any = function(
    "tanh", "tanh", derivative=lambda u: 1 - tanh(u) ** 2,
    reference=lambda mp, u: mp.tanh(u), array="np.tanh({})", scalar="math.tanh({})",
    definition=lambda u: (exp(2 * u) - 1) / (exp(2 * u) + 1), range=SIGNED,
    known=((0, 0),), parity=-1)
asinh: Any = function(
    "asinh", "asinh arcsinh", derivative=lambda u: 1 / sqrt(1 + u**2),
    reference=lambda mp, u: mp.asinh(u), array="np.arcsinh({})",
    scalar="math.asinh({})", definition=lambda u: log(u + sqrt(1 + u**2)),
    known=((0, 0),), parity=-1)
acosh: Any = function(
    "acosh", "acosh arccosh", derivative=lambda u: 1 / sqrt((u - 1) * (u + 1)),
    reference=lambda mp, u: mp.acosh(u), array="np.arccosh({})",
    scalar="math.acosh({})", definition=lambda u: log(u + sqrt(u**2 - 1)),
    domains=(Interval(1, closed=True),), range=POSITIVE, known=((1, 0),))
atanh: Any = function(
    "atanh", "atanh arctanh", derivative=lambda u: 1 / ((1 - u) * (1 + u)),
    reference=lambda mp, u: mp.atanh(u), array="np.arctanh({})",
    scalar="math.atanh({})", definition=lambda u: (log(1 + u) - log(1 - u)) / 2,
    domains=(Interval(-1, 1),), known=((0, 0),), parity=-1)
# fmt: on
