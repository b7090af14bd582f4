"""Indices that are symbols, and their renaming in a normal form.

A generator that binds indices, or that may become a number, brings its own `renamed`.
Any other is the same function of its renamed arguments.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any

from derive.proof import polynomials as p
from derive.proof.polynomials import Factor, Generator, Index, Number
from derive.proof.ratios import Field, Ratio, TooLarge

Renaming = Mapping[Index, Index]


def unused(axis: str | int, taken: Collection[Index]) -> Index:
    return next(Index(axis, n) for n in count() if Index(axis, n) not in taken)


def apart(indices: Iterable[Index], taken: Collection[Index]) -> dict[Index, Index]:
    """Give each index in turn the first name that is still free."""
    names: dict[Index, Index] = {}
    for index in indices:
        names[index] = unused(index.axis, {*taken, *names.values()})
    return names


def in_order(indices: Iterable[Index]) -> list[Index]:
    """Sort indices, with the hot ones first."""
    return sorted(indices, key=lambda i: (not i.hot, i.hot, i.number, str(i.axis)))


def free_in(value: Ratio) -> frozenset[Index]:
    return frozenset().union(*(generator.free for generator in value.generators))


def delta(field: Field, i: Index, j: Index) -> Ratio:
    """Return Kronecker's delta: 1 if two indices are equal, and otherwise 0."""
    if i == j:
        return field.number(1)
    pair = frozenset([i, j])
    generator = field.generator(
        "delta",
        pair,
        free=pair,
        low=0,
        high=1,
        renamed=lambda names: delta(field, names.get(i, i), names.get(j, j)),
    )
    return field.power(generator)


def indicator(value: Ratio, sign: int) -> Ratio:
    """Return 1 if a value has this sign, and otherwise 0."""
    field, number = value.field, value.constant
    if number is not None:
        return field.number(int((number > 0) - (number < 0) == sign))
    generator = field.generator(
        "indicator",
        value,
        sign,
        parts=value.generators,
        low=0,
        high=1,
        renamed=lambda names: indicator(renamed(value, names), sign),
    )
    return field.power(generator)


def renamed(value: Ratio, names: Renaming) -> Ratio:
    """Replace free indices, all at once. Two may become one."""
    field = value.field
    names = {i: names[i] for i in free_in(value) if names.get(i, i) != i}
    if not names:
        return value
    result = _polynomial(field, value.top, names)
    for factor, power in value.bottom.items():
        result *= _power(_polynomial(field, dict(factor), names), -power)
    return result


def _power(base: Ratio, exponent: Number) -> Ratio:
    if exponent < 0 and not base:
        raise TooLarge  # As 1/(x[i] - x[j]) for i = j, which some case left out.
    return base ** int(exponent)


def _polynomial(field: Field, poly: p.Poly, names: Renaming) -> Ratio:
    total = field.number(0)
    for monomial, coefficient in poly.items():
        term = field.number(coefficient)
        for generator, exponent in monomial:
            image = _generator(field, generator, names)
            if isinstance(image, Generator):
                term *= field.power(image, exponent)
            else:  # Only exponentials and roots have fractional exponents.
                term *= _power(image, exponent)
        total += term
    return total


def _generator(field: Field, old: Generator, names: Renaming) -> Generator | Ratio:
    names = {i: names[i] for i in old.free if names.get(i, i) != i}
    if not names:
        return old
    key = old, frozenset(names.items())
    if key not in field.memo:
        field.spend(len(names))
        field.memo[key] = (
            old.renamed(names) if old.renamed else _alike(field, old, names)
        )
    image: Generator | Ratio = field.memo[key]
    return image


def _alike(field: Field, old: Generator, names: Renaming) -> Generator:
    def argument(arg: Any) -> Any:
        if isinstance(arg, Index):
            return names.get(arg, arg)
        if isinstance(arg, Ratio):
            return renamed(arg, names)
        if p.is_terms(arg):
            return _factor(field, arg, names)
        if isinstance(arg, tuple | frozenset):
            return type(arg)(map(argument, arg))
        assert not isinstance(arg, Generator)
        return arg

    facts = {**vars(old), "free": frozenset(map(argument, old.free))}
    if old.relation:
        facts["relation"] = old.relation[0], argument(old.relation[1])
    for own in ("kind", "args"):
        del facts[own]
    return field.generator(old.kind, *map(argument, old.args), **facts)


def _factor(field: Field, factor: Factor, names: Renaming) -> Factor:
    image = _polynomial(field, dict(factor), names)
    if image.bottom or sorted(image.top.values()) != sorted(dict(factor).values()):
        raise TooLarge  # Terms have merged, so what was known of it may not hold.
    if image.constant is not None or (len(factor) == 1 and len(image.generators) > 1):
        raise TooLarge
    return tuple(sorted(image.top.items(), reverse=True))
