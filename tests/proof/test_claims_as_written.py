"""Claims pasted from books, courses and code get the right verdict as they stand."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.errors import InputError
from derive.language import load, problem_of
from derive.notation import Notation, with_predictors_named
from derive.proof import judge
from derive.proof.claims import read_claim, sides_of


def cases(name):
    return json.loads((Path(__file__).parents[1] / "cases" / name).read_text("utf-8"))


CASES = cases("notation.json")["cases"] + [
    {"spec": group["spec"], **claim}
    for group in cases("notation_styles.json")["specs"]
    for claim in group["claims"]
]
LOGISTIC = {"model": "σ(w·x + b)", "loss": "cross_entropy", "params": "w,b"}
SOFTMAX = {"model": "softmax(Wx)", "loss": "cross_entropy", "params": "W[k,n]"}
BATCH = {
    "model": "sigmoid(X @ W + b)",
    "loss": "-sum(Y*log(yhat) + (1-Y)*log(1-yhat))",
    "params": "W[d,k],b[k]",
    "given": "X[n,d],Y[n,k]",
}
INVERSE = {"loss": "a @ X^-1 @ a", "params": "X[n,n]", "given": "a[n]"}
SPREAD = {"model": "sum((w - sum(w)/n)^2)", "loss": "mse", "params": "w[n]"}
CURVE = {"model": "d + (a - d)/(1 + x/c)", "loss": "mse", "params": "a,c,d"}
GROUPS = {"model": "V[g]*x/(K + x)", "loss": "mse", "params": "V[g],K"}


def verdict(spec, claim):
    [only] = judge(problem_of(load(spec)), [claim])
    return only


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_claim_gets_the_right_verdict_as_it_is_written(case):
    expected = "proved" if case["true"] else "refuted"
    assert verdict(case["spec"], case["claim"]).verdict == expected


@pytest.mark.parametrize(
    ("spec", "claim", "expected"),
    [
        (INVERSE, "dE/dX = -(X^-1).T @ outer(a, a) @ (X^-1).T", "proved"),
        (INVERSE, "dE/dX = -outer(a, a)/X^2", "refuted"),
        (LOGISTIC, "d2E/dw2 = yhat*(1 - yhat)*x @ x.T", "proved"),
        (LOGISTIC, "dE/db = sigmoid(w @ x.T + b) - y", "proved"),
        (LOGISTIC, "dE/db = 1/(1 + e^(-z)) - y", "proved"),
        (SPREAD, "dyhat/dw = 2*(w - sum(w)/n)", "proved"),
        (BATCH, "dE/db = (ŷ - Y)ᵀ·1", "proved"),
        (BATCH, "dE/db = sum(yhat - Y)", "refuted"),
        (LOGISTIC, r"dE/dw = (\hat{y} - y)\,x", "proved"),
        (LOGISTIC, "∂E/∂w_1 = (ŷ - y) x_1", "proved"),
        (LOGISTIC, "∂E/∂w_i = ŷ - y", "refuted"),
        (LOGISTIC, "w -= lr*dE_dz*x", "proved"),
        (LOGISTIC, "w_{t+1} = w_t + α(ŷ - y)x", "refuted"),
        (LOGISTIC, "σ'(z) = ŷ(1 - ŷ)", "proved"),
        (SOFTMAX, "∂ŷ_i/∂z_j = ŷ_i(1 - ŷ_j) if i = j", "proved"),
        (SOFTMAX, "∂ŷ_i/∂z_j = ŷ_i(1 - ŷ_j) for i ≠ j", "refuted"),
        (SOFTMAX, "∂ŷ_i/∂z_j = -ŷ_i ŷ_j", "refuted"),
        (CURVE, "dyhat/dd = 1 - d/(d + d x/c)", "proved"),
        (GROUPS, "dE/dV[g] = 2*(yhat - y)*x/(K + x)", "proved"),
        (GROUPS, "dE/dK = 2*(yhat - y)*V[g]*x/(K + x)^2", "refuted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_notation_that_is_easy_to_misread(spec, claim, expected):
    assert verdict(spec, claim).verdict == expected


@pytest.mark.parametrize(
    ("spec", "claim", "message"),
    [
        (LOGISTIC, "∂E/∂w_i = (ŷ - y) x_k", "the index k needs a sum"),
        (LOGISTIC, "∂E/∂w_i = (ŷ - y) x", "of the two sides do not match"),
        (LOGISTIC, "∂E/∂w_1 = (ŷ - y) x_2", "an index is a letter"),
        (LOGISTIC, "∂E/∂b = Σ_i (ŷ_i - y_i)", "a mean over rows, and this is a sum"),
        (LOGISTIC, "∇E = (ŷ - y) x", "say by which parameter"),
        (LOGISTIC, "dy/dw = x", "y depends on nothing"),
        (SOFTMAX, "dE/dW = (ŷ - y) x", "an outer product is u v^T"),
        (SOFTMAX, "dE/dW_kj = Σ_{i=2}^n x_i", "must run over a whole axis"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_claim_with_no_sure_reading_is_refused(spec, claim, message):
    with pytest.raises(InputError) as caught:
        verdict(spec, claim)
    assert message in str(caught.value)


def test_a_claim_is_shown_as_it_was_read():
    found = verdict(LOGISTIC, r"\partial{E} / \partial{w_i} = -(y - \hat{y}) x_i")
    assert found.reading == "∂E/∂w = -(y - ŷ)·x"


NETWORK = with_predictors_named(
    problem_of(
        load(SOFTMAX, model="softmax(Wh)", define={"h": "tanh(x)"}, given="x[n]")
    )
)
ATOMS = ["W", "x", "ŷ", "h", "1", "I", "W_ij", "x_j", "δ_ij", "dE/dz", "∂h/∂x", "w_y"]
FORMS = [
    "({})", "{}^T", "{}'", "|{}|", "‖{}‖_1", "{}^-1", "{}_i", "Σ_j {}", "log {}",
    "σ'({})", "{}[y]", "∂({})/∂W", "∇_{{{}}}E", "{} {}", "{}{}", "{} + {}", "{}/{}",
    "({} = {})", r"\frac{{{}}}{{{}}}", "{}({})", "{}, i ≠ j", "{}}}", "{}\\",
]  # fmt: skip
TEXT = st.text(max_size=20) | st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["dE/dW", "∂E/∂W_ij", "W'"]) | TEXT, TEXT)
def test_an_arbitrary_claim_raises_only_our_own_error(left, right):
    with contextlib.suppress(InputError):
        claim = read_claim(NETWORK, *sides_of(f"{left} = {right}"), "the claim")
        assert Notation(NETWORK).text(claim.formula.tree)
