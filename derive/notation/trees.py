"""A SymPy expression → a syntax tree, with the order and the signs of a textbook."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy

from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Tensor, Value, axes_of
from derive.language.syntax import Node
from derive.notation.nodes import Labels, call, name, node, number

__all__ = ["Arranger", "call", "differences", "name", "node", "number"]

_SIGNS = {f.greater: ">", f.greater_equal: ">=", f.equal: "==", f.unequal: "!="}
_ROLES = {"constant": 1, "parameter": 1, "step": 3, "error": 3, "data": 6}


def differences(trees: Iterable[Node]) -> dict[frozenset[str], str]:
    """For each difference of two names, such as y - ŷ, say which was typed first."""
    first: dict[frozenset[str], str] = {}
    for part in (part for tree in trees for part in tree.walk()):
        if part.kind == "+" and [arg.kind for arg in part.args] == ["name", "neg"]:
            a, b = part.args[0].text, part.args[1].args[0].text
            first.setdefault(frozenset((a, b)), a)
    return first


@dataclass(frozen=True)
class Arranger:
    """Builds trees.

    Attributes:
        first: The name to put first in a difference of two.
        lengths: How to write the length of an axis whose name means something else.
        labels: The columns of labels, which are written as in p[g].
    """

    first: dict[frozenset[str], str]
    lengths: dict[str, Node]
    labels: Labels

    def tree(self, expr: Expr) -> Node:
        if isinstance(expr, op.sum) and expr.args == (1,):
            return _chain([self._length(axis) for axis in expr.shapes[0]])
        if found := op.recognised(expr):
            return self._call(expr, *found)
        if expr.is_Add:
            scale, rest = self._oriented(expr)
            if scale == 1 or (scale == -1 and not self._typed_first(expr)):
                return self._sum(expr)
            if scale.q > 1:  # One fraction, with its numerator multiplied out.
                return node("/", self._sum(expr * scale.q), number(scale.q))
            return self._product(scale, [rest])
        if expr.is_Mul or expr.is_Rational or _is_divisor(expr):
            scale, factors = expr.as_coeff_mul()
            return self._product(scale, list(factors))
        if expr.is_Pow:
            root = sympy.sqrt(expr.base)
            if (2 * expr.exp).is_odd and op.recognised(root):  # A power of a norm.
                return node("**", self.tree(root), self.tree(2 * expr.exp))
            if expr.exp == sympy.S.Half:
                return call("sqrt", self.tree(expr.base))
            return node("**", self.tree(expr.base), self.tree(expr.exp))
        if isinstance(expr, f.Pointwise):
            return self._function(expr)
        return name(str(expr))

    def _typed_first(self, expr: Expr) -> str | None:
        return self.first.get(frozenset(str(t.as_coeff_Mul()[1]) for t in expr.args))

    def _has_no_order(self, expr: Expr) -> bool:
        signs = {term.could_extract_minus_sign() for term in expr.args}
        usual = self._typed_first(expr) or expr.as_coeff_Add()[0]
        return len(signs) == 2 and not usual

    def _oriented(self, expr: Expr) -> tuple[Expr, Expr]:
        """Write a sum as a number times a sum that starts as a reader expects."""
        scale, rest = expr.primitive()
        if any(term.as_coeff_Mul()[0].q != scale.q for term in expr.args):
            scale, rest = sympy.S.One, expr  # The denominator is not common.
        terms = [term.as_coeff_Mul() for term in rest.args]
        typed = self._typed_first(expr)
        lead = [c for c, term in terms if str(term) == typed or term == 1]
        if lead and [abs(c) for c, _ in terms] == [1, 1]:
            flip = lead[0] < 0
        else:
            flip = all(c < 0 for c, _ in terms)
        return (-scale, -rest) if flip else (scale, rest)

    def _sum(self, expr: Expr) -> Node:
        if isinstance(1 - expr, f.step):
            return self.tree(f.step(-(1 - expr).args[0]))
        terms = expr.as_ordered_terms()
        if (
            len(terms) == 2
            and terms[1].is_Rational
            and (terms[1] == 1 or terms[1].q > 1)
        ):
            terms.reverse()
        lead = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        terms.remove(lead)
        trees = [self.tree(term) for term in (lead, *terms)]
        if expr.has(Tensor):  # The operands of a product may have given up a sign.
            trees.sort(key=lambda tree: tree.kind == "neg")
        return node("+", *trees)

    def _product(self, scale: Expr, factors: list[Expr]) -> Node:
        sides: tuple[list[tuple[Any, Node]], ...] = ([], [])
        free = None  # A difference that has no usual order, and can take the sign.
        for factor in factors:
            below = _is_divisor(factor)
            base, exponent = factor.as_base_exp()
            exponent = -exponent if below else exponent
            if base.is_Add and exponent.is_Integer:
                content, base = self._oriented(base)
                scale *= content ** (-exponent if below else exponent)
                tree = self._sum(base)
                if exponent == 1 and not below and self._has_no_order(base):
                    free = tree, self._sum(-base)
                tree = tree if exponent == 1 else node("**", tree, number(exponent))
            else:
                tree = self.tree(base**exponent)
                if tree.kind == "neg":
                    scale, tree = -scale, tree.args[0]
            sides[below].append((_rank(base if exponent.is_Rational else factor), tree))
        top, bottom = ([t for _, t in sorted(s, key=lambda x: x[0])] for s in sides)
        if free and scale < 0:
            top, scale = [free[1] if t is free[0] else t for t in top], -scale
        if abs(scale.p) != 1 or not top:
            top.insert(0, number(abs(scale.p)))
        if scale.q != 1:
            bottom.insert(0, number(scale.q))
        result = _chain(top)
        result = node("/", result, _chain(bottom)) if bottom else result
        return node("neg", result) if scale < 0 else result

    def _call(self, expr: Expr, spelling: str, operands: Sequence[Value]) -> Node:
        args, negative = [], False
        for a in operands:
            signed = self._oriented(a.expr)[0] if a.expr.is_Add else 1
            linear = isinstance(expr, Tensor) and expr.entry.linear
            turn = linear and signed < 0
            tree = self._in_full(Value(-a.expr, a.axes) if turn else a)
            if linear and tree.kind == "neg":
                tree, turn = tree.args[0], not turn
            args.append(tree)
            negative ^= bool(turn)
        tree = call(spelling, *args)
        if not spelling.isidentifier():
            tree = self._matrix_product(operands, *args)
        elif op.BY_SPELLING.get(spelling) is op.transpose:
            tree = node("T", *args)
        return node("neg", tree) if negative else tree

    def _matrix_product(self, operands: Sequence[Value], a: Node, b: Node) -> Node:
        left, right = operands
        if (indexed := self.labels.indexed(node("@", a, b))).kind == "index":
            return indexed
        if len(left.axes) == 1 and len(right.axes) == 2:
            return node("@", node("T", b), a)
        if len(left.axes) == 1 and b.kind == "@":
            a = node("T", a)
        return _flattened(a, b)

    def _in_full(self, a: Value) -> Node:
        """Write an operand with all its axes, though it may only broadcast to them."""
        if axes_of(a.expr) == a.axes:
            return self.tree(a.expr)
        ones = call("ones", self._length(a.axes[0]))
        if len(a.axes) == 2:
            return call("outer", ones, self._in_full(Value(a.expr, a.axes[1:])))
        return ones if a.expr == 1 else node("*", self.tree(a.expr), ones)

    def _length(self, axis: str | int) -> Node:
        if isinstance(axis, int):
            return number(axis)
        return self.lengths.get(axis) or name(axis)

    def _function(self, expr: Expr) -> Node:
        u = expr.args[0]
        if isinstance(expr, f.decimal) and u.is_Rational:
            return number(float(Fraction(u))) if u > 0 else self.tree(-f.decimal(-u))
        if isinstance(expr, f.times | f.finite):
            return self.tree(sympy.Mul(*expr.args))
        if expr.entry.parity and u.is_Add and self._oriented(u)[0] < 0:
            turned = call(expr.func.__name__, self.tree(-u))
            return turned if expr.entry.parity > 0 else node("neg", turned)
        if isinstance(expr, f.series):
            return call("series", self.tree(u))
        if isinstance(expr, f.step):
            below = -sympy.Add(*(t for t in u.args if t.could_extract_minus_sign()))
            below = below if u.is_Add and below != -u else sympy.S.Zero
            return self._function(f.greater(u + below, below, evaluate=False))
        args = [self.tree(arg) for arg in expr.args]
        if expr.func in _SIGNS:
            sign = _SIGNS[expr.func]
            if sign[0] == ">" and u.is_Atom and (u.is_Number or expr.args[1].args):
                return node(sign.replace(">", "<"), *reversed(args))
            return node(sign, *args)
        if isinstance(expr, f.maximum | f.minimum) and u.is_Number:
            args.reverse()
        return call(expr.func.__name__, *args)


def _flattened(a: Node, b: Node) -> Node:
    """Write A·(B·x) as A·B·x."""
    if b.kind != "@":
        return node("@", a, b)
    return node("@", _flattened(a, b.args[0]), b.args[1])


def _is_divisor(expr: Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.exp < 0)


def _chain(factors: list[Node]) -> Node:
    return reduce(lambda a, b: node("*", a, b), factors)


def _rank(base: Expr) -> tuple[int, int]:
    """Order factors as in 2·α·(y - ŷ)·ŷ·(1 - ŷ)·exp(z)·x."""
    if isinstance(base, Quantity):
        kind = 2 if base.name == "y" else _ROLES[base.role]
    elif base.is_Add:
        kind = 4 if base.as_coeff_Add()[0] else 2
    else:
        kind = 0 if base.is_Atom else 2 if isinstance(base, Tensor) else 5
    return len(axes_of(base)), kind
