"""Parquet data that is streamed from disk gives the fit that it gives in memory."""

import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from derive.workbench.tables import parts, read


@pytest.fixture
def frame(command, monkeypatch):
    """Rows in four files, sorted so that the first lack some labels."""
    monkeypatch.setattr(parts, "HEAD_ROWS", 20)
    monkeypatch.setattr(parts, "PIECE_CELLS", 500)
    monkeypatch.setattr("derive.runtime.runtime.MOST_CATEGORIES", 5)
    rng = np.random.default_rng(0)
    a, site = rng.normal(size=600), np.repeat(["north", "south", "west"], 200)
    score = a + (site == "west") + rng.logistic(size=600)
    columns = {"a": a, "site": site, "score": score, "error": rng.uniform(1, 2, 600)}
    frame = pd.DataFrame(columns | {"result": np.where(score > 0, "yes", "no")})
    frame["serial"] = range(600)
    frame.loc[400, "a"] = np.nan
    Path("parts").mkdir()
    for i in range(4):
        rows = frame[150 * i : 150 * (i + 1)]
        rows.to_parquet(f"parts/{i}.parquet", row_group_size=50)
    return frame


@pytest.mark.parametrize(
    "line",
    [
        "logistic parts --y result --x a,site",
        "linear parts --y score --ignore result --weights error --robust",
        "--model b[site]+k*a --params b[site],k parts --y score --sigma error",
    ],
)
def test_streaming_changes_no_result(command, frame, line):
    held = command(f"train {line} --drop-missing --json").json
    streamed = command(f"train {line} --drop-missing --json --stream").json
    assert "Streamed from disk, in 8 pieces." in streamed["notes"]
    assert (streamed["rows"], streamed["dropped_rows"]) == (599, 1)
    assert streamed["statistics"] == pytest.approx(held["statistics"])
    tables = (pd.DataFrame(each["table"]) for each in (streamed, held))
    pd.testing.assert_frame_equal(*tables, rtol=1e-4)


def test_data_larger_than_memory_is_never_held_whole(command, frame, monkeypatch):
    alive, most, table_of = weakref.WeakSet(), [], read._table

    def counting(*arguments):
        table = table_of(*arguments)
        if table.rows >= 50:
            alive.add(table.columns[0])
            most.append(len(alive))
        return table

    monkeypatch.setattr(read, "_table", counting)
    monkeypatch.setattr(parts, "memory", lambda: 10_000)
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        done = command("train linear parts --y score --x error --save fit.json")
    assert "parts: 600 rows" in done.out
    assert len(most) > 3 * 8 > 8 > max(most)
    assert len(command("predict fit.json parts").out.splitlines()) == 601


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--x a", "2.parquet, row 101, column a: the value is missing"),
        ("--x error --by site", "need the rows in memory"),
        ("--x error --weights score", "parquet, row "),
    ],
)
def test_what_cannot_be_streamed_is_named(command, frame, flags, cause):
    done = command(f"train logistic parts --y result --stream {flags}")
    assert done.code == 2
    assert cause in done.err
