"""Which signs a polynomial can have, given ranges and the signs already chosen.

Each monomial is taken for an unknown of its own, so the question is linear. That can
allow a sign that never occurs, and never rules out one that does.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import inf

from derive.proof.polynomials import Factor, Monomial, Poly, alone, collect

Constraint = tuple[Poly, bool]  # The polynomial is > 0 if true, and otherwise >= 0.
_ANY = (1, -1, 0)
_CONSTRAINTS = 200


def possible_signs(poly: Poly, chosen: Mapping[Factor, int]) -> tuple[int, ...]:
    known = [c for factor, sign in chosen.items() for c in _is(dict(factor), sign)]
    for monomial in sorted({*poly, *(m for row, _ in known for m in row)} - {()}):
        known += _bounds(monomial, chosen)
    return tuple(sign for sign in _ANY if _feasible([*known, *_is(poly, sign)]))


def _is(poly: Poly, sign: int) -> list[Constraint]:
    sides = [sign] if sign else [1, -1]
    return [({m: c * side for m, c in poly.items()}, sign != 0) for side in sides]


def _bounds(monomial: Monomial, chosen: Mapping[Factor, int]) -> Iterator[Constraint]:
    (first, power), *others = monomial
    if power == 1 and not others:
        for side, end in ((1, first.low), (-1, first.high)):
            if abs(end) != inf:
                yield {monomial: side, (): -side * Fraction(end)}, first.strict
        return
    if all(g.low >= -1 and g.high <= 1 and e > 0 for g, e in monomial):
        for side in (1, -1):
            yield {monomial: side, (): 1}, False
    sign, strict = 1, True
    for generator, exponent in monomial:
        decided = 1 if generator.positive else chosen.get(alone(generator))
        if decided == 0:
            yield from _is({monomial: 1}, 0)
            return
        strict = strict and decided is not None
        if exponent % 2:
            if decided is None and generator.low < 0:
                return
            sign *= decided or 1
    yield {monomial: sign}, strict


def _feasible(constraints: list[Constraint]) -> bool:
    """Eliminate one unknown after another, after Fourier and Motzkin."""
    for unknown in sorted({m for row, _ in constraints for m in row} - {()}):
        above = [c for c in constraints if c[0].get(unknown, 0) > 0]
        below = [c for c in constraints if c[0].get(unknown, 0) < 0]
        constraints = [c for c in constraints if not c[0].get(unknown)]
        if len(constraints) + len(above) * len(below) > _CONSTRAINTS:
            return True
        for a, strict in above:
            for b, other in below:
                terms = [(m, c * -b[unknown]) for m, c in a.items()]
                terms += [(m, c * a[unknown]) for m, c in b.items()]
                constraints.append((collect(terms), strict or other))
    return all(
        row.get((), 0) > 0 if strict else row.get((), 0) >= 0
        for row, strict in constraints
    )
