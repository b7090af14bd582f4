"""The chain rule, link by link, from the error back to each parameter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy

from derive.explanation.document import Block, Heading
from derive.explanation.links import Link, by, links
from derive.explanation.writer import Writer
from derive.language import Step
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, subexpressions
from derive.language.syntax import Node
from derive.notation import tidy
from derive.notation.trees import node
from derive.proof.derivatives import slope


def chain_rule(writer: Writer) -> Iterator[Block]:
    problem, found = writer.problem, list(links(writer))
    yield Heading("Each link of the chain")
    yield writer.sentence(
        "Differentiate each line by what it uses, holding the rest fixed."
        + " Between vectors, ⊙ and / work entry by entry, and so does the derivative"
        " of a line that does." * any(each.step.symbol.axes for each in found)
    )
    yield from dict.fromkeys(block for each in found for block in each.working)
    if any(_has_kink(each.step) for each in found):
        yield writer.sentence(
            "A comparison counts as 1 if it holds and 0 if not. These derivatives hold "
            "away from the kinks; on one, the code takes the mean of its two sides."
        )
    if all(each.step is problem.error for each in found):
        return  # There is nothing to join.
    yield Heading("The chain rule")
    yield writer.sentence(
        "Join the links, from the error back to each parameter, and simplify."
    )
    known: dict[Quantity, Expr] = {}
    remarked: set[tuple[str, ...]] = set()
    steps = [step.symbol for step in reversed(problem.steps)]
    for target in [*steps, *(each.symbol for each in problem.parameters)]:
        joining = [each for each in found if each.source == target]
        for remark in filter(None, (each.remark for each in joining)):
            words = tuple(part for part in remark.parts if isinstance(part, str))
            yield from [remark] * (words not in remarked)
            remarked.add(words)
        if [each.step for each in joining] == [problem.error]:
            known[by(target)] = joining[0].share
        elif joining:
            yield from _joined(writer, joining, known)


def _has_kink(step: Step) -> bool:
    parts = subexpressions(step.expr)
    return any(isinstance(p, f.Pointwise) and p.entry.exact for p in parts)


def _joined(
    writer: Writer, joining: Sequence[Link], known: dict[Quantity, Expr]
) -> Iterator[Block]:
    """Add up the shares of one name, and note the result among those known."""
    problem, tree, target = writer.problem, writer.notation.tree, joining[0].source
    rule = _sum([each.rule or tree(each.share) for each in joining])
    applied = _sum([each.values and each.rule or tree(each.share) for each in joining])
    values = known | {name: v for each in joining for name, v in each.values.items()}
    filled = _filled(applied, {name.name: tree(v) for name, v in values.items()})
    # Where a link clears the fractions, show the terms before they are collected.
    unknowing = replace(problem, data=())
    terms = [tidy(unknowing, term) for each in joining for term in _opened(each, known)]
    cleared = _sum(list(map(tree, terms)))
    helps = len(terms) > 1 and _divides(filled) and not _divides(cleared)
    known[by(target)] = result = slope(problem, target)
    yield writer.equation(by(target), rule, applied, filled, *[cleared] * helps, result)
    for symbol in (each.symbol for each in problem.data if each.one_hot):
        total = op.sum.over(symbol.axes)(symbol)
        if any(term.has(total) for term in terms):
            said = "The last step uses {total} = 1, as {y} is one-hot."
            yield writer.prose(said, total=total, y=symbol)


def _opened(link: Link, known: Mapping[Quantity, Expr]) -> list[Expr]:
    """List the terms of a share, with the derivative by its step put in."""
    after = by(link.step.symbol)
    if link.values and after in known:
        parts = sympy.Add.make_args(known[after])
        return [link.share.xreplace({after: part}) for part in parts]
    return [term.xreplace(known) for term in sympy.Add.make_args(link.share)]


def _sum(terms: Sequence[Node]) -> Node:
    return terms[0] if len(terms) == 1 else node("+", *terms)


def _divides(tree: Node) -> bool:
    return any(part.kind == "/" for part in tree.walk())


def _filled(tree: Node, values: Mapping[str, Node]) -> Node:
    """Put values in for names, with no simplification."""
    if tree.kind == "name":
        return values.get(tree.text, tree)
    return replace(tree, args=tuple(_filled(arg, values) for arg in tree.args))
