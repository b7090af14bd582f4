"""`train --by`: a fit and a row of results for each group."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from derive.workbench import groups

DECAY = "train --model a*exp(-k*t) --loss mse --params a,k data.csv"


@pytest.fixture
def plate(write):
    """Six curves of unequal lengths, with their rows shuffled."""
    rng = np.random.default_rng(0)
    well = np.repeat(np.arange(6), [8, 9, 10, 8, 9, 10])
    t = rng.uniform(0, 3, len(well))
    frame = pd.DataFrame(
        {
            "row": np.array(["=A()", "b, c"])[well // 3],
            "column": well % 3 * 5 + 5,
            "t": t,
            "y": (1 + well) * np.exp(-t) + 0.02 * rng.normal(size=len(t)),
            "w": rng.uniform(1, 2, len(t)),
        }
    ).sample(frac=1, random_state=0)
    frame.to_csv("data.csv", index=False)
    return frame


def test_each_row_is_the_fit_of_its_group(command, build, plate, monkeypatch):
    monkeypatch.setattr(groups, "BATCH", 4)
    result = command(f"{DECAY} --by row,column --weights w --out fits.csv")
    assert result.code == 0 and "6 of 6 groups converged" in result.out
    fits = pd.read_csv("fits.csv")
    assert list(fits["row"]) == ["'=A()"] * 3 + ["b, c"] * 3
    assert list(fits["column"]) == [5, 10, 15] * 2
    trainer = build(model="a*exp(-k*t)", loss="mse", params="a,k")
    parts = (part for _, part in plate.groupby(["row", "column"]))
    for found, part in zip(fits.itertuples(), parts, strict=True):
        fit = trainer.fit(part.t, part.y, sample_weight=part.w, stderr=True)
        assert (found.a, found.k, found.loss) == approx(
            (*fit.params.values(), fit.loss)
        )
        assert found.k_stderr == approx(fit.stderr.k, rel=1e-4)
        assert (found.rows, found.converged) == (len(part), True)


def test_the_table_goes_to_standard_output_alone(command, plate, monkeypatch):
    monkeypatch.setattr(groups, "BATCH", 1)
    lines = command(f"{DECAY} --by column --no-stderr").out.splitlines()
    assert lines[0] == "column,a,k,rows,loss,converged,message" and len(lines) == 4
    records = command(f"{DECAY} --by row --json").json
    assert [record["row"] for record in records] == ["=A()", "b, c"]


@pytest.mark.parametrize("name", ["fits.csv", "fits.json"])
def test_only_an_earlier_table_is_replaced(command, plate, name):
    line = f"{DECAY} --by column --out {name}"
    assert command(line).code == command(line).code == 0
    Path(name).write_text("mine")
    assert command(line).code == 2 and Path(name).read_text() == "mine"


def test_a_group_that_fails_stops_nobody(command, write):
    y = [0, 1, 0, 1, 0, 0, 1, 1]
    write({"g": "aaaabbbb", "x": [1, 2, 3, 4] * 2, "y": y})
    result = command("train logistic data.csv --by g --json")
    mixed, separable = json.loads(result.out)
    assert mixed["converged"] and mixed["w[x]_stderr"] > 0
    assert not separable["converged"] and "separa" in separable["message"]
    assert result.code == 0 and "1 of 2 groups converged" in result.err


def test_bad_data_fails_its_own_group_and_is_found_by_its_line(command, write):
    write({"g": "bababa", "x": [1, 2, 3, 4, 5, 6], "y": [1, 2, -3, 4, 5, 5]})
    sound, bad = command("train poisson data.csv --by g --json").json
    assert sound["converged"] and bad["b"] is None
    assert "-3 in data.csv, line 4" in bad["message"]


def test_labels_and_categories_keep_their_names_in_every_group(command, write):
    write({"g": "aaaabbbb", "arm": "ctct" * 2, "y": [1, 2, 1, 2, 3, 7, 3, 7]})
    fits = command("train linear data.csv --by g --json").json
    assert [fit["w[arm=t]"] for fit in fits] == approx([1, 4])
    line = "train --model m[arm] --params m[arm] --loss mse data.csv --by g --json"
    assert [fit["m[t]"] for fit in command(line).json] == approx([2, 7])


def test_a_group_that_loses_every_row_is_still_reported(command, plate):
    plate.loc[plate["column"] == 10, "y"] = np.nan
    plate.to_csv("data.csv", index=False)
    fits = command(f"{DECAY} --by column --drop-missing --json").json
    assert [fit["converged"] for fit in fits] == [True, False, True]
    assert (fits[1]["column"], fits[1]["rows"], fits[1]["k"]) == (10, 0, None)
    assert "lacks a value" in fits[1]["message"]


def test_each_group_has_the_intervals_and_quantities_of_its_own_fit(command, plate):
    flags = "--sigma w --derive area=a/k --interval profile --level 0.5 --json"
    last = command(f"{DECAY} --by column {flags}").json[-1]
    plate[plate["column"] == 15].to_csv("data.csv", index=False)
    for name, *figures, _ in map(
        dict.values, command(f"{DECAY} {flags}").json["table"]
    ):
        found = [last[name + end] for end in ("", "_stderr", "_low", "_high")]
        assert found == approx(figures, rel=1e-4)


@pytest.mark.parametrize(
    "line",
    [
        f"{DECAY} --by column --plot fits.png",
        f"{DECAY} --no-stderr --interval profile",
        "predict fit.json data.csv --level 0.9",
    ],
)
def test_a_flag_that_could_have_no_effect_is_refused(command, line):
    result = command(line)
    assert result.code == 2 and line.split()[-2] in result.err
