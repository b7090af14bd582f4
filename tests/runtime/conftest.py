import numpy as np
import pytest

import derive


@pytest.fixture(scope="session")
def logistic():
    return derive.build("logistic")


@pytest.fixture(scope="session")
def softmax():
    return derive.build("softmax")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
