"""A kernel's operations → loops for Numba, written as for one row.

A value without axes is a variable, and one with axes is a buffer that a loop fills.
The last axis has the index k and the one before it j, so broadcasting needs no code.
"""

import re
from collections.abc import Sequence
from math import inf

from derive.calculus.program import unused
from derive.emit.descent import OverRows, Stepping, scalar_code, whole_exponent
from derive.emit.flow import Flow, Node
from derive.emit.layout import Group, Piece, laid_out, literal, tuple_of
from derive.emit.listing import FREE, Code, binary
from derive.language.declarations import identifier
from derive.language.functions import TABLE, Entry
from derive.language.quantities import Shape

# Operations that are statements, and so need a name for their result.
_STATEMENTS = ("@", "T", "sum", "largest", "total", "count")


def compiled_code(entry: Entry) -> str:
    """Take a function's scalar code from `lanes`. An operator stays as it is."""
    code = scalar_code(entry).replace("special.", "special_")
    return re.sub(r"^(\w+\.)?(?=\w+\()", "lanes.", code)


class Loops(OverRows):
    """Statements for single operations. A subclass says what loop is around them."""

    reserved: tuple[str, ...] = ("lanes", "range", "min")
    rows_first = False

    def __init__(self, flow: Flow, tables: dict[object, str]) -> None:
        super().__init__(flow, tables)
        self._j, self._k = (unused(index, self._taken) for index in "jk")
        self._sizes: dict[str, str] = {}
        self._head: list[str] = []  # lines that set the sizes
        self._buffers: list[str] = []

    def _margin(self, node: Node) -> int:
        return 8 + 7 * max(len(each.axes) for each in (node, *node.args))

    def _name(self, node: Node) -> None:
        super()._name(node.args[0] if node.op == "column" else node)

    def _write(self, node: Node) -> None:
        if node.op == "column":
            return
        for arg in node.args:
            source = arg.args[0] if arg.op == "column" else arg
            # What has fewer axes than its reader is computed outside that one's loops.
            outside = len(arg.axes) < len(node.axes) or source.rows < node.rows
            if (outside and source.op not in FREE) or self._reads_whole(node):
                self._name(source)
        if node.op in _STATEMENTS:
            self._name(node)
            self._code[node] = Code("")
        else:
            super()._write(node)

    def _reads_whole(self, node: Node) -> bool:
        """Tell whether an operation takes its operands as buffers."""
        both = all(arg.axes for arg in node.args)
        return node.op in ("@", "T", "excess", "outer", "total") and both

    def _index(self, axes: Shape) -> str:
        return ("", f"[{self._k}]", f"[{self._j}, {self._k}]")[len(axes)]

    def _read(self, node: Node) -> Code:
        if node.op == "column":
            return self._read(node.args[0])
        if node in self.names:
            return Code(self.names[node] + self._index(node.axes))
        return self._code[node]

    def _template(self, node: Node) -> str:
        return compiled_code(TABLE[node.op].entry)

    def _expression(self, node: Node) -> Code:
        op, args = node.op, [self._read(arg) for arg in node.args]
        if op in ("ones", "size"):
            return Code("1.0")
        if op == "outer":
            return binary(Code(f"{self.names[node.args[0]]}[{self._j}]"), "*", args[1])
        if op == "excess":
            return Code(f"lanes.excess({self.names[node.args[0]]})")
        if op == "**" and (exponent := whole_exponent(node)):
            return Code(f"lanes.power({args[0].text}, {exponent})")
        if op in ("**", "sqrt"):
            name = "sqrt" if op == "sqrt" else "pow"
            return Code(f"lanes.{name}({', '.join(arg.text for arg in args)})")
        return super()._expression(node)

    def _size(self, axis: str | int) -> str:
        if isinstance(axis, int):
            return str(axis)
        if axis not in self._sizes:
            owner = next(node for node in self.flow.arguments if axis in node.axes)
            array = self._arguments()[self.flow.arguments.index(owner)]
            name = self._sizes[axis] = unused(f"n_{identifier(axis)}", self._taken)
            place = owner.axes.index(axis) + (owner.rows and self.rows_first)
            self._head.append(f"    {name} = {array}.shape[{place}]")
        return self._sizes[axis]

    def _allocate(self, name: str, maker: str, axes: Shape, *more: str) -> None:
        shape = tuple_of([*map(self._size, axes), *more])
        self._buffers.append(laid_out(Group(f"{name} = {maker}(", [shape]), 4))

    def _each(self, axes: Shape, statement: Piece, indent: int) -> list[str]:
        """Run a statement for each entry."""
        indices = (self._j, self._k)[2 - len(axes) :]
        loops = [
            f"{' ' * (indent + 4 * depth)}for {index} in range({self._size(axis)}):"
            for depth, (index, axis) in enumerate(zip(indices, axes, strict=True))
        ]
        return [*loops, laid_out(statement, indent + 4 * len(axes))]

    def _computed(self) -> list[Node]:
        named = (node for node in self.flow.nodes if node in self.names)
        return [node for node in named if node in self._code]

    def _statements(self, node: Node, indent: int) -> list[str]:
        name, first = self.names[node], node.args[0]
        if node.op == "T":
            return self._each((), f"{name} = {self.names[first]}.T", indent)
        if node.axes:
            maker = "lanes.tiles" if node.rows else "np.empty"
            self._allocate(name, maker, node.axes)
        if node.op == "@":
            return self._product(node, indent)
        if node.op in ("sum", "largest"):
            entry = self._read(first).text
            start = 0.0
            step: Piece = f"{name} += {entry}"
            if node.op == "largest":
                start, step = -inf, Group(f"{name} = lanes.maximum(", [name, entry])
            lines = self._each((), f"{name} = {literal(start)}", indent)
            return lines + self._each(first.axes, step, indent)
        assignment = f"{self._read(node).text} = {self._code[node].text}"
        return self._each(node.axes, assignment, indent)

    def _product(self, node: Node, indent: int) -> list[str]:
        a, b, out = (self.names[each] for each in (*node.args, node))
        ranks = [len(arg.axes) for arg in node.args]
        if ranks == [1, 1]:
            return self._each((), Group(f"{out} = lanes.dot(", [a, b]), indent)
        operands: Sequence[str] = [a, b, out]
        if ranks[1] == 2:
            row = self._index(node.axes[:-1])
            operands = [f"{b}.T", a + row, out + row]
        return self._each(node.axes[:-1], Group("lanes.apply(", operands), indent)


class CompiledDescent(Loops, Stepping):
    """Descent by row."""

    rows_first = True

    reserved = (*Loops.reserved, "enumerate")

    def _lines(self) -> list[str]:
        turn, row = (unused(name, self._taken) for name in ("turn", "row"))
        body = [f"    for {row} in {self._visit}:"]
        if self._predictors:
            body = [f"    for {turn}, {row} in enumerate({self._visit}):"]
        reads = [node for node in self._columns if self._uses[node]]
        for node in reads:
            entry = Code(f"{self._columns[node]}[{row}]")
            if node is self.flow.weight:
                entry = binary(Code(self._rate), "*", entry)
            body.append(f"        {self.names[node]} = {entry.text}")
        for node in self._computed():
            body += self._statements(node, 8)
        starts = []
        for w, sign, step in self.flow.changes:
            if w not in self._predictors:
                update = f"{self._read(w).text} {sign}= {self._read(step).text}"
                body += self._each(w.axes, update, 8)
                continue
            product, x, _ = self._predictors[w]
            name, column = self.names[product], self._columns[x]
            first = [self.names[w], f"{column}[{self._visit}[0]]"]
            starts.append(laid_out(Group(f"{name} = lanes.dot(", first), 4))
            operands = [self.names[w], self._factor(w, sign), column, self._visit, turn]
            body.append(laid_out(Group(f"{name} = lanes.advance(", operands), 8))
        head = [*self._head, *self._copies(), *self._buffers, *starts]
        return [*head, *body, self._return()]
