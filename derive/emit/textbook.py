"""The usual formula of a value that the code computes in another way."""

from dataclasses import replace

import sympy

from derive.calculus import Derivation
from derive.calculus.partials import partial
from derive.calculus.program import Stage
from derive.language import functions as f
from derive.language import operations as op
from derive.language.problem import Step
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    quantities,
    subexpressions,
)
from derive.notation import Notation, size, tidy

# A longer formula is slow to factor, and a still longer one helps no reader.
_MOST_TIDIED, _MOST_SHOWN = 40, 60


class Textbook:
    """Writes formulas in the spec's own names, and those of its linear predictors."""

    def __init__(self, derivation: Derivation) -> None:
        problem, graph = derivation.problem, derivation.graph
        self._graph, self._stages = graph, graph.program.stages
        self._links = derivation.kernels["sums"].links
        self._notation = Notation(problem)
        self._predictors = dict(derivation.predictors)
        self._steps = {step.symbol.name: step for step in problem.steps[:-1]}
        self._error, self._yhat = problem.error, problem.yhat.symbol
        values = {
            value: self._steps[name]
            for value, name in reversed(graph.program.hints.items())
            if name in self._steps
        }
        self._names = {v: step.symbol for v, step in values.items() if v.args}
        # The last step comes first, as each holds those before it written out.
        steps = [replace(step, expr=self._familiar(v)) for v, step in values.items()]
        self._problem = replace(problem, steps=(*steps, problem.error))
        self._known: dict[tuple[Quantity, bool], str] = {}

    def of_step(self, name: str, computed: Expr) -> str:
        """Return a step as it was typed, or nothing if the code reads just like it."""
        step = self._steps.get(name)
        return self._as_typed(step, computed) if step else ""

    def of_stage(self, symbol: Quantity, computed: Expr) -> str:
        """Return that of a named stage, or nothing if the code reads just like it."""
        stage = self._stages[symbol]
        if step := self._step(stage):
            return "" if symbol in self._predictors else self._as_typed(step, computed)
        rewritten = computed != stage.expr or self._is_of_softmax(stage)
        if not rewritten and (stage.chained or not self._graph.typed.reasons):
            return ""
        if (symbol, rewritten) not in self._known:
            self._known[symbol, rewritten] = self._comment(stage, rewritten)
        return self._known[symbol, rewritten]

    def _step(self, stage: Stage) -> Step | None:
        is_error = stage.symbol == self._graph.error
        return self._error if is_error else self._steps.get(stage.name)

    def _as_typed(self, step: Step, computed: Expr) -> str:
        whole = self._whole(computed)
        named = whole.xreplace(
            {k: v for k, v in self._names.items() if v != step.symbol}
        )
        same = (
            whole.xreplace(self._predictors) == step.inlined
            or named.xreplace(self._predictors) == step.expr
        )
        return "" if same else " ".join(step.formula.text.split())

    def _is_of_softmax(self, stage: Stage) -> bool:
        moving = [self._stages.get(q) for q in quantities(stage.expr) if q.active]
        return len(moving) == 1 and isinstance(
            getattr(moving[0], "expr", None), op.log_softmax
        )

    def _comment(self, stage: Stage, rewritten: bool) -> str:
        whole = self._whole(stage.expr)
        usual = self._usual(stage, whole)
        if size(usual) > _MOST_SHOWN:
            return "Rearranged, so that it keeps its digits." * rewritten
        differs = rewritten or usual != whole.xreplace(self._names)
        return self._notation.text(usual) if differs else ""

    def _usual(self, stage: Stage, whole: Expr) -> Expr:
        """Return a formula as a book would simplify it."""
        if (typed := self._typed(stage)) is not None:
            return typed
        is_second = len(self._links.get(stage.symbol, ())) > 2
        most = _MOST_TIDIED // 3 if is_second else _MOST_TIDIED
        forms = dict.fromkeys([self._by_chain_rule(stage), self._familiar(whole)])
        tidied = (
            tidy(self._problem, form)
            if size(form) <= most
            else form.xreplace(self._names)
            for form in forms
            if form is not None
        )
        return min(tidied, key=size)

    def _typed(self, stage: Stage) -> Expr | None:
        """Find a stage in the spec: it is a step, or a part of the loss."""
        if step := self._step(stage):
            return step.expr
        yhat = {self._yhat: self._graph.yhat}
        parts = subexpressions(self._error.expr)
        return next((p for p in parts if p.xreplace(yhat) == stage.expr), None)

    def _by_chain_rule(self, stage: Stage) -> Expr | None:
        """Differentiate the spec's own steps, if the stage is a first derivative."""
        if len(link := self._links.get(stage.symbol, ())) != 2:
            return None
        of, by = self._stages[link[0]], link[1]
        typed, inputs = self._typed(of), {q for q in quantities(of.expr) if q.active}
        return None if typed is None else self._slope(typed, by, inputs)

    def _slope(self, expr: Expr, by: Quantity, inputs: set[Quantity]) -> Expr | None:
        """Return None unless the steps lead to these inputs, and to no others."""
        expr = expr.xreplace({value: z for z, value in self._predictors.items()})
        if expr.has(Tensor):
            return None
        total = sympy.S.Zero
        for symbol in (q for q in quantities(expr) if q.active):
            step = self._steps.get(symbol.name)
            inner = sympy.Integer(symbol == by) if symbol in inputs else None
            if step and step.symbol == symbol and inner is None:
                inner = self._slope(step.expr, by, inputs)
            if inner is None:
                return None
            total += partial(expr, symbol) * inner
        return total

    def _whole(self, expr: Expr) -> Expr:
        """Write out the stages that are neither linear predictors nor derivatives."""
        stages = filter(None, map(self._stages.get, quantities(expr)))
        return expr.xreplace(
            {
                stage.symbol: self._whole(stage.expr)
                for stage in stages
                if stage.symbol not in self._predictors
                and not (stage.chained and stage.name)
            }
        )

    def _familiar(self, expr: Expr) -> Expr:
        """Write out the functions that only the stable forms bring in."""
        if not expr.args:
            return expr
        args = tuple(map(self._familiar, expr.args))
        if isinstance(expr, f.softplus):
            for share in (f.sigmoid(-args[0]), 1 - f.sigmoid(args[0])):
                if self._names.keys() & {share, 1 - share}:
                    return -f.log(share)
        entry = expr.entry if isinstance(expr, f.Pointwise) else None
        if entry and entry.definition and not (entry.spellings or entry.exact):
            return self._familiar(sympy.sympify(entry.definition(*args)))
        return expr if args == expr.args else expr.func(*args)
