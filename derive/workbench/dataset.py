"""The columns of a file → the arrays that a trainer takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from derive.errors import InputError
from derive.runtime import runtime
from derive.workbench.classes import Array, Classes, Label, classes_of, distinct
from derive.workbench.features import categories_of, labels_of
from derive.workbench.roles import Choices, Roles, assign, is_labelled
from derive.workbench.selection import Selection, select
from derive.workbench.tables import Column, Table
from derive.workbench.wording import as_input_errors, listed

if TYPE_CHECKING:
    from derive.language import Problem
    from derive.language.declarations import Variable

LISTED = 200  # columns of one part


@dataclass(frozen=True)
class Fitted:
    """How a fit read its file, so that another file can be read alike.

    Attributes:
        columns: The file's columns for each name of the formula.
        positions: All the columns of a file that had no header; otherwise none.
        classes: The labels of each name of the formula that has some.
        categories: The labels of each categorical feature, the reference first.
    """

    columns: Mapping[str, Sequence[str]]
    positions: Sequence[str]
    classes: Mapping[str, Classes]
    categories: Mapping[str, Sequence[Label]]


@dataclass(frozen=True)
class Dataset:
    """The data of a fit. `arrays` are by the formula's names, and know their labels."""

    roles: Roles
    selection: Selection
    fitted: Fitted
    arrays: Mapping[str, Array]

    @property
    def columns(self) -> dict[str, list[str]]:
        return {name: list(columns) for name, columns in self.fitted.columns.items()}

    @property
    def classes(self) -> Mapping[str, Classes]:
        return self.fitted.classes

    @cached_property
    def weights(self) -> Array | None:
        column = self.roles.weights
        return self.selection.of(column.numbers()) if column else None

    @cached_property
    def extra(self) -> dict[str, Array]:
        """The values for further options: labels for "cluster", and else numbers."""
        return {
            option: self.selection.of(
                labels_of(column) if option == "cluster" else column.numbers()
            )
            for option, column in self.roles.extra.items()
        }

    def parts(self) -> list[tuple[str, str]]:
        """Say what became of each column: the part that it plays, and its names."""
        roles, rows = self.roles, []
        for name, columns in self.columns.items():
            classes = str(self.classes.get(name, ""))
            classes = classes if name == "y" else classes.removeprefix("classes ")
            shown = listed(map(self._with_categories, columns), LISTED)
            rows.append((name, f"{shown} ({classes})" if classes else shown))
        others = {"weights": roles.weights, **roles.extra}
        rows += [(part, column.name) for part, column in others.items() if column]
        rows += [("by", listed(column.name for column in roles.by))] * bool(roles.by)
        for reason in dict.fromkeys(reason for _, reason in roles.left_out):
            columns = [column for column, why in roles.left_out if why == reason]
            rows.append(("left out", f"{listed(columns, LISTED)} ({reason})"))
        return rows

    def _with_categories(self, column: str) -> str:
        if column not in self.fitted.categories:
            return column
        reference, *others = self.fitted.categories[column]
        contrast = f"{listed(others, 5)} against" if others else "always"
        return f"{column} ({contrast} {reference})"


def dataset_of(problem: Problem, table: Table, choices: Choices) -> Dataset:
    """Match the columns to the formula, and find the labels among them."""
    roles = assign(problem, table, choices)
    if choices.labels and (len(roles.columns.get("y", ())) != 1):
        raise InputError("--labels needs a target y that is one column.")
    drop = choices.drop_missing
    selection = select(table, roles.used, drop=drop, optional=roles.unasked)
    classes = {}
    for variable in problem.data:
        with as_input_errors(selection.reworded):
            if found := _classes(problem, variable, roles, selection, choices.labels):
                classes[variable.name] = found
    fitted = Fitted(
        {name: [c.name for c in columns] for name, columns in roles.columns.items()},
        [] if table.has_header else table.names,
        classes,
        {
            column.name: categories_of(column, selection.of(labels_of(column)), first)
            for column, first in roles.categorical.items()
        },
    )
    return read_as(fitted, problem, roles, selection)


def read_as(
    fitted: Fitted, problem: Problem, roles: Roles, selection: Selection
) -> Dataset:
    """Return the data that has columns in `roles`, with its labels as in `fitted`."""
    with as_input_errors(selection.reworded):
        arrays = {
            v.name: _array(v, roles.columns[v.name], selection, fitted)
            for v in problem.data
            if v.name in roles.columns
        }
    return Dataset(roles, selection, fitted, arrays)


def _classes(
    problem: Problem,
    variable: Variable,
    roles: Roles,
    selection: Selection,
    labels: Mapping[str, float],
) -> Classes | None:
    """Find the labels of one piece of data, if it has any."""
    name, (column, *more) = variable.name, roles.columns[variable.name]
    if more:
        names = [each.name for each in (column, *more)]
        return Classes(names) if variable.one_hot else None
    if variable.one_hot:
        sharing = _along_its_axis(problem, variable, roles)
        if name != "y" or sharing[1:]:
            cells = [labels_of(each) for each in sharing]
            if any(each.dtype == object for each in cells):
                cells = [each.labels() for each in sharing]
            return Classes(distinct(np.concatenate([*map(selection.of, cells)])))
    if variable.symbol.axes and not is_labelled(variable):
        return None
    given = labels if name == "y" else {}
    if variable.ordinal and not given:
        given = {label: rank for rank, label in enumerate(column.order)}
    may = name == "y" or is_labelled(variable) or len(variable.symbol.values) == 2
    text = bool(given) or (may and column.kind == "text")
    if not (text or name == "y" or is_labelled(variable)):
        return None
    values = selection.of(column.labels() if text else column.numbers())
    return classes_of(problem, variable, values, given)


def _along_its_axis(problem: Problem, variable: Variable, roles: Roles) -> list[Column]:
    """Return the columns that share their labels with this, as home does with away."""
    axes = variable.symbol.axes
    named = isinstance(axes[0], str)  # Two axes of size 3 need not be the same axis.
    alike = [v for v in problem.data if v.one_hot and v.symbol.axes == axes]
    each = [roles.columns[v.name] for v in (alike if named else [variable])]
    return [columns[0] for columns in each if len(columns) == 1]


def _array(
    variable: Variable, columns: Sequence[Column], selection: Selection, fitted: Fitted
) -> Array:
    """Return one piece of data as the trainer takes it."""
    name, classes = variable.name, fitted.classes.get(variable.name)
    if classes and len(columns) == 1 and classes.labels != classes.codes:
        cells = selection.of(_cells(columns[0], classes.labels))
        places = classes.places(cells, name)
        if classes.codes is None:
            return runtime.Encoded(places, tuple(classes.labels))
        return np.asarray(np.array(classes.codes)[places])
    if not variable.symbol.axes:
        return selection.of(columns[0].numbers())
    coding = _coding(fitted, name)
    values = {
        heading: selection.of(_cells(column, coding[heading]))
        for heading, column in zip(coding, columns, strict=True)
    }
    if not any(coding.values()):
        return runtime.Encoded(_side_by_side(list(values.values())), coding)
    features = {
        heading: runtime.factorize(cells, heading) if coding[heading] else cells
        for heading, cells in values.items()
    }
    matrix: Array = runtime.expanded(features, name, coding)
    return matrix


def _coding(fitted: Fitted, name: str) -> dict[str, tuple[Label, ...] | None]:
    categories = fitted.categories
    return {c: tuple(categories.get(c, ())) or None for c in fitted.columns[name]}


def _cells(column: Column, labels: Sequence[Label] | None) -> Array:
    """Return a column as text if these labels are text, and else as numbers."""
    text = labels and isinstance(labels[0], str)
    return column.labels() if text else column.numbers()


def _side_by_side(columns: Sequence[Array]) -> Array:
    """Return columns as a matrix: a view if they are evenly spaced in one array."""
    first = columns[0]
    steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
    shared = all(c.base is first.base and c.strides == (8,) for c in columns)
    if first.base is not None and shared and len(steps) == 1 and min(steps) > 0:
        shape = len(first), len(columns)
        return as_strided(first, shape, (8, min(steps)), writeable=False)
    return np.stack(columns).T
