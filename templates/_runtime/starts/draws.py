"""Likely values for a parameter, from its role and the values of the role's input.

Each kind of role turns numbers q, spread evenly over (0, 1), into values of the g that
`Role` speaks of. It gives a second choice too, for where bounds rule out the first.
Inputs are by row, candidate and data set.
"""

from functools import lru_cache

import numpy as np

from ..model import Array, Role

BEYOND = 0.06  # the share of locations drawn past each end of their input
POSITIVE = 0.7  # the share of rates and plain numbers that are drawn positive
NEAREST = 3  # rows that the narrowest feature still spans

Choices = tuple[Array, Array]


@lru_cache(maxsize=64)
def spread_evenly(count: int, dimensions: int, skip: int = 0) -> Array:
    """Return points that fill the unit cube, by dimension, candidate and data set.

    They are multiples of the square roots of primes (Richtmyer's sequence), and so the
    same in every run. The first dimension is a regular grid.
    """
    primes = [
        n for n in range(2, 10 * dimensions + 2) if all(n % k for k in range(2, n))
    ]
    steps = np.sqrt(primes[:dimensions])[:, None]
    points = (0.5 + steps * np.arange(skip * count, (skip + 1) * count)) % 1
    points[0] = (np.arange(count) + (0.5 + skip * steps[0]) % 1) / count
    return points[..., None]


def parameter_for(
    role: Role, choices: Choices, limits: Array | None, q: Array
) -> Array:
    """Return θ for the first choice of g that has one within its limits."""
    low, high = (-np.inf, np.inf) if limits is None else limits
    found = _inverse(role, choices[0])
    if (fine := (found > low) & (found < high)).all():
        return found
    other = _inverse(role, choices[1])
    other = np.where((other > low) & (other < high), other, _within(low, high, q))
    return np.where(fine, found, other)


def g_of(role: Role, value: Array) -> Array:
    """Return what the role speaks of, for a value of its parameter."""
    if role.link == "exp":
        return np.asarray(np.exp(role.power * value))
    return np.asarray(np.log(value) if role.link == "log" else value**role.power)


def _inverse(role: Role, g: Array) -> Array:
    if role.link == "exp":
        return np.asarray(np.log(g) / role.power)
    if role.link == "log":
        return np.asarray(np.exp(g))
    if role.power % 2 == 1:
        return g if role.power == 1 else np.copysign(np.abs(g) ** (1 / role.power), g)
    return np.asarray(g ** (1 / role.power))


def _within(low: Array | float, high: Array | float, q: Array) -> Array:
    """Draw between two limits, past a single one, or else near 1."""
    edge = np.where(low > -np.inf, low, np.where(high < np.inf, high, 0.0))
    size = np.where(edge == 0, 1, np.abs(edge)) * 10 ** (3 * q - 1.5)
    past = np.where(high < np.inf, edge - size, edge + size)
    return np.where(high - low < np.inf, low + (high - low) * q, past)


def finite(u: Array) -> Array:
    """Replace what is not finite, such as the log of a dose of 0, by a nearby value."""
    if (known := np.isfinite(u)).all():
        return u
    least = np.where(known, u, np.inf).min(axis=0)
    most = np.where(known, u, -np.inf).max(axis=0)
    return np.where(known, u, np.where(u < 0, least, most))


def location(u: Array, q: Array, residuals: Array | None) -> Choices:
    """Draw among the rows, half of the time by the square of their residuals."""
    rows = len(u)
    if rows == 1:
        return u[0] * 10 ** (2 * q - 1), -u[0] * 10 ** (2 * q - 1)
    stretched = (q - BEYOND) / (1 - 2 * BEYOND)
    share = np.clip(stretched, 0, 1)
    place = share * (rows - 1)
    if residuals is not None:
        squares = np.take_along_axis(residuals**2, u[:, 0].argsort(axis=0), axis=0)
        gaps = squares[1:] + squares[:-1] + 2 * squares.mean(axis=0)
        running = np.cumsum(gaps, axis=0) / gaps.sum(axis=0)
        row = np.minimum((running[:, None] < share).sum(axis=0), rows - 2)
        place = row + q * len(q) * 7.3 % 1
    row = np.minimum(place.astype(np.intp), rows - 2)
    ordered = np.sort(u, axis=0)
    before, after = (np.take_along_axis(ordered, r[None], 0)[0] for r in (row, row + 1))
    within = before + (place - row) * (after - before)
    past = (stretched - share) * (0.5 / BEYOND) * (ordered[-1] - ordered[0])
    return within + past, within


def rate(u: Array, q: Array) -> Choices:
    """Draw so that g*u changes by 1 over a few rows, over all, or in between."""
    size = np.abs(u)
    least, most = size.min(axis=0), size.max(axis=0)
    # Far from 0, as with time stamps, only the slower rates keep exp(g*u) a float.
    widest = np.maximum(most - least, most / 500)
    widest = np.where(most - least > 1e-9 * most, widest, most)
    nearest = min(NEAREST, len(u) - 1)
    narrowest = np.partition(size, nearest, axis=0)[nearest] - least
    narrowest = np.where(narrowest > 1e-12 * widest, narrowest, widest / len(u))
    narrowest = np.minimum(narrowest, widest / 10) / 2
    sign, share = _signed(q)
    g = sign * (narrowest / (5 * widest)) ** (1 - share) / narrowest
    return g, -g


def offset(u: Array, q: Array) -> Choices:
    """Draw past either end of the input, from very near to far away.

    An input such as 1/x, which passes through infinity, has its ends on each side of 0.
    So where it has both signs, every other draw is there.
    """
    least, most = u.min(axis=0), u.max(axis=0)
    span = np.where(most > least, most - least, np.abs(most))
    side, share = np.where(q < 0.5, 1, -1), 2 * q % 1
    distance = span * 10 ** (4 * share - 3)
    above, below = most + distance, least - distance
    near_zero = side * np.abs(u).min(axis=0) * 10 ** (2.5 * share - 2)
    split = (least * most < 0) & (np.arange(len(q))[:, None] % 2 == 1)
    first = np.where(split, near_zero, np.where(side > 0, above, below))
    return first, np.where(side > 0, below, above)


def phase(u: Array, q: Array) -> Choices:
    return np.pi * (2 * q - 1) / u[0], 2 * np.pi * q / u[0]


def fraction(u: Array, q: Array) -> Choices:
    return u[0] * q, u[0] * q


def number(q: Array) -> Choices:
    sign, share = _signed(q)
    g = sign * 10 ** (3 * share - 1.5)
    return g, -g


def weights(features: Array, turn: int, count: int) -> Array:
    """Draw directions in which the linear predictor's spread is of order 1."""
    size = len(features)
    normal = np.random.default_rng(turn).normal(size=(size + 1, count, 1))
    spread = features.std(axis=1)
    spread = np.where(spread > 0, spread, np.abs(features).max(axis=1))
    scale = np.where(spread > 0, 1 / spread, 0) / np.sqrt(size)
    return np.asarray(normal[1:] * np.exp(normal[0] / 2) * scale)


def _signed(q: Array) -> tuple[Array, Array]:
    """Split one even spread into a sign and another."""
    positive = q < POSITIVE
    share = np.where(positive, q / POSITIVE, (q - POSITIVE) / (1 - POSITIVE))
    return np.where(positive, 1.0, -1.0), share
