"""Excel workbooks, read by openpyxl."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

from derive.errors import InputError
from derive.extras import require
from derive.workbench.tables.body import gather
from derive.workbench.tables.cells import Cell, resembles_number
from derive.workbench.tables.layout import find_layout, take_head
from derive.workbench.tables.records import Grid, ReadOptions, Row


def read_excel(path: Path, options: ReadOptions) -> Grid:
    """Read the sheet named in the options, or the only one that holds data."""
    openpyxl = require("openpyxl", "data")
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about styles, not values
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose(book.worksheets, options.sheet)
            rows = _rows(sheet)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl lets zip, XML and key errors through
        raise InputError(
            f"this is not a readable Excel workbook ({error}). Save it again as .xlsx."
        ) from error
    layout = find_layout(take_head(iter(rows), options.skip), options)
    if len(book.worksheets) > 1:
        notes = [f"Read the sheet {sheet.title!r}.", *layout.notes]
        layout = dataclasses.replace(layout, notes=notes)
    return gather(rows, layout, "row")


def _choose(sheets: list[Any], name: str | None) -> Any:
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    if name is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == name.strip().casefold():
                return sheet
        raise InputError(f"there is no sheet {name!r}. --sheet is one of {titles}.")
    filled = [s for s in sheets if s.sheet_state == "visible" and _holds_data(s)]
    if len(filled) > 1:
        raise InputError(f"several sheets hold numbers. Pass --sheet, one of {titles}.")
    return (filled or sheets)[0]


def _holds_data(sheet: Any) -> bool:
    """Tell a table from a sheet of notes, which may have a number or two."""
    return sum(any(map(resembles_number, row.cells)) for row in _rows(sheet, 100)) > 2


def _rows(sheet: Any, limit: int | None = None) -> list[Row]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would lose rows
    rows = list(sheet.iter_rows(max_row=limit, values_only=True))
    width = max(map(len, rows), default=0)
    return [
        Row(line, [*map(_cell, values), *[""] * (width - len(values))])
        for line, values in enumerate(rows, 1)
    ]


def _cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return float(value)
    return "" if value is None else str(value)
