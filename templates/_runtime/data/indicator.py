"""A one-hot matrix of many levels, held as the number of each row's level.

`p[g]` is the product `p @ g`. Here that product is a gather, its adjoint is a
`bincount`, and nothing of size levels × rows is made.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..model import Array

Term = tuple[Array, Any]  # each row's level, and its value: None for 1, or per row
# With `where`, these are how `finite` and `times` put 0 in place of some entries.
_AT_ENTRIES = (np.negative, np.isfinite, np.equal, np.bitwise_or)


@dataclass(frozen=True, eq=False)
class Indicator(NDArrayOperatorsMixin):
    """A sparse ``(levels, rows)`` matrix: a sum of terms with one entry in each row.

    A column of labels is one term, `x*g` is one term with values, and `home - away`
    is two. It does what kernels and designs do with a SciPy sparse matrix.
    """

    levels: int
    terms: tuple[Term, ...]

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels, len(self.terms[0][0])

    @property
    def T(self) -> "Transposed":  # noqa: N802
        return Transposed(self)

    def gather(self, by_level: Array) -> Array:
        """Return `by_level @ self`: what each row takes from its level."""
        first, *rest = (
            _times(by_level.take(codes, axis=-1), values)
            for codes, values in self.terms
        )
        return np.asarray(sum(rest, first))

    def scatter(self, by_row: Array | None) -> Array:
        """Return `by_row @ self.T`: the sum over the rows of each level. None is 1."""
        if by_row is not None and by_row.ndim > 1:
            return np.stack([self.scatter(each) for each in by_row])
        first, *rest = (
            np.bincount(codes, _times(by_row, values), self.levels)
            for codes, values in self.terms
        )
        return np.asarray(sum(rest, first))

    def crossed(self, other: Any) -> Array:
        """Return `self @ other.T`, dense, where the other is sparse too."""
        if other is self and len(self.terms) == 1:
            return np.diag(self.multiply(self).scatter(None)).astype(np.float64)
        table = np.zeros((self.levels, other.shape[0]))
        self.add_crossed(other, table, np.arange(other.shape[0]))
        return table

    def add_crossed(self, other: Any, table: Array, columns: Array) -> None:
        """Add that product to some columns of a C-ordered table, a row to a level."""
        if isinstance(other, Indicator):
            entries = [(slice(None), *term) for term in other.terms]
        else:
            listed = other.tocoo()
            entries = [(listed.col, listed.row, listed.data)]
        for (codes, values), (rows, theirs, factor) in product(self.terms, entries):
            cells = columns.take(theirs)
            cells += codes[rows] * table[0].size
            added = _times(values[rows] if np.ndim(values) else values, factor)
            np.add.at(table.reshape(-1), cells, 1.0 if added is None else added)

    def multiply(self, other: Any) -> "Indicator":
        """Multiply entry by entry: by a number for each row, or by an indicator."""
        if not isinstance(other, Indicator):
            factor = other[0] if np.ndim(other) == 2 else other
            terms = [(codes, _times(values, factor)) for codes, values in self.terms]
        else:
            terms = [
                (codes, _times(_times(values, factor), _same(codes, theirs)))
                for codes, values in self.terms
                for theirs, factor in other.terms
            ]
        return Indicator(self.levels, tuple(terms))

    def sum(self, axis: Literal[0] | None = None) -> Any:
        """Return the sum of each row's entries, or of all."""
        by_row = self.gather(np.ones(self.levels))
        return by_row.sum() if axis is None else by_row

    def toarray(self) -> Array:
        dense = np.zeros(self.shape)
        for codes, values in self.terms:
            dense[codes, np.arange(len(codes))] += 1.0 if values is None else values
        return dense

    def _each(self, function: Callable[..., Any], *operands: Any) -> "Indicator":
        """Apply a function at our entries, to like indicators and numbers by row."""

        def at(term: int, operand: Any) -> Any:
            values = operand.terms[term][1] if type(operand) is Indicator else operand
            return 1.0 if values is None else values

        terms = [
            (codes, function(*(at(term, operand) for operand in operands)))
            for term, (codes, _) in enumerate(self.terms)
        ]
        return Indicator(self.levels, tuple(terms))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        a, b = operands[0], operands[-1]
        if ufunc is np.matmul:
            if a is not self:
                return self.gather(a)
            dense = isinstance(b, np.ndarray)
            return self.scatter(b.T).T if dense else self.crossed(b.T)
        if ufunc is np.multiply:
            return self.multiply(b if a is self else a)
        if ufunc in _AT_ENTRIES or (ufunc is np.divide and type(b) is not Indicator):
            return self._each(ufunc, *operands)
        if ufunc in (np.add, np.subtract) and type(a) is type(b):
            more = b if ufunc is np.add else -b
            return Indicator(self.levels, a.terms + more.terms)
        if ufunc in (np.add, np.subtract):  # The other is written out already.
            return ufunc(*(self.toarray() if o is self else o for o in operands))
        return NotImplemented

    def __array_function__(self, function: Any, _: Any, args: Any, __: Any) -> Any:
        if function is np.where:
            return self._each(function, *args)
        return {np.shape: self.shape, np.ndim: self.ndim}.get(function, NotImplemented)


@dataclass(frozen=True, eq=False)
class Transposed:
    """An indicator with its rows first, as the right side of a product."""

    T: Indicator

    __array_ufunc__ = None  # so that NumPy leaves the product to this class

    def __rmatmul__(self, left: Any) -> Array:
        if isinstance(left, np.ndarray):
            return self.T.scatter(left)
        if isinstance(left, Indicator):
            return left.crossed(self.T)
        return self.T.crossed(left).T


def _times(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else a * b


def _same(codes: Array, others: Array) -> Array | None:
    return None if codes is others else codes == others
