"""The values that a problem's variables may take, and random draws from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, permutations
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from derive.language import Problem
from derive.language import operations as op
from derive.language.declarations import Variable
from derive.language.repeats import LONG
from derive.language.syntax import Node

Array: TypeAlias = NDArray[Any]
Point: TypeAlias = dict[str, Array]  # every variable by name, for one row

# Distinct sizes make a swap of two axes an error and not a coincidence.
_SIZES = (3, 2, 4, 6, 7)
_PERIOD = 13  # a prime, so that a wrong stride is unlikely to keep the pattern


@dataclass(frozen=True)
class Sample:
    """Weighted rows that share their parameters and constants."""

    rows: Sequence[Point]
    weight: Array

    def of(self, variables: Iterable[Variable]) -> dict[str, Any]:
        """Return fresh values by identifier, as a module's functions take them."""
        return {each.identifier: self._value(each) for each in variables}

    def _value(self, variable: Variable) -> Any:
        if variable.symbol.rows:
            return np.stack([row[variable.name] for row in self.rows])
        value = self.rows[0][variable.name]
        return value.copy() if value.ndim else float(value)


class Space:
    """A problem at small sizes, with the seeded generator for all its points."""

    def __init__(self, problem: Problem, lengths: Sequence[int] = _SIZES) -> None:
        """`lengths` are given in turn to the named axes."""
        self.problem = problem
        self.random = np.random.default_rng(0)
        self.sizes = _sizes(problem, lengths)
        self.variables = {each.name: each for each in problem.variables}
        self.entries = sum(prod(self.shape(each)) for each in problem.variables)
        self._trees = {s.symbol.name: s.formula.tree for s in problem.steps[:-1]}
        self._levels = _levels(problem)

    def shape(self, variable: Variable) -> tuple[int, ...]:
        axes = variable.symbol.axes
        return tuple(self.sizes[a] if isinstance(a, str) else a for a in axes)

    def flat(self, values: Any) -> Array:
        """Join the parameters of a point into one vector."""
        return np.concatenate([values[p.name].ravel() for p in self.problem.parameters])

    def split(self, flat: Array) -> Point:
        """Undo `flat`."""
        shapes = {each.name: self.shape(each) for each in self.problem.parameters}
        parts = np.split(flat, np.cumsum([prod(shape) for shape in shapes.values()]))
        return {n: p.reshape(shapes[n]) for n, p in zip(shapes, parts, strict=False)}

    def leaves(self, node: Node) -> list[Node]:
        """List the names and numbers behind a part of a formula, through its steps."""
        found: list[Node] = []
        for leaf in node.walk():
            if leaf.kind == "name" and leaf.text in self._trees:
                found += self.leaves(self._trees[leaf.text])
            elif not leaf.args:
                found.append(leaf)
        return found

    def point(self, *, as_declared: bool, positive: bool) -> Point:
        """Draw every variable: `as_declared`, near the starts and at the defaults."""
        point = {}
        for name, each in self.variables.items():
            value = self.draw(each, positive=positive)
            if each.symbol.role == "constant":
                stays = as_declared or name in self.sizes
                default = self.sizes.get(name, each.value)
                near = (default or 0.5) * self.random.uniform(0.7, 0.95)
                value = np.array(default if stays else near, float)
            elif each.value is not None and as_declared:
                start = np.resize(each.value, value.shape)
                near = start * self.random.uniform(0.9, 1.1, value.shape)
                value = self.inside(each, np.where(start == 0, value, near))
            point[name] = value
        return point

    def draw(self, variable: Variable, *, positive: bool = False) -> Array:
        """Draw a value of about 1, or as near to that as its declaration allows."""
        shape, symbol = self.shape(variable), variable.symbol
        if variable.one_hot:
            return np.eye(1, shape[0], int(self.random.integers(shape[0]))).ravel()
        if symbol.values:
            return np.array(self.random.choice(symbol.values, shape))
        if symbol.rows and variable.name in self._levels and self.random.random() < 0.6:
            return self.inside(
                variable, self.random.choice(self._levels[variable.name])
            )
        value = self.random.uniform(0.2, 1.6, shape)
        if not positive:
            value *= self.random.choice([-1, 1], shape)
        if shape and not symbol.rows:
            # So that a product with @ is about 1 too. A pattern's terms do not cancel.
            repeats = max(shape[-1] / _PERIOD, 1) if value.size > LONG else 1
            value /= np.sqrt(shape[-1] * repeats)
        if symbol in op.covariances(self.problem.error.inlined):
            # A dominant diagonal makes it positive definite.
            np.fill_diagonal(value, (abs(value) + abs(value.T)).sum(0) / 2)
        return self.inside(variable, value)

    def inside(self, variable: Variable, value: Any) -> Array:
        """Move the entries that lie outside the declared range into it."""
        low, high = variable.symbol.low, variable.symbol.high
        value = np.array(np.broadcast_to(value, self.shape(variable)), float)
        for bound, inward in ((low, 1), (high, -1)):
            outside = inward * value < inward * bound
            if outside.any():
                room = min(high - low, max(2.0, abs(bound) / 10))
                depth = room * self.random.uniform(0.1, 0.9, value.shape)
                value = np.where(outside, bound + inward * depth, value)
        return patterned(np.asarray(value))


def patterned(array: Array) -> Array:
    """Fill a long array with its first few entries, which mpmath can keep up with."""
    if array.size <= LONG:
        return array
    places = np.ix_(*(np.arange(length) % _PERIOD for length in array.shape))
    return np.asarray(array[places])


def _levels(problem: Problem) -> dict[str, list[float]]:
    """List the numbers that each name is tested against, as in `y == 2`.

    A formula may well be defined at these alone.
    """
    levels: dict[str, list[float]] = {}
    for step in problem.steps:
        for node in step.formula.tree.walk():
            for name, number in permutations(node.args if node.kind == "==" else (), 2):
                if (name.kind, number.kind) == ("name", "number"):
                    levels.setdefault(name.text, []).append(float(number.text))
    return levels


def _sizes(problem: Problem, lengths: Sequence[int]) -> dict[str, int]:
    """Choose the size of each named axis. A start that is a list fixes its own."""
    axes = [axis for each in problem.variables for axis in each.symbol.axes]
    named = dict.fromkeys(axis for axis in axes if isinstance(axis, str))
    free = [size for size in lengths if size not in axes] or lengths
    sizes = dict(zip(named, cycle(free), strict=False))
    for each in problem.parameters:
        for axis, size in zip(each.symbol.axes, np.shape(each.value), strict=False):
            if isinstance(axis, str):
                sizes[axis] = size
    return sizes
