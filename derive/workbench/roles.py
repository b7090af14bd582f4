"""Which columns of a file play which part in a formula."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

from derive.errors import InputError
from derive.workbench.features import is_identifier, why_no_feature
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
        labels: The number that each label of the target stands for, or its rank.
        drop_missing: Leave out the rows that lack a value that is needed.
        categorical: Columns of numbers that are categories, and no quantities.
        reference: For a categorical column, the label that the others are measured
            against, if not its first.
        by: The columns whose labels say which rows are fitted together.
        extra: The column for each further option of the fit, such as "sigma".
    """

    columns: Mapping[str, Names] = field(default_factory=dict)
    ignore: Names = ()
    weights: str | None = None
    labels: Mapping[str, float] = field(default_factory=dict)
    drop_missing: bool = False
    categorical: Names = ()
    reference: Mapping[str, str] = field(default_factory=dict)
    by: Names = ()
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Roles:
    """The columns of each piece of data, and why each other column has no part.

    Attributes:
        unasked: The columns that a vector took only because they were left.
        categorical: The categorical features, each with any reference that was chosen.
    """

    columns: Mapping[str, Sequence[Column]]
    weights: Column | None = None
    left_out: Sequence[tuple[str, str]] = ()
    unasked: Sequence[Column] = ()
    categorical: Mapping[Column, str | None] = field(default_factory=dict)
    by: Sequence[Column] = ()
    extra: Mapping[str, Column] = field(default_factory=dict)

    @property
    def used(self) -> list[Column]:
        """Every column that has a part."""
        data = [column for columns in self.columns.values() for column in columns]
        return [*data, *filter(None, [self.weights]), *self.by, *self.extra.values()]


def assign(problem: Problem, table: Table, choices: Choices) -> Roles:
    """Give each piece of the formula's data its columns, or say what to pass."""
    if not problem.data:
        raise InputError("The formulas name no data, so a file has nothing to give.")
    found = by_hand(problem, table, choices.columns)
    weights = None if choices.weights is None else table[choices.weights]
    ignored, by = _named(table, choices.ignore), _named(table, choices.by)
    extra = {option: table[name] for option, name in choices.extra.items()}
    asked: dict[Column, str | None] = dict.fromkeys(_named(table, choices.categorical))
    asked |= {table[name]: label for name, label in choices.reference.items()}
    free = _Free(table, found, {*ignored, weights}, {*by, *extra.values()})
    _match_by_name(problem, free)
    vectors = [v.name for v in problem.data if takes_features(v)]
    if len(vectors) == 1 and vectors[0] in found:  # --categorical adds to --x.
        found[vectors[0]] += [column for column in free.rest() if column in asked]
    unasked, reasons = _take_the_rest(problem, free, asked)
    features = [c for v in problem.data if takes_features(v) for c in found[v.name]]
    categorical = {c: asked.get(c) for c in features if c in asked or c.kind == "text"}
    labelled = [c for v in problem.data if is_labelled(v) for c in found[v.name]]
    for column in asked:
        if column not in features and (asked[column] or column not in labelled + by):
            raise InputError(
                f"{column.name} is no feature of a vector such as x in w @ x, so it "
                "has no categories to measure against a reference. To give each label "
                f"a parameter, index one in the formula: a[{column.name}]."
            )
    for variable in problem.data:
        if categorical.keys().isdisjoint(found[variable.name]):
            _check_count(variable, found[variable.name])
    columns = {v.name: found[v.name] for v in problem.data}
    roles = Roles(columns, weights, (), unasked, categorical, by, extra)
    reasons |= dict.fromkeys(ignored, "ignored")
    used = set(roles.used)
    left_out = [
        (c.name, reasons.get(c, "not asked for" if c.kind == "number" else c.kind))
        for c in table.columns
        if c not in used
    ]
    return replace(roles, left_out=left_out)


@dataclass
class _Free:
    """The columns of a table that are still to be had.

    Attributes:
        found: The columns that each piece of data has taken.
        barred: Columns that no data takes unasked.
        by_name_only: Columns that only the data of the same name takes unasked.
    """

    table: Table
    found: dict[str, list[Column]]
    barred: set[Column | None]
    by_name_only: set[Column]

    def __contains__(self, column: Column) -> bool:
        taken = any(column in each for each in self.found.values())
        return not taken and column not in self.barred

    def rest(self) -> list[Column]:
        columns = self.table.columns
        return [c for c in columns if c in self and c not in self.by_name_only]


def _match_by_name(problem: Problem, free: _Free) -> None:
    """Find the data that takes one column: by its name, or as the only one left."""
    table, found = free.table, free.found
    single = [v for v in problem.data if v.name not in found and not takes_features(v)]
    # An exact name goes first, so that the column t is not taken for T.
    for variable in sorted(single, key=lambda v: v.name not in table.names):
        column = table.find(variable.name)
        if column is not None and column in free:
            found[variable.name] = [column]
    for variable in sorted(single, key=lambda v: v.name != "y"):
        if variable.name in found:
            continue
        numbers = [c for c in free.rest() if c.kind == "number"]
        numbers = [c for c in numbers if not is_identifier(c)] or numbers
        others = [v for v in problem.inputs if v != variable and not is_labelled(v)]
        if variable.name == "y" and not table.has_header and table.columns[-1] in free:
            found["y"] = [table.columns[-1]]
        elif variable in problem.inputs and not others and len(numbers) == 1:
            if is_labelled(variable) and problem.inputs[1:]:
                raise unmatched(variable.name, table)
            found[variable.name] = numbers
        else:
            raise unmatched(variable.name, table)


def _take_the_rest(
    problem: Problem, free: _Free, asked: Collection[Column]
) -> tuple[list[Column], dict[Column, str]]:
    """Give a vector all features that are left. Return them, and why not others."""
    table = free.table
    vectors = [variable for variable in problem.data if variable.name not in free.found]
    if not vectors:
        return [], {}
    if len(vectors) > 1:
        raise InputError(
            f"{' and '.join(v.name for v in vectors)} each take several columns. Say "
            f"which, as in --column {vectors[0].name}=A,B; one of them may take the "
            f"rest. {table.contents}"
        )
    rest, name, size = free.rest(), vectors[0].name, vectors[0].symbol.axes[0]
    numbers = [column for column in rest if column.kind == "number"]
    if size == len(numbers) and not asked:  # The spec has counted them.
        rest = numbers
    alone = len(numbers) in (1, size)
    reasons = {
        column: reason
        for column in rest
        if column not in asked and (reason := why_no_feature(column, needed=alone))
    }
    # Looked up by name as `predict` will, which refuses two columns of one name.
    free.found[name] = [table[c.name] for c in rest if c not in reasons]
    if not free.found[name]:
        passed = listed(f"{column.name} ({why})" for column, why in reasons.items())
        raise InputError(
            f"No column is left for {name}{f' but {passed}' * bool(passed)}. Choose "
            f"with --column {name}=A,B. {table.contents}"
        )
    return free.found[name], reasons


def by_hand(
    problem: Problem, table: Table, chosen: Mapping[str, Names]
) -> dict[str, list[Column]]:
    """Look up the columns that the user named. `x` also stands for the only input."""
    names = [variable.name for variable in problem.data]
    inputs = [v for v in problem.inputs if not is_labelled(v)] or problem.inputs
    found: dict[str, list[Column]] = {}
    for given, columns in chosen.items():
        name = unicodedata.normalize("NFKC", given)
        if name == "x" and name not in names and len(inputs) == 1:
            name = inputs[0].name
        if name not in names:
            raise InputError(
                f"The formulas have no data named {given}; they have {listed(names)}. "
                "Give each its column with --column NAME=COLUMN."
            )
        found[name] = _named(table, columns)
        if len(set(found[name])) < len(found[name]):
            raise InputError(f"{name} is given one column twice.")
    for name, given_columns in found.items():
        for column in given_columns if name != "y" else ():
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


def is_labelled(variable: Variable) -> bool:
    """Tell data that one column of labels can give: classes, ranks or groups."""
    return variable.one_hot or variable.ordinal


def takes_features(variable: Variable) -> bool:
    """Tell a vector of inputs, such as x in w @ x."""
    vector = bool(variable.symbol.axes) and not is_labelled(variable)
    return vector and variable.name != "y"


def _check_count(variable: Variable, columns: Sequence[Column]) -> None:
    axes, name = variable.symbol.axes, variable.name
    if len(axes) > 1:
        raise InputError(
            f"{name} is a matrix in each row, which a table cannot hold. "
            "Call the trainer's fit from Python."
        )
    size = axes[0] if axes else 1
    labelled = is_labelled(variable) and len(columns) == 1
    if not columns or (isinstance(size, int) and size != len(columns) and not labelled):
        wanted = counted(size, "column") if isinstance(size, int) else "some columns"
        raise InputError(
            f"{name} takes {wanted}, and has {len(columns)}: "
            f"{listed(c.name for c in columns)}. Choose with --column {name}=..."
        )
