"""Which rows of a table are used: all, or those with no value missing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.tables import Column, Table
from derive.workbench.wording import counted, listed, reworded


@dataclass(frozen=True)
class Selection:
    """The rows of a table that are used. `kept` is None if all are."""

    table: Table
    kept: Array | None
    notes: Sequence[str]

    @property
    def rows(self) -> int:
        return self.table.rows if self.kept is None else len(self.kept)

    def of(self, values: Array) -> Array:
        return values if self.kept is None else values[self.kept]

    def where(self, row: int) -> str:
        return self.table.where(row if self.kept is None else int(self.kept[row]))

    def reworded(self, message: str) -> str:
        return reworded(message, self.where)


def select(
    table: Table, used: Iterable[Column], *, drop: bool, optional: Sequence[Column] = ()
) -> Selection:
    """Refuse a missing value in a column that is used, or with `drop` its row."""
    gaps = {column: gap for column in used if (gap := column.missing).any()}
    if not gaps:
        return Selection(table, None, table.notes)
    lacking = np.logical_or.reduce(list(gaps.values()))
    rows = np.flatnonzero(lacking)
    counts = listed(f"{column.name} ({gap.sum()})" for column, gap in gaps.items())
    if not drop:
        first = next(column for column, gap in gaps.items() if gap[rows[0]])
        raise InputError(
            f"{table.where(int(rows[0]))}, column {first.name}: the value is missing. "
            f"Values are missing in {counts}. Fill them in, or pass --drop-missing to "
            f"leave out {counted(len(rows), 'row')}"
            + f", or --ignore {first.name!r} for the column" * (first in optional)
            + "."
        )
    if len(rows) == table.rows:
        raise InputError(f"No row is left: values are missing in {counts}.")
    note = (
        f"Left out {counted(len(rows), 'row')} with values missing in {counts}; "
        f"the first is {table.where(int(rows[0]))}."
    )
    return Selection(table, np.flatnonzero(~lacking), [*table.notes, note])
