"""True claims in forms other than the derived one, and false ones near them."""

import random
from dataclasses import replace

import pytest

from derive.language import builtin_names, load, problem_of
from derive.language import functions as f
from derive.language.syntax import Formula
from derive.notation import with_predictors_named
from derive.proof import judge
from derive.proof.claims import read_claim, sides_of
from derive.proof.points import Points
from derive.proof.prover import prove
from derive.proof.search import Search
from derive.proof.verdicts import written

TRUE = [
    ("logistic", "dE/dw = x*(1/(1 + exp(-(w @ x + b))) - y)"),
    ("logistic", "dE/db = (1 - y)*sigmoid(w @ x + b) - y*sigmoid(-b - x @ w)"),
    ("logistic", "dE/db = (1 + tanh((w @ x + b)/2))/2 - y"),
    ("logistic", "dE/db = exp(z - softplus(z)) - y"),
    ("logistic", "dE/db = exp(-log1p(exp(-sum(w*x) - b))) - y"),
    ("logistic", "∂E/∂ŷ = (ŷ − y)/(ŷ − ŷ²)"),
    ("logistic", "d²E/db² = 1/(4*cosh(z/2)^2)"),
    ("logistic", "d2E/dw db = x*exp(z)/(1 + exp(z))^2"),
    ("logistic", "d2E/dw2 = outer(yhat*x, (1 - yhat)*x)"),
    ("logistic", "dyhat/dz = 1/(2 + 2*cosh(z))"),
    ("logistic", "dE/db = where(z >= 0, 1/(1 + exp(-z)), exp(z)/(1 + exp(z))) - y"),
    ("logistic", "next w = w - learning_rate*yhat*x + learning_rate*y*x"),
    ("binary", "dE/db = where(y == 1, yhat - 1, yhat)"),
    ("binary", "dE/db = (1 - 2*y)*sigmoid((1 - 2*y)*(w*x + b))"),
    ("fraction", "dE/dw = (yhat - y)*x"),
    ("margin", "dE/dw = -y*x/(1 + exp(y*yhat))"),
    ("margin", "d2E/db2 = y^2*sigmoid(y*yhat)*sigmoid(-y*yhat)"),
    ("kinked", "dE/db = sigmoid(yhat) - y"),
    ("log_cosh", "dE/db = 2*sigmoid(2*(yhat - y)) - 1"),
    ("log_cosh", "d2E/db2 = 1 - tanh(y - yhat)^2"),
    ("mae", "dE/dw = x*(yhat - y)/sqrt((yhat - y)^2)"),
    ("mae", "dE/db = 2*(yhat > y) - 1"),
    ("hinge", "dE/dw = where(y*yhat < 1, 2*(yhat - y)*x, 0)"),
    ("huber", "dE/db = max(-delta, min(delta, yhat - y))"),
    ("huber", "dE/db = r*min(1, delta/abs(r))"),
    ("quantile", "dE/db = where(y > yhat, -q, 1 - q)"),
    ("pseudo_huber", "dE/db = (yhat - y)/(1 + (y - yhat)^2)^0.5"),
    ("pseudo_huber", "d2E/db2 = (1 + (yhat - y)^2)^(-3/2)"),
    ("power", "dE/db = 2*(yhat - y)*w*exp(b*log(x))*log(x)"),
    ("wave", "dE/db = (yhat - y)*sin(2*w*x + 2*b)"),
    ("wave", "dyhat/dw = 2*x*tan(w*x + b)*(1 - yhat)"),
    ("decay", "dE/dw = 2*x*yhat*(y - yhat)"),
    ("gamma", "dE/db = yhat*digamma(yhat) + 1 - y"),
    ("poisson", "dE/dw = expm1(w @ x + b)*x + (1 - y)*x"),
    ("probit", "dyhat/dz = sqrt(exp(-z^2)/(2*pi))"),
    ("probit", "dE/dyhat = 2*(1 - y)/erfc(z/sqrt(2)) - 2*y/erfc(-z/sqrt(2))"),
    ("negative_binomial", "dE/db = (y + 1/alpha)*sigmoid(z + log(alpha)) - y"),
    ("perceptron", "dE/db = (sign(z) + 1)/2 - y"),
    ("softmax", "dE/db = exp(W @ x + b)/sum(exp(W @ x + b)) - y"),
    ("softmax", "dE/dW = outer(yhat, x) - outer(x, y).T"),
    ("softmax", "d2E/db2 = I*yhat - outer(yhat, yhat)"),
    ("softmax", "dyhat/dz = yhat*(I - outer(yhat, yhat)/yhat)"),
    ("mlp", "dE/db1 = (yhat @ W2 - y @ W2)/cosh(W1 @ x + b1)^2"),
    ("mlp", "dh/dz1 = (1 - h)*(1 + h)"),
    ("ridge", "dE/dw = (x @ w)*x + (b - y)*x + 2*lam*w"),
    ("ridge", "d2E/dw2 = outer(x, x) + 2*lam*I"),
    ("lasso", "dE/dw = 2*(yhat - y)*x + where(w > 0, 1, -1)"),
    ("relu_network", "dE/dW = (yhat - y)*outer(v*(h > 0), x)"),
    ("relu_network", "dE/dv = (v @ (a*(a > 0)) - y)*(a + abs(a))/2"),
    ("quadratic_form", "dE/dw = (yhat - y)*((A + A.T) @ w)"),
]
SWAPS = {
    "+": ["-"], "-": ["+"], "*": ["/", "+"], "/": ["*"], "1": ["2"], "2": ["3", "1"],
    "0": ["1"], "yhat": ["y", "(1 - yhat)"], "y": ["yhat", "abs(y)", "(y > 0)"],
    "x": ["abs(x)", "w"], "exp": ["expm1", "cosh"], ">": ["<", ">="], "<": [">"],
    "sigmoid": ["tanh"], "z": ["abs(z)", "min(z, 50)"], "b": ["(-b)"], "max": ["min"],
    "log": ["log1p"], "sin": ["cos"], "abs": ["relu"], "h": ["(h*h)"],
}  # fmt: skip


@pytest.mark.parametrize("name", builtin_names())
def test_every_builtin_claims_its_gradient_and_all_is_proved(name):
    problem = problem_of(load(name))
    verdicts = judge(problem)
    assert [v for v in verdicts if v.verdict != "proved"] == []
    claimed = {v.claim.partition(" =")[0] for v in verdicts}
    assert claimed >= {f"dE/d{each.name}" for each in problem.parameters}


@pytest.mark.parametrize(("name", "claim"), TRUE)
def test_a_true_identity_is_proved(verdict, name, claim):
    found = verdict(name, claim)
    assert found.verdict == "proved", found.detail


def mutants(text, pick):
    """Yield the formula with one token changed."""
    tokens = [
        node
        for node in Formula("", text).tree.walk()
        if node.text in SWAPS and text[node.start :].startswith(node.text)
    ]
    spots = [(node.start, node.text) for node in tokens]
    spots += [(i, c) for i, c in enumerate(text) if c in "+-*/<>"]
    for start, token in pick.sample(spots, min(4, len(spots))):
        yield text[:start] + pick.choice(SWAPS[token]) + text[start + len(token) :]


@pytest.mark.parametrize(("name", "claim"), TRUE)
def test_the_prover_alone_proves_no_mutant_that_is_wrong_somewhere(
    problem, name, claim
):
    named = with_predictors_named(problem(name))
    left, right = sides_of(claim)
    wrong = 0
    for text in [*mutants(right, random.Random(claim)), f"({right})*1.000001"]:
        try:
            mutant = read_claim(named, left, text, "mutant")
        except ValueError:
            continue
        if (
            mutant.right_axes
            != mutant.axes[len(mutant.axes) - len(mutant.right_axes) :]
        ):
            continue
        search = Search(mutant)
        search.run(Points(mutant).general(12, wide=True))
        if search.counterexample:
            wrong += 1
            assert prove(mutant) is None, text
        else:  # The change is harmless, as > for ≥ on a kink, or hard to hit.
            assert prove(replace(mutant, right=mutant.right + 1)) is None, text
    assert wrong


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("signed_power", "dE/dw = 2^y"),
        ("positive_y", "dE/dw = y >= 0"),
        ("logistic", "dE/db = where(z > 50, 0, yhat - y)"),
        ("logistic", "dE/db = sigmoid(min(z, 50)) - y"),
        ("logistic", "dE/db = yhat - y + (50 < z < 50.001)"),
        ("logistic", "dE/db = yhat - y + (b == 3.75)"),
        ("logistic", "dE/db = yhat - y + 1e-40"),
        ("logistic", "dE/db = yhat - y^2"),
        ("logistic", "dE/db = where(z > 0, yhat - y, where(z < 0, yhat - y, 7))"),
        ("decay", "dE/dw = 2*sqrt(x^2)*yhat*(y - yhat)"),
        ("decay", "dyhat/db = exp(-w*x) + log(x^2) - 2*log(abs(x)) + (x < 0)"),
        ("squares", "dE/db = 2*(sum(w)*sum(x) + b - y)"),
        ("squares", "dE/db = (yhat - y)*sum(x - x + 1)"),
        ("quadratic_form", "dE/dw = (yhat - y)*2*(A @ w)"),
        ("softmax", "d2E/db2 = yhat*(1 - yhat)"),
        ("softmax", "d2E/db2 = -outer(yhat, yhat)"),
        ("huber", "dE/db = where(abs(r) <= 1, r, sign(r))"),
        ("power", "dE/dw = 2*(yhat - y)*x^b + (x == 0)"),
    ],
)
def test_a_claim_that_is_wrong_in_few_places_is_refuted(problem, verdict, name, claim):
    assert verdict(name, claim).verdict == "refuted"
    named = with_predictors_named(problem(name))
    assert prove(read_claim(named, *sides_of(claim), "claim")) is None


@pytest.mark.parametrize(
    "factor", ["sqrt(x)^2", "exp(log(x))", "x/(x > 0)", "x/(x < 5000)"]
)
def test_a_claim_undefined_on_a_whole_region_is_not_proved(verdict, factor):
    found = verdict("line", f"dE/dtheta = 2*(yhat - y)*{factor}")
    assert found.verdict == "unproved"
    assert "the claim is not defined" in found.detail


def test_an_identity_out_of_reach_is_unproved_with_its_evidence(verdict):
    found = verdict("line", "dE/dtheta = 2*(yhat - y)*tan(atan(x))")
    assert found.verdict == "unproved"
    assert int(found.detail.split("agree at ")[1].split()[0]) >= 40


def test_a_model_with_too_many_kinks_to_split_on_is_still_judged():
    model = " + ".join(f"a{i}*relu(x - k{i})" for i in range(10))
    params = [f"{letter}{i}" for i in range(10) for letter in "ak"]
    problem = problem_of(load(model=model, loss="mse", params=params))
    claims = [f"dE/dk0 = -2*(yhat - y)*a0*(x > {knot})" for knot in ("k0", "k1")]
    right, wrong = judge(problem, claims)
    assert (right.verdict, wrong.verdict) == ("proved", "refuted")
    assert "away from the kink" in right.detail
    assert prove(read_claim(problem, *sides_of(claims[1]), "claim")) is None


def test_a_claim_that_multiplies_out_to_millions_of_terms_is_given_up(verdict):
    power = "(x + y + theta + exp(x) + exp(y) + 1)^60"
    shuffled = "(2*x + 2*y + 2*theta + 2*exp(x) + 2*exp(y) + 2)^60/2^60"
    found = verdict("line", f"dE/dtheta = 2*(yhat - y)*x + {power} - {shuffled}")
    assert found.verdict == "unproved"


@pytest.mark.parametrize(
    ("name", "claim", "said"),
    [
        ("logistic", "dE/dw = yhat*x - y*x", "·x, for any number of features"),
        ("binary", "dE/db = yhat - y^2", "y is 0 or 1"),
        ("softmax", "dE/db = yhat - y", "y is one-hot"),
        ("mae", "dE/db = sign(yhat - y)", "away from the kink at ŷ = y"),
        ("huber", "dE/db = max(-delta, min(delta, r))", "delta > 0"),
        ("line", "dE/dtheta = 2*(yhat - y)*yhat/theta", "theta ≠ 0"),
    ],
)
def test_a_proof_states_what_it_assumes(verdict, name, claim, said):
    found = verdict(name, claim)
    assert found.verdict == "proved"
    assert said in found.detail


@pytest.mark.parametrize(
    ("loss", "right"),
    [
        ("asin(a*x)", "x/sqrt(1 - a^2*x^2)"),
        ("acosh(a) + atanh(a*x)", "1/sqrt(a^2 - 1) + x/(1 - a^2*x^2)"),
        ("lambertw(a*x)", "lambertw(a*x)/(a*(1 + lambertw(a*x)))"),
        ("j1(a*x)", "x*j0(a*x) - j1(a*x)/a"),
        ("gammainc(x, a)", "a^(x - 1)*exp(-a)/gamma(x)"),
    ],
)
def test_the_derivative_of_a_special_function_is_proved_as_tables_give_it(loss, right):
    problem = problem_of(load(loss=loss, params="a"))
    true, false = judge(problem, [f"dE/da = {right}", f"dE/da = {right} + a"])
    assert (true.verdict, false.verdict) == ("proved", "refuted")


CALLED = {function.entry.spellings[0] for function in f.BY_SPELLING.values()}
# The derivatives of these are functions that no formula can call.
UNSPELLED = {"digamma", "gammainc", "gammaincc", "voigt_profile"}


@pytest.mark.parametrize("name", sorted(CALLED - UNSPELLED))
def test_the_printed_derivative_of_each_function_is_proved(name):
    args = ["a*x", "b", "c"][: f.BY_SPELLING[name].entry.arity]
    params = [arg[0] for arg in args]
    problem = problem_of(load(loss=f"{name}({', '.join(args)}) + a*y", params=params))
    text = written(read_claim(problem, "dE/da", "0", "claim"))
    assert prove(read_claim(problem, "dE/da", text, "printed")), text
