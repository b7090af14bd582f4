"""One entry of an expression about vectors and matrices, in any kind of number."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import sympy

from derive.language import functions as f
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity, Tensor, axes_of, tensor

T = TypeVar("T")
Place = tuple[Any, ...]  # An index for each axis.
Parts = Sequence[tuple[Expr, Place]]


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
            return self._tensor(expr, place)
        if expr.is_Mul:
            return self.product([(arg, place) for arg in expr.args])
        return self.pointwise(expr, place)

    def _tensor(self, expr: Tensor, place: Place) -> T:
        a, b, shape = expr.args[0], expr.args[-1], expr.shapes[0]
        if expr.operation == "T":
            return self.entry(a, place[::-1])
        if expr.operation == "outer":
            return self.product([(a, place[:1]), (b, place[1:])])
        if expr.operation == "@":
            left, right = place[: len(shape) - 1], place[len(shape) - 1 :]
            return self.total(
                shape[-1], place, lambda k: [(a, (*left, k)), (b, (k, *right))]
            )
        if expr.operation == "logsumexp":
            return self.entry(f.log(tensor("sum", shape)(f.exp(a))))
        if expr.operation == "log_softmax":
            return self.entry(a - tensor("logsumexp", shape)(a), place)
        if len(shape) == 2:
            a = tensor("@", shape[:1], shape)(sympy.S.One, a)
        return self.total(shape[-1], (), lambda k: [(a, (k,))])
