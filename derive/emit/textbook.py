"""The usual formula of a value that the code computes in another way."""

from dataclasses import replace

import sympy

from derive.calculus import Derivation
from derive.calculus.program import Stage
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, quantities
from derive.notation import Notation, size, tidy

# A longer formula is slow to factor, and a still longer one helps no reader.
_MOST_TIDIED, _MOST_SHOWN = 40, 100


class Textbook:
    """Writes formulas in the spec's own names, and those of its linear predictors."""

    def __init__(self, derivation: Derivation) -> None:
        problem, graph = derivation.problem, derivation.graph
        self._graph, self._stages = graph, graph.program.stages
        self._notation = Notation(problem)
        self._predictors = dict(derivation.predictors)
        self._steps = {step.symbol.name: step for step in problem.steps[:-1]}
        self._error = problem.error
        # The last step comes first, as each holds those before it written out.
        steps = [
            replace(self._steps[name], expr=value)
            for value, name in reversed(graph.program.hints.items())
            if name in self._steps
        ]
        self._problem = replace(problem, steps=(*steps, problem.error))
        self._names = {step.expr: step.symbol for step in steps if step.expr.args}
        self._known: dict[Quantity, tuple[Expr, Expr]] = {}

    def formula(self, symbol: Quantity, computed: Expr) -> str:
        """Return that of a named stage, or nothing if the code reads just like it."""
        stage = self._stages[symbol]
        is_error = symbol == self._graph.error
        if step := self._error if is_error else self._steps.get(stage.name):
            as_typed = self._whole(computed).xreplace(self._predictors) == step.inlined
            if as_typed or symbol in self._predictors:
                return ""
            return " ".join(step.formula.text.split())
        rewritten = computed != stage.expr or self._is_of_softmax(stage)
        if not rewritten and (stage.chained or not self._graph.typed.reasons):
            return ""
        if symbol not in self._known:
            self._known[symbol] = self._usual(stage.expr)
        plain, usual = self._known[symbol]
        if size(usual) > _MOST_SHOWN:
            return "Rearranged, so that it keeps its digits." * rewritten
        return self._notation.text(usual) if rewritten or usual != plain else ""

    def _is_of_softmax(self, stage: Stage) -> bool:
        moving = [self._stages.get(q) for q in quantities(stage.expr) if q.active]
        return len(moving) == 1 and isinstance(
            getattr(moving[0], "expr", None), op.log_softmax
        )

    def _usual(self, expr: Expr) -> tuple[Expr, Expr]:
        """Return a formula as it stands, and as a book would simplify it."""
        plain = self._whole(expr).xreplace(self._names)
        usual = self._familiar(self._whole(expr))
        if size(usual) <= _MOST_TIDIED:
            return plain, tidy(self._problem, usual)
        return plain, usual.xreplace(self._names)

    def _whole(self, expr: Expr) -> Expr:
        """Write out the stages that are neither linear predictors nor derivatives."""
        stages = filter(None, map(self._stages.get, quantities(expr)))
        return expr.xreplace(
            {
                stage.symbol: self._whole(stage.expr)
                for stage in stages
                if not (
                    stage.symbol in self._predictors or stage.chained and stage.name
                )
            }
        )

    def _familiar(self, expr: Expr) -> Expr:
        """Write out the functions that only the stable forms bring in."""
        if not expr.args:
            return expr
        args = tuple(map(self._familiar, expr.args))
        if isinstance(expr, f.softplus):
            for share in (f.sigmoid(-args[0]), 1 - f.sigmoid(args[0])):
                if any(self._names.keys() & {share, 1 - share}):
                    return -f.log(share)
        entry = expr.entry if isinstance(expr, f.Pointwise) else None
        if entry and entry.definition and not (entry.spellings or entry.exact):
            return self._familiar(sympy.sympify(entry.definition(*args)))
        return expr if args == expr.args else expr.func(*args)
