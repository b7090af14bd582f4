"""The links of the chain rule that are plain factors."""

from collections.abc import Iterator

from derive.calculus.partials import partial
from derive.language import Problem, Step
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    quantities,
    subexpressions,
)


def link(step: Step, source: Quantity) -> Expr:
    """Differentiate a step entry by entry; None if it mixes the source's entries."""
    tensors = (part for part in subexpressions(step.expr) if isinstance(part, Tensor))
    if source.axes != step.symbol.axes or any(source in quantities(t) for t in tensors):
        return None
    return partial(step.expr, source)


def links(problem: Problem) -> Iterator[tuple[Quantity, Quantity, Expr]]:
    """Yield each step before the error, what it reads, and its derivative by that."""
    for step in reversed(problem.steps[:-1]):
        for source in quantities(step.expr):
            if source.active and (slope := link(step, source)) is not None:
                yield step.symbol, source, slope
