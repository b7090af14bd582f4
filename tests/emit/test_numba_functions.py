"""The functions of compiled loops, against mpmath and at the edges of float64."""

import math
from functools import cache

import mpmath
import numba
import numpy as np
import pytest
from scipy import special

from derive.emit.formatters import lanes_name
from derive.language.functions import TABLE
from derive.templates._runtime.compiled import lanes

EDGES = [0.0, 5e-324, 1e-310, 1e-17, 0.5, 1.0, 37.5, 709.78, 709.79, 745.1, 745.2]
EDGES += [1.7e308, math.inf, math.nan]
EDGES = np.array([*EDGES, *(-edge for edge in EDGES)])
RANDOM = np.random.default_rng(0)
SMALL = RANDOM.choice([-1, 1], 400) * 10 ** RANDOM.uniform(-18, 0, 400)
NEAR, WIDE = RANDOM.uniform(-3, 3, 1200), RANDOM.uniform(-740, 709, 400)
POSITIVE = np.exp(np.concatenate([SMALL, NEAR, WIDE]))
POINTS = {
    "exp": np.concatenate([SMALL, NEAR, WIDE]),
    "expm1": np.concatenate([SMALL, NEAR, WIDE]),
    "tanh": np.concatenate([SMALL, NEAR, WIDE / 30]),
    "log": POSITIVE,
    "log1p": np.concatenate([SMALL, POSITIVE, np.expm1(NEAR)]),
}


@cache
def on_tiles(name, arity=1):
    function = getattr(lanes, name)

    @numba.njit
    def run(columns):
        out = np.empty(len(columns[0]))
        for first in range(0, len(out), lanes.ROWS):
            count = min(lanes.ROWS, len(out) - first)
            a = lanes.read(columns[0], first, count)
            if arity == 1:
                lanes.write(out, first, count, function(a))
            else:
                b = lanes.read(columns[-1], first, count)
                lanes.write(out, first, count, function(a, b))
        return out

    return lambda *columns: run(columns)


def worst_ulps(found, reference, *columns):
    with mpmath.workprec(120):
        exact = [reference(*map(mpmath.mpf, row)) for row in zip(*columns, strict=True)]
        return max(
            abs(mpmath.mpf(value) - true) / math.ulp(float(true))
            for value, true in zip(found, exact, strict=True)
        )


@pytest.mark.parametrize("name", POINTS)
def test_elementary_functions_are_right_to_the_last_place(name):
    x = POINTS[name]
    allowed = 3 if name == "tanh" else 1
    assert worst_ulps(on_tiles(name)(x), getattr(mpmath, name), x) <= allowed


@pytest.mark.parametrize("name", [*POINTS, "sign"])
def test_edges_are_as_in_numpy(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(EDGES)
    found = on_tiles(name)(EDGES)
    np.testing.assert_allclose(found, expected, rtol=1e-15)
    if name != "sign":
        zero = expected == 0
        assert list(np.signbit(found[zero])) == list(np.signbit(expected[zero]))


def test_powers_are_right_to_the_last_places():
    x = np.exp(np.concatenate([NEAR, WIDE / 10]))
    y = np.random.default_rng(1).uniform(-8, 8, len(x))
    assert worst_ulps(on_tiles("pow", 2)(x, y), mpmath.power, x, y) <= 2


@pytest.mark.parametrize(
    ("name", "reference"),
    [("pow", np.power), ("maximum", np.maximum), ("minimum", np.minimum)],
)
def test_pairs_of_edges_are_as_in_numpy(name, reference):
    # Each pair fills a tile, so that no neighbour sends it down the slow path.
    a, b = (grid.ravel().repeat(lanes.ROWS) for grid in np.meshgrid(EDGES, EDGES))
    with np.errstate(all="ignore"):
        expected = reference(a, b)
    np.testing.assert_allclose(on_tiles(name, 2)(a, b), expected, rtol=1e-15)


def test_polygamma_agrees_with_scipy():
    x = np.tile(10 ** np.linspace(-8, 8, 200), 3)
    n = np.repeat([1.0, 2.0, 3.0], 200)
    found = on_tiles("special_polygamma", 2)(n, x)
    np.testing.assert_allclose(found, special.polygamma(n, x), rtol=1e-14)


def test_every_function_of_the_table_can_be_compiled():
    entries = [f.entry for f in TABLE.values() if "(" in (f.entry.array or "")]
    names = [lanes_name(entry) for entry in entries if entry.compiles]
    assert len(names) > 20
    assert [name for name in names if not hasattr(lanes, name)] == []
