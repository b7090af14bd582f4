"""A sum along an axis of any length, in normal form.

The sum is linear, so each term gives up all that does not depend on the index, and
what is left becomes a generator. Where the summand splits into cases, the generator
is a sum over the indices that fall in a case.
"""

from collections.abc import Iterator, Sequence
from math import inf

from derive.proof import polynomials as p
from derive.proof.cases import Question, Setting, Split, mentions, parts_of
from derive.proof.polynomials import Index, Number
from derive.proof.ratios import Ratio
from derive.proof.signs import possible_signs

Path = Sequence[tuple[Split, Number]]
Filter = frozenset[tuple[Question, Number]]


def summed(setting: Setting, index: Index, path: Path, value: Ratio) -> Ratio:
    """Add up a value over the indices at which the path's choices hold."""
    total = value.field.number(0)
    for coefficient, term in value.terms():
        for sign, chosen in _filters(path):
            total += _term(setting, index, chosen, term) * (sign * coefficient)
    return total


def _filters(path: Path) -> Iterator[tuple[int, Filter]]:
    """Write a question's last answer as all indices less those of the other answers.

    So a term that is the same in every case adds up to its plain sum.
    """
    if not path:
        yield 1, frozenset()
        return
    split, answer = path[0]
    for sign, chosen in _filters(path[1:]):
        if answer != split.answers[-1]:
            yield sign, chosen | {(split.question, answer)}
        else:
            yield sign, chosen
            for other in split.answers[:-1]:
                yield -sign, chosen | {(split.question, other)}


def _term(setting: Setting, index: Index, chosen: Filter, term: Ratio) -> Ratio:
    field, [monomial] = term.field, term.top
    inside = tuple(item for item in monomial if index in item[0].free)
    under = {f: k for f, k in term.bottom.items() if mentions(f, index)}
    outside = {f: k for f, k in term.bottom.items() if f not in under}
    constant = Ratio(field, {p.times(monomial, inside, -1): 1}, outside)
    return constant * _sum(setting, index, chosen, Ratio(field, {inside: 1}, under))


def _sum(setting: Setting, index: Index, chosen: Filter, term: Ratio) -> Ratio:
    field, axis = term.field, index[0]
    if not chosen and term.constant is not None and isinstance(axis, int):
        return field.number(axis)
    if _counts_the_hot_entry(setting, chosen, term):
        return field.number(1)
    bound = frozenset([index])
    if not chosen:
        bound, term = _merged(bound, term)
    parts = [*term.generators, *(g for q, _ in chosen for g in parts_of(q))]
    signs = [possible_signs(q, {}) for q in (term.top, *map(dict, term.bottom))]
    generator = field.generator(
        "sum",
        bound if parts else axis,
        chosen,
        term,
        parts=parts,
        free=frozenset().union(*(part.free for part in parts)) - bound,
        low=-inf if any(-1 in each for each in signs) else 0,
        strict=not chosen and signs[0] == (1,),
    )
    return field.power(generator)


def _counts_the_hot_entry(setting: Setting, chosen: Filter, term: Ratio) -> bool:
    parts = [*term.generators, *(g for q, _ in chosen for g in parts_of(q))]
    if len(parts) != 1 or parts[0].kind != "variable":
        return False
    label = parts[0]
    counted = chosen == {(label, 1)} or term == term.field.power(label)
    if counted and label.args[0] in setting.one_hot:
        setting.values.add(label.args[0])
        return True
    return False


def _merged(bound: frozenset[Index], term: Ratio) -> tuple[frozenset[Index], Ratio]:
    """Make a sum of a sum into one double sum, in which the order does not show."""
    [monomial] = term.top
    inner = [(g, power) for g, power in monomial if g.kind == "sum"]
    if len(inner) != 1 or inner[0][1] != 1:
        return bound, term
    indices, chosen, body = inner[0][0].args
    rest = Ratio(term.field, {p.times(monomial, tuple(inner), -1): 1}, term.bottom)
    if chosen or indices & bound or any(indices & g.free for g in rest.generators):
        return bound, term
    merged = rest * body
    return (bound | indices, merged) if len(merged.top) == 1 else (bound, term)
