"""`train`: which columns and rows are used, and what is reported."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import derive.cache
from derive.runtime import runtime

DECAY = '--model "a*exp(-k*t)" --loss mse --params a,k'


def least_squares(y, *columns, weights=1.0):
    root = np.sqrt(weights) * np.ones(len(y))
    design = np.column_stack([*columns, np.ones(len(y))]) * root[:, None]
    estimates, (rss,), *_ = np.linalg.lstsq(design, y * root)
    variance = np.linalg.inv(design.T @ design).diagonal() * rss
    return estimates, np.sqrt(variance / (len(y) - len(estimates))), rss


def entries(found, key="params"):
    return [*found[key]["w"], found[key]["b"]]


@pytest.fixture
def decay():
    t = np.arange(12.0)
    return t, 5 * np.exp(-0.3 * t) + 0.01 * np.cos(7 * t)


def test_estimates_errors_and_r2_are_those_of_least_squares(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "Y": z, "name": [f"n{i}" for i in range(60)], "b": b})
    found = command("train linear data.csv --json").json
    estimates, errors, rss = least_squares(z, a, b)
    assert entries(found) == approx(estimates)
    assert entries(found, "stderr") == approx(errors)
    assert found["r2"] == approx(1 - rss / z.var() / 60)
    assert (found["rows"], found["left_out"]) == (
        60,
        {"name": "it only names the rows"},
    )


def test_report_names_every_column_and_each_estimate(command, write, sample):
    a, b, z, k = sample
    write({"키": a, "b": b, "other": k, "id": range(60), "price": z})
    out = command("train linear data.csv --y price --x 키,b --ignore id").out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert {"x 키, b", "y price"} <= set(lines)
    assert {"left out other (not asked for)", "left out id (ignored)"} <= set(lines)
    (row,) = [line.split() for line in lines if line.startswith("w[키]")]
    estimates, errors, _ = least_squares(z, a, b)
    assert [float(row[1]), float(row[2])] == approx([estimates[0], errors[0]], rel=1e-5)


def test_file_without_a_header_has_its_target_last(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "b": b, "z": z}, header=False)
    found = command("train linear data.csv --json").json
    assert entries(found) == approx(least_squares(z, a, b)[0])


def test_target_is_never_guessed_from_a_header(command, write, sample):
    write(dict(zip("abcd", sample, strict=True)))
    result = command("train linear data.csv")
    assert result.code == 2 and "--y" in result.err and "a, b, c, d" in result.err


def test_only_input_takes_the_only_column_left(command, write, decay):
    write({"hours": decay[0], "y": decay[1]})
    assert command(f"train {DECAY} data.csv --json").json["columns"]["t"] == ["hours"]
    write({"batch": decay[0] % 2, "hours": decay[0], "y": decay[1]})
    assert "--column t=COLUMN" in command(f"train {DECAY} data.csv").err
    found = command(f"train {DECAY} data.csv --column t=hours --json").json
    assert found["params"] == approx({"a": 5, "k": 0.3}, rel=0.01)


def test_one_column_is_not_taken_for_both_t_and_T(command, write, decay):
    write({"t": decay[0], "y": decay[1]})
    result = command('train --model "a*T + b*t" --loss mse --params a,b data.csv')
    assert result.code == 2 and "named T" in result.err


def test_loss_without_y_finds_its_columns_by_name(command, write):
    time, failed = [3, 5, 8, 13, 21], [1, 0, 1, 1, 0]
    write({"Failed": failed, "Time": time})
    spec = '--model m --loss "failed*log(yhat) + time/yhat" --params m --likelihood'
    found = command(f"train {spec} data.csv --json").json
    assert found["params"]["m"] == approx(50 / 3)
    assert found["stderr"]["m"] == approx(50 / 3 / 3**0.5)
    assert "no data named y" in command(f"train {spec} data.csv --y Time").err


def test_missing_value_stops_the_fit_unless_rows_may_be_dropped(command, write, sample):
    a, b, z, _ = sample
    write({"a": [*a[:3], "", *a[4:]], "b": ["NA", *b[1:]], "y": z})
    result = command("train linear data.csv --x a")
    assert result.code == 2 and "line 5, column a" in result.err
    found = command("train linear data.csv --x a --drop-missing --json").json
    assert (found["rows"], found["dropped_rows"]) == (59, 1)
    assert entries(found) == approx(least_squares(np.delete(z, 3), np.delete(a, 3))[0])
    assert "Left out 2 rows" in command("train linear data.csv --drop-missing").out


def test_stray_word_does_not_make_a_numeric_column_vanish(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "b": [*b[:9], "n.d.", *b[10:]], "y": z})
    assert "line 11, column b" in command("train linear data.csv --drop-missing").err
    line = "train linear data.csv --drop-missing --missing n.d. --json"
    assert command(line).json["rows"] == 59


def test_value_out_of_range_is_given_by_its_line_after_dropping(command, write):
    write({"x": [1, "", 3, 4, 5], "y": [0, 1, 2, -1, 3]})
    result = command("train poisson data.csv --drop-missing")
    assert result.code == 2 and "-1 in data.csv, line 5" in result.err


def test_weights_column_weighs_and_is_no_feature(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "n": b**2, "y": z})
    found = command("train linear data.csv --weights n --json").json
    assert entries(found) == approx(least_squares(z, a, weights=b**2)[0])
    write({"a": a, "n": [0, *b[1:] ** 2], "y": z})
    assert "1 row of weight 0" in command("train linear data.csv --weights n").out


@pytest.mark.parametrize("chosen", ["a,b,c", "a,c", "c,a", "a,b,d"])
def test_large_file_gives_each_column_its_own_weight(command, write, chosen):
    x = np.random.default_rng(1).normal(size=(5, 3000))
    columns = dict(zip("abcdy", x, strict=True))
    write(columns)
    found = command(f"train linear data.csv --x {chosen} --json").json
    expected = least_squares(x[4], *(columns[name] for name in chosen.split(",")))
    assert entries(found) == approx(expected[0])


def test_flags_of_the_reader_reach_it(command):
    text = "제목\n키;y\n1,5;3\n2,5;5\n-9;0\n4,0;8\n끝;1\n"
    Path("data.csv").write_bytes(text.encode("cp949"))
    assert "--encoding" in command("train linear data.csv").err
    flags = "--encoding cp949 --delimiter ';' --decimal , --header --skip 1 --footer 1"
    result = command(
        f"train linear data.csv {flags} --missing -9 --drop-missing --json"
    )
    assert entries(result.json) == approx([2, 0], abs=1e-9)
    assert any("footer" in note for note in result.json["notes"])


def test_bounds_fixed_and_constants_reach_the_fit(command, write, decay):
    write({"t": decay[0], "y": decay[1]})
    found = command(f"train {DECAY} data.csv --fixed a=4 --bounds k=0.4: --json").json
    assert found["params"] == {"a": 4, "k": 0.4}
    assert found["stderr"] == {"a": None, "k": None}
    out = command(f"train {DECAY} data.csv --start a=4,k=1 --fixed a").out
    assert ["a", "4", "-", "fixed"] in [line.split() for line in out.splitlines()]
    write({"x": [0] * 9, "y": range(1, 10)})
    found = command("train quantile data.csv --constant q=0.8 --fixed w=0 --json").json
    assert found["params"]["b"] == approx(8) and found["constants"] == {"q": 0.8}


def test_every_option_of_fit_has_a_flag(command):
    shown = command("train --help").out
    for name in runtime.FitOptions.__annotations__.keys() - {"callback"}:
        assert f"--{name.replace('_', '-')}" in shown


def test_absent_standard_errors_do_not_fail_the_command(command, write, sample):
    a, b, z, k = sample
    write({"a": a, "b": b, "y": z})
    found = command("train linear data.csv --l1 0.1 --json").json
    assert entries(found, "stderr") == [None] * 3 and "l1" in found["stderr_kind"]
    write({"a": a, "b": b, "y": k})
    out = command("train mlp data.csv --constant hidden=900 --method gd --epochs 1").out
    assert "more than 4000 parameters" in out and "4472 more" in out


def test_model_too_large_to_report_is_refused(command, write, sample):
    write({"a": sample[0], "y": sample[3]})
    result = command("train mlp data.csv --constant hidden=1e30")
    assert result.code == 2 and "1,000,000 parameters" in result.err


def test_two_features_of_one_name_are_refused(command):
    Path("data.csv").write_text("a,a,y\n1,2,3\n2,1,5\n4,4,1\n5,1,2\n")
    result = command("train linear data.csv")
    assert result.code == 2 and "Rename one" in result.err


def test_descent_reports_its_loss_and_says_when_it_rises(command, write):
    write({"x": [2, 3, 5], "y": [1, 5, 6]})
    line = "train line data.csv --method gd --start theta=4 --epochs 3 --learning-rate"
    calm, wild = command(f"{line} 0.01 --json"), command(f"{line} 0.08")
    assert calm.json["params"]["theta"] == approx(134273 / 56250)
    assert calm.err.count("loss") == 3 and "rose" not in calm.err
    assert "the loss rose" in wild.err and "rose in 2 of 3 epochs" in wild.out
    assert "\r" not in calm.err


def test_failed_fit_exits_with_1_and_names_a_flag(command, write):
    write({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]})
    result = command("train logistic data.csv --save fit.json")
    assert result.code == 1 and "separable" in result.err and "--l2 1e-4" in result.err
    assert not Path("fit.json").exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--start w", "NAME=NUMBER"),
        ("--start b=x", "'x' is not a number"),
        ("--start q=1", "no parameter"),
        ("--start w=1,2,3", "features"),
        ("--bounds b=1", "LOW:HIGH"),
        ("--constant q=1", "no constant 'q'"),
        ("--epochs 5", "--epochs has no meaning"),
        ("--l2 -1", "--l2 must be"),
        ("--x a,y --y y", "both y and x"),
        ("--x a,nope", "no column 'nope'"),
        ("--ignore a,b", "No column is left"),
        ("--plot out.doc", ".png"),
        ("--save no/fit.json", "no folder"),
        ("extra.csv", "extra.csv: no such file"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(command, write, sample, flags, said):
    write({"a": sample[0], "b": sample[1], "y": sample[2]})
    result = command(f"train linear data.csv {flags}")
    assert result.code == 2 and said in result.err and result.err.count("\n") == 1


def test_heavy_libraries_load_only_when_used(write, sample):
    write({"a": sample[0], "y": sample[2]})
    script = """
import sys
from derive.cli import app
for line, heavy in (
    ("train --help", {"numpy", "sympy"}),
    ("train linear data.csv", {"scipy.stats", "pandas", "matplotlib"}),
):
    app(line.split(), standalone_mode=False)
    assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_repeated_fit_of_classes_does_not_load_sympy(command, write, sample):
    write({"a": sample[0], "y": np.where(sample[3], "yes", "no")})
    assert command("train logistic data.csv").code == 0
    script = """
import sys
from derive.cli import app
app(["train", "logistic", "data.csv"], standalone_mode=False)
assert "sympy" not in sys.modules
"""
    derive.cache.build("logistic")  # The fixture's own is kept under another key.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_textbook_run_is_reproduced_from_the_file(command, shared_data):
    folder = shared_data / "udacity"
    expected = json.loads((folder / "expected.json").read_text())["published"]
    flags = "--method sgd --learning-rate 0.01 --epochs 91 --no-shuffle --json"
    start = "--start w=-0.5307647566300506,0.9308051907683095,b=0"
    found = command(f"train logistic '{folder}/data.csv' {flags} {start}").json
    losses = [each["train_loss"] for each in expected]
    assert found["history"]["loss"][::10] == approx(losses, rel=1e-12)
    assert (found["rows"], found["accuracy"]) == (100, 0.94)


def test_repeated_column_flags_add_up(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "b": b, "y": z})
    found = command("train linear data.csv --x b --x a --json").json
    assert found["columns"]["x"] == ["b", "a"]
    assert "twice" in command("train linear data.csv --x a,a").err


def test_a_refusal_says_what_became_of_the_columns(command, write):
    write({"": [2001, 2002, 2003], "time": ["0:10", "0:20", "0:30"], "y": [1, 2, 4]})
    error = command("train linear data.csv").err
    assert "time (text)" in error and "give it a name" in error
    assert "must be numbers" in command("train line data.csv --x y --y time").err
    assert "a spec and then" in command("train data.csv linear").err
    write({"x": [1, 2, 4], "y": [1, 2, 4], "aside": [0.9, "", ""]})
    assert "--ignore 'aside'" in command("train linear data.csv").err
    assert "--ignore" not in command("train linear data.csv --x x,aside").err


def test_the_report_spells_out_named_steps(command, write):
    write({"x": [0, 1, 2, 4, 8, 16], "y": [10, 8.1, 6.6, 5, 3.4, 1.9]})
    assert "share = 1/(1 + " in command("train dose_response data.csv").out
