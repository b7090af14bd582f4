"""The value of a formula as it was typed, in as much precision as it takes.

This works on the syntax tree, so it shares no simplification or differentiation with
the code that it is used to check.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from derive.language import functions as f
from derive.language.precision import Arithmetic, Undefined
from derive.language.problem import Problem
from derive.language.syntax import COMPARISONS, Node

_TESTS: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": lambda a, b: a != 0 and b != 0,
    "or": lambda a, b: a != 0 or b != 0,
    "not": lambda a: a == 0,
}


class Evaluation:
    """One row of a problem, at one precision.

    A value is an mpmath number or an object array of them, and NaN where it is
    undefined. A branch that is not taken may be undefined, and 0·log 0 is 0.

    Attributes:
        branches: Which side of each kink and comparison was taken so far: -1, 0 or 1.
            Two points with equal lists, free of 0, lie on the same smooth piece.
    """

    def __init__(
        self, problem: Problem, point: Mapping[str, Any], arithmetic: Arithmetic
    ) -> None:
        """`point` holds numbers or arrays by name; it may override a step too."""
        self.arithmetic = arithmetic
        self.branches: list[int] = []
        self._trees = {s.symbol.name: s.formula.tree for s in problem.steps[:-1]}
        self._error = problem.error.formula.tree
        self._values = {
            name: self._each(arithmetic.number, value) for name, value in point.items()
        }

    def error(self) -> Any:
        return self.value(self._error)

    def named(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = self.value(self._trees[name])
        return self._values[name]

    def value(self, node: Node) -> Any:
        if node.kind == "name":
            return (
                +self.arithmetic.mp.pi if node.text == "pi" else self.named(node.text)
            )
        if node.kind == "number":
            return self.arithmetic.number(Fraction(node.text))
        kind = node.kind
        if kind == "call":
            kind = f.OPERATOR_SPELLINGS.get(node.text, node.text)
        if kind == "where":
            return self._where(*node.args)
        # Data are floats, so `y == 0.3` means the float nearest to 0.3.
        args = [
            self.arithmetic.number(float(arg.text))
            if kind in COMPARISONS and arg.kind == "number"
            else self.value(arg)
            for arg in node.args
        ]
        if kind == "·":
            kind = "@" if all(np.ndim(arg) for arg in args) else "*"
        if kind in ("@", "T", *f.TENSOR_ARITY):
            return self._reshaping(kind, *args)
        if len(args) > 2:
            return reduce(partial(self._each, partial(self._pointwise, kind)), args)
        return self._each(partial(self._pointwise, kind), *args)

    def _where(self, test: Node, first: Node, second: Node) -> Any:
        condition = self.value(test)
        taken = len(self.branches)
        a = self.value(first)
        middle = len(self.branches)
        b = self.value(second)
        if not isinstance(condition, np.ndarray):
            del self.branches[
                slice(taken, middle) if condition == 0 else slice(middle, None)
            ]
        return self._each(
            lambda c, a, b: c if c != c else b if c == 0 else a, condition, a, b
        )

    def _each(self, operation: Callable[..., Any], *args: Any) -> Any:
        if any(isinstance(arg, np.ndarray | list) for arg in args):
            arrays = (np.asarray(arg, dtype=object) for arg in args)
            with np.errstate(all="ignore"):
                return np.frompyfunc(operation, len(args), 1)(*arrays)
        return operation(*args)

    def _pointwise(self, kind: str, *args: Any) -> Any:
        a = self.arithmetic
        if any(arg != arg for arg in args):
            return a.mp.nan
        function = f.BY_SPELLING.get(kind)
        if kind in (*COMPARISONS, "relu") or (function and function.entry.exact):
            other = args[1] if len(args) > 1 else 0
            self.branches.append((args[0] > other) - (args[0] < other))
        try:
            if kind in _TESTS:
                return a.number(int(_TESTS[kind](*args)))
            if function:
                return a.call(function.entry, *args)
            if kind in f.SHORTHANDS:
                return a.real(f.SHORTHANDS[kind][1](a.mp, *args))
            if kind == "neg":
                return -args[0]
            return {"+": a.add, "*": a.multiply, "/": a.divide, "**": a.power}[kind](
                *args
            )
        except Undefined:
            return a.mp.nan

    def _total(self, values: Iterable[Any]) -> Any:
        return reduce(partial(self._each, partial(self._pointwise, "+")), values)

    def _reshaping(self, kind: str, first: Any, second: Any = None) -> Any:
        def each(kind: str, *args: Any) -> Any:
            return self._each(partial(self._pointwise, kind), *args)

        def outer(a: Any, b: Any) -> Any:
            return each("*", a[:, None] if np.ndim(a) and np.ndim(b) else a, b)

        if kind == "T":
            return first.T if np.ndim(first) else first
        if kind == "outer":
            return outer(first, second)
        if kind == "@":
            return self._total(map(outer, first.T, second))
        if kind == "sum":
            return self._total(first.ravel())
        powers = each("exp", first)
        if kind == "softmax":
            return each("/", powers, self._total(powers))
        return each("log", self._total(powers))


def flatten(value: Any) -> Sequence[Any]:
    """List the entries of a value."""
    return list(value.ravel()) if isinstance(value, np.ndarray) else [value]
