"""Notice the totals and statistics that people put below their data."""

import re

import numpy as np

from derive.errors import InputError
from derive.workbench.tables.cells import as_text
from derive.workbench.tables.column import Cells
from derive.workbench.tables.records import Grid
from derive.workbench.tables.table import Table

MOST_ROWS = 10
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|st\.?d? ?dev"
    r"|합계|총계|평균|合計|合计|平均",
    re.IGNORECASE,
)
# These may name a sample, a state or an element, so they count only beside the above.
_STATISTIC = re.compile(r"n|count|min(imum)?|max(imum)?|sd|std|sem?|cv", re.IGNORECASE)


def ends_with_totals(grid: Grid, table: Table) -> bool:
    """Tell whether the last row is named as a total and is one. Half of it is doubt."""
    sums, means = [], []
    for column in table.columns:
        last, above = column.values[-1], column.values[:-1]
        if column.kind == "number" and np.isfinite(last):
            present = ~np.isnan(above)
            with np.errstate(all="ignore"):
                total = above.sum(where=present)
                sums.append(bool(last and abs(total - last) <= 1e-4 * abs(last)))
                gaps = abs(column.values[[-1, 0]] - total / np.count_nonzero(present))
                means.append(bool(gaps[0] < 1e-3 * gaps[1]))
    count = max(map(_labelled_rows, grid.columns))
    if count == 1 and any(sums):
        return True
    # 0, 1, 2, 3 ends with its own sum, so short tables are given the benefit.
    if count or (table.rows > 4 and len(sums) > 1 and (all(sums) or all(means))):
        count = count or 1
        raise InputError(
            f"{grid.unit} {grid.lines[table.rows - count]} looks like a summary of the "
            f"rest. Pass --footer {count} to leave out the rows from there on, or "
            "--footer 0 if they are data."
        )
    return False


def _labelled_rows(column: Cells) -> int:
    """Count the last rows of a column, from the first that is named as a summary."""
    if not (column.stray_rows >= len(column.values) - MOST_ROWS).any():
        return 0
    cells = np.full(len(column.values), "", object)
    cells[column.stray_rows] = column.strays

    def named(count: int, words: re.Pattern[str]) -> bool:
        cell = cells[-count]
        label = as_text(cell).rstrip(":. ")
        # A label that occurs above is a class, such as "average".
        return bool(words.fullmatch(label)) and cell not in cells[:-count]

    counts = range(1, min(MOST_ROWS + 1, len(cells)))
    count = max((n for n in counts if named(n, _SUMMARY)), default=0)
    # In a sorted table, a class may have all its rows at the end.
    if count > 3 and cells[-count] in cells[1 - count :]:
        return 0
    while count and count + 1 in counts and named(count + 1, _STATISTIC):
        count += 1
    return count
