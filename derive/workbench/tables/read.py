"""From a path to a Table: choose the reader, then leave out what is not data."""

import os
from pathlib import Path

import numpy as np

from derive.errors import InputError
from derive.workbench.tables.arrow import read_parquet
from derive.workbench.tables.excel import read_excel
from derive.workbench.tables.footer import ends_with_totals
from derive.workbench.tables.records import Grid, ReadOptions
from derive.workbench.tables.table import Column, Table
from derive.workbench.tables.text import read_text

_READERS = {
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}
_UNREAD = {".xls", ".xlsb", ".ods", ".json", ".jsonl", ".npy", ".gz", ".zip"}


def read_table(
    path: str | os.PathLike[str], options: ReadOptions | None = None
) -> Table:
    """Read a data file, or raise InputError with the cause, the line and the flag."""
    path, options = Path(path), options or ReadOptions()
    suffix = path.suffix.lower()
    try:
        if not path.is_file():  # a pipe could not be read a second time
            raise InputError(
                "this is not a file." if path.exists() else "no such file."
            )
        if suffix in _UNREAD:
            raise InputError(f"{suffix} is not read. Save it as CSV, .xlsx or Parquet.")
        grid = _READERS.get(suffix, read_text)(path, options)
        table = _table(path, grid, options.footer or 0)
        if options.footer is None and ends_with_totals(grid, table):
            return _table(path, grid, footer=1)
        return table
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _table(path: Path, grid: Grid, footer: int) -> Table:
    rows = len(grid.columns[0]) - footer if grid.columns else 0
    if rows <= 0:
        above = " above those of --footer" if footer else ""
        raise InputError(f"there are no rows of data{above}.")

    def where(row: int) -> str:
        return f"{path}, {grid.unit} {grid.line(row)}"

    notes, columns = list(grid.notes), []
    if footer:
        notes.append(f"Skipped the last {footer} row(s), as totals or a footer.")
    for i, cells in enumerate(grid.columns):
        name = grid.names[i] if grid.names else ""
        column = Column(name or str(i), cells[:rows], grid.notation, where)
        if (
            grid.names
            and i == 0
            and name in ("", "Unnamed: 0")
            and _numbers_rows(column)
        ):
            notes.append(
                "Left out the first column, which has no name and seems to number "
                "the rows. To use it, give it a name."
            )
        elif name or column.kind != "empty":
            columns.append(column)
    return Table(columns, rows, grid.names is not None, notes, where)


def _numbers_rows(column: Column) -> bool:
    """Tell whether a column could be the index that pandas and R write."""
    values = column.values
    whole = bool((values == np.floor(values)).all())
    return whole and len(np.unique(values)) == len(values)
