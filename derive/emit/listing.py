"""A kernel's operations → statements: which values get a line, and in what order."""

from collections import Counter

from derive.calculus.kernels import Output, Outputs
from derive.emit.flow import Flow
from derive.emit.formatters import for_arrays
from derive.emit.helpers import helpers
from derive.emit.layout import LINE
from derive.emit.naming import Names
from derive.emit.nodes import FREE, Node
from derive.emit.printer import can_wrap, text
from derive.emit.statements import (
    Assign,
    Expression,
    Function,
    Return,
    Statement,
    code,
    several,
    variable,
)
from derive.language import functions as f
from derive.language.syntax import width

Tables = dict[tuple[float, ...], str]  # The names of a module's series.
_INNER = "hessian_vector"
_LEVELS = {"+": "+", "-": "+", "*": "*", "/": "*"}
_INSIDE = 8  # The indent, the operator and the brackets of an operand on its own line.
_LATE_NAME = 16  # The room that is left for a name, in case a value must get one.


class Listing:
    """One function. A value gets a line if it has a name or is read twice.

    Attributes:
        names: The variable that holds each argument, and each value that has a line.
    """

    reserved: tuple[str, ...] = ()  # the further global names that the code reads
    formatter = staticmethod(for_arrays)

    def __init__(self, flow: Flow, tables: Tables) -> None:
        self.kernel, self.flow, self._tables = flow.kernel, flow, tables
        taken = "np", "special", "int", _INNER, *helpers(), *self.reserved
        self.names = Names(taken, flow.weight)
        self._code: dict[Node, Expression] = {}
        self._uses = flow.uses(self._results())
        self._inner = set(flow.directions)
        self._operands: set[Node] = set()  # what some bracket may wrap
        self._name_arguments()
        for node in flow.nodes:
            if self._inner.intersection(node.args):
                self._inner.add(node)
        # A value that the inner function reads is computed once, outside it.
        self._uses += Counter(
            arg
            for node in self._inner
            for arg in node.args
            if self._uses[node] and arg not in self._inner
        )

    def function(self, name: str) -> Function:
        body = self.statements()
        arguments = [f"{argument}: Real" for argument in self._arguments()]
        return Function(name, arguments, "Any", body)

    def statements(self) -> list[Statement]:
        given = self.names.copy()
        self._lay_out()
        # Long lines are split last, so a second pass puts u1, u2, ... in order.
        given.numbered = [n for n in self.flow.nodes if n in self.names.numbered]
        if given.numbered != self.names.numbered:
            self.names, self._code = given, {}
            self._lay_out()
        return self._body()

    def _lay_out(self) -> None:
        used = [node for node in self.flow.nodes if self._uses[node]]
        for node in used:
            if self._deserves_line(node):
                self._name_line(node)
        self._operands |= {arg for n in used if n.op not in FREE for arg in n.args}
        links = {node.args[0] for node in used if self._continues(node)}
        for node in used:
            if node.op != "argument":
                self._write(node, may_grow=node in links)

    def _name_arguments(self) -> None:
        for node in (*self.flow.arguments, self.flow.weight, *self.flow.directions):
            self._name(node)

    def _results(self) -> list[Node]:
        return list(self.flow.outputs.values())

    def _arguments(self) -> list[str]:
        return [self.names[node] for node in self.flow.inputs]

    def _body(self) -> list[Statement]:
        result = self._result(self.kernel.outputs)
        body = self._assignments(inner=False)
        if self.kernel.directions:
            assert not isinstance(self.kernel.outputs, Output)
            arguments = [f"{self.names[node]}: Real" for node in self.flow.directions]
            changes = self._assignments(inner=True)
            changes.append(Return(self._result(self.kernel.changes)))
            body.append(Function(_INNER, arguments, "Any", changes))
            result = several([*map(self._result, self.kernel.outputs), _INNER])
        return [*body, Return(result)]

    def _computed(self) -> list[Node]:
        """List the values that have a line."""
        named = (node for node in self.flow.nodes if node in self.names)
        return [node for node in named if node in self._code]

    def _assignments(self, *, inner: bool) -> list[Statement]:
        nodes = (node for node in self._computed() if (node in self._inner) == inner)
        return list(map(self._assignment, nodes))

    def _assignment(self, node: Node) -> Assign:
        return Assign(self._read(node), self._code[node], comment=self._comment(node))

    def _comment(self, node: Node) -> str:
        """Give the usual formula of a value whose line and name do not show it."""
        if node.textbook or not node.means:
            return node.textbook
        function, args = node.means
        if self.names[node].startswith(function):
            return ""
        known = all(arg in self.names or arg in self._code for arg in args)
        shown = ", ".join(text(self._read(arg)) for arg in args) if known else "..."
        return f"{function}({shown})"

    def _result(self, outputs: Outputs) -> Expression:
        if isinstance(outputs, Output):
            return self._read(self.flow.outputs[outputs])
        return several(map(self._result, outputs))

    def _deserves_line(self, node: Node) -> bool:
        whole = (
            node.means and node.args
        )  # Otherwise its formula would be lost in others.
        return node.op not in FREE and bool(node.name or whole or self._uses[node] > 1)

    def _name_line(self, node: Node) -> None:
        """Name what it is made from, so as to call it `exp_u1` or `dE_du1`."""
        ends = [end for end in node.slope if isinstance(end, Node)]
        if not node.name and all(self._uses[end] for end in ends):
            for end in ends:
                self._name(end, _LATE_NAME)
        op, args = node.means or (node.op, node.args)
        nameless = not (node.name or node in self.names or self.names.read_out(node))
        if nameless and op in f.TABLE and len(args) == 1:
            # It may be the opposite that is computed, as in exp(-|u|).
            [source] = args
            while source.op in ("neg", "abs") and source not in self.names:
                [source] = source.args
            if self._uses[source] and source.op not in FREE:
                self._name(source, _LATE_NAME - len(op))
        self._name(node)

    def _name(self, node: Node, *longest: int) -> None:
        self.names.give(node, *longest)

    def _read(self, node: Node) -> Expression:
        return variable(self.names[node]) if node in self.names else self._code[node]

    def _margin(self, node: Node) -> int:
        """Return the width that its line takes besides its name and its value."""
        return 8 if node in self._inner else 4

    def _continues(self, node: Node) -> bool:
        """Tell a sum or a product whose first operand is more of the same."""
        return node.op in _LEVELS and _LEVELS.get(node.args[0].op) == _LEVELS[node.op]

    def _is_long(self, node: Node) -> bool:
        name = width(self.names[node]) if node in self.names else _LATE_NAME
        return self._margin(node) + name + 3 + width(text(self._code[node])) > LINE

    def _write(self, node: Node, *, may_grow: bool) -> None:
        """Make its expression, giving lines to operands until it can be laid out."""
        inline = [arg for arg in node.args if arg in self._code and arg.op not in FREE]
        for arg in inline[self._continues(node) and inline[:1] == [node.args[0]] :]:
            if self._margin(node) + _INSIDE + width(text(self._code[arg])) > LINE:
                self._name(arg, _LATE_NAME)
        while True:
            self._code[node] = self._expression(node)
            inline = [arg for arg in inline if arg not in self.names]
            grows = may_grow and node not in self.names
            if grows or not self._is_long(node):
                return
            if can_wrap(self._code[node]) or not inline:
                break
            widest = max(inline, key=lambda arg: width(text(self._code[arg])))
            self._name(widest, _LATE_NAME)
        # Its reader may yet find room for it, on a line of its own within brackets.
        if not (node.op in FREE or node in self._operands):
            self._name(node, _LATE_NAME)

    def _expression(self, node: Node) -> Expression:
        if node.op == "numbers":
            name = f"_SERIES_{len(self._tables) + 1}"
            return code(self._tables.setdefault(node.value, name))
        return self.formatter(node, *map(self._read, node.args))
