"""One term under a sum: a monomial over a denominator, taken apart by its indices."""

from collections.abc import Iterator

from derive.proof import polynomials as p
from derive.proof.indices import in_order
from derive.proof.polynomials import Generator, Index, Number
from derive.proof.ratios import Ratio

Bound = frozenset[Index]


def powers(term: Ratio) -> dict[Generator, Number]:
    [monomial] = term.top
    return dict(monomial)


def without(term: Ratio, generator: Generator, power: Number = 1) -> Ratio:
    [(monomial, coefficient)] = term.top.items()
    rest = p.times(monomial, ((generator, 1),), -power)
    return Ratio(term.field, {rest: coefficient}, term.bottom)


def split(term: Ratio, indices: Bound) -> tuple[Ratio, Ratio]:
    """Return the factors that depend on some indices, and the others."""
    [(monomial, coefficient)] = term.top.items()
    inside = tuple(item for item in monomial if item[0].free & indices)
    under = {f: k for f, k in term.bottom.items() if _indices(f) & indices}
    beside = {f: k for f, k in term.bottom.items() if f not in under}
    outside = Ratio(term.field, {p.times(monomial, inside, -1): coefficient}, beside)
    return Ratio(term.field, {inside: 1}, under), outside


def connected(term: Ratio, bound: Bound) -> Iterator[Bound]:
    """Group the indices that factors join, directly or through other bound ones."""
    links = [*(g.free for g in powers(term)), *map(_indices, term.bottom)]
    while bound:
        group, size = frozenset(in_order(bound)[:1]), 0
        while size < (size := len(group)):
            group = group.union(*(link & bound for link in links if link & group))
        yield group
        bound -= group


def _indices(factor: p.Factor) -> Bound:
    return frozenset().union(*(generator.free for generator in p.generators(factor)))
