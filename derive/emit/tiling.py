"""A kernel on a block → one loop over tiles of rows, so that the data is read once."""

import ast

from derive.calculus.kernels import Output, Outputs
from derive.emit.flow import Flow
from derive.emit.listing import Tables
from derive.emit.loops import Loops
from derive.emit.nodes import Node
from derive.emit.statements import (
    Do,
    Expression,
    For,
    Return,
    Statement,
    assign,
    call,
    code,
    variable,
)

_TOTALS = ("total", "count")


class Tiled(Loops):
    """`sums`, or a kernel with one result by row."""

    def __init__(self, flow: Flow, tables: Tables) -> None:
        super().__init__(flow, tables)
        self._rows, self._first, self._count = map(
            self.names.fresh, ("rows", "first", "count")
        )
        self._after: list[Statement] = []
        # Vectors that only meet single vectors and numbers are read where they lie.
        self._in_place = {node for node in self._columns if len(node.axes) == 1}
        self._in_place -= set(self._results())
        for node in flow.nodes:
            if self._uses[node] and not _is_thin(node):
                self._in_place -= set(node.args)

    @staticmethod
    def serves(flow: Flow) -> bool:
        return Loops.serves(flow) and any(node.rows for node in flow.inputs)

    def _body(self) -> list[Statement]:
        outputs, rows, first = self.kernel.outputs, self._rows, self._first
        if not isinstance(outputs, Output):
            for node in self._results():
                if node.axes:
                    self._name(node)
        before: list[Statement] = []
        tile: list[Statement] = [
            assign(self._count, code("min(lanes.ROWS, {} - {})", rows, first)),
            *(self._load(node) for node in self._columns if self._is_loaded(node)),
        ]
        late: set[Node] = set()
        for node in self.flow.nodes:
            if node.op in _TOTALS or late.intersection(node.args):
                late.add(node)
        for node in self._computed():
            if node.op in _TOTALS:
                tile.append(self._total(node))
            else:
                place = tile if node.rows else self._after if node in late else before
                place += self._statements(node)
        if isinstance(outputs, Output):
            name = self.names.fresh("result")
            tile.append(self._store(self.flow.outputs[outputs], name))
            result = variable(name)
        else:
            result = self._result(outputs)
        column = next(iter(self._columns.values()))
        head = [assign(rows, code("{}.shape[-1]", column)), *self._head, *self._buffers]
        loop = For(variable(first), code("range(0, {}, lanes.ROWS)", rows), tile)
        return [*head, *before, loop, *self._after, Return(result)]

    def _result(self, outputs: Outputs) -> Expression:
        if isinstance(outputs, Output) and outputs.axes:
            return variable(self.names[self.flow.outputs[outputs]])
        return super()._result(outputs)

    def _is_loaded(self, node: Node) -> bool:
        return bool(self._uses[node]) and node not in self._in_place

    def _load(self, node: Node) -> Statement:
        name, column = self.names[node], self._columns[node]
        span = self._first, self._count
        if not node.axes:
            return assign(name, call("lanes.read", column, *span))
        self._allocate(name, "lanes.tiles", node.axes)
        source, target = (self._entry(each, node.axes[:-1]) for each in (column, name))
        return self._each(node.axes[:-1], Do(call("lanes.load", source, *span, target)))

    def _rows_read(self, node: Node) -> tuple[Node, list[str]] | None:
        """If it reads data in place, return its other operand and which rows."""
        for data, other in (node.args, node.args[::-1]) if _is_thin(node) else ():
            if data in self._in_place:
                return other, [self._columns[data], self._first, self._count]
        return None

    def _product(self, node: Node) -> Statement:
        if not (found := self._rows_read(node)):
            return super()._product(node)
        product = call("lanes.dot_rows", self.names[found[0]], *found[1])
        return assign(self.names[node], product)

    def _store(self, node: Node, result: str) -> Statement:
        self._allocate(result, "np.empty", node.axes, self._rows)
        target, value = self._entry(result, node.axes), self._read(node)
        write = call("lanes.write", target, self._first, self._count, value)
        return self._each(node.axes, Do(write))

    def _total(self, node: Node) -> Statement:
        """Sum over rows lane by lane, and across the lanes only at the end."""
        name, axes = self.names[node], node.axes
        parts = self.names.fresh(f"{name}_parts")
        self._allocate(parts, "lanes.partial_sums", axes or (1,))
        if axes:
            self._allocate(name, "np.empty", axes)
        if found := self._rows_read(node):
            factor, rows = self._read(found[0]), found[1]
            self._after.append(Do(call("lanes.row_totals", parts, rows[0], name)))
            return Do(call("lanes.add_rows", parts, factor, *rows))
        lanes = self._entry(parts, axes) if axes else code("{}[0]", parts)
        across = assign(self._read(node), call("lanes.horizontal_sum", lanes))
        self._after.append(self._each(axes, across))
        if self._reads_whole(node):
            operands = (self.names[arg] for arg in node.args)
            return Do(call("lanes.add_outer", parts, *operands, self._count))
        factors = [*map(self._read, node.args), ast.Constant(1.0)][:2]
        sums = code("{}[{}]", parts, self._j) if len(axes) == 2 else parts
        place = self._k if axes else ast.Constant(0)
        add = call("lanes.add_product", sums, place, *factors, self._count)
        return self._each(axes, Do(add))


def _is_thin(node: Node) -> bool:
    """Tell `w @ x`, and the total of a number times x: one product for each entry."""
    if node.op == "@":
        return not node.axes and node.args[0].rows != node.args[1].rows
    return node.op == "total" and sorted(len(arg.axes) for arg in node.args) == [0, 1]
