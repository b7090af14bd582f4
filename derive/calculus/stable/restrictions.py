"""What must not be negative for an expression to have a value.

A restriction is read from the form of an expression alone. So two spellings of one
restriction may be taken for two, which costs a needless test and nothing more.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import isfinite
from typing import NamedTuple

import sympy

from derive.calculus.ordering import is_constant
from derive.calculus.stable.algebra import is_positive, powers_of, upright
from derive.calculus.stable.values import constant_value
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    is_active,
    quantities,
)


class Test(NamedTuple):
    """Holds where `expr` is other than 0; or, without `nonzero`, where it is 0."""

    expr: Expr
    nonzero: bool = True

    @property
    def mask(self) -> Expr:
        if self.nonzero and isinstance(self.expr, f.CONDITIONS):
            return self.expr
        return (f.unequal if self.nonzero else f.equal)(self.expr, 0)


class Anywhere(NamedTuple):
    """One undefined entry spoils the result of an operation on whole arrays."""


@dataclass(frozen=True)
class Restriction:
    """`sign` times the product of `factors` must not be negative.

    Attributes:
        context: The tests under which that matters, and the operations on whole
            arrays that lie between them, innermost first.
    """

    sign: int
    factors: tuple[Expr, ...]
    context: tuple[Test | Anywhere, ...] = ()

    def under(self, *context: Test | Anywhere) -> "Restriction":
        return replace(self, context=self.context + context)

    def follows_from(self, other: "Restriction") -> bool:
        """Say whether every point that breaks this restriction breaks the other."""
        known = {*self.context, *map(_nonzero, self.factors), Anywhere()}
        same = self.sign == other.sign and set(self.factors) == set(other.factors)
        return same and known.issuperset(other.context)

    def broken(self, staged: Callable[[Expr], Expr]) -> Expr:
        """Return what is positive where this is broken, and otherwise 0."""
        factors = list(map(staged, self.factors))
        # Signs are multiplied, since the product itself might underflow.
        product = sympy.Mul(*(map(f.sign, factors) if len(factors) > 1 else factors))
        mask = f.greater(0, product) if self.sign > 0 else f.greater(product, 0)
        for each in self.context:
            if isinstance(each, Test):
                mask *= each.mask
            elif axes := axes_of(mask):
                mask = op.sum.over(axes)(mask)
        return mask


def _nonzero(expr: Expr) -> Test:
    return Test(upright(expr.as_content_primitive()[1]))


def not_negative(expr: Expr) -> Iterator[Restriction]:
    """Yield the restriction that `expr >= 0`, unless that plainly holds."""
    if is_positive(expr, or_zero=True):
        return
    sign, factors = 1, []
    for base, exponent in powers_of(expr).items():
        if is_positive(base):
            continue
        if is_constant(base**exponent):
            sign *= 1 if constant_value(base**exponent) > 0 else -1
        elif exponent.is_odd:
            primitive = base.as_content_primitive()[1]
            factors.append(upright(primitive))
            sign *= 1 if factors[-1] == primitive else -1
        elif exponent.is_even or is_active(exponent) or not quantities(exponent):
            factors.append(f.absolute(base))
        else:
            factors.append(base**exponent)
    if sign < 0 or not all(is_positive(x, or_zero=True) for x in factors):
        yield Restriction(sign, tuple(factors))


def of_function(entry: f.Entry, args: Iterable[Expr]) -> Iterator[Restriction]:
    for arg, domain in zip(args, entry.domains, strict=False):
        for end, inward in ((domain.low, 1), (domain.high, -1)):
            if isfinite(end):
                yield from not_negative(inward * (arg - sympy.Rational(end)))


def of_power(base: Expr, exponent: Expr) -> Iterator[Restriction]:
    """A negative base has a real power only if the exponent is whole."""
    if not quantities(exponent):
        yield from () if exponent.is_Integer else not_negative(base)
        return
    whole, rest = exponent.as_coeff_Add()
    rest = upright(rest if whole.is_Integer else exponent)
    for each in not_negative(base):
        yield each.under(Test(f.unequal(rest, f.floor(rest))), _nonzero(exponent))


class Enforced:
    """Finds the restrictions whose breach makes code for an expression give NaN."""

    def __init__(
        self,
        forms: Callable[[Quantity], Expr | None] = lambda _: None,
        written_out: Callable[[Expr], Expr] = lambda expr: expr,
    ) -> None:
        """`forms` gives the code's form of a stage; `written_out` removes stages."""
        self._forms, self._written_out = forms, written_out
        self._known: dict[Expr, tuple[Restriction, ...]] = {}

    def by(self, expr: Expr) -> tuple[Restriction, ...]:
        if expr not in self._known:
            self._known[expr] = tuple(dict.fromkeys(self._found(expr)))
        return self._known[expr]

    def _found(self, expr: Expr) -> Iterator[Restriction]:
        args = expr.args
        if isinstance(expr, Quantity) and (form := self._forms(expr)) is not None:
            yield from self.by(form)
        elif isinstance(expr, Tensor):
            yield from (each.under(Anywhere()) for arg in args for each in self.by(arg))
        elif isinstance(expr, f.where):
            test, taken, other = self._written_out(args[0]), *map(self.by, args[1:])
            for each in (*taken, *other):
                both = each in taken and each in other
                yield each if both else each.under(Test(test, each in taken))
        elif isinstance(expr, f.log1p_exp):
            yield from self.by(expr.entry.definition(*args))
        elif isinstance(expr, f.times):
            yield from self._unless_zero(*args)
            yield from self._unless_zero(*args[::-1])
        elif expr.is_Pow:
            # In floats, NaN**0 and 1**NaN are both 1.
            yield from self._unless_zero(*args)
            yield from () if quantities(expr.base) else self.by(expr.exp)
            if not expr.exp.is_Integer:
                yield from of_power(*map(self._written_out, args))
        elif not isinstance(expr, (*f.CONDITIONS, f.finite)):
            yield from (each for arg in args for each in self.by(arg))
            if isinstance(expr, f.Pointwise) and expr.entry.gives_nan:
                yield from of_function(expr.entry, map(self._written_out, args))

    def _unless_zero(self, expr: Expr, other: Expr) -> Iterator[Restriction]:
        for each in self.by(expr):
            varies = quantities(other)
            yield each.under(_nonzero(self._written_out(other))) if varies else each
