"""What an entry of the table holds, and what its rules may ask of their callers."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import sympy

from derive.language.precision import Arithmetic
from derive.language.quantities import Expr, Shape, Tensor, Value, describe

Place = tuple[Any, ...]  # An index for each axis.
Parts = Sequence[tuple[Expr, Place]]


class ShapeError(ValueError):
    """An operation cannot take the operands that a formula gives it."""


class Sweep(Protocol):
    """The chain rule, as `adjoint` and `tangent` see it."""

    @property
    def in_floats(self) -> bool:
        """The derivative is for code to compute, and not for a reader."""

    def chain(self, a: Expr, b: Expr) -> Expr:
        """Multiply two links, either of which may belong to a branch not taken."""

    def factor(self, operand: Value) -> Value:
        """Make a value safe as an operand of a product in a derivative."""

    def stage(self, value: Value) -> Value:
        """Have a value computed once, as it stands."""


class Spelling(Protocol):
    """Single entries, of numbers or of a proof's algebra, as `expansion` sees them."""

    def entry(self, expr: Expr, place: Place = ()) -> Any: ...
    def product(self, parts: Parts) -> Any: ...
    def multiply(self, a: Any, b: Any) -> Any: ...
    def delta(self, place: Place) -> Any: ...
    def inverse(self, matrix: Value, place: Place) -> Any: ...
    def determinant(self, matrix: Value) -> Any: ...
    def total(
        self, axis: str | int, place: Place, parts: Callable[[Any], Parts]
    ) -> Any: ...


class Arrays(Protocol):
    """Arithmetic on arrays of mpmath numbers, as `reference` sees it."""

    arithmetic: Arithmetic

    def each(self, kind: str, *args: Any) -> Any:
        """Apply an operator or a function, by its spelling, entry by entry."""

    def total(self, values: Iterable[Any]) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Entry:
    """All that the tool knows about an operation.

    One with a `shape` is a node of expressions, and has rules for the calculus. One
    without is written out by `typed` at once, and `recognise` finds it for printing.

    Attributes:
        spellings: What a formula may call it; the first is printed.
        arity: The numbers of arguments that a formula may give it.
        typed: A call's value, given its arguments, if not the node on them.
        reference: A call's value, given `Arrays` and the arguments.
        shape: The node's shape, given those of its operands.
        linear: It is linear in each operand.
        adjoint: Given a `Sweep`, the result, the derivative of a number by the result,
            and the operands: that number's derivative by each operand.
        tangent: Given a `Sweep`, the result, the operand's change and the operand: the
            result's change. A linear operation is its own tangent.
        expansion: One entry, given a `Spelling`, the place and the operands.
        recognise: The arguments of a call that gives an expression, or None.
        latex: How a call is typeset, if not by name. `{factor}` is the first argument,
            bracketed for a product, and `{atom}` the last, bracketed for an exponent.
        code: NumPy code, with any rows on leading axes. Bare names come from the
            runtime's `matrices`. The products, sums and softmax have none: their code
            depends on the layout of rows, and each target lowers them itself.
    """

    name: str
    spellings: tuple[str, ...] = ()
    arity: tuple[int, ...] = (1,)
    typed: Callable[..., Value] | None = None
    reference: Callable[..., Any] | None = None
    shape: Callable[..., Shape] | None = None
    linear: bool = False
    adjoint: Callable[..., Sequence[Value]] | None = None
    tangent: Callable[..., Value] | None = None
    expansion: Callable[..., Any] | None = None
    recognise: Callable[[Expr], Sequence[Value] | None] | None = None
    latex: str | None = None
    code: str | None = None


TABLE: dict[str, type[Tensor]] = {}
BY_SPELLING: dict[str, type[Tensor]] = {}


def operation(name: str, spellings: str = "", **fields: Any) -> Any:
    entry = Entry(name=name, spellings=tuple(spellings.split()), **fields)
    TABLE[name] = type(name, (Tensor,), {"entry": entry})
    BY_SPELLING.update(dict.fromkeys(entry.spellings, TABLE[name]))
    return TABLE[name]


def build(spelling: str, *args: Value) -> Value:
    """Return the value of a call in a formula, or raise a `ShapeError`."""
    called = BY_SPELLING[spelling]
    return (called.entry.typed or called.on)(*args)


@cache
def rank_of(spelling: str, *ranks: int) -> int:
    """Count the axes of a valid call's value, given those of its arguments."""
    # Among the numbers, 1 will do for a length, an order or a power, and 0 for an axis.
    for number in (sympy.S.One, sympy.S.Zero):
        args = [Value(number, (2,) * rank) for rank in ranks]
        with suppress(ShapeError):
            return len(build(spelling, *args).axes)
    return max(ranks)


def recognised(expr: Expr) -> tuple[str, Sequence[Value]] | None:
    """Return the spelling and the arguments of a call that gives an expression."""
    for each in TABLE.values():
        if each.entry.recognise and (args := each.entry.recognise(expr)):
            return each.entry.spellings[0], args
    if isinstance(expr, Tensor):
        return (*expr.entry.spellings, expr.entry.name)[0], expr.operands
    return None


def mismatch(name: str, takes: str, *shapes: Shape) -> ShapeError:
    given = " and ".join(map(describe, shapes))
    return ShapeError(f"shape mismatch: {name} takes {takes}, and got {given}")


def scaled(scale: Expr, value: Value) -> Value:
    return Value(scale * value.expr, value.axes)
