"""Workbooks, Parquet, several files, large files and public data sets."""

import datetime
import decimal
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from derive.errors import InputError
from derive.workbench.tables import ReadOptions, body, pieces, read_table, text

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
    [("a.xlsx", "workbook"), ("a.parquet", "Parquet"), ("a.npy", "Save it as CSV")],
)
def test_an_unreadable_file_is_an_input_error(tmp_path, name, message):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / name)
    (tmp_path / name).write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=ROWS)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r'calamine.*pip install "\.\[data\]"'):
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


def test_a_stray_cell_costs_no_look_at_the_other_rows(large, monkeypatch):
    path, values = large
    path.write_text(path.read_text().replace("nan,", "1,") + "n.d.,a\n")
    seen = []

    def sort_rows(rows, layout):
        seen.extend(rows)
        return body.sort_rows(rows, layout)

    monkeypatch.setattr(text, "sort_rows", sort_rows)
    monkeypatch.setattr(pieces, "PIECE", 50_000)
    column = read_table(path)["x"]
    np.testing.assert_array_equal(column.values[:-1], np.nan_to_num(values, nan=1))
    assert [row.line for row in seen] == [60_002]
    with pytest.raises(InputError, match="line 60002, column x: 'n.d.'"):
        column.numbers()


def test_reading_text_imports_no_other_library(large):
    script = (
        "import sys; from derive.workbench.tables import read_table\n"
        "read_table(sys.argv[1])['y'].labels()\n"
        "print({'pandas', 'pyarrow.compute', 'python_calamine'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, large[0]]
    assert subprocess.check_output(command, text=True) == "set()\n"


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
    monkeypatch.setattr(pieces, "PIECE", 50)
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


def test_a_formatted_cell_in_the_far_corner_costs_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *([i, i * i + 0.5] for i in range(20))]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert (table.rows, table.names) == (20, ["x", "y"])


def test_formulas_that_give_no_value_are_named_as_the_cause(tmp_path):
    rows = [["x", "y"], *([i, f"=A{i}*2"] for i in range(2, 6))]
    table = read_table(workbook(tmp_path / "a.xlsx", notes=[["Hello"]], data=rows))
    assert table["y"].kind == "number"
    with pytest.raises(InputError, match="row 2, column y: a formula has no saved"):
        table["y"].numbers()
    rows = [["x", "y"], ["#DIV/0!", "#DIV/0!"], [1, 2], [3, "#N/A"]]
    table = read_table(workbook(tmp_path / "b.xlsx", data=rows))
    assert table["y"].missing.tolist() == [False, False, True]
    with pytest.raises(InputError, match="row 2, column x: '#DIV/0!' is a formula's"):
        table["x"].numbers()


def test_an_open_document_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'
    rows = [[cell.format("string", "string-value", name) for name in "xy"]]
    rows += [[cell.format("float", "value", n) for n in (i, i / 4)] for i in (1, 3, 9)]
    sheet = "".join(f"<table:table-row>{''.join(r)}</table:table-row>" for r in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="a">{sheet}</table:table>'
        )
    assert read_table(tmp_path / "a.ods")["y"].numbers().tolist() == [0.25, 0.75, 2.25]


def test_parquet_means_what_pandas_wrote(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1.0, 2.0, 3.0],
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "country": ["NA", None, "Total"],
            "zip": ["02134", "10001", "02134"],
            "rank": pd.Categorical([3, 1, 3]),
            "size": pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True),
            "user": [2**60, 2**60 + 1, 2**60 + 2],
        },
        pd.Index([7, 9, 8], name="id"),
    )
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    table = read_table(tmp_path / "a.parquet")
    assert [c.name for c in table.columns if c.kind == "number"] == ["x", "user"]
    assert table["id"].numbers().tolist() == [7, 9, 8]
    assert table["country"].labels().tolist() == ["NA", "", "Total"]
    assert table["zip"].labels().tolist() == ["02134", "10001", "02134"]
    assert table["rank"].labels().tolist() == ["3", "1", "3"]
    assert table["size"].order == ("S", "M", "L")
    assert table["user"].labels().tolist() == [str(n) for n in frame.user]
    assert table["month"].labels().tolist() == ["2024-01", "2024-02", "2024-03"]


def test_several_files_are_matched_by_name_and_keep_their_lines(tmp_path):
    (tmp_path / "a.csv").write_text("x,g,y\n1.5,u,2\n2,v,3\n")
    (tmp_path / "b.csv").write_text("Title\n\ny;X;g\n4;0,5;u\nn.d.;7;w\n")
    (tmp_path / "c.csv").write_text("x,g\n1,u\n")
    a, b, c = (tmp_path / f"{name}.csv" for name in "abc")
    table = read_table([a, b])
    assert table["x"].numbers().tolist() == [1.5, 2, 0.5, 7]
    assert table["g"].labels().tolist() == ["u", "v", "u", "w"]
    with pytest.raises(InputError, match="b.csv, line 5, column y: 'n.d.'"):
        table["y"].numbers()
    with pytest.raises(InputError, match="c.csv has no column 'y', which .*a.csv has"):
        read_table([c, a])
    with pytest.raises(InputError, match="a.csv is given twice"):
        read_table([a, b, a])


def test_a_folder_of_parts_is_one_table(tmp_path):
    with pytest.raises(InputError, match="holds no Parquet files"):
        read_table(tmp_path)
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "site": ["a/b", "c", "c"]})
    frame["year"] = [9, 10, 10]
    frame.to_parquet(tmp_path, partition_cols=["site", "year"])
    frame[:0].to_parquet(tmp_path / "empty.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path)
    assert table["x"].numbers().tolist() == [1, 2, 3]
    assert table["site"].labels().tolist() == ["a/b", "c", "c"]
    assert (table["year"].kind, table["year"].numbers()[0]) == ("number", 9)
