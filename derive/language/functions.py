"""The one table of pointwise functions. A new function is one entry.

Each is a real function of our own and not SymPy's, whose versions are complex,
evaluate themselves without limit, and have `DiracDelta` for a derivative.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import inf
from typing import Any, ClassVar, NamedTuple

import sympy
from sympy import Rational, pi

from derive.language.quantities import Expr, Operation

Range = tuple[float, float]
_REALS, _POSITIVE, _UNIT, _SIGNED = (-inf, inf), (0, inf), (0, 1), (-1, 1)


class Interval(NamedTuple):
    """Where an argument must lie. With `closed`, it may lie at either end too."""

    low: float = -inf
    high: float = inf
    closed: bool = False

    def __contains__(self, number: Any) -> bool:
        if self.closed:
            return bool(self.low <= number <= self.high)
        return bool(self.low < number < self.high)


_ANY, _ABOVE_0 = Interval(), Interval(0)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """All that the tool knows about a function.

    Attributes:
        spellings: What a formula may call it. Stable forms have none.
        derivative: The derivative by each argument; bare, for one argument.
        reference: Its value, given an mpmath context and the arguments.
        array: NumPy code. Bare names come from the runtime's `functions`, and
            `special` is `scipy.special`.
        scalar: Code for one float, if not `array`. `floats` is the runtime's, and
            compiled code calls the function of the same name in its `lanes`.
        definition: The same function, in terms of more basic ones.
        computed: Without `array`, the form to compute, if not `definition`.
        domains: Where each argument must lie; none, if any number will do.
        gives_nan: Its code gives NaN outside those, as SciPy's `gammaln` does not.
        range: The interval in which its value lies.
        known: Exact values, by argument.
        exact: It needs no rounding, and is not smooth: `reference` gives its value
            for SymPy's numbers too.
        parity: 1 if even, -1 if odd.
        cost: Its time, in multiplications.
    """

    spellings: tuple[str, ...] = ()
    derivative: Callable[..., Any]
    reference: Callable[..., Any]
    array: str | None = None
    scalar: str | None = None
    definition: Callable[..., Expr] | None = None
    computed: Callable[..., Expr] | None = None
    arity: int = 1
    domains: tuple[Interval, ...] = ()
    gives_nan: bool = True
    range: Range = _REALS
    known: tuple[tuple[int, Any], ...] = ()
    exact: bool = False
    parity: int = 0
    cost: int = 8

    @property
    def domain(self) -> Interval:
        """Where its last argument must lie."""
        return self.domains[-1] if self.domains else _ANY


class Pointwise(Operation):
    """A function of the table, applied to each entry of its arguments."""

    entry: ClassVar[Entry]

    @classmethod
    def eval(cls, *args: Expr) -> Expr:
        entry, first = cls.entry, args[0]
        if entry.exact and all(arg.is_Rational for arg in args):
            return sympy.sympify(entry.reference(None, *args), strict=True)
        if cls is where and (first.is_Rational or args[1] == args[2]):
            return args[2] if first == 0 else args[1]
        if cls is absolute and isinstance(first, absolute):
            return first
        if cls is times and any(arg.is_Rational for arg in args):
            return first * args[1]
        if entry.parity and first.could_extract_minus_sign():
            return entry.parity * cls(-first)
        value = dict(entry.known).get(first.p) if first.is_Integer else None
        return None if value is None else sympy.sympify(value, strict=True)

    def fdiff(self, argindex: int = 1) -> Expr:
        slopes = self.entry.derivative(*self.args)
        return sympy.S.One * (slopes if self.entry.arity == 1 else slopes[argindex - 1])


TABLE: dict[str, type[Pointwise]] = {}


def _function(name: str, spellings: str = "", **fields: Any) -> Any:
    entry = Entry(spellings=tuple(spellings.split()), **fields)
    TABLE[name] = type(name, (Pointwise,), {"entry": entry})
    return TABLE[name]


def _comparison(name: str, sign: str, test: Callable[[Any, Any], Any]) -> Any:
    return _function(
        name, arity=2, derivative=lambda a, b: (0, 0),
        reference=lambda _, a, b: int(bool(test(a, b))),
        array=f"{{}} {sign} {{}}", range=_UNIT, exact=True, cost=1,
    )  # fmt: skip


def _log_ndtr(mp: Any, u: Any) -> Any:
    return mp.log1p(-mp.ncdf(-u)) if u > 0 else mp.log(mp.ncdf(u))


def _log1mexp(mp: Any, u: Any) -> Any:
    return mp.log1p(-mp.exp(-u)) if u > 1 else mp.log(-mp.expm1(-u))


# fmt: off
exp: Any = _function(
    "exp", "exp", derivative=lambda u: exp(u), reference=lambda mp, u: mp.exp(u),
    array="np.exp({})", scalar="math.exp({})", range=_POSITIVE, known=((0, 1),))
log: Any = _function(
    "log", "log ln", derivative=lambda u: 1 / u, reference=lambda mp, u: mp.log(u),
    array="np.log({})", scalar="math.log({})", domains=(_ABOVE_0,), known=((1, 0),))
log1p: Any = _function(
    "log1p", "log1p", derivative=lambda u: 1 / (1 + u),
    reference=lambda mp, u: mp.log1p(u), array="np.log1p({})", scalar="math.log1p({})",
    definition=lambda u: log(1 + u), domains=(Interval(-1),), known=((0, 0),))
expm1: Any = _function(
    "expm1", "expm1", derivative=lambda u: exp(u), reference=lambda mp, u: mp.expm1(u),
    array="np.expm1({})", scalar="math.expm1({})", definition=lambda u: exp(u) - 1,
    range=(-1, inf), known=((0, 0),))
sigmoid: Any = _function(
    "sigmoid", "sigmoid σ expit logistic",
    derivative=lambda u: sigmoid(u) * sigmoid(-u),
    reference=lambda mp, u: 1 / (1 + mp.exp(-u)),
    definition=lambda u: 1 / (1 + exp(-u)), range=_UNIT,
    known=((0, Rational(1, 2)),), cost=12)
softplus: Any = _function(
    "softplus", "softplus", derivative=lambda u: sigmoid(u),
    reference=lambda mp, u: mp.log1p(mp.exp(u)),
    computed=lambda u: maximum(u, 0) + log1p(exp(-absolute(u))),
    definition=lambda u: log(1 + exp(u)), range=_POSITIVE, cost=18)
sin: Any = _function(
    "sin", "sin", derivative=lambda u: cos(u), reference=lambda mp, u: mp.sin(u),
    array="np.sin({})", scalar="math.sin({})", range=_SIGNED, known=((0, 0),),
    parity=-1)
cos: Any = _function(
    "cos", "cos", derivative=lambda u: -sin(u), reference=lambda mp, u: mp.cos(u),
    array="np.cos({})", scalar="math.cos({})", range=_SIGNED, known=((0, 1),), parity=1)
tan: Any = _function(
    "tan", "tan", derivative=lambda u: 1 + tan(u) ** 2,
    reference=lambda mp, u: mp.tan(u), array="np.tan({})", scalar="math.tan({})",
    definition=lambda u: sin(u) / cos(u), known=((0, 0),), parity=-1)
atan: Any = _function(
    "atan", "atan arctan", derivative=lambda u: 1 / (1 + u**2),
    reference=lambda mp, u: mp.atan(u), array="np.arctan({})", scalar="math.atan({})",
    range=(-1.571, 1.571), known=((0, 0), (1, pi / 4)), parity=-1)
sinh: Any = _function(
    "sinh", "sinh", derivative=lambda u: cosh(u), reference=lambda mp, u: mp.sinh(u),
    array="np.sinh({})", scalar="math.sinh({})",
    definition=lambda u: (exp(u) - exp(-u)) / 2, known=((0, 0),), parity=-1)
cosh: Any = _function(
    "cosh", "cosh", derivative=lambda u: sinh(u), reference=lambda mp, u: mp.cosh(u),
    array="np.cosh({})", scalar="math.cosh({})",
    definition=lambda u: (exp(u) + exp(-u)) / 2, range=(1, inf), known=((0, 1),),
    parity=1)
tanh: Any = _function(
    "tanh", "tanh", derivative=lambda u: 1 - tanh(u) ** 2,
    reference=lambda mp, u: mp.tanh(u), array="np.tanh({})", scalar="math.tanh({})",
    definition=lambda u: (exp(2 * u) - 1) / (exp(2 * u) + 1), range=_SIGNED,
    known=((0, 0),), parity=-1)
erf: Any = _function(
    "erf", "erf", derivative=lambda u: 2 * exp(-(u**2)) / sympy.sqrt(pi),
    reference=lambda mp, u: mp.erf(u), array="special.erf({})", scalar="math.erf({})",
    range=_SIGNED, known=((0, 0),), parity=-1, cost=25)
erfc: Any = _function(
    "erfc", "erfc", derivative=lambda u: -2 * exp(-(u**2)) / sympy.sqrt(pi),
    reference=lambda mp, u: mp.erfc(u), array="special.erfc({})",
    scalar="math.erfc({})", definition=lambda u: 1 - erf(u), range=(0, 2),
    known=((0, 1),), cost=25)
lgamma: Any = _function(
    "lgamma", "lgamma loggamma gammaln", derivative=lambda u: digamma(u),
    reference=lambda mp, u: mp.loggamma(u), array="special.gammaln({})",
    domains=(_ABOVE_0,), gives_nan=False, known=((1, 0), (2, 0)), cost=40)
digamma: Any = _function(
    "digamma", "digamma psi ψ", derivative=lambda u: polygamma(1, u),
    reference=lambda mp, u: mp.digamma(u), array="special.digamma({})",
    scalar="special.psi({})", domains=(_ABOVE_0,), gives_nan=False, cost=40)

# On a kink, the derivative is the mean of the two sides. With these ties a smooth
# formula that is typed with kinks has the right gradient on them too.
absolute: Any = _function(
    "abs", "abs Abs fabs absolute", derivative=lambda u: sign(u),
    reference=lambda _, u: abs(u), array="np.abs({})", scalar="math.fabs({})",
    range=_POSITIVE, exact=True, parity=1, cost=1)
sign: Any = _function(
    "sign", "sign sgn", derivative=lambda u: 0,
    reference=lambda _, u: int(bool(u > 0)) - int(bool(u < 0)), array="np.sign({})",
    scalar="floats.sign({})", range=_SIGNED, exact=True, parity=-1, cost=1)
maximum: Any = _function(
    "max", "max Max maximum fmax", arity=2,
    derivative=lambda a, b: (step(a - b), step(b - a)),
    reference=lambda _, a, b: max(a, b), array="np.maximum({}, {})",
    scalar="floats.maximum({}, {})",
    definition=lambda a, b: (a + b + absolute(a - b)) / 2, exact=True, cost=1)
minimum: Any = _function(
    "min", "min Min minimum fmin", arity=2,
    derivative=lambda a, b: (step(b - a), step(a - b)),
    reference=lambda _, a, b: min(a, b), array="np.minimum({}, {})",
    scalar="floats.minimum({}, {})",
    definition=lambda a, b: (a + b - absolute(a - b)) / 2, exact=True, cost=1)
step: Any = _function(
    "step", derivative=lambda u: 0,
    reference=lambda mp, u: (mp or sympy).sign(u) / 2 + (mp or sympy).sign(1) / 2,
    definition=lambda u: (1 + sign(u)) / 2, range=_UNIT, exact=True,
    cost=3)
where: Any = _function(
    "where", "where", arity=3,
    derivative=lambda c, a, b: (0, where(c, 1, 0), where(c, 0, 1)),
    reference=lambda _, c, a, b: b if c == 0 else a, array="np.where({}, {}, {})",
    exact=True, cost=3)
greater: Any = _comparison("greater", ">", operator.gt)
greater_equal: Any = _comparison("greater_equal", ">=", operator.ge)
equal: Any = _comparison("equal", "==", operator.eq)
unequal: Any = _comparison("unequal", "!=", operator.ne)

# What follows cannot be typed: differentiation and the stable forms bring it in.
polygamma: Any = _function(
    "polygamma", arity=2, derivative=lambda n, u: (0, polygamma(n + 1, u)),
    reference=lambda mp, n, u: mp.psi(int(n), u), array="special.polygamma({}, {})",
    domains=(_ANY, _ABOVE_0), gives_nan=False, cost=100)
floor: Any = _function(
    "floor", derivative=lambda u: 0, reference=lambda mp, u: (mp or sympy).floor(u),
    array="np.floor({})", scalar="math.floor({})", exact=True, cost=1)
logaddexp: Any = _function(
    "logaddexp", arity=2, derivative=lambda a, b: (sigmoid(a - b), sigmoid(b - a)),
    reference=lambda mp, a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))),
    computed=lambda a, b: maximum(a, b) + log1p(exp(-absolute(a - b))),
    definition=lambda a, b: log(exp(a) + exp(b)), cost=20)
log1mexp: Any = _function(
    "log1mexp", derivative=lambda u: -exp(-u) / expm1(-u), reference=_log1mexp,
    computed=lambda u: where(greater(u, 1), log1p(-exp(-u)), log(-expm1(-u))),
    definition=lambda u: log(1 - exp(-u)), domains=(_ABOVE_0,),
    range=(-inf, 0), cost=30)
log_ndtr: Any = _function(
    "log_ndtr", derivative=lambda u: mills(u), reference=_log_ndtr,
    array="special.log_ndtr({})",
    definition=lambda u: log(erfc(-u / sympy.sqrt(2)) / 2), range=(-inf, 0), cost=35)
erfcx: Any = _function(
    "erfcx", derivative=lambda u: 2 * u * erfcx(u) - 2 / sympy.sqrt(pi),
    reference=lambda mp, u: mp.erfc(u) * mp.exp(u * u), array="special.erfcx({})",
    definition=lambda u: erfc(u) * exp(u**2), range=_POSITIVE, cost=25)
mills: Any = _function(
    "mills", derivative=lambda u: -mills(u) * (u + mills(u)),
    reference=lambda mp, u: mp.npdf(u) / mp.ncdf(u),
    computed=lambda u: sympy.sqrt(2 / pi) / erfcx(-u / sympy.sqrt(2)),
    definition=lambda u: sympy.sqrt(2 / pi) * exp(-(u**2) / 2)
    / erfc(-u / sympy.sqrt(2)), range=_POSITIVE, cost=30)
# A product that is 0 where either factor is, even if the other is infinite.
times: Any = _function(
    "times", arity=2, derivative=lambda a, b: (b, a),
    reference=lambda _, a, b: 0 if a == 0 or b == 0 else a * b, array="times({}, {})",
    scalar="floats.times({}, {})", definition=lambda a, b: a * b, cost=3)
# Its argument, or 0 where that is not finite: for a factor of a derivative that is 0
# in every such row whose error is finite.
finite: Any = _function(
    "finite", derivative=lambda u: 1, reference=lambda _, u: u, array="finite({})",
    scalar="floats.finite({})", definition=lambda u: u, cost=3)
# The larger of two exponents, held fixed: for a shift that cancels, whatever it is.
larger: Any = _function(
    "larger", arity=2, derivative=lambda a, b: (0, 0),
    reference=lambda _, a, b: max(a, b), array="np.maximum({}, {})",
    scalar="floats.maximum({}, {})", cost=1)
# The polynomial c0 + c1*t + ..., for series(t, c0, c1, ...).
series: Any = _function(
    "series", arity=0, derivative=lambda *_: NotImplemented,
    reference=lambda _, t, *c: reduce(lambda rest, c: rest * t + c, c[::-1]),
    array="series({}, {})", scalar="floats.series({}, {})", cost=25)
# abs(u) with its kink rounded off over a width, and its derivative.
rounded: Any = _function(
    "rounded", arity=2, derivative=lambda u, w: (rounded_sign(u, w), w / rounded(u, w)),
    reference=lambda mp, u, w: mp.hypot(u, w),
    definition=lambda u, w: sympy.sqrt(u**2 + w**2), range=_POSITIVE)
rounded_sign: Any = _function(
    "rounded_sign", arity=2,
    derivative=lambda u, w: (w**2 / rounded(u, w) ** 3, -u * w / rounded(u, w) ** 3),
    reference=lambda mp, u, w: u / mp.hypot(u, w),
    definition=lambda u, w: u / rounded(u, w), range=_SIGNED)
# An exponent with many digits, kept from SymPy, which would take its exact root.
decimal: Any = _function(
    "decimal", derivative=lambda u: 1, reference=lambda _, u: u,
    definition=lambda u: u, cost=0)
# fmt: on

# Functions that are written out at once: what each means, and its reference.
SHORTHANDS: dict[str, tuple[Callable[[Expr], Expr], Callable[[Any, Any], Any]]] = {
    "sqrt": (sympy.sqrt, lambda mp, u: mp.sqrt(u)),
    "square": (lambda u: u**2, lambda _, u: u * u),
    "relu": (lambda u: maximum(u, 0), lambda _, u: max(u, 0)),
    "log2": (lambda u: log(u) / log(2), lambda mp, u: mp.log(u, 2)),
    "log10": (lambda u: log(u) / log(10), lambda mp, u: mp.log10(u)),
}
OPERATOR_SPELLINGS = {"pow": "**", "power": "**", "dot": "@", "matmul": "@"}
TENSOR_ARITY = {"sum": 1, "logsumexp": 1, "softmax": 1, "outer": 2}
BY_SPELLING = {word: f for f in TABLE.values() for word in f.entry.spellings}
CONDITIONS = (greater, greater_equal, equal, unequal)
