"""A sum along axes of any length, in normal form.

The sum is linear, so each term gives up all that does not depend on the index, and
what is left becomes a generator. A sum of sums is one sum over several indices, which
are named by their structure, so neither the order of summation nor the brackets of a
product of matrices show.
"""

from collections.abc import Callable
from functools import partial
from math import inf

from derive.proof import polynomials as p
from derive.proof.indices import Renaming, apart, delta, free_in, in_order, renamed
from derive.proof.polynomials import Generator, Index
from derive.proof.ratios import Field, Ratio
from derive.proof.signs import possible_signs
from derive.proof.terms import Bound, connected, powers, split, without

_MOST_INDICES = 12  # Past this many, an inner sum stays as it is.
_TERM_WORK = 8  # Naming indices costs this many products of terms, for each pair.


def length(field: Field, axis: str | int) -> Ratio:
    if isinstance(axis, int):
        return field.number(axis)
    return field.power(field.generator("length", axis, low=1))


def summed(bound: Bound, value: Ratio) -> Ratio:
    """Add up a value over every value of some indices."""
    if not bound:
        return value
    total = value.field.number(0)
    for coefficient, term in value.terms():
        product = split(term, bound)[1] * coefficient
        for group in connected(term, bound):
            product *= _of_term(group, split(term, group)[0])
        total += product
    return total


def _of_term(bound: Bound, term: Ratio) -> Ratio:
    """Add up a term in which the indices are connected."""
    field, key = term.field, (bound, term)
    if key not in field.memo:
        field.spend(_TERM_WORK * len(bound) ** 2)
        results = (rule(bound, term) for rule in _RULES)
        field.memo[key] = next(result for result in results if result is not None)
    total: Ratio = field.memo[key]
    return total


def _count(bound: Bound, term: Ratio) -> Ratio | None:
    """Σᵢ 1 = n."""
    return None if term.generators else length(term.field, in_order(bound)[0].axis)


def _sifted(bound: Bound, term: Ratio) -> Ratio | None:
    """Σᵢ δᵢⱼ·f(i) = f(j)."""
    for generator, power in powers(term).items():
        if generator.kind == "delta" and power > 0:
            i = in_order(generator.free & bound)[-1]
            [j] = generator.free - {i}
            return summed(bound - {i}, renamed(term, {i: j}))
    return None


def _flattened(bound: Bound, term: Ratio) -> Ratio | None:
    """Σᵢ f(i)·Σⱼ g(i, j) = Σᵢⱼ f(i)·g(i, j), unless the inner sum divides too."""
    below = _dividing_sums(term)
    for generator in powers(term):
        if generator.kind == "sum" and generator not in below:
            inner, body = generator.args
            if len(bound) + len(inner) <= _MOST_INDICES:
                names = apart(in_order(inner), free_in(term))
                whole = without(term, generator) * renamed(body, names)
                return summed(bound | set(names.values()), whole)
    return None


def _dividing_sums(term: Ratio) -> list[Generator]:
    below = [g for factor in term.bottom for g in p.generators(factor)]
    below += [generator for generator, power in powers(term).items() if power < 0]
    return [generator for generator in below if generator.kind == "sum"]


def _cancelled(bound: Bound, term: Ratio) -> Ratio | None:
    """Add up first what makes a sum that also divides, as in a softmax's rows."""
    for divisor in _dividing_sums(term):
        for group in connected(term, bound - divisor.free):
            part, rest = split(term, group)
            if group != bound and summed(group, part) == term.field.power(divisor):
                return summed(bound - group, rest * term.field.power(divisor))
    return None


def _inverted(bound: Bound, term: Ratio) -> Ratio | None:
    """Σⱼ inv(M)ᵢⱼ·Mⱼₖ = δᵢₖ, and the same with M on the left.

    M may be a sum, so the rule replaces the product with its leading term by δᵢₖ less
    the products with its other terms.
    """
    for inverse, power in powers(term).items():
        if inverse.kind != "inverse" or power < 0 or len(inverse.free) < 2:
            continue
        matrix, place = inverse.args
        others = without(term, inverse)
        for j in in_order(inverse.free & bound) if matrix.leading else ():
            [i] = inverse.free - {j}
            ends = (k for k in free_in(others) if k.axis == j.axis and k != j)
            for k in in_order(ends):
                groups = connected(others, bound - {i, k})
                group = next(group for group in groups if j in group)
                part, rest = split(others, group)
                at = (j, k) if matrix.symmetric or place[1] == j else (k, j)
                scale, leading, remainder = matrix.parts(at)
                if summed(group - {j}, part) == leading:
                    rest *= scale**-1
                    less = rest * remainder * term.field.power(inverse)
                    whole = summed(bound - group, rest * delta(term.field, i, k))
                    return whole - summed(bound - group | {j}, less)
    return None


def _closed(bound: Bound, term: Ratio) -> Ratio:
    field, free = term.field, free_in(term) - bound
    names = apart(field.outlines.ranked(term, in_order(bound), free), free)
    bound, term = frozenset(names.values()), renamed(term, names)
    signs = [possible_signs(q, {}) for q in (term.top, *map(dict, term.bottom))]
    signed = any(-1 in each for each in signs)
    generator = field.generator(
        "sum",
        bound,
        term,
        parts=term.generators,
        free=free,
        low=-inf if signed else 0,
        strict=not signed and signs[0] == (1,),
        renamed=partial(_renamed_sum, bound, term),
    )
    return field.power(generator)


def _renamed_sum(bound: Bound, term: Ratio, names: Renaming) -> Ratio:
    free: set[Index] = {names.get(i, i) for i in free_in(term) - bound}
    inner = apart(in_order(bound), free)
    return summed(frozenset(inner.values()), renamed(term, {**names, **inner}))


_RULES: tuple[Callable[[Bound, Ratio], Ratio | None], ...] = (
    _count,
    _sifted,
    _flattened,
    _cancelled,
    _inverted,
    _closed,
)
