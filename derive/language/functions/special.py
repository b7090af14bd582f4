"""The special functions of statistics and spectroscopy, as SciPy defines them."""

from math import e, factorial, inf
from typing import Any

import sympy
from sympy import pi, sqrt

from derive.language.functions.elementary import exp, log
from derive.language.functions.entry import (
    ABOVE_0,
    ANY,
    FROM_0,
    POSITIVE,
    SIGNED,
    UNIT,
    Interval,
    function,
)
from derive.language.quantities import Expr


def _log_ndtr(mp: Any, u: Any) -> Any:
    return mp.log1p(-mp.ncdf(-u)) if u > 0 else mp.log(mp.ncdf(u))


def _pochhammer_excess(mp: Any, n: Any, a: Any, d: Any) -> Any:
    if a + d <= 0:
        return mp.nan
    if d in (0, 1):
        return mp.zero
    with mp.extraprec(2 * max(mp.mag(a), 0) + 8):  # So many bits cancel.
        if n == 0:
            return mp.loggamma(a + d) - mp.loggamma(a) - d * mp.log(a)
        gap = mp.psi(int(n) - 1, a + d) - mp.psi(int(n) - 1, a)
        return gap + d * mp.factorial(n - 1) / (-a) ** n


def _pochhammer_in_full(n: Expr, a: Expr, d: Expr) -> Expr:
    if n == 0:
        return lgamma(a + d) - lgamma(a) - d * log(a)
    slope = digamma if n == 1 else lambda u: polygamma(n - 1, u)
    return slope(a + d) - slope(a) + d * sympy.factorial(n - 1) / (-a) ** n


def _gammainc_slope(mp: Any, n: Any, a: Any, x: Any) -> Any:
    """Differentiate the smaller tail, whose digits are all its own."""
    sign, ends = (-1, (x, mp.inf)) if x > a else (1, (0, x))
    return sign * mp.diff(lambda a: mp.gammainc(a, *ends, regularized=True), a, int(n))


def _gammainc_by_x(n: Expr, a: Expr, x: Expr) -> Expr:
    """Return the nth derivative by `a` of the gamma distribution's density."""
    shape = sympy.Dummy()
    factor = sympy.S.One
    for _ in range(n):
        factor = factor.diff(shape) + factor * (log(x) - digamma(shape))
    return factor.xreplace({shape: a}) * x ** (a - 1) * exp(-x - lgamma(a))


def _voigt_slope(mp: Any, n: Any, m: Any, x: Any, sigma: Any, gamma: Any) -> Any:
    """Differentiate Faddeeva's function w, for which w' = 2i/√π - 2zw."""
    order, zeta = int(n + m), mp.mpc(x, gamma)
    if not sigma:
        slope = 1j * mp.factorial(order) * (-1) ** order / (mp.pi * zeta ** (order + 1))
        return (slope * 1j ** int(m)).real
    # Each step of the recurrence cancels as many bits as z² has.
    with mp.extraprec(2 * (order + 1) * max(mp.mag(zeta / sigma), 8)):
        width = sigma * mp.sqrt(2)
        z = zeta / width
        before, w = -1j / mp.sqrt(mp.pi), mp.exp(-z * z) * mp.erfc(-1j * z)
        for k in range(order):
            before, w = (k + 1) * w, -2 * (z * w + before)
        return (w * 1j ** int(m)).real / (mp.sqrt(mp.pi) * width ** (order + 1))


def _voigt_slopes(n: Expr, m: Expr, *args: Expr) -> tuple[Expr, ...]:
    """The profile solves the heat equation in sigma, and Laplace's in x and gamma."""
    by_gamma = -voigt_slope(n + 2, 0, *args) if m else voigt_slope(n, 1, *args)
    by_sigma = args[1] * voigt_slope(n + 2, m, *args)
    return voigt_slope(n + 1, m, *args), by_sigma, by_gamma


# fmt: off
erf: Any = function(
    "erf", "erf", derivative=lambda u: 2 * exp(-(u**2)) / sqrt(pi),
    reference=lambda mp, u: mp.erf(u), array="special.erf({})", scalar="math.erf({})",
    range=SIGNED, known=((0, 0),), parity=-1, cost=25)
erfc: Any = function(
    "erfc", "erfc", derivative=lambda u: -2 * exp(-(u**2)) / sqrt(pi),
    reference=lambda mp, u: mp.erfc(u), array="special.erfc({})",
    scalar="math.erfc({})", definition=lambda u: 1 - erf(u), range=(0, 2),
    known=((0, 1),), cost=25)
erfcx: Any = function(
    "erfcx", "erfcx", derivative=lambda u: 2 * u * erfcx(u) - 2 / sqrt(pi),
    reference=lambda mp, u: mp.erfc(u) * mp.exp(u * u), array="special.erfcx({})",
    definition=lambda u: erfc(u) * exp(u**2), range=POSITIVE, cost=25)
norm_pdf: Any = function(
    "norm_pdf", "norm_pdf npdf", derivative=lambda u: -u * norm_pdf(u),
    reference=lambda mp, u: mp.npdf(u),
    definition=lambda u: exp(-(u**2) / 2) / sqrt(2 * pi), written_out=True,
    range=POSITIVE, parity=1)
ndtr: Any = function(
    "ndtr", "ndtr norm_cdf Phi Φ", derivative=lambda u: norm_pdf(u),
    reference=lambda mp, u: mp.ncdf(u), definition=lambda u: erfc(-u / sqrt(2)) / 2,
    written_out=True, range=UNIT, cost=25)
log_ndtr: Any = function(
    "log_ndtr", "log_ndtr", derivative=lambda u: mills(u), reference=_log_ndtr,
    array="special.log_ndtr({})",
    definition=lambda u: log(erfc(-u / sqrt(2)) / 2), range=(-inf, 0), cost=35)
mills: Any = function(
    "mills", derivative=lambda u: -mills(u) * (u + mills(u)),
    reference=lambda mp, u: mp.npdf(u) / mp.ncdf(u),
    computed=lambda u: sqrt(2 / pi) / erfcx(-u / sqrt(2)),
    definition=lambda u: sqrt(2 / pi) * exp(-(u**2) / 2) / erfc(-u / sqrt(2)),
    range=POSITIVE, cost=30)

gamma: Any = function(
    "gamma", "gamma Γ", derivative=lambda u: gamma(u) * digamma(u),
    reference=lambda mp, u: mp.gamma(u), definition=lambda u: exp(lgamma(u)),
    written_out=True, domains=(ABOVE_0,), range=POSITIVE, cost=40)
lgamma: Any = function(
    "lgamma", "lgamma loggamma gammaln", derivative=lambda u: digamma(u),
    reference=lambda mp, u: mp.loggamma(u), array="special.gammaln({})",
    domains=(ABOVE_0,), gives_nan=False, cost=40,
    known=tuple((n, log(factorial(n - 1))) for n in range(1, 21)))
digamma: Any = function(
    "digamma", "digamma psi ψ", derivative=lambda u: polygamma(1, u),
    reference=lambda mp, u: mp.digamma(u), array="special.digamma({})",
    scalar="special.psi({})", domains=(ABOVE_0,), gives_nan=False, cost=40)
polygamma: Any = function(
    "polygamma", arity=2, derivative=lambda n, u: (0, polygamma(n + 1, u)),
    reference=lambda mp, n, u: mp.psi(int(n), u), array="special.polygamma({}, {})",
    domains=(ANY, ABOVE_0), gives_nan=False, cost=100)
# The nth derivative by a of lgamma(a + d) - lgamma(a) - d*log(a), for data d.
pochhammer_excess: Any = function(
    "pochhammer_excess", arity=3,
    derivative=lambda n, a, d: (0, pochhammer_excess(n + 1, a, d), NotImplemented),
    reference=_pochhammer_excess, array="pochhammer_excess({}, {}, {})",
    compiles=False, definition=_pochhammer_in_full, domains=(ANY, ABOVE_0),
    gives_nan=False, cost=80)
gammainc: Any = function(
    "gammainc", "gammainc", arity=2,
    derivative=lambda a, x: (gammainc_slope(1, a, x), _gammainc_by_x(0, a, x)),
    reference=lambda mp, a, x: mp.gammainc(a, 0, x, regularized=True),
    array="special.gammainc({}, {})", compiles=False, domains=(ABOVE_0, FROM_0),
    range=UNIT, cost=100)
gammaincc: Any = function(
    "gammaincc", "gammaincc", arity=2,
    derivative=lambda a, x: (-gammainc_slope(1, a, x), -_gammainc_by_x(0, a, x)),
    reference=lambda mp, a, x: mp.gammainc(a, x, regularized=True),
    array="special.gammaincc({}, {})", compiles=False,
    definition=lambda a, x: 1 - gammainc(a, x), domains=(ABOVE_0, FROM_0), range=UNIT,
    cost=100)
# The nth derivative of gammainc(a, x) by a.
gammainc_slope: Any = function(
    "gammainc_slope", arity=3,
    derivative=lambda n, a, x: (
        0, gammainc_slope(n + 1, a, x), _gammainc_by_x(n, a, x)),
    reference=_gammainc_slope, array="gammainc_slope({}, {}, {})", compiles=False,
    domains=(ANY, ABOVE_0, FROM_0), cost=1000)

voigt_profile: Any = function(
    "voigt_profile", "voigt_profile", arity=3,
    derivative=lambda *args: _voigt_slopes(0, 0, *args),
    reference=lambda mp, *args: _voigt_slope(mp, 0, 0, *args),
    array="special.voigt_profile({}, {}, {})", compiles=False,
    domains=(ANY, FROM_0, FROM_0), gives_nan=False, range=POSITIVE, cost=100)
# The derivative of voigt_profile(x, sigma, gamma), n times by x and m times by gamma.
voigt_slope: Any = function(
    "voigt_slope", arity=5, derivative=lambda *args: (0, 0, *_voigt_slopes(*args)),
    reference=_voigt_slope, array="voigt_slope({}, {}, {}, {}, {})", compiles=False,
    domains=(ANY, ANY, ANY, FROM_0, FROM_0), gives_nan=False, cost=300)

lambertw: Any = function(
    "lambertw", "lambertw", derivative=lambda u: exp(-lambertw(u)) / (1 + lambertw(u)),
    reference=lambda mp, u: mp.lambertw(u), array="special.lambertw({}).real",
    compiles=False, domains=(Interval(-1 / e),), gives_nan=False, range=(-1, inf),
    known=((0, 0),), cost=35)
wrightomega: Any = function(
    "wrightomega", "wrightomega",
    derivative=lambda u: wrightomega(u) / (1 + wrightomega(u)),
    reference=lambda mp, u: mp.lambertw(mp.exp(u)), array="special.wrightomega({})",
    definition=lambda u: lambertw(exp(u)), range=POSITIVE, cost=35)
# fmt: on
