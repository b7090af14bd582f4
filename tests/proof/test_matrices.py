"""Matrix calculus: identities from books, and random formulas of every operation."""

import random
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from derive.check import check_module
from derive.driver import trainer_of
from derive.language import load, problem_of
from derive.language import operations as op
from derive.language.quantities import subexpressions
from derive.notation import Notation
from derive.proof import judge
from derive.proof.claims import read_claim, sides_of
from derive.proof.numbers import settled_sides
from derive.proof.points import Points
from derive.proof.prover import prove
from derive.proof.search import Search
from derive.proof.verdicts import written

CASES = tomllib.loads(
    (Path(__file__).parents[1] / "cases" / "matrices.toml").read_text("utf-8")
)
VARIABLES = {
    "": ["t"], "n": ["v", "a"], "m": ["u"], "nn": ["X", "A", "S"], "mn": ["W"],
}  # fmt: skip
DECLARED = {
    "t": "t", "v": "v[n]", "a": "a[n]", "u": "u[m]", "X": "X[n,n]", "A": "A[n,n]",
    "S": "S[n,n] symmetric", "W": "W[m,n]",
}  # fmt: skip
# For each shape, formulas with a hole for an operand of the shape in braces.
FORMS = {
    "": [
        "{n} @ {n}", "sum({mn})", "mean({n})", "norm({n})", "norm({mn})", "trace({nn})",
        "det({nn})", "logdet({nn} @ X.T + eye(n))", "logsumexp({m})", "{}*{}",
        "{m} @ {mn} @ {n}", "{}/len({n})", "norm({n}, 4)", "sum({nn}*{nn})",
    ],
    "n": [
        "{nn} @ {n}", "{m} @ {mn}", "sum({mn}, 0)", "mean({nn}, 1)", "diag({nn})",
        "solve({nn}, {n})", "softmax({n})", "tanh({n})", "{n}*{n}", "{n} - {}",
        "{}*{n}", "{n} + 2*ones(n)", "logsumexp({mn}, 0)", "log_softmax({n})",
    ],
    "m": ["{mn} @ {n}", "sum({mn}, 1)", "{m} - {m}", "{}*{m}"],
    "nn": [
        "{nn} @ {nn}", "{nn}.T", "inv({nn})", "outer({n}, {n}) + A", "diag({n})",
        "{nn} - {nn}.T/2", "{nn}*{nn}", "matrix_power({nn}, 2)", "{nn} + {}*eye(n)",
        "matrix_power({nn}, -1)", "{}*{nn}", "{mn}.T @ {mn} + S", "{nn}*{n}",
    ],
    "mn": [
        "{mn} @ {nn}", "outer({m}, {n})", "softmax({mn})", "softmax({mn}, 0)",
        "{mn} + {n}", "{mn}*{mn}", "exp({mn})", "({mn}.T - {m}).T",
    ],
}  # fmt: skip
SLIPS = [
    ("ᵀ", ""), ("⁻¹", ""), (" + ", " - "), (" - ", " + "), ("X", "Xᵀ"), ("A", "Aᵀ"),
    ("2", "3"), ("v", "a"), (", 0)", ", 1)"), (" ⊙ ", "·"),
]  # fmt: skip


def formula(shape, depth, pick):
    if not depth or pick.random() < 0.1:
        return pick.choice(VARIABLES[shape])
    form = pick.choice(FORMS[shape])
    return re.sub(r"{(\w*)}", lambda m: f"({formula(m[1], depth - 1, pick)})", form)


def random_problem(seed, depth=3):
    """Return a problem whose loss is a random formula of parameters and data."""
    pick = random.Random(seed)
    while True:
        loss = formula("", depth, pick) + " + x*(v @ v)"
        used = [name for name in DECLARED if re.search(rf"\b{name}\b", loss)]
        data = [name for name in used if name != "v" and pick.random() < 0.3]
        params = [DECLARED[name] for name in used if name not in data]
        given = ["x", *map(DECLARED.get, data)]
        try:
            return problem_of(load(loss=loss, params=params, given=given))
        except ValueError:  # A parameter has cancelled.
            continue


def wrong_somewhere(claim):
    search = Search(claim)
    search.run(Points(claim).general(4))
    return bool(search.counterexample)


@pytest.mark.parametrize("name", CASES)
def test_the_identities_of_books_are_proved_and_their_slips_are_not(name):
    spec = dict(CASES[name])
    true, false = spec.pop("true"), spec.pop("false")
    problem = problem_of(load(spec))
    for text in true + false:
        claim = read_claim(problem, *sides_of(text), "claim")
        if claim.right_axes in (claim.axes, ()):
            assert bool(prove(claim)) == (text in true), text
        else:
            assert text in false


def printed_gradients(problem):
    """Yield, for each parameter, the claim that its gradient is what we print."""
    for each in problem.parameters:
        left = f"dE/d{each.name}"
        text = written(read_claim(problem, left, "0", "claim"))
        yield left, text, read_claim(problem, left, text, "printed")


@pytest.mark.parametrize("seed", range(12))
def test_a_printed_gradient_reads_back_as_the_finite_difference(seed):
    problem = random_problem(seed, depth=2)
    for _, text, claim in printed_gradients(problem):
        for point in Points(claim).general(1):
            place = max(point.places(claim.axes), key=lambda at: at[:1])
            truth, right, gap = settled_sides(claim, point, place)
            assert truth is None or (right is not None and not gap), text
        assert prove(claim), text


@pytest.mark.parametrize("seed", range(113, 119))
def test_no_slip_in_a_printed_gradient_is_proved(seed):
    problem = random_problem(seed, depth=2)
    for left, text, claim in printed_gradients(problem):
        assert prove(replace(claim, right=claim.right + 1)) is None
        for slip in {text.replace(*each, 1) for each in SLIPS} - {text}:
            try:
                mutant = read_claim(problem, left, slip, "mutant")
            except ValueError:
                continue
            if mutant.right_axes == mutant.axes and prove(mutant):
                assert not wrong_somewhere(mutant), slip


def test_the_random_formulas_use_every_operation_that_can_be_called():
    text = " ".join(form for forms in FORMS.values() for form in forms)
    used = {op.BY_SPELLING.get(word) for word in re.findall(r"\w+|@", text)}
    assert used >= set(op.BY_SPELLING.values()) - {op.diagonal}


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("quadratic", "dE/dx", "(A + Aᵀ)·x"),
        ("symmetric_quadratic", "dE/dx", "2·A·x"),
        ("trace_of_product", "dE/dX", "Aᵀ·Bᵀ"),
        ("log_determinant", "dE/dX", "(X⁻¹)ᵀ"),
        ("precision", "dE/dP", "S - P⁻¹"),
        ("ridge_solution", "dw/dlam", "-H⁻¹·w"),
        ("logistic_batch", "d2E/dw2", "Xᵀ·diag(p ⊙ (1 - p))·X/m"),
        ("sigmoid_layer", "dE/db", "sum(P - Y, 0)"),
        ("softmax", "dp/dz", "(diag(p) - outer(p, p))/T"),
        ("layer_norm", "ds/dx", "h/n"),
        ("recurrent", "dh2/dh0", "diag(1 - h2²)·W·diag(1 - h1²)·W"),
        ("contrastive", "dE/dU", "(softmax(S)·V - V)/m"),
    ],
)
def test_a_derivative_is_written_as_a_book_would(name, left, right):
    spec = {k: v for k, v in CASES[name].items() if k not in ("true", "false")}
    assert written(read_claim(problem_of(load(spec)), left, "0", "claim")) == right


@pytest.mark.parametrize(
    ("model", "params", "claim", "verdict"),
    [
        (
            "V[g]*x/(K + x)",
            "V[g], K",
            "dE/dK = -2*(yhat - y)*V[g]*x/(K + x)^2",
            "proved",
        ),
        ("V[g]*x/(K + x)", "V[g], K", "dE/dV = 2*(yhat - y)*x/(K + x)*g", "proved"),
        ("V[g]*x/(K + x)", "V[g], K", "dE/dV = 2*(yhat - y)*x/(K + x)", "refuted"),
        ("exp(r[g])", "r[g]", "dyhat/dr = exp(r)*g", "proved"),
        ("r[i] - r[j]", "r[team]", "dyhat/dr = i - j", "proved"),
        ("r[i] - r[j]", "r[team]", "dyhat/dr = i", "refuted"),
        ("P[i] @ Q[j]", "P[i,2], Q[j,2]", "dyhat/dP = outer(i, Q[j])", "proved"),
    ],
)
def test_claims_about_indexed_parameters(model, params, claim, verdict):
    [found] = judge(problem_of(load(model=model, loss="mse", params=params)), [claim])
    assert found.verdict == verdict


def test_a_gradient_is_printed_with_the_index_that_was_typed():
    problem = problem_of(load(model="P[i] @ Q[j]", loss="mse", params="P[i,2], Q[j,2]"))
    assert written(read_claim(problem, "dyhat/dP", "0", "claim")) == "outer(i, Q[j])"


@pytest.mark.parametrize("loss", ["sum(sqrt(w))", "sum(w*log(w))"])
def test_the_terms_of_a_defined_sum_are_defined(loss):
    right = {"sum(sqrt(w))": "1/(2*sqrt(w))", "sum(w*log(w))": "log(w) + 1"}[loss]
    [found] = judge(problem_of(load(loss=loss, params="w[n]")), [f"dE/dw = {right}"])
    assert found.verdict == "proved"


@pytest.mark.parametrize("seed", range(200, 208))
def test_the_trainer_of_a_random_formula_matches_the_reference(seed):
    problem = random_problem(seed)
    checks = list(check_module(problem, trainer_of(problem.spec)))
    assert checks
    assert [check.detail for check in checks if not check.ok] == []


def test_a_typed_index_is_shown_as_it_was_typed():
    problem = problem_of(
        load(model="V[g]*x + P[g] @ q", loss="mse", params="V[g], P[g,2], q[2]")
    )
    assert Notation(problem).text(problem.yhat.formula.tree) == "V[g]·x + P[g]·q"


def test_the_jacobian_of_a_residual_network_is_not_multiplied_out():
    steps = {f"a{i + 1}": f"a{i} + tanh(W @ a{i})" for i in range(5)}
    problem = problem_of(load(loss="sum(a5)", params="a0[n], W[n,n]", define=steps))
    assert len(subexpressions(read_claim(problem, "da5/da0", "0", "claim").truth)) < 100


def test_a_product_whose_terms_cancel_is_printed_as_zero():
    loss = (
        "trace(A @ X @ (diag(v) - diag(v).T + eye(n)) @ X) - trace(A @ X @ X) + v @ v"
    )
    problem = problem_of(load(loss=loss, params="X[n,n], A[n,n], v[n]"))
    assert written(read_claim(problem, "dE/dX", "0", "claim")) == "0"
