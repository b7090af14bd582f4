"""Parquet, whose names, types and metadata are its own and are trusted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from derive.errors import InputError
from derive.workbench.tables.cells import Notation, as_text
from derive.workbench.tables.column import Cells
from derive.workbench.tables.parser import to_numpy
from derive.workbench.tables.records import Grid, Part, ReadOptions

_PERIODS = {"period[Y-DEC]": "Y", "period[M]": "M", "period[D]": "D"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def parts_in(folder: Path, suffixes: Sequence[str]) -> list[Part]:
    """Return the Parquet files under a folder, with part 2 before part 10."""

    def by_number(path: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

    parts = []
    for path in sorted(folder.rglob("*"), key=by_number):
        names = path.relative_to(folder).parts
        hidden = any(name.startswith((".", "_")) for name in names)
        if path.suffix.lower() in suffixes and path.is_file() and not hidden:
            pairs = (unquote(name).split("=", 1) for name in names[:-1] if "=" in name)
            parts.append(Part(path, {k: v.replace(_NO_KEY, "") for k, v in pairs}))
    return parts


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a Parquet file, and refuse what pyarrow cannot read in it."""
    try:
        with path.open("rb") as stream, parquet.ParquetFile(stream) as file:
            yield file
    except pa.ArrowException as error:
        raise InputError(f"this is not a readable Parquet file ({error}).") from error


def read_parquet(part: Part, options: ReadOptions) -> Grid:
    """Read numbers as numbers, and text, categories and times as labels."""
    with opened(part.path) as file:
        asked, stored = part.columns, file.schema_arrow.names
        wanted = None if asked is None else [n for n in stored if as_text(n) in asked]
        groups = range(file.num_row_groups) if part.groups is None else part.groups
        table = file.read_row_groups(groups, wanted)
    lines: Any = range(part.first + 1, part.first + len(table) + 1)
    if part.rows is not None:
        table, lines = table.take(part.rows), np.add(part.rows, part.first + 1)
    missing = frozenset(options.missing)
    notation = Notation(options.decimal or ".", bool(options.decimal), missing, True)
    pandas = table.schema.pandas_metadata or {}
    described = {each.get("field_name"): each for each in pandas.get("columns", ())}
    names, columns, notes = [], [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        array, about = column.combine_chunks(), described.get(name, {})
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        if pa.types.is_nested(array.type):
            notes.append(f"Left out {as_text(name)}, whose cells are lists or records.")
            continue
        names.append(as_text(name))
        columns.append(_cells(array, about, notation))
    for name in (key for key in part.keys if key not in names):
        names.append(as_text(name))
        everywhere = np.zeros(len(table), np.intp)
        columns.append(Cells.of_codes([part.keys[name]], everywhere, notation))
    stored = [n for n in pandas.get("index_columns", ()) if isinstance(n, str)]
    index = [n for n in names if n in stored or n.startswith("__index_level_")]
    return Grid(names, columns, lines, notes, "row", index)


def _cells(array: Any, about: Mapping[str, Any], notation: Notation) -> Cells:
    types, stored = pa.types, str(about.get("numpy_type"))
    if stored.startswith("period["):
        return _periods(array, stored, notation)
    if about.get("pandas_type") == "categorical":
        return _labels(array, notation)
    if types.is_decimal(array.type):  # A direct cast is not correctly rounded.
        array = array.cast(pa.string()).cast(pa.float64())
    numeric = types.is_floating, types.is_integer, types.is_boolean
    if not any(holds(array.type) for holds in numeric):
        unit = f" {array.type.unit}" if types.is_duration(array.type) else ""
        return _labels(array, notation, suffix=unit)
    values = to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)
    cells = Cells.of_numbers(values, notation)
    if types.is_integer(array.type):  # A long identifier has more digits than a float.
        return replace(cells, labels=lambda: _labels(array, notation).labels())
    return cells


def _labels(array: Any, notation: Notation, suffix: str = "") -> Cells:
    ordered = pa.types.is_dictionary(array.type) and array.type.ordered
    coded = array.dictionary_encode()
    distinct = coded.dictionary
    if pa.types.is_temporal(distinct.type):  # Python's own types lack nanoseconds.
        distinct = distinct.cast(pa.string())
    texts = [
        as_text(cell) if isinstance(cell, float) else f"{cell}{suffix}"
        for cell in distinct.to_pylist()
    ]
    codes = to_numpy(coded.indices.cast(pa.int64()), np.int64, len(texts))
    cells = Cells.of_codes([*texts, ""], codes, notation)
    order = tuple(map(as_text, texts)) if ordered else ()
    return replace(cells, categorical=True, order=order)


def _periods(array: Any, stored: str, notation: Notation) -> Cells:
    """Name pandas's periods, which it stores as counts from 1970, as it does."""
    unit = _PERIODS.get(stored)
    if unit is None:
        return _labels(array, notation, suffix=f" {stored}")
    counts = to_numpy(array, np.int64, np.iinfo(np.int64).min)  # the count of NaT
    texts = np.datetime_as_string(counts.view(f"datetime64[{unit}]")).tolist()
    cells = Cells.of([text.replace("NaT", "") for text in texts], notation)
    return replace(cells, categorical=True)
