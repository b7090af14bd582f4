"""The links of the chain rule that are plain factors."""

from derive.calculus.partials import partial
from derive.language import Step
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
