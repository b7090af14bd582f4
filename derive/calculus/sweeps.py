"""The chain rule over a program: backwards for a gradient, forwards for a direction."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sympy

from derive.calculus.partials import partial
from derive.calculus.program import Program, Stage
from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    axes_of,
    quantities,
    tensor,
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
        links: The stages that were added as partial derivatives.
    """

    program: Program
    tidy: Callable[[Expr], Expr] | None = None
    guarded: bool = False
    links: set[Expr] = field(default_factory=set)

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
        name = self._name(stage.symbol, source)
        expr = partial(stage.expr, source)
        if stage.chained:
            return self.program.let("", expr, chained=True)
        count = len(self.program.stages)
        link = self.program.let(name, self.tidy(expr) if self.tidy else expr)
        if len(self.program.stages) > count:  # Otherwise it may be a value too.
            self.links.add(link)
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

    def _chain(self, a: Expr, b: Expr) -> Expr:
        plain = not self.guarded or a.is_Number or b.is_Number
        return a * b if plain else f.times(a, b)

    def _factor(self, operand: Expr) -> Expr:
        computed = operand in self.program.stages
        return f.finite(operand) if self.guarded and computed else operand

    def _pull(
        self, stage: Stage, slope: Expr, live: set[Quantity]
    ) -> Iterator[tuple[Quantity, Expr]]:
        expr = stage.expr
        if isinstance(expr, Tensor):
            for i, source in enumerate(expr.args):
                if source in live:
                    yield source, self._pull_tensor(stage, slope, i)
            return
        for source in quantities(expr):
            if source in live:
                share = self._chain(slope, self.link(stage, source))
                yield source, _unbroadcast(share, stage.symbol.axes, source.axes)

    def _pull_tensor(self, stage: Stage, slope: Expr, i: int) -> Expr:
        expr, out = stage.expr, stage.symbol.axes
        if expr.operation == "sum":
            return slope
        if expr.operation == "T":
            return tensor("T", out)(slope)
        if expr.operation == "logsumexp":
            return self._chain(slope, _softmax(expr))
        if expr.operation == "log_softmax":
            shares, total = f.exp(stage.symbol), tensor("sum", out)
            share = slope - shares * total(slope)
            if (
                self.tidy is None
                or self.program.cut(total(slope), chained=True).is_Number
            ):
                return share
            # These sum to 0. Taking off what they do sum to restores a sure class.
            share = self.program.let("", share, out, chained=True)
            return share - shares * total(share)
        other, shape = self._factor(expr.args[1 - i]), expr.shapes[1 - i]
        if not out:
            return slope * other
        if expr.operation == "@" and len(out) == 2:
            other, shape = tensor("T", shape)(other), shape[::-1]
        # `slope` takes the place of the operand that is differentiated.
        pair = [(slope, out), (other, shape)][:: -1 if i else 1]
        operation = "@"
        if expr.operation == "@" and len(out) == 1:
            if len(shape) == 1:
                operation = "outer"
            else:
                pair.reverse()
        return tensor(operation, *(s for _, s in pair))(*(e for e, _ in pair))

    def _push(self, stage: Stage, moves: Mapping[Quantity, Expr]) -> Iterator[Expr]:
        expr = stage.expr
        if not isinstance(expr, Tensor):
            for source in quantities(expr):
                if source in moves:
                    yield self._chain(self.link(stage, source), moves[source])
        elif expr.operation in ("logsumexp", "log_softmax"):
            move = moves[expr.args[0]]
            total, shares = tensor("sum", *expr.shapes), _softmax(expr)
            mean = total(shares * move)
            if expr.operation == "logsumexp":
                yield mean
            elif self.tidy is None:
                yield move - mean
            else:  # Centred a second time, a sure class keeps its digits.
                centred = self.program.let("", move - mean, chained=True)
                yield centred - total(shares * centred)
        else:
            for i, source in enumerate(expr.args):
                if source in moves:
                    operands = [self._factor(arg) for arg in expr.args]
                    operands[i] = moves[source]
                    yield expr.func(*operands)


def over_rows(share: Expr, axes: Shape, slope: Expr) -> Expr:
    """Sum a derivative over the rows, as one matrix product where it is a product."""
    if isinstance(share, Tensor) and share.operation == "outer":
        return tensor("total", *share.shapes)(*share.args)
    scale, share = share.as_coeff_Mul()
    slope = slope.as_coeff_Mul()[1]
    if slope in sympy.Mul.make_args(share) and not axes_of(slope):
        return scale * tensor("total", (), axes)(slope, share / slope)
    return scale * tensor("total", axes, ())(share, ONE)


def _softmax(reduction: Tensor) -> Expr:
    return f.exp(tensor("log_softmax", *reduction.shapes)(*reduction.args))


def _unbroadcast(share: Expr, wide: Shape, narrow: Shape) -> Expr:
    if wide == narrow:
        return share
    if narrow:
        return tensor("@", wide[:1], wide)(ONE, share)
    return tensor("sum", wide)(share)


def _reached(stages: list[Stage], leaves: Sequence[Quantity]) -> list[Stage]:
    live, reached = set(leaves), []
    for stage in stages:
        if live.intersection(quantities(stage.expr)):
            live.add(stage.symbol)
            reached.append(stage)
    return reached
