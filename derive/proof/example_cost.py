"""What can be said exactly about a cost in a few unknowns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import sympy

from derive.calculus.partials import partial
from derive.language import functions as f
from derive.language.precision import Arithmetic, Undefined
from derive.language.quantities import Expr, Quantity, quantities, subexpressions
from derive.notation import size
from derive.notation.factoring import estimated_terms
from derive.proof.numbers import Numbers, Point

_BITS = 20_000  # Of a fraction that is kept exact.
_TERMS, _SIZE = 2000, 200


@dataclass(frozen=True)
class Position:
    """A value for each unknown; if not `exact`, each is right to about 60 digits."""

    values: dict[Quantity, Expr]
    exact: bool = True


def approximate(expr: Expr, values: dict[Quantity, Expr]) -> Expr:
    """Return a fraction close to the value of an expression."""
    numbers = Numbers(values, Point({}, {}), Arithmetic(256))
    value = numbers.at(expr)
    if value is None or abs(numbers.arithmetic.mp.mag(value or 1)) > 1000:
        raise Undefined
    mantissa, exponent = value.man_exp
    return sympy.Rational(abs(mantissa) * Fraction(2) ** exponent) * (
        -1 if value < 0 else 1
    )


@dataclass(frozen=True)
class Cost:
    """A formula in the unknowns, multiplied out if it is a polynomial."""

    typed: Expr
    unknowns: Sequence[Quantity]

    @cached_property
    def expr(self) -> Expr:
        return sympy.expand(self.typed) if self._is_polynomial else self.typed

    @cached_property
    def _is_polynomial(self) -> bool:
        return _arithmetic(self.typed, polynomial=True) and (
            estimated_terms(self.typed) <= _TERMS
        )

    @cached_property
    def slopes(self) -> dict[Quantity, Expr]:
        return {unknown: partial(self.expr, unknown) for unknown in self.unknowns}

    @cached_property
    def curvature(self) -> Any:
        """The matrix of second derivatives of a bowl-shaped quadratic; else None."""
        if not self._is_polynomial:
            return None
        rows = [[partial(s, u) for u in self.unknowns] for s in self.slopes.values()]
        if not all(entry.is_Rational for row in rows for entry in row):
            return None
        matrix = sympy.Matrix(rows)
        return matrix if matrix.is_positive_semidefinite and any(matrix) else None

    @cached_property
    def stationary(self) -> list[dict[Quantity, Expr]]:
        """The isolated points in range with gradient 0, if all have a formula."""
        if self.curvature is not None:
            if self.curvature.det() == 0:
                return []
            zero = dict.fromkeys(self.unknowns, sympy.S.Zero)
            pull = sympy.Matrix([-s.xreplace(zero) for s in self.slopes.values()])
            found = [list(self.curvature.LUsolve(pull))]
        else:
            found = [[root] for root in self._roots()]
        points = [dict(zip(self.unknowns, values, strict=True)) for values in found]
        return [point for point in points if self._allows(point)]

    def _allows(self, point: dict[Quantity, Expr]) -> bool:
        try:
            approximate(self.expr, point)
            return all(u.low <= approximate(u, point) <= u.high for u in point)
        except Undefined:
            return False

    def _roots(self) -> list[Expr]:
        """Solve J' = 0 for one unknown θ, where J' is rational in θ or in exp(θ)."""
        [(unknown, slope), *others] = self.slopes.items()
        if others or size(slope) > _SIZE:
            return []
        t = Quantity("t")
        for part in reversed(subexpressions(slope)):
            if isinstance(part, f.Pointwise) and part.entry.definition:
                slope = slope.xreplace({part: part.entry.definition(*part.args)})
        rates = {part: part.args[0] / unknown for part in slope.atoms(f.exp)}
        swaps = {part: t**k for part, k in rates.items() if k.is_Integer}
        slope = slope.xreplace(swaps or {unknown: t})
        if quantities(slope) != (t,) or not _arithmetic(slope, polynomial=False):
            return []
        if estimated_terms(slope) > _TERMS:
            return []
        top = sympy.Poly(sympy.numer(sympy.cancel(slope)), t)
        roots = list(dict.fromkeys(top.real_roots())) if top.degree() > 0 else []
        if any(root.has(sympy.CRootOf) for root in roots):
            return []
        return [f.log(root) for root in roots if root > 0] if swaps else roots

    @cached_property
    def steepest(self) -> tuple[Expr, bool]:
        """The largest curvature of a quadratic, and whether that value is exact."""
        largest = self.curvature.charpoly().real_roots()[-1]
        if largest.has(sympy.CRootOf):
            return sympy.Rational(str(largest.evalf(60))), False
        return largest, True

    def value(self, expr: Expr, at: Position) -> tuple[Expr, bool]:
        """Return the value of an expression at a position, and whether it is exact."""
        if not self._is_polynomial:
            close = approximate(expr, at.values)
            if not (at.exact and _modest(expr, at)):
                return close, False
        value = expr.xreplace(at.values)
        if value.has(sympy.zoo, sympy.nan):  # In a branch that is not taken.
            return approximate(expr, at.values), False
        return (sympy.expand(value) if self._is_polynomial else value), at.exact

    def descent(self, start: Position, rate: Expr, steps: int) -> Iterator[Position]:
        """Yield the start and each step, until one is undefined or beyond a float."""
        at = start
        yield at
        for _ in range(steps):
            try:
                slopes = {u: self.value(s, at) for u, s in self.slopes.items()}
                moved = {u: at.values[u] - rate * s for u, (s, _) in slopes.items()}
                exact = all(sure for _, sure in slopes.values()) and all(
                    v.is_Rational and _bits(v) < self._most_bits for v in moved.values()
                )
                rounded = {u: approximate(v, {}) for u, v in moved.items()}
            except Undefined:
                return
            at = Position(moved if exact else rounded, exact)
            yield at

    @property
    def _most_bits(self) -> int:
        return _BITS if self.curvature is not None else _BITS // 20


def _bits(number: Expr) -> int:
    return int(max(abs(number.p), number.q).bit_length())


def _modest(expr: Expr, at: Position) -> bool:
    """Say whether SymPy can put the values in without taking a vast root or power."""
    powers = (part for part in subexpressions(expr) if part.is_Pow)
    exponents = (power.exp.xreplace(at.values) for power in powers)
    return all(not e.is_Rational or _bits(e) <= 6 for e in exponents)


def _arithmetic(expr: Expr, *, polynomial: bool) -> bool:
    return all(
        part.is_Add
        or part.is_Mul
        or part.is_Rational
        or isinstance(part, Quantity)
        or (
            part.is_Pow
            and part.exp.is_Integer
            and (0 if polynomial else -9) < part.exp < 9
        )
        for part in subexpressions(expr)
    )
