"""Rows, handed out in blocks whose results merge associatively.

The solvers know only `Rows`. `Table` is the kind that this process holds, in memory
or mapped; another kind may compute its blocks elsewhere. Tasks and merges pickle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np

from ..layout import Layout
from ..model import Array, Column
from .block_sizes import CONVERTED, FEWEST_ROWS
from .columns import check_values, is_sparse
from .labels import Labels
from .threads import cores, map_in_threads

__all__ = ["Block", "Labels", "Rows", "Table", "is_sparse"]

T = TypeVar("T")

FLOAT = np.dtype(np.float64)
GROUPS = 16  # blocks merge within fixed groups, each of which is one thread's work
COPIED = 1 << 20  # numbers; a larger sample is gathered anew, a block at a time
GOLDEN = (5**0.5 - 1) / 2


@dataclass(slots=True)
class Block:
    """Some rows as the kernels take them: float64, with rows on the last axis."""

    data: list[Any]
    weight: Array
    weighted: bool
    rows: range | Array  # their numbers in the user's data
    sparse: bool
    design: Any = None  # kept here by the first task that needs it


class Rows(Protocol):
    """A data set that has been read. Rows of weight zero are left out of it."""

    count: int
    total: float  # of the weights
    weighted: bool
    sparse: bool

    def reduce(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T] = add,
        *,
        first_order: bool = False,
    ) -> T:
        """Run a task on every block, with NumPy's warnings off, and merge in order.

        A `first_order` task does little but call one kernel, which may be compiled.
        """

    def sample(self, count: int) -> "Table":
        """Return about `count` rows from all over the data, the same every time."""

    def check(self) -> None:
        """Raise `ValueError` if a value whose check was put off is not finite."""


class Table:
    """Columns with rows first, of any numeric type, converted a block at a time."""

    weighted = sparse = False
    first = 0  # the number of the first row, where this is part of a whole
    _picked: Array | None = None  # in a sample, its rows in the columns
    _whole: Block | None = None

    def __init__(
        self,
        layout: Layout[Any],
        columns: Sequence[Any],
        length: int,
        weight: Array | None = None,
        unchecked: Sequence[tuple[Any, Column, Any]] = (),
    ) -> None:
        self.layout, self.columns, self.weight = layout, columns, weight
        self.length = self.count = length
        self.total = float(length)
        self._unchecked = unchecked  # the arguments of `check_values`
        if weight is not None:
            self.count, self.total = int(np.count_nonzero(weight)), float(weight.sum())
            self.weighted = True
        for column in columns:
            if type(column) is not np.ndarray:
                labels = type(column) is Labels
                self.sparse |= column.sparse if labels else is_sparse(column)

    @property
    def step(self) -> int:
        """The most rows in a block."""
        return self._step(compiled=False)

    def _step(self, compiled: bool) -> int:
        sizes = self.layout.block_sizes
        if self.sparse:
            matrices = any(map(is_sparse, self.columns))
            return sizes.sparse_rows if matrices else sizes.level_rows
        step = sizes.loop_rows if compiled else sizes.rows
        converted = self.length > sizes.rows and any(map(_is_converted, self.columns))
        return step // CONVERTED if converted else step

    def check(self) -> None:
        for arguments in self._unchecked:
            check_values(*arguments)
        self._unchecked = ()

    def counted(self) -> Array:
        """Return the numbers of the rows that count."""
        if self.weight is None:
            return np.arange(self.length)
        return np.flatnonzero(self.weight)

    def sample(self, count: int) -> "Table":
        if count >= self.count:
            return self
        # One row from each of `count` equal stretches suits sorted data; the golden
        # ratio's multiples keep the choice out of step with any period in the rows.
        stretch = np.arange(count)
        within = stretch * GOLDEN % 1
        chosen = ((stretch + within) * (self.count / count)).astype(np.intp)
        if self.count < self.length:
            chosen = self.counted()[chosen]
        return self.subset(chosen)

    def subset(self, chosen: Array, factors: Array | None = None) -> "Table":
        """Return some rows, with their weights multiplied by `factors`."""
        weight = None if self.weight is None else self.weight[chosen]
        if factors is not None:
            weight = factors if weight is None else weight * factors
        sample = Table(self.layout, self.columns, len(chosen), weight)
        sample._picked = chosen if self._picked is None else self._picked[chosen]
        if len(chosen) * self.layout.row_width <= COPIED or self.sparse:
            sample.columns, sample._picked = sample.select(slice(None)), None
        return sample

    def select(self, rows: slice | Array) -> list[Any]:
        """Return some rows of each column, with rows first."""
        rows = rows if self._picked is None else self._picked[rows]
        return [_rows_of(column, rows) for column in self.columns]

    def take(self, rows: range | Array) -> Block:
        """Return the given rows as one block."""
        columns, weight = self.columns, self.weight
        whole = type(rows) is range and len(rows) == self.length
        if not whole or self._picked is not None:
            where = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
            columns = self.select(where)
            weight = None if weight is None else weight[where]
        return Block(
            [*map(for_kernel, columns)],
            ones(len(rows)) if weight is None else weight,
            self.weighted,
            np.asarray(rows) + self.first if self.first else rows,
            self.sparse,
        )

    def blocks(self, starts: range) -> Iterator[Block]:
        """Yield the blocks that begin at these rows."""
        for start in starts:
            stop = min(start + starts.step, self.length)
            if self.weight is None or self.count == self.length:
                yield self.take(range(start, stop))
            elif (kept := np.flatnonzero(self.weight[start:stop])).size:
                yield self.take(kept + start)

    def reduce(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T] = add,
        *,
        first_order: bool = False,
    ) -> T:
        compiled, blocks = False, 1
        if self.length > FEWEST_ROWS:
            compiled = first_order and self.layout.model.compiled and not self.sparse
            blocks = -(-self.length // self._step(compiled))
        if blocks == 1:
            if self._whole is None:
                every = self.count == self.length
                self._whole = self.take(range(self.length) if every else self.counted())
            return task(self._whole)
        return self._reduce_blocks(task, merge, blocks, compiled)

    def _reduce_blocks(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        blocks: int,
        compiled: bool,
    ) -> T:
        blocks += blocks % 2  # so that two threads end together
        starts = range(0, self.length, -(-self.length // blocks))
        groups = min(len(starts), GROUPS)

        def group(which: int) -> list[T]:
            first, last = (len(starts) * k // groups for k in (which, which + 1))
            with np.errstate(all="ignore"):
                results = map(task, self.blocks(starts[first:last]))
                return [reduce(merge, results, head) for head in results]

        long = compiled or self.sparse
        threads = min(cores(), self.layout.block_sizes.threads(blocks, long))
        found = map_in_threads(group, range(groups), threads)
        return reduce(merge, (result for results in found for result in results))


@lru_cache(maxsize=4)
def ones(count: int) -> Array:
    """Return the weights of rows that have none."""
    shared = np.ones(count)
    shared.flags.writeable = False
    return shared


def _is_converted(column: Any) -> bool:
    return getattr(column, "ndim", 1) > 1 and column.dtype != FLOAT


def _rows_of(column: Any, rows: slice | Array) -> Any:
    dense = isinstance(column, np.ndarray) and column.flags.c_contiguous
    if dense and not isinstance(rows, slice):
        return column.take(rows, axis=0)  # several times faster than indexing
    return column[rows]


def for_kernel(column: Any) -> Any:
    """Return some rows of a column as a kernel takes them."""
    if type(column) is Labels:
        return column.matrix()
    if (axes := column.ndim) == 1:
        return np.ascontiguousarray(column, FLOAT)
    if column.dtype is not FLOAT:
        column = column.astype(FLOAT, copy=False)
    return column.T if axes == 2 else np.moveaxis(column, 0, -1)
