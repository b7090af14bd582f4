"""The algebra of vectors and matrices, used to write a formula in fewer symbols.

Each rule is an identity wherever the formula is defined.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from math import prod
from operator import getitem

import sympy

from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Shape, Tensor, Value, axes_of
from derive.notation import chains as c
from derive.notation.chains import Chain, Link, Terms
from derive.notation.sizes import size
from derive.notation.squares import (
    as_diagonal,
    diagonal_of,
    diagonals_joined,
    inverted,
    peeled,
)

_MOST_TERMS = 4  # A longer sum is not multiplied out.


@dataclass(frozen=True)
class Algebra:
    """Takes formulas apart into sums of chains, and puts them together again.

    Attributes:
        symmetric: Steps that equal their transposes.
        known: The values of some numbers, such as the sum of a one-hot vector.
        one_hot: Vectors that pick an entry, so that y ⊙ v is (y·v)·y.
        spreads: Products are multiplied out over sums.
    """

    symmetric: frozenset[Quantity] = frozenset()
    known: dict[Expr, Expr] = field(default_factory=dict)
    one_hot: frozenset[Quantity] = frozenset()
    spreads: bool = False
    _expanded: dict[tuple[Value, bool], Terms] = field(default_factory=dict)
    _simplest: dict[Value, Terms] = field(default_factory=dict)

    def simplified(self, expr: Expr) -> Expr:
        if not expr.has(Tensor):
            return expr
        return c.sum_of(self.simplest(Value(expr, axes_of(expr))))

    def is_symmetric(self, a: Value) -> bool:
        square = len(a.axes) == 2 and a.axes[0] == a.axes[1]
        return square and (terms := self.terms(a)) == c.flipped(terms)

    def simplest(self, a: Value) -> Terms:
        """Return the shorter of the forms with and without multiplying out."""
        if a not in self._simplest:
            forms = [self._gathered(each.terms(a)) for each in self._both]
            self._simplest[a] = min(forms, key=lambda terms: size(c.sum_of(terms)))
        return self._simplest[a]

    @cached_property
    def _both(self) -> list["Algebra"]:
        return [replace(self, spreads=spreads) for spreads in (False, True)]

    def terms(self, a: Value) -> Terms:
        if (a, self.spreads) not in self._expanded:
            terms = self._terms(a.expr, a.axes) if a.expr != 0 else {}
            known = ({chain: k.xreplace(self.known)} for chain, k in terms.items())
            self._expanded[a, self.spreads] = c.added(known)
        return self._expanded[a, self.spreads]

    def _terms(self, expr: Expr, axes: Shape) -> Terms:
        if axes_of(expr) != axes:
            rows = c.flipped(self._operand(Value(expr, axes[1:])))
            return c.times(c.alone(c.ones(axes[0])), rows)
        if expr.is_Add:
            return c.added(self.terms(Value(term, axes)) for term in expr.args)
        if isinstance(expr, Tensor):
            return self._operation(expr)
        if not axes:
            return {
                (): expr.func(*map(self.simplified, expr.args)) if expr.args else expr
            }
        if isinstance(expr, Quantity):
            symmetric = expr.symmetric or expr in self.symmetric
            return c.alone(Link(Value(expr, axes), symmetric=symmetric))
        if scores := op.softmax.entry.recognise(expr):
            return self._softmax(scores[0])
        parts = [Value(arg, axes_of(arg)) for arg in expr.args]
        if expr.is_Mul:
            return self._entrywise(parts, axes)
        if any(len(part.axes) == 1 for part in parts):
            return c.alone(
                Link(Value(expr.func(*map(self.simplified, expr.args)), axes))
            )
        return c.alone(self._upright(expr.func, list(map(self.simplest, parts)), axes))

    def _operand(self, a: Value) -> Terms:
        if self.spreads and len(terms := self.terms(a)) <= _MOST_TERMS:
            return terms
        return self.joined(self.simplest(a), a.axes)

    def joined(self, terms: Terms, axes: Shape) -> Terms:
        """Make a sum into a multiple of one link."""
        if len(terms) < 2:
            return terms
        total = c.sum_of(terms)
        lead = total.as_coeff_Add()[0] or total  # A reader expects 1 - u, not u - 1.
        content = total.primitive()[0] * (-1 if lead.could_extract_minus_sign() else 1)
        parts = [{chain: scale / content} for chain, scale in terms.items()]
        return {(self._upright(sympy.Add, parts, axes),): content}

    def _upright(
        self, function: Callable[..., Expr], parts: Sequence[Terms], axes: Shape
    ) -> Link:
        """Apply a function entry by entry, inside a transpose if that is shorter."""
        link = Link(Value(function(*map(c.sum_of, parts)), axes))
        if len(axes) < 2:
            return link
        other = Value(function(*(c.sum_of(c.flipped(p)) for p in parts)), axes[::-1])
        if other == link.value:
            return link._replace(symmetric=True)
        return min(
            link,
            Link(other, turned=True),
            key=lambda x: (size(x.value.expr), sympy.default_sort_key(x.value.expr)),
        )

    def _operation(self, expr: Tensor) -> Terms:
        a, b = expr.operands[0], expr.operands[-1]
        if isinstance(expr, op.transpose):
            return c.flipped(self.terms(a))
        if isinstance(expr, op.outer):
            return c.times(self._operand(a), c.flipped(self._operand(b)))
        if isinstance(expr, op.matmul):
            if len(a.axes) == 2:
                return c.times(self._operand(a), self._operand(b))
            return c.times(c.flipped(self._operand(b)), self._operand(a))
        if isinstance(expr, op.sum):
            return self._sum(a)
        linear = {op.diag: as_diagonal, op.diagonal: diagonal_of}
        for operation, rule in linear.items():
            if isinstance(expr, operation):
                terms = self._operand(a).items()
                return c.added(c.scaled(k, rule(chain)) for chain, k in terms)
        if isinstance(expr, op.inverse):
            for chain, scale in self.joined(self.simplest(a), a.axes).items():
                return c.scaled(1 / scale, inverted(chain))
        whole = expr.func(*(c.sum_of(self.simplest(each)) for each in expr.operands))
        return c.alone(Link(Value(whole, expr.axes))) if expr.axes else {(): whole}

    def _sum(self, a: Value) -> Terms:
        first, last = (c.alone(c.ones(axis)) for axis in (a.axes[0], a.axes[-1]))
        if len(a.axes) == 2:
            return c.times(c.flipped(first), self._operand(a), last)
        vectors = [each for each in sympy.Mul.make_args(a.expr) if axes_of(each)]
        if a.expr.is_Pow and a.expr.exp == 2 and a.expr.base.is_Atom:
            vectors = [a.expr.base] * 2
        if len(vectors) == 2:
            first = self._operand(Value(vectors[0], a.axes))
            a = Value(a.expr / vectors[0], a.axes)
        return c.times(c.flipped(first), self._operand(a))

    def _softmax(self, scores: Value) -> Terms:
        """Keep a softmax whole, and by row. The node's own is down the first axis."""
        turned = Value(self.simplified(op.transposed(scores).expr), scores.axes[::-1])
        return c.alone(Link(op.build("softmax", turned), len(scores.axes) == 2))

    def _entrywise(self, factors: list[Value], axes: Shape) -> Terms:
        scale = sympy.Mul(*(self.simplified(x.expr) for x in factors if not x.axes))
        factors = [factor for factor in factors if factor.axes]
        if len(factors) == 1 and scale.is_Number:
            return c.scaled(scale, self.terms(factors[0]))
        for y in factors if self.spreads and len(axes) == 1 and factors[1:] else ():
            if y.expr in self.one_hot:
                rest = Value(prod(x.expr for x in factors) / y.expr, axes)
                picked = self.simplified(op.matmul.on(y, rest).expr)
                return c.scaled(scale * picked, self.terms(y))
        sums = [self._operand(factor) for factor in factors]
        if prod(map(len, sums)) > _MOST_TERMS:
            sums = [self.joined(x, y.axes) for x, y in zip(sums, factors, strict=True)]
        return c.added(
            c.scaled(
                scale * prod(map(getitem, sums, chains)), self._hadamard(chains, axes)
            )
            for chains in product(*sums)
        )

    def _hadamard(self, chains: Sequence[Chain], axes: Shape) -> Terms:
        """Multiply entry by entry. What scales a matrix's rows or columns is a diag."""
        if len(chains) == 1:
            return {chains[0]: c.ONE}
        parts = map(peeled, chains) if len(axes) == 2 else [((), tuple(chains), ())]
        left, cores, right = (sum(each, ()) for each in zip(*parts, strict=True))
        middle: Chain
        if not cores:
            middle = c.ones(axes[0]), c.ones(axes[1]).flipped
        elif len(cores) == 1:
            [middle] = cores
        elif any(len(core) == 1 and core[0].diagonal for core in cores):
            entries = (c.sum_of(diagonal_of(core)) for core in cores)
            middle = (c.diagonal(Value(sympy.Mul(*entries), axes[:1])),)
        else:
            middle = (self._upright(sympy.Mul, [{x: c.ONE} for x in cores], axes),)
        return c.times(*map(c.alone, left + middle + right))

    def _gathered(self, terms: Terms) -> Terms:
        """Take a link that ends several chains out of them, while that is shorter."""
        groups: dict[tuple[bool, Link], Terms] = defaultdict(dict)
        for chain, scale in terms.items():
            if len(chain) > 1:
                groups[False, chain[0]][chain] = groups[True, chain[-1]][chain] = scale
        forms = [terms, diagonals_joined(terms)]
        for (last, _), group in groups.items():
            if len(group) > 1:
                one = self._factored(group if last else c.flipped(group))
                others = {chain: k for chain, k in terms.items() if chain not in group}
                forms.append(c.added([others, one if last else c.flipped(one)]))
        best = min(forms, key=lambda form: size(c.sum_of(form)))
        return terms if best is terms else self._gathered(best)

    def _factored(self, terms: Terms) -> Terms:
        """Write chains that have one last link as a sum times that link."""
        rest = {chain[:-1]: scale for chain, scale in terms.items()}
        *start, last = next(iter(terms))
        row = [link.is_row for link in start if link.is_vector] == [True]
        rest = self._gathered(c.flipped(rest) if row else rest)
        axes = c.value_of(c.reverse(tuple(start)) if row else tuple(start)).axes
        joined = self.joined(rest, axes)
        return c.times(c.flipped(joined) if row else joined, c.alone(last))
