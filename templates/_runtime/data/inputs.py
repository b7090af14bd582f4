"""From the arguments of a public function to checked rows and known sizes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any, Generic

import numpy as np

from ..layout import Layout, layout_of
from ..model import Array, Column, Model, P
from ..parameters import NAMING, Coding, Naming
from .blocks import Rows, Table
from .columns import (
    as_array,
    as_numbers,
    check_finite,
    check_one_hot,
    check_values,
    is_sparse,
)
from .frames import check_aligned, features_of
from .labels import Encoded, encode, is_categorical
from .sizes import match, read_constants, sizes_of_parameters
from .values import given_values, parameter_value

__all__ = ["Problem", "given_values", "parameter_value", "read", "read_constants"]

UNNAMED = Naming()


@dataclass(slots=True)
class Problem(Generic[P]):
    """A model with its data, whose sizes are known and whose values are checked."""

    layout: Layout[P]
    rows: Rows
    constants: tuple[Any, ...]
    classes: tuple[Any, ...] | None = None  # of the target, if it came as labels

    @property
    def headings(self) -> Mapping[str, tuple[Any, ...]]:
        codings = (self.layout.naming or UNNAMED).codings
        return {name: tuple(coding) for name, coding in codings.items()}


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
    sizes = sizes_of_parameters(model, known) if known else {}
    numbers = read_constants(model, constants, sizes) if model.constants else ()
    fitted = naming_of(model, known) if known and NAMING in known else UNNAMED
    declared = [c for c in model.data if c.predicts] if predicting else model.data
    columns: list[Any] = []
    lengths: list[int] = []
    later: list[Callable[[], None]] = []
    codings: dict[str, Coding] = {}
    labelled, foreign = [], False
    for place, column in enumerate(declared):
        array = given = data[place]
        categorical = column.one_hot or column.ordinal
        axes = 0 if categorical else len(column.shape)
        ready = type(given) is np.ndarray and given.ndim == 1 + axes
        if not (ready and (categorical or given.dtype.kind in "fiub")):
            foreign = True
            if len(column.shape) == 1 and not (categorical and _is_flat(given)):
                was = fitted.codings.get(column.name)
                given, coding = features_of(given, column.spoken, was)
                codings |= {column.name: coding} if coding else {}
            array = _array(column, given, sizes)
        columns.append(array)
        lengths.append(array.shape[0])
        if not lengths[-1]:
            raise ValueError(f"{column.spoken} has no rows")
        if categorical and array.ndim == 1:
            labelled.append(place)
            continue
        if column.shape or array.ndim > 1:
            match(column.shape, array.shape[1:], column.name, sizes)
        if column.one_hot:
            check_one_hot(array, column.spoken)
        elif lazily and column.sparse and (column.low, column.high) == (-inf, inf):
            later.append(partial(check_values, array, column, given))
        else:
            check_values(array, column, given)
    length = max(lengths) if lengths else 1
    if lengths.count(length) < len(lengths):
        columns = _same_length(declared, data, columns, lengths, predicting)
    if foreign:
        by_row = {c.spoken: given for c, given in zip(declared, data, strict=True)}
        check_aligned(by_row | {"sample_weight": sample_weight})
    naming, classes = None if fitted is UNNAMED else fitted, None
    if labelled or codings:
        labels = _encode(declared, columns, labelled, fitted, sizes)
        naming = Naming({**fitted.labels, **labels}, {**fitted.codings, **codings})
        classes = labels.get("y")
    weight = None if sample_weight is None else read_weights(sample_weight, length)
    layout = layout_of(model, sizes, naming)
    table = Table(layout, columns, length, weight, later)
    if table.count < length:
        table.check()  # rows of weight zero never reach the gradient
    return Problem(layout, table, numbers, classes)


def naming_of(model: Model[Any], known: Mapping[str, Any]) -> Naming:
    """Return what fitted parameters remember of their data."""
    found = known.get(NAMING, UNNAMED)
    if isinstance(found, tuple):  # old pickles have one list for all one-hot data
        return Naming({column.name: found for column in model.data if column.one_hot})
    naming: Naming = found
    return naming


def _encode(
    declared: Sequence[Column],
    columns: list[Any],
    places: list[int],
    fitted: Naming,
    sizes: dict[str, int],
) -> dict[str, tuple[Any, ...]]:
    """Put codes in the place of labels. Columns along one named axis share theirs."""
    along: dict[object, list[int]] = {}
    for place in places:
        (axis,) = declared[place].shape
        along.setdefault(axis if isinstance(axis, str) else place, []).append(place)
    found = {}
    for sharing in along.values():
        first = declared[sharing[0]]
        (axis,) = first.shape
        size = sizes.get(axis) if isinstance(axis, str) else axis
        labels = fitted.labels.get(first.name)
        if labels is None and first.name in fitted.codings:  # it came as a frame
            labels = tuple(fitted.codings[first.name])
        coded, labels = encode(
            [(declared[place], columns[place]) for place in sharing],
            labels,
            size and size + first.ordinal,
        )
        match(first.shape, (len(labels) - first.ordinal,), first.name, sizes)
        for place, each in zip(sharing, coded, strict=True):
            columns[place], found[declared[place].name] = each, labels
    return found


def _is_flat(given: Any) -> bool:
    return getattr(given, "shape", ())[1:] in ((), (1,))


def _array(column: Column, given: Any, sizes: Mapping[str, int]) -> Any:
    """Return a piece of data with rows first and its other axes as declared."""
    name = column.spoken
    if is_sparse(given):
        real = given.ndim == 2 and given.dtype.kind in "fiub"
        if column.one_hot or not (column.sparse and real):
            raise ValueError(
                f"{name} can be sparse only as a real matrix that the formula just "
                "multiplies with @; pass a dense array, or labels for one-hot data"
            )
        return given.tocsr()
    if column.one_hot or column.ordinal:
        if is_categorical(given) or (isinstance(given, Encoded) and given.ndim == 1):
            return getattr(given, "array", given)
        given = np.atleast_1d(as_array(given, name))
        if _is_flat(given):
            return given.reshape(-1)
    array = as_numbers(given, name)
    if not column.shape:
        return array.reshape(-1) if _is_flat(array) else array
    if array.ndim <= 1 and len(column.shape) == 1:
        axis = column.shape[0]
        width = sizes.get(axis, 1) if isinstance(axis, str) else axis
        return array.reshape((1, -1) if array.size == width else (-1, 1))
    return np.atleast_1d(array)


def _same_length(
    declared: Sequence[Column],
    data: Sequence[Any],
    columns: list[Any],
    lengths: list[int],
    predicting: bool,
) -> list[Any]:
    """Repeat a single number for every row of a prediction; refuse all else."""
    length = max(lengths)
    single = [predicting and np.isscalar(given) for given in data]
    if any(n != length and not s for n, s in zip(lengths, single, strict=True)):
        counts = zip(declared, lengths, strict=True)
        listed = ", ".join(f"{column.spoken} has {n}" for column, n in counts)
        raise ValueError(f"the data must have the same number of rows: {listed}")
    return [
        np.broadcast_to(column, (length, *column.shape[1:])) if repeat else column
        for column, repeat in zip(columns, single, strict=True)
    ]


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
