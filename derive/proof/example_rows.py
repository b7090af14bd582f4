"""The rows of an [example] → its cost, as an exact formula in plain numbers."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import inf
from typing import Any

import numpy as np
import sympy

from derive.errors import InputError
from derive.language import Problem
from derive.language import functions as f
from derive.language.declarations import Variable
from derive.language.expressions import read
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity
from derive.language.spec import check_keys, expect
from derive.language.syntax import Node, normal_name
from derive.proof.claims import formula_of
from derive.proof.entries import ExactEntries, Place

ROWS, UNKNOWNS = 30, 12
_EXPONENT = 64


def exact_number(value: Any, where: str) -> Expr:
    """Read 0.01 as 1/100, and "1/3" as a third."""
    formula = formula_of(value, where)

    def refuse(node: Node) -> Any:
        raise formula.error('this must be a number, or a fraction such as "1/3"', node)

    number = read(formula, refuse).expr
    return number if number.is_Rational else refuse(formula.tree)


def exact_array(value: Any, axes: int, where: str) -> Any:
    array = np.array(value, dtype=object)
    if array.ndim != axes or not array.size:
        wanted = ("a number", "a list of numbers", "a list of equally long lists")
        raise InputError(f"{where} must be {wanted[min(axes, 2)]}")
    return np.vectorize(lambda v: exact_number(v, where), [object])(array)


def by_name(table: Any, known: list[str], where: str) -> dict[str, Any]:
    expect(table, dict, where, "a table")
    values = {normal_name(name): value for name, value in table.items()}
    check_keys(values, known, where)
    return values


class Rows:
    """A few rows of data, and a name for each entry of each parameter.

    Attributes:
        unknowns: For each parameter, an array of symbols: w_1, w_2 and so on.
    """

    def __init__(self, problem: Problem, table: Any, where: str) -> None:
        self.problem, self.where = problem, where
        self.sizes: dict[str | int, int] = {
            each.name: each.value for each in problem.constants
        }
        given = by_name(table, [each.name for each in problem.data], where)
        self.columns = {each.name: self._column(each, given) for each in problem.data}
        self.count, *others = {len(column) for column in self.columns.values()}
        if others or self.count > ROWS:
            raise InputError(f"{where} needs columns of one length, {ROWS} at most")
        shapes = [[self._size(a) for a in e.symbol.axes] for e in problem.parameters]
        if sum(np.prod(shape, dtype=float) for shape in shapes) > UNKNOWNS:
            raise InputError(
                f"{where}: an example may have {UNKNOWNS} numbers to fit at most; "
                "use fewer features, or smaller sizes"
            )
        self.unknowns = {
            each.name: _entries(each.symbol, shape)
            for each, shape in zip(problem.parameters, shapes, strict=True)
        }

    @cached_property
    def scalar(self) -> Problem:
        """The problem whose names an example's claims may use: the unknowns."""
        symbols = (q for array in self.unknowns.values() for q in array.flat)
        return replace(
            self.problem,
            parameters=tuple(map(Variable, symbols)),
            data=(),
            constants=(),
            steps=self.problem.steps[-1:],
        )

    def cost(self, problem: Problem) -> Expr:
        """Return the mean over the rows of a problem's error."""
        values = {
            e.name: np.array(sympy.Rational(repr(e.value))) for e in problem.constants
        }
        errors = []
        for i in range(self.count):
            row = {name: np.asarray(column[i]) for name, column in self.columns.items()}
            exact = _Exact(problem, values | self.unknowns | row, self._size)
            try:
                errors.append(exact.entry(problem.error.symbol))
            except Undefined:
                raise InputError(
                    f"{self.where}: the error of row {i + 1} is not defined, or has a "
                    "power too large to write out"
                ) from None
        return sympy.Add(*errors) / self.count

    def _size(self, axis: str | int) -> int:
        if isinstance(axis, str) and axis not in self.sizes:
            raise InputError(f"{self.where} does not give the size {axis!r}")
        return axis if isinstance(axis, int) else self.sizes[axis]

    def _column(self, variable: Variable, given: Mapping[str, Any]) -> Any:
        symbol, where = variable.symbol, f"{self.where}.{variable.name}"
        if variable.name not in given:
            raise InputError(f"{self.where} needs {variable.name}, with a value a row")
        column = exact_array(given[variable.name], 1 + len(symbol.axes), where)
        for axis, length in zip(symbol.axes, column.shape[1:], strict=True):
            self.sizes.setdefault(axis, length)
            if length != self._size(axis):
                raise InputError(f"{where} needs {self._size(axis)} numbers a row")
        for value in map(float, column.flat):
            listed = not symbol.values or value in symbol.values
            if not (listed and symbol.low <= value <= symbol.high and abs(value) < inf):
                raise InputError(f"{where}: {value:g} is outside what [data] declares")
        if variable.one_hot and any(sum(row) != 1 for row in column):
            raise InputError(f"{where} needs exactly one 1 in each row")
        return column


def _entries(symbol: Quantity, shape: list[int]) -> Any:
    array = np.empty(shape, dtype=object)
    for place in product(*map(range, shape)):
        name = "_".join([symbol.name, *(str(i + 1) for i in place)])
        array[place] = Quantity(name, "parameter", low=symbol.low, high=symbol.high)
    return array


def applied(expr: Expr, args: list[Expr]) -> Expr:
    """Rebuild an operation on exact values, if it is real and of a modest size."""
    if expr.is_Pow and args[1].is_Rational:
        base, exponent = args
        numeric = base.as_coeff_Mul()[0]
        if numeric not in (0, 1) and max(abs(exponent.p), exponent.q) > _EXPONENT:
            args = [base, f.decimal(exponent)]
        if base.is_Rational and (base < 0 < exponent.q - 1 or base == 0 > exponent):
            raise Undefined
    domains = expr.entry.domains if isinstance(expr, f.Pointwise) else ()
    for arg, domain in zip(args, domains, strict=False):
        if arg.is_Rational and arg not in domain:
            raise Undefined
    return expr.func(*args) if args else expr


class _Exact(ExactEntries):
    def __init__(
        self, problem: Problem, values: Mapping[str, Any], size: Callable[[Any], int]
    ) -> None:
        super().__init__({step.symbol: step.expr for step in problem.steps})
        self.values, self.size = values, size

    def variable(self, symbol: Quantity, place: Place) -> Expr:
        return self.values[symbol.name][place]

    def length(self, axis: str | int) -> int:
        return self.size(axis)

    def pointwise(self, expr: Expr, place: Place) -> Expr:
        if isinstance(expr, f.where):
            test = self.entry(expr.args[0], place)
            if test.is_Rational:
                return self.entry(expr.args[1 + (test == 0)], place)
        return applied(expr, [self.entry(arg, place) for arg in expr.args])
