"""What pyarrow reads: large, regular delimited files, and Parquet."""

import codecs
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.extras import require
from derive.workbench.tables.cells import MISSING, NO_NUMBER, Notation, as_text
from derive.workbench.tables.layout import Layout
from derive.workbench.tables.records import Grid, ReadOptions

# Parsing a file in pieces keeps pyarrow's buffers small and reused. One call for the
# whole file takes up to twice as long, mostly in page faults.
PIECE_BYTES = 2_000_000

# Text that pyarrow and the csv module may cut differently, or that marks a comment.
_IRREGULAR = re.compile(r'[\r\n]|^ +"|^ *#( |$)')


def read_regular(
    path: Path, encoding: str, delimiter: str, layout: Layout
) -> list[NDArray[Any]] | None:
    """Return the columns if the whole file is like its head, and otherwise None."""
    if not layout.numeric or not delimiter.isascii():
        return None
    if layout.names is not None and len(layout.names) != layout.width:
        return None
    pa = require("pyarrow", "data")
    numeric = sorted(layout.numeric)
    texts: dict[int, list[str]] = {
        i: [] for i in range(layout.width) if i not in layout.numeric
    }
    values, rows = np.empty((len(numeric), 0)), 0
    try:
        for piece, share in _pieces(path, encoding, delimiter, layout):
            end = rows + len(piece)
            if end > values.shape[1]:  # room for the whole file at the rate so far
                larger = np.empty((len(numeric), int(1.1 * end / share)))
                larger[:, :rows] = values[:, :rows]
                values = larger
            for column, i in zip(values, numeric, strict=True):
                column[rows:end] = _floats(piece.column(i))
            for i, cells in texts.items():
                cells += piece.column(i).to_pylist()
            rows = end
    except pa.ArrowInvalid:
        return None
    if any(_IRREGULAR.search(cell) for cells in texts.values() for cell in set(cells)):
        return None
    columns: dict[int, NDArray[Any]] = dict(zip(numeric, values[:, :rows], strict=True))
    columns |= {i: np.array(cells, dtype=object) for i, cells in texts.items()}
    return [columns[i] for i in range(layout.width)]


def _pieces(
    path: Path, encoding: str, delimiter: str, layout: Layout
) -> Iterator[tuple[Any, float]]:
    """Yield the body as Arrow tables, each with the share of the file read so far."""
    pa, csv = require("pyarrow", "data"), require("pyarrow.csv", "data")
    types = {
        str(i): pa.float64() if i in layout.numeric else pa.string()
        for i in range(layout.width)
    }
    missing = MISSING | NO_NUMBER | layout.notation.missing
    if delimiter == " ":
        missing -= {""}  # two spaces in a row are alignment, not an empty cell
    parsing = csv.ParseOptions(delimiter=delimiter)
    conversion = csv.ConvertOptions(
        column_types=types,
        null_values=list(missing),
        decimal_point=layout.notation.decimal,
    )
    step = PIECE_BYTES * (1 + layout.width // 200)  # a piece costs time per column
    # In other encodings a byte 10 need not end a line, so they are not cut.
    utf8 = codecs.lookup(encoding).name == "utf-8"
    cuts = _cuts(path, step) if utf8 else [0, path.stat().st_size]

    def parse(start: int, end: int) -> tuple[Any, float]:
        reading = csv.ReadOptions(
            column_names=list(types),
            skip_rows=0 if start else layout.start - 1,
            encoding=encoding,
            use_threads=len(cuts) == 2,
            block_size=min(2 * step, 2**30),
        )
        source = pa.BufferReader(content[start:end])
        return csv.read_csv(source, reading, parsing, conversion), end / cuts[-1]

    with pa.memory_map(str(path)) as file, ThreadPoolExecutor(pa.cpu_count()) as pool:
        content = file.read_buffer()
        yield from pool.map(parse, cuts, cuts[1:])


def _cuts(path: Path, step: int) -> list[int]:
    """Return offsets at the starts of lines, about `step` bytes apart, and the end."""
    size, cuts = path.stat().st_size, [0]
    with path.open("rb") as file:
        while cuts[-1] + 1.5 * step < size:
            file.seek(cuts[-1] + step)
            file.readline()
            cuts.append(file.tell())
    return sorted({*cuts, size})


def read_parquet(path: Path, options: ReadOptions) -> Grid:
    """Read a Parquet file, whose names and types are its own."""
    pa, parquet = require("pyarrow", "data"), require("pyarrow.parquet", "data")
    try:
        with parquet.ParquetFile(path) as file:
            table = file.read()
    except pa.ArrowException as error:
        raise InputError(f"this is not a readable Parquet file ({error}).") from error
    notation = Notation(
        options.decimal or ".", bool(options.decimal), frozenset(options.missing)
    )
    names, columns, notes = [], [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):
            notes.append(f"Left out {name}, the index that pandas stored.")
            continue
        if pa.types.is_nested(column.type):
            notes.append(f"Left out {name}, whose cells are lists or records.")
            continue
        names.append(as_text(name))
        if pa.types.is_decimal(column.type):  # a direct cast is not correctly rounded
            column = column.cast(pa.string()).cast(pa.float64())
        if pa.types.is_temporal(column.type):  # Python's own types lack nanoseconds
            unit = column.type.unit if pa.types.is_duration(column.type) else ""
            cells = column.cast(pa.string()).to_pylist()
            texts = ["" if cell is None else f"{cell} {unit}" for cell in cells]
            columns.append(np.array(texts, dtype=object))
        elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            columns.append(_floats(column.cast(pa.float64(), safe=False)))
        else:
            texts = ["" if cell is None else str(cell) for cell in column.to_pylist()]
            columns.append(np.array(texts, dtype=object))
    return Grid(names, columns, lambda index: index + 1, notation, notes, "row")


def _floats(column: Any) -> NDArray[np.float64]:
    """View a float64 column through its buffers: `to_numpy` would import pandas."""
    if not len(column):
        return np.empty(0)
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    valid, data = array.buffers()
    within = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, np.float64, within.stop)[within]
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
    return np.where(bits[within], values, np.nan)
