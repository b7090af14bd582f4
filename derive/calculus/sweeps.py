"""The chain rule over a program: backwards for a gradient, forwards for a direction."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sympy

from derive.calculus.partials import partial
from derive.calculus.program import Program, Stage
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    Value,
    axes_of,
    quantities,
)

ONE = sympy.S.One


@dataclass(frozen=True)
class Sweeps:
    """Adds derivatives to a program.

    Attributes:
        tidy: Applied to each partial derivative of a pointwise stage, when the
            derivatives are for floats to compute and not for a reader.
        guarded: Some stage is read by one branch of a `where`, and may be NaN in
            the rows that take the other.
        links: The stages that were added as partial derivatives: of which stage, and
            then by which inputs.
    """

    program: Program
    tidy: Callable[[Expr], Expr] | None = None
    guarded: bool = False
    links: dict[Expr, tuple[Quantity, ...]] = field(default_factory=dict)

    def backward(
        self, output: Quantity, leaves: Sequence[Quantity], *, summed: bool = False
    ) -> dict[Quantity, Expr]:
        """Differentiate a number by the leaves, and by each stage that they reach.

        With `summed`, the derivative by what all rows share is summed over them.
        """
        stages = _reached(self.program.needed([output], leaves), leaves)
        live = {*leaves, *(stage.symbol for stage in stages)}
        shares: dict[Quantity, list[Expr]] = defaultdict(list, {output: [ONE]})
        slopes: dict[Quantity, Expr] = {}

        def gather(symbol: Quantity) -> Expr:
            name, total = self._name(output, symbol), sympy.Add(*shares[symbol])
            slopes[symbol] = self.program.let(name, total, symbol.axes, chained=True)
            return slopes[symbol]

        for stage in reversed(stages):
            slope = gather(stage.symbol)
            for source, share in self._pull(stage, slope, live):
                if summed and stage.symbol.rows and not source.rows:
                    share = over_rows(share, source.axes, slope)
                shares[source].append(share)
        for leaf in leaves:
            gather(leaf)
        return slopes

    def forward(
        self, outputs: Sequence[Expr], directions: Mapping[Quantity, Expr]
    ) -> list[Expr]:
        """Differentiate the outputs in the direction given for each leaf."""
        leaves, moves = list(directions), dict(directions)
        for stage in _reached(self.program.needed(outputs, leaves), leaves):
            symbol = stage.symbol
            move = sympy.Add(*self._push(stage, moves))
            name = stage.name and f"change_in_{stage.name}"
            moves[symbol] = self.program.let(name, move, symbol.axes, chained=True)
        return [
            sympy.Add(*(partial(out, q) * moves.get(q, 0) for q in quantities(out)))
            for out in outputs
        ]

    def link(self, stage: Stage, source: Quantity) -> Expr:
        """Return the partial derivative of a pointwise stage by one of its inputs."""
        of, *by = self.links.get(stage.symbol, (stage.symbol,))
        by.append(source)
        for link, origin in self.links.items() if self.in_floats else ():
            if origin == (of, *by[::-1]) and len(by) > 1:  # Mixed derivatives commute.
                return link
        name = self._name(stage.symbol, source)
        expr = partial(stage.expr, source)
        if stage.chained:
            return self.program.let("", expr, chained=True)
        count = len(self.program.stages)
        link = self.program.let(name, self.tidy(expr) if self.tidy else expr)
        if len(self.program.stages) > count:  # Otherwise it may be a value too.
            self.links[link] = of, *by
        return link

    def _name(self, of: Quantity, by: Quantity) -> str:
        """Name a derivative as a textbook would: dE_dz, then d2E_dz2 or d2E_dz_dw."""
        name, last = self.program.name_of(of), self.program.name_of(by)
        top, mark, first = name.partition("_d")
        if not (name and last):
            return ""
        if not (mark and top.startswith("d")):
            return f"d{name}_d{last}"
        return f"d2{top[1:]}_d{first}" + ("2" if first == last else f"_d{last}")

    @property
    def in_floats(self) -> bool:
        return self.tidy is not None

    def chain(self, a: Expr, b: Expr) -> Expr:
        plain = not self.guarded or a.is_Number or b.is_Number
        return a * b if plain else f.times(a, b)

    def factor(self, operand: Value) -> Value:
        if self.guarded and operand.expr in self.program.stages:
            return Value(f.finite(operand.expr), operand.axes)
        return operand

    def stage(self, value: Value) -> Value:
        symbol = self.program.let("", value.expr, value.axes, chained=True)
        return Value(symbol, value.axes)

    def _pull(
        self, stage: Stage, slope: Expr, live: set[Quantity]
    ) -> Iterator[tuple[Quantity, Expr]]:
        expr, axes = stage.expr, stage.symbol.axes
        if isinstance(expr, Tensor):
            assert expr.entry.adjoint
            ends = Value(stage.symbol, axes), Value(slope, axes)
            shares = expr.entry.adjoint(self, *ends, *expr.operands)
            for source, share in zip(expr.args, shares, strict=True):
                if source in live:
                    yield source, share.expr
            return
        for source in quantities(expr):
            if source in live:
                share = Value(self.chain(slope, self.link(stage, source)), axes)
                yield source, op.summed_to(share, source.axes).expr

    def _push(self, stage: Stage, moves: Mapping[Quantity, Expr]) -> Iterator[Expr]:
        expr = stage.expr
        if not isinstance(expr, Tensor):
            for source in quantities(expr):
                if source in moves:
                    yield self.chain(self.link(stage, source), moves[source])
        elif expr.entry.tangent:
            [operand], result = expr.operands, Value(stage.symbol, expr.axes)
            move = Value(moves[operand.expr], operand.axes)
            yield expr.entry.tangent(self, result, move, operand).expr
        else:
            for i, source in enumerate(expr.args):
                if source in moves:
                    operands = [self.factor(each).expr for each in expr.operands]
                    operands[i] = moves[source]
                    yield expr.func(*operands)


def over_rows(share: Expr, axes: Shape, slope: Expr) -> Expr:
    """Sum a derivative over the rows, as one matrix product where it is a product."""
    if isinstance(share, op.outer):
        return op.total.on(*share.operands).expr
    scale, share = share.as_coeff_Mul()
    slope = slope.as_coeff_Mul()[1]
    if slope in sympy.Mul.make_args(share) and not axes_of(slope):
        return scale * op.total.over((), axes)(slope, share / slope)
    return scale * op.total.over(axes, ())(share, ONE)


def _reached(stages: list[Stage], leaves: Sequence[Quantity]) -> list[Stage]:
    live, reached = set(leaves), []
    for stage in stages:
        if live.intersection(quantities(stage.expr)):
            live.add(stage.symbol)
            reached.append(stage)
    return reached
