"""The derivatives that a claim may be about, as formulas in the spec's names."""

from dataclasses import dataclass, field, replace

import sympy

from derive.calculus import named
from derive.errors import InputError
from derive.language import Problem
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Value,
    quantities,
)
from derive.language.syntax import Node
from derive.notation import Notation, tidy
from derive.notation import chains as c
from derive.notation.chains import Chain, Link, Terms
from derive.notation.nodes import name, node
from derive.notation.products import Algebra
from derive.notation.squares import diagonal_of

LEARNING_RATE = Quantity("learning_rate", "constant", low=0)
_NO_FORMULA = (
    "this derivative of a vector by a vector has no formula in the language; make a "
    "claim about a derivative of a number"
)


def slope(problem: Problem, by: Quantity) -> Expr:
    """Return the derivative of the error, simplified."""
    return tidy(problem, named.gradient(problem, problem.error.symbol, by))


def update_rule(problem: Problem, parameter: Quantity) -> Node:
    """Return a parameter after one step of descent, with the parameter first."""
    move = Notation(problem).tree(
        sympy.Mul(-1, LEARNING_RATE, slope(problem, parameter))
    )
    return node("+", name(parameter.name), move)


def derivative(problem: Problem, expr: Expr, axes: Shape, by: Quantity) -> Expr:
    """Differentiate a value of a shape; the result has its axes and then `by`'s."""
    if not axes:
        return named.gradient(problem, expr, by)
    if not by.axes:
        return named.directional(problem, expr, axes, by, c.ONE)
    direction = Quantity("_direction", "constant", by.axes)
    move = named.directional(problem, expr, axes, by, direction)
    return c.sum_of(_Jacobian(problem, direction).of_vector(Value(move, axes)))


@dataclass(frozen=True)
class _Jacobian:
    """Finds the matrix M for which a vector that is linear in v is M·v."""

    problem: Problem
    v: Quantity
    algebra: Algebra = field(default_factory=Algebra)
    _known: dict[Value, Terms] = field(default_factory=dict)

    def of_vector(self, vector: Value) -> Terms:
        """Return one term, since multiplying out a deep network's would never end."""
        if vector not in self._known:
            terms = self.of(self.algebra.terms(vector))
            self._known[vector] = self.algebra.joined(terms, vector.axes + self.v.axes)
        return self._known[vector]

    def of(self, terms: Terms) -> Terms:
        return c.added(self._of_term(*term) for term in terms.items())

    def _of_term(self, chain: Chain, scale: Expr) -> Terms:
        if self.v in quantities(scale):
            row = Value(named.gradient(self.problem, scale, self.v), self.v.axes)
            return c.times({chain: c.ONE}, c.flipped(self.algebra.terms(row)))
        [i] = (i for i, link in enumerate(chain) if link.value.expr.has(self.v))
        rest = self._of_chain(*chain[i:])
        return c.times({chain[:i]: scale}, rest)

    def _of_chain(self, link: Link, *after: Link) -> Terms:
        """Take a chain in which the first link alone depends on v."""
        expr, axes = link.value.expr, link.value.axes
        if expr == self.v:
            return c.alone(c.diagonal(Value(c.ONE, axes)))
        if link.diagonal:  # diag(u)·b = diag(b)·u
            return self._after(c.diagonal(c.value_of(after)), link.diagonal)
        if expr.is_Mul and link.is_vector:
            rest, linear = expr.as_independent(self.v, as_Add=False)
            return self._after(c.diagonal(Value(rest, axes)), Value(linear, axes))
        if expr.is_Add and link.is_vector:
            return self.of_vector(link.value)
        if isinstance(expr, op.diagonal):
            terms = replace(self.algebra, spreads=True).terms(*expr.operands).items()
            return c.added(self._of_diagonal(*term) for term in terms)
        spread = replace(self.algebra, spreads=True).terms(link.written)
        if (link,) not in spread:
            return self.of(c.times(spread, {after: c.ONE}))
        raise InputError(_NO_FORMULA)

    def _of_diagonal(self, chain: Chain, scale: Expr) -> Terms:
        """The diagonal of A·diag(u)·B is (A ⊙ Bᵀ)·u."""
        for i, link in enumerate(chain):
            if link.diagonal and link.value.expr.has(self.v) and 0 < i < len(chain) - 1:
                a, b = c.value_of(chain[:i]), c.value_of(c.reverse(chain[i + 1 :]))
                both = Link(Value(a.expr * b.expr, a.axes))
                return c.scaled(scale, self._after(both, link.diagonal))
        entries = c.scaled(scale, diagonal_of(chain))
        whole = any(isinstance(x.value.expr, op.diagonal) for [x] in entries)
        if whole and self.v not in quantities(scale):
            raise InputError(_NO_FORMULA)
        return self.of(entries)

    def _after(self, matrix: Link, vector: Value) -> Terms:
        return c.times(c.alone(matrix), self.of_vector(vector))
