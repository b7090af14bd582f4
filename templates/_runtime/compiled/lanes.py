"""All that a generated loop calls. Each function takes floats and vectors alike.

Beyond the names here, `lanes.sin` is `math.sin` and `lanes.special_erfcx` is
`scipy.special.erfcx`, and so on.
"""

import math
from functools import cache, partial, reduce
from operator import mul
from typing import Any

from . import elementary
from .kernels import by_row, by_tile
from .products import (
    add_outer,
    add_rows,
    dot,
    dot_rows,
    excess,
    load,
    matvec,
    row_totals,
    step_and_dot,
)
from .simd import (
    ROWS,
    Value,
    cgutils,
    extending,
    lowering,
    pointwise,
    polynomial,
    types,
    widest,
)
from .special import PREFIX, linked
from .tiles import add_product, horizontal_sum, partial_sums, read, tiles, write

__all__ = [
    "ROWS",
    "add_outer",
    "add_product",
    "add_rows",
    "by_row",
    "by_tile",
    "dot",
    "dot_rows",
    "excess",
    "horizontal_sum",
    "load",
    "matvec",
    "partial_sums",
    "read",
    "row_totals",
    "step_and_dot",
    "tiles",
    "write",
]


def _chooser(sign: str) -> Any:
    """As in NumPy, the larger or smaller of NaN and anything is NaN."""
    return pointwise(lambda a, b: b.unless(a.test(sign, b) | a.test("!=", a), a), 2)


def _sign(x: Value) -> Value:
    return x.unless(x.test(">", 0), 1).unless(x.test("<", 0), -1)


def _times(a: Value, b: Value) -> Value:
    return (a * b).unless(a.test("==", 0) | b.test("==", 0), 0)


def _whole_power(typing: Any, base: Any, exponent: Any) -> Any:
    def rule(x: Value, _: Value) -> Value:
        n = exponent.literal_value
        product: Value = reduce(mul, [x] * abs(n))
        return product if n > 0 else 1 / product

    known = isinstance(exponent, types.IntegerLiteral)
    return (widest(base)(base, exponent), lowering(rule)) if known else None


def _series(typing: Any, t: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = [args[0], *cgutils.unpack_tuple(builder, args[1])]
        flat = widest(t)(t, *coefficients)
        rule = lowering(lambda x, *terms: polynomial(x, terms))
        return rule(context, builder, flat, numbers)

    return widest(t)(t, coefficients), generate


maximum, minimum = _chooser(">"), _chooser("<")
sign, times = pointwise(_sign), pointwise(_times, 2)
where = pointwise(lambda test, a, b: b.unless(test.test("!=", 0), a), 3)
finite = pointwise(lambda x: x.like(0).unless(abs(x).test("<", math.inf), x))
power = extending.intrinsic(prefer_literal=True)(_whole_power)
series = extending.intrinsic(_series)


def __getattr__(name: str) -> Any:
    return _function(name)  # Type checkers do not see a decorated `__getattr__`.


@cache
def _function(name: str) -> Any:
    if name.startswith(PREFIX):
        return linked(name)
    if name.startswith("_") or not hasattr(math, name):
        raise AttributeError(f"compiled code has no function {name!r}")

    def rule(*args: Value) -> Any:
        # For one number, C's tables give the answer sooner than a long polynomial.
        ours = elementary.RULES.get(name) if args[0].width else None
        return (ours or partial(elementary.from_c, name))(*args)

    return pointwise(rule, 2 if name in ("pow", "atan2") else 1)
