"""Each link of the chain: the derivative of one line by one name that it uses."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import sympy

from derive.calculus import named
from derive.calculus.partials import partial
from derive.explanation.document import Block, Sentence
from derive.explanation.jacobians import jacobian_of
from derive.explanation.writer import Writer, slope_symbol
from derive.language import Problem, Step
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Tensor, Value, quantities
from derive.language.syntax import Node
from derive.notation import size, tidy
from derive.notation.trees import node
from derive.proof.diagnosis.wording import listed
from derive.proof.links import link

_WORKING = 10  # The largest derivative of a written-out function that is worth showing.


@dataclass(frozen=True)
class Link:
    """How a step passes the error's derivative back to a name that it uses.

    Attributes:
        share: What it adds to the derivative by `source`, given that by the step.
        working: How the link is found.
        rule: The share as a product of named links, if it is one.
        values: What the names of links in `rule` stand for.
        remark: Why the share has its form.
    """

    step: Step
    source: Quantity
    share: Expr
    working: tuple[Block, ...] = ()
    rule: Node | None = None
    values: Mapping[Quantity, Expr] = field(default_factory=dict)
    remark: Sentence | None = None


def by(symbol: Quantity) -> Quantity:
    """Make the symbol for the error's derivative by a name."""
    return slope_symbol("E", symbol.name, symbol.axes)


def links(writer: Writer) -> Iterator[Link]:
    """List the links that lead to the error, from the error back."""
    problem = writer.problem
    reached = {problem.error.symbol}
    for step in reversed(problem.steps):
        for source in _sources(step) if step.symbol in reached else ():
            reached.add(source)
            yield _link(writer, step, source)


def _sources(step: Step) -> list[Quantity]:
    return [source for source in quantities(step.expr) if source.active]


def _direct(problem: Problem, number: Expr, source: Quantity) -> Expr:
    """Differentiate a number by a name that it uses, and by no other route."""
    return named.gradient(replace(problem, steps=()), number, source)


def _link(writer: Writer, step: Step, source: Quantity) -> Link:
    problem, symbol, tree = writer.problem, step.symbol, writer.notation.tree
    is_error = step is problem.error
    after = sympy.S.One if is_error else by(symbol)
    local = link(step, source) if symbol.axes else _direct(problem, step.expr, source)
    if local is None or (symbol.axes and local == 1):
        return _whole(writer, step, source)
    local = local if is_error and not local.has(Tensor) else tidy(problem, local)
    if routes := _other_routes(problem, step, source):
        # Its usual name would be that of the derivative by all routes.
        others = {f"route{n}": route for n, route in enumerate(routes)}
        held = listed([f"{{{key}}}" for key in others])
        said = writer.prose(
            f"{{step}} uses {{source}} directly, as well as through {held}. "
            f"With {held} held fixed, its derivative by {{source}} is {{local}}.",
            step=symbol, source=source, local=local, **others,
        )  # fmt: skip
        return Link(step, source, after * local, (said,))
    own = slope_symbol(symbol.name, source.name, symbol.axes or source.axes)
    working = (writer.equation(own, *_from_definition(step, source), local),)
    rule = None if is_error else node("*", tree(after), tree(own))
    return Link(step, source, after * local, working, rule, {own: local})


def _other_routes(problem: Problem, step: Step, source: Quantity) -> list[Quantity]:
    """List the steps that a step uses, and that depend on the source themselves."""
    behind = {source}
    for each in problem.steps:
        if not behind.isdisjoint(quantities(each.expr)):
            behind.add(each.symbol)
    return [each for each in _sources(step) if each in behind and each != source]


def _from_definition(step: Step, source: Quantity) -> list[Expr]:
    """Differentiate a function such as σ from what it stands for."""
    expr = step.expr
    if not isinstance(expr, f.Pointwise) or expr.entry.exact or expr.args != (source,):
        return []
    working = expr.entry.definition and partial(expr.entry.definition(source), source)
    return [working] if working and size(working) <= _WORKING else []


def _whole(writer: Writer, step: Step, source: Quantity) -> Link:
    """Make a link that is not a plain factor."""
    problem, symbol, tree = writer.problem, step.symbol, writer.notation.tree
    weighted = op.sum.on(Value(by(symbol) * step.expr, symbol.axes)).expr
    plain = Link(step, source, tidy(problem, _direct(problem, weighted, source)))
    if _other_routes(problem, step, source) or len(symbol.axes) != 1:
        return plain
    if not (jacobian := jacobian_of(writer, step, source)):
        return _of_product(writer, plain)
    remark = writer.prose(
        "Each entry of {source} moves every entry of {step}. Adding up these routes is "
        "a product with the transposed Jacobian.",
        source=source,
        step=symbol,
    )
    rule = node("@", node("T", tree(jacobian.symbol)), tree(by(symbol)))
    share = jacobian.pulled(by(symbol))
    working = tuple(jacobian.working(writer))
    return Link(step, source, share, working, rule, remark=remark)


def _of_product(writer: Writer, plain: Link) -> Link:
    """Show by entries why a matrix times a vector goes back as it does."""
    symbol, source = plain.step.symbol, plain.source
    term, *others = (
        term
        for term in sympy.Add.make_args(plain.step.expr)
        if source in quantities(term)
    )
    if others or not isinstance(term, op.matmul):
        return plain
    vector, matrix = sorted(term.operands, key=lambda each: len(each.axes))
    if not all(
        isinstance(each.expr, Quantity) and each.expr.axes == each.axes
        for each in term.operands
    ):
        return plain
    i, j = writer.indices
    out, v = writer.entry(symbol, i), writer.entry(vector.expr, j)
    m = writer.entry(matrix.expr, i + j if term.args[0] == matrix.expr else j + i)
    tree = writer.notation.tree
    said = functools.partial(writer.prose, m=m, v=v, out=out, j=Quantity(j))
    if source == vector.expr:
        own, value = v, m
        remark = said(
            "Each {v} moves every {out}, at the rate {m}. Adding up these routes is a "
            "product with the transposed matrix."
        )
    else:
        own, value = m, v
        remark = said(
            "Each {m} moves only {out}, so the derivative by it is {entry}. The matrix "
            "of all these is an outer product.",
            entry=node("*", tree(slope_symbol("E", out.name)), tree(v)),
        )
    working = (
        said(
            "The entry {out} has a term {term} for each {j}, so",
            term=node("*", tree(m), tree(v)),
        ),
        writer.equation(slope_symbol(out.name, own.name), value),
    )
    return replace(plain, working=working, remark=remark)
