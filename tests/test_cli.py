import json
import subprocess
import sys
from pathlib import Path

import pytest

from derive.cli import main

DECAY = ["--model", "a*exp(-k*t) + c", "--loss", "mse", "--params", "a,k,c"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["derive-gd", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "derive", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr
    assert "sympy" not in done.stderr
    assert "numpy" not in done.stderr


def test_list_names_the_builtins(run):
    status, text = run("list")
    assert status == 0
    assert "sigmoid(w @ x + b)" in text


def test_generate_says_which_names_it_took_for_data(run):
    status, text = run("generate", "--name", "decay", *DECAY)
    assert status == 0
    assert "data columns: t" in text
    assert run("generate", "--name", "decay", *DECAY, "--check")[0] == 0
    assert run("generate", "line", "--check")[0] == 1


def test_verify_shows_the_gradient_in_the_textbooks_terms(run):
    status, text = run("verify", "logistic")
    assert status == 0
    assert "-(y - ŷ)·x, for any number of features" in text


def test_a_changed_sign_in_a_claim_fails_and_is_named(run):
    status, text = run("verify", "linear", "--claim", "dE/db = y - yhat", "--json")
    report = json.loads(text)
    assert (status, report["ok"]) == (1, False)
    refuted = [
        each["claim"] for each in report["claims"] if each["verdict"] == "refuted"
    ]
    assert refuted == ["dE/db = y - yhat"]


@pytest.mark.parametrize("subject", ["generated/linear.py", "linear"])
def test_a_changed_sign_on_disk_fails_and_is_named(run, subject):
    run("generate", "linear")
    path = Path("generated/linear.py")
    assert run("verify", subject)[0] == 0
    path.write_text(
        path.read_text("utf-8").replace("dE_db = ", "dE_db = -", 1), "utf-8"
    )
    status, text = run("verify", subject)
    assert status == 1
    assert "linear.py" in text
    assert "FAILED   dE/db" in text
    assert "ok       predict, loss, dE/dw" in text


@pytest.mark.parametrize(
    ("form", "sign"),
    [("text", "∂E/∂"), ("markdown", "$$"), ("latex", r"\begin{document}")],
)
def test_explain_takes_a_formula_in_each_format(run, form, sign):
    status, text = run("explain", *DECAY, "--format", form)
    assert status == 0
    assert sign in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "logisitc"], "neither a file nor a built-in"),
        (["generate", "--model", "2x", "--loss", "mse", "--params", "a"], "2*x"),
        (["generate", "--model", "a*x"], "needs 'loss'"),
        (["generate", "line", "--name", "class"], "cannot import"),
        (["generate", "line", "--out", "taken/below"], "cannot write"),
        (["verify", "taken.py"], "cannot read"),
        (["verify", "line", "--claim", "dE/dq = 1"], "q"),
        (["explain"], "needs 'loss'"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(run, arguments, cause):
    Path("taken").write_text("")
    status, text = run(*arguments)
    assert status == 2
    assert cause in text
