"""From the arguments of a public function to checked rows and known sizes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any, Generic

import numpy as np

from ..layout import Layout, layout_of
from ..model import Array, Column, Model, P
from ..parameters import CLASSES, spoken
from .blocks import Rows, Table, is_sparse
from .columns import (
    SHORT_DOT,
    as_array,
    as_numbers,
    check_finite,
    check_one_hot,
    check_values,
    encode,
)


@dataclass(slots=True)
class Problem(Generic[P]):
    """A model with its data, whose sizes are known and whose values are checked."""

    layout: Layout[P]
    rows: Rows
    constants: tuple[Any, ...]
    classes: tuple[Any, ...] | None = None
    headings: Mapping[str, tuple[Any, ...]] | None = None  # of inputs that are frames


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

    With `lazily`, a large matrix that only ever multiplies parameters is not searched
    for NaN, which would cost a pass. Any would reach the gradient, so a caller that
    sees a gradient that is not finite calls `Rows.check`.
    """
    sizes: dict[str, int] = {}
    classes = known.get(CLASSES) if known else None
    if known:
        _sizes_of_parameters(model, known, sizes)
    numbers = read_constants(model, constants, sizes) if model.constants else ()
    declared = [c for c in model.data if c.predicts] if predicting else model.data
    columns: list[Any] = []
    lengths: list[int] = []
    later: list[Callable[[], None]] = []
    headings = {}
    for column, given in zip(declared, data, strict=True):
        name = column.spoken
        ready = type(given) is np.ndarray and given.ndim == 1 + len(column.shape)
        ready = ready and given.dtype.kind == "f" and not column.one_hot
        array = given if ready else _array(column, given, name, sizes)
        lengths.append(array.shape[0])
        if not array.shape[0]:
            raise ValueError(f"{name} has no rows")
        if column.one_hot and array.ndim == 1:
            axis = column.shape[0]
            count = sizes.get(axis) if isinstance(axis, str) else axis
            array, classes = encode(array, name, classes, count)
            _match(column.shape, (len(classes),), name, sizes)
        else:
            if column.shape or array.ndim > 1:
                _match(column.shape, array.shape[1:], name, sizes)
            if column.one_hot:
                check_one_hot(array, name)
            elif lazily and column.shows and array.size > SHORT_DOT:
                later.append(partial(check_values, array, column, given))
            else:
                check_values(array, column, given)
            if column.shape and hasattr(given, "columns"):
                headings[column.name] = tuple(given.columns)
        columns.append(array)
    length = max(lengths) if lengths else 1
    if lengths.count(length) < len(lengths):
        columns = _same_length(declared, data, columns, lengths, predicting)
    weight = None if sample_weight is None else read_weights(sample_weight, length)
    layout = layout_of(model, sizes)
    table = Table(layout, columns, length, weight, later)
    if table.count < length:
        table.check()  # rows of weight zero never reach the gradient
    return Problem(layout, table, numbers, classes, headings)


def parameter_value(layout: Layout[Any], which: int, given: Any, what: str) -> Array:
    """Return one parameter's checked value. A single number stands for all entries."""
    name, shape = f"{what}: {spoken(layout.names[which])}", layout.shapes[which]
    value = as_numbers(given, name)
    if value.size == 1:
        value = value.reshape(())
    elif value.shape != shape:
        raise ValueError(f"{name} has shape {value.shape}, and must have {shape}")
    if not np.isfinite(value).all():
        raise ValueError(f"{name} is not finite")
    return np.broadcast_to(value.astype(np.float64), shape)


def _sizes_of_parameters(
    model: Model[Any], known: Mapping[str, Any], sizes: dict[str, int]
) -> None:
    for parameter in model.parameters:
        if parameter.shape and parameter.name in known:
            name = spoken(parameter.name)
            shape = as_array(known[parameter.name], name).shape
            if shape:
                _match(parameter.shape, shape, name, sizes)


def read_constants(
    model: Model[Any], given: Sequence[Any], sizes: dict[str, int]
) -> tuple[Any, ...]:
    """Check the constants, and enter in `sizes` those that are the size of an axis."""
    axes = {axis for parameter in model.parameters for axis in parameter.shape}
    axes.update(axis for column in model.data for axis in column.shape)
    numbers = []
    for (name, default), value in zip(model.constants.items(), given, strict=True):
        if not isinstance(value, int | float | np.number) or not isfinite(value):
            raise ValueError(f"{spoken(name)} must be a finite number, not {value!r}")
        for axis in axes & {name, spoken(name)}:
            assert isinstance(axis, str)
            if value < 1 or value != int(value):
                raise ValueError(f"{axis} is a size, so it cannot be {value!r}")
            # Parameters fitted at another size say so, without its being repeated.
            if sizes.setdefault(axis, int(value)) != value and value != default:
                raise ValueError(
                    f"{axis} is {value}, but the parameters have {sizes[axis]}"
                )
            value = sizes[axis]
        numbers.append(np.float64(value))
    return tuple(numbers)


def _array(column: Column, given: Any, name: str, sizes: Mapping[str, int]) -> Any:
    """Return a piece of data with rows first and its other axes as declared."""
    if is_sparse(given):
        if not column.sparse or given.ndim != 2 or given.dtype.kind not in "fiub":
            raise ValueError(
                f"{name} can be sparse only as a real matrix that the formula just "
                "multiplies with @; pass a dense array"
            )
        return given.tocsr()
    if column.one_hot:
        given = np.atleast_1d(as_array(given, name))
        if given.shape[1:] in ((), (1,)):
            return given.reshape(-1)
    array = as_numbers(given, name)
    if not column.shape:
        return array.reshape(-1) if array.shape[1:] in ((), (1,)) else array
    if array.ndim <= 1 and len(column.shape) == 1:
        axis = column.shape[0]
        width = sizes.get(axis, 1) if isinstance(axis, str) else axis
        return array.reshape((1, -1) if array.size == width else (-1, 1))
    return np.atleast_1d(array)


def _match(
    axes: Sequence[str | int], shape: Sequence[int], name: str, sizes: dict[str, int]
) -> None:
    """Learn sizes from a shape, or check it against those already known."""
    if len(axes) != len(shape):
        wanted = f"({', '.join(map(str, axes))})" if axes else "one number"
        raise ValueError(f"{name} gives shape {tuple(shape)} where {wanted} is needed")
    for axis, size in zip(axes, shape, strict=True):
        expected = sizes.setdefault(axis, size) if isinstance(axis, str) else axis
        if size != expected or not size:
            what = axis if isinstance(axis, str) else "entries"
            raise ValueError(
                f"{name} has {size} {what}, where the model and its parameters need "
                f"{expected or 'some'}; data has its rows on the first axis"
            )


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
