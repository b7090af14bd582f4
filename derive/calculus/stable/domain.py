"""Keeps a result undefined wherever its formula as typed is.

SymPy takes sqrt(a)**2 for a, and a stable form may take log(abs(a)) for log(a). So
the restrictions are read from the syntax tree, before anything is simplified. Those
that the chosen forms no longer enforce get a test of their own in the code.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

import sympy

from derive.calculus.ports import Predictors, as_products
from derive.calculus.program import Program
from derive.calculus.stable.canonical import canonical
from derive.calculus.stable.restrictions import (
    Anywhere,
    Enforced,
    Restriction,
    Test,
    of_function,
    of_power,
)
from derive.language import Problem
from derive.language import functions as f
from derive.language.problem import Step
from derive.language.quantities import Expr, Quantity, axes_of, quantities
from derive.language.syntax import COMPARISONS, Node

_LOGS = ("log", "ln", "log2", "log10")
_POINTWISE = {*f.BY_SPELLING, *f.SHORTHANDS, *COMPARISONS}
_POINTWISE |= {"+", "neg", "*", "/", "**", "and", "or", "not"}


class Domain:
    """The restrictions of a problem's prediction and error.

    Attributes:
        of_yhat, of_error: In terms of the variables and the linear predictors.
    """

    def __init__(
        self, problem: Problem, predictors: Predictors, values: Mapping[Quantity, Expr]
    ) -> None:
        """`values` holds the canonical form of each step."""
        data = {symbol: value for symbol, value in values.items() if not symbol.active}

        def value_of(part: Expr) -> Expr:
            expr = predictors.extract(as_products(part.xreplace(data)), whole=False)
            return canonical(expr.xreplace(values))

        typed = _Typed(problem, value_of)
        self.of_yhat, self.of_error = map(typed.of, (problem.yhat, problem.error))
        self._predictors = {port.symbol: port.expr for port in predictors.ports}

    def guarded(
        self,
        result: Expr,
        program: Program,
        forms: Mapping[Quantity, Expr],
        predicting: bool,
    ) -> Expr:
        """Return a result of a program, made NaN wherever a restriction is broken.

        `forms` gives the form in which the code computes a stage.
        """
        restrictions = self.of_yhat if predicting else self.of_error

        @cache
        def written_out(expr: Expr) -> Expr:
            stages = (q for q in quantities(expr) if q not in self._predictors)
            known = (program.stages[q] for q in stages if q in program.stages)
            return expr.xreplace({s.symbol: written_out(s.expr) for s in known})

        absent = {z: e for z, e in self._predictors.items() if z not in program.stages}

        def staged(factor: Expr) -> Expr:
            return program.let("", factor.xreplace(absent))

        held = list(Enforced(forms.get, written_out).by(result)) if restrictions else []
        masks = []
        for each in sorted(restrictions, key=lambda each: len(each.context)):
            if not any(map(each.follows_from, held)):
                held.append(each)
                whole = each if axes_of(result) else each.under(Anywhere())
                masks.append(whole.broken(staged).xreplace(absent))
        if not masks:
            return result
        undefined = program.let("undefined", sympy.Add(*masks), chained=True)
        return program.let("", f.where(undefined, sympy.nan, result), chained=True)


class _Typed:
    """Reads the restrictions of steps from their syntax trees."""

    def __init__(self, problem: Problem, value_of: Callable[[Expr], Expr]) -> None:
        self._problem, self._value_of = problem, value_of
        self._steps = {step.symbol.name: step for step in problem.steps[:-1]}
        self._known: dict[Quantity, tuple[Restriction, ...]] = {}

    def of(self, step: Step) -> tuple[Restriction, ...]:
        if step.symbol not in self._known:
            found = self._within(step.formula.tree)
            self._known[step.symbol] = tuple(dict.fromkeys(found))
        return self._known[step.symbol]

    def _value(self, node: Node) -> Expr:
        return self._value_of(self._problem.value(node).expr)

    def _within(self, node: Node) -> Iterator[Restriction]:
        kind = node.text if node.kind == "call" else node.kind
        kind = f.OPERATOR_SPELLINGS.get(kind, kind)
        if node.kind == "name" and node.text in self._steps:
            yield from self.of(self._steps[node.text])
        for place, arg in enumerate(node.args):
            inner = list(self._within(arg))
            if inner and kind == "where" and place:
                test = Test(self._value(node.args[0]), nonzero=place == 1)
                inner = [each.under(test) for each in inner]
            elif inner and kind not in _POINTWISE:
                inner = [each.under(Anywhere()) for each in inner]
            yield from inner
        args = (self._value(arg) for arg in node.args)
        if kind in _LOGS:
            # The log's own rules drop the factors of known sign, and find branches.
            yield from Enforced().by(canonical(f.log(*args)))
        elif kind in ("**", "sqrt"):
            yield from self._of_power(*node.args)
        elif (function := f.BY_SPELLING.get(kind)) and function.entry.domains:
            yield from of_function(function.entry, args)

    def _of_power(
        self, base: Node, exponent: Node | None = None
    ) -> Iterator[Restriction]:
        power = self._value(exponent) if exponent else sympy.S.Half
        if not power.is_Integer:
            yield from of_power(self._value(base), power)
