"""Single operations on arrays, each of which is computed once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from derive.language import functions as f
from derive.language.quantities import Quantity, Shape, widest

# These are cheap enough to be written out wherever they are read.
FREE = ("argument", "number", "numbers", "column", "size")
_WITH_FLOATS = ("+", "-", "*", "/", "max")


@dataclass(eq=False)
class Node:
    """One operation.

    Attributes:
        op: An operator, the name of a function of the table, or one of:
            "argument"; "number" and "numbers", held in `value`;
            "column", which lets its argument broadcast against values by row;
            "size" of axis `value`, or as a whole number;
            "ones" of some sizes; "count", the total weight;
            "@", "outer", "T", "sum", and "largest" and "excess" along the first axis;
            "total": the sum over rows of the outer product of its two arguments;
            "stacked": the entry `value` of the table of tensor operations.
        rows: It has a row axis, besides `axes`.
        name: What to call it, if it deserves a line of its own.
        means: The function and the arguments whose value it is, if it took several
            operations to compute, as a sigmoid does.
        textbook: Its usual formula, if it is computed in another way.
        slope: If it is a first derivative, of what and by what. The error is "E".
    """

    op: str
    args: tuple["Node", ...] = ()
    axes: Shape = ()
    rows: bool = False
    value: Any = None
    name: str = ""
    means: tuple[str, tuple["Node", ...]] | None = None
    textbook: str = ""
    slope: tuple["Node | str", ...] = ()

    @property
    def is_boolean(self) -> bool:
        return f.TABLE.get(self.op) in f.CONDITIONS

    @property
    def is_tail(self) -> bool:
        """It is exp(-|u|), which cannot overflow."""
        inner = self.args[0] if self.op == "exp" else self
        return inner is not self and inner.op == "neg" and inner.args[0].op == "abs"

    def is_number(self, number: float) -> bool:
        return self.op == "number" and self.value == number


class Nodes:
    """Collects operations, each after those that it reads. Rows are the last axis.

    Its simplifications only move signs and swap operands, which is exact in floats.
    """

    def __init__(self, arguments: Sequence[Quantity]) -> None:
        self.nodes: list[Node] = []
        self._interned: dict[tuple[object, ...], Node] = {}
        self.arguments = [self._argument(symbol) for symbol in arguments]

    def uses(self, results: Iterable[Node]) -> Counter[Node]:
        """Count how often each operation is read on the way to some results."""
        uses = Counter(results)
        for node in reversed(self.nodes):
            if uses[node]:
                # What a free operation reads is written out as often as that is.
                uses.update(node.args * (min(uses[node], 2) if node.op in FREE else 1))
        return uses

    def _node(
        self, op: str, *args: Node, axes: Shape = (), rows: bool, value: object = None
    ) -> Node:
        if op == "T" and args[0].op == "T":
            return args[0].args[0]
        key = op, args, axes, value
        if key not in self._interned:
            self._interned[key] = Node(op, args, axes, rows, value)
            self.nodes.append(self._interned[key])
        return self._interned[key]

    def _argument(self, symbol: Quantity) -> Node:
        node = self._node("argument", axes=symbol.axes, rows=symbol.rows, value=symbol)
        node.name = symbol.name
        return node

    def _number(self, value: float) -> Node:
        return self._node("number", rows=False, value=value)

    def _pointwise(self, op: str, *args: Node) -> Node:
        # NumPy adds two booleans with `or`, and takes their exp in half precision.
        if not (op in _WITH_FLOATS and not all(arg.is_boolean for arg in args)):
            kept = args[:1] if op == "where" else ()
            args = (*kept, *map(self._as_float, args[len(kept) :]))
        if cheaper := self._cheaper(op, *args):
            return cheaper
        if op == "+" and args[1].op == "@" and args[0].op == "argument":
            args = args[::-1]  # w @ x + b, as it is usually written
        rows, axes = any(arg.rows for arg in args), widest(arg.axes for arg in args)
        if rows:
            args = tuple(self._by_row(arg, axes) for arg in args)
        return self._node(op, *args, axes=axes, rows=rows)

    def _cheaper(self, op: str, first: Node, *others: Node) -> Node | None:
        """Move a change of sign from every row onto one number."""
        if op == "*" and first.op == "neg" and first.rows and not others[0].rows:
            return self._pointwise("*", self._pointwise("neg", *others), *first.args)
        if op == "neg" and first.op == "-" and not first.name:
            return self._pointwise("-", *first.args[::-1])
        if op == "neg" and first.op == "number":
            return self._number(-first.value)
        if op in ("abs", "neg") and first.op == "*" and first.args[0].op == "number":
            scale, rest = first.args[0].value, first.args[1]
            if op == "abs" and not rest.is_boolean:
                rest = self._pointwise("abs", rest)
            scale = -scale if op == "neg" else abs(scale)
            return self._pointwise("*", self._number(scale), rest)
        return None

    def _as_float(self, node: Node) -> Node:
        return (
            self._pointwise("*", self._number(1.0), node) if node.is_boolean else node
        )

    def _by_row(self, node: Node, axes: Shape) -> Node:
        """Let a value broadcast against one that has rows and these axes."""
        if node.rows or not node.axes:
            return node
        return self._node("column", node, axes=node.axes, rows=True)

    def _filled(self, node: Node, axes: Shape) -> Node:
        """Give its full shape to a value that may only broadcast to it."""
        if node.axes == axes:
            return self._as_float(node)
        ones = self._node("ones", *map(self._size, axes), axes=axes, rows=False)
        return ones if node.is_number(1) else self._pointwise("*", ones, node)

    def _size(self, axis: str | int) -> Node:
        for owner in self._owners():
            if axis in owner.axes:
                return self._node(
                    "size", owner, rows=False, value=self._place(owner, axis)
                )
        # No array has this axis, so it is a number or a constant.
        named = (node for node in self.arguments if node.name == axis)
        length = self._number(float(axis)) if isinstance(axis, int) else next(named)
        return self._node("size", length, rows=False)

    def _owners(self) -> Iterable[Node]:
        """List the arguments whose shapes tell the sizes of axes."""
        return self.arguments

    def _place(self, owner: Node, axis: str | int) -> int:
        return owner.axes.index(axis)
