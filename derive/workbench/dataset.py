"""The columns of a file → the arrays that a trainer takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from derive.errors import InputError
from derive.workbench.classes import Array, Classes, classes_of
from derive.workbench.roles import Choices, Roles, assign
from derive.workbench.tables import Column, Table
from derive.workbench.wording import as_input_errors, counted, listed, reworded

if TYPE_CHECKING:
    from derive.language import Problem
    from derive.language.declarations import Variable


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
        return reworded(message, self.where, {})


@dataclass(frozen=True)
class Dataset:
    """The data of a fit. `arrays` and `classes` are by the formula's names."""

    roles: Roles
    selection: Selection
    arrays: Mapping[str, Array]
    classes: Mapping[str, Classes]
    weights: Array | None

    @property
    def columns(self) -> dict[str, list[str]]:
        return {
            name: [column.name for column in columns]
            for name, columns in self.roles.columns.items()
        }


def dataset_of(problem: Problem, table: Table, choices: Choices) -> Dataset:
    """Match the columns to the formula, and find the classes among them."""
    roles = assign(problem, table, choices)
    if choices.labels and (len(roles.columns.get("y", ())) != 1):
        raise InputError("--labels needs a target y that is one column.")
    used = [column for columns in roles.columns.values() for column in columns]
    used += [roles.weights] if roles.weights else []
    selection = select(table, used, drop=choices.drop_missing, optional=roles.unasked)
    arrays, classes = {}, {}
    for variable in problem.data:
        name, columns = variable.name, roles.columns[variable.name]
        given = choices.labels if name == "y" else {}
        found, text = None, False
        if len(columns) == 1 and (variable.one_hot or not variable.symbol.axes):
            may = name == "y" or variable.one_hot or len(variable.symbol.values) == 2
            text = bool(given) or (may and columns[0].kind == "text")
        values = values_of(variable, columns, selection, text=text)
        if values.ndim == 1 and (text or name == "y" or variable.one_hot):
            with as_input_errors(selection.reworded):
                found = classes_of(problem, variable, values, given)
        elif variable.one_hot:
            found = Classes([column.name for column in columns])
        arrays[name] = coded(variable, values, found, selection)
        if found:
            classes[name] = found
    weights = selection.of(roles.weights.numbers()) if roles.weights else None
    return Dataset(roles, selection, arrays, classes, weights)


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


def values_of(
    variable: Variable, columns: Sequence[Column], selection: Selection, *, text: bool
) -> Array:
    """Return the rows of one piece of data: its labels, numbers or vectors."""
    if text:
        return selection.of(columns[0].labels())
    numbers = [selection.of(column.numbers()) for column in columns]
    if len(numbers) == 1 and (variable.one_hot or not variable.symbol.axes):
        return numbers[0]
    return _side_by_side(numbers)


def coded(
    variable: Variable, values: Array, classes: Classes | None, selection: Selection
) -> Array:
    """Put in the place of labels what the formula sees."""
    if classes is None or values.ndim == 2 or classes.labels == classes.codes:
        return values
    with as_input_errors(selection.reworded):
        places = classes.places(values, variable.name)
    if classes.codes is not None:
        return np.asarray(np.array(classes.codes)[places])
    if variable.name == "y":
        return places
    # A trainer takes labels for only one column.
    return np.asarray(places[:, None] == np.arange(len(classes.labels)))


def _side_by_side(columns: Sequence[Array]) -> Array:
    """Return columns as a matrix: a view if they are evenly spaced in one array."""
    first = columns[0]
    steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
    shared = all(c.base is first.base and c.strides == (8,) for c in columns)
    if first.base is not None and shared and len(steps) == 1 and min(steps) > 0:
        shape = len(first), len(columns)
        return as_strided(first, shape, (8, min(steps)), writeable=False)
    return np.stack(columns).T
