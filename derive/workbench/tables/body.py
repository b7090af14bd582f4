"""Tell the rows of data below the header from whatever lies between them."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables.cells import as_text
from derive.workbench.tables.column import Cells
from derive.workbench.tables.layout import Layout, skipped
from derive.workbench.tables.records import Grid, Row


def sort_rows(rows: Iterable[Row], layout: Layout) -> tuple[list[Row], list[Row]]:
    """Return the rows of data, each of the layout's width, and the remarks."""
    probe = min(layout.numeric, default=0)
    data, remarks = [], []
    for row in rows:
        # Nearly every row is whole and shows a number, and needs no closer look.
        whole = len(row.cells) == layout.width and not row.is_comment
        if whole and str(row.cells[probe])[-1:].isdigit():
            data.append(row)
        elif row.is_blank:
            continue
        elif _is_remark(row, layout):
            remarks.append(row)
        else:
            data.append(_fit(row, layout))
    return data, remarks


def columns_of(rows: Sequence[Row], layout: Layout) -> list[Cells]:
    """Return rows of data as columns."""
    return [
        Cells.of([row.cells[i] for row in rows], layout.notation)
        for i in range(layout.width)
    ]


def grid_of(
    layout: Layout,
    columns: Sequence[Cells],
    lines: NDArray[np.intp],
    remarks: Sequence[Row],
    unit: str,
) -> Grid:
    """Return the table, with a note on the rows that are not data."""
    notes = [*layout.notes, *skipped(remarks, "a remark or a repeated header")]
    return Grid(layout.names, columns, lines, notes, unit)


def _is_remark(row: Row, layout: Layout) -> bool:
    """Tell whether a row is a comment, a repeated header or a lone line of text."""
    if row.is_comment and (len(row.cells) != layout.width or 0 in layout.numeric):
        return True
    pairs = zip_longest(map(as_text, row.cells), layout.names or (), fillvalue="")
    if all(text == name for text, name in pairs):
        return True
    if "n" in map(layout.notation.kind, row.cells):
        return False
    kinds, texts = list(map(layout.notation.kind, row.cells)), row.texts
    if "w" not in kinds:
        return False
    alone = sum(map(bool, texts)) == 1 and layout.width > 1
    misplaced = len(texts) < layout.width or kinds.index("w") in layout.numeric
    return row.is_comment or (alone and misplaced)


def _fit(row: Row, layout: Layout) -> Row:
    """Add or remove empty cells after the last name. Any other change is a guess."""
    count, width = len(row.cells), layout.width
    unnamed = layout.names is not None and not any(layout.names[count:])
    if (count < width and not unnamed) or not Row(row.line, row.cells[width:]).is_blank:
        model = "the other rows have" if layout.names is None else "the header has"
        raise InputError(
            f"line {row.line} ({row.excerpt}) has {count} field(s), but {model} "
            f"{width}. Correct the line, or check --delimiter and --skip."
        )
    return Row(row.line, [*row.cells[:width], *[""] * (width - count)])
