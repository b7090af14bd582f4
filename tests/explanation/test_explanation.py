import re
import shutil
import subprocess
from functools import cache

import pytest

import derive
from derive.calculus import Derivation
from derive.explanation import explanation_of
from derive.language import builtin_names, load, problem_of
from derive.proof import judge

AWKWARD = {
    "name": "odd_one",
    "description": "50% of $x$ & <b>y</b>: \\input{secrets} #1 ~ 한글 é",
    "model": "가중치*exp(-λ*t_max) + where(t_max > c, Θ, 1e-3)",
    "loss": "abs(yhat - y)^1.5 + λ^2",
    "params": "가중치, λ, c, Θ",
}
OWN = {
    "awkward": AWKWARD,
    "penalty": {
        "model": "sigmoid(w @ x + b)",
        "loss": "-y*log(yhat) - (1 - y)*log(1 - yhat) + lam/2*sum(w^2)",
        "params": "w,b",
        "constants": {"lam": 0.1},
    },
    "unit_vector": {
        "model": "v/sqrt(v @ v)",
        "loss": "g @ yhat",
        "params": "v[n]",
        "given": "g[n]",
    },
    "centred": {
        "model": "tanh(v - mu)",
        "loss": "half_mse",
        "params": "v[n]",
        "define": {"mu": "mean(v)"},
    },
    "no_model": {"loss": "v @ (A @ v)", "params": "v[n]", "given": "A[n,n]"},
}


@cache
def explained(name):
    spec = load(OWN.get(name, name))
    return explanation_of(Derivation(problem_of(spec)))


def test_logistic_regression_is_derived_link_by_link():
    text = " ".join(str(explained("logistic")).split())
    working = [
        "ŷ = σ(z)",
        "E = -y·log(ŷ) - (1 - y)·log(1 - ŷ)",
        "∂E/∂ŷ = -y/ŷ + (1 - y)/(1 - ŷ)",
        "∂ŷ/∂z = exp(-z)/(1 + exp(-z))² = ŷ·(1 - ŷ)",
        "∂E/∂z = (∂E/∂ŷ)·(∂ŷ/∂z)",
        "y·(1 - ŷ)",
        "∂E/∂w = (∂E/∂z)·(∂z/∂w) = -(y - ŷ)·x",
        "w ← w + learning_rate·(y - ŷ)·x",
        "softplus(",
    ]
    assert re.search(".*".join(map(re.escape, working)), text)


@pytest.mark.parametrize("name", [*builtin_names(), *OWN])
def test_each_side_of_each_derivative_shown_is_a_true_claim(name):
    text = explained(name).text()
    start = re.search("^The (chain rule|gradient)$", text, re.M).start()
    working = text[start : text.index("The update rule")]
    claims = []
    for line in re.sub(r"\n +=", " =", working).splitlines():
        left, *sides = line.strip().split(" = ")
        if line.startswith("    "):
            claims += [f"{left} = {side}" for side in sides if "∂" not in side]
    spec = load(OWN.get(name, name), claims={}, example={})
    verdicts = judge(problem_of(spec), list(dict.fromkeys(claims)))
    assert verdicts
    assert [found for found in verdicts if found.verdict != "proved"] == []


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), " ".join(text.split()))


def test_the_softmax_is_differentiated_entry_by_entry():
    assert in_order(
        explained("softmax").text(),
        "ŷ = softmax(z) = exp(z)/sum(exp(z))",
        "∂ŷ_i/∂z_j = δ_ij·exp(z_i)/S - exp(z_i)·exp(z_j)/S² = ŷ_i·δ_ij - ŷ_i·ŷ_j",
        "∂ŷ/∂z = diag(ŷ) - outer(ŷ, ŷ)",
        "∂E/∂z = (∂ŷ/∂z)ᵀ·(∂E/∂ŷ)",
        "sum(y)",
        "= ŷ - y The last step uses sum(y) = 1",
        "an outer product",
        "∂E/∂W = outer(∂E/∂z, x) = outer(ŷ - y, x)",
    )


def test_a_network_is_told_in_one_set_of_names_and_with_no_double_signs():
    text = explained("mlp").text()
    assert in_order(text, "∂z2_i/∂h_j = W2_ij", "transposed matrix", "= W2ᵀ·(ŷ - y)")
    assert "log_softmax(z2)" in text
    assert not re.search(r"\b(z|u_2|scores)\b|-\(-", text)


@pytest.mark.parametrize("name", [*builtin_names(), *OWN])
def test_a_symbol_has_one_meaning(name):
    text = re.sub(r"\n +=", " =", explained(name).text())
    working = text[text.index("Each link") : text.index("The update rule")]
    lines = [line.strip().split(" = ") for line in working.splitlines()]
    meanings = {(sides[0], sides[-1]) for sides in lines if sides[0].startswith("∂")}
    assert len(meanings) == len(dict(meanings)) > 0


def test_a_penalty_is_a_second_route_to_the_error():
    assert in_order(
        explained("penalty").text(),
        "With ŷ held fixed, its derivative by w is lam·w",
        "∂E/∂w = lam·w + (∂E/∂z)·(∂z/∂w)",
    )


def test_the_example_is_part_of_the_explanation():
    assert "J = (38·theta² - 94·theta + 62)/3" in explained("line").text()
    assert r"\frac{2083}{750}" in explained("line").latex()


def test_a_notebook_gets_typeset_maths():
    shown = explained("logistic")._repr_markdown_()
    assert shown == explained("logistic").markdown()
    assert r"\frac{\partial E}{\partial w}" in shown.split("$$", 1)[1]


def test_a_description_stays_text():
    explanation = explained("awkward")
    assert "<b>" not in explanation.markdown()
    assert r"\$x\$" in explanation.markdown()
    assert r"\input" not in explanation.latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", ["logistic", "mlp", "line", "focal", "awkward"])
def test_the_latex_compiles_and_fits_the_page(name, tmp_path):
    (tmp_path / "page.tex").write_text(explained(name).latex(), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]
    assert b"Overfull" not in run.stdout


def test_a_format_may_be_asked_for_as_in_the_command():
    assert derive.explain("line", format="latex") == derive.explain("line").latex()
    with pytest.raises(derive.InputError, match="text or markdown or latex"):
        derive.explain("line", format="pdf")
