"""Columns of labels: classes, ordered classes, and the groups that index parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ..model import Array, Column
from .columns import CHUNK, as_array, check_finite, extremes
from .indicator import Indicator

# Up to here a block's one-hot matrix is written out. It is then no wider than common
# features, and has the dense solvers and the compiled loops.
DENSE_LEVELS = 32
LISTED = 12  # labels in a message

Factor = tuple[tuple[Any, ...], Array]  # the labels, and each row's place among them


@dataclass(slots=True)
class Labels:
    """A column of labels, held as the number of each row's label."""

    codes: Array
    classes: int
    sparse: bool = False
    ordinal: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.classes - self.ordinal

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], self.classes, self.sparse, self.ordinal)

    def matrix(self) -> Any:
        """Return the column as kernels take it, with rows on the last axis."""
        if self.sparse:
            codes = self.codes.astype(np.intp, copy=False)
            return Indicator(self.classes, ((codes, None),))
        one_hot = (self.codes == np.arange(self.classes)[:, None]).astype(np.float64)
        return one_hot[:-1] - one_hot[1:] if self.ordinal else one_hot


class Encoded(np.ndarray[Any, Any]):
    """Numbers that say what they stand for: codes with labels, or features by name.

    Attributes:
        meaning: The labels that the codes count, or the features' `Coding`.
    """

    meaning: Any

    def __new__(cls, values: Array, meaning: Any) -> "Encoded":
        self = np.asarray(values).view(cls)
        self.meaning = meaning
        return self

    def __array_finalize__(self, source: Any) -> None:
        rows_only = np.shape(source)[1:] == self.shape[1:]
        self.meaning = getattr(source, "meaning", None) if rows_only else None

    def __array_wrap__(self, result: Any, _: Any = None, scalar: bool = False) -> Any:
        plain = result.view(np.ndarray)  # what is computed from them means nothing
        return plain[()] if scalar else plain

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoded, (np.asarray(self), self.meaning)


def is_indicator(column: Column, levels: int) -> bool:
    """Tell whether kernels get a column of so many labels as an `Indicator`."""
    return levels > DENSE_LEVELS and column.one_hot and column.sparse


def spread_sparsity(declared: Sequence[Column], columns: Sequence[Any]) -> None:
    """Beside one `Indicator`, make one of few labels too: they cross in one sweep."""
    pairs = [p for p in zip(declared, columns, strict=True) if type(p[1]) is Labels]
    if any(labels.sparse for _, labels in pairs):
        for column, labels in pairs:
            labels.sparse = column.one_hot and column.sparse


def listed(labels: Sequence[Any]) -> str:
    """Return the first few labels, and how many more there are."""
    more = f" and {len(labels) - LISTED:,} more" if len(labels) > LISTED else ""
    return ", ".join(map(str, labels[:LISTED])) + more


def factorize(given: Any, name: str, *, keep_order: bool = False) -> Factor:
    """Return the different labels, sorted, and each row's place among them.

    With `keep_order`, pandas categories stay in their own order.
    """
    if isinstance(given, Encoded) and given.meaning:
        return tuple(given.meaning), np.asarray(given)
    if is_categorical(given):
        categorical = getattr(given, "array", given)
        if (categorical.codes < 0).any():
            raise _missing(name, categorical.codes.argmin())
        used, codes = _of_numbers(categorical.codes)
        labels = tuple(categorical.categories[list(used)].tolist())
        return (labels, codes) if keep_order else _sorted(labels, codes, name)
    if is_pandas_text(given):
        codes, found = given.factorize()  # ten times faster than taking the text out
        if (codes < 0).any():
            raise _missing(name, codes.argmin())
        return _sorted(tuple(found.tolist()), codes, name)
    values = as_array(given, name).reshape(-1)
    if values.dtype.kind == "f":
        check_finite(values, name)
    if values.dtype.kind in "fiu":
        return _of_numbers(values)
    if values.dtype.kind in "mM":
        dates = values.dtype.kind == "M"
        texts = np.datetime_as_string(values, "auto") if dates else values.astype(str)
        values = np.where(np.isnat(values), np.array(None), texts)
    # Hashing text is several times faster than sorting it.
    cells = values.tolist()
    place = {label: i for i, label in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(place.__getitem__, cells), np.intp, len(cells))
    for label, code in place.items():
        if not isinstance(label, str) and _is_missing(label):
            raise _missing(name, (codes == code).argmax())
    return _sorted(tuple(place), codes, name)


def is_categorical(given: Any) -> bool:
    """Tell pandas categories without importing pandas."""
    return hasattr(getattr(given, "dtype", None), "categories")


def is_pandas_text(given: Any) -> bool:
    """Tell a pandas column of text, categories or other objects."""
    return hasattr(type(given), "factorize") and given.dtype.kind == "O"


def _of_numbers(values: Array) -> Factor:
    least, most = extremes(values)
    parts = [values[start : start + CHUNK] for start in range(0, len(values), CHUNK)]
    whole = values.dtype.kind != "f" or not any((part % 1).any() for part in parts)
    if not whole or most - least >= max(CHUNK, len(values)):
        found, codes = np.unique(values, return_inverse=True)
        return tuple(int(n) if n == int(n) else n for n in found.tolist()), codes
    # No sort, and for the numbers 0, 1, 2, ... no temporary as long as the data.
    if least:
        wide = values.astype(np.int64) if values.itemsize < 8 else values
        numbers, codes = _of_numbers((wide - least).astype(np.intp, copy=False))
        return tuple(number + int(least) for number in numbers), codes
    present = np.zeros(int(most) + 1, bool)
    for part in parts:
        present[part.astype(np.intp, copy=False)] = True
    numbers = tuple(np.flatnonzero(present).tolist())
    if len(numbers) == len(present):
        return numbers, values if values.dtype.kind == "i" else values.astype(np.intp)
    return numbers, renumbered(values, np.cumsum(present) - 1)


def renumbered(codes: Array, places: Any) -> Array:
    """Return `places[codes]`, in a type that is small where the labels are few."""
    kind = np.int8 if np.max(places) < DENSE_LEVELS else np.intp
    return np.asarray(np.asarray(places, kind)[codes.astype(np.intp, copy=False)])


def _sorted(labels: tuple[Any, ...], codes: Array, name: str) -> Factor:
    ordered = _in_order(labels, name)
    return ordered, placed((labels, codes), ordered, name)


def _in_order(labels: Any, name: str) -> tuple[Any, ...]:
    try:
        return tuple(sorted(labels))
    except TypeError as error:
        raise ValueError(
            f"{name} mixes text and numbers; give its labels one type"
        ) from error


def _is_missing(label: Any) -> bool:
    """Tell None, NaN, NaT and pandas' NA, none of which plainly equals itself."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool) and same)


def _missing(name: str, row: Any) -> ValueError:
    return ValueError(f"{name} is missing in row {row}; drop or fill such rows")


def placed(factor: Factor, labels: tuple[Any, ...], name: str) -> Array:
    """Return each row's place among other labels, which must include its own."""
    found, codes = factor
    if found == labels:
        return codes
    place = {label: index for index, label in enumerate(labels)}
    places = np.array([place.get(label, -1) for label in found])
    if places.min() < 0:
        for row in np.flatnonzero(places[codes.astype(np.intp)] < 0)[:1]:
            raise ValueError(
                f"{name} has the label {found[int(codes[row])]!r} in row {row}, which "
                f"is none of the known labels: {listed(labels)}"
            )
    return renumbered(codes, places)


def encode(
    columns: Sequence[tuple[Column, Any]],
    labels: tuple[Any, ...] | None,
    count: int | None,
) -> tuple[list[Labels], tuple[Any, ...]]:
    """Number the labels of the columns along one axis, as a fit did or else in order.

    Where only their `count` is known and some are absent, whole numbers below it
    are taken as the labels' numbers.
    """
    numbers = () if count is None else tuple(range(count))
    counted = bool(numbers) and labels in (None, numbers)
    factors = []
    for column, given in columns:
        if counted and _is_below(given, len(numbers)):
            factors.append((numbers, given))
        else:
            factors.append(_factor(column, given, ordered=labels is not None))
    if labels is None:
        labels = factors[0][0]
        if factors[1:] or (numbers and labels is not numbers):
            name = " with ".join(column.spoken for column, _ in columns)
            labels = _shared([found for found, _ in factors], numbers, name)
    size, coded = len(labels), []
    for place, (column, _) in enumerate(columns):
        codes = placed(factors[place], labels, column.spoken)
        coded.append(Labels(codes, size, is_indicator(column, size), column.ordinal))
    return coded, labels


def _shared(
    each: list[tuple[Any, ...]], numbers: tuple[int, ...], name: str
) -> tuple[Any, ...]:
    """Return the labels of several columns, which must be as many as any `numbers`."""
    labels, *others = each
    if any(other != labels for other in others):
        labels = _in_order(set(chain(*each)), name)
    if not numbers or len(numbers) == len(labels):
        return labels
    if not set(labels) <= set(numbers):
        raise ValueError(
            f"{name} holds {len(labels)} different labels, and the parameters have "
            f"{len(numbers)}; use the Params of the fit, which know their labels, or "
            f"number the labels from 0 to {numbers[-1]}"
        )
    return numbers


def _is_below(given: Any, count: int) -> bool:
    if type(given) is not np.ndarray or given.dtype.kind not in "iu":
        return False
    least, most = extremes(given)
    return least >= 0 and most < count


def _factor(column: Column, given: Any, ordered: bool) -> Factor:
    """Factorize a column. Unless its labels are `ordered` already, it must say how."""
    factor = factorize(given, column.spoken, keep_order=column.ordinal)
    if not column.predicts:  # a target of fractions is a quantity, given by mistake
        for code in (i for i, label in enumerate(factor[0]) if type(label) is float):
            raise ValueError(
                f"{column.spoken} is {factor[0][code]:g} in row "
                f"{(factor[1] == code).argmax()}; labels are whole numbers or text"
            )
    if column.ordinal and not ordered:
        told = isinstance(given, Encoded) or getattr(given.dtype, "ordered", False)
        if isinstance(factor[0][0], str) and not told:
            raise ValueError(
                f"{column.spoken} holds text, which does not say in what order its "
                "classes come; give numbers, or an ordered pandas Categorical"
            )
        if len(factor[0]) < 2:
            raise ValueError(f"{column.spoken} needs two classes or more")
    return factor
