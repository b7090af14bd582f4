"""The statements of `predict`, `loss` and `gradient`, and of what they call."""

import ast
from collections.abc import Sequence

from derive.calculus.kernels import Kernel, Output
from derive.emit.forms import Listed
from derive.emit.listing import Listing, Tables
from derive.emit.nodes import FREE, Node
from derive.emit.standalone.rows_first import RowsFirst, for_rows_first
from derive.emit.statements import (
    Expression,
    Function,
    Return,
    Statement,
    assign,
    call,
    code,
    several,
)
from derive.language import functions as f
from derive.language.declarations import Variable
from derive.language.quantities import Quantity

# The global names that the code may read, besides NumPy and the runtime's helpers.
RESERVED = (
    *(name for name, function in f.TABLE.items() if not function.entry.array),
    *("by_label", "float", "gradient", "int", "len", "range", "slice"),
)
_ARITHMETIC = ("+", "-", "*", "/", "neg", "**", "count")
# These are there to deal with an infinity or a NaN, of which NumPy would warn.
_PAST_INFINITIES = {"where", "times", "finite"}
QUIET = 'np.errstate(all="ignore")'


class Formula(Listing):
    """Some results of a kernel, as a reader would write them out.

    Attributes:
        params: The name of the argument that holds the parameters.
    """

    flow: RowsFirst
    reserved = RESERVED
    formatter = staticmethod(for_rows_first)

    def __init__(
        self, flow: RowsFirst, tables: Tables, outputs: Sequence[Output], params: str
    ) -> None:
        self._outputs, self.params = outputs, params
        self.reserved = (*RESERVED, params)
        super().__init__(flow, tables)
        self._parameters = [n for n in flow.arguments if n.value.role == "parameter"]
        self._used = [node for node in flow.nodes if self._uses[node]]
        self.unpacks = not all(map(self._meets_rows_once, self._parameters))
        for node in self._results():
            if not node.rows and node.op != "argument":
                node.name = ""  # Its key in the result names it.
        self.quiet = any(node.op in _PAST_INFINITIES for node in self._used)
        self.calls = {node.value for node in self._used if node.op == "call"}

    def reads(self, each: Variable) -> bool:
        return any(node.value is each.symbol for node in self._used)

    def results(self) -> list[Expression]:
        return list(map(self._read, self._results()))

    def _results(self) -> list[Node]:
        return [self.flow.outputs[output] for output in self._outputs]

    def _name(self, node: Node, *longest: int) -> None:
        if node is self.flow.weight:
            return
        if node.op == "argument" and node.value.role in ("data", "constant"):
            self.names.insist(node)  # A caller may pass it by name.
        super()._name(node, *longest)

    def _meets_rows_once(self, parameter: Node) -> bool:
        """If so, NumPy takes it as it comes, be it a list or one of Python's floats."""
        readers = [node for node in self._used if parameter in node.args]
        if len(readers) == 1 and readers[0].op == "T":
            return False
        return self._uses[parameter] <= 1 and all(
            node.op in ("@", "+", "-", "*") and node.rows for node in readers
        )

    def _deserves_line(self, node: Node) -> bool:
        """Repeat what is as short as any name for it."""
        short = node.op in _ARITHMETIC and all(
            arg.op in FREE or arg.name for arg in node.args
        )
        if node.name or short or node.op in FREE:
            return bool(node.name) and node.op not in FREE
        return self._uses[node] > 1

    def _comment(self, node: Node) -> str:
        return node.textbook

    def _read(self, node: Node) -> Expression:
        if node in self._parameters and not self.unpacks:
            key = ast.Constant(self.flow.keys[node.value])
            return code("{}[{}]", self.params, key)
        return super()._read(node)

    def _body(self) -> list[Statement]:
        names = [
            self.names[node] if self._uses[node] else "_" for node in self._parameters
        ]
        unpacking = assign(several(names), call("_values", self.params))
        return [unpacking] * self.unpacks + self._assignments(inner=False)


def definition(function: type[f.Pointwise], tables: Tables) -> tuple[Function, Formula]:
    """Write out a function that NumPy does not have."""
    entry = function.entry
    symbols = [Quantity(n, "data", active=True) for n in "uvw"[: entry.arity]]
    form = entry.computed or entry.definition
    assert form is not None
    output = Output(form(*symbols))
    flow = RowsFirst(Listed(Kernel((), output), {}, {}), list(map(Variable, symbols)))
    formula = Formula(flow, tables, [output], "params")
    body = [*formula.statements(), Return(*formula.results())]
    quiet = formula.quiet or any(node.op == "/" for node in flow.nodes)
    arguments = [f"{symbol.name}: Array" for symbol in symbols]
    decorator = code(QUIET) if quiet else None
    return Function(function.__name__, arguments, "Array", body, "", decorator), formula
