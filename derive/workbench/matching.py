"""Read a new file as a fit read its own: the same columns, labels and categories."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from derive.errors import InputError
from derive.workbench.dataset import Dataset, Fitted, read_as
from derive.workbench.roles import Names, Roles, by_hand
from derive.workbench.selection import select
from derive.workbench.tables import Column, Table
from derive.workbench.wording import counted, listed

if TYPE_CHECKING:
    from derive.language import Problem


def dataset_like(
    problem: Problem,
    table: Table,
    fitted: Fitted,
    chosen: Mapping[str, Names] | None = None,
    *,
    drop: bool = False,
    target: bool = False,
    weights: str | None = None,
    extra: Mapping[str, str] | None = None,
) -> Dataset:
    """Return the inputs of a fit from another table; with `target`, all its data.

    Args:
        chosen: The columns for a name of the formula, if not those of the fit.
        drop: Leave out the rows that lack a value.
        weights, extra: Further columns, as in `Choices`.
    """
    names = [v.name for v in (problem.data if target else problem.inputs)]
    given = by_hand(problem, table, chosen or {})
    roles = Roles(
        {name: _columns(name, given, names, fitted, table) for name in names},
        None if weights is None else table[weights],
        extra={option: table[name] for option, name in (extra or {}).items()},
    )
    return read_as(fitted, problem, roles, select(table, roles.used, drop=drop))


def _columns(
    name: str,
    given: Mapping[str, list[Column]],
    needed: Collection[str],
    fitted: Fitted,
    table: Table,
) -> list[Column]:
    """Find the columns of one piece of data: by hand, by name, or by place."""
    wanted = fitted.columns[name]
    known = {} if name in given else _by_fitted_name(needed, fitted, table)
    found = given.get(name) or [known[each] for each in wanted if each in known]
    if len(found) != len(wanted):
        lacking = [each for each in wanted if each not in known]
        raise InputError(
            f"The fit took {name} from {counted(len(wanted), 'column')}, and "
            f"nothing here stands for {listed(lacking)}. Pass --column "
            f"{name}={'A,B,...' if wanted[1:] else 'COLUMN'}, in the order of the "
            f"fit. {table.contents}"
        )
    return found


def _by_fitted_name(
    needed: Collection[str], fitted: Fitted, table: Table
) -> dict[str, Column]:
    """Return the file's columns under the names that they had in the fit."""
    inputs = {column for name in needed for column in fitted.columns[name]}
    if table.has_header:
        found = {name: table.find(name) for name in inputs}
        # A loose match must not give the one column t for both t and T.
        exact = {
            column for name, column in found.items() if column and column.name == name
        }
        return {
            name: column
            for name, column in found.items()
            if column and (column.name == name or column not in exact)
        }
    # Places count only if the file is laid out as the fit's was, with or without y.
    targets = {name for names in fitted.columns.values() for name in names} - inputs
    for names in (fitted.positions, [n for n in fitted.positions if n not in targets]):
        if len(names) == len(table.columns):
            return dict(zip(names, table.columns, strict=True))
    return {}
