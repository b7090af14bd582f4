"""Products of vectors and matrices as flat chains, so that brackets do not matter.

Here a vector is a column, and a turned one a row. A column before a row is an outer
product. A row before a column closes to a number, which leaves the chain.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import sympy

from derive.language import operations as op
from derive.language.quantities import Expr, Value

ONE = sympy.S.One


class Link(NamedTuple):
    """A vector or a matrix that is no product. A symmetric one is never turned."""

    value: Value
    turned: bool = False
    symmetric: bool = False

    @property
    def is_vector(self) -> bool:
        return len(self.value.axes) == 1

    @property
    def is_row(self) -> bool:
        return self.is_vector and self.turned

    @property
    def is_column(self) -> bool:
        return self.is_vector and not self.turned

    @property
    def diagonal(self) -> Value | None:
        """The entries on its diagonal, if it has no others."""
        expr = self.value.expr
        return expr.operands[0] if isinstance(expr, op.diag) else None

    @property
    def flipped(self) -> "Link":
        return self if self.symmetric else self._replace(turned=not self.turned)

    @property
    def written(self) -> Value:
        return op.transposed(self.value) if self.turned else self.value

    def scaled_by(self, vector: Value) -> "Link":
        """Multiply a vector, or a diagonal matrix, entry by entry."""
        product = Value(vector.expr * (self.diagonal or self.value).expr, vector.axes)
        return diagonal(product) if self.diagonal else self._replace(value=product)


Chain: TypeAlias = tuple[Link, ...]
Terms: TypeAlias = dict[Chain, Expr]  # A sum of chains, each times a number.


def diagonal(vector: Value) -> Link:
    return Link(op.diag.on(vector), symmetric=True)


def ones(axis: str | int) -> Link:
    return Link(Value(ONE, (axis,)))


def alone(link: Link) -> Terms:
    return {(link,): ONE}


def reverse(chain: Chain) -> Chain:
    """Transpose a chain."""
    return tuple(link.flipped for link in reversed(chain))


def flipped(terms: Terms) -> Terms:
    return {reverse(chain): scale for chain, scale in terms.items()}


def scaled(scale: Expr, terms: Terms) -> Terms:
    return added({chain: scale * each} for chain, each in terms.items())


def added(parts: Iterable[Terms]) -> Terms:
    total: Terms = {}
    for chain, scale in (item for part in parts for item in part.items()):
        total[chain] = total.get(chain, 0) + scale
    return {chain: scale for chain, scale in total.items() if scale != 0}


def times(first: Terms, *others: Terms) -> Terms:
    for other in others:
        first = added(
            scaled(first[a] * other[b], _reduced(a + b)) for a in first for b in other
        )
    return first


def _reduced(chain: Chain) -> Terms:
    """Merge neighbours, and take out the numbers."""
    scale, kept = ONE, list[Link]()
    for link in chain:
        kept.append(link)
        while len(kept) > 1 and (merged := _merged(*kept[-2:])):
            kept[-2:] = [merged]
        vectors = [i for i, each in enumerate(kept) if each.is_vector]
        if kept[-1].is_column and vectors[:-1] and kept[vectors[-2]].is_row:
            scale *= _number(tuple(kept[vectors[-2] :]))
            del kept[vectors[-2] :]
    return {tuple(kept): scale}


def _merged(a: Link, b: Link) -> Link | None:
    for one, other in ((a, b), (b, a)):
        entries, expr = one.diagonal, one.value.expr
        if entries and entries.expr == 1:
            return other
        if entries and (other.diagonal or other.is_vector):
            return other.scaled_by(entries)
        undone = isinstance(expr, op.inverse) and expr.operands[0] == other.value
        if undone and one.turned == other.turned:
            return diagonal(Value(ONE, one.value.axes[:1]))
    return None


def _number(chain: Chain) -> Expr:
    """Write a row, some matrices and a column, the same way from either end."""

    def order(links: Chain) -> tuple[object, ...]:
        keys = [sympy.default_sort_key(link.value.expr) for link in links]
        return sum(link.turned for link in links), keys

    row, *middle, column = min(chain, reverse(chain), key=order)
    left, right = row.value, value_of((*middle, column))
    if left.expr == column.value.expr == 1:
        if not middle:
            return op.length(left.axes[0])
        return op.sum.on(value_of(tuple(middle))).expr
    if column.value.expr == 1 and middle:
        left, right = column.value, value_of(reverse((row, *middle)))
    if left.expr == 1 or (left == right and not left.expr.is_Atom):
        return op.sum.over(left.axes)(left.expr * right.expr)
    return op.matmul.on(left, right).expr


def value_of(chain: Chain) -> Value:
    """Write a chain that ends in a column, or that is a matrix."""
    for i, link in enumerate(chain[:-1]):
        if link.is_column:
            left, right = value_of(chain[: i + 1]), value_of(reverse(chain[i + 1 :]))
            if left.expr == 1:  # A vector broadcasts over the rows of a matrix.
                return Value(right.expr, left.axes + right.axes)
            product: Value = op.outer.on(left, right)
            return product
    value = chain[-1].written
    for link in reversed(chain[:-1]):
        if link.diagonal and len(value.axes) == 1:
            value = Value(link.diagonal.expr * value.expr, value.axes)
        else:
            value = op.matmul.on(link.written, value)
    return value


def sum_of(terms: Terms) -> Expr:
    return sympy.Add(
        *(
            scale * (value_of(chain).expr if chain else 1)
            for chain, scale in terms.items()
        )
    )
