"""What is printed, as text or as LaTeX, can be typed back and means the same."""

import random

import pytest

from derive.language import load, problem_of
from derive.notation import Notation, tidy
from derive.notation.latex import Latex
from derive.proof.claims import read_claim
from derive.proof.numbers import Numbers, close
from derive.proof.points import Points
from derive.proof.search import places
from tests.proof.test_matrices import random_problem

NAMES = ["a", "theta", "k_on", "λ", "w1", "x", "y", "rate"]
FORMS = [
    "{} + {}", "{} - {}", "{}*{}", "{}/{}", "-{}", "{}^2", "{}^-1", "{}^(3/2)", "2^{}",
    "{}^{}", "0.5*{}", "1e-7*{}", "exp({})", "exp(-{})", "log({})", "sqrt({})",
    "sigmoid({})", "tanh({})", "abs({})", "max({}, {})", "relu({})", "atan({})",
    "({} > {})*{}", "where({} <= 1, {}, {})", "lgamma({})", "erf({})", "pi*{}",
]  # fmt: skip


def formula(depth, pick):
    if not depth or pick.random() < 0.15:
        return pick.choice(NAMES)
    form = pick.choice(FORMS)
    return form.format(*(f"({formula(depth - 1, pick)})" for _ in range(3)))


def scalar_problem(seed):
    pick = random.Random(seed)
    while True:
        try:
            loss = f"{formula(3, pick)} + a*({formula(2, pick)})"
            return problem_of(load(loss=loss, params="a"))
        except ValueError:  # It divides by zero, or its parameter has cancelled.
            continue


def misread(problem):
    """Yield each printed formula that reads back as something else."""
    notation = Notation(problem)
    writers = notation.text, Latex(notation, set(problem.symbols)).of
    left = f"dE/d{problem.parameters[0].name}"
    slope = read_claim(problem, left, "0", "claim").truth
    error = problem.error
    pairs = [(error.formula.tree, error.expr), (tidy(problem, slope), slope)]
    for shown, meant in pairs:
        for text in (write(shown) for write in writers):
            side = left if meant is slope else "E"
            claim = read_claim(problem, side, text, "printed")
            for point in Points(claim).general(3):
                numbers = Numbers(claim.definitions, point)
                for place in places(point, claim.axes):
                    a, b = numbers.at(meant, place), numbers.at(claim.right, place)
                    if None not in (a, b) and not close(a, b):
                        yield text


@pytest.mark.parametrize("seed", range(30))
def test_a_formula_of_numbers_reads_back(seed):
    assert not set(misread(scalar_problem(seed)))


@pytest.mark.parametrize("seed", range(15))
def test_a_formula_of_matrices_reads_back(seed):
    assert not set(misread(random_problem(seed, depth=2)))


@pytest.mark.parametrize(
    "loss", ["det(X*X)", "trace(X @ pow(X, 3))", "sum(pow(X, -1))"]
)
def test_a_power_entry_by_entry_does_not_read_back_as_a_product(loss):
    assert not set(misread(problem_of(load(loss=loss, params="X[n,n]"))))
