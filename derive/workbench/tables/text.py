"""Delimited text: CSV, TSV and columns separated by spaces."""

import codecs
import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables import arrow
from derive.workbench.tables.body import gather
from derive.workbench.tables.cells import resembles_number
from derive.workbench.tables.layout import Layout, find_layout, take_head
from derive.workbench.tables.records import Grid, ReadOptions, Row

# Below this size Python has read the file before pyarrow has been imported.
THREADED_BYTES = 250_000

_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": " "}


def read_text(path: Path, options: ReadOptions) -> Grid:
    """Read a delimited file, with pyarrow's threads if it is large and regular."""
    try:
        utf8 = codecs.lookup(options.encoding).name == "utf-8"
        "".encode(options.encoding)  # "hex" and the like are codecs, but not of text
    except LookupError:
        raise InputError(f"--encoding {options.encoding} is not known.") from None
    encoding = "utf-8-sig" if utf8 else options.encoding
    try:
        return _read(path, encoding, options)
    except UnicodeError as error:
        raise InputError(
            f"line {_first_undecodable(path, encoding)} is not {options.encoding} "
            "text. Name the file's encoding: for example --encoding cp1252 (Western), "
            "cp949 (Korean) or utf-16."
        ) from error


def _read(path: Path, encoding: str, options: ReadOptions) -> Grid:
    delimiter = _delimiter(path, encoding, options)
    rows = _rows(path, encoding, delimiter)
    head = take_head(rows, options.skip)
    layout = find_layout(head, options, usual="," if delimiter == ";" else ".")
    if path.stat().st_size >= THREADED_BYTES:
        columns = arrow.read_regular(path, options.encoding, delimiter, layout)
        if columns is not None:
            return _threaded_grid(
                columns, layout, lambda: _rows(path, encoding, delimiter)
            )
    return gather(itertools.chain(head, rows), layout)


def _threaded_grid(
    columns: list[NDArray[Any]], layout: Layout, scan: Callable[[], Iterator[Row]]
) -> Grid:
    """Add what pyarrow does not tell, by scanning the file again only on demand."""

    def body() -> Iterator[Row]:
        return (row for row in scan() if row.cells and row.line >= layout.start)

    def line(index: int) -> int:
        lines = (row.line for row in body() if not row.is_blank)
        return next(itertools.islice(lines, index, None))

    numberless = np.flatnonzero(np.isnan(columns[min(layout.numeric)]))
    for i in layout.numeric:
        numberless = numberless[np.isnan(columns[i][numberless])]
    for cells in columns:
        if cells.dtype == object:
            numberless = numberless[[not cell.strip() for cell in cells[numberless]]]
    if numberless.size:  # ",," is an empty row, but "NA,NA,NA" is missing data
        kept = np.array([not row.is_blank for row in body()])
        columns = [cells[kept] for cells in columns]
    return Grid(layout.names, columns, line, layout.notation, layout.notes)


def _rows(path: Path, encoding: str, delimiter: str) -> Iterator[Row]:
    with path.open(encoding=encoding) as file:
        lines = map(_spaced, file) if delimiter == " " else file
        parsed, raw = itertools.tee(lines)
        reader = csv.reader(parsed, delimiter=delimiter, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                source = list(itertools.islice(raw, reader.line_num - line + 1))
                if len(source) > 1:
                    # A quote that is never closed would swallow rows unnoticed.
                    next(csv.reader(source, reader.dialect, strict=True))
                yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"line {line} has a quote that is not closed, or too long a field "
                f"({error}). Correct the line."
            ) from error


def _spaced(line: str) -> str:
    return line.strip().replace("\t", " ") + "\n"


def _delimiter(path: Path, encoding: str, options: ReadOptions) -> str:
    if options.delimiter is not None:
        given = _SPELLINGS.get(options.delimiter, options.delimiter)
        if len(given) != 1 or given in '"\r\n':
            raise InputError(
                f"--delimiter is one character, 'tab' or 'space', not {given!r}."
            )
        return given
    with path.open(encoding=encoding) as file:
        below = itertools.islice(file, options.skip or 0, None)
        content = (line for line in below if line.strip() and not line.startswith("# "))
        # The start of a line says enough, and stays under csv's limit for a field.
        lines = [line[:1000] for line in itertools.islice(content, 100)]
    # In a tie the earlier wins: 0,5;1,5 shows two numbers under both ; and ,
    best = max("\t;|,", key=lambda delimiter: _score(lines, delimiter))
    if _score(lines, best)[0] > 0:
        return best
    # Spaces occur in any text, so they are tried last. Failing that, it is one column.
    return " " if _score(list(map(_spaced, lines)), " ")[0] > 0 else best


def _score(lines: Sequence[str], delimiter: str) -> tuple[int, int]:
    """Count the numbers that a delimiter sets apart, and its rows of one width."""
    rows = [
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for line in lines
    ]
    split = [row for row in rows if len(row) > 1]
    apart = sum(resembles_number(cell) for row in split for cell in row)
    alone = sum(resembles_number(row[0]) for row in rows if len(row) == 1)
    return apart - alone, max(Counter(map(len, split)).values(), default=0)


def _first_undecodable(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="replace") as file:
        try:
            return next((n for n, line in enumerate(file, 1) if "\ufffd" in line), 1)
        except UnicodeError:  # UTF-16 without its byte-order mark
            return 1
