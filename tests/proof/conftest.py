from functools import cache

import pytest

from derive.language import load, problem_of
from derive.proof import judge

BINARY = {"y": {"values": [0, 1]}}
CROSS_ENTROPY = "-y*log(yhat) - (1 - y)*log(1 - yhat)"
SPECS = {
    "binary": {"model": "sigmoid(w*x + b)", "loss": CROSS_ENTROPY, "data": BINARY},
    "fraction": {"model": "1/(1 + exp(-(w*x + b)))", "loss": "cross_entropy"},
    "sigmoid_squares": {"model": "sigmoid(w @ x + b)", "loss": "half_mse"},
    "squares": {"model": "w @ x + b", "loss": "mse"},
    "margin": {"model": "w*x + b", "loss": "log(1 + exp(-y*yhat))"},
    "kinked": {
        "model": "w*x + b",
        "loss": "max(yhat, 0) - yhat*y + log(1 + exp(-abs(yhat)))",
    },
    "log_cosh": {"model": "w*x + b", "loss": "log_cosh"},
    "mae": {"model": "w*x + b", "loss": "mae"},
    "hinge": {"model": "w*x + b", "loss": "squared_hinge"},
    "pseudo_huber": {"model": "w*x + b", "loss": "sqrt(1 + (yhat - y)^2) - 1"},
    "power": {"model": "w*x^b", "loss": "mse", "data": {"x": {"min": 0}}},
    "wave": {"model": "sin(w*x + b)^2", "loss": "half_mse"},
    "decay": {"model": "b*exp(-w*x)", "loss": "mse"},
    "gamma": {"model": "exp(w*x + b)", "loss": "lgamma(yhat + 1) - y*log(yhat)"},
    "ridge": {
        "model": "w @ x + b",
        "loss": "(yhat - y)^2/2 + lam*sum(w^2)",
        "constants": {"lam": 0.1},
    },
    "lasso": {"model": "w @ x + b", "loss": "(yhat - y)^2 + sum(abs(w))"},
    "signed_power": {"model": "w*(-2)^y + b*x", "loss": "yhat"},
    "positive_y": {"model": "w*(y > 0) + b*x", "loss": "yhat"},
    "relu_network": {
        "model": "v @ h",
        "loss": "half_mse",
        "params": "W[hidden,features], c[hidden], v[hidden]",
        "data": {"x": {"shape": ["features"]}},
        "define": {"a": "W @ x + c", "h": "relu(a)"},
    },
    "quadratic_form": {
        "model": "w @ (A @ w) + b",
        "loss": "half_mse",
        "params": "w[n], b",
        "data": {"A": {"shape": ["n", "n"]}},
    },
}


@cache
def _problem(name):
    if name in SPECS:
        return problem_of(load(**{"params": "w,b", **SPECS[name]}))
    return problem_of(load(name, claims={}, example={}))


@pytest.fixture
def problem():
    """Look up a built-in, less its claims, or one of the specs above."""
    return _problem


@pytest.fixture
def verdict():
    def of(name, claim):
        [only] = judge(_problem(name), [claim])
        return only

    return of
