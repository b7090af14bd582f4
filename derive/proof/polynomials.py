"""Sparse polynomials whose exponents may be negative or fractional.

SymPy's rings fix their generators in advance and take whole exponents only. A proof
meets its generators as it goes, and wants exp(z/2) to be a power of exp(z).
"""

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from math import gcd, inf, lcm
from typing import Any, NamedTuple, TypeAlias

import sympy

from derive.language.quantities import Quantity

Number: TypeAlias = int | Fraction

# Past these sizes SymPy may take seconds to factor. Factoring is never needed for
# soundness: it only lets more identities be seen.
_FACTOR_TERMS, _FACTOR_GENERATORS, _FACTOR_DEGREE = 40, 8, 16


class Index(NamedTuple):
    """A symbol for a position along an axis.

    Attributes:
        number: Which of the axis's symbols it is.
        hot: The name of a one-hot vector, if it is the position of that vector's 1.
    """

    axis: str | int
    number: int = 0
    hot: str = ""


class Generator(int):
    """A real quantity that the algebra treats as an unknown. Its value is its rank.

    Attributes:
        kind, args: What it stands for.
        free: The indices that it depends on.
        symbols: The variables that it depends on.
        low, high: Its range, which leaves out its ends if `strict`.
        relation: (n, value), if its n-th power is that value.
        renamed: Its value with other indices, if that takes more than new arguments.
    """

    kind: str
    args: tuple[Any, ...]
    free: frozenset[Index]
    symbols: frozenset[Quantity]
    low: Number | float = -inf
    high: Number | float = inf
    strict: bool = False
    relation: tuple[int, Any] | None = None
    renamed: Callable[..., Any] | None = None

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and self.strict)


Monomial: TypeAlias = tuple[tuple[Generator, Number], ...]  # Highest rank first.
Poly: TypeAlias = dict[Monomial, Number]
# A polynomial with coprime whole coefficients, its positive leading term first.
Factor: TypeAlias = tuple[tuple[Monomial, Number], ...]


def is_terms(part: object) -> bool:
    """Tell a monomial or a factor from a tuple of indices."""
    return type(part) is tuple and bool(part) and type(part[0]) is tuple


def times(a: Monomial, b: Monomial, power: Number = 1) -> Monomial:
    """Return a·b**power."""
    if not b:
        return a
    exponents = dict(a)
    for generator, exponent in b:
        exponents[generator] = exponents.get(generator, 0) + exponent * power
    return tuple(sorted((item for item in exponents.items() if item[1]), reverse=True))


def collect(terms: Iterable[tuple[Any, Number]]) -> dict[Any, Number]:
    total: dict[Hashable, Number] = {}
    for key, coefficient in terms:
        total[key] = total.get(key, 0) + coefficient
    return {key: coefficient for key, coefficient in total.items() if coefficient}


def multiply(a: Poly, b: Poly) -> Poly:
    return collect((times(m, n), c * d) for m, c in a.items() for n, d in b.items())


def generators(poly: Poly | Factor) -> list[Generator]:
    return sorted({generator for monomial in dict(poly) for generator, _ in monomial})


def alone(generator: Generator) -> Factor:
    return ((((generator, 1),), 1),)


def primitive(poly: Poly) -> tuple[Fraction, Monomial, Factor]:
    """Write a polynomial that is not 0 as number·monomial·factor."""
    rows = [dict(monomial) for monomial in poly]
    lowest = ((g, min(row.get(g, 0) for row in rows)) for g in generators(poly))
    common = times((), tuple(lowest))
    terms = sorted(((times(m, common, -1), c) for m, c in poly.items()), reverse=True)
    content = _content([c for _, c in terms]) * (1 if terms[0][1] > 0 else -1)
    return content, common, tuple((m, int(c / content)) for m, c in terms)


def _content(numbers: list[Number]) -> Fraction:
    tops, bottoms = [n.numerator for n in numbers], [n.denominator for n in numbers]
    return Fraction(gcd(*tops), lcm(*bottoms))


def divide(poly: Poly, factor: Factor, *, exactly: bool = False) -> tuple[Poly, Poly]:
    """Return a quotient and a remainder. `exactly` gives up at the first remainder."""
    (leading, scale), rest = factor[0], dict(poly)
    quotient: list[tuple[Monomial, Number]] = []
    left: list[tuple[Monomial, Number]] = []
    # Any point of stopping gives a true identity; this one bounds the time.
    while rest and len(quotient) < 4 * len(poly) + 16:
        top = max(rest)
        exponents = dict(top)
        if any(exponents.get(g, 0) < exponent for g, exponent in leading):
            if exactly:
                break
            left.append((top, rest.pop(top)))
            continue
        shift, ratio = times(top, leading, -1), Fraction(rest[top], scale)
        quotient.append((shift, ratio))
        for monomial, coefficient in factor:
            key = times(monomial, shift)
            rest[key] = rest.get(key, 0) - ratio * coefficient
            if not rest[key]:
                del rest[key]
    return collect(quotient), collect([*left, *rest.items()])


def exact_quotient(poly: Poly, factor: Factor) -> Poly | None:
    if len(poly) < 2 or not set(generators(factor)) <= set(generators(poly)):
        return None
    content, common, whole = primitive(poly)
    quotient, remainder = divide(dict(whole), factor, exactly=True)
    return None if remainder else multiply(quotient, {common: content})


def irreducible_factors(factor: Factor) -> list[tuple[Factor, int]]:
    """Split a factor as far as its size allows. The parts multiply to it exactly."""
    unknowns, rows = generators(factor), [dict(monomial) for monomial, _ in factor]
    columns = [[row.get(g, 0) for row in rows] for g in unknowns]
    scales = [lcm(*(e.denominator for e in column)) for column in columns]
    whole = [[int(e * s) for e in c] for c, s in zip(columns, scales, strict=True)]
    if (
        any(sum(column) == 1 for column in whole)  # Linear, with one term that has it.
        or len(factor) > _FACTOR_TERMS
        or len(unknowns) > _FACTOR_GENERATORS
        or max(map(max, whole)) > _FACTOR_DEGREE
    ):
        return [(factor, 1)]
    ring = sympy.ring([f"g{i}" for i in range(len(unknowns))], sympy.ZZ)[0]
    terms = zip(zip(*whole, strict=True), (c for _, c in factor), strict=True)

    def monomial(exponents: tuple[int, ...]) -> Monomial:
        scaled = map(Fraction, exponents, scales)
        return times((), tuple(zip(unknowns, scaled, strict=True)))

    return [
        (primitive({monomial(e): int(c) for e, c in part.items()})[2], power)
        for part, power in ring.from_dict(dict(terms)).factor_list()[1]
    ]
