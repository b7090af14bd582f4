"""Settled formulas → steps, each in the names that came before it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from derive.errors import InputError
from derive.language import declarations, limits
from derive.language import operations as op
from derive.language.declarations import Variable
from derive.language.expressions import read
from derive.language.quantities import (
    Expr,
    Quantity,
    Value,
    standing_for,
)
from derive.language.reader.context import Names
from derive.language.syntax import Formula, Node


@dataclass(frozen=True)
class Step:
    """A named step, `yhat` or the error.

    Attributes:
        expr: In terms of the variables and of earlier steps.
        inlined: In terms of the variables alone.
    """

    symbol: Quantity
    formula: Formula
    expr: Expr
    inlined: Expr


class Scope:
    """The names that a formula may use."""

    def __init__(self, symbols: dict[str, Quantity]) -> None:
        self.symbols = symbols
        self.steps: dict[str, Step] = {}
        self.used: set[str] = set()
        self.extents: dict[str, tuple[int, int]] = {}

    def add(self, step: Step) -> None:
        name = step.symbol.name
        self.symbols[name], self.steps[name] = step.symbol, step
        self.extents[name] = self.extent(step.formula.tree)

    def extent(self, node: Node) -> tuple[int, int]:
        """Count the operations and the depth of a tree, with its steps written out."""
        if node.kind == "name":
            return self.extents.get(node.text, (1, 1))
        parts = [self.extent(arg) for arg in node.args]
        return 1 + sum(n for n, _ in parts), 1 + max((d for _, d in parts), default=0)

    @property
    def axes(self) -> set[str | int]:
        return {axis for symbol in self.symbols.values() for axis in symbol.axes}

    def with_columns(
        self,
        formula: Formula,
        data: list[Variable],
        names: Names,
        table: Mapping[str, Any],
        later: Collection[str] = (),
    ) -> list[Variable]:
        """Add a formula's columns of labels, and then each name that is still new."""
        columns = {each.name: each for each in data}
        nodes = [node for node in formula.tree.walk() if node.kind == "name"]
        for node in sorted(nodes, key=lambda node: node.text not in names.indexing):
            name, axes = node.text, names.shapes.get(node.text, ())
            if name in later:
                raise formula.error(f"{name} is used before it is defined", node)
            if name in names.indexing and name in self.steps:
                raise formula.error("an index must be a data column of labels", node)
            if name in names.indexing:
                entry = table.get("data", {}).get(name)
                columns[name] = declarations.labels(name, entry, axes[0])
            elif name in (*self.symbols, *self.axes, "pi"):
                continue
            else:
                shape = {"shape": list(axes)}
                columns[name] = declarations.column(name, shape, declared=bool(axes))
            self.symbols[name] = columns[name].symbol
            declarations.check_count(len(self.symbols))
        return list(columns.values())

    def read(self, formula: Formula) -> tuple[Value, Expr]:
        """Return a formula's value, and its expression with the steps written out."""
        operations, depth = self.extent(formula.tree)
        if operations > limits.OPERATIONS or depth > limits.DEPTH:
            raise InputError(
                f"{formula.where}: with its steps written out, a formula may have "
                f"{limits.OPERATIONS} operations, {limits.DEPTH} deep, at most"
            )

        def named(node: Node) -> Value:
            if node.text not in self.symbols:  # The name of an axis is its length.
                return Value(op.length(node.text))
            self.used.add(node.text)
            return Value(self.symbols[node.text], self.symbols[node.text].axes)

        def inlined(node: Node) -> Value:
            step = self.steps.get(node.text)
            return Value(step.inlined, step.symbol.axes) if step else named(node)

        return read(formula, named), read(formula, inlined).expr

    def step(self, name: str, formula: Formula) -> Step:
        value, inlined = self.read(formula)
        symbol = standing_for(value.expr, name, value.axes)
        return Step(symbol, formula, value.expr, inlined)
