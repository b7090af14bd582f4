"""`sums` for a single row, as the step of descent that the row gives."""

from derive.calculus.kernels import each_output
from derive.emit.flow import Flow
from derive.emit.nodes import Node
from derive.language.quantities import Shape


class Step(Flow):
    """Sums are linear in the weight, so with the rate taken into it they are the step.

    A single row has no axis.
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

    def _by_row(self, node: Node, axes: Shape) -> Node:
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
            if a.is_number(1) and not b.is_boolean:
                return b
            if a.op == "number" and b.axes and b.op == "*" and not b.args[0].axes:
                factor = self._pointwise("*", a, b.args[0])
                return super()._pointwise("*", factor, b.args[1])
        return super()._pointwise(op, *args)
