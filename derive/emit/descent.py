"""A step on one row → a loop over rows in Python's floats, with NumPy for vectors."""

from typing import NamedTuple

from derive.calculus.program import unused
from derive.emit.flow import Flow, Node, Step
from derive.emit.layout import LINE, Group, laid_out, tuple_of
from derive.emit.listing import (
    ATOM,
    CHOICE,
    COMPARISON,
    Code,
    Listing,
    returned,
)
from derive.language import functions as f
from derive.language.syntax import width


def scalar_code(entry: f.Entry) -> str:
    return entry.scalar or entry.array or ""


def whole_exponent(node: Node) -> int | None:
    """Return the exponent of a power, if it is a small whole number."""
    exponent = node.args[1].value
    return next((n for n in range(-4, 5) if n and n == exponent), None)


class OverRows(Listing):
    """A loop, in which `x` stands for some of the rows of the argument `all_x`."""

    def __init__(self, flow: Flow, tables: dict[object, str]) -> None:
        super().__init__(flow, tables)
        self._columns = {
            node: unused(f"all_{self.names[node]}", self._taken)
            for node in flow.inputs
            if node.rows
        }

    def _arguments(self) -> list[str]:
        return [self._columns.get(n) or self.names[n] for n in self.flow.inputs]


class Predictor(NamedTuple):
    """A vector w that is read only in `w @ x`, and whose step is `factor * x`.

    The next row's product follows from the factor, without waiting for the new w.
    """

    product: Node
    x: Node
    factor: Node


class Stepping(OverRows):
    """What every loop of descent shares: its arguments, and the order of updates."""

    flow: Step

    def __init__(self, flow: Step, tables: dict[object, str]) -> None:
        super().__init__(flow, tables)
        self._parameters = [parameter for parameter, _, _ in flow.changes]
        for _, _, step in flow.changes:
            if step.op != "argument":
                step.name = ""  # With the rate in it, it is no longer the gradient.
        self._visit = unused("visit", self._taken)
        self._rate = unused("rate", self._taken)
        self._predictors: dict[Node, Predictor] = {}
        for w, _, step in flow.changes:
            if found := self._predictor(w, step):
                self._predictors[w] = found
                self._name(found.product)
                self._uses[found.product] = self._uses[step] = 0
                self._uses[found.x] -= 2

    def _predictor(self, w: Node, step: Node) -> Predictor | None:
        if not (step.op == "*" and self._uses[w] == self._uses[step] == 1):
            return None
        factor, x = step.args
        if factor.axes or not (x in self._columns and len(x.axes) == 1):
            return None
        for node in self.flow.nodes:
            if node.op == "@" and set(node.args) == {w, x} and self._uses[node]:
                # Were the product itself a step, it would be replaced too soon.
                alone = not node.axes and node not in (factor, *self._results())
                return Predictor(node, x, factor) if alone else None
        return None

    def _factor(self, w: Node, sign: str) -> str:
        """Return the multiple of x to take from w."""
        code = self._read(self._predictors[w].factor)
        return code.text if sign == "-" else f"-{code.within(ATOM)}"

    def _results(self) -> list[Node]:
        return [step for _, _, step in self.flow.changes]

    def _arguments(self) -> list[str]:
        return [*super()._arguments(), self._visit, self._rate]

    def _write(self, node: Node) -> None:
        super()._write(node)
        # Updates are made one by one, so none may read a parameter.
        if self._reads_parameter(node) and node.op != "size":
            self._name(node)

    def _reads_parameter(self, node: Node) -> bool:
        return any(
            arg in self._parameters
            or any(arg is each.product for each in self._predictors.values())
            or (arg.op == "T" and self._reads_parameter(arg))
            for arg in node.args
        )

    def _copies(self) -> list[str]:
        names = [self.names[node] for node in self._parameters if node.axes]
        return [f"    {name} = {name}.copy()" for name in names]

    def _return(self) -> str:
        return returned(tuple_of([self.names[node] for node in self._parameters]), 4)


class Descent(Stepping):
    reserved = ("math", "floats", "float", "next")

    @staticmethod
    def serves(flow: Step) -> bool:
        """With matrices, NumPy's calls take the time, and `sums` does as well."""
        return all(len(node.axes) < 2 for node in flow.nodes)

    def _margin(self, node: Node) -> int:
        return 8

    def _template(self, node: Node) -> str:
        entry = f.TABLE[node.op].entry
        return super()._template(node) if node.axes else scalar_code(entry)

    def _expression(self, node: Node) -> Code:
        op, args = node.op, [self._read(arg) for arg in node.args]
        if node.axes or op == "size":
            return super()._expression(node)
        if op == "@":
            return Code(f"float({args[0].within(ATOM)}.dot({args[1].text}))")
        if any(arg.axes for arg in node.args):
            return Code(f"float({super()._expression(node).text})")
        if op == "where":
            test, yes, no = (arg.within(COMPARISON) for arg in args)
            return Code(f"{yes} if {test} else {no}", CHOICE)
        if op == "sqrt" or (op == "**" and not whole_exponent(node)):
            # With `**`, a negative number would have a complex power.
            name = "sqrt" if op == "sqrt" else "pow"
            return Code(f"math.{name}({', '.join(arg.text for arg in args)})")
        return super()._expression(node)

    def _lines(self) -> list[str]:
        names, weight = self.names, self.flow.weight
        numbers = [
            names[node]
            for node in self.flow.inputs
            if not (node.axes or node.rows)
            and (self._uses[node] or node in self._parameters)
        ]
        used = [n for n in self._columns if self._uses[n] and n is not weight]
        columns = [self._columns[node] for node in used]
        columns.append(f"{self._rate} * {self._columns[weight]}")
        rows = unused("rows", self._taken)
        row = [names[n] for n in used] + [names[weight] if self._uses[weight] else "_"]
        first = f"    for {', '.join(row)} in {rows}:"
        if len(row) == 1 or width(first) > LINE:
            first = laid_out(tuple_of(row, "for "), 4, f" in {rows}:")
        starts, updates = [], []
        for w, sign, step in self.flow.changes:
            if w not in self._predictors:
                updates.append(f"        {names[w]} {sign}= {self._read(step).text}")
                continue
            product, x, _ = self._predictors[w]
            source = unused("products", self._taken)
            operands = [names[w], self._columns[x], self._visit]
            starts.append(laid_out(Group(f"{source} = floats.products(", operands), 4))
            starts.append(f"    {names[product]} = next({source})")
            send = Group(f"{names[product]} = {source}.send(", [self._factor(w, sign)])
            updates.append(laid_out(send, 8))
        return [
            *self._copies(),
            *(f"    {name} = float({name})" for name in numbers),
            *starts,
            laid_out(Group(f"{rows} = floats.each_row(", [self._visit, *columns]), 4),
            first,
            *(f"    {line}" for line in self._assignments(inner=False)),
            *updates,
            self._return(),
        ]
