"""Symbols and expressions that know their shape.

Only the entries of `operations` change a shape, so a formula about vectors is an
ordinary SymPy expression. Shapes broadcast as in NumPy, by their trailing axes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import sympy

if TYPE_CHECKING:
    from derive.language.operations.entry import Entry

Expr: TypeAlias = Any  # SymPy has no usable types.
Shape: TypeAlias = tuple[str | int, ...]
Role: TypeAlias = Literal["parameter", "data", "constant", "step", "error"]

MEMO = 50_000  # Results kept by each memoised walk of an expression.
_FACTS = ("rows", "active", "low", "high", "values", "default", "index", "symmetric")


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
        index: It is a one-hot column of labels that indexes parameters, as in `p[g]`.
        symmetric: It is a matrix that equals its transpose.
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
    index: bool
    symmetric: bool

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
        index: bool = False,
        symmetric: bool = False,
    ) -> "Quantity":
        self: Quantity = sympy.Symbol.__xnew__(cls, name)
        self.role, self.axes = role, axes
        self.rows = rows or role == "data"
        self.active = active or role == "parameter"
        self.low, self.high, self.values = low, high, values
        self.default, self.index, self.symmetric = default, index, symmetric
        facts = role, axes, self.rows, self.active, low, high, values, default
        self._key = repr((*facts, index, symmetric))
        return self

    def renamed(self, name: str) -> "Quantity":
        facts = {fact: getattr(self, fact) for fact in _FACTS}
        return Quantity(name, self.role, self.axes, **facts)

    def _hashable_content(self) -> tuple[str, str]:
        return self.name, self._key


class Operation(sympy.Function):  # type: ignore[misc]
    """A function that SymPy must leave as it is."""

    is_number = False

    def _eval_evalf(self, precision: int) -> None:
        return None


@dataclass(frozen=True)
class Value:
    """An expression, and the shape that it broadcasts to."""

    expr: Expr
    axes: Shape = ()


class Tensor(Operation):
    """An operation of the table in `operations`, which makes a subclass for each.

    The operands' shapes are part of the operation, since an operand may simplify to
    something that only broadcasts to its shape: `sum(x - x + 1)` is not 1.
    """

    entry: ClassVar["Entry"]
    shapes: ClassVar[tuple[Shape, ...]]
    axes: ClassVar[Shape]

    @classmethod
    def eval(cls, *operands: Expr) -> Expr:
        return sympy.S.Zero if cls.entry.linear and 0 in operands else None

    @classmethod
    def over(cls, *shapes: Shape) -> Any:
        """Return the operation for operands of these shapes; call it on them."""
        return _shaped(cls, shapes)  # type: ignore[arg-type]

    @classmethod
    def on(cls, *operands: Value) -> Value:
        shaped = cls.over(*(operand.axes for operand in operands))
        return Value(shaped(*(operand.expr for operand in operands)), shaped.axes)

    @property
    def operands(self) -> tuple[Value, ...]:
        return tuple(map(Value, self.args, self.shapes))


@cache
def _shaped(operation: type[Tensor], shapes: tuple[Shape, ...]) -> type[Tensor]:
    assert operation.entry.shape
    members = {"shapes": shapes, "axes": operation.entry.shape(*shapes)}
    # SymPy orders and compares classes by name, so the name holds the shapes.
    name = f"{operation.__name__}{[list(shape) for shape in shapes]}"
    return type(name, (operation,), members)


def describe(axes: Shape) -> str:
    kind = ("a number", "a vector", "a matrix")[len(axes)]
    return f"{kind} [{', '.join(map(str, axes))}]" if axes else kind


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
