"""What the less familiar functions on a page stand for."""

from collections.abc import Iterable, Iterator

from derive.explanation.document import Block
from derive.explanation.writer import Writer
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Value, subexpressions

_FAMILIAR = (f.tanh, f.sinh, f.cosh)


def written_out(expr: Expr) -> Expr:
    """Write each softmax of a vector as the quotient that defines it."""
    quotients, recognise = {}, op.TABLE["softmax"].entry.recognise
    assert recognise is not None
    for part in subexpressions(expr):
        scores = recognise(part)
        if scores and len(scores) == 1:
            powers = Value(f.exp(scores[0].expr), scores[0].axes)
            quotients[part] = powers.expr / op.sum.on(powers).expr
    return expr.xreplace(quotients)


def definitions(
    writer: Writer, formulas: Iterable[Expr], known: set[object]
) -> Iterator[Block]:
    """Define each function of the formulas that is not yet known, and note it."""
    u = Quantity(writer.free("uvst"))
    for part in (part for formula in formulas for part in subexpressions(formula)):
        if part.func in known or isinstance(part, _FAMILIAR):
            continue
        unary = isinstance(part, f.Pointwise) and len(part.args) == 1
        if unary and part.entry.definition:
            known.add(part.func)
            yield writer.equation(part.func(u), part.entry.definition(u))
        elif isinstance(part, op.log_softmax) and len(part.axes) == 1:
            known.add(part.func)
            top = Quantity(writer.free("mcpq"))
            shifted = Value(part.args[0] - top, part.axes)
            total = op.sum.on(Value(f.exp(shifted.expr), part.axes)).expr
            said = "With {top} the largest entry of {scores},"
            yield writer.prose(said, top=top, scores=part.args[0])
            yield writer.equation(part, shifted.expr - f.log(total))
