"""Symbols that know their shape, and the operations that change a shape.

Every other operation is pointwise, so a formula about vectors is an ordinary scalar
SymPy expression. Shapes broadcast as in NumPy, by their trailing axes.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from math import inf
from typing import Any, ClassVar, Literal, TypeAlias

import sympy

Expr: TypeAlias = Any  # SymPy has no usable types.
Shape: TypeAlias = tuple[str | int, ...]
Role: TypeAlias = Literal["parameter", "data", "constant", "step", "error"]

MEMO = 50_000  # Results kept by each memoised walk of an expression.


class Quantity(sympy.Symbol):  # type: ignore[misc]
    """A real number, vector or matrix.

    It carries no SymPy assumptions: those would let SymPy delete branches and bring
    in its complex `Abs`.

    Attributes:
        axes: The shape for one row.
        rows: It differs from row to row.
        active: It depends on a parameter.
        low, high: The range of its entries.
        values: The only values that it takes, if it is discrete.
        default: A constant's value, unless a caller gives another.
    """

    name: str
    role: Role
    axes: Shape
    rows: bool
    active: bool
    low: float
    high: float
    values: tuple[float, ...]
    default: float | None

    def __new__(
        cls,
        name: str,
        role: Role = "step",
        axes: Shape = (),
        *,
        rows: bool = False,
        active: bool = False,
        low: float = -inf,
        high: float = inf,
        values: tuple[float, ...] = (),
        default: float | None = None,
    ) -> "Quantity":
        self: Quantity = sympy.Symbol.__xnew__(cls, name)
        self.role, self.axes = role, axes
        self.rows = rows or role == "data"
        self.active = active or role == "parameter"
        self.low, self.high, self.values = low, high, values
        self.default = default
        facts = role, axes, self.rows, self.active, low, high, values, default
        self._key = repr(facts)
        return self

    def renamed(self, name: str) -> "Quantity":
        facts = ("rows", "active", "low", "high", "values", "default")
        return Quantity(
            name, self.role, self.axes, **{k: getattr(self, k) for k in facts}
        )

    def _hashable_content(self) -> tuple[str, str]:
        return self.name, self._key


class Operation(sympy.Function):  # type: ignore[misc]
    """A function that SymPy must leave as it is."""

    is_number = False

    def _eval_evalf(self, precision: int) -> None:
        return None


class Tensor(Operation):
    """A linear or reducing operation.

    The operands' shapes are part of the operation, since an operand may simplify to
    something that only broadcasts to its shape: `sum(x - x + 1)` is not 1.

    `operation` is "@", "outer", "T", "sum", "logsumexp", "log_softmax" or "total",
    which is the weighted sum over rows of the outer product of its two operands.
    """

    operation: ClassVar[str]
    shapes: ClassVar[tuple[Shape, ...]]
    axes: ClassVar[Shape]

    @classmethod
    def eval(cls, *operands: Expr) -> Expr:
        linear = cls.operation not in ("logsumexp", "log_softmax")
        return sympy.S.Zero if linear and 0 in operands else None


@cache
def tensor(operation: str, *shapes: Shape) -> type[Tensor]:
    """Return the operation for operands of these shapes; call it on the operands."""
    first, last = shapes[0], shapes[-1]
    axes = {
        "@": first[:-1] + last[1:],
        "outer": first + last,
        "total": first + last,
        "T": first[::-1],
        "log_softmax": first,
    }.get(operation, ())
    name = {"@": "matmul", "T": "transpose"}.get(operation, operation)
    # SymPy orders and compares classes by name, so the name holds the shapes.
    members = {"operation": operation, "shapes": shapes, "axes": axes}
    return type(f"{name}{[list(shape) for shape in shapes]}", (Tensor,), members)


def widest(shapes: Iterable[Shape]) -> Shape:
    """Return the shape that these compatible shapes broadcast to."""
    return max(shapes, key=len, default=())


@lru_cache(MEMO)
def axes_of(expr: Expr) -> Shape:
    if isinstance(expr, Quantity | Tensor):
        return expr.axes
    return widest(map(axes_of, expr.args))


@lru_cache(MEMO)
def quantities(expr: Expr) -> tuple[Quantity, ...]:
    """Return the symbols of an expression, in an order that no hash seed changes."""
    if isinstance(expr, Quantity):
        return (expr,)
    return tuple(dict.fromkeys(q for arg in expr.args for q in quantities(arg)))


def has_rows(expr: Expr) -> bool:
    return any(q.rows for q in quantities(expr))


def is_active(expr: Expr) -> bool:
    return any(q.active for q in quantities(expr))


def standing_for(expr: Expr, name: str, axes: Shape | None = None) -> Quantity:
    """Make a symbol for the value of an expression."""
    axes = axes_of(expr) if axes is None else axes
    return Quantity(name, "step", axes, rows=has_rows(expr), active=is_active(expr))


@lru_cache(MEMO)
def subexpressions(expr: Expr) -> tuple[Expr, ...]:
    """Return each distinct part of an expression once, innermost first."""
    parts = (part for arg in expr.args for part in subexpressions(arg))
    return (*dict.fromkeys(parts), expr)
