"""Delimited text: CSV, TSV and columns separated by spaces."""

import codecs
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables import parser, pieces
from derive.workbench.tables.body import columns_of, grid_of, sort_rows
from derive.workbench.tables.cells import Notation
from derive.workbench.tables.column import Cells
from derive.workbench.tables.delimiter import delimiter_of, refuse_quoted_rows
from derive.workbench.tables.layout import HEAD_ROWS, Layout, find_layout, take_head
from derive.workbench.tables.records import Grid, ReadOptions, Row

_HEAD_PIECE = 20_000  # characters: about the cells that settle the layout


def read_text(path: Path, options: ReadOptions) -> Grid:
    """Read a delimited file of any size."""
    try:
        utf8 = codecs.lookup(options.encoding).name == "utf-8"
        "".encode(options.encoding)  # "hex" and the like are codecs, but not of text
    except LookupError:
        raise InputError(f"--encoding {options.encoding} is not known.") from None
    encoding = "utf-8-sig" if utf8 else options.encoding
    try:
        return _grid(_open(path, encoding, options))
    except UnicodeError as error:
        raise InputError(
            f"line {_first_undecodable(path, encoding)} is not {options.encoding} "
            "text. Name the file's encoding: for example --encoding cp1252 (Western), "
            "cp949 (Korean) or utf-16."
        ) from error


class _Part(NamedTuple):
    """The rows of data in one piece of a file, and the remarks between them."""

    lines: NDArray[np.intp]
    columns: Sequence[Cells]
    remarks: Sequence[Row]
    size: int  # in characters


@dataclass(frozen=True)
class _File:
    """A file whose layout is known."""

    path: Path
    encoding: str
    dialect: pieces.Dialect
    layout: Layout

    def parts(self, layout: Layout) -> Iterator[_Part]:
        """Yield the body in order. A few pieces at a time are parsed, side by side."""
        size = pieces.PIECE * (1 + layout.width // 200)  # A piece costs time by column.
        threads = pa.cpu_count()
        waiting: deque[Future[_Part]] = deque()
        with (
            self.path.open(encoding=self.encoding) as file,
            ThreadPoolExecutor(threads) as pool,
        ):
            for piece in pieces.pieces(file, self.dialect, layout.start, size):
                waiting.append(pool.submit(self._part, piece, layout.numeric))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            yield from (part.result() for part in waiting)

    def labels(self, column: int) -> NDArray[np.object_]:
        """Read again the texts of a column whose numbers were converted."""
        layout = replace(self.layout, numeric=self.layout.numeric - {column})
        parts = self.parts(layout)
        return np.concatenate([part.columns[column].labels() for part in parts])

    def _part(self, piece: pieces.Piece, converted: frozenset[int]) -> _Part:
        layout, delimiter = self.layout, self.dialect.delimiter
        arrays, ragged = parser.columns(
            piece.text, delimiter, replace(layout, numeric=converted)
        )
        columns = [_cells(array, layout.notation) for array in arrays]
        lines = np.arange(piece.text.count("\n")) + piece.line
        if len(lines) > len(arrays[0]) + len(ragged):
            lines = np.array([line for line, _ in piece.records()], np.intp)
        regular, plain = np.delete(lines, ragged), _plainly_data(columns, layout)
        if plain.all() and not ragged:
            return _Part(lines, columns, [], len(piece.text))

        # The few other records are looked at one by one, and put back in their places.
        wanted = {*lines[ragged].tolist(), *regular[~plain].tolist()}
        records = [record for record in piece.records() if record[0] in wanted]
        data, remarks = sort_rows(_rows(records, delimiter), layout)
        lines = np.concatenate([regular, np.array([r.line for r in data], np.intp)])
        kept = np.flatnonzero(np.concatenate([plain, np.ones(len(data), bool)]))
        kept = kept[np.argsort(lines[kept], kind="stable")]
        pairs = zip(columns, columns_of(data, layout), strict=True)
        columns = [Cells.joined(pair).take(kept) for pair in pairs]
        return _Part(lines[kept], columns, remarks, len(piece.text))


def _open(path: Path, encoding: str, options: ReadOptions) -> _File:
    with path.open(encoding=encoding) as file:
        written, first = delimiter_of(file, options)
    dialect = pieces.Dialect(written)
    with path.open(encoding=encoding) as file:
        found = pieces.pieces(file, dialect, first, _HEAD_PIECE, HEAD_ROWS)
        rows = (_rows(list(piece.records()), dialect.delimiter) for piece in found)
        head = take_head(itertools.chain.from_iterable(rows), options.skip)
    if options.delimiter is None:
        refuse_quoted_rows(head)
    layout = find_layout(head, options, usual="," if written == ";" else ".")
    return _File(path, encoding, dialect, layout)


def _rows(records: Sequence[tuple[int, str]], delimiter: str) -> list[Row]:
    cells = parser.split([text for _, text in records], delimiter)
    return [Row(line, each) for (line, _), each in zip(records, cells, strict=True)]


def _cells(array: Any, notation: Notation) -> Cells:
    if not pa.types.is_dictionary(array.type):
        return Cells.of_numbers(parser.to_numpy(array, np.float64, np.nan), notation)
    codes = parser.to_numpy(array.indices, np.int32, 0)
    return Cells.of_codes(array.dictionary.to_pylist(), codes, notation)


def _plainly_data(columns: Sequence[Cells], layout: Layout) -> NDArray[np.bool_]:
    """Tell which rows cannot be empty rows, remarks or repeated headers."""
    plain = np.zeros(len(columns[0].values), bool)
    for i in sorted(layout.numeric):
        plain |= ~np.isnan(columns[i].values)
        if plain.all():
            break
    plain[columns[min(layout.numeric, default=0)].stray_rows] = False
    return plain


def _grid(file: _File) -> Grid:
    """Gather the parts, with all numbers in one array, which a fit need not copy."""
    layout, size = file.layout, file.path.stat().st_size
    values, rows, done = np.empty((layout.width, 0)), 0, 0
    lines = []
    remarks: list[Row] = []
    strays: list[list[tuple[Any, Any]]] = [[] for _ in range(layout.width)]
    labels: dict[int, list[Any]] = {
        i: [] for i in range(layout.width) if i not in layout.numeric
    }
    for part in file.parts(layout):
        end, done = rows + len(part.lines), done + part.size
        if end > values.shape[1]:  # room for the whole file at the rate so far
            larger = np.empty((layout.width, int(1.1 * end * max(size / done, 1))))
            larger[:, :rows] = values[:, :rows]
            values = larger
        for i, cells in enumerate(part.columns):
            values[i, rows:end] = cells.values
            strays[i].append((cells.stray_rows + rows, cells.strays))
        for i, texts in labels.items():
            texts.append(part.columns[i].labels())
        lines.append(part.lines)
        remarks += part.remarks
        rows = end

    def column(i: int) -> Cells:
        places, texts = map(np.concatenate, zip(*strays[i], strict=True))

        def read() -> NDArray[np.object_]:
            return np.concatenate(labels[i]) if i in labels else file.labels(i)

        return Cells(values[i, :rows], places, texts, read, layout.notation)

    columns = [column(i) for i in range(layout.width)]
    return grid_of(layout, columns, np.concatenate(lines), remarks, "line")


def _first_undecodable(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="replace") as file:
        try:
            return next((n for n, line in enumerate(file, 1) if "\ufffd" in line), 1)
        except UnicodeError:  # UTF-16 without its byte-order mark
            return 1
