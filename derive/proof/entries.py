"""One entry of an expression about vectors and matrices, in any kind of number."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import sympy

from derive.language.operations.elimination import Eliminated, eliminated
from derive.language.operations.entry import Parts, Place
from derive.language.precision import Arithmetic, Undefined
from derive.language.quantities import Expr, Quantity, Tensor, Value, axes_of

__all__ = ["Entries", "ExactEntries", "NumericEntries", "Parts", "Place"]

T = TypeVar("T")


class Entries(ABC, Generic[T]):
    """Spells out the operations on shapes; a subclass does the arithmetic.

    Attributes:
        definitions: What the named steps, and any other defined symbols, stand for.
    """

    def __init__(self, definitions: Mapping[Quantity, Expr]) -> None:
        self.definitions = definitions
        self.memo: dict[tuple[Expr, Place], T] = {}

    @abstractmethod
    def variable(self, symbol: Quantity, place: Place) -> T: ...

    @abstractmethod
    def pointwise(self, expr: Expr, place: Place) -> T: ...

    @abstractmethod
    def multiply(self, a: T, b: T) -> T: ...

    @abstractmethod
    def total(self, axis: str | int, place: Place, parts: Callable[[Any], Parts]) -> T:
        """Add up, along an axis, the product of the parts at each index."""

    @abstractmethod
    def delta(self, place: Place) -> T:
        """Return an entry of the identity matrix."""

    @abstractmethod
    def inverse(self, matrix: Value, place: Place) -> T: ...

    @abstractmethod
    def determinant(self, matrix: Value) -> T: ...

    def entry(self, expr: Expr, place: Place = ()) -> T:
        place = place[len(place) - len(axes_of(expr)) :]
        if (expr, place) not in self.memo:
            self.memo[expr, place] = self._compute(expr, place)
        return self.memo[expr, place]

    def product(self, parts: Parts) -> T:
        """Multiply; a factor of 0 gives 0 even beside one that is undefined.

        The chain rule multiplies what an untaken branch would give by 0.
        """
        values, defined = [], True
        for expr, place in parts:
            try:
                values.append(self.entry(expr, place))
            except Undefined:
                defined = False
                continue
            if not values[-1]:
                return values[-1]
        if not defined:
            raise Undefined
        result = values[0]
        for value in values[1:]:
            result = self.multiply(result, value)
        return result

    def _compute(self, expr: Expr, place: Place) -> T:
        if isinstance(expr, Quantity):
            if expr in self.definitions:
                return self.entry(self.definitions[expr], place)
            return self.variable(expr, place)
        if isinstance(expr, Tensor):
            assert expr.entry.expansion
            value: T = expr.entry.expansion(self, place, *expr.operands)
            return value
        if expr.is_Mul:
            return self.product([(arg, place) for arg in expr.args])
        return self.pointwise(expr, place)


class ExactEntries(Entries[Expr]):
    """Entries that are SymPy expressions, for axes of known lengths."""

    @abstractmethod
    def length(self, axis: str | int) -> int: ...

    def multiply(self, a: Expr, b: Expr) -> Expr:
        return a * b

    def total(
        self, axis: str | int, place: Place, parts: Callable[[Any], Parts]
    ) -> Expr:
        return sympy.Add(*(self.product(parts(k)) for k in range(self.length(axis))))

    def delta(self, place: Place) -> Expr:
        return sympy.Integer(place[0] == place[1])

    def inverse(self, matrix: Value, place: Place) -> Expr:
        if not (determinant := self.determinant(matrix)):
            raise Undefined
        return self._written(matrix).cofactor(*place[::-1]) / determinant

    def determinant(self, matrix: Value) -> Expr:
        return self._written(matrix).det("berkowitz")

    def _written(self, matrix: Value) -> Any:
        size = self.length(matrix.axes[0])
        return sympy.Matrix(size, size, lambda *at: self.entry(matrix.expr, at))


class NumericEntries(Entries[Any]):
    """Entries that are mpmath numbers, for axes of known lengths."""

    arithmetic: Arithmetic

    def __init__(self, definitions: Mapping[Quantity, Expr]) -> None:
        super().__init__(definitions)
        self._matrices: dict[Value, Eliminated] = {}

    @abstractmethod
    def length(self, axis: str | int) -> int: ...

    def delta(self, place: Place) -> Any:
        return self.arithmetic.number(int(place[0] == place[1]))

    def inverse(self, matrix: Value, place: Place) -> Any:
        if not self.determinant(matrix):
            raise Undefined
        return self._eliminated(matrix).inverse[place]

    def determinant(self, matrix: Value) -> Any:
        return self.arithmetic.real(self._eliminated(matrix).determinant)

    def _eliminated(self, matrix: Value) -> Eliminated:
        if matrix not in self._matrices:
            indices = range(self.length(matrix.axes[0]))
            rows = [[self.entry(matrix.expr, (i, j)) for j in indices] for i in indices]
            self._matrices[matrix] = eliminated(self.arithmetic, np.array(rows, object))
        return self._matrices[matrix]
