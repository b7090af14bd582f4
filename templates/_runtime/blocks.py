"""Rows, handed out in blocks whose results merge associatively.

The solvers know only `Rows`. `Table` is the kind that this process holds, in memory
or mapped; another kind may compute its blocks elsewhere. Tasks and merges pickle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np

from .layout import MOST_ROWS, Layout
from .model import Array
from .threads import cores, map_in_threads

T = TypeVar("T")

SPARSE_ROWS = 1 << 18  # slicing a sparse matrix copies it, and no cache is gained
# Blocks merge within fixed groups, so the result does not depend on the threads.
GROUPS = 16
# Handing over the GIL costs as much as one of NumPy's short calls. So threads pay only
# on wide blocks, and few can share it unless they spend their time in long calls.
THREADED_WIDTH = 12
THREADED_BLOCKS, MOST_THREADS = 32, 4
THREADED_LONG_BLOCKS, MOST_LONG_THREADS = 6, 16
LONG_WIDTH = 40
GOLDEN = (5**0.5 - 1) / 2

_ONES = np.ones(MOST_ROWS)
_ONES.flags.writeable = False


@dataclass(slots=True)
class Block:
    """Some rows as the kernels take them: float64, with rows on the last axis."""

    data: list[Any]
    weight: Array
    weighted: bool
    rows: range | Array  # their numbers in the user's data
    sparse: bool
    design: Any = None  # kept here by the first task that needs it


@dataclass(frozen=True)
class Labels:
    """A one-hot column, held as the number of each row's class."""

    codes: Array
    classes: int

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], self.classes)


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


def is_sparse(array: object) -> bool:
    """Tell a SciPy sparse matrix without importing SciPy."""
    return hasattr(array, "tocsr")


class Table:
    """Columns with rows first, of any numeric type, converted a block at a time."""

    def __init__(
        self,
        layout: Layout[Any],
        columns: Sequence[Any],
        length: int,
        weight: Array | None = None,
        checks: Sequence[Callable[[], None]] = (),
    ) -> None:
        self.layout, self.columns, self.weight = layout, columns, weight
        self.length = self.count = length
        self.total = float(length)
        self.weighted = weight is not None
        self.first = 0  # the number of the first row, where this is part of a whole
        self._checks = checks
        self._whole: Block | None = None
        if weight is not None:
            self.count = int(np.count_nonzero(weight))
            self.total = float(weight.sum())
        self.sparse = any(map(is_sparse, columns))
        self.step = SPARSE_ROWS if self.sparse else layout.block_rows

    def check(self) -> None:
        for check in self._checks:
            check()
        self._checks = ()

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
        weight = None if self.weight is None else self.weight[chosen]
        columns = [_rows_of(column, chosen) for column in self.columns]
        return Table(self.layout, columns, count, weight)

    def take(self, rows: range | Array) -> Block:
        """Return the given rows as one block."""
        columns, weight = self.columns, self.weight
        if not isinstance(rows, range) or len(rows) < self.length:
            where = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
            columns = [_rows_of(column, where) for column in columns]
            weight = None if weight is None else weight[where]
        if weight is None:
            weight = (
                _ONES[: len(rows)] if len(rows) <= MOST_ROWS else np.ones(len(rows))
            )
        if self.first:
            rows = np.asarray(rows) + self.first
        return Block(
            list(map(_for_kernel, columns)), weight, self.weighted, rows, self.sparse
        )

    def blocks(self, first: int = 0, last: int | None = None) -> Iterator[Block]:
        """Yield the blocks from one row up to another."""
        for start in range(first, min(last or self.length, self.length), self.step):
            stop = min(start + self.step, self.length)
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
        if self.length <= self.step:
            if self._whole is None:
                every = self.count == self.length
                self._whole = self.take(range(self.length) if every else self.counted())
            return task(self._whole)
        blocks = -(-self.length // self.step)
        span = -(-blocks // GROUPS) * self.step

        def group(first: int) -> list[T]:
            with np.errstate(all="ignore"):
                results = map(task, self.blocks(first, first + span))
                return [reduce(merge, results, head) for head in results]

        starts = range(0, self.length, span)
        groups = map_in_threads(group, starts, self._threads(blocks, first_order))
        return reduce(merge, (result for found in groups for result in found))

    def _threads(self, blocks: int, first_order: bool) -> int:
        layout = self.layout
        matrices = layout.port_width > 1 or not first_order
        compiled = first_order and layout.model.compiled
        if compiled or (matrices and layout.row_width >= LONG_WIDTH):
            pays, most = blocks >= THREADED_LONG_BLOCKS, MOST_LONG_THREADS
        else:
            pays = blocks >= THREADED_BLOCKS and layout.row_width >= THREADED_WIDTH
            most = MOST_THREADS
        return min(cores(), most) if pays else 1


def _rows_of(column: Any, rows: slice | Array) -> Any:
    dense = isinstance(column, np.ndarray) and column.flags.c_contiguous
    if dense and not isinstance(rows, slice):
        return column.take(rows, axis=0)  # several times faster than indexing
    return column[rows]


def _for_kernel(column: Any) -> Any:
    if isinstance(column, Labels):
        return (column.codes == np.arange(column.classes)[:, None]).astype(np.float64)
    if column.ndim == 1:
        return np.ascontiguousarray(column, dtype=np.float64)
    if column.dtype != np.float64:
        column = column.astype(np.float64)
    return column.T if column.ndim == 2 else np.moveaxis(column, 0, -1)
