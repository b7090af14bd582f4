"""Every command of examples/README.md runs, and shows what the page says it does."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from derive.cli import app

EXAMPLES = Path(__file__).parents[1] / "examples"
BLOCKS = re.findall(r"```sh\n(.*?)```", (EXAMPLES / "README.md").read_text(), re.S)


@pytest.fixture
def run_block(tmp_path, monkeypatch, capsys):
    """Run the block of commands that names a file, and return all that it printed."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(name):
        (block,) = [block for block in BLOCKS if name in block]
        printed = ""
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "python":
                runpy.run_path(*arguments)
                printed += capsys.readouterr().out
            else:
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.output
                printed += result.output
        return printed

    return run


def saved(name):
    return json.loads(Path(name).read_text("utf-8"))


def test_each_block_of_commands_has_a_test_here():
    assert len(BLOCKS) == 4


def test_logistic_lesson_proves_the_formulas_and_learns(run_block):
    printed = run_block("logistic_by_row.py")
    assert printed.count("proved: ") >= 4 and "refuted without the half" in printed
    losses = [float(x) for x in re.findall(r"epoch +\d+: loss ([\d.]+)", printed)][:10]
    assert losses == sorted(losses, reverse=True) and losses[-1] < 0.7 * losses[0]
    assert Image.open("logistic_by_row.png").size == Image.open("exam.png").size


def test_line_lesson_gives_the_textbook_figures(run_block):
    printed = run_block("line_through_origin.py")
    assert "J(4) = 98, J'(4) = 70" in printed
    assert f"{47 / 38:.6f}" in printed
    assert "rate 0.01: 3.3, 2.777, 2.387" in printed
    assert "rate 0.07: -0.9, 2.889" in printed
    assert "rate 0.1: gd diverged" in printed
    assert Image.open("line_through_origin.gif").n_frames == 16


def test_dose_response_recovers_what_the_data_was_drawn_with(run_block):
    run_block("assay.csv")
    fit = saved("assay.json")
    for name, truth in {"top": 98, "bottom": 8, "ec50": 1.5, "hill": 1.2}.items():
        assert abs(fit["params"][name] - truth) < 2.5 * fit["stderr"][name] < truth
    assert len(Path("predicted.csv").read_text().splitlines()) == 1 + fit["rows"]


def test_custom_loss_ignores_the_readings_that_mislead_least_squares(run_block):
    assert len(re.findall(r"^ +proved ", run_block("cooling.toml"), re.M)) == 2
    assert saved("robust.json")["params"]["k"] == pytest.approx(0.06, rel=0.03)
    assert saved("squares.json")["params"]["k"] != pytest.approx(0.06, rel=0.15)
