"""Class labels go into `train` and come back from `predict`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

HINGE = '--model "w @ x + b" --loss squared_hinge --params w,b'
TYPED = "--model sigmoid(w@x+b) --params w,b --loss -y*log(yhat)-(1-y)*log(1-yhat)"
LOGITS = """
model = "w @ x + b"
loss = "softplus(yhat) - y*yhat"
parameters = { w = { shape = ["features"] }, b = {} }
data = { x = { shape = ["features"] }, y = { values = [0, 1] } }
"""


@pytest.mark.parametrize(
    ("spec", "labels", "codes"),
    [
        ("logistic", ["no", "Yes"], [0, 1]),
        ("logistic", [1, 2], [0, 1]),
        ("logistic", [-1, 1], [0, 1]),
        (HINGE, ["cat", "dog"], [-1, 1]),
        (HINGE, [0, 1], [-1, 1]),
        (TYPED, ["no", "yes"], [0, 1]),
        ("logits.toml", ["no", "yes"], [0, 1]),
    ],
)
def test_two_labels_fit_as_their_codes_do(command, write, sample, spec, labels, codes):
    a, b, _, k = sample
    Path("logits.toml").write_text(LOGITS)
    write({"a": a, "b": b, "y": np.array(codes)[k]})
    coded = command(f"train {spec} data.csv --json").json
    write({"a": a, "b": b, "y": np.array(labels)[k]})
    out = command(f"train {spec} data.csv --save fit.json").out
    assert f"{labels[0]!r} is {codes[0]}, {labels[1]!r} is {codes[1]}" in out
    side = (np.column_stack([a, b]) @ coded["params"]["w"] + coded["params"]["b"]) > 0
    found = command("predict fit.json data.csv --json").json
    assert found["labels"] == [labels[int(each)] for each in side]
    assert coded["accuracy"] == approx((side == k).mean())


def test_labels_flag_chooses_the_positive_class(command, write, sample):
    a, _, _, k = sample
    write({"a": a, "y": np.array(["fire", "not fire"])[k]})
    usual = command("train logistic data.csv --json").json
    turned = command("train logistic data.csv --labels 'not fire=0,fire=1' --json").json
    assert turned["params"]["b"] == approx(-usual["params"]["b"])
    result = command("train logistic data.csv --labels none=0,fire=1")
    assert result.code == 2 and "'not fire' in data.csv, line" in result.err


def test_shares_are_not_taken_for_labels(command, write):
    write({"x": [0, 0, 1, 1], "y": [0.2, 0.2, 0.7, 0.7]})
    found = command("train logistic data.csv --json").json
    assert found["params"]["b"] == approx(np.log(0.2 / 0.8)) and found["classes"] == {}


@pytest.mark.parametrize("labels", [["a", "b", "다"], [-1, 4, 7]])
def test_one_hot_target_takes_labels_and_gives_them_back(
    command, write, sample, labels
):
    a, b, z, _ = sample
    y = np.array(labels)[np.digitize(z, [-1, 1])]
    write({"a": a, "b": b, "y": y})
    out = command("train softmax data.csv --save fit.json").out
    assert f"W[{labels[2]}, b]" in out
    rows = list(csv.DictReader(command("predict fit.json data.csv").out.splitlines()))
    for row in rows:
        assert row["label"] == str(max(labels, key=lambda c: float(row[f"yhat[{c}]"])))
    right = np.mean([row["label"] == str(c) for row, c in zip(rows, y, strict=True)])
    assert right > 0.6 and f"accuracy {right:.6g}" in out


def test_one_hot_input_takes_labels(command, write):
    spec = "model = 'm @ g'\nloss = 'mse'\nparameters.m.shape = ['groups']\n"
    Path("means.toml").write_text(
        spec + "data.g = {one_hot = true, shape = ['groups']}"
    )
    write({"g": "abcabc", "y": [1, 2, 3, 3, 6, 9]})
    assert "m[c]" in command("train means.toml data.csv --save fit.json").out
    write({"g": "cb"}, "new.csv")
    assert command("predict fit.json new.csv --header --json").json["yhat"] == approx(
        [6, 4]
    )
    write({"g": "cz"}, "new.csv")
    assert "'z' in new.csv, line 3" in command("predict fit.json new.csv --header").err


@pytest.mark.parametrize(
    ("spec", "y", "said"),
    [
        ("logistic", ["a", "b", "c", "a"], "softmax"),
        ("logistic", ["a", "b", "<b>a", "a", "b"], "line 4"),
        ("logistic", [0, 1, 2, 1], "line 4"),
        ("poisson", ["a", "b", "a", "b"], "--labels"),
        ("softmax", [0.5, 1, 2, 1], "whole numbers"),
        ("softmax", [1, 1, 1, 1], "two classes or more"),
    ],
)
def test_target_that_does_not_suit_the_model_is_refused(command, write, spec, y, said):
    write({"x": np.arange(len(y)) ** 2, "y": y})
    result = command(f"train {spec} data.csv")
    assert result.code == 2 and said in result.err


def test_label_that_is_a_spreadsheet_formula_stays_text(command, write, sample):
    a, _, _, k = sample
    write({"a": a, "y": np.array(["=SUM(A:A)", "@risk"])[k]})
    command("train logistic data.csv --save fit.json")
    rows = csv.DictReader(command("predict fit.json data.csv").out.splitlines())
    assert {row["label"] for row in rows} == {"'=SUM(A:A)", "'@risk"}
    exact = command("predict fit.json data.csv --json").json["labels"]
    assert set(exact) == {"=SUM(A:A)", "@risk"}
