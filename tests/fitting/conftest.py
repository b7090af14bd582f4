from functools import cache

import numpy as np
import pytest

import derive


@pytest.fixture(scope="session")
def build():
    """`derive.build`, once for each built-in or formula."""
    return cache(derive.build)


@pytest.fixture(scope="session")
def decay(build):
    return build(model="a*exp(-k*t) + c", loss="mse", params="a,k,c")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def decaying(rng):
    t = np.linspace(0, 10, 40)
    return t, 5 * np.exp(-0.5 * t) + 1 + 0.05 * rng.normal(size=40)


@pytest.fixture
def overlapping(rng):
    """Three features, and two classes that no plane separates."""
    x = rng.normal(size=(200, 3))
    return x, 1.0 * (x @ [1.0, -1.0, 0.0] + rng.logistic(size=200) > 0)
