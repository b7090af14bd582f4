"""exp, log and their kin on vectors, without branches or tables.

Each is within 1 ulp, tanh within 3, and agrees with C on infinities, NaN, signed
zeros and numbers below the normal range.
"""

import math
from collections.abc import Callable
from typing import Any

from .simd import Value, by_lane, cgutils, ir, polynomial, types

# ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
_LN2, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a float to a whole number, which then stands in its low bits.
_ROUNDER, _ROUNDER_BITS = 1.5 * 2.0**52, 0x4338 << 48
_ROOT_HALF_BITS, _BIAS, _FRACTION = 0x3FE6A09E667F3BCD, 1023, 52
_NORMAL = 2.0**-1022
# Taylor's series, cut where the rest is below 2**-57 on the reduced range.
_EXP = [1 / math.factorial(n) for n in range(2, 15)]
_ATANH = [2 / n for n in range(3, 25, 2)]
_MOST_POWER = 8  # an exponent multiplies the logarithm's error of 2**-57


def from_c(name: str, *args: Value) -> Value:
    """Apply a function of `math` to each lane."""
    kind = types.float64(*[types.float64] * len(args))
    function = args[0].context.get_function(getattr(math, name), kind)
    return by_lane(lambda *lanes: function(args[0].builder, lanes), *args)


def _clamped(x: Value, low: float, high: float) -> Value:
    x = x.unless(x.test("<", low), low)
    return x.unless(x.test(">", high), high)


def _two_to(n: Value) -> Value:
    return ((n + _BIAS) << _FRACTION).reinterpreted()


def _reduced(x: Value, rest: Value | float = -0.0) -> tuple[Value, Value, Value]:
    """Return n, head and tail such that exp(x + rest) is 2**n * (1 + head + tail)."""
    rounded = x.muladd(1 / math.log(2), _ROUNDER)
    n = rounded - _ROUNDER
    head, low = n.muladd(-_LN2, x), n.muladd(-_LN2_REST, rest)
    r = head + low
    tail = (r * r).muladd(polynomial(r, _EXP), low)
    return rounded.reinterpreted() - _ROUNDER_BITS, head, tail


def exp(x: Value, rest: Value | float = -0.0) -> Value:
    n, head, tail = _reduced(_clamped(x, -750, 715), rest)
    # In two steps, so that the result may overflow or underflow, and 2**n need not.
    return (1 + (head + tail)) * _two_to(n >> 1) * _two_to(n - (n >> 1))


def expm1(x: Value) -> Value:
    n, head, tail = _reduced(_clamped(x, -40, 710))
    half = _two_to(n - 1)
    start = half - 0.5
    first = half.muladd(head, start)
    lost = half.muladd(head, start - first)
    result = 2 * (first + half.muladd(tail, lost))
    return result.unless(abs(x).test("<", 2.0**-54), x)


def tanh(x: Value) -> Value:
    grown = expm1(_clamped(2 * abs(x), 0, 40))
    return (grown / (grown + 2)).call("copysign", x)


def _split(x: Value) -> tuple[Value, Value, Value]:
    """Return n, f and rest such that log(x) is n*ln 2 + f - f*f/2 + rest."""
    small = x.test("<", _NORMAL)
    bits = x.unless(small, x * 2.0**54).reinterpreted()
    power = (bits - _ROOT_HALF_BITS) >> _FRACTION
    f = (bits - (power << _FRACTION)).reinterpreted() - 1
    n = (power + _ROUNDER_BITS).reinterpreted() - _ROUNDER
    s = f / (2 + f)
    rest = s * (s * s).muladd(polynomial(s * s, _ATANH), 0.5 * f * f)
    return n.unless(small, n - 54), f, rest


def log(x: Value, correction: Value | float = -0.0) -> Value:
    n, f, rest = _split(x)
    low = rest + n.muladd(_LN2_REST, correction)
    result = n.muladd(_LN2, f - (0.5 * f * f - low))
    result = x.unless(x.test("<", math.inf), result)
    return result.unless(x.test("==", 0), -math.inf).unless(x.test("<", 0), math.nan)


def log1p(x: Value) -> Value:
    whole = 1 + x
    result = log(whole, (x - (whole - 1)) / whole)
    return result.unless(abs(x).test("<", 2.0**-54), x)


def _sum_and_loss(large: Value, small: Value) -> tuple[Value, Value]:
    total = large + small
    return total, small - (total - large)


def _moderate_power(x: Value, y: Value) -> Value:
    """Return exp(y*log(x)), with the logarithm in two floats."""
    n, f, rest = _split(x)
    square = -0.5 * f * f
    high, lost = _sum_and_loss(f, square)
    low = lost + (-0.5 * f).call("fma", f, -square) + n.muladd(_LN2_REST, rest)
    high, lost = _sum_and_loss(n * _LN2, high)
    high, low = _sum_and_loss(high, low + lost)
    product = y * high
    return exp(product, y.muladd(low, y.call("fma", high, -product)))


def power(x: Value, y: Value) -> Value:
    builder = x.builder
    plain = x.test(">", 0) & x.test("<", math.inf) & abs(y).test("<=", _MOST_POWER)
    flags = builder.bitcast(plain.code, ir.IntType(x.width))
    result = cgutils.alloca_once(builder, x.code.type)
    with builder.if_else(builder.icmp_signed("==", flags, flags.type(-1))) as (yes, no):
        with yes:
            builder.store(_moderate_power(x, y).code, result)
        with no:
            builder.store(from_c("pow", x, y).code, result)
    return x.holding(builder.load(result))


RULES: dict[str, Callable[..., Any]] = {
    "exp": exp,
    "expm1": expm1,
    "log": log,
    "log1p": log1p,
    "tanh": tanh,
    "pow": power,
    "fabs": abs,
    "sqrt": lambda x: x.call("sqrt"),
}
