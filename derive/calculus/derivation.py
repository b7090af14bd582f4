"""A Problem → all that is derived from it. Each part is worked out when first used."""

from dataclasses import dataclass
from functools import cached_property

from derive.calculus.graph import Graph, graph_of
from derive.calculus.kernels import Kernel, Kernels, plain_kernel
from derive.calculus.kinks import Rounding, rounding_of
from derive.calculus.stable import Form
from derive.calculus.structure import Structure, structure_of
from derive.language import Problem
from derive.language.quantities import Expr, Quantity


@dataclass(frozen=True)
class StableForm:
    """A quantity that the code computes in another form, and the reasons."""

    name: str
    before: Expr
    after: Expr
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Derivation:
    problem: Problem

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.problem)

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.problem, self.graph)

    @cached_property
    def rounding(self) -> Rounding | None:
        return rounding_of(self.problem, self.graph)

    @cached_property
    def kernels(self) -> dict[str, Kernel]:
        """The kernels, by the names that they have in a module."""
        source = self._source
        kernels = {
            "sums": source.sums(),
            "predict": source.predict(self.problem.yhat.symbol.axes),
            "errors": source.errors(),
            "design": source.design(),
            "curvature": source.curvature(),
        }
        if self.graph.residual is not None:
            kernels["residuals"] = source.residuals(self.graph.residual)
        if roles := self.structure.roles:
            inputs = [role.input for role in roles]
            kernels["role_inputs"] = plain_kernel(self.problem, inputs)
        if self.rounding:
            rounded = Kernels(self.rounding.graph, source.parameters)
            kernels["kinks"] = source.values(self.rounding.switches)
            kernels["rounded_sums"] = rounded.sums()
            kernels["rounded_curvature"] = rounded.curvature()
        return kernels

    @property
    def predictors(self) -> tuple[tuple[Quantity, Expr], ...]:
        """The linear predictors, in whose terms the stable forms are written."""
        return tuple((p.symbol, p.expr) for p in self.graph.ports if p.symbol != p.expr)

    @cached_property
    def stable_forms(self) -> tuple[StableForm, ...]:
        """The rewritings behind the error and its gradient."""
        graph, forms = self.graph, []
        values: dict[Quantity, Expr] = {}
        for stage in self.kernels["sums"].stages:
            symbol = stage.symbol
            plain = Form(graph.program.stages[symbol].expr)
            before, reasons = graph.typed if symbol == graph.error else plain
            if symbol in self._source.forms:
                reasons += self._source.forms[symbol].reasons
            if reasons:
                before, after = before.xreplace(values), stage.expr.xreplace(values)
                forms.append(StableForm(symbol.name, before, after, reasons))
            if not stage.name:
                values[symbol] = stage.expr.xreplace(values)
        return tuple(forms)

    @cached_property
    def _source(self) -> Kernels:
        return Kernels(self.graph, [each.symbol for each in self.problem.parameters])
