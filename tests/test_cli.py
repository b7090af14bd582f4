import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

import derive
from derive.cli import app, main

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
        (["generate", "--model", "a*(x", "--loss", "mse", "--params", "a"], "column"),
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


def test_each_command_shows_an_example_and_the_version_is_printed(run):
    for command in typer.main.get_command(app).commands:
        assert f"  derive-gd {command}" in run(command, "--help")[1].split("Example")[1]
    assert run("--version") == (0, f"derive-gd {version('derive-gd')}\n")


def test_the_public_functions_are_listed():
    assert {"build", "explain", "generate", "verify"} <= set(dir(derive))
    assert all(callable(getattr(derive, name)) for name in dir(derive))


def test_a_fault_of_ours_does_not_exit_as_a_refutation(run, monkeypatch):
    monkeypatch.setattr("derive.verification.trainer_of", lambda spec: spec.fault)
    status, text = run("verify", "linear", "--claim", "dE/db = yhat - y")
    assert status == 3
    assert text.splitlines()[1].split() == ["proved", "dE/db", "=", "yhat", "-", "y"]
    monkeypatch.setattr("derive.verification.judge", None)
    status, text = run("verify", "linear")
    assert status == 3
    assert "a fault in derive-gd" in text


def test_a_report_in_a_notebook_keeps_the_users_text_as_text():
    report = derive.verify("linear", claim="dE/db = (yhat<y)*(b>y)")
    assert "refuted" in report._repr_html_()
    assert "(yhat&lt;y)*(b&gt;y)" in report._repr_html_()


def test_escape_codes_do_not_reach_the_terminal(run):
    Path("a.csv").write_text("\x1b[2Jx,y\n1,2\n2,4.5\n3,5\n4,9\n")
    for arguments in (["a.csv"], ["a.csv", "--y", "z"], ["\x1b[2J.csv"]):
        text = run("train", "linear", *arguments)[1]
        assert ".csv" in text or "no column" in text
        assert "\x1b" not in text


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_name_outside_the_locale_and_a_full_output_get_plain_messages(tmp_path):
    (tmp_path / "시험.csv").write_text("x,y\n1,2\n2,4.5\n3,5\n4,9\n")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

    def train(name, output=subprocess.PIPE):
        return subprocess.run(
            [sys.executable, "-m", "derive", "train", "linear", tmp_path / name],
            env=os.environ | ascii_only,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    assert "시험.csv: 4 rows" in train("시험.csv").stdout
    with open("/dev/full", "w") as full:
        done = train("시험.csv", full)
    assert done.returncode == 2
    assert done.stderr == "error: the output: No space left on device.\n"
