"""A graph → the kernels that the runtime's `Model` describes, as stages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import sympy

from derive.calculus.graph import Graph
from derive.calculus.ports import Port, Term
from derive.calculus.program import Program, Stage, needed
from derive.calculus.stable import Form, canonical, stable_form
from derive.calculus.sweeps import Sweeps, over_rows
from derive.language import Problem
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Shape, Tensor, axes_of


@dataclass(frozen=True)
class Output:
    """A result.

    Attributes:
        by_row: It must broadcast against the rows.
        axes: A shape that it must have in full, and not only broadcast to.
    """

    expr: Expr
    by_row: bool = True
    axes: Shape = ()


Outputs: TypeAlias = "Output | tuple[Outputs, ...]"


@dataclass(frozen=True)
class Kernel:
    """Stages in their stable forms, and the results that they lead to.

    Attributes:
        directions: The arguments of an inner function, which returns `changes`.
        links: For each partial derivative, of which stage it is, and by what.
    """

    stages: tuple[Stage, ...]
    outputs: Outputs
    directions: tuple[Quantity, ...] = ()
    changes: tuple[Output, ...] = ()
    links: Mapping[Expr, tuple[Quantity, ...]] = field(default_factory=dict)


def each_output(outputs: Outputs) -> Iterable[Output]:
    if isinstance(outputs, Output):
        return [outputs]
    return [output for group in outputs for output in each_output(group)]


class Kernels:
    """Derives the kernels of a graph, and remembers the forms that it chose."""

    def __init__(self, graph: Graph, parameters: Sequence[Quantity]) -> None:
        self.graph, self.parameters = graph, parameters
        self.forms: dict[Quantity, Form] = {}
        self._program = graph.program
        self._sweeps = Sweeps(graph.program, canonical, graph.guarded)
        self._leaves = [port.symbol for port in graph.ports]

    def values(self, exprs: Sequence[Expr]) -> Kernel:
        return self._kernel(tuple(Output(expr, by_row=False) for expr in exprs))

    def predict(self, axes: Shape) -> Kernel:
        yhat = self._program.let("yhat", self.graph.yhat)
        return self._kernel(Output(self._defined(yhat, predicting=True), axes=axes))

    def errors(self) -> Kernel:
        return self._kernel(Output(self._defined(self.graph.error)))

    def design(self) -> Kernel:
        def design(term: Term) -> Output:
            return Output(
                self._program.let("", term.design, chained=True), by_row=False
            )

        return self._kernel(
            tuple(tuple(map(design, p.terms)) for p in self.graph.ports)
        )

    def sums(self) -> Kernel:
        error = self.graph.error
        slopes = self._sweeps.backward(error, self._leaves, summed=True)
        totals = dict.fromkeys(self.parameters, sympy.S.Zero)
        for port in self.graph.ports:
            for term in port.terms:
                totals[term.parameter] += _share(port, term, slopes[port.symbol])

        def output(name: str, total: Expr, axes: Shape) -> Output:
            symbol = self._program.let(name, total, axes, chained=True)
            return Output(symbol, by_row=False, axes=axes)

        loss = output("", over_rows(self._defined(error), (), error), ())
        gradient = (
            output(f"dE_d{p.name}", total, p.axes) for p, total in totals.items()
        )
        return self._kernel((loss, *gradient))

    def residuals(self, residual: Quantity) -> Kernel:
        source = self._program.stages[residual].expr
        # The residual is most often a stage already, whose name the slopes then take.
        output = source if source in self._program.stages else residual
        return self._kernel((Output(self._defined(output)), self._slopes(output)))

    def curvature(self) -> Kernel:
        slopes = self._slopes(self.graph.error)
        directions = {
            leaf: Quantity(
                self._program.fresh(f"change_in_{leaf.name}"), axes=leaf.axes, rows=True
            )
            for leaf in self._leaves
        }
        moves = self._sweeps.forward([slope.expr for slope in slopes], directions)
        changes = tuple(map(Output, moves))
        outputs = Output(self._defined(self.graph.error)), slopes
        kernel = self._kernel((outputs, changes))
        inner = tuple(directions.values())
        return replace(kernel, outputs=outputs, directions=inner, changes=changes)

    def _defined(self, result: Expr, *, predicting: bool = False) -> Expr:
        """Make a result NaN wherever the formula as typed is undefined."""
        forms = {s.symbol: s.expr for s in self._kernel(Output(result)).stages}
        return self.graph.domain.guarded(result, self._program, forms, predicting)

    def _slopes(self, output: Quantity) -> tuple[Output, ...]:
        slopes = self._sweeps.backward(output, self._leaves)
        return tuple(Output(slopes[leaf]) for leaf in self._leaves)

    def _kernel(self, outputs: Outputs) -> Kernel:
        exprs = [output.expr for output in each_output(outputs)]
        stages = {}
        for stage in self._program.needed(exprs):
            symbol = stage.symbol
            if not (stage.chained or isinstance(stage.expr, Tensor)):
                if symbol not in self.forms:
                    order = len(self._sweeps.links.get(symbol, ())[1:])
                    self.forms[symbol] = stable_form(stage.expr, derivative=order)
                stage = replace(stage, expr=self.forms[symbol].expr)
            stages[symbol] = stage
        return Kernel(tuple(needed(stages, exprs)), outputs, links=self._sweeps.links)


def plain_kernel(problem: Problem, exprs: Sequence[Expr]) -> Kernel:
    """Compute values by row as they stand, where accuracy does not matter."""
    program = Program(problem)
    results = [program.let("", expr, chained=True) for expr in exprs]
    return Kernel(tuple(program.needed(results)), tuple(map(Output, results)))


def _share(port: Port, term: Term, slope: Expr) -> Expr:
    """Sum over the rows what a port adds to the gradient by one parameter."""
    if port.symbol == term.parameter:
        return slope
    pair = [(slope, port.symbol.axes), (term.design, axes_of(term.design))]
    (a, first), (b, second) = pair[:: -1 if term.transposed else 1]
    scale, a = a.as_coeff_Mul()
    return scale * op.total.over(first, second)(a, b)
