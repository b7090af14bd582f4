"""A kernel's operations → loops for Numba, written as for one row.

A value without axes is a variable, and one with axes is a buffer that a loop fills.
The last axis has the index k and the one before it j, so broadcasting needs no code.
"""

import ast
from math import inf

from derive.emit.descent import OverRows, Stepping
from derive.emit.flow import Flow
from derive.emit.formatters import for_lanes
from derive.emit.listing import Tables
from derive.emit.nodes import FREE, Node
from derive.emit.statements import (
    Do,
    Expression,
    For,
    Statement,
    assign,
    call,
    code,
    several,
    variable,
)
from derive.language import functions as f
from derive.language.quantities import Shape

# Operations that are statements, and so need a name for their result.
_STATEMENTS = ("@", "T", "sum", "largest", "total", "count")


class Loops(OverRows):
    """Statements for single operations. A subclass says what loop is around them."""

    reserved: tuple[str, ...] = ("lanes", "range", "min")
    formatter = staticmethod(for_lanes)
    rows_first = False

    def __init__(self, flow: Flow, tables: Tables) -> None:
        super().__init__(flow, tables)
        self._j, self._k = map(self.names.fresh, "jk")
        self._sizes: dict[str, str] = {}
        self._head: list[Statement] = []  # which set the sizes
        self._buffers: list[Statement] = []

    @staticmethod
    def serves(flow: Flow) -> bool:
        """Leave to NumPy what only LAPACK or SciPy's Python code can compute."""
        return not any(
            node.op == "stacked"
            or (node.op == "largest" and node.axes)
            or (node.op in f.TABLE and not f.TABLE[node.op].entry.compiles)
            for node in flow.nodes
        )

    def _margin(self, node: Node) -> int:
        return 8 + 7 * max(len(each.axes) for each in (node, *node.args))

    def _name(self, node: Node, *longest: int) -> None:
        super()._name(node.args[0] if node.op == "column" else node, *longest)

    def _write(self, node: Node, *, may_grow: bool) -> None:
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
            self._code[node] = self._read(node)
        else:
            super()._write(node, may_grow=may_grow)

    def _reads_whole(self, node: Node) -> bool:
        """Tell whether an operation takes its operands as buffers."""
        both = all(arg.axes for arg in node.args)
        return node.op in ("@", "T", "excess", "outer", "total") and both

    def _entry(self, array: str, axes: Shape) -> Expression:
        template = ("{0}", "{0}[{2}]", "{0}[{1}, {2}]")[len(axes)]
        return code(template, array, self._j, self._k)

    def _read(self, node: Node) -> Expression:
        if node.op == "column":
            return self._read(node.args[0])
        if node in self.names:
            return self._entry(self.names[node], node.axes)
        return self._code[node]

    def _expression(self, node: Node) -> Expression:
        if node.op == "outer":
            first = code("{}[{}]", self.names[node.args[0]], self._j)
            return for_lanes(node, first, self._read(node.args[1]))
        if node.op == "excess":
            return for_lanes(node, variable(self.names[node.args[0]]))
        return super()._expression(node)

    def _size(self, axis: str | int) -> Expression:
        if isinstance(axis, int):
            return ast.Constant(axis)
        if axis not in self._sizes:
            owner = next(node for node in self.flow.arguments if axis in node.axes)
            array = self._arguments()[self.flow.arguments.index(owner)]
            name = self._sizes[axis] = self.names.fresh(f"n_{axis}")
            place = owner.axes.index(axis) + (owner.rows and self.rows_first)
            self._head.append(assign(name, code(f"{{}}.shape[{place}]", array)))
        return variable(self._sizes[axis])

    def _allocate(self, name: str, maker: str, axes: Shape, *more: str) -> None:
        shape = several([*map(self._size, axes), *more])
        self._buffers.append(assign(name, call(maker, shape)))

    def _each(self, axes: Shape, statement: Statement) -> Statement:
        """Run a statement for each entry."""
        sizes = [self._size(axis) for axis in axes]
        for index, size in zip((self._k, self._j), sizes[::-1], strict=False):
            statement = For(variable(index), call("range", size), [statement])
        return statement

    def _statements(self, node: Node) -> list[Statement]:
        name, first = self.names[node], node.args[0]
        if node.op == "T":
            return [assign(name, code("{}.T", self.names[first]))]
        if node.axes:
            self._allocate(name, "lanes.tiles" if node.rows else "np.empty", node.axes)
        if node.op == "@":
            return [self._product(node)]
        if node.op == "sum":
            step = assign(name, self._read(first), "+")
            return [assign(name, ast.Constant(0.0)), self._each(first.axes, step)]
        if node.op == "largest":
            step = assign(name, call("lanes.maximum", name, self._read(first)))
            return [assign(name, ast.Constant(-inf)), self._each(first.axes, step)]
        return [self._each(node.axes, self._assignment(node))]

    def _product(self, node: Node) -> Statement:
        a, b, out = (self.names[each] for each in (*node.args, node))
        ranks = [len(arg.axes) for arg in node.args]
        if ranks == [1, 1]:
            return assign(out, call("lanes.dot", a, b))
        if ranks[1] == 1:
            return Do(call("lanes.matvec", a, b, out))
        rows = (self._entry(each, node.axes[:-1]) for each in (a, out))
        return self._each(
            node.axes[:-1], Do(call("lanes.matvec", code("{}.T", b), *rows))
        )


class CompiledDescent(Loops, Stepping):
    """Descent by row."""

    rows_first = True
    reserved = (*Loops.reserved, "enumerate")

    def _body(self) -> list[Statement]:
        turn, row = map(self.names.fresh, ("turn", "row"))
        each_row: list[Statement] = []
        for node in filter(self._uses.__getitem__, self._columns):
            entry = code("{}[{}]", self._columns[node], row)
            if node is self.flow.weight:
                entry = code("{} * {}", self._rate, entry)
            each_row.append(assign(self.names[node], entry))
        for node in self._computed():
            each_row += self._statements(node)
        starts = []
        for w, sign, step in self.flow.changes:
            if w not in self._predictors:
                update = assign(self._read(w), self._read(step), sign)
                each_row.append(self._each(w.axes, update))
                continue
            product, x, _ = self._predictors[w]
            name, column, visit = self.names[product], self._columns[x], self._visit
            first = code("{}[{}[0]]", column, visit)
            starts.append(assign(name, call("lanes.dot", self.names[w], first)))
            operands = self.names[w], self._factor(w, sign), column, visit, turn
            each_row.append(assign(name, call("lanes.step_and_dot", *operands)))
        loop = For(variable(row), variable(self._visit), each_row)
        if self._predictors:
            loop = For(several([turn, row]), call("enumerate", self._visit), each_row)
        head = [*self._head, *self._copies(), *self._buffers, *starts]
        return [*head, loop, self._return()]
