"""The Jacobian of a vector whose entries share a sum, as those of a softmax do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from derive.calculus import named
from derive.calculus.partials import partial
from derive.explanation.definitions import written_out
from derive.explanation.document import Block
from derive.explanation.writer import Writer, slope_symbol
from derive.language import Step
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    quantities,
    subexpressions,
)
from derive.language.syntax import Node
from derive.notation import size
from derive.notation.trees import node


@dataclass(frozen=True)
class Jacobian:
    """The derivative of `step` by `source`, where `step` = `value`(`source`, `total`).

    Attributes:
        total: A name for `shared`, the sum.
    """

    step: Quantity
    source: Quantity
    value: Expr
    total: Quantity
    shared: Expr
    inner: Expr  # The derivative of the sum.

    @property
    def symbol(self) -> Quantity:
        return slope_symbol(self.step.name, self.source.name, self.step.axes * 2)

    @cached_property
    def parts(self) -> tuple[Expr, int, Expr, Expr]:
        """Write it as diag(d) ± outer(a, b), in the step's own name where shorter."""

        def shortest(part: Expr) -> Expr:
            return min(part / self.value * self.step, part, key=size)

        column = shortest(partial(self.value, self.total))
        scale, column = column.as_independent(*_vectors(column), as_Add=False)
        sign = -1 if (scale * self.inner).could_extract_minus_sign() else 1
        diagonal = shortest(partial(self.value, self.source))
        return diagonal, sign, column, shortest(sign * scale * self.inner)

    def pulled(self, slope: Quantity) -> Expr:
        """Multiply the transpose by a vector."""
        diagonal, sign, column, row = self.parts
        total = op.sum.over(slope.axes)(column * slope)
        return self._unnamed(diagonal * slope + sign * row * total)

    def working(self, writer: Writer) -> Iterator[Block]:
        (i, j), (diagonal, sign, column, row) = writer.indices, self.parts
        delta = writer.entry(Quantity(writer.free("δI")), i + j)

        def at(part: Expr, index: str) -> Expr:
            return part.xreplace({q: writer.entry(q, index) for q in _vectors(part)})

        def added(*terms: Expr) -> Node:
            return node("+", *map(writer.notation.tree, terms))

        top, below = at(self.step, i), at(self.source, j)
        yield writer.prose(
            "Each entry of {step} depends on every entry of {source}, through a sum "
            "that they share. Give the sum a name, and take one entry:",
            step=self.step,
            source=self.source,
        )
        yield writer.equation(self.total, self.shared)
        yield writer.equation(top, at(self.value, i))
        label = slope_symbol(self.total.name, below.name)
        yield writer.equation(label, at(self.inner, j))
        yield writer.prose(
            "So {below} moves {top} through {total}, and directly too if {i} = {j}. "
            "With {delta} equal to 1 in that case and 0 otherwise, the two routes give",
            below=below, top=top, total=self.total, delta=delta,
            i=Quantity(i), j=Quantity(j),
        )  # fmt: skip
        direct, through = (partial(self.value, q) for q in (self.source, self.total))
        yield writer.equation(
            slope_symbol(top.name, below.name),
            added(delta * at(direct, i), at(through, i) * at(self.inner, j)),
            added(delta * at(diagonal, i), sign * at(column, i) * at(row, j)),
        )
        yield writer.sentence("These are the entries of the Jacobian matrix:")
        axes = self.step.axes
        square = op.diag.over(axes)(diagonal)
        square = square if axes_of(diagonal) else diagonal * op.eye(axes[0])
        dense = sign * op.outer.over(axes, axes)(column, row)
        yield writer.equation(self.symbol, added(*map(self._unnamed, (square, dense))))

    def _unnamed(self, expr: Expr) -> Expr:
        return expr.xreplace({self.total: self.shared})


def jacobian_of(writer: Writer, step: Step, source: Quantity) -> Jacobian | None:
    """Differentiate a step that goes entry by entry but for one sum; else None."""
    expr = written_out(step.expr)
    sums = [part for part in subexpressions(expr) if isinstance(part, Tensor)]
    if len(sums) != 1 or sums[0].axes or source.axes != step.symbol.axes:
        return None
    total = Quantity(writer.free("STQ"), active=True)
    value = expr.xreplace({sums[0]: total})
    inner = named.gradient(replace(writer.problem, steps=()), sums[0], source)
    mixes = axes_of(partial(value, total)) and axes_of(inner)
    if inner.has(Tensor) or not mixes or source not in quantities(value):
        return None
    return Jacobian(step.symbol, source, value, total, sums[0], inner)


def _vectors(expr: Expr) -> list[Quantity]:
    return [symbol for symbol in quantities(expr) if symbol.axes]
