import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

import derive


@pytest.fixture(scope="session")
def rows():
    """Features, with a target of each kind and row weights."""
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 4))
    score = x @ [1.0, -0.7, 0.4, 0.0] + 0.3
    noisy = x[:, :3] + random.gumbel(size=(len(x), 3))
    return SimpleNamespace(
        x=x,
        number=score + random.normal(size=len(x)),
        flag=(random.random(len(x)) < expit(score)).astype(float),
        rare=(random.random(len(x)) < expit(2.5 * score - 7)).astype(float),
        count=random.poisson(np.exp(score / 2)).astype(float),
        label=np.array(["ant", "bee", "cat"])[noisy.argmax(axis=1)],
        weight=random.integers(0, 4, len(x)) / 2,
    )


@pytest.fixture(scope="session")
def generated_logistic(tmp_path_factory):
    """A module on disk, in a folder that is on no process's path once it is loaded."""
    parent = tmp_path_factory.mktemp("project")
    derive.generate("logistic", out=parent / "off_the_path")
    sys.path.insert(0, str(parent))
    try:
        return importlib.import_module("off_the_path.logistic")
    finally:
        sys.path.remove(str(parent))
