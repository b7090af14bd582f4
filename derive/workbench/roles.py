"""Which columns of a file play which part in a formula."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from derive.errors import InputError
from derive.workbench.tables import Column, Table
from derive.workbench.wording import counted, listed

if TYPE_CHECKING:
    from derive.language import Problem
    from derive.language.declarations import Variable

Names: TypeAlias = str | Sequence[str]  # a list, or one text with commas


@dataclass(frozen=True)
class Choices:
    """What the user says about the columns. The rest is matched by name.

    Attributes:
        columns: The column or columns for a name of the formula.
        ignore: Columns that a vector input must not take.
        weights: The column of row weights.
        labels: The number that each label of the target stands for.
        drop_missing: Leave out the rows that lack a value that is needed.
    """

    columns: Mapping[str, Names] = field(default_factory=dict)
    ignore: Names = ()
    weights: str | None = None
    labels: Mapping[str, float] = field(default_factory=dict)
    drop_missing: bool = False


@dataclass(frozen=True)
class Roles:
    """The columns of each piece of data, and why each other column has no part.

    Attributes:
        unasked: The columns that a vector took only because they were left.
    """

    columns: Mapping[str, Sequence[Column]]
    weights: Column | None = None
    left_out: Sequence[tuple[str, str]] = ()
    unasked: Sequence[Column] = ()


def assign(problem: Problem, table: Table, choices: Choices) -> Roles:
    """Give each piece of the formula's data its columns, or say what to pass."""
    if not problem.data:
        raise InputError("The formulas name no data, so a file has nothing to give.")
    found = by_hand(problem, table, choices.columns)
    weights = None if choices.weights is None else table[choices.weights]
    ignored = _named(table, choices.ignore)
    taken = {*ignored, weights, *(c for each in found.values() for c in each)}

    def give(variable: Variable, columns: Sequence[Column]) -> None:
        found[variable.name] = list(columns)
        taken.update(columns)

    def spare() -> list[Column]:
        return [c for c in table.columns if c.kind == "number" and c not in taken]

    # An exact name goes first, so that the column t is not taken for T.
    for variable in sorted(problem.data, key=lambda v: v.name not in table.names):
        if variable.name not in found and not _takes_the_rest(variable):
            column = table.find(variable.name)
            if column is not None and column not in taken:
                give(variable, [column])
    for variable in sorted(problem.data, key=lambda v: v.name != "y"):
        if variable.name in found or _takes_the_rest(variable):
            continue
        last = table.columns[-1]
        if variable.name == "y" and not table.has_header and last not in taken:
            give(variable, [last])
        elif problem.inputs == (variable,) and len(spare()) == 1:
            give(variable, spare())
        else:
            raise unmatched(variable.name, table)
    vectors = [variable for variable in problem.data if variable.name not in found]
    if len(vectors) > 1:
        raise InputError(
            f"{' and '.join(v.name for v in vectors)} each take several columns. Say "
            f"which, as in --column {vectors[0].name}=A,B; one of them may take the "
            f"rest. {table.contents}"
        )
    for variable in vectors:
        if not spare():
            raise InputError(
                f"No numeric column is left for {variable.name}. {table.contents}"
            )
        # Looked up by name as `predict` will, which refuses two columns of one name.
        give(variable, [table[column.name] for column in spare()])
    for variable in problem.data:
        _check_count(variable, found[variable.name])
    used = {weights, *(c for each in found.values() for c in each)}
    reasons = {"number": "not asked for", "text": "text", "empty": "empty"}
    left_out = [
        (column.name, "ignored" if column in ignored else reasons[column.kind])
        for column in table.columns
        if column not in used
    ]
    columns = {v.name: found[v.name] for v in problem.data}
    unasked = [column for variable in vectors for column in found[variable.name]]
    return Roles(columns, weights, left_out, unasked)


def by_hand(
    problem: Problem, table: Table, chosen: Mapping[str, Names]
) -> dict[str, list[Column]]:
    """Look up the columns that the user named. `x` also stands for the only input."""
    names = [variable.name for variable in problem.data]
    found: dict[str, list[Column]] = {}
    for given, columns in chosen.items():
        name = unicodedata.normalize("NFKC", given)
        if name == "x" and name not in names and len(problem.inputs) == 1:
            name = problem.inputs[0].name
        if name not in names:
            raise InputError(
                f"The formulas have no data named {given}; they have {listed(names)}. "
                "Give each its column with --column NAME=COLUMN."
            )
        found[name] = _named(table, columns)
        if len(set(found[name])) < len(found[name]):
            raise InputError(f"{name} is given one column twice.")
    for name, inputs in found.items():
        for column in inputs if name != "y" else ():
            if column in found.get("y", ()):
                raise InputError(f"The column {column.name} is both y and {name}.")
    return found


def unmatched(name: str, table: Table) -> InputError:
    if name == "y":
        problem, remedy = "No column is named y", "Name the target with --y COLUMN"
    else:
        problem = f"No column is left that is named {name}"
        remedy = f"Pass --column {name}=COLUMN, or declare {name} if it is a parameter"
    return InputError(f"{problem}. {remedy}. {table.contents}")


def _named(table: Table, names: Names) -> list[Column]:
    """Look up names, each of which may be a list with commas."""
    columns: list[Column] = []
    for text in [names] if isinstance(names, str) else names:
        whole = table.find(text)  # A name may itself hold a comma.
        columns += [whole] if whole else [table[name] for name in text.split(",")]
    return columns


def _takes_the_rest(variable: Variable) -> bool:
    return bool(variable.symbol.axes) and not variable.one_hot and variable.name != "y"


def _check_count(variable: Variable, columns: Sequence[Column]) -> None:
    axes, name = variable.symbol.axes, variable.name
    if len(axes) > 1:
        raise InputError(
            f"{name} is a matrix in each row, which a table cannot hold. "
            "Call the trainer's fit from Python."
        )
    size = axes[0] if axes else 1
    labelled = variable.one_hot and len(columns) == 1
    if not columns or (isinstance(size, int) and size != len(columns) and not labelled):
        wanted = counted(size, "column") if isinstance(size, int) else "some columns"
        raise InputError(
            f"{name} takes {wanted}, and has {len(columns)}: "
            f"{listed(c.name for c in columns)}. Choose with --column {name}=..."
        )
