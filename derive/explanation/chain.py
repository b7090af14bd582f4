"""The chain rule, link by link, from the error back to each parameter."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import sympy

from derive.calculus import named
from derive.calculus.partials import partial
from derive.explanation.document import Block, Heading
from derive.explanation.writer import Writer, slope_symbol
from derive.language import Problem, Step
from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    quantities,
    subexpressions,
    tensor,
)
from derive.language.syntax import Node
from derive.notation import size, tidy
from derive.notation.trees import node
from derive.proof.derivatives import slope
from derive.proof.links import link

_WORKING = 10  # The largest derivative of a written-out function that is worth showing.


def chain_rule(writer: Writer) -> Iterator[Block]:
    problem = writer.problem
    steps = [step for step in reversed(problem.steps) if step.symbol.active]
    yield Heading("Each link of the chain")
    yield writer.sentence(
        "Differentiate each line by what it uses, holding the rest fixed."
    )
    shown: dict[Quantity, Expr] = {}
    for step in steps:
        for source in _sources(step):
            if (local := _local(problem, step, source)) is not None:
                symbol = slope_symbol(
                    step.symbol.name, source.name, _axes(step, source)
                )
                shown[symbol] = local if step is problem.error else tidy(problem, local)
                working = _from_definition(step, source)
                yield writer.equation(symbol, *working, shown[symbol])
    if any(step.symbol.axes and _sources(step) for step in steps):
        yield writer.sentence(
            "A derivative of a vector is given here if it acts entry by entry. The "
            "others, such as a product with a matrix, are applied whole below."
        )
    if any(_has_kink(step) for step in steps):
        yield writer.sentence(
            "A comparison counts as 1 if it holds and 0 if not. These derivatives hold "
            "away from the kinks; on one, the code takes the mean of its two sides."
        )
    yield Heading("The chain rule")
    yield writer.sentence(
        "Join the links, from the error back to each parameter, and simplify."
    )
    targets = [step.symbol for step in steps[1:]]
    for target in [*targets, *(each.symbol for each in problem.parameters)]:
        yield from _joined(writer, steps, target, shown)
    for each in problem.data:
        if each.one_hot:
            yield writer.sentence("The entries of ", each.symbol, " add up to 1.")


def _sources(step: Step) -> list[Quantity]:
    return [source for source in quantities(step.expr) if source.active]


def _axes(step: Step, source: Quantity) -> tuple[str | int, ...]:
    return step.symbol.axes or source.axes


def _has_kink(step: Step) -> bool:
    parts = subexpressions(step.expr)
    return any(isinstance(p, f.Pointwise) and p.entry.exact for p in parts)


def _direct(problem: Problem, number: Expr, source: Quantity) -> Expr:
    """Differentiate a number by a name that it uses, and by no other route."""
    return named.gradient(replace(problem, steps=()), number, source)


def _local(problem: Problem, step: Step, source: Quantity) -> Expr:
    """Return the link from a source to a step, or None if it is not a plain factor."""
    return (
        link(step, source) if step.symbol.axes else _direct(problem, step.expr, source)
    )


def _from_definition(step: Step, source: Quantity) -> list[Expr]:
    """Differentiate a function such as σ from what it stands for."""
    expr = step.expr
    if not isinstance(expr, f.Pointwise) or expr.entry.exact or expr.args != (source,):
        return []
    working = expr.entry.definition and partial(expr.entry.definition(source), source)
    return [working] if working and size(working) <= _WORKING else []


def _joined(
    writer: Writer, steps: list[Step], target: Quantity, shown: dict[Quantity, Expr]
) -> Iterator[Block]:
    problem, tree = writer.problem, writer.notation.tree
    readers = [step for step in steps if target in _sources(step)]
    left, terms, opened = slope_symbol("E", target.name, target.axes), [], []
    if not readers:
        return
    # The error's own link has the name of the whole derivative, so it goes in by value.
    direct = shown.get(left)
    for step in readers:
        after = slope_symbol("E", step.symbol.name, step.symbol.axes)
        own = slope_symbol(step.symbol.name, target.name, _axes(step, target))
        if step is problem.error:
            terms.append(tree(direct))
            opened.append(direct)
        elif after not in shown:  # The error does not depend on this step.
            continue
        elif own in shown:
            terms.append(node("*", tree(after), tree(own)))
            parts = sympy.Add.make_args(shown[after])
            opened += [tidy(problem, part * shown[own]) for part in parts]
        else:
            weighted = tensor("sum", step.symbol.axes)(after * step.expr)
            pulled = tidy(problem, _direct(problem, weighted, target))
            terms.append(tree(pulled))
            opened.append(pulled.xreplace(shown))
    if not terms or readers == [problem.error]:
        return
    rule = terms[0] if len(terms) == 1 else node("+", *terms)
    filled = _filled(
        rule, {symbol.name: tree(value) for symbol, value in shown.items()}
    )
    result = slope(problem, target)
    # Where a link clears the fractions, show the terms before they are collected.
    cleared = node("+", *map(tree, opened))
    helps = len(opened) > 1 and _divides(filled) and not _divides(cleared)
    shown[left] = result
    yield writer.equation(left, rule, filled, *[cleared] * helps, result)


def _divides(tree: Node) -> bool:
    return any(part.kind == "/" for part in tree.walk())


def _filled(tree: Node, values: Mapping[str, Node]) -> Node:
    """Put values in for names, with no simplification."""
    if tree.kind == "name":
        return values.get(tree.text, tree)
    return replace(tree, args=tuple(_filled(arg, values) for arg in tree.args))
