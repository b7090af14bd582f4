"""A kernel's stages → single operations on arrays.

This is where shapes become concrete. A pointwise expression is taken in the order
in which its accuracy was measured, and nothing here rewrites it.
"""

from collections.abc import Sequence

import sympy

from derive.calculus.kernels import Output, each_output
from derive.calculus.ordering import Arithmetic, is_constant, ordered
from derive.calculus.stable import constant_value
from derive.emit.forms import Listed
from derive.emit.nodes import Node, Nodes
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    is_active,
    subexpressions,
)

# The operations whose code depends on the layout of rows, so that the table has none.
_CORE = {op.matmul: "@", op.outer: "outer", op.transpose: "T", op.sum: "sum"}


class Flow(Nodes):
    """The operations of one kernel.

    Attributes:
        inputs: What the kernel is called with: its arguments, and for sums the weight.
        constants: What each number is exactly, by its size.
    """

    def __init__(
        self, listed: Listed, arguments: Sequence[Quantity], *, summed: bool = False
    ) -> None:
        super().__init__(arguments)
        self.kernel = kernel = listed.kernel
        self.directions = [self._argument(symbol) for symbol in kernel.directions]
        self.constants: dict[float, Expr] = {}
        self._values = {node.value: node for node in self.nodes}
        self._softmaxes: dict[Expr, tuple[Node, Node]] = {}
        self.weight = self._node("argument", rows=True, value="weight")
        self.weight.name = "weight"
        self.inputs = self.arguments + [self.weight] * summed
        # The functions that have no code of their own, by what they are computed as.
        self._functions = {
            ordered(part): part
            for stage in kernel.stages
            for part in subexpressions(stage.expr)
            if isinstance(part, f.Pointwise)
            and not (part.entry.array or part.entry.exact or is_constant(part))
            and part.entry.cost
        }
        for stage in kernel.stages:
            node = self._values[stage.symbol] = self._value(stage.expr, stage.symbol)
            node.name = node.name or stage.name
            node.textbook = node.textbook or listed.textbook.get(stage.symbol, "")
            node.slope = node.slope or self._ends(kernel.links.get(stage.symbol, ()))
        for expr, name in listed.hints.items():
            if not expr.has(Tensor) and (found := self._values.get(ordered(expr))):
                found.textbook += "" if found.name else listed.textbook.get(expr, "")
                found.name = found.name or name
        outputs = each_output((kernel.outputs, kernel.changes))
        self.outputs = {output: self._output(output) for output in outputs}

    def _ends(self, link: Sequence[Quantity]) -> tuple[Node | str, ...]:
        """Return of what a first derivative is, and by what, if both are here."""
        ends = [q.name if q.role == "error" else self._values.get(q) for q in link]
        return tuple(filter(None, ends)) if len(ends) == 2 and all(ends) else ()

    def _output(self, output: Output) -> Node:
        node = self._as_float(self._value(output.expr))
        if output.axes:
            node = self._filled(node, output.axes)
        return self._by_row(node, node.axes) if output.by_row else node

    def _value(self, expr: Expr, symbol: Expr = None) -> Node:
        if isinstance(expr, Tensor):
            return self._tensor(expr, symbol)
        return self._scalar(ordered(self._exact_complements(expr)))

    def _scalar(self, expr: Expr) -> Node:
        if expr not in self._values:
            function = self._functions.get(expr)
            node = self._function(function) if function else self._operation(expr)
            self._values[expr] = node
        return self._values[expr]

    def _function(self, function: f.Pointwise) -> Node:
        args = tuple(self._scalar(ordered(arg)) for arg in function.args)
        node = self._operation(ordered(function))
        node.means = type(function).__name__, args
        return node

    def _operation(self, expr: Expr) -> Node:
        if is_constant(expr):
            self.constants[abs(constant_value(expr))] = expr
            return self._number(constant_value(expr))
        if isinstance(expr, f.series):
            numbers = tuple(map(constant_value, expr.args[1:]))
            table = self._node("numbers", rows=False, value=numbers)
            return self._pointwise("series", self._scalar(expr.args[0]), table)
        name = expr.sign if isinstance(expr, Arithmetic) else expr.func.__name__
        return self._pointwise(name, *map(self._scalar, expr.args))

    def _tensor(self, expr: Tensor, symbol: Expr) -> Node:
        operands = zip(expr.args, expr.shapes, strict=True)
        args = [self._filled(self._value(arg), axes) for arg, axes in operands]
        if isinstance(expr, op.total):
            return self._total(*args)
        if isinstance(expr, op.logsumexp | op.log_softmax):
            return self._softmax(expr, args[0], symbol)
        axes, rows = expr.axes, any(arg.rows for arg in args)
        if expr.entry.code:
            return self._node("stacked", *args, axes=axes, rows=rows, value=expr.entry)
        return self._node(_CORE[op.TABLE[expr.entry.name]], *args, axes=axes, rows=rows)

    def _total(self, a: Node, b: Node) -> Node:
        if a.rows and b.rows:
            return self._over_rows(*((b, a) if a.axes and not b.axes else (a, b)))
        if not (a.rows or b.rows):
            a = self._for_every_row(a)
        a, b = (self._summed(node) if node.rows else node for node in (a, b))
        if a.axes and b.axes:
            return self._node("outer", a, b, axes=a.axes + b.axes, rows=False)
        if a.is_number(1) or b.is_number(1):
            return a if b.is_number(1) else b
        return self._pointwise("*", a, b)

    def _over_rows(self, a: Node, b: Node) -> Node:
        # Weigh the derivative: the data is wider, and may be sparse.
        if a.axes and a.op == "argument":
            b = self._pointwise("*", b, self.weight)
        else:
            a = self._pointwise("*", a, self.weight)
        return self._node("total", a, b, axes=a.axes + b.axes, rows=False)

    def _for_every_row(self, node: Node) -> Node:
        return self._pointwise("*", node, self._node("count", self.weight, rows=False))

    def _summed(self, node: Node) -> Node:
        """Total one quantity, leaving to the product what it can do for nothing."""
        if node.op == "*" and node.args[0].op == "number":
            return self._pointwise("*", node.args[0], self._summed(node.args[1]))
        if node.op == "**" and node.args[1].is_number(2) and not node.axes:
            return self._over_rows(node.args[0], node.args[0])
        return self._node("total", self.weight, node, axes=node.axes, rows=False)

    def _softmax(self, expr: Tensor, scores: Node, symbol: Expr) -> Node:
        """Work from the largest score down, so that a sure class keeps its digits."""
        others = scores.axes[1:]
        largest = self._node("largest", scores, axes=others, rows=scores.rows)
        shifted = self._pointwise("-", scores, largest)
        shares = self._pointwise("exp", shifted)
        rest = self._node("excess", shares, axes=others, rows=scores.rows)
        for node, name in ((shifted, "shifted"), (shares, "shares"), (rest, "rest")):
            node.name = node.name or name
        rest.textbook = "sum(shares) - 1"
        level = self._pointwise("log1p", rest)
        if isinstance(expr, op.logsumexp):
            return self._pointwise("+", largest, level)
        self._softmaxes[f.exp(symbol)] = shares, rest
        self._values[f.exp(symbol)] = softmax = self._over_whole(shares, rest)
        softmax.means = "softmax", (scores,)
        return self._pointwise("-", shifted, level)

    def _over_whole(self, node: Node, rest: Node) -> Node:
        return self._pointwise("/", node, self._pointwise("+", self._number(1.0), rest))

    def _exact_complements(self, expr: Expr) -> Expr:
        """Take softmax - y as (shares - y - y*rest)/(1 + rest), exact where y is 1.

        This is part of the code of softmax, which is not pointwise.
        """
        if not (expr.args and self._softmaxes):
            return expr
        active = [term for term in expr.args if is_active(term)]
        scale, softmax = sympy.Add(*active).as_coeff_Mul()
        if not (expr.is_Add and softmax in self._softmaxes):
            return expr.func(*map(self._exact_complements, expr.args))
        shares, rest = self._softmaxes[softmax]
        target = self._value(softmax - expr / scale)
        gap = self._pointwise("-", shares, target)
        gap = self._pointwise("-", gap, self._pointwise("*", target, rest))
        node = self._over_whole(gap, rest)
        stand_in = Quantity(
            f"gap {len(self.nodes)}", axes=node.axes, rows=node.rows, active=True
        )
        self._values[stand_in] = node
        return scale * stand_in
