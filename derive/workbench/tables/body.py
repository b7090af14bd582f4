"""Cut the rows below the header into columns, whatever lies between them."""

from collections.abc import Iterable

import numpy as np

from derive.errors import InputError
from derive.workbench.tables.cells import Cell
from derive.workbench.tables.layout import Layout, skipped
from derive.workbench.tables.records import Grid, Row


def gather(rows: Iterable[Row], layout: Layout, unit: str = "line") -> Grid:
    """Return the rows of data as columns, with a note on the rows that are not."""
    width = layout.width if layout.names is None else len(layout.names)
    probe = min(layout.numeric, default=0)
    cells: list[Cell] = []
    lines: list[int] = []
    remarks: list[Row] = []
    for row in rows:
        if row.line < layout.start:
            continue
        # Nearly every row is whole and shows a number, and needs no closer look.
        if (
            len(row.cells) != width
            or not str(row.cells[probe])[-1:].isdigit()
            or row.is_comment
        ):
            if row.is_blank:
                continue
            if _is_remark(row, layout):
                remarks.append(row)
                continue
            row = _fit(row, layout, width)
        cells += row.cells
        lines.append(row.line)
    columns = list(np.array(cells, dtype=object).reshape(-1, width).T)
    notes = [*layout.notes, *skipped(remarks, "a remark or a repeated header")]
    return Grid(layout.names, columns, lines.__getitem__, layout.notation, notes, unit)


def _is_remark(row: Row, layout: Layout) -> bool:
    """Tell whether a row is a comment, a repeated header or a lone line of text."""
    texts = row.texts
    if texts == layout.names:
        return True
    if row.is_comment and (len(texts) != layout.width or 0 in layout.numeric):
        return True
    kinds = [layout.notation.kind(cell) for cell in row.cells]
    if "n" in kinds or "w" not in kinds:
        return False
    alone = sum(map(bool, texts)) == 1 and layout.width > 1
    misplaced = len(texts) < layout.width or kinds.index("w") in layout.numeric
    return row.is_comment or (alone and misplaced)


def _fit(row: Row, layout: Layout, width: int) -> Row:
    """Add or remove empty cells after the last name. Any other change is a guess."""
    count = len(row.cells)
    unnamed = layout.names is not None and not any(layout.names[count:])
    if (count < width and not unnamed) or not Row(row.line, row.cells[width:]).is_blank:
        model = "the other rows have" if layout.names is None else "the header has"
        raise InputError(
            f"line {row.line} ({row.excerpt}) has {count} field(s), but {model} "
            f"{width}. Correct the line, or check --delimiter and --skip."
        )
    return Row(row.line, [*row.cells[:width], *[""] * (width - count)])
