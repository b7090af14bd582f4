"""What the table holds about a function, and the SymPy class that it becomes."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, NamedTuple

import sympy

from derive.language.quantities import Expr, Operation

Range = tuple[float, float]
REALS, POSITIVE, UNIT, SIGNED = (-inf, inf), (0, inf), (0, 1), (-1, 1)


class Interval(NamedTuple):
    """Where an argument must lie. With `closed`, it may lie at either end too."""

    low: float = -inf
    high: float = inf
    closed: bool = False

    def __contains__(self, number: Any) -> bool:
        if self.closed:
            return bool(self.low <= number <= self.high)
        return bool(self.low < number < self.high)


ANY, ABOVE_0, FROM_0 = Interval(), Interval(0), Interval(0, closed=True)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """All that the tool knows about a function.

    Attributes:
        spellings: What a formula may call it. Stable forms have none.
        derivative: The derivative by each argument; bare, for one argument.
        reference: Its value, given an mpmath context and the arguments.
        array: NumPy code. Bare names come from the runtime's `functions`, and
            `special` is `scipy.special`.
        scalar: Code for one float, if not `array`. `floats` is the runtime's, and
            compiled code calls the function of the same name in its `lanes`.
        compiles: The Numba target has code for it.
        definition: The same function, in terms of more basic ones.
        written_out: The stable forms work on its definition, in its place.
        simplified: A simpler expression for some arguments; None for the others.
        computed: Without `array`, the form to compute, if not `definition`.
        domains: Where each argument must lie; none, if any number will do.
        gives_nan: Its code gives NaN outside those, as SciPy's `gammaln` does not.
        range: The interval in which its value lies.
        known: Exact values, by argument.
        exact: It needs no rounding, and is not smooth: `reference` gives its value
            for SymPy's numbers too.
        parity: 1 if even, -1 if odd.
        cost: Its time, in multiplications.
    """

    spellings: tuple[str, ...] = ()
    derivative: Callable[..., Any]
    reference: Callable[..., Any]
    array: str | None = None
    scalar: str | None = None
    compiles: bool = True
    definition: Callable[..., Expr] | None = None
    written_out: bool = False
    simplified: Callable[..., Expr | None] | None = None
    computed: Callable[..., Expr] | None = None
    arity: int = 1
    domains: tuple[Interval, ...] = ()
    gives_nan: bool = True
    range: Range = REALS
    known: tuple[tuple[int, Any], ...] = ()
    exact: bool = False
    parity: int = 0
    cost: int = 8

    @property
    def is_special(self) -> bool:
        """Say whether mpmath takes milliseconds over it, as over `erf`."""
        return self.cost >= 25

    @property
    def is_slow(self) -> bool:
        """Say whether mpmath takes seconds over it in thousands of bits."""
        return self.cost >= 40

    def excludes(self, *args: Any) -> bool:
        """Say whether a number lies beyond an end of its argument's domain."""
        pairs = zip(args, self.domains, strict=False)
        return any(arg < domain.low or arg > domain.high for arg, domain in pairs)


class Pointwise(Operation):
    """A function of the table, applied to each entry of its arguments."""

    entry: ClassVar[Entry]

    @classmethod
    def eval(cls, *args: Expr) -> Expr:
        entry, first = cls.entry, args[0]
        if entry.exact and all(arg.is_Rational for arg in args):
            return sympy.sympify(entry.reference(None, *args), strict=True)
        if entry.simplified and (simpler := entry.simplified(*args)) is not None:
            return simpler
        if entry.parity and first.could_extract_minus_sign():
            return entry.parity * cls(-first)
        value = dict(entry.known).get(first.p) if first.is_Integer else None
        return None if value is None else sympy.sympify(value, strict=True)

    def fdiff(self, argindex: int = 1) -> Expr:
        slopes = self.entry.derivative(*self.args)
        return sympy.S.One * (slopes if self.entry.arity == 1 else slopes[argindex - 1])


TABLE: dict[str, type[Pointwise]] = {}


def function(name: str, spellings: str = "", **fields: Any) -> Any:
    """Add a function to the table, with the fields of an `Entry`."""
    entry = Entry(spellings=tuple(spellings.split()), **fields)
    TABLE[name] = type(name, (Pointwise,), {"entry": entry})
    return TABLE[name]
