import json
import re
from pathlib import Path

import pytest

from derive.errors import InputError
from derive.language import load, problem_of
from derive.proof import derived, judge

FAULTS = json.loads((Path(__file__).parents[1] / "cases/faults.json").read_text())
HAND = {case["id"]: case for case in FAULTS["cases"] if "hand_gradient" in case}
DIAGNOSES = {
    "hand-missing-2": "The term lam·w should be 2·lam·w",
    "boost-sign-flip": "The sign is wrong.",
    "boost-wrt-probability": "by the probability ŷ in place of the margin z",
}


@pytest.mark.parametrize("name", HAND)
def test_a_wrong_hand_gradient_gets_its_diagnosis(name):
    case = HAND[name]
    spec = load(
        model=case["model"],
        loss=case["loss"],
        params=list(case["parameters"]),
        constants=case.get("constants"),
        claims={f"dE/d{by}": text for by, text in case["hand_gradient"].items()},
    )
    [found] = judge(problem_of(spec))
    assert found.verdict == "refuted"
    assert DIAGNOSES[name] in found.detail


SLIPS = [
    ("squares", "dE/dw = -(y - yhat)*x", "too small by a factor of 2"),
    ("squares", "dE/db = -(y - yhat)", "too small by a factor of 2"),
    ("sigmoid_squares", "dE/dw = -(y - yhat)*x", "factor ∂ŷ/∂z = ŷ·(1 - ŷ)"),
    ("sigmoid_squares", "dE/db = -(y - yhat)", "factor ∂ŷ/∂z = ŷ·(1 - ŷ)"),
    ("logistic", "dE/dw = (y - yhat)*x", "The sign is wrong."),
    ("logistic", "dE/db = 2*(y - yhat)", "sign is wrong, and it is too large"),
    ("logistic", "dE/dw = yhat - y", "lacks the factor x"),
    ("logistic", "dE/db = (yhat - y)*yhat*(1 - yhat)", "extra factor ŷ·(1 - ŷ)"),
    ("logistic", "dE/dw = (-y/yhat + (1 - y)/(1 - yhat))*x", "by the probability ŷ"),
    ("logistic", "dE/db = yhat + y", "The term y should be -y"),
    ("logistic", "dE/db = yhat - y^2", "holds if y is 0 or 1"),
    ("logistic", "next b = b - learning_rate*(y - yhat)", "The sign is wrong."),
    ("logistic", "next w = w + (y - yhat)*x", "leaves out learning_rate"),
    ("ridge", "dE/dw = (yhat - y)*x", "lacks the term 2·lam·w"),
    ("ridge", "dE/db = yhat - y + lam*b", "does not belong"),
    ("ridge", "dE/dw = (yhat - y)*x + lam*w^2", "lam·w² should be 2·lam·w"),
    ("decay", "dE/dw = 2*(yhat - y)*b*exp(-w*x)", "lacks the factor -x"),
    ("sigmoid_squares", "dE/db = (yhat - y)*yhat*tanh(z)", "tanh(z) should be"),
    ("huber", "dE/db = where(abs(r) <= delta, r, sign(r))", "delta"),
    ("softmax", "dE/dW = outer(y - yhat, x)", "The sign is wrong."),
    ("softmax", "dE/dW = outer(x, yhat - y)", "the transpose"),
    ("mlp", "dE/dW1 = outer(W2.T @ (yhat - y), x)", "factor ∂h/∂z1 = 1 - h²"),
]


@pytest.mark.parametrize(("name", "claim", "slip"), SLIPS)
def test_a_usual_slip_is_named(verdict, name, claim, slip):
    found = verdict(name, claim)
    assert found.verdict == "refuted"
    assert slip in "".join(
        line for line in found.detail.splitlines() if "Right" not in line
    )


@pytest.mark.parametrize(("name", "claim"), [slip[:2] for slip in SLIPS])
def test_the_right_formula_can_be_typed_back(verdict, name, claim):
    right = re.search("Right: (.*)", verdict(name, claim).detail)[1]
    assert verdict(name, right).verdict == "proved"


def test_a_counterexample_gives_a_point_and_both_values(verdict):
    line = verdict("line", "dE/dtheta = (yhat - y)*x").detail.splitlines()[0]
    theta, x, y, truth, claimed = map(float, re.findall(r"-?\d+(?:\.\d+)?", line))
    assert truth == 2 * (theta * x - y) * x != claimed == (theta * x - y) * x


def test_the_gradient_is_derived_in_the_textbooks_terms():
    assert derived(problem_of(load("logistic"))) == [
        "∂E/∂w = -(y - ŷ)·x",
        "∂E/∂b = -(y - ŷ)",
    ]


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("yhat - y", "needs two sides"),
        ("gradient = yhat - y", "the left side must be like"),
        ("dE/dweights = x", "unknown name 'weights'"),
        ("dE/db = yhatt - y", "did you mean yhat"),
        ("dE/db = (yhat - y", "column 10"),
        ("next yhat = 1", "use one of w, b"),
        ("d2E/db = 1", "a second derivative is like"),
    ],
)
def test_a_malformed_claim_is_bad_input(verdict, claim, message):
    with pytest.raises(InputError, match=message):
        verdict("logistic", claim)
