"""Workbooks (.xlsx, .xls and .ods), read by python-calamine."""

import dataclasses
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from derive.errors import InputError
from derive.extras import require
from derive.workbench.tables.body import columns_of, grid_of, sort_rows
from derive.workbench.tables.cells import UNSAVED, Cell, resembles_number
from derive.workbench.tables.layout import find_layout, take_head
from derive.workbench.tables.records import Grid, ReadOptions, Row

# A cell with a formula and no value. One whose value is the empty text has t="str".
_UNSAVED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?r="([A-Z]+)(\d+)"[^>]*>'
    rb"<f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)


def read_workbook(path: Path, options: ReadOptions) -> Grid:
    """Read the sheet named in the options, or the only one that holds data."""
    calamine = require("python_calamine", "data")
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        shown = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
        name = _choose(book, shown, options.sheet)
        cells = _cells(book, name)
    except calamine.CalamineError as error:
        raise InputError(
            f"this is not a readable workbook ({error}). Save it again as .xlsx."
        ) from error
    if path.suffix.lower() in (".xlsx", ".xlsm") and zipfile.is_zipfile(path):
        for row, column in _unsaved_formulas(path, name):
            if row < len(cells) and column < len(cells[row]):
                cells[row][column] = UNSAVED
    rows = [Row(line, each) for line, each in enumerate(cells, 1)]
    layout = find_layout(take_head(iter(rows), options.skip), options)
    if len(shown) > 1:
        notes = [f"Read the sheet {name!r}.", *layout.notes]
        layout = dataclasses.replace(layout, notes=notes)
    data, remarks = sort_rows(rows[layout.start - 1 :], layout)
    lines = np.array([row.line for row in data], np.intp)
    return grid_of(layout, columns_of(data, layout), lines, remarks, "row")


def _choose(book: Any, shown: Mapping[str, bool], asked: str | None) -> str:
    titles = ", ".join(map(repr, shown))
    if not shown:
        raise InputError("the workbook has no sheet of cells.")
    if asked is not None:
        for name in shown:
            if name.strip().casefold() == asked.strip().casefold():
                return name
        raise InputError(f"there is no sheet {asked!r}. --sheet is one of {titles}.")
    visible = [name for name in shown if shown[name]] or list(shown)
    if len(visible) == 1:
        return visible[0]
    filled = [name for name in visible if _holds_data(_cells(book, name, 100))]
    if len(filled) > 1:
        raise InputError(f"several sheets hold numbers. Pass --sheet, one of {titles}.")
    return (filled or visible)[0]


def _holds_data(rows: Sequence[Sequence[Cell]]) -> bool:
    """Tell a table from a sheet of notes, which may have a number or two."""
    return sum(any(map(resembles_number, row)) for row in rows) > 2


def _cells(book: Any, name: str, limit: int | None = None) -> list[list[Cell]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, nrows=limit, preserve_errors=True)
    return [list(map(_cell, row)) for row in rows]


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float):
        return float(value)
    return str(getattr(value, "value", value))  # An error's value is its text.


def _unsaved_formulas(path: Path, name: str) -> Iterator[tuple[int, int]]:
    """Yield the places of the formulas that calamine gives as empty cells.

    Libraries such as openpyxl write formulas without computing them.
    """
    with zipfile.ZipFile(path) as archive:

        def elements(member: str) -> list[dict[str, str]]:
            tree = ElementTree.fromstring(archive.read(member))
            return [
                {key.rpartition("}")[2]: value for key, value in each.items()}
                for each in tree.iter()
            ]

        sheets = (each for each in elements("xl/workbook.xml") if "sheetId" in each)
        link = next(each["id"] for each in sheets if each["name"] == name)
        links = elements("xl/_rels/workbook.xml.rels")
        target = next(each["Target"] for each in links if each.get("Id") == link)
        content = archive.read(posixpath.join("/xl", target).lstrip("/"))
    for letters, row in _UNSAVED.findall(content) if b"<f" in content else ():
        places = enumerate(reversed(letters))
        yield int(row) - 1, sum(26**i * (c - ord("A") + 1) for i, c in places) - 1
