"""An entry of an expression, in one case, as a quotient of polynomials."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import sympy

from derive.language import functions as f
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity, Value
from derive.proof import elementary, matrices
from derive.proof.cases import (
    Case,
    Choices,
    Impossible,
    Question,
    Setting,
    Split,
    exact,
    explore,
    mentions,
    parts_of,
)
from derive.proof.conditions import indicator_of, least_sign
from derive.proof.entries import Entries, Parts, Place
from derive.proof.indices import unused
from derive.proof.polynomials import Generator, Index
from derive.proof.ratios import Ratio
from derive.proof.sums import length, summed

_HOLDS_FOR = {
    f.greater: (1,),
    f.greater_equal: (1, 0),
    f.equal: (0,),
    f.unequal: (1, -1),
}


def _variable_entry(setting: Setting, symbol: Quantity, place: Place) -> Generator:
    signed = symbol in setting.positive
    return setting.algebra.generator(
        "variable",
        symbol,
        frozenset(place) if symbol.symmetric else place,
        free=frozenset(place),
        symbols=frozenset([symbol]),
        low=0 if signed else exact(symbol.low),
        high=exact(symbol.high),
        strict=signed,
    )


class NormalForm(Entries[Ratio]):
    """Entries at indices that are symbols, so that they stand for any length.

    Attributes:
        probes: Indices at which the terms of each sum must be defined, if it is.
    """

    def __init__(
        self, definitions: Mapping[Quantity, Expr], case: Case, probes: Place = ()
    ) -> None:
        super().__init__(definitions)
        self.probes = probes
        self.case, self.setting, self.field = case, case.setting, case.field
        self._inner: dict[Any, NormalForm] = {}

    def entry(self, expr: Expr, place: Place = ()) -> Ratio:
        return super().entry(expr, tuple(map(self.case.index, place)))

    def variable(self, symbol: Quantity, place: Place) -> Ratio:
        if symbol.name in self.setting.sizes:
            return length(self.field, symbol.name)
        if symbol in self.setting.one_hot:
            self.setting.values.add(symbol)
            return self.delta((*place, Index(symbol.axes[0], hot=symbol.name)))
        return self.case.value(_variable_entry(self.setting, symbol, place))

    def multiply(self, a: Ratio, b: Ratio) -> Ratio:
        return a * b

    def delta(self, place: Place) -> Ratio:
        return self.case.delta(*place)

    def total(
        self, axis: str | int, place: Place, parts: Callable[[Any], Parts]
    ) -> Ratio:
        for probe in self.probes:
            if probe.axis == axis:
                self.product(parts(probe))
        # The index hides any outer one of the same name, which the summand cannot use.
        index = unused(axis, place)
        summand = self._by_cases(parts(index), lambda q: mentions(q, index))
        return self._decided(summed(frozenset([index]), summand))

    def inverse(self, matrix: Value, place: Place) -> Ratio:
        whole = self._general_entry(matrix)
        by_parts = matrices.inverse_by_parts(matrix, self.definitions)
        if by_parts is not None:
            return self.entry(by_parts, place)
        self.setting.invertible.setdefault(whole, matrix.expr)
        return self._decided(matrices.inverse_entry(matrix.axes[0], whole, place))

    def determinant(self, matrix: Value) -> Ratio:
        by_parts = matrices.determinant_by_parts(matrix, self.definitions)
        if by_parts is not None:
            return self.entry(by_parts)
        whole = self._general_entry(matrix)
        return matrices.determinant(self.case, matrix.axes[0], whole)

    def _general_entry(self, matrix: Value) -> Ratio:
        place = matrices.general_place(matrix.axes[0])
        return self._by_cases(
            [(matrix.expr, place)], lambda q: any(g.free for g in parts_of(q))
        )

    def _by_cases(self, parts: Parts, varies: Callable[[Question], bool]) -> Ratio:
        """Multiply at any index: add up its cases, each times its indicator.

        `varies` picks the questions whose answers differ from one index to another.
        """
        visible: Choices = {q: a for q, a in self.case.choices.items() if not varies(q)}

        def product(case: Case) -> Ratio:
            try:
                return self._within(case).product(parts)
            except Undefined:
                if case.choices == visible:
                    raise
                # Where the whole is defined, no index falls in this case.
                self.setting.partial |= not self.setting.in_model
                return self.field.number(0)

        cases = explore(self.setting, visible, product, varies)
        shares = (
            value * indicator_of(self.field, path) for path, value in cases if value
        )
        return sum(shares, self.field.number(0))

    def _decided(self, value: Ratio) -> Ratio:
        """Ask this case about each δ and indicator that has come out of a sum."""
        if not any(g.kind in ("delta", "indicator") for g in value.generators):
            return value
        total = self.field.number(0)
        for monomial, coefficient in value.top.items():
            term = Ratio(self.field, {(): coefficient}, value.bottom)
            for g, power in monomial:
                if g.kind == "delta" and power > 0:
                    term *= self.delta(tuple(g.free))
                elif g.kind == "indicator" and power > 0:
                    term *= int(self.case.sign(g.args[0]) == g.args[1])
                else:
                    term *= self.field.power(g, power)
            total += term
        return total

    def _within(self, case: Case) -> "NormalForm":
        if case.choices == self.case.choices:
            return self
        key = frozenset(case.choices.items())
        return self._inner.setdefault(key, NormalForm(self.definitions, case))

    def sign(self, expr: Expr, place: Place, *, kink: bool = False) -> int:
        least = least_sign(expr.xreplace(self.definitions), self.setting)
        turning = expr if kink and least < 1 else None
        sign = self.case.sign(self.entry(expr, place), turning)
        if sign < least:
            raise Impossible
        return sign

    def pointwise(self, expr: Expr, place: Place) -> Ratio:
        if expr.is_Rational:
            return self.field.number(expr.p if expr.q == 1 else Fraction(expr))
        if expr == sympy.pi:
            return elementary.pi(self.field.number(0))
        if expr.is_Add:
            terms = (self.entry(arg, place) for arg in expr.args)
            return sum(terms, self.field.number(0))
        if expr.is_Pow:
            return self._power(expr.base, expr.exp, place)
        if not isinstance(expr, f.Pointwise):  # SymPy's infinity, for one.
            raise Undefined
        if expr.entry.exact:
            return self._kinked(expr, place)
        if expr.entry.definition:
            return self.entry(expr.entry.definition(*expr.args), place)
        return self._smooth(expr, place)

    def _power(self, base: Expr, exponent: Expr, place: Place) -> Ratio:
        value, times = self.entry(base, place), self.entry(exponent, place)
        whole = times.constant
        if whole is None or whole.denominator > 1:
            sign = self.sign(base, place, kink=True)
            return elementary.power(self.case, value, sign, times)
        if whole < 0 and self.case.vanishes(value):
            raise Undefined
        return value ** int(whole)

    def _kinked(self, expr: Expr, place: Place) -> Ratio:
        first, *others = expr.args
        if isinstance(expr, f.where):
            return self.entry(others[not self.sign(first, place, kink=True)], place)
        gap = first - sum(others)
        try:
            return self._on_side(expr, place, self.sign(gap, place, kink=True))
        except Split as split:
            factor = split.question
            if self.setting.splits_kinks or factor not in self.setting.kinks:
                raise
            assert isinstance(factor, tuple)
            scale = (self.entry(gap, place) * self.field.of(factor) ** -1).constant
            if not scale:
                raise
        side = elementary.side(self.field, factor) * (1 if scale > 0 else -1)
        above, below = (self._on_side(expr, place, sign) for sign in (1, -1))
        return (above + below + (above - below) * side) * Fraction(1, 2)

    def _on_side(self, expr: Expr, place: Place, sign: int) -> Ratio:
        first = expr.args[0]
        if expr.func in _HOLDS_FOR:
            return self.field.number(int(sign in _HOLDS_FOR[expr.func]))
        if isinstance(expr, f.maximum | f.minimum):
            return self.entry(expr.args[(sign < 0) == (expr.func is f.maximum)], place)
        if isinstance(expr, f.absolute):
            return self.entry(first, place) * sign
        if isinstance(expr, f.sign | f.step):
            return self.entry(expr.func(sign))
        return elementary.opaque(expr.func, *(self.entry(a, place) for a in expr.args))

    def _smooth(self, expr: Expr, place: Place) -> Ratio:
        u = self.entry(expr.args[-1], place)
        for arg, (low, high, closed) in zip(
            expr.args, expr.entry.domains, strict=False
        ):
            # An end that is not whole is rounded, so nothing is concluded from it.
            ends = [(way, end) for way, end in ((1, low), (-1, high)) if end % 1 == 0]
            if any(self.sign(w * (arg - int(e)), place) < 1 - closed for w, e in ends):
                raise Undefined
        if isinstance(expr, f.exp):
            return elementary.exp(self.case, u)
        if isinstance(expr, f.log):
            return elementary.log_magnitude(u)
        if isinstance(expr, f.sin | f.cos):
            return elementary.sin_and_cos(u)[isinstance(expr, f.cos)]
        if isinstance(expr, f.lgamma | f.digamma):
            return elementary.gamma_family(int(isinstance(expr, f.digamma)), u)
        if isinstance(expr, f.polygamma):
            return elementary.gamma_family(int(expr.args[0]) + 1, u)
        return elementary.opaque(expr.func, *(self.entry(a, place) for a in expr.args))
