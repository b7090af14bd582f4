"""Where a standalone module's descent sets out from, unless the caller says."""

import ast
from math import isfinite
from typing import Any

import numpy as np

from derive.calculus import Derivation
from derive.emit.naming import Names
from derive.emit.statements import (
    Expression,
    Statement,
    assign,
    call,
    code,
    mapping,
    several,
    variable,
)
from derive.language.declarations import Variable, identifier

Axis = str | int


class Start:
    """A weight starts at 0. Others start near 1, where more formulas are defined.

    No two of those are equal, or two like parts of a model would never come apart.
    """

    def __init__(self, derivation: Derivation, names: Names) -> None:
        self._problem, self._facts = derivation.problem, derivation.structure
        self._names = names
        self._head: dict[str, Statement] = {}  # which set what the values read
        self._variables: dict[str, str] = {}
        features = {p for p in self._facts.penalised if p.axes}
        self._weights = {
            term.parameter
            for port in derivation.graph.ports
            if self._facts.quadratic
            or self._facts.random
            or features & {term.parameter for term in port.terms}
            for term in port.terms
        }

    def statements(self) -> list[Statement]:
        values = {p.name: self._value(p) for p in self._problem.parameters}
        given = code("{} or {}", "start", mapping({}))
        return [*self._head.values(), assign("params", mapping(values, given))]

    def stated(self, axis: Axis) -> Expression | None:
        """Return the length of an axis, if the spec gives it."""
        for each in self._problem.parameters:
            lengths = dict(zip(each.symbol.axes, np.shape(each.value), strict=False))
            axis = lengths.get(axis, axis)
        if isinstance(axis, int):
            return ast.Constant(axis)
        constant = any(each.name == axis for each in self._problem.constants)
        return variable(identifier(axis)) if constant else None

    def _value(self, each: Variable) -> Expression:
        symbol, value = each.symbol, each.value
        if np.ndim(value):
            return call("np.array", _nested(value))
        if value is None and symbol.axes and (varied := self._varied(each)):
            return varied
        if value is None:
            value = _inside(
                0.0 if symbol in self._weights else self._near_1(each), each
            )
        if not symbol.axes:
            return ast.Constant(value)
        if value:
            return call("np.full", self._shape(each), ast.Constant(value))
        return call("np.zeros", self._shape(each))

    def _near_1(self, each: Variable) -> float:
        others = [
            other.name
            for other in self._problem.parameters
            if other.value is None and other.symbol not in self._weights
        ]
        return round(1 + others.index(each.name) / max(10, len(others)), 3)

    def _varied(self, each: Variable) -> Expression | None:
        """Return unequal entries, where equal ones might stay equal."""
        symbol, shape = each.symbol, self._shape(each)
        if symbol in self._facts.identity:
            return call("np.eye", self._size(symbol.axes[0]))
        if any(c.ordinal and c.symbol.axes == symbol.axes for c in self._problem.data):
            return code("np.linspace(-1, 1, {})", shape)  # Cut points must rise.
        if symbol in self._facts.random and _inside(0.0, each) == 0:
            draws = code("{}.normal(size={})", self._generator(), shape)
            return code("{} / np.sqrt({})", draws, self._size(symbol.axes[-1]))
        if symbol in self._weights or not symbol.low < 0.5 < 1.5 < symbol.high:
            return None
        if len(symbol.axes) == 1:
            return code("np.linspace(0.5, 1.5, {})", shape)
        return code("{}.uniform(0.5, 1.5, {})", self._generator(), shape)

    def _shape(self, each: Variable) -> Expression:
        sizes = list(map(self._size, each.symbol.axes))
        return several(sizes) if sizes[1:] else sizes[0]

    def _size(self, axis: Axis) -> Expression:
        if stated := self.stated(axis):
            return stated
        axes = [a for each in self._problem.parameters for a in each.symbol.axes]
        measured = self._measured(axis)
        name = f"n_{axis}" if len(str(axis)) > 1 else str(axis)
        return self._named(name, measured) if axes[1:] else measured

    def _measured(self, axis: Axis) -> Expression:
        columns = [each for each in self._problem.data if axis in each.symbol.axes]
        for each in columns:
            if not each.index:
                place = ast.Constant(each.symbol.axes.index(axis) + 1)
                return code("{}.shape[{}]", each.identifier, place)
        if labels := [each.identifier for each in columns]:
            return code("np.max({}) + 1", several(labels) if labels[1:] else labels[0])
        # Nothing but the caller's start can tell.
        owner = next(p for p in self._problem.parameters if axis in p.symbol.axes)
        place = ast.Constant(owner.symbol.axes.index(axis))
        return call("_length", "start", ast.Constant(owner.name), place)

    def _generator(self) -> Expression:
        return self._named("rng", code("np.random.default_rng(0)"))

    def _named(self, stem: str, value: Expression) -> Expression:
        if stem not in self._head:
            self._variables[stem] = self._names.fresh(stem)
            self._head[stem] = assign(self._variables[stem], value)
        return variable(self._variables[stem])


def _inside(value: float, each: Variable) -> float:
    """Move a start off a bound, on which a formula is often undefined."""
    low, high = each.symbol.low, each.symbol.high
    if low < value < high:
        return value
    if isfinite(low) and isfinite(high):
        return low / 2 + high / 2
    return low + 1 if isfinite(low) else high - 1


def _nested(value: Any) -> Expression:
    if isinstance(value, list):
        return ast.List(list(map(_nested, value)))
    return ast.Constant(value)
