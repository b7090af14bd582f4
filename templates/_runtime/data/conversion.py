"""From whatever the user passes to arrays, sparse matrices and coded labels."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from ..model import Column
from ..parameters import Naming
from .columns import as_array, as_numbers, check_one_hot, is_sparse
from .features import Features
from .frames import check_aligned, features_of
from .labels import Encoded, encode, is_pandas_text, spread_sparsity

UNNAMED = Naming()


def converted(
    declared: Sequence[Column],
    data: Sequence[Any],
    sample_weight: Any,
    naming: Naming | None,
    sizes: Mapping[str, int],
    *,
    predicting: bool = False,
) -> tuple[list[Any], Naming | None]:
    """Return each piece of data with rows first, and `naming` with what they add."""
    fitted = naming or UNNAMED
    columns, codings, plain = [], dict(fitted.codings), True
    # Columns along one named axis share their labels, as home and away do.
    along: dict[object, list[int]] = {}
    for place, column in enumerate(declared):
        given, labelled = data[place], column.one_hot or column.ordinal
        plain &= type(given) is np.ndarray
        if not plain and len(column.shape) == 1 and not (labelled and _is_flat(given)):
            coding = codings.get(column.name)
            given, coding = features_of(
                given, column.spoken, coding, predicting=predicting
            )
            if coding:
                codings[column.name] = coding
        array = _array(column, given, sizes)
        if not array.shape[0]:
            raise ValueError(f"{column.spoken} has no rows")
        if labelled and array.ndim == 1:
            (axis,) = column.shape
            along.setdefault(axis if type(axis) is str else place, []).append(place)
        elif column.one_hot and array.ndim == 2:
            check_one_hot(array, column.spoken)
        columns.append(array)
    if not plain:
        by_row = {c.spoken: given for c, given in zip(declared, data, strict=True)}
        check_aligned(by_row | {"sample_weight": sample_weight})
        if predicting:
            columns = _repeated(data, columns)
    labels = dict(fitted.labels)
    for places in along.values():
        first = declared[places[0]]
        (axis,) = first.shape
        size = sizes.get(axis) if isinstance(axis, str) else axis
        # One-hot columns of a frame have their labels for headings.
        known = labels.get(first.name) or tuple(codings.get(first.name, ()))
        sharing = [(declared[place], columns[place]) for place in places]
        coded, found = encode(sharing, known or None, size and size + first.ordinal)
        for place, each in zip(places, coded, strict=True):
            columns[place], labels[declared[place].name] = each, found
    spread_sparsity(declared, columns)
    return columns, Naming(labels, codings) if labels or codings else None


def unequal(declared: Sequence[Column], columns: Sequence[Any]) -> ValueError:
    """Refuse columns that have no rows, or not all the same number."""
    counts = {c.spoken: a.shape[0] for c, a in zip(declared, columns, strict=True)}
    for name in (name for name, count in counts.items() if not count):
        return ValueError(f"{name} has no rows")
    listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
    return ValueError(f"the data must have the same number of rows: {listed}")


def _repeated(data: Sequence[Any], columns: list[Any]) -> list[Any]:
    """Repeat a single number or label for every row of a prediction."""
    length = max(column.shape[0] for column in columns)
    return [
        np.broadcast_to(column, (length, *column.shape[1:]))
        if np.isscalar(given)
        else column
        for given, column in zip(data, columns, strict=True)
    ]


def _is_flat(given: Any) -> bool:
    return getattr(given, "shape", ())[1:] in ((), (1,))


def _array(column: Column, given: Any, sizes: Mapping[str, int]) -> Any:
    """Return a piece of data with rows first and its other axes as declared."""
    name, labelled = column.spoken, column.one_hot or column.ordinal
    if labelled and type(given) is np.ndarray and given.ndim == 1:
        return given
    if type(given) is Features and column.low == -inf and column.high == inf:
        return given
    if type(given) is not np.ndarray and is_sparse(given):
        real = given.ndim == 2 and given.dtype.kind in "fiub"
        if column.one_hot or not (column.sparse and real):
            raise ValueError(
                f"{name} can be sparse only as a real matrix that the formula just "
                "multiplies with @; pass a dense array, or labels for one-hot data"
            )
        return given.tocsr()
    if labelled:
        if (isinstance(given, Encoded) and given.ndim == 1) or is_pandas_text(given):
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
