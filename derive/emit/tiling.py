"""A kernel on a block → one loop over tiles of rows, so that the data is read once."""

from derive.calculus.kernels import Output, Outputs
from derive.calculus.program import unused
from derive.emit.flow import Flow, Node
from derive.emit.layout import Group, Piece, laid_out
from derive.emit.listing import returned
from derive.emit.loops import Loops

_TOTALS = ("total", "count")


class Tiled(Loops):
    """`sums`, or a kernel with one result by row."""

    def __init__(self, flow: Flow, tables: dict[object, str]) -> None:
        super().__init__(flow, tables)
        self._rows, self._first, self._count = (
            unused(name, self._taken) for name in ("rows", "first", "count")
        )
        self._after: list[str] = []
        # Vectors that only meet single vectors and numbers are read where they lie.
        self._in_place = {node for node in self._columns if len(node.axes) == 1}
        self._in_place -= set(self._results())
        for node in flow.nodes:
            if self._uses[node] and not _is_thin(node):
                self._in_place -= set(node.args)

    @staticmethod
    def serves(flow: Flow) -> bool:
        return any(node.rows for node in flow.inputs)

    def _lines(self) -> list[str]:
        outputs, rows, first = self.kernel.outputs, self._rows, self._first
        if not isinstance(outputs, Output):
            for node in self._results():
                if node.axes:
                    self._name(node)
        before: list[str] = []
        tile = [
            f"    for {first} in range(0, {rows}, lanes.ROWS):",
            f"        {self._count} = min(lanes.ROWS, {rows} - {first})",
            *(line for node in self._columns for line in self._load(node)),
        ]
        late: set[Node] = set()
        for node in self.flow.nodes:
            if node.op in _TOTALS or late.intersection(node.args):
                late.add(node)
        for node in self._computed():
            if node.op in _TOTALS:
                tile += self._total(node)
            elif node.rows:
                tile += self._statements(node, 8)
            else:
                lines = self._statements(node, 4)
                (self._after if node in late else before).extend(lines)
        if isinstance(outputs, Output):
            result = unused("result", self._taken)
            tile += self._store(self.flow.outputs[outputs], result)
            last = returned(result, 4)
        else:
            last = returned(self._result(outputs), 4)
        column = next(iter(self._columns.values()))
        head = [f"    {rows} = {column}.shape[-1]", *self._head, *self._buffers]
        return [*head, *before, *tile, *self._after, last]

    def _result(self, outputs: Outputs) -> Piece:
        if isinstance(outputs, Output) and outputs.axes:
            return self.names[self.flow.outputs[outputs]]
        return super()._result(outputs)

    def _load(self, node: Node) -> list[str]:
        if not self._uses[node] or node in self._in_place:
            return []
        name, column = self.names[node], self._columns[node]
        span = self._first, self._count
        if not node.axes:
            return [laid_out(Group(f"{name} = lanes.read(", [column, *span]), 8)]
        self._allocate(name, "lanes.tiles", node.axes)
        index = self._index(node.axes[:-1])
        load = Group("lanes.load(", [column + index, *span, name + index])
        return self._each(node.axes[:-1], load, 8)

    def _rows_read(self, node: Node) -> tuple[Node, list[str]] | None:
        """If it reads data in place, return its other operand and which rows."""
        for data, other in (node.args, node.args[::-1]) if _is_thin(node) else ():
            if data in self._in_place:
                return other, [self._columns[data], self._first, self._count]
        return None

    def _product(self, node: Node, indent: int) -> list[str]:
        if not (found := self._rows_read(node)):
            return super()._product(node, indent)
        operands = [self.names[found[0]], *found[1]]
        return [laid_out(Group(f"{self.names[node]} = lanes.dot_rows(", operands), 8)]

    def _store(self, node: Node, result: str) -> list[str]:
        self._allocate(result, "np.empty", node.axes, self._rows)
        target, value = result + self._index(node.axes), self._read(node).text
        write = Group("lanes.write(", [target, self._first, self._count, value])
        return self._each(node.axes, write, 8)

    def _total(self, node: Node) -> list[str]:
        """Sum over rows lane by lane, and across the lanes only at the end."""
        name, index = self.names[node], self._index(node.axes)
        parts = unused(f"{name}_parts", self._taken)
        self._allocate(parts, "lanes.partial_sums", node.axes or (1,))
        if node.axes:
            self._allocate(name, "np.empty", node.axes)
        if found := self._rows_read(node):
            factor, rows = self._read(found[0]).text, found[1]
            finish = Group("lanes.row_totals(", [parts, rows[0], name])
            self._after.append(laid_out(finish, 4))
            return [laid_out(Group("lanes.add_rows(", [parts, factor, *rows]), 8)]
        across = Group(f"{name}{index} = lanes.across(", [parts + (index or "[0]")])
        self._after += self._each(node.axes, across, 4)
        if self._reads_whole(node):
            operands = [parts, *(self.names[arg] for arg in node.args), self._count]
            return [laid_out(Group("lanes.add_outer(", operands), 8)]
        factors = [*(self._read(arg).text for arg in node.args), "1.0"][:2]
        place = [parts + f"[{self._j}]" * (len(node.axes) == 2)]
        place.append(self._k if node.axes else "0")
        add = Group("lanes.add_product(", [*place, *factors, self._count])
        return self._each(node.axes, add, 8)


def _is_thin(node: Node) -> bool:
    """Tell `w @ x`, and the total of a number times x: one product for each entry."""
    if node.op == "@":
        return not node.axes and node.args[0].rows != node.args[1].rows
    return node.op == "total" and sorted(len(arg.axes) for arg in node.args) == [0, 1]
