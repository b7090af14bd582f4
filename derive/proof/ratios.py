"""Quotients of polynomials, with the denominator kept as a product of factors.

A factor of a denominator is never 0 where the expression that it came from is
defined, so cancelling it is sound there.
"""

from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

from derive.proof import polynomials as p
from derive.proof.outlines import Outlines
from derive.proof.polynomials import Factor, Generator, Number, Poly

_WORK = 300_000  # Products of two terms in one proof: a second or so.
_NUMBER_BITS = 100_000


class TooLarge(Exception):
    """The proof has outgrown its budget."""


class Field:
    """The generators of one proof, and its budget.

    Attributes:
        memo: What the rules for indices and sums have worked out.
    """

    def __init__(self) -> None:
        self.outlines = Outlines()
        self.memo: dict[Hashable, Any] = {}
        self._generators: dict[Hashable, Generator] = {}
        self._factors: dict[Factor, list[tuple[Factor, int]]] = {}
        self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _WORK:
            raise TooLarge

    def number(self, value: Number) -> "Ratio":
        return Ratio(self, {(): value} if value else {})

    def of(self, poly: Poly | Factor) -> "Ratio":
        return Ratio(self, dict(poly)).reduced()

    def generator(
        self, kind: str, *args: Hashable, parts: Iterable[Generator] = (), **facts: Any
    ) -> Generator:
        """Return the one generator for these arguments, which are made of `parts`."""
        if (kind, args) not in self._generators:
            # Ranked by structure first, so that renaming indices keeps the order.
            family = self.outlines.of_call(kind, args, {})
            made = Generator(family << 32 | len(self._generators))
            parts = list(parts)
            made.kind, made.args = kind, args
            made.free = frozenset().union(*(part.free for part in parts))
            made.symbols = frozenset().union(*(part.symbols for part in parts))
            vars(made).update(facts)
            self._generators[kind, args] = made
        return self._generators[kind, args]

    def power(self, generator: Generator, exponent: Number = 1) -> "Ratio":
        return self.of({((generator, exponent),): 1})

    def split(self, factor: Factor) -> list[tuple[Factor, int]]:
        if factor not in self._factors:
            self.spend(len(factor) ** 2 * 10)
            self._factors[factor] = p.irreducible_factors(factor)
        return self._factors[factor]


class Ratio:
    """A numerator over a product of powers of factors. Never changed once made."""

    def __init__(
        self, field: Field, top: Poly, bottom: dict[Factor, int] | None = None
    ) -> None:
        self.field, self.top = field, top
        self.bottom = bottom if top and bottom else {}

    @cached_property
    def _key(self) -> Hashable:
        return frozenset(self.top.items()), frozenset(self.bottom.items())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self._key == other._key

    def __bool__(self) -> bool:
        return bool(self.top)

    @property
    def generators(self) -> list[Generator]:
        below = (g for factor in self.bottom for g in p.generators(factor))
        return [*p.generators(self.top), *below]

    @property
    def constant(self) -> Number | None:
        """Its value, if it is a number."""
        return None if self.generators else self.top.get((), 0)

    def __add__(self, other: "Ratio | Number") -> "Ratio":
        other = self._ratio(other)
        if not (self and other):
            return self or other
        bottom = {
            factor: max(self.bottom.get(factor, 0), other.bottom.get(factor, 0))
            for factor in self.bottom | other.bottom
        }
        terms = [*self._over(bottom).items(), *other._over(bottom).items()]
        return Ratio(self.field, p.collect(terms), bottom).reduced()

    def __sub__(self, other: "Ratio | Number") -> "Ratio":
        return self + self._ratio(other) * -1

    def __mul__(self, other: "Ratio | Number") -> "Ratio":
        if not isinstance(other, Ratio):
            top = {m: c * other for m, c in self.top.items() if other}
            return Ratio(self.field, top, self.bottom)
        bottom: Any = p.collect([*self.bottom.items(), *other.bottom.items()])
        return Ratio(self.field, self._product(self.top, other.top), bottom).reduced()

    def __pow__(self, exponent: int) -> "Ratio":
        """Raise to a whole power; a negative one needs a base that is not 0."""
        sizes = (max(abs(c.numerator), c.denominator) for c in self.top.values())
        if max(sizes, default=1).bit_length() * abs(exponent) > _NUMBER_BITS:
            raise TooLarge
        if exponent < 0:
            return self._inverse() ** -exponent
        if exponent < 2:
            return self if exponent else self.field.number(1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def factors(self) -> tuple[Fraction, list[tuple[Factor, Number]]]:
        """Write a value that is not 0 as a number times powers of factors."""
        content, common, rest = p.primitive(self.top)
        return content, [
            *((p.alone(generator), exponent) for generator, exponent in common),
            *(self.field.split(rest) if len(rest) > 1 else ()),
            *((factor, -power) for factor, power in self.bottom.items()),
        ]

    def terms(self) -> Iterator[tuple[Number, "Ratio"]]:
        """Split into multiples of monomials over denominators, as long division does.

        So u/(1 + u) and 1 - 1/(1 + u) have the same terms.
        """
        top = self.top
        for factor in sorted(self.bottom):
            self.field.spend(len(top) * len(factor))
            quotient, top = p.divide(top, factor)
            lower: Any = p.collect([*self.bottom.items(), (factor, -1)])
            yield from Ratio(self.field, quotient, lower).terms()
        for monomial, coefficient in top.items():
            yield coefficient, Ratio(self.field, {monomial: 1}, self.bottom)

    def reduced(self) -> "Ratio":
        """Apply the generators' relations, and cancel common factors."""
        for generator in p.generators(self.top):
            if generator.relation and (lowered := self._lowered(generator)) is not None:
                return lowered
        top, bottom = self.top, {}
        for factor, power in self.bottom.items():
            self.field.spend(len(top) * len(factor))
            while power and (quotient := p.exact_quotient(top, factor)):
                self.field.spend(len(top) * len(factor))
                top, power = quotient, power - 1
            if power:
                bottom[factor] = power
        return Ratio(self.field, top, bottom)

    def _lowered(self, generator: Generator) -> "Ratio | None":
        assert generator.relation
        order, value = generator.relation
        groups: dict[int, Poly] = {}
        for monomial, coefficient in self.top.items():
            count = dict(monomial).get(generator, 0) // order
            rest = p.times(monomial, ((generator, order),), -count)
            groups.setdefault(count, {})[rest] = coefficient
        if set(groups) == {0}:
            return None
        parts = (
            Ratio(self.field, top, self.bottom) * value**count
            for count, top in groups.items()
        )
        return sum(parts, self.field.number(0))

    def _ratio(self, value: "Ratio | Number") -> "Ratio":
        return value if isinstance(value, Ratio) else self.field.number(value)

    def _product(self, a: Poly, b: Poly) -> Poly:
        self.field.spend(len(a) * len(b))
        return p.multiply(a, b)

    def _over(self, bottom: dict[Factor, int]) -> Poly:
        """Return the numerator that goes with a multiple of the denominator."""
        top = self.top
        for factor, power in bottom.items():
            for _ in range(power - self.bottom.get(factor, 0)):
                top = self._product(top, dict(factor))
        return top

    def _inverse(self) -> "Ratio":
        content, common, rest = p.primitive(self.top)
        top = Ratio(self.field, {p.times((), common, -1): 1 / content})._over(
            self.bottom
        )
        bottom = dict(self.field.split(rest)) if len(rest) > 1 else {}
        return Ratio(self.field, top, bottom).reduced()
