"""From paths to a Table: choose the reader, leave out what is not data, and join."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from derive.errors import InputError, printable
from derive.workbench.tables.column import Cells, Column
from derive.workbench.tables.footer import ends_with_totals
from derive.workbench.tables.records import Grid, Part, ReadOptions
from derive.workbench.tables.table import Table
from derive.workbench.wording import listed

Data: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = (".json", ".jsonl", ".npy", ".gz", ".zip")
_ROW_NUMBERS = ("", "Unnamed: 0", "rownames")  # as pandas and R head them


def paths_of(data: Data) -> list[Path]:
    """Return one path or several as a list."""
    return [Path(path) for path in _sources(data)]


def _sources(data: Data) -> list[Path | Part]:
    each = [data] if isinstance(data, str | os.PathLike) else data
    sources = [one if isinstance(one, Part) else Path(one) for one in each]
    counts = Counter(one.resolve() for one in sources if isinstance(one, Path))
    for path in (path for path, count in counts.items() if count > 1):
        raise InputError(f"{path} is given twice.")
    return sources


def name_of(data: Data) -> str:
    """Return what a report calls the data."""
    return printable(listed(paths_of(data), 3))


def read_table(data: Data, options: ReadOptions | None = None) -> Table:
    """Read a file, a folder of Parquet parts, or several with the same columns.

    Raises:
        InputError: With the cause, the line and the flag that settles it.
    """
    options = options or ReadOptions()
    tables = [table for each in _sources(data) for table in _tables(each, options)]
    tables = [table for table in tables if table.rows]  # Spark writes empty parts.
    if not tables:
        raise InputError(f"{name_of(data)}: there are no rows of data.")
    return replace(_joined(tables) if tables[1:] else tables[0], name=name_of(data))


def parts_of(path: Path) -> list[Part]:
    """Return the Parquet files that a path stands for."""
    from derive.workbench.tables.parquet import parts_in

    parts = parts_in(path, PARQUET) if path.is_dir() else [Part(path)]
    if not parts:
        raise InputError(
            f"{path}: the folder holds no Parquet files. To read other files in it, "
            f"name them, as in {path / '*.csv'}."
        )
    return parts


def read_part(part: Part, options: ReadOptions) -> Table:
    """Read one part of Parquet data."""
    from derive.workbench.tables.parquet import read_parquet

    with naming(part.path):
        return _table(part.path, read_parquet(part, options), options.footer or 0)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put a file's name before whatever goes wrong in reading it."""
    try:
        if not path.is_file():  # A pipe could not be read a second time.
            raise InputError(
                "this is not a file." if path.exists() else "no such file."
            )
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def is_parquet(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.lower() in PARQUET


def _tables(path: Path | Part, options: ReadOptions) -> list[Table]:
    if isinstance(path, Part):
        return [read_part(path, options)]
    if is_parquet(path):
        return [read_part(part, options) for part in parts_of(path)]
    with naming(path):
        grid = _reader(path.suffix.lower())(path, options)
        table = _table(path, grid, options.footer or 0)
        if not table.rows:
            above = " above those of --footer" if options.footer else ""
            raise InputError(f"there are no rows of data{above}.")
        if options.footer is None and ends_with_totals(grid, table):
            return [_table(path, grid, footer=1)]
        return [table]


def _reader(suffix: str) -> Callable[[Path, ReadOptions], Grid]:
    if suffix in _UNREAD:
        raise InputError(f"{suffix} is not read. Save it as CSV, .xlsx or Parquet.")
    if suffix in _WORKBOOKS:
        from derive.workbench.tables.workbook import read_workbook

        return read_workbook
    from derive.workbench.tables.text import read_text

    return read_text


def _table(path: Path, grid: Grid, footer: int) -> Table:
    rows, lines, unit = max(len(grid.lines) - footer, 0), grid.lines, grid.unit

    def where(row: int) -> str:
        return f"{path}, {unit} {lines[row]}"

    notes, columns, index = list(grid.notes), [], []
    if footer:
        notes.append(f"Skipped the last {footer} row(s), as totals or a footer.")
    for i, cells in enumerate(grid.columns):
        name = grid.names[i] if grid.names else ""
        column = Column(
            name or str(i), cells.take(slice(rows)) if footer else cells, where
        )
        if name in grid.index:
            notes.append(f"Left out {name}, the index that pandas stored.")
            index.append(column)
        elif grid.names and i == 0 and name in _ROW_NUMBERS and _numbers_rows(column):
            notes.append(
                "Left out the first column, which seems to number the rows. "
                "To use it, give it a name of its own."
            )
            index += [column] if name else []
        elif name or column.kind != "empty":
            columns.append(column)
    return Table(columns, rows, grid.names is not None, notes, where, str(path), index)


def _numbers_rows(column: Column) -> bool:
    """Tell whether a column could be the index that pandas and R write."""
    values = column.values
    whole = bool((values == np.floor(values)).all())
    return whole and len(np.unique(values)) == len(values)


def _joined(tables: Sequence[Table]) -> Table:
    """Put tables below one another, matching their columns by name."""
    first = tables[0]
    for table in tables[1:]:
        check_alike(first, table)
    ends = np.cumsum([table.rows for table in tables])
    places = [table.where for table in tables]

    def where(row: int) -> str:
        i = int(np.searchsorted(ends, row, side="right"))
        return places[i](row - (int(ends[i - 1]) if i else 0))

    def whole(name: str) -> Column:
        return Column(name, Cells.joined([t[name].cells for t in tables]), where)

    index = [c.name for c in first.index if all(t.find(c.name) for t in tables)]
    common = [note for note in first.notes if all(note in t.notes for t in tables)]
    own = [
        f"{t.name}: {note}" for t in tables for note in t.notes if note not in common
    ]
    return replace(
        first,
        columns=list(map(whole, first.names)),
        index=list(map(whole, index)),
        rows=int(ends[-1]),
        notes=[*common, *own],
        where=where,
    )


def check_alike(first: Table, table: Table) -> None:
    """Refuse two files that do not have the same columns."""
    for one, other in ((first, table), (table, first)):
        if lacking := [name for name in one.names if other.find(name) is None]:
            raise InputError(
                f"{other.name} has no column {listed(map(repr, lacking), 5)}, which "
                f"{one.name} has. Files that are read together need the same columns."
            )
