"""Operations on arrays whose first axis is the rows, as users hold their data."""

from collections.abc import Iterable, Sequence

from derive.calculus.kernels import Output
from derive.emit.flow import Flow
from derive.emit.formatters import for_arrays, subscripts
from derive.emit.forms import Listed
from derive.emit.nodes import Node
from derive.emit.statements import Expression, call, code
from derive.language import functions as f
from derive.language.declarations import Variable
from derive.language.quantities import Expr, Shape

# NumPy has these, but a trainer writes them out, which is faster.
IN_NUMPY = {f.softplus: "np.logaddexp(0, {})", f.logaddexp: "np.logaddexp({}, {})"}
_MIRRORED = {"greater": "{1} < {0}", "greater_equal": "{1} <= {0}"}


class RowsFirst(Flow):
    """A total over the rows is here a mean, and a function stays a call.

    It has some operations of its own: "call" of the function `value`; "mean" and
    "count" of the rows; "repeated" for each row; and for a column of labels, which
    holds each row's position along an axis, "one_hot", "picked" and "binned".
    """

    def __init__(self, listed: Listed, variables: Sequence[Variable]) -> None:
        self._labels = {each.symbol for each in variables if each.index}
        super().__init__(listed, [each.symbol for each in variables])

    def _output(self, output: Output) -> Node:
        node = super()._output(output)
        if output.by_row and not node.rows and any(a.rows for a in self.arguments):
            return self._node(
                "repeated", node, self._count(), axes=node.axes, rows=True
            )
        return node

    def _scalar(self, expr: Expr) -> Node:
        node = super()._scalar(expr)
        if expr in self._labels:
            size = self._size(node.axes[0])
            return self._node("one_hot", node, size, axes=node.axes, rows=True)
        return node

    def _owners(self) -> Iterable[Node]:
        return (node for node in self.arguments if node.value not in self._labels)

    def _place(self, owner: Node, axis: str | int) -> int:
        return owner.axes.index(axis) + owner.rows

    def _count(self) -> Node:
        *_, column = (node for node in self.arguments if node.rows)
        return self._node("count", column, rows=False)

    def _function(self, function: f.Pointwise) -> Node:
        if type(function) not in IN_NUMPY and any(a.is_Number for a in function.args):
            return super()._function(function)  # An order chooses the formula.
        args = [self._as_float(self._value(arg)) for arg in function.args]
        axes, rows = max((a.axes for a in args), key=len), any(a.rows for a in args)
        args = [self._by_row(arg, axes) for arg in args]
        name = type(function).__name__
        node = self._node("call", *args, axes=axes, rows=rows, value=f.TABLE[name])
        node.means = name, tuple(args)
        return node

    def _by_row(self, node: Node, axes: Shape) -> Node:
        if not node.rows or len(node.axes) == len(axes):
            return node
        return self._node("column", node, axes=axes, rows=True)

    def _node(
        self, op: str, *args: Node, axes: Shape = (), rows: bool, value: object = None
    ) -> Node:
        if op == "@" and "one_hot" in (args[0].op, args[1].op):
            first = args[0].op == "one_hot"
            labels, source = args if first else args[::-1]
            if not source.rows:
                if len(source.axes) == 2 and not first:
                    source = self._node("T", source, axes=source.axes[::-1], rows=False)
                op, args = "picked", (source, labels.args[0])
        return super()._node(op, *args, axes=axes, rows=rows, value=value)

    def _over_rows(self, a: Node, b: Node) -> Node:
        axes = a.axes + b.axes
        if not axes:
            return self._summed(self._pointwise("*", a, b))
        if b.op == "one_hot":
            total = self._node("binned", *b.args, a, axes=b.axes + a.axes, rows=False)
            total = self._node("T", total, axes=axes, rows=False) if a.axes else total
        elif a.op == "one_hot":
            total = self._node("binned", *a.args, b, axes=axes, rows=False)
        else:
            total = self._node("total", a, b, axes=axes, rows=False)
        return self._pointwise("/", total, self._count())

    def _for_every_row(self, node: Node) -> Node:
        return node

    def _summed(self, node: Node) -> Node:
        return self._node("mean", node, axes=node.axes, rows=False)


def for_rows_first(node: Node, *args: Expression) -> Expression:
    """The formatter for these operations."""
    op = node.op
    if op == "*" and node.args[0].is_number(1):  # It turns a truth into a number.
        return code("1.0 * {}", args[1])
    if op in _MIRRORED and node.args[0].op == "number":
        return code(_MIRRORED[op], *args)
    if op == "call" and node.value in IN_NUMPY:
        return code(IN_NUMPY[node.value], *args)
    if op == "call":
        return call(node.value.__name__, *args)
    if op == "stacked":
        return code(node.value.code, *args)
    template = node.args and _template(node, *node.args)
    return code(template, *args) if template else for_arrays(node, *args)


def _template(node: Node, first: Node, *others: Node) -> str | None:
    rank, op = len(first.axes), node.op
    if op in ("@", "outer", "total"):
        return _product(node, first, *others)
    if op == "binned":
        vectors = others[1].axes
        return "_by_label({}, {}, {})" if vectors else "np.bincount({0}, {2}, {1})"
    templates = {
        "column": "{}[:" + ", None" * (len(node.axes) - rank) + "]",
        "size": "len({})" if node.value == 0 else None,
        "count": "len({})",
        "mean": "{}.mean(axis=0)" if rank else "{}.mean()",
        "repeated": "np.array([{}] * {})",
        "one_hot": "np.eye({1})[{0}]",
        "picked": "{}[{}]",
        "sum": "{}.sum()",
    }
    if first.rows:
        templates |= {
            "sum": "{}.sum(axis=(1, 2))" if rank == 2 else "{}.sum(axis=1)",
            "T": "{}.swapaxes(1, 2)",
            "largest": "{}.max(axis=1)",
            "excess": "excess({}.swapaxes(0, 1))" if rank == 2 else "excess({}.T)",
        }
    return templates.get(op)


def _product(node: Node, first: Node, second: Node) -> str:
    ranks = len(first.axes), len(second.axes)
    if node.op == "total":
        return {(0, 1): "{} @ {}", (1, 1): "{}.T @ {}"}.get(
            ranks, "np.tensordot({}, {}, 1)"
        )
    if node.op == "outer" and not node.rows:
        return "np.outer({}, {})"
    if node.op == "@" and second.rows and ranks[1] == 1 and not first.rows:
        return "{1} @ {0}.T" if ranks[0] == 2 else "{1} @ {0}"
    if node.op == "@" and (not second.rows or ranks == (2, 2)):
        return "{} @ {}"
    if node.op == "@" and ranks == (1, 1):
        return "np.vecdot({}, {})"
    return 'np.einsum("...{},...{}->...{}", {{}}, {{}})'.format(*subscripts(node))
