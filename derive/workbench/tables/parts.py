"""Parquet data that is too large to hold: its pieces, and rows that stand for it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables.column import EXACT, Column
from derive.workbench.tables.read import (
    Data,
    check_alike,
    is_parquet,
    naming,
    parts_of,
    paths_of,
    read_part,
)
from derive.workbench.tables.records import Part, ReadOptions

PIECE_CELLS = 4_000_000  # 32 MB of numbers, which dwarfs the cost of a task
HEAD_ROWS = 10_000
# A cell takes 8 bytes as Arrow reads it, as a column, and as a feature; and 8 to spare.
BYTES_PER_CELL = 32
_CONTAINER_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


def memory() -> float:
    """Return the bytes that this process may use, or infinity if none can tell."""
    if os.name != "posix":
        return np.inf
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # It is absent, or says "max".
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def to_stream(data: Data, options: ReadOptions) -> list[Part]:
    """Return the pieces of data that is not to be held in memory; otherwise none."""
    paths = paths_of(data)
    if options.stream is False or not all(map(is_parquet, paths)):
        if options.stream:
            raise InputError("--stream is for Parquet files. Save the data as Parquet.")
        return []
    pieces, size = _cut([file for path in paths for file in parts_of(path)])
    return pieces if options.stream or size > memory() else []


def _cut(files: Sequence[Part]) -> tuple[list[Part], int]:
    """Return files as runs of row groups, and the bytes that they would take whole."""
    from derive.workbench.tables.parquet import opened

    pieces, cells = [], 0
    for file in files:
        with naming(file.path), opened(file.path) as parquet:
            metadata = parquet.metadata
        cells += metadata.num_rows * metadata.num_columns
        groups: list[int] = []
        first = end = 0
        for group in range(metadata.num_row_groups):
            groups.append(group)
            end += metadata.row_group(group).num_rows
            full = (end - first) * metadata.num_columns >= PIECE_CELLS
            if end > first and (full or end == metadata.num_rows):
                pieces.append(replace(file, groups=groups, first=first))
                groups, first = [], end
    return pieces, cells * BYTES_PER_CELL


def examples(
    pieces: Sequence[Part], options: ReadOptions, most: Callable[[Column], int]
) -> Iterator[Part]:
    """Yield the first rows, and a row for each other value that a column takes.

    Args:
        most: How many distinct values of a column are of interest.
    """
    seen: dict[str, dict[Any, int]] = {}
    head = None
    for piece in pieces:
        table = read_part(piece, options)
        rows = set(range(0 if head else min(HEAD_ROWS, table.rows)))
        head = head or read_part(replace(piece, rows=[0]), options)
        check_alike(head, table)
        gaps = np.sum([column.missing for column in table.columns], axis=0)
        for column in (*table.columns, *table.index):
            known = seen.setdefault(column.name, {})
            rows.update(_new_values(column, gaps, known, most(column)))
        if rows:
            yield replace(piece, rows=sorted(rows))


def _new_values(
    column: Column, gaps: NDArray[np.intp], known: dict[Any, int], most: int
) -> Iterator[int]:
    """Yield for each new value its row with fewest gaps, lest it be dropped.

    `known` has the fewest gaps seen beside each value so far.
    """
    if len(known) > most:
        return
    exact = column.kind == "number" and not (abs(column.values) >= EXACT).any()
    cells = column.values if exact else column.texts()
    order = np.argsort(gaps, kind="stable")
    order = order[~column.missing[order]][::-1]
    fewest = dict(zip(cells[order].tolist(), order.tolist(), strict=True))
    for value, row in fewest.items():
        if len(known) <= most and gaps[row] < known.get(value, np.inf):
            known[value] = int(gaps[row])
            yield row
