"""A step on one row → a loop over rows in Python's floats, with NumPy for vectors."""

from typing import NamedTuple

from derive.emit.flow import Flow
from derive.emit.formatters import for_floats
from derive.emit.listing import Listing, Tables
from derive.emit.nodes import Node
from derive.emit.statements import (
    Expression,
    For,
    Return,
    Statement,
    assign,
    call,
    code,
    several,
)
from derive.emit.step import Step


class OverRows(Listing):
    """A loop, in which `x` stands for some of the rows of the argument `all_x`."""

    def __init__(self, flow: Flow, tables: Tables) -> None:
        super().__init__(flow, tables)
        self._columns = {
            node: self.names.fresh(f"all_{self.names[node]}")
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

    def __init__(self, flow: Step, tables: Tables) -> None:
        super().__init__(flow, tables)
        self._parameters = [parameter for parameter, _, _ in flow.changes]
        for _, _, step in flow.changes:
            if step.op != "argument":
                step.name = ""  # With the rate in it, it is no longer the gradient.
        self._visit, self._rate = map(self.names.fresh, ("visit", "rate"))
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

    def _factor(self, w: Node, sign: str) -> Expression:
        """Return the multiple of x to take from w."""
        factor = self._read(self._predictors[w].factor)
        return factor if sign == "-" else code("-{}", factor)

    def _results(self) -> list[Node]:
        return [step for _, _, step in self.flow.changes]

    def _arguments(self) -> list[str]:
        return [*super()._arguments(), self._visit, self._rate]

    def _deserves_line(self, node: Node) -> bool:
        # Updates are made one by one, so none may read a parameter.
        early = self._reads_parameter(node) and node.op != "size"
        return early or super()._deserves_line(node)

    def _reads_parameter(self, node: Node) -> bool:
        return any(
            arg in self._parameters
            or any(arg is each.product for each in self._predictors.values())
            or (arg.op == "T" and self._reads_parameter(arg))
            for arg in node.args
        )

    def _copies(self) -> list[Statement]:
        names = [self.names[node] for node in self._parameters if node.axes]
        return [assign(name, code("{}.copy()", name)) for name in names]

    def _return(self) -> Return:
        return Return(several(self.names[node] for node in self._parameters))


class Descent(Stepping):
    reserved = ("math", "floats", "float", "next")
    formatter = staticmethod(for_floats)

    @staticmethod
    def serves(flow: Step) -> bool:
        """With matrices, NumPy's calls take the time, and `sums` does as well."""
        return all(len(node.axes) < 2 for node in flow.nodes)

    def _margin(self, node: Node) -> int:
        return 8

    def _body(self) -> list[Statement]:
        names, weight = self.names, self.flow.weight
        before = self._copies() + [
            assign(names[node], call("float", names[node]))
            for node in self.flow.inputs
            if not (node.axes or node.rows)
            and (self._uses[node] or node in self._parameters)
        ]
        each_row = self._assignments(inner=False)
        for w, sign, step in self.flow.changes:
            if w not in self._predictors:
                each_row.append(assign(names[w], self._read(step), sign))
                continue
            product, x, _ = self._predictors[w]
            source = names.fresh("products")
            products = call("floats.products", names[w], self._columns[x], self._visit)
            before.append(assign(source, products))
            before.append(assign(names[product], call("next", source)))
            sent = code("{}.send({})", source, self._factor(w, sign))
            each_row.append(assign(names[product], sent))
        used = [n for n in self._columns if self._uses[n] and n is not weight]
        steps = code("{} * {}", self._rate, self._columns[weight])
        columns = (self._columns[node] for node in used)
        rows = names.fresh("rows")
        before.append(
            assign(rows, call("floats.each_row", self._visit, *columns, steps))
        )
        row = [names[n] for n in used] + [names[weight] if self._uses[weight] else "_"]
        return [*before, For(several(row), code("{}", rows), each_row), self._return()]
