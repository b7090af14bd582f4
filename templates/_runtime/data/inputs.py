"""From the arguments of a public function to checked rows and known sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Generic

import numpy as np

from ..layout import Layout, layout_of
from ..model import Array, Column, Model, P
from ..parameters import NAMING, Naming
from .blocks import FLOAT, Rows, Table
from .columns import as_numbers, check_finite, check_values
from .conversion import UNNAMED, converted, unequal
from .features import Features
from .labels import Labels
from .sizes import match, read_constants, sizes_of
from .values import given_values, parameter_value

__all__ = ["Problem", "given_values", "parameter_value", "read", "read_constants"]

CODED = (Labels, Features)


@dataclass(slots=True)
class Problem(Generic[P]):
    """A model with its data, whose sizes are known and whose values are checked."""

    layout: Layout[P]
    rows: Rows
    constants: tuple[Any, ...]

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of the target, if it came as labels."""
        return (self.layout.naming or UNNAMED).labels.get("y")


def read(
    model: Model[P],
    data: Sequence[Any],
    constants: Sequence[Any],
    sample_weight: Any = None,
    known: Mapping[str, Any] | None = None,
    *,
    predicting: bool = False,
    lazily: bool = False,
) -> Problem[P]:
    """Check the data against the model and the `known` parameters, by identifier.

    With `lazily`, a matrix that only ever multiplies parameters is not searched for
    NaN, which would cost a pass. Any would reach the gradient, so a caller that sees
    a gradient that is not finite calls `Rows.check`.
    """
    sizes = sizes_of(model, known) if known else {}
    numbers = read_constants(model, constants, sizes) if constants else ()
    naming = naming_of(model, known) if known and NAMING in known else None
    declared = _inputs(model) if predicting else model.data
    columns = data
    if not _is_ready(declared, data):
        columns, naming = converted(
            declared, data, sample_weight, naming, sizes, predicting=predicting
        )
    length = columns[0].shape[0] if columns else 1
    later = []
    for place, column in enumerate(declared):
        array = columns[place]
        if array.shape[0] != length or not length:
            raise unequal(declared, columns)
        if column.shape or array.ndim > 1:
            match(column.shape, array.shape[1:], column.name, sizes)
        if type(array) in CODED:
            continue  # They were checked as they were coded.
        if lazily and column.sparse and column.low == -inf and column.high == inf:
            later.append((array, column, data[place]))
        else:
            check_values(array, column, data[place])
    weight = None if sample_weight is None else read_weights(sample_weight, length)
    layout = layout_of(model, sizes, naming)
    table = Table(layout, columns, length, weight, later)
    if table.count < length:
        table.check()  # rows of weight zero never reach the gradient
    return Problem(layout, table, numbers)


def _inputs(model: Model[Any]) -> Sequence[Column]:
    return [column for column in model.data if column.predicts]


def _is_ready(declared: Sequence[Column], data: Sequence[Any]) -> bool:
    """Tell plain arrays of numbers with the right axes, which need no conversion."""
    for place, column in enumerate(declared):
        given = data[place]
        if type(given) is not np.ndarray or given.ndim != column.plain_axes:
            return False
        if given.dtype is not FLOAT and given.dtype.kind not in "fiub":
            return False
    return True


def naming_of(model: Model[Any], known: Mapping[str, Any]) -> Naming:
    """Return what fitted parameters remember of their data."""
    found = known.get(NAMING, UNNAMED)
    if isinstance(found, tuple):  # old pickles have one list for all one-hot data
        return Naming({column.name: found for column in model.data if column.one_hot})
    naming: Naming = found
    return naming


def entries_of(model: Model[Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """Return whole parameters by the name of each entry: a number, or one a group."""
    first, one = model.parameters[0], known
    if by_group := np.ndim(known[first.name]) > len(first.shape):
        one = {p.name: known[p.name][0] for p in model.parameters}
    layout = layout_of(model, sizes_of(model, one), naming_of(model, known))
    if by_group:
        table = np.hstack([known[n].reshape(len(known[n]), -1) for n in layout.names])
        return dict(zip(layout.entry_names(), table.T, strict=True))
    flat = layout.join([known[name] for name in layout.names])
    return dict(zip(layout.entry_names(), flat.tolist(), strict=True))


def read_weights(given: Any, length: int) -> Array:
    weight = as_numbers(given, "sample_weight")
    if weight.shape not in ((length,), (length, 1)):
        raise ValueError(
            f"sample_weight has shape {weight.shape}; give one number for each "
            f"of the {length} rows"
        )
    weight = np.ascontiguousarray(weight.reshape(-1), dtype=np.float64)
    check_finite(weight, "sample_weight")
    if weight.min() < 0:
        row = weight.argmin()
        raise ValueError(f"sample_weight is negative in row {row}; use 0 to omit a row")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row; some row must count")
    return weight
