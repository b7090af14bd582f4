"""The few functions of a kernel that NumPy does not have."""

from collections.abc import Sequence

# A float or an array of them, whichever broadcasting gives. With an alias in place of
# this import, mypy takes np.where(c, a, b) for the np.where(c) that returns a tuple.
from typing import Any as Real

import numpy as np

__all__ = [
    "Real",
    "excess",
    "finite",
    "gammainc_slope",
    "pochhammer_excess",
    "series",
    "times",
    "voigt_slope",
]


def times(a: Real, b: Real) -> Real:
    """Multiply, with 0 wherever a factor is 0: the limit of 0·log 0 and its like."""
    product = np.multiply(a, b)
    if np.isnan(product.sum()):
        return np.where((a == 0) | (b == 0), 0.0, product)
    return product


def finite(factor: Real) -> Real:
    """Leave out the rows in which a factor of a derivative is not finite.

    Such a row has a finite error only if the error does not depend on the factor
    there, as in a branch not taken, so it adds exactly 0 to the derivative.
    """
    return np.where(np.isfinite(factor), factor, 0.0)


def series(t: Real, coefficients: Sequence[float]) -> Real:
    """Evaluate c0 + c1·t + c2·t² + ... by Horner's rule."""
    total = np.full_like(t, coefficients[-1], dtype=np.float64)
    for coefficient in coefficients[-2::-1]:
        total *= t
        total += coefficient
    return total


def excess(shares: Real) -> Real:
    """Sum shares whose largest is exactly 1, less that 1, keeping the small ones."""
    whole = np.floor(shares)
    return (shares - whole).sum(0) + (whole.sum(0) - 1.0)


def pochhammer_excess(order: Real, a: Real, d: Real) -> Real:
    """Return lgamma(a + d) - lgamma(a) - d·log(a), or a derivative of it by a.

    For a large a these terms cancel, so they are subtracted within Stirling's series.
    """
    from scipy import special  # type: ignore[import-untyped, unused-ignore]

    n, a, b = int(order), np.asarray(a), np.add(a, d)
    if n == 0:
        plain = special.gammaln(b) - special.gammaln(a) - d * np.log(a)
    elif n == 1:
        plain = special.digamma(b) - special.digamma(a) - d / a
    else:
        plain = special.polygamma(1, b) - special.polygamma(1, a) + d / a / a
    if not np.any(a > 30):  # From there on, the terms below reach a float's precision.
        return plain
    t = d / a
    near = -t * t * np.polyval(1 / np.arange(13, 1, -1), -t)
    shortfall = np.where(np.abs(t) < 0.05, near, np.log1p(t) - t)
    if n == 0:
        far = a * shortfall + (d - 0.5) * np.log1p(t)
    else:
        far = shortfall + t / (2 * b) if n == 1 else t * (t - (1 + t / 2) / b) / b
    for k, term in enumerate((1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)):
        power = 2 * k + 1
        scale = term * (-1) ** n * special.poch(power, n)
        far = far + scale * ((1 / b) ** (power + n) - (1 / a) ** (power + n))
    return np.where(np.minimum(a, b) > 30, far, plain)


def gammainc_slope(order: Real, a: Real, x: Real) -> Real:
    """Differentiate `gammainc(a, x)` by a, once or twice, which SciPy does not.

    The density's derivative is integrated over the tail on the far side of x, with
    t = x·exp(±s), by Takahasi and Mori's double exponential rule.
    """
    from scipy import special  # type: ignore[import-untyped, unused-ignore]

    side = np.where(x > np.maximum(a, 1), 1.0, -1.0)
    reach = side / (np.maximum(side * (x - a), 0) + np.minimum(a, np.sqrt(a)))
    from_mean = np.log(x) - special.digamma(a)
    variance = special.polygamma(1, a) if order == 2 else 0.0
    total, step = 0.0, 1 / 16
    for node in np.arange(-3.6, 5.5, step):
        s = reach * np.exp(node - np.exp(-node))
        weight = step * s * (1 + np.exp(-node)) * np.exp(a * s - x * np.expm1(s))
        total = total + weight * ((from_mean + s) ** order - variance)
    slope = -total * np.exp(a * np.log(x) - x - special.gammaln(a))
    return np.where((x == 0) | (x == np.inf), 0.0, slope)


def voigt_slope(n: Real, m: Real, x: Real, sigma: Real, gamma: Real) -> Real:
    """Differentiate `voigt_profile` n times by x and m times by gamma.

    The profile is the real part of Faddeeva's function w, scaled. Its derivatives obey
    a recurrence, which cancels in the wings: there its asymptotic series takes over.
    """
    from scipy import special  # type: ignore[import-untyped, unused-ignore]

    order, zeta, width = int(n + m), np.add(x, 1j * gamma), np.sqrt(2) * sigma
    z = zeta / width
    before, w = -1j / np.sqrt(np.pi), special.wofz(z)
    for k in range(order):
        before, w = (k + 1) * w, -2 * (z * w + before)
    core = w / (np.sqrt(np.pi) * width ** (order + 1))
    wings, ratio = 1.0, (sigma / zeta) ** 2
    for k in range(36, 0, -1):  # At |z| = 6.5 the terms shrink for about so long.
        wings = 1 + wings * ratio * ((2 * k + order) * (2 * k + order - 1) / (2 * k))
    wings *= 1j * special.factorial(order) * (-1 / zeta) ** order / (np.pi * zeta)
    return (np.where(np.abs(z) < 6.5, core, wings) * 1j ** int(m)).real
