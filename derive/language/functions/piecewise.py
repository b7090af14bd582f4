"""Functions with kinks or jumps, which floats compute without rounding.

On a kink, the derivative is the mean of the two sides. With these ties a smooth
formula that is typed with kinks has the right gradient on them too.
"""

import operator
from collections.abc import Callable
from typing import Any

import sympy

from derive.language.functions.entry import POSITIVE, SIGNED, UNIT, function
from derive.language.quantities import Expr


def _comparison(name: str, sign: str, test: Callable[[Any, Any], Any]) -> Any:
    return function(
        name, arity=2, derivative=lambda a, b: (0, 0),
        reference=lambda _, a, b: int(bool(test(a, b))),
        array=f"{{}} {sign} {{}}", range=UNIT, exact=True, cost=1,
    )  # fmt: skip


def _decided(test: Expr, taken: Expr, other: Expr) -> Expr | None:
    if test.is_Rational or taken == other:
        return other if test == 0 else taken
    return None


# fmt: off
absolute: Any = function(
    "abs", "abs Abs fabs absolute", derivative=lambda u: sign(u),
    reference=lambda _, u: abs(u), array="np.abs({})", scalar="math.fabs({})",
    simplified=lambda u: u if isinstance(u, absolute) else None,
    range=POSITIVE, exact=True, parity=1, cost=1)
sign: Any = function(
    "sign", "sign sgn", derivative=lambda u: 0,
    reference=lambda _, u: int(bool(u > 0)) - int(bool(u < 0)), array="np.sign({})",
    scalar="floats.sign({})", range=SIGNED, exact=True, parity=-1, cost=1)
maximum: Any = function(
    "max", "max Max maximum fmax", arity=2,
    derivative=lambda a, b: (step(a - b), step(b - a)),
    reference=lambda _, a, b: max(a, b), array="np.maximum({}, {})",
    scalar="floats.maximum({}, {})",
    definition=lambda a, b: (a + b + absolute(a - b)) / 2, exact=True, cost=1)
minimum: Any = function(
    "min", "min Min minimum fmin", arity=2,
    derivative=lambda a, b: (step(b - a), step(a - b)),
    reference=lambda _, a, b: min(a, b), array="np.minimum({}, {})",
    scalar="floats.minimum({}, {})",
    definition=lambda a, b: (a + b - absolute(a - b)) / 2, exact=True, cost=1)
step: Any = function(
    "step", derivative=lambda u: 0,
    reference=lambda mp, u: (mp or sympy).sign(u) / 2 + (mp or sympy).sign(1) / 2,
    definition=lambda u: (1 + sign(u)) / 2, range=UNIT, exact=True, cost=3)
where: Any = function(
    "where", "where", arity=3,
    derivative=lambda c, a, b: (0, where(c, 1, 0), where(c, 0, 1)),
    reference=lambda _, c, a, b: b if c == 0 else a, array="np.where({}, {}, {})",
    simplified=_decided, exact=True, cost=3)
greater: Any = _comparison("greater", ">", operator.gt)
greater_equal: Any = _comparison("greater_equal", ">=", operator.ge)
equal: Any = _comparison("equal", "==", operator.eq)
unequal: Any = _comparison("unequal", "!=", operator.ne)
floor: Any = function(
    "floor", derivative=lambda u: 0, reference=lambda mp, u: (mp or sympy).floor(u),
    array="np.floor({})", scalar="math.floor({})", exact=True, cost=1)
# fmt: on

CONDITIONS = (greater, greater_equal, equal, unequal)
