"""Rows by group, from a label for each row or from a stack of curves."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np

from ..data.columns import as_numbers
from ..data.conversion import converted, unequal
from ..data.frames import check_aligned
from ..data.labels import Encoded, Labels, factorize
from ..data.sizes import match
from ..model import Array, Model
from ..parameters import Naming

PADDING = 1.25  # how much longer than the shortest group of a block the longest may be


class Groups:
    """The data and the options by row, by name. Nothing is copied whole.

    Attributes:
        labels: In sorted order, in which groups are numbered.
        lengths: The rows of each group.
        sizes: Of the data's axes.
    """

    def __init__(
        self,
        model: Model[Any],
        groups: Any,
        data: Sequence[Any],
        by_row: Mapping[str, Any],
    ) -> None:
        if not data:
            raise ValueError("fit_each needs data, and this model has none")
        axes = {column.name: len(column.shape) for column in model.data}
        given = dict(zip(axes, data, strict=True)) | dict(by_row)
        last = np.shape(data[-1])
        stacked = len(last) > 1 + axes[model.data[-1].name] and last[1] > 1
        # What has a first axis of curves, and not of rows.
        self._stacks = {
            name: as_numbers(values, name)
            for name, values in given.items()
            if stacked and _is_stack(np.shape(values), axes.get(name, 0), last)
        }
        if not stacked:
            check_aligned(given | {"groups": groups})
        first = given | {name: stack[0] for name, stack in self._stacks.items()}
        for name, values in first.items():
            if stacked and np.shape(values)[:1] not in ((), last[1:2]):
                raise ValueError(
                    f"{name} has shape {np.shape(given[name])}, but the stack has "
                    f"{last[0]} curves of {last[1]} points: each of its rows is a curve"
                )
        columns, naming = converted(
            model.data, [first[n] for n in axes], None, None, {}
        )
        self.naming: Naming | None = naming
        self.sizes: dict[str, int] = {}
        rows = columns[0].shape[0]
        for column, values in zip(model.data, columns, strict=True):
            if values.shape[0] != rows:
                raise unequal(model.data, columns)
            match(column.shape, values.shape[1:], column.name, self.sizes)
        self.columns = dict(zip(axes, columns, strict=True))
        for name in by_row:
            self.columns[name] = _for_each_row(first[name], name, rows)
        if stacked:
            self._number_curves(groups, last[0], rows)
        else:
            self._number_rows(groups, rows)

    def _number_curves(self, groups: Any, curves: int, rows: int) -> None:
        for name, stack in self._stacks.items():
            if len(stack) != curves:
                raise ValueError(f"{name} has {len(stack)} curves, and not {curves}")
            self._stacks[name] = stack.reshape(curves, *self.columns[name].shape)
        self.labels, self._order = np.arange(curves), None
        if groups is not None:
            labels, codes = factorize(groups, "groups")
            if not len(labels) == len(codes) == curves:
                raise ValueError(
                    f"for a stack of {curves} curves, groups must be None or as many "
                    "different labels"
                )
            self.labels, self._order = _as_array(labels), codes.argsort()
        self.lengths = np.full(curves, rows)

    def _number_rows(self, groups: Any, rows: int) -> None:
        if groups is None or np.shape(groups) not in ((rows,), (rows, 1)):
            raise ValueError(
                f"groups must have a label for each of the {rows} rows; or else give y "
                "as a stack, with a row for each curve"
            )
        labels, codes = factorize(groups, "groups")
        codes = codes.astype(np.intp, copy=False)
        self.labels, self.lengths = _as_array(labels), np.bincount(codes)
        self._firsts = np.cumsum(self.lengths) - self.lengths
        in_order = (codes[1:] >= codes[:-1]).all()
        self._order = None if in_order else codes.argsort(kind="stable")

    def blocks(self, cells: int, most: int) -> Iterator[Array]:
        """Yield groups of like length: about so many rows in all, and `most` groups."""
        order = self.lengths.argsort(kind="stable")
        lengths, first = self.lengths[order], 0
        while first < len(order):
            alike = int(lengths.searchsorted(int(PADDING * lengths[first]), "right"))
            size = min(max(cells // lengths[first], 1), most)
            parts = ceil((alike - first) / size)  # of one size, to share among threads
            stop = first + ceil((alike - first) / parts)
            yield order[first:stop]
            first = stop

    def block(self, which: Array) -> tuple[Mapping[str, Array], Array | None]:
        """Return each column by row and group, and which rows only pad a short group.

        A column that all the groups share has one of them.
        """
        lengths = self.lengths[which]
        if self._stacks:
            curves = which if self._order is None else self._order[which]
            stacks = {n: s[curves].swapaxes(0, 1) for n, s in self._stacks.items()}
            return {n: stacks.get(n, c[:, None]) for n, c in self.columns.items()}, None
        within = np.arange(lengths.max())[:, None]
        rows = self._firsts[which] + np.minimum(within, lengths - 1)
        rows = rows if self._order is None else self._order[rows]
        columns = {name: column[rows] for name, column in self.columns.items()}
        return columns, within >= lengths if lengths.min() < len(within) else None

    def one(self, group: int) -> dict[str, Any]:
        """Return the columns of one group, as `fit` takes them."""
        if self._stacks:
            curve = group if self._order is None else self._order[group]
            columns = self.columns | {n: s[curve] for n, s in self._stacks.items()}
        else:
            rows = self._firsts[group] + np.arange(self.lengths[group])
            rows = rows if self._order is None else self._order[rows]
            columns = {name: column[rows] for name, column in self.columns.items()}
        # Each group has an entry for every label, and the names of all the features.
        meanings = {**self.naming.codings, **self.naming.labels} if self.naming else {}
        for name, meaning in meanings.items():
            values = columns[name]
            plain = values.codes if isinstance(values, Labels) else values
            columns[name] = Encoded(plain, meaning)
        return columns


def _is_stack(shape: tuple[int, ...], axes: int, stack: tuple[int, ...]) -> bool:
    """Tell whether data has an axis of curves. One feature may lack its own axis."""
    return len(shape) > 1 + axes or (shape == stack[:2] and shape[0] != stack[1])


def _as_array(labels: tuple[Any, ...]) -> Array:
    several = isinstance(labels[0], tuple)
    return np.fromiter(labels, object, len(labels)) if several else np.array(labels)


def _for_each_row(given: Any, name: str, rows: int) -> Array:
    values = np.asarray(given) if name == "cluster" else as_numbers(given, name)
    if values.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"{name} has shape {values.shape}; give one for each of the {rows} rows"
        )
    return np.broadcast_to(values.reshape(-1), rows)
