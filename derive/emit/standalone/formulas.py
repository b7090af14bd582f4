"""The arithmetic of `predict`, `loss` and `gradient`, and of what they call."""

from collections.abc import Sequence
from math import isfinite

from derive.calculus.kernels import Kernel, Output
from derive.emit.forms import Listed
from derive.emit.listing import Listing, Tables
from derive.emit.nodes import FREE, Node
from derive.emit.standalone.constants import spelled
from derive.emit.standalone.rows_first import IN_NUMPY, RowsFirst, for_rows_first
from derive.emit.statements import Expression, Function, Return, Statement, code
from derive.language import functions as f
from derive.language.declarations import Variable
from derive.language.quantities import Quantity

# The global names that the code may read, besides NumPy and the runtime's helpers.
RESERVED = (
    *(name for name, function in f.TABLE.items() if not function.entry.array),
    *("float", "gradient", "int", "len", "loss", "params", "range", "slice"),
)
_ARITHMETIC = ("+", "-", "*", "/", "neg", "**", "count")
# These are there to deal with an infinity or a NaN, of which NumPy would warn.
_PAST_INFINITIES = {"where", "times", "finite"}


class Formula(Listing):
    """Some results of a kernel, as a reader would write them out.

    Attributes:
        calls: The functions that it calls, and that NumPy does not have.
        comment: The usual formula of a single result.
        decorator: What keeps NumPy from warning of an infinity that does no harm.
    """

    flow: RowsFirst
    reserved = RESERVED
    formatter = staticmethod(for_rows_first)

    def __init__(
        self, flow: RowsFirst, tables: Tables, outputs: Sequence[Output]
    ) -> None:
        self._outputs = outputs
        super().__init__(flow, tables)
        used = [node for node in flow.nodes if self._uses[node]]
        self.comment = ""
        for node in self._results():
            # The function, or a key of its result, names it.
            if node.op != "argument" and self._uses[node] == 1:
                if len(outputs) == 1:
                    self.comment, node.textbook = node.textbook, ""
                node.name = node.name if node.textbook else ""
        if len(outputs) == 1 and outputs[0].by_row:
            self._operands.update(self._results())  # `return` wraps as `=` does.
        self.calls = [
            node.value
            for node in used
            if node.op == "call" and node.value not in IN_NUMPY
        ]
        ops = {node.op for node in used}
        quiet = ops & _PAST_INFINITIES or any(map(_divides_by_exp, used))
        self.decorator = code('np.errstate(all="ignore")') if quiet else None

    def name_of(self, each: Variable) -> str | None:
        """Return what a variable is called here, if it is read."""
        node = next(node for node in self.flow.arguments if node.value is each.symbol)
        return self.names[node] if self._uses[node] else None

    def results(self) -> list[Expression]:
        return list(map(self._read, self._results()))

    def _results(self) -> list[Node]:
        return [self.flow.outputs[output] for output in self._outputs]

    def _name_arguments(self) -> None:
        for node in self.flow.arguments:
            if node.value.role != "parameter":  # A caller may pass it by name.
                self.names.insist(node)
        for node in self.flow.arguments:
            self._name(node)

    def _deserves_line(self, node: Node) -> bool:
        """Repeat what is as short as any name for it."""
        short = node.op in _ARITHMETIC and all(
            arg.op in FREE or arg.name for arg in node.args
        )
        if node.name or short or node.op in FREE:
            return bool(node.name) and node.op not in FREE
        return self._uses[node] > 1

    def _expression(self, node: Node) -> Expression:
        if node.op == "number" and isfinite(node.value):
            return spelled(node.value, self.flow.constants.get(abs(node.value)))
        return super()._expression(node)

    def _comment(self, node: Node) -> str:
        return node.textbook

    def _body(self) -> list[Statement]:
        return self._assignments(inner=False)


def _divides_by_exp(node: Node) -> bool:
    """Tell a quotient that is rightly 0 once its divisor overflows."""

    def grows(part: Node) -> bool:
        if part.op == "exp":
            return not part.is_tail
        return part.op in _ARITHMETIC and any(map(grows, part.args))

    return node.op == "/" and grows(node.args[1])


def definitions(formulas: Sequence[Formula], tables: Tables) -> list[Function]:
    """Write out the functions that some formulas call, and those that these call."""
    left = [function for formula in formulas for function in formula.calls]
    written: dict[type[f.Pointwise], Function] = {}
    while left:
        if (function := left.pop(0)) not in written:
            written[function], more = _definition(function, tables)
            left += more
    return list(written.values())


def _definition(
    function: type[f.Pointwise], tables: Tables
) -> tuple[Function, list[type[f.Pointwise]]]:
    entry, name = function.entry, function.__name__
    assert entry.definition
    symbols = [Quantity(letter, "data", active=True) for letter in "uvw"[: entry.arity]]
    output = Output((entry.computed or entry.definition)(*symbols))
    flow = RowsFirst(Listed(Kernel((), output), {}, {}), list(map(Variable, symbols)))
    formula = Formula(flow, tables, [output])
    usual = str(entry.definition(*symbols)) if entry.computed else ""
    body = [*formula.statements(), Return(formula.results()[0], usual)]
    arguments = [f"{symbol.name}: Array" for symbol in symbols]
    return Function(
        name, arguments, "Array", body, "", formula.decorator
    ), formula.calls
