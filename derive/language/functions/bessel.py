"""Bessel functions of order 0 and 1, and sinc, which is a spherical one.

The textbook's derivatives, such as J1' = J0 - J1/u, are 0/0 at 0. These go through the
functions of higher order, which have no such point.
"""

from collections.abc import Callable
from math import factorial, inf
from typing import Any

from sympy import Rational, S, pi

from derive.language.functions.elementary import cos, log, sin
from derive.language.functions.entry import ABOVE_0, POSITIVE, SIGNED, function
from derive.language.functions.internal import series
from derive.language.functions.piecewise import absolute, equal, greater, where
from derive.language.quantities import Expr

_SERIES_BELOW, _SERIES_TERMS = S.Half, 11  # The next term is below 2**-53 of the first.


def _of_order(n: int, first: Any, second: Any, sign: int, u: Expr) -> Expr:
    """Write J (with `sign` 1) or I (with -1) of order n by those of order 0 and 1."""
    below, value = first(u), second(u)
    for k in range(1, n):
        below, value = value, sign * (2 * k * value / u - below)
    return where(equal(u, 0), 0, value)


def _low_order(first: Any, second: Any) -> Callable[[Expr, Expr], Expr | None]:
    return lambda n, u: (first, second)[n](u) if n < 2 else None


def _sinc_away_from_0(n: int, u: Expr) -> Expr:
    """Differentiate u*sinc(u) = sin(πu)/π, n times."""
    wave = (-1) ** (n // 2) * pi ** (n - 1) * (cos if n % 2 else sin)(pi * u)
    return (wave - n * _sinc_away_from_0(n - 1, u) if n else wave) / u


def _sinc_coefficient(n: int, power: int) -> Expr:
    """Return the coefficient of (πu)**power in the nth derivative of sinc/π**n."""
    return Rational((-1) ** ((n + power) // 2), factorial(power) * (n + power + 1))


def _sinc_slope(n: int, u: Expr) -> Expr:
    powers = range(n % 2, 2 * _SERIES_TERMS, 2)
    near = series((pi * u) ** 2, *(_sinc_coefficient(n, power) for power in powers))
    return where(
        greater(_SERIES_BELOW, absolute(u)),
        pi**n * (pi * u) ** (n % 2) * near,
        _sinc_away_from_0(n, u),
    )


def _sinc_reference(mp: Any, n: Any, u: Any) -> Any:
    """The nth derivative is π**n times the integral of t**n*cos(πut + nπ/2) to 1."""
    integral = mp.hyp1f1(n + 1, n + 2, 1j * mp.pi * u) / (n + 1)
    return mp.pi**n * (integral * 1j ** int(n)).real


# fmt: off
sinc: Any = function(
    "sinc", "sinc", derivative=lambda u: sinc_slope(1, u),
    reference=lambda mp, u: mp.sincpi(u),
    definition=lambda u: where(equal(u, 0), 1, sin(pi * u) / (pi * u)), range=SIGNED,
    known=((0, 1),), parity=1, cost=12)
# The nth derivative of sinc(u).
sinc_slope: Any = function(
    "sinc_slope", arity=2, derivative=lambda n, u: (0, sinc_slope(n + 1, u)),
    reference=_sinc_reference, computed=_sinc_slope,
    definition=lambda n, u: where(
        equal(u, 0), (1 - n % 2) * pi**n * _sinc_coefficient(n, 0),
        _sinc_away_from_0(n, u)))

j0: Any = function(
    "j0", "j0", derivative=lambda u: -j1(u), reference=lambda mp, u: mp.besselj(0, u),
    array="special.j0({})", range=SIGNED, known=((0, 1),), parity=1, cost=25)
j1: Any = function(
    "j1", "j1", derivative=lambda u: (j0(u) - jv(2, u)) / 2,
    reference=lambda mp, u: mp.besselj(1, u), array="special.j1({})", range=SIGNED,
    known=((0, 0),), parity=-1, cost=25)
jv: Any = function(
    "jv", arity=2, derivative=lambda n, u: (0, (jv(n - 1, u) - jv(n + 1, u)) / 2),
    reference=lambda mp, n, u: mp.besselj(n, u), array="special.jv({}, {})",
    compiles=False, definition=lambda n, u: _of_order(n, j0, j1, 1, u),
    simplified=_low_order(j0, j1), range=SIGNED, cost=35)
y0: Any = function(
    "y0", "y0", derivative=lambda u: -y1(u), reference=lambda mp, u: mp.bessely(0, u),
    array="special.y0({})", domains=(ABOVE_0,), cost=40)
y1: Any = function(
    "y1", "y1", derivative=lambda u: y0(u) - y1(u) / u,
    reference=lambda mp, u: mp.bessely(1, u), array="special.y1({})",
    domains=(ABOVE_0,), cost=40)

i0: Any = function(
    "i0", "i0", derivative=lambda u: i1(u), reference=lambda mp, u: mp.besseli(0, u),
    array="special.i0({})", range=(1, inf), known=((0, 1),), parity=1, cost=25)
i1: Any = function(
    "i1", "i1", derivative=lambda u: (i0(u) + iv(2, u)) / 2,
    reference=lambda mp, u: mp.besseli(1, u), array="special.i1({})", known=((0, 0),),
    parity=-1, cost=25)
iv: Any = function(
    "iv", arity=2, derivative=lambda n, u: (0, (iv(n - 1, u) + iv(n + 1, u)) / 2),
    reference=lambda mp, n, u: mp.besseli(n, u), array="special.iv({}, {})",
    compiles=False, definition=lambda n, u: _of_order(n, i0, i1, -1, u),
    simplified=_low_order(i0, i1), cost=35)
k0: Any = function(
    "k0", "k0", derivative=lambda u: -k1(u), reference=lambda mp, u: mp.besselk(0, u),
    array="special.k0({})", domains=(ABOVE_0,), range=POSITIVE, cost=40)
k1: Any = function(
    "k1", "k1", derivative=lambda u: -k0(u) - k1(u) / u,
    reference=lambda mp, u: mp.besselk(1, u), array="special.k1({})",
    domains=(ABOVE_0,), range=POSITIVE, cost=40)

# The log of i0, as in the likelihoods of von Mises and Rice, and the means to compute
# it after i0 has overflowed.
log_i0: Any = function(
    "log_i0", derivative=lambda u: i1_over_i0(u),
    reference=lambda mp, u: mp.log(mp.besseli(0, u)),
    computed=lambda u: absolute(u) + log(i0e(u)), definition=lambda u: log(i0(u)),
    range=POSITIVE, parity=1, cost=35)
i1_over_i0: Any = function(
    "i1_over_i0",
    derivative=lambda u: where(
        equal(u, 0), S.Half, 1 - i1_over_i0(u) / u - i1_over_i0(u) ** 2),
    reference=lambda mp, u: mp.besseli(1, u) / mp.besseli(0, u),
    computed=lambda u: i1e(u) / i0e(u), definition=lambda u: i1(u) / i0(u),
    range=SIGNED, parity=-1, cost=35)
i0e: Any = function(
    "i0e", derivative=lambda u: NotImplemented, array="special.i0e({})",
    reference=lambda mp, u: mp.besseli(0, u) * mp.exp(-abs(u)), cost=25)
i1e: Any = function(
    "i1e", derivative=lambda u: NotImplemented, array="special.i1e({})",
    reference=lambda mp, u: mp.besseli(1, u) * mp.exp(-abs(u)), cost=25)
# fmt: on
