"""Excel, Parquet, large files and public data sets."""

import datetime
import decimal
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from derive.errors import InputError
from derive.workbench.tables import ReadOptions, arrow, read_table, text

ROWS = [["x", "y"], [1.234, 2], [3, "4,5"], [5, None]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel_finds_the_sheet_and_the_table_on_it(tmp_path):
    data = [["Results"], [], *([None, *row] for row in ROWS)]
    table = read_table(workbook(tmp_path / "a.XLSX", notes=[["Version", 2]], data=data))
    assert table.names == ["x", "y"]
    assert table["x"].numbers().tolist() == [1.234, 3, 5]
    np.testing.assert_array_equal(table["y"].numbers(), [2, 4.5, np.nan])
    assert table.where(2).endswith("row 6")


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=ROWS, June=[*ROWS, [7, 8]])
    with pytest.raises(InputError, match="--sheet, one of 'May', 'June'"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'July'"):
        read_table(path, ReadOptions(sheet="July"))
    assert read_table(path, ReadOptions(sheet="june")).rows == 4


def test_parquet_types_become_numbers_or_text(tmp_path):
    columns = {
        "whole": [1, None, 3],
        "decimal": [decimal.Decimal(text) for text in ("0.1", "0.7", "2.3")],
        "flag": [True, False, None],
        "label": pa.array(["a", None, "b"]).dictionary_encode(),
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        "__index_level_0__": [5, 7, 9],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=2)
    table = read_table(tmp_path / "a.parquet")
    assert [c.kind for c in table.columns] == ["number"] * 3 + ["text"] * 2
    np.testing.assert_array_equal(table["whole"].numbers(), [1, np.nan, 3])
    np.testing.assert_array_equal(table["flag"].numbers(), [1, 0, np.nan])
    assert table["decimal"].numbers().tolist() == [0.1, 0.7, 2.3]
    assert table["label"].labels().tolist() == ["a", "", "b"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "Excel"), ("a.parquet", "Parquet"), ("a.xls", "Save it as CSV")],
)
def test_an_unreadable_file_is_an_input_error(tmp_path, name, message):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / name)
    (tmp_path / name).write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r'openpyxl.*pip install "\.\[data\]"'):
        read_table(path)


@pytest.fixture
def large(tmp_path):
    """A file whose later rows are shorter, so that its head understates its rows."""
    values = np.random.default_rng(0).normal(size=60_000)
    values[20_000:] = values[20_000:].round(1)
    values[::1000] = np.nan
    path = tmp_path / "large.csv"
    path.write_text("x,y\n" + "".join(f"{x!r},a\n" for x in values.tolist()))
    return path, values


def test_a_large_regular_file_is_not_read_row_by_row(large, monkeypatch):
    monkeypatch.delattr(text, "gather")
    monkeypatch.setattr(arrow, "PIECE_BYTES", 50_000)
    table = read_table(large[0])
    np.testing.assert_array_equal(table["x"].numbers(), large[1])
    assert table.where(59_999).endswith("line 60001")


@pytest.mark.parametrize("size", range(20, 40))
def test_a_cut_inside_a_quoted_field_invents_no_row(tmp_path, monkeypatch, size):
    monkeypatch.setattr(text, "THREADED_BYTES", 0)
    monkeypatch.setattr(arrow, "PIECE_BYTES", size)
    path = tmp_path / "a.csv"
    path.write_text("x,y\n" + "1,a\n" * 6 + '1,"b\n2,c"\n' + "1,a\n" * 6)
    assert read_table(path)["x"].numbers().tolist() == [1] * 13


def test_libraries_load_only_when_used(large, tmp_path):
    small = tmp_path / "small.csv"
    small.write_text("x,y\n1,2\n")
    script = (
        "import sys; from derive.workbench.tables import read_table\n"
        "for path in sys.argv[1:]:\n"
        "    read_table(path)\n"
        "    print([m for m in ('pandas', 'pyarrow', 'openpyxl') if m in sys.modules])"
    )
    command = [sys.executable, "-c", script, small, large[0]]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.split() == ["[]", "['pyarrow']"]


@pytest.mark.parametrize(
    "name",
    ["nasa_gistemp.csv", "penguins.csv", "auto_imports.csv", "algerian_fires.csv"],
)
def test_messy_public_files_read_as_expected(shared_data, tmp_path, name):
    path = shared_data / "messy" / name
    expected = json.loads((path.parent / "expected.json").read_text())[name]
    if name == "algerian_fires.csv":  # one line lacks a comma
        with pytest.raises(InputError, match="line 171, column DC: '14.6 9'"):
            read_table(path)["DC"].numbers()
        repaired = path.read_text().replace("14.6 9,12.5,10.4,,", "14.6,9,12.5,10.4,")
        path = tmp_path / name
        path.write_text(repaired)
    table = read_table(path)
    assert (table.rows, table.names) == (expected["rows"], expected["columns"])
    assert [c.name for c in table.columns if c.kind == "text"] == expected[
        "text_columns"
    ]
    missing = {c.name: c.missing.sum() for c in table.columns if c.missing.any()}
    assert missing == expected["missing"]
    sums = {c.name: np.nansum(c.numbers()) for c in table.columns if c.kind == "number"}
    assert sums == pytest.approx(expected["sums"])


def test_the_textbook_data_keep_all_their_rows(shared_data):
    table = read_table(shared_data / "udacity" / "data.csv")
    assert (table.rows, table.names, table.has_header) == (100, ["0", "1", "2"], False)


@pytest.mark.parametrize("skip", range(10, 16))
def test_skipped_lines_may_reach_past_the_first_piece(tmp_path, monkeypatch, skip):
    monkeypatch.setattr(text, "THREADED_BYTES", 0)
    monkeypatch.setattr(arrow, "PIECE_BYTES", 50)
    (tmp_path / "a.csv").write_text("1,2\n" * 50)
    assert read_table(tmp_path / "a.csv", ReadOptions(skip=skip)).rows == 50 - skip


def test_parquet_nanoseconds_are_text_without_pandas(tmp_path):
    kinds = {"when": pa.timestamp("ns", "UTC"), "lap": pa.duration("ns")}
    columns = {name: pa.array([1001, None], kind) for name, kind in kinds.items()}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    script = (
        "import sys; sys.modules['pandas'] = None\n"
        "from derive.workbench.tables import read_table\n"
        "print(read_table(sys.argv[1]).contents)"
    )
    line = [sys.executable, "-c", script, tmp_path / "a.parquet"]
    assert "when (text), lap (text)" in subprocess.check_output(line, text=True)
