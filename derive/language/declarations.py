"""The [parameters], [data] and [constants] tables of a spec → variables."""

import keyword
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.language import limits
from derive.language.quantities import Quantity, Role, Shape
from derive.language.spec import check_keys, expect
from derive.language.syntax import normal_name

_WORDS = ("yhat", "pi", "and", "or", "not", "learning_rate")


@dataclass(frozen=True)
class Variable:
    """A parameter, a piece of data or a constant.

    Attributes:
        value: A parameter's start, if it has one, or a constant's default.
        declared: False for a data column that only a formula names.
        index: It is a one-hot column of labels that indexes something, as in p[g].
        ordinal: It holds ordered labels, as +1 at the cut above a row's class and -1
            at the cut below.
    """

    symbol: Quantity
    value: Any = None
    one_hot: bool = False
    declared: bool = True
    index: bool = False
    ordinal: bool = False

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def identifier(self) -> str:
        """Its name in Python."""
        return identifier(self.name)


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def checked_name(text: str, where: str) -> str:
    name = normal_name(text)
    if not name.isidentifier() or name[0] == "_" or len(name) > limits.NAME_LENGTH:
        raise InputError(
            f"{where}: {text[:60]!r} is not a name; use a letter and then letters, "
            f"digits or _, {limits.NAME_LENGTH} at most"
        )
    if name in _WORDS:
        raise InputError(
            f"{where}: {name!r} has a meaning already; choose another name"
        )
    return name


def check_count(names: int) -> None:
    if names > limits.NAMES:
        raise InputError(f"a spec may have {limits.NAMES} names at most; use vectors")


def parameter(name: str, table: Any) -> Variable:
    where = f"parameters.{name}"
    expect(table, dict, where, "a table such as {} or { start = 1 }")
    check_keys(table, ("shape", "start", "min", "max", "symmetric"), where)
    symbol = _symbol(name, "parameter", table, where)
    if "start" not in table:
        return Variable(symbol)
    try:
        start = np.array(table["start"])
    except ValueError:
        start = np.array(None)
    if start.dtype.kind not in "if" or not np.isfinite(start).all() or not start.size:
        raise InputError(f"{where}.start must be a finite number, or a list of them")
    sizes = zip(symbol.axes, start.shape, strict=False)
    unequal = any(isinstance(axis, int) and axis != size for axis, size in sizes)
    if unequal or start.ndim not in (0, len(symbol.axes)):
        raise InputError(f"{where}.start must be one number, or have its shape")
    if start.min() < symbol.low or start.max() > symbol.high:
        raise InputError(f"{where}.start must lie between its min and its max")
    return Variable(symbol, start.astype(float).tolist())


def column(name: str, table: Any, *, declared: bool = True) -> Variable:
    where = f"data.{name}"
    expect(table, dict, where, 'a table such as {} or { shape = ["features"] }')
    keys = ("shape", "min", "max", "values", "one_hot", "ordinal", "symmetric")
    check_keys(table, keys, where)
    one_hot = expect(table.get("one_hot", False), bool, f"{where}.one_hot", "true")
    if one_hot:
        table = {"shape": ["classes"], "values": [0, 1], **table}
    ordinal = expect(table.get("ordinal", False), bool, f"{where}.ordinal", "true")
    if ordinal:
        table = {"shape": ["cuts"], "values": [-1, 0, 1], **table}
    symbol = _symbol(name, "data", table, where)
    if one_hot and ordinal:
        raise InputError(f"{where} may be one_hot or ordinal, but not both")
    if (one_hot or ordinal) and len(symbol.axes) != 1:
        kind = "one_hot" if one_hot else "ordinal"
        raise InputError(f'{where}: {kind} needs one axis, as in shape = ["classes"]')
    return Variable(symbol, one_hot=one_hot, declared=declared, ordinal=ordinal)


def labels(name: str, table: Any, axis: str | int) -> Variable:
    """Declare the column g of `p[g]`; `table` is what the spec says of it, or None."""
    entry = {"shape": [axis], **(table or {}), "one_hot": True}
    return replace(column(name, entry, declared=table is not None), index=True)


def constant(name: str, value: Any, *, is_size: bool) -> Variable:
    where = f"constants.{name}"
    name = checked_name(name, "constants")
    value = _size(value, where) if is_size else _number(value, where)
    return Variable(Quantity(name, "constant", default=value), value)


def _symbol(name: str, role: Role, table: Mapping[str, Any], where: str) -> Quantity:
    listed = expect(table.get("values", []), list, f"{where}.values", "a list")
    values = tuple(sorted({_number(value, f"{where}.values") for value in listed}))
    low, high = (values[0], values[-1]) if values else (-inf, inf)
    if table.get("min", -inf) != -inf:
        low = max(low, _number(table["min"], f"{where}.min"))
    if table.get("max", inf) != inf:
        high = min(high, _number(table["max"], f"{where}.max"))
    values = tuple(value for value in values if low <= value <= high)
    if low >= high or (listed and not values):
        raise InputError(
            f"{where} leaves no room to vary; check its min, max and values"
        )
    axes = _shape(table.get("shape", []), f"{where}.shape")
    name = checked_name(name, where)
    twin = expect(table.get("symmetric", False), bool, f"{where}.symmetric", "true")
    if twin and (len(axes) != 2 or axes[0] != axes[1]):
        raise InputError(f'{where}: symmetric needs a shape such as ["n", "n"]')
    return Quantity(name, role, axes, low=low, high=high, values=values, symmetric=twin)


def _number(value: Any, where: str) -> float:
    if not abs(expect(value, int | float, where, "a number")) <= sys.float_info.max:
        raise InputError(f"{where} must be a finite number")
    return float(value)


def _size(value: Any, where: str) -> int:
    if not 1 <= expect(value, int, where, "a whole number") <= limits.AXIS_SIZE:
        raise InputError(f"{where}: a size must be from 1 to {limits.AXIS_SIZE}")
    return int(value)


def _shape(sizes: Any, where: str) -> Shape:
    if len(expect(sizes, list, where, 'a list such as ["features"]')) > limits.AXES:
        raise InputError(f"{where} may have {limits.AXES} axes at most")
    return tuple(
        checked_name(size, where) if isinstance(size, str) else _size(size, where)
        for size in sizes
    )
