"""The formula as typed, in mpmath."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special

from derive.language import load, problem_of
from derive.language.precision import Arithmetic, settle
from derive.language.reference import Evaluation


def problem(loss, parameters="z", **keys):
    return problem_of(load(model="y", loss=loss, parameters=parameters, **keys))


def truth(loss, **point):
    read = problem(loss)
    (value,) = settle(lambda a: [Evaluation(read, {"y": 0} | point, a).error()])
    return value if value is None else float(value)


@pytest.mark.parametrize(
    ("loss", "z", "expected"),
    [
        ("log(1 + exp(z))", -100, math.exp(-100)),
        ("log(1 + exp(z))", -700, math.exp(-700)),
        ("log(1 + exp(z))", -1000, 0),
        ("-log(1 - sigmoid(z))", 1000, 1000),
        ("(exp(z) - 1 - z)/z^2", 1e-200, 0.5),
        ("z*log(z)", 0, 0),
        ("z^2.5", 0, 0),
        ("where(z > 0, log(z), 7)", -1, 7),
        ("z*(z == 0.3)", 0.3, 0.3),
    ],
)
def test_precision_grows_until_the_value_is_right(loss, z, expected):
    assert truth(loss, z=z) == pytest.approx(expected, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("loss", "z"),
    [
        ("exp(log(z))", -1),
        ("z + z/z", 0),
        ("sqrt(z)^2", -1),
        ("z^(1/3)", -8),
        ("lgamma(z)", -0.5),
        ("exp(exp(exp(z)))", 100),
    ],
)
def test_the_domain_is_that_of_the_formula_as_typed(loss, z):
    assert truth(loss, z=z) is None


@pytest.mark.parametrize("size", [2, 20])
def test_tensor_operations_agree_with_numpy(size):
    random = np.random.default_rng(0)
    W, x = random.normal(size=(3, size)), random.normal(size=size)
    read = problem(
        "sum(outer(softmax(W @ x), x)*W) + logsumexp((W @ x) @ W) + sum(W @ W.T) "
        "+ x @ x",
        {"W": {"shape": ["k", "n"]}},
        data={"x": {"shape": ["n"]}},
    )
    expected = (
        (np.outer(special.softmax(W @ x), x) * W).sum()
        + special.logsumexp(W @ x @ W)
        + (W @ W.T).sum()
        + x @ x
    )
    found = Evaluation(read, {"W": W, "x": x, "y": 0}, Arithmetic(100)).error()
    assert float(found) == pytest.approx(expected, rel=1e-13)


def test_branches_leave_out_a_side_that_is_not_taken():
    read = problem("where(z > 0, abs(z - 5), max(z, -9))")
    for z, branches in ((1, [1, -1]), (-1, [-1, 1]), (5, [1, 0])):
        evaluation = Evaluation(read, {"z": z}, Arithmetic(100))
        evaluation.error()
        assert evaluation.branches == branches


def test_branches_hold_a_step_that_a_dead_side_used_first():
    read = problem("where(z > 0, s, 0) + s", define={"s": "abs(z + 5)"})
    evaluation = Evaluation(read, {"z": -1}, Arithmetic(100))
    evaluation.error()
    assert evaluation.branches == [-1, 1]


def test_the_global_precision_of_mpmath_is_left_alone():
    before = mpmath.mp.prec
    truth("log(1 + exp(z))", z=-700)
    assert mpmath.mp.prec == before
