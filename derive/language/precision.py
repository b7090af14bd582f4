"""Real arithmetic in mpmath, with a precision that grows until two runs agree."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import cycle
from typing import Any

import mpmath

from derive.language.functions import Entry
from derive.language.repeats import counted

_PRECISIONS = (128, 192, 512, 1536, 1600, 4096, 4160)
MOST_BITS = _PRECISIONS[-1]
_AGREEMENT = 2.0**-60
_NEGLIGIBLE = -1070  # Below 2**this, a float is 0.
_LARGEST = 2048  # mpmath's time grows with the size of an argument, up to 2**this.
SLOW_BITS = 1600  # Where the gamma functions start to take seconds.


class Undefined(ArithmeticError):
    """A value is not real, or is too extreme to compute."""


@cache
def context(bits: int) -> Any:
    """Return an mpmath context of our own, so that the global one stays as it is."""
    mp = mpmath.mp.clone()
    mp.prec = bits
    return mp


@lru_cache(10_000)
def _remembered(reference: Callable[..., Any], bits: int, *args: Any) -> Any:
    """The forms of one formula ask for the same values, and some take milliseconds."""
    return reference(context(bits), *args)


@cache
def _blurs(bits: int) -> list[Any]:
    """Return factors that are a few last places above 1, in a scrambled order."""
    return [1 + context(bits).ldexp(2 + 7 * k % 31, 1 - bits) for k in range(31)]


class Arithmetic:
    """Operations at one precision, whose rounding errors show.

    Plain rounding makes log(1 + exp(-1000)) exactly 0 at 100 bits and at 200, so two
    runs would agree on it. Here each inexact result is moved by a few last places.
    """

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.mp = context(bits)
        self._blurs = cycle(_blurs(bits))

    def number(self, value: Any) -> Any:
        if isinstance(value, Fraction):
            return self.mp.mpf(value.numerator) / value.denominator
        return self.mp.mpf(value)

    def real(self, value: Any) -> Any:
        if not isinstance(value, self.mp.mpf):
            value = self.mp.convert(value)
        if not isinstance(value, self.mp.mpf) or value != value:
            raise Undefined
        return value

    def add(self, a: Any, b: Any) -> Any:
        total = self.real(a + b)
        return total if total - a == b and total - b == a else self._blur(total)

    def multiply(self, a: Any, b: Any) -> Any:
        return a * b if a and b else self.mp.zero

    def dot(self, a: Sequence[Any], b: Sequence[Any]) -> Any:
        pairs = ((u if n == 1 else n * u, v) for n, u, v in counted(a, b))
        total = self.mp.fdot(pairs)
        return total if self.mp.isint(total) else self._blur(total)

    def divide(self, a: Any, b: Any) -> Any:
        if b == 0:
            raise Undefined
        return self.real(a / b)

    def power(self, base: Any, exponent: Any) -> Any:
        if (not base and exponent < 0) or self.mp.mag(exponent) > 64:
            raise Undefined
        result = self.real(base**exponent)
        return result if self.mp.isint(exponent) or base == 1 else self._blur(result)

    def call(self, entry: Entry, *args: Any) -> Any:
        mp = self.mp
        if entry.exact:
            return self.real(entry.reference(mp, *args))
        slow = entry.is_slow and self.bits > SLOW_BITS
        sizes = [size for size in map(mp.mag, args) if isinstance(size, int)]
        if slow or max(sizes, default=0) > _LARGEST or entry.excludes(*args):
            raise Undefined
        try:
            result = self.real(_remembered(entry.reference, self.bits, *args))
        except (ValueError, ArithmeticError, mpmath.libmp.NoConvergence):
            raise Undefined from None
        return self._blur(result) if sizes else result  # 0 and infinity have no size.

    def _blur(self, value: Any) -> Any:
        return value * next(self._blurs)


def settle(
    compute: Callable[[Arithmetic], Sequence[Any]], most_bits: int = MOST_BITS
) -> list[Any]:
    """Return the results of `compute` to 18 digits or more; None for one out of reach.

    A result too small for a float is 0. An undefined one is None.
    """
    settled: dict[int, Any] = {}
    before: Sequence[Any] = ()
    for bits in _PRECISIONS:
        if bits > most_bits:
            break
        mp = context(bits)
        now = compute(Arithmetic(bits))
        for i, (old, new) in enumerate(zip(before, now, strict=False)):
            if i in settled:
                continue
            if not mp.isfinite(old) and not mp.isfinite(new):
                # Rounding alone makes log(1 - sigmoid(1000)) undefined until here.
                if bits >= SLOW_BITS:
                    settled[i] = None
            elif max(mp.mag(old), mp.mag(new)) < _NEGLIGIBLE:
                settled[i] = mp.zero
            elif abs(new - old) <= _AGREEMENT * abs(new) and mp.isfinite(new):
                settled[i] = new
        before = now
        if len(settled) == len(now):
            break
    return [settled.get(i) for i in range(len(before))]
