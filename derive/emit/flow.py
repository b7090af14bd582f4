"""A kernel's stages → single operations on arrays, each computed once.

This is where shapes become concrete: rows are the last axis, and what only broadcasts
to its shape is filled out before a sum or a matrix product reads it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import sympy

from derive.calculus.kernels import Kernel, Output, each_output
from derive.calculus.ordering import Arithmetic, is_constant, ordered
from derive.calculus.stable import constant_value
from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    is_active,
    subexpressions,
    widest,
)

_WITH_FLOATS = ("+", "-", "*", "/", "max")


@dataclass(eq=False)
class Node:
    """One operation.

    Attributes:
        op: An operator, the name of a function of the table, or one of:
            "argument"; "number" and "numbers", held in `value`;
            "column", which gives a row axis of length 1 to what has none;
            "size" of axis `value`; "ones" of some sizes; "count", the total weight;
            "@", "outer", "T", "sum", and "largest" and "excess" along the first axis;
            "total": the sum over rows of the outer product of its two arguments.
        rows: It has a row axis, after `axes`.
        name: What to call it, if it deserves a line of its own.
    """

    op: str
    args: tuple["Node", ...] = ()
    axes: Shape = ()
    rows: bool = False
    value: object = None
    name: str = ""

    @property
    def is_boolean(self) -> bool:
        return f.TABLE.get(self.op) in f.CONDITIONS


class Flow:
    """The operations of one kernel, each after those that it reads.

    Attributes:
        inputs: What the kernel is called with: its arguments, and for sums the weight.
    """

    def __init__(
        self,
        kernel: Kernel,
        arguments: Sequence[Quantity],
        hints: Mapping[Expr, str],
        *,
        summed: bool,
    ) -> None:
        self.kernel = kernel
        self.nodes: list[Node] = []
        self._interned: dict[tuple[object, ...], Node] = {}
        self._values: dict[Expr, Node] = {}
        self._softmaxes: dict[Expr, tuple[Node, Node]] = {}
        self._sigmoids = _through_one_exp(kernel)
        self.arguments = [self._argument(symbol) for symbol in arguments]
        self.directions = [self._argument(symbol) for symbol in kernel.directions]
        self.weight = self._node("argument", rows=True, value="weight")
        self.weight.name = "weight"
        for stage in kernel.stages:
            node = self._values[stage.symbol] = self.value(stage.expr, stage.symbol)
            node.name = node.name or stage.name
        for expr, name in hints.items():
            form = ordered(expr.xreplace(self._sigmoids))
            if not expr.has(Tensor) and (found := self._values.get(form)):
                found.name = found.name or name
        outputs = each_output((kernel.outputs, kernel.changes))
        self.outputs = {output: self._output(output) for output in outputs}
        self.inputs = self.arguments + [self.weight] * summed

    def _output(self, output: Output) -> Node:
        node = self._as_float(self.value(output.expr))
        if output.axes:
            node = self._filled(node, output.axes)
        return self._with_rows(node) if output.by_row else node

    def value(self, expr: Expr, symbol: Expr = None) -> Node:
        if isinstance(expr, Tensor):
            return self._tensor(expr, symbol)
        expr = self._exact_complements(expr.xreplace(self._sigmoids))
        return self._scalar(ordered(expr))

    def _node(
        self, op: str, *args: Node, axes: Shape = (), rows: bool, value: object = None
    ) -> Node:
        key = op, args, axes, value
        if key not in self._interned:
            self._interned[key] = Node(op, args, axes, rows, value)
            self.nodes.append(self._interned[key])
        return self._interned[key]

    def _argument(self, symbol: Quantity) -> Node:
        node = self._node("argument", axes=symbol.axes, rows=symbol.rows, value=symbol)
        node.name, self._values[symbol] = symbol.name, node
        return node

    def _number(self, value: float) -> Node:
        return self._node("number", rows=False, value=value)

    def _scalar(self, expr: Expr) -> Node:
        if expr not in self._values:
            if is_constant(expr):
                node = self._number(constant_value(expr))
            elif isinstance(expr, f.series):
                numbers = tuple(map(constant_value, expr.args[1:]))
                table = self._node("numbers", rows=False, value=numbers)
                node = self._pointwise("series", self._scalar(expr.args[0]), table)
            else:
                op = expr.sign if isinstance(expr, Arithmetic) else expr.func.__name__
                node = self._pointwise(op, *map(self._scalar, expr.args))
            self._values[expr] = node
        return self._values[expr]

    def _pointwise(self, op: str, *args: Node) -> Node:
        # NumPy adds two booleans with `or`, and takes their exp in half precision.
        if not (op in _WITH_FLOATS and not all(arg.is_boolean for arg in args)):
            kept = args[:1] if op == "where" else ()
            args = (*kept, *map(self._as_float, args[len(kept) :]))
        rows = any(arg.rows for arg in args)
        if cheaper := self._cheaper(op, *args):
            return cheaper
        if rows:
            args = tuple(map(self._with_rows, args))
        return self._node(op, *args, axes=widest(arg.axes for arg in args), rows=rows)

    def _cheaper(self, op: str, first: Node, *others: Node) -> Node | None:
        """Move a change of sign from every row onto one number, which is exact."""
        if op == "*" and first.op == "neg" and first.rows and not others[0].rows:
            return self._pointwise("*", self._pointwise("neg", *others), *first.args)
        if op == "neg" and first.op == "number":
            return self._number(-cast(float, first.value))
        if op in ("abs", "neg") and first.op == "*" and first.args[0].op == "number":
            scale, rest = cast(float, first.args[0].value), first.args[1]
            if op == "neg":
                return self._pointwise("*", self._number(-scale), rest)
            if rest.is_boolean:
                return self._pointwise("*", self._number(abs(scale)), rest)
            return self._pointwise(
                "*", self._number(abs(scale)), self._pointwise("abs", rest)
            )
        return None

    def _as_float(self, node: Node) -> Node:
        return (
            self._pointwise("*", self._number(1.0), node) if node.is_boolean else node
        )

    def _with_rows(self, node: Node) -> Node:
        if node.rows or not node.axes:
            return node
        return self._node("column", node, axes=node.axes, rows=True)

    def _filled(self, node: Node, axes: Shape) -> Node:
        if node.axes == axes:
            return self._as_float(node)
        ones = self._node("ones", *map(self._size, axes), axes=axes, rows=False)
        return ones if node.value == 1 else self._pointwise("*", ones, node)

    def _size(self, axis: str | int) -> Node:
        owner = next(node for node in self.arguments if axis in node.axes)
        return self._node("size", owner, rows=False, value=owner.axes.index(axis))

    def _tensor(self, expr: Tensor, symbol: Expr) -> Node:
        operands = zip(expr.args, expr.shapes, strict=True)
        args = [self._filled(self.value(arg), axes) for arg, axes in operands]
        if expr.operation == "total":
            return self._total(*args)
        if "log" in expr.operation:
            return self._softmax(expr.operation, args[0], symbol)
        rows = any(arg.rows for arg in args)
        return self._node(expr.operation, *args, axes=expr.axes, rows=rows)

    def _total(self, a: Node, b: Node) -> Node:
        def total(first: Node, second: Node) -> Node:
            return self._node(
                "total", first, second, axes=first.axes + second.axes, rows=False
            )

        if a.rows and b.rows:
            if a.axes and not b.axes:
                a, b = b, a
            # Weigh the derivative: the data is wider, and may be sparse.
            if b.axes and a.axes and a.op == "argument":
                return total(a, self._pointwise("*", b, self.weight))
            return total(self._pointwise("*", a, self.weight), b)
        if not (a.rows or b.rows):
            a = self._pointwise("*", a, self._node("count", self.weight, rows=False))
        a, b = (self._summed(node) if node.rows else node for node in (a, b))
        if a.axes and b.axes:
            return self._node("outer", a, b, axes=a.axes + b.axes, rows=False)
        return a if b.value == 1 else b if a.value == 1 else self._pointwise("*", a, b)

    def _summed(self, node: Node) -> Node:
        """Total one quantity, leaving to the product what it can do for nothing."""
        if node.op == "*" and node.args[0].op == "number":
            return self._pointwise("*", node.args[0], self._summed(node.args[1]))
        factors = self.weight, node
        if node.op == "**" and node.args[1].value == 2 and not node.axes:
            factors = self._pointwise("*", node.args[0], self.weight), node.args[0]
        return self._node("total", *factors, axes=node.axes, rows=False)

    def _softmax(self, operation: str, scores: Node, symbol: Expr) -> Node:
        """Work from the largest score down, so that a sure class keeps its digits."""
        largest = self._node("largest", scores, rows=scores.rows)
        shifted = self._pointwise("-", scores, largest)
        shares = self._pointwise("exp", shifted)
        rest = self._node("excess", shares, rows=scores.rows)
        for node, name in ((shifted, "shifted"), (shares, "shares"), (rest, "rest")):
            node.name = node.name or name
        level = self._pointwise("log1p", rest)
        if operation == "logsumexp":
            return self._pointwise("+", largest, level)
        self._softmaxes[f.exp(symbol)] = shares, rest
        self._values[f.exp(symbol)] = self._over_whole(shares, rest)
        return self._pointwise("-", shifted, level)

    def _over_whole(self, node: Node, rest: Node) -> Node:
        return self._pointwise("/", node, self._pointwise("+", self._number(1.0), rest))

    def _exact_complements(self, expr: Expr) -> Expr:
        """Take softmax - y as (shares - y - y*rest)/(1 + rest), exact where y is 1."""
        if not (expr.args and self._softmaxes):
            return expr
        active = [term for term in expr.args if is_active(term)]
        scale, softmax = sympy.Add(*active).as_coeff_Mul()
        if not (expr.is_Add and softmax in self._softmaxes):
            return expr.func(*map(self._exact_complements, expr.args))
        shares, rest = self._softmaxes[softmax]
        target = self.value(softmax - expr / scale)
        gap = self._pointwise("-", shares, target)
        gap = self._pointwise("-", gap, self._pointwise("*", target, rest))
        node = self._over_whole(gap, rest)
        stand_in = Quantity(
            f"gap {len(self.nodes)}", axes=node.axes, rows=node.rows, active=True
        )
        self._values[stand_in] = node
        return scale * stand_in


class Step(Flow):
    """`sums` for a single row, which then has no axis.

    Sums are linear in the weight, so with the rate taken into it they are the step.
    """

    @property
    def changes(self) -> list[tuple[Node, str, Node]]:
        """Each parameter, with "+" or "-" and what that takes."""
        _, *steps = each_output(self.kernel.outputs)
        pairs = zip(self.arguments, map(self.outputs.__getitem__, steps), strict=False)
        return [
            (each, "+", step.args[0]) if step.op == "neg" else (each, "-", step)
            for each, step in pairs
        ]

    def _node(
        self, op: str, *args: Node, axes: Shape = (), rows: bool, value: object = None
    ) -> Node:
        # Only the data remember that they differ from row to row.
        rows = rows and op == "argument"
        return super()._node(op, *args, axes=axes, rows=rows, value=value)

    def _with_rows(self, node: Node) -> Node:
        return node

    def _total(self, a: Node, b: Node) -> Node:
        a, b = (self._pointwise("*", a, self.weight), b) if not a.axes else (a, b)
        if b.axes and a.axes:
            a = self._pointwise("*", a, self.weight)
            return self._node("outer", a, b, axes=a.axes + b.axes, rows=False)
        if a.axes:
            a, b = self._pointwise("*", b, self.weight), a
        return self._pointwise("*", a, b)

    def _pointwise(self, op: str, *args: Node) -> Node:
        """Multiply numbers together first, so that a vector is scaled only once."""
        if op == "*":
            a, b = sorted(args, key=lambda arg: (len(arg.axes), arg.op != "number"))
            if a.value == 1 and not b.is_boolean:
                return b
            if a.op == "number" and b.axes and b.op == "*" and not b.args[0].axes:
                factor = self._pointwise("*", a, b.args[0])
                return super()._pointwise("*", factor, b.args[1])
        return super()._pointwise(op, *args)


def _through_one_exp(kernel: Kernel) -> dict[Expr, Expr]:
    """Take sigmoid(u) from exp(-|u|), where -u or a softplus needs that as well."""
    stages = [stage.expr for stage in kernel.stages]
    terms = [part for expr in stages for part in subexpressions(expr)]
    parts = {part for part in terms if isinstance(part, f.sigmoid | f.softplus)}
    forms = {}
    for part in parts:
        [u] = part.args
        others = {f.sigmoid(-u), f.softplus(u), f.softplus(-u)}
        paired = {part, f.sigmoid(-u)}.isdisjoint(stages) and all(
            (part in term.args) == (f.sigmoid(-u) in term.args) for term in terms
        )
        if isinstance(part, f.sigmoid) and others & parts and not paired:
            tail = f.exp(-f.absolute(u))
            flipped = u.could_extract_minus_sign()
            rises = f.greater(0, -u) if flipped else f.greater(u, 0)
            if f.absolute(u) not in (u, -u):
                forms[part] = f.maximum(tail, rises) / (1 + tail)
    return forms
