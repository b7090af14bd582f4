"""The value of a formula as it was typed, in as much precision as it takes.

This works on the syntax tree, so it shares no simplification or differentiation with
the code that it is used to check.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from derive.language import functions as f
from derive.language import operations as op
from derive.language.precision import Arithmetic, Undefined
from derive.language.problem import Problem
from derive.language.repeats import LONG, counted, each_distinct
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
_fraction = lru_cache(1024)(Fraction)


class Applied(NamedTuple):
    """One operation on numbers, and the part of the formula that asked for it."""

    node: Node
    kind: str
    args: tuple[Any, ...]
    result: Any

    @property
    def gap(self) -> Any:
        """For a kink or a comparison, a number whose sign is the side; else None."""
        if self.kind not in _BRANCHING or any(arg != arg for arg in self.args):
            return None
        first, second = (*self.args, 0)[:2]
        return 0 if first == second else first - second


_BRANCHING = {*COMPARISONS, "relu"} | {
    word for word, function in f.BY_SPELLING.items() if function.entry.exact
}


class Evaluation:
    """One row of a problem, at one precision.

    A value is an mpmath number or an object array of them, and NaN where it is
    undefined. A branch that is not taken may be undefined, and 0·log 0 is 0.

    Attributes:
        trace: The operations so far, less those of a branch that no entry takes.
            A step's are listed at each use.
        untaken: The operations of such branches.
    """

    def __init__(
        self, problem: Problem, point: Mapping[str, Any], arithmetic: Arithmetic
    ) -> None:
        """`point` holds numbers or arrays by name; it may override a step too."""
        self.arithmetic = arithmetic
        self.trace: list[Applied] = []
        self.untaken: list[Applied] = []
        self._traces: dict[str, list[Applied]] = {}
        self._trees = {s.symbol.name: s.formula.tree for s in problem.steps[:-1]}
        self._error = self._node = problem.error.formula.tree
        self._values = {
            name: self._each(arithmetic.number, value) for name, value in point.items()
        }
        self._symbols = [each.symbol for each in problem.variables]
        self._symmetric = {symbol.name for symbol in self._symbols if symbol.symmetric}
        self._covariances = {q.name for q in op.covariances(problem.error.inlined)}

    @property
    def branches(self) -> list[int]:
        """Which side of each kink and comparison was taken so far: -1, 0 or 1.

        Two points with equal lists, free of 0, lie on the same smooth piece.
        """
        gaps = (applied.gap for applied in self.trace)
        return [(gap > 0) - (gap < 0) for gap in gaps if gap is not None]

    def error(self) -> Any:
        return self.value(self._error)

    def named(self, name: str) -> Any:
        if name in self._values:
            self.trace += self._traces.get(name, ())
        elif name in self._trees:
            before = len(self.trace)
            self._values[name] = self.value(self._trees[name])
            self._traces[name] = self.trace[before:]
        else:  # The name of an axis stands for its length.
            owner = next(symbol for symbol in self._symbols if name in symbol.axes)
            shape = np.shape(self.named(owner.name))
            return self.arithmetic.number(shape[owner.axes.index(name)])
        return self._values[name]

    def value(self, node: Node) -> Any:
        if node.kind == "name" and node.text in self._symmetric:
            matrix = self.named(node.text)
            matrix = self._each(lambda a, b: (a + b) / 2, matrix, matrix.T)
            definite = node.text in self._covariances
            return op.definite.entry.reference(self, matrix) if definite else matrix
        if node.kind == "name":
            return (
                +self.arithmetic.mp.pi if node.text == "pi" else self.named(node.text)
            )
        if node.kind == "number":
            return self.arithmetic.number(_fraction(node.text))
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
        self._node = node
        if kind == "·":
            kind = "@" if all(np.ndim(arg) for arg in args) else "*"
        if kind in op.BY_SPELLING:
            reference = op.BY_SPELLING[kind].entry.reference
            assert reference
            return reference(self, *args)
        function = f.BY_SPELLING.get(kind)
        if len(args) > (function.entry.arity if function else 2):
            return reduce(partial(self.each, kind), args)
        return self.each(kind, *args)

    def each(self, kind: str, *args: Any) -> Any:
        return self._each(partial(self._pointwise, kind), *args)

    def total(self, values: Iterable[Any]) -> Any:
        terms = list(values)
        if len(terms) > LONG and np.ndim(terms[0]):
            return np.vectorize(self.total, [object], signature="(n)->()")(
                np.stack(terms, axis=-1)
            )
        if len(terms) > LONG:
            terms = [count * term for count, term in counted(terms)]
        return reduce(partial(self.each, "+"), terms)

    def _where(self, test: Node, first: Node, second: Node) -> Any:
        condition = self.value(test)
        sides = []
        for node, taken_if_zero in ((first, False), (second, True)):
            before = len(self.trace)
            sides.append(self.value(node))
            if all((c == 0) != taken_if_zero for c in flatten(condition)):
                self.untaken += self.trace[before:]
                del self.trace[before:]
        return self._each(
            lambda c, a, b: c if c != c else b if c == 0 else a, condition, *sides
        )

    def _each(self, operation: Callable[..., Any], *args: Any) -> Any:
        if any(isinstance(arg, np.ndarray | list) for arg in args):
            return each_distinct(operation, *args)
        return operation(*args)

    def _pointwise(self, kind: str, *args: Any) -> Any:
        result = self._apply(kind, *args)
        self.trace.append(Applied(self._node, kind, args, result))
        return result

    def _apply(self, kind: str, *args: Any) -> Any:
        a = self.arithmetic
        if any(map(a.mp.isnan, args)):
            return a.mp.nan
        function = f.BY_SPELLING.get(kind)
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


def flatten(value: Any) -> Sequence[Any]:
    """List the entries of a value."""
    return list(value.ravel()) if isinstance(value, np.ndarray) else [value]
