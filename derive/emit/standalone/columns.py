"""The statements that turn what a caller passes into arrays."""

import ast
from collections.abc import Callable, Mapping, Sequence

from derive.emit.statements import Expression, Statement, assign, call, several
from derive.language.declarations import Variable

Size = Callable[[str | int], Expression | None]


def has_labels(column: Variable) -> bool:
    return column.one_hot or column.ordinal


def unpacking(names: Mapping[str, str]) -> list[Statement]:
    """Give some parameters a variable each, by their keys."""
    keys = [ast.Constant(key) for key in names]
    values = call("_unpacked", "params", *keys)
    return [assign(several(names.values()), values)] if names else []


def as_numbers(columns: Sequence[Variable]) -> list[Statement]:
    """Convert the columns that hold numbers, on one line if they are few."""
    pairs = [
        (each.identifier, call("_data", each.identifier, _number(each.symbol.axes)))
        for each in columns
        if not has_labels(each)
    ]
    if len(pairs) == 2:
        names, values = zip(*pairs, strict=True)
        return [assign(several(names), several(values))]
    return [assign(*pair) for pair in pairs]


def as_labels(columns: Sequence[Variable], size: Size) -> list[Statement]:
    """Convert the columns of labels, given the length of each axis if it is known."""
    statements: list[Statement] = []
    sharing: dict[str | int, list[str]] = {}
    for each in filter(has_labels, columns):
        name, [axis] = each.identifier, each.symbol.axes
        if each.index:
            sharing.setdefault(axis, []).append(name)
        else:
            function = "_between_cuts" if each.ordinal else "_one_hot"
            statements.append(assign(name, call(function, name, *_given(size(axis)))))
    for axis, names in sharing.items():
        # Columns that share an axis are numbered together, as the rows of one array.
        both = several(names) if names[1:] else names[0]
        statements.append(assign(both, call("_positions", both, *_given(size(axis)))))
    return statements


def _number(axes: Sequence[object]) -> Expression:
    return ast.Constant(len(axes) + 1)


def _given(size: Expression | None) -> list[Expression]:
    return [size] if size else []
