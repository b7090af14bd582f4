"""One piece of the user's data: its type and its values."""

from contextlib import suppress
from math import inf, isfinite
from typing import Any

import numpy as np

from ..model import Array, Column
from .indicator import Indicator

CHUNK = 1 << 16  # values tested at a time, so that no temporary grows with the data
SHORT_DOT = 10_000  # above this a dot product wakes the threads of BLAS
SHORT_LIST = 32  # numbers that Python adds up sooner than NumPy is called
TIMES = frozenset([np.datetime64, np.timedelta64])


def is_sparse(array: object) -> bool:
    """Tell a sparse matrix, SciPy's or our own, without importing SciPy."""
    return type(array) is Indicator or hasattr(type(array), "tocsr")


def as_array(given: Any, name: str) -> Array:
    """Return anything array-like as an array, without copying one that is."""
    if type(given) is np.ndarray:
        return given
    # Asked of the type, since a frame's columns are attributes too.
    if hasattr(type(given), "filled") and np.any(given.mask):
        row = np.argwhere(np.atleast_1d(given.mask))[0][0]
        raise ValueError(f"{name} is masked in row {row}; drop or fill such rows")
    try:
        return np.asarray(given)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal lengths") from error


def as_numbers(given: Any, name: str) -> Array:
    """Return an array of booleans, integers or floats, or say what else it holds."""
    array = as_array(given, name)
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind == "O":
        # NumPy would take a time, and even NaT, for its count of ticks.
        if TIMES.isdisjoint(map(type, array.flat)):
            with suppress(TypeError, ValueError):
                return array.astype(np.float64)
        for index, value in np.ndenumerate(array):
            if type(value) in TIMES or not hasattr(value, "__float__"):
                raise ValueError(
                    f"{name} is {value!r}{_place(index, given)}, not a number; "
                    "convert, drop or fill such rows"
                )
    kind = "text" if array.dtype.kind in "USTO" else f"{array.dtype} values"
    raise ValueError(f"{name} holds {kind}; convert it to real numbers")


def surely_finite(array: Array) -> bool:
    """Test floats by summing them or their squares: quick, but it can overflow."""
    if array.size <= SHORT_LIST and array.ndim == 1:
        return isfinite(sum(array.tolist()))
    if array.size <= SHORT_DOT:
        return isfinite(np.vdot(array, array))
    if array.dtype.itemsize < 4 or not array.flags.forc:
        return False
    flat = array.ravel("K")
    whole = flat.size - flat.size % SHORT_DOT
    parts, rest = flat[:whole].reshape(-1, SHORT_DOT), flat[whole:]
    with np.errstate(all="ignore"):
        return isfinite(np.vecdot(parts, parts).sum() + rest.dot(rest))


def check_finite(array: Any, name: str, given: Any = None) -> None:
    """Raise `ValueError` at the first NaN or infinity. `given` may name columns."""
    if array.dtype.kind != "f":
        return
    if not isinstance(array, np.ndarray):  # sparse
        for entry in np.flatnonzero(~np.isfinite(array.data))[:1]:
            row = np.searchsorted(array.indptr, entry, side="right") - 1
            raise _not_finite(
                name, array.data[entry], (row, array.indices[entry]), given
            )
        return
    if surely_finite(array):
        return
    step = max(CHUNK * len(array) // array.size, 1)
    for start in range(0, len(array), step):
        finite = np.isfinite(array[start : start + step])
        if not finite.all():
            row, *rest = np.argwhere(~finite)[0]
            index = (row + start, *rest)
            raise _not_finite(name, array[index], index, given)


def check_values(array: Any, column: Column, given: Any = None) -> None:
    """Raise `ValueError` at the first value that the column may not hold."""
    name = column.spoken
    if column.one_hot:
        return  # `check_one_hot` has said more
    if column.values:
        check_finite(array, name, given)
        wanted = "one of " + ", ".join(f"{value:g}" for value in column.values)
        bad = array != column.values[0]
        for value in column.values[1:]:
            bad &= array != value
    elif column.low > -inf or column.high < inf:
        least, most = extremes(array)
        if column.low <= least and most <= column.high and isfinite(most - least):
            return
        check_finite(array, name, given)
        wanted = f"between {column.low:g} and {column.high:g}"
        if column.low == -inf or column.high == inf:
            above = column.high == inf
            wanted = f"at least {column.low:g}" if above else f"at most {column.high:g}"
        if is_sparse(array):
            raise ValueError(f"{name} must be {wanted}, and is not")
        bad = (array < column.low) | (array > column.high)
    else:
        check_finite(array, name, given)
        return
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        raise ValueError(
            f"{name} is {array[index]:g}{_place(index, given)}, and must be {wanted}; "
            "recode it, or declare another range in the spec"
        )


def extremes(array: Any) -> tuple[float, float]:
    """Return the least and the greatest value, which are NaN if any is."""
    if array.ndim == 1 and (len(array) <= CHUNK or array.flags.carray):  # quicker
        return array.item(array.argmin()), array.item(array.argmax())
    return float(array.min()), float(array.max())


def check_one_hot(array: Array, name: str) -> None:
    """Raise `ValueError` at the first row that is not a single 1 among zeros."""
    step = max(CHUNK // array.shape[1], 1)
    for start in range(0, len(array), step):
        part = array[start : start + step]
        ones = part == 1
        if np.count_nonzero(part) == len(part) and ones.any(axis=1).all():
            continue
        bad = (np.count_nonzero(part, axis=1) != 1) | ~ones.any(axis=1)
        raise ValueError(
            f"{name} is not one-hot in row {start + bad.argmax()}; give each row "
            "a single 1 among zeros, or give class labels"
        )


def _not_finite(
    name: str, value: Any, index: tuple[Any, ...], given: Any
) -> ValueError:
    shown = "NaN" if np.isnan(value) else "infinite"
    return ValueError(
        f"{name} is {shown}{_place(index, given)}; drop or fill such rows"
    )


def _place(index: tuple[Any, ...], given: Any) -> str:
    if len(index) < 2:
        return f" in row {index[0]}" if index else ""
    named = hasattr(given, "columns")
    column = repr(given.columns[index[1]]) if named else ", ".join(map(str, index[1:]))
    return f" in row {index[0]}, column {column}"
