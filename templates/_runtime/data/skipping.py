"""Features whose product with weights reads no column whose weight is 0.

The kernels and their results stay the same, and a gradient reads the data once where
it would twice. A NaN in a skipped column still reaches that column's gradient.
"""

from typing import Any

import numpy as np

from ..model import Array
from .blocks import Block, Table

SCATTERED = 16  # times longer a number takes to fetch alone than with its neighbours


def columns_at(matrix: Array, places: Array) -> Array:
    """Return a copy of some columns of a dense or sparse matrix."""
    if isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous:
        return matrix.take(places, axis=1)  # several times faster than indexing
    return matrix[:, places]


class _Skipping:
    """A ``(features, rows)`` matrix that is only ever multiplied with `@`."""

    __array_ufunc__ = None  # so that NumPy leaves `w @ x` to `__rmatmul__`

    def __init__(self, matrix: Array) -> None:
        self._matrix, self.T, self.shape = matrix, matrix.T, matrix.shape

    def __matmul__(self, by_row: Array) -> Any:
        return self._matrix @ by_row

    def __rmatmul__(self, weights: Array) -> Any:
        used = np.flatnonzero(weights if weights.ndim == 1 else weights.any(axis=0))
        if weights.ndim > 2 or SCATTERED * len(used) > len(self._matrix):
            return weights @ self._matrix
        return weights[..., used] @ columns_at(self.T, used).T


class SkippingTable(Table):
    """A table for first-order tasks, at points where most weights are 0."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.layout, table.columns, table.length, table.weight)
        self._table = table

    def check(self) -> None:
        self._table.check()

    def take(self, rows: range | Array) -> Block:
        block = super().take(rows)
        for place, column in enumerate(self.layout.model.data):
            values = block.data[place]
            # One-hot data counts as sparse though kernels may scale it too.
            multiplied = column.sparse and not column.one_hot
            if multiplied and type(values) is np.ndarray and values.ndim == 2:
                block.data[place] = _Skipping(values)
        return block
