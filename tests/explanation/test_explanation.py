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


@cache
def explained(name):
    spec = load(**AWKWARD) if name == "awkward" else load(name)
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


@pytest.mark.parametrize("name", [*builtin_names(), "awkward"])
def test_each_side_of_each_derivative_shown_is_a_true_claim(name):
    text = explained(name).text()
    working = text[text.index("The chain rule\n") : text.index("The update rule")]
    claims = []
    for line in re.sub(r"\n +=", " =", working).splitlines():
        left, *sides = line.strip().split(" = ")
        claims += [f"{left} = {side}" for side in sides if "∂" not in side]
    spec = load(**AWKWARD) if name == "awkward" else load(name, claims={}, example={})
    verdicts = judge(problem_of(spec), list(dict.fromkeys(claims)))
    assert verdicts
    assert [found for found in verdicts if found.verdict != "proved"] == []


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
