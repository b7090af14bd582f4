"""What becomes of each column of a file: quantities, categories and labels."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

ROWS = 48
BANDS = ["<25", "25-29", "30-35", ">35"]


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "gpa": rng.normal(size=ROWS),
            "sex": rng.choice(["m", "f"], ROWS),
            "rank": rng.permutation(np.arange(ROWS) % 3 + 1),
        }
    )
    effects = (frame.sex == "m") + 2 * (frame["rank"] == 2)
    return frame.assign(y=frame.gpa + effects + rng.normal(size=ROWS))


def least_squares(y, *features):
    return np.linalg.lstsq(np.column_stack([*features, np.ones(len(y))]), y)[0][:-1]


def test_text_is_categorical_and_numbers_are_on_request(command, write, survey):
    write(survey.to_dict("list"))
    male, rank = survey.sex == "m", survey["rank"]
    found = command("train linear data.csv --json").json
    assert found["params"]["w"] == approx(
        least_squares(survey.y, survey.gpa, male, rank)
    )
    line = "train linear data.csv --categorical rank"
    wanted = least_squares(survey.y, survey.gpa, male, rank == 2, rank == 3)
    assert command(f"{line} --json").json["params"]["w"] == approx(wanted)
    out = command(line).out
    assert "gpa, sex (m against f), rank (2, 3 against 1)" in out
    assert all(f"w[{name}]" in out for name in ("gpa", "sex=m", "rank=2", "rank=3"))


def test_the_reference_can_be_chosen(command, write, survey):
    write(survey.to_dict("list"))
    line, rank = "train linear data.csv --reference sex=m,rank=2", survey["rank"]
    wanted = least_squares(
        survey.y, survey.gpa, survey.sex == "f", rank == 1, rank == 3
    )
    assert command(f"{line} --json").json["params"]["w"] == approx(wanted)
    assert "w[rank=1]" in command(line).out
    assert "it has f, m" in command("train linear data.csv --reference sex=x").err


def test_an_entry_is_fixed_by_its_name(command, write, survey):
    write(survey.to_dict("list"))
    found = command("train linear data.csv --fixed 'w[sex=m]=0' --json").json
    gpa, rank = least_squares(survey.y, survey.gpa, survey["rank"])
    assert found["params"]["w"] == approx([gpa, 0, rank])


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("patient", np.arange(ROWS) + 1, "only numbers the rows"),
        ("CustomerID", np.arange(ROWS)[::-1] * 7 + 1000, "only numbers the rows"),
        (
            "name",
            [f"p{row // 2 * 2 if row < 4 else row}" for row in range(ROWS)],
            "names",
        ),
        ("when", np.resize(["2024-03-01", "2024-04-01"], ROWS), "dates"),
        ("site", ["Seoul"] * ROWS, "the same text"),
        ("remark", ["late", "Late", "ill"] + [""] * (ROWS - 3), "mostly missing"),
    ],
)
def test_a_column_that_is_no_feature_is_left_out(
    command, write, survey, name, cells, why
):
    write({"gpa": survey.gpa, name: cells, "y": survey.y})
    found = command("train linear data.csv --json").json
    assert found["columns"]["x"] == ["gpa"] and why in found["left_out"][name]


def test_row_numbers_are_a_feature_if_asked_for_or_a_trend(command, write, survey):
    counts = np.arange(ROWS) + 1
    write({"rownames": counts, "gpa": survey.gpa, "day": counts, "y": survey.y})
    assert command("train linear data.csv --json").json["columns"]["x"] == [
        "gpa",
        "day",
    ]
    asked = command("train linear data.csv --x rownames,gpa --json").json
    assert asked["params"]["w"] == approx(least_squares(survey.y, counts, survey.gpa))
    write({"run": counts, "y": survey.y})
    assert command("train linear data.csv --json").json["columns"]["x"] == ["run"]


def test_bands_are_labels(command, write, survey):
    write({"age": np.resize(BANDS, ROWS), "y": survey.y})
    assert "w[age=<25]" in command("train linear data.csv").out


def test_a_saved_fit_keeps_its_categories(command, write, survey):
    write(survey.to_dict("list"))
    command("train linear data.csv --reference rank=3 --save fit.json")
    whole = command("predict fit.json data.csv --json").json["yhat"]
    some = survey[(survey.sex == "m") & (survey["rank"] == 2)]
    write(some[["rank", "sex", "gpa"]].to_dict("list"), "new.csv")
    found = command("predict fit.json new.csv --json").json["yhat"]
    assert found == approx(np.array(whole)[some.index])
    write({"gpa": [1, 1], "sex": ["m", "f"], "rank": [1, 9]}, "new.csv")
    result = command("predict fit.json new.csv")
    assert (
        result.code == 2 and "'rank' has the label 9 in new.csv, line 3" in result.err
    )
    damaged = json.loads(Path("fit.json").read_text()) | {"categories": {"sex": 1}}
    Path("fit.json").write_text(json.dumps(damaged))
    assert "'categories'" in command("predict fit.json data.csv").err


def test_columns_that_index_one_parameter_share_their_labels(command, write):
    write({"home": "bcc", "away": "aba", "y": [1, 2, 3]})
    model = "--model r[home]-r[away] --loss mse --params r[team]"
    assert "r[a]" in command(f"train {model} data.csv --fixed r[a]=0 --save f.json").out
    write({"home": "aa", "away": "cb"}, "new.csv")
    assert command("predict f.json new.csv --json").json["yhat"] == approx([-3, -1])


def test_a_target_shares_the_labels_of_its_axis(command, write):
    write({"before": "bbbccc", "y": "abcbca"})
    model = "--model softmax(T[before]) --loss cross_entropy --params T[state,state]"
    assert "T[a, c]" in command(f"train {model} data.csv --save fit.json").out
    found = command("predict fit.json data.csv --json").json
    assert found["yhat"][0] == approx([1 / 3] * 3)


@pytest.mark.parametrize("labels", [[0.5, 2], [-7, 10**12], ["2", "b"]])
def test_any_values_can_index_a_parameter(command, write, labels):
    write({"dose": labels * 2, "y": [1, 2, 3, 6]})
    line = "train --model m[dose] --loss mse --params m[dose] data.csv"
    assert command(f"{line} --json").json["params"]["m"] == approx([2, 4])
    assert f"m[{labels[1]}]" in command(line).out


def test_ordered_classes_are_ranked_and_predicted(command, write, survey):
    grades = np.array(["low", "mid", "high"])[np.digitize(survey.y, [0, 2])]
    write({"gpa": survey.gpa, "y": grades})
    assert "--labels" in command("train ordinal data.csv").err
    line = "train ordinal data.csv --labels low=1,mid=2,high=3 --save fit.json"
    assert "c[mid|high]" in command(line).out
    write({"gpa": [-9, 9]}, "new.csv")
    rows = list(csv.DictReader(io.StringIO(command("predict fit.json new.csv").out)))
    assert [row["label"] for row in rows] == ["low", "high"]
    assert float(rows[0]["yhat[low|mid]"]) > 0.99


def test_a_reference_with_no_events_is_named_and_spoils_no_other_error(command, write):
    rng = np.random.default_rng(0)
    site, age = np.resize(list("abc"), 90), rng.normal(40, 10, 90)
    write({"site": site, "age": age, "y": rng.poisson(age / 20) * (site != "a")})
    first = command("train poisson data.csv --json")
    assert first.code == 1 and "reference site=a" in first.err
    other = command("train poisson data.csv --json --reference site=b")
    assert "reference" not in other.err
    slopes = [json.loads(each.out)["table"][2]["stderr"] for each in (first, other)]
    assert slopes[0] == approx(slopes[1], rel=1e-4)


def test_categorical_adds_to_the_columns_of_x(command, write, sample):
    a, b, z, _ = sample
    write({"a": a, "b": b, "rank": np.arange(len(a)) % 3, "y": z})
    found = command("train linear data.csv --x a --categorical rank --json").json
    assert found["columns"]["x"] == ["a", "rank"]
