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


SQUARE = {"data": {"x": {"shape": ["n"]}, "y": {"shape": ["n"]}}, "loss": "half_mse"}
NETWORK = {**SQUARE, "model": "W2 @ a", "params": "W1[n,n], W2[n,n]"}
TANH = {**NETWORK, "define": {"a": "tanh(W1 @ x)"}}
LOGISTIC = {**NETWORK, "define": {"z": "W1 @ x", "a": "sigmoid(z)"}}
DEEP = {
    **SQUARE,
    "model": "W3 @ c",
    "params": "b[n], W2[n,n], W3[n,n]",
    "define": {"a": "tanh(x + b)", "c": "tanh(W2 @ a)"},
}
QUADRATIC = {
    "model": "x @ (A @ x)",
    "loss": "yhat",
    "params": "x[n]",
    "data": {"A": {"shape": ["n", "n"]}},
}
RIDGE = {
    "loss": "sum((y - X@w)^2) + λ*w@w",
    "params": "w[n]",
    "given": "X[m,n], y[m]",
    "constants": {"λ": 1.0},
}
NORMALISED = {
    "model": "(x - mu)/s",
    "loss": "g @ yhat",
    "params": "x[4]",
    "data": {"g": {"shape": [4]}},
    "define": {"mu": "sum(x)/4", "s": "sqrt(sum((x - mu)^2)/4 + 1/100)"},
}
UNIT = {**NORMALISED, "model": "x/sqrt(x @ x)", "define": {}}
BACK = "(W2.T @ (yhat - y))"
IN_THE_DERIVATION = [
    (TANH, "dE/dW1 = outer((W2 @ (yhat - y))*(1 - a^2), x)", "W2 should be W2ᵀ"),
    (
        TANH,
        "dE/dW1 = outer((W2 @ (y - yhat))*(1 - a^2), x)",
        "W2ᵀ; and the sign is wrong",
    ),
    (
        DEEP,
        "dE/db = (W2 @ ((W3 @ (yhat - y))*(1 - c^2)))*(1 - a^2)",
        "W2 should be W2ᵀ and W3 should be W3ᵀ",
    ),
    (DEEP, "dE/db = W2.T @ (W3.T @ (yhat - y))", "= 1 - a² and ∂c/∂z = 1 - c²"),
    (
        LOGISTIC,
        f"dE/dW1 = outer({BACK}*sigmoid(a)*(1 - sigmoid(a)), x)",
        "output, not its input: ∂a/∂z = a ⊙ (1 - a)",
    ),
    (LOGISTIC, f"dE/dW1 = outer({BACK}*z*(1 - z), x)", "puts the input in"),
    (LOGISTIC, f"dE/dW1 = outer({BACK}*a, x)", "in place of its derivative"),
    ("softmax", "dE/db = -y*(1 - yhat)", "only the diagonal of ∂ŷ/∂z"),
    ("softmax", "dyhat/dz = yhat*(1 - yhat)", "only the diagonal of ∂ŷ/∂z"),
    (RIDGE, "dE/dw = -2*X.T@(y - X@w) + λ*w", "The term λ·w should be 2·λ·w"),
    (QUADRATIC, "dE/dx = 2*A @ x", "holds if A is symmetric"),
    (NORMALISED, "dE/dx = g/s", "as constant, but they depend on x"),
    (NORMALISED, "dE/dx = (g - sum(g)/4)/s", "It treats s as constant"),
    (UNIT, "dE/dx = g/sqrt(x @ x)", "x·x as constant"),
]


@pytest.mark.parametrize(("spec", "claim", "slip"), IN_THE_DERIVATION)
def test_a_slip_inside_the_derivation_is_named(spec, claim, slip):
    [found] = judge(problem_of(load(spec, claims={})), [claim])
    assert found.verdict == "refuted"
    assert slip in found.detail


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


def test_a_number_claimed_for_a_vector_is_refuted_for_its_shape():
    spec = load(
        model="sigmoid(X @ W + b)",
        loss="-sum(Y*log(yhat) + (1 - Y)*log(1 - yhat))",
        params="W[n,k], b[k]",
        given="X[m,n], Y[m,k]",
    )
    problem = problem_of(spec)
    [found] = judge(problem, ["dE/db = sum(yhat - Y)"])
    assert found.verdict == "refuted"
    assert found.detail.startswith("The claim is a number, and ∂E/∂b is a vector")
    right = re.search("Right: (.*)", found.detail)[1]
    assert judge(problem, [right])[0].verdict == "proved"


@pytest.mark.parametrize(
    ("loss", "params", "claim", "assumed"),
    [
        ("logdet(X)", "X[n,n]", "dE/dX = inv(X).T", "X has an inverse"),
        ("a*asin(t)", "a", "dE/da = asin(t)", "1 + t ≥ 0; 1 - t ≥ 0"),
    ],
)
def test_a_proof_says_what_it_assumes(loss, params, claim, assumed):
    [found] = judge(problem_of(load(loss=loss, params=params)), [claim])
    assert found.verdict == "proved"
    assert assumed in found.detail
