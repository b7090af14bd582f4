"""What pyarrow reads: large, regular delimited files, and Parquet."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.extras import require
from derive.workbench.tables.cells import MISSING, NO_NUMBER, Notation, as_text
from derive.workbench.tables.layout import Layout
from derive.workbench.tables.records import Grid, ReadOptions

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
    pa, csv = require("pyarrow", "data"), require("pyarrow.csv", "data")
    types = {
        str(i): pa.float64() if i in layout.numeric else pa.string()
        for i in range(layout.width)
    }
    try:
        with pa.OSFile(str(path)) as file:
            table = csv.read_csv(
                file,
                csv.ReadOptions(
                    column_names=list(types),
                    skip_rows=layout.start - 1,
                    encoding=encoding,
                ),
                csv.ParseOptions(delimiter=delimiter),
                csv.ConvertOptions(
                    column_types=types,
                    null_values=list(MISSING | NO_NUMBER | layout.notation.missing),
                    decimal_point=layout.notation.decimal,
                ),
            )
    except pa.ArrowInvalid:
        return None
    columns = []
    for i, column in enumerate(table.columns):
        if i in layout.numeric:
            columns.append(_floats(column))
            continue
        texts = column.to_pylist()
        if any(map(_IRREGULAR.search, set(texts))):
            return None
        columns.append(np.array(texts, dtype=object))
    return columns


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
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            columns.append(_floats(column.cast(pa.float64(), safe=False)))
        else:
            texts = ["" if cell is None else str(cell) for cell in column.to_pylist()]
            columns.append(np.array(texts, dtype=object))
    return Grid(names, columns, lambda index: index + 1, notation, notes, "row")


def _floats(column: Any) -> NDArray[np.float64]:
    """Copy a float64 column out of its buffers, as `to_numpy` would import pandas."""
    values = np.empty(len(column))
    start = 0
    for chunk in filter(len, column.chunks):
        valid, data = chunk.buffers()
        within = slice(chunk.offset, chunk.offset + len(chunk))
        part = values[start : start + len(chunk)]
        part[:] = np.frombuffer(data, np.float64, within.stop)[within]
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
            part[bits[within] == 0] = np.nan
        start += len(chunk)
    return values
