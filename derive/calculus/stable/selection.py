"""The cheapest form of an expression that measures accurate."""

from collections.abc import Iterator
from functools import lru_cache
from math import comb, isfinite
from typing import Any

import numpy as np
import sympy

from derive.calculus.ordering import is_target
from derive.calculus.stable import candidates
from derive.calculus.stable.algebra import (
    size,
    substituted,
)
from derive.calculus.stable.canonical import canonical
from derive.calculus.stable.form import Form
from derive.calculus.stable.measure import ALL_BITS, Measure, cost
from derive.calculus.stable.series import power_series
from derive.calculus.stable.tails import limit_and_tail
from derive.calculus.stable.values import constant_value, exact, true_value
from derive.calculus.stable.zeros import flat_at_kinks, vanishing
from derive.language import functions as f
from derive.language.precision import Arithmetic
from derive.language.quantities import MEMO, Expr, Tensor, quantities, subexpressions

_MOST_ROUNDS = 10
_MOST_COST = 1_000  # multiplications; mpmath would take seconds over such a form
_MOST_PARTS = 90  # of what a rule is tried on
# Effort is counted in parts of expressions, so that all machines choose alike. Each
# amount is shared by a stage's derivatives of one order, however many it has.
_EFFORT = (1_500, 2_700, 3_000)
_EXACT_EFFORT = 2  # times as much, since evaluating a part is quicker than rewriting it
_LEAST_GAIN = 10.0  # bits, over all points; less may be luck in the rounding
# A second form for one value of a datum slows every row, so it must gain much.
_LEAST_GAIN_FOR_ONE_VALUE = 50.0
_MOST_LIMITS = 6  # points at which a product is seen to tend to 0
_ZERO = (
    "A factor that is exactly 0 makes the product 0, even beside log 0 or an overflow."
)
_ONE_VALUE = (
    "At a special value of the data, terms cancel exactly in a form of their own."
)


def stable_form(expr: Expr, *, derivative: int = 0) -> Form:
    """Rewrite a pointwise expression in canonical form, for as long as that pays.

    `derivative` is its order as a derivative: 0 for a value.
    """
    if not (expr.args and quantities(expr)) or expr.has(Tensor):
        return Form(expr)
    # Ten terms of one shape, as in a sum of peaks, then need one search.
    symbols = sorted(quantities(expr), key=lambda symbol: symbol.name)
    generic = {
        symbol: symbol.renamed(f"v{i:03}")
        for i, symbol in enumerate(symbols)
        if not is_target(symbol)
    }
    form, reasons = _searched(expr.xreplace(generic), derivative)
    return Form(form.xreplace({new: old for old, new in generic.items()}), reasons)


@lru_cache(MEMO)
def _searched(expr: Expr, order: int) -> Form:
    inputs = max(sum(symbol.active for symbol in quantities(expr)), 1)
    best = Form(expr)
    if cost(expr) < _MOST_COST:
        best = _Search(expr, _EFFORT[order] // comb(inputs + order - 1, order)).run()
    # Only derivatives: an error that is infinite in some row must stay so.
    return flat_at_kinks(vanishing(expr, best)) if order else best


@lru_cache(MEMO)
def _forms(rule: candidates.Rule, part: Expr) -> tuple[Expr, ...]:
    forms = (form if rule is power_series else canonical(form) for form in rule(part))
    return tuple(x for x in forms if x != part and _is_real(x))


def _is_real(expr: Expr) -> bool:
    constants = (part for part in subexpressions(expr) if not quantities(part))
    return all(isfinite(constant_value(part)) for part in constants)


class _Search:
    def __init__(self, expr: Expr, effort: int) -> None:
        self.measure = Measure(expr, _EXACT_EFFORT * effort)
        self.best = Form(expr)
        self.effort = effort  # that is left
        self.reserve = effort // 2  # for forms already found, and for mending NaNs
        self.limits: dict[tuple[Expr, int], float] = {}
        self.tried: set[tuple[candidates.Rule, Expr]] = set()

    def run(self) -> Form:
        self.economise()
        for _ in range(_MOST_ROUNDS):
            lost = self.measure.losses(self.best.expr)
            failing = [i for i, bits in lost.items() if bits > _LEAST_GAIN / 2]
            if not failing or not (
                self.take(self.rewritings(failing), _LEAST_GAIN)
                or self.take(self.guarded(failing), _LEAST_GAIN)
                or self.take(self.by_value(failing), _LEAST_GAIN_FOR_ONE_VALUE)
            ):
                break
        return self.best

    def score(self, form: Expr) -> float:
        lost = self.measure.losses(form)
        # Mending one of several steps that make a NaN is progress too.
        nans = self.measure.floats(form).nans_at(list(lost))
        return sum(lost.values()) + _LEAST_GAIN * nans

    def economise(self) -> None:
        """Share one exponential among all the sigmoids and softpluses of a margin."""
        rule, start = limit_and_tail, self.best.expr
        alone = sum(symbol.active for symbol in quantities(start)) == 1
        for form in _forms(rule, start) if alone and size(start) <= _MOST_PARTS else ():
            cheaper = cost(form) < cost(self.best.expr) and not form.has(f.where)
            if cheaper and self.score(form) <= self.score(start):
                self.best = Form(form, (rule.__doc__ or "",))

    def take(self, options: Iterator[Form], least_gain: float) -> bool:
        """Move to the best of the options, if it gains enough."""
        bar = self.score(self.best.expr) - least_gain
        ranked: list[tuple[float, int, Form]] = []
        doubtful = set(self.measure.losses(self.best.expr))
        for option in options:
            if (score := self.score(option.expr)) > bar:
                continue
            lost = self.measure.losses(option.expr)
            if all(i in doubtful or bits < ALL_BITS for i, bits in lost.items()):
                ranked.append((score + cost(option.expr) / 4, len(ranked), option))
        if ranked:
            form, reasons = min(ranked)[2]
            self.best = Form(form, tuple(dict.fromkeys(self.best.reasons + reasons)))
        return bool(ranked)

    def rewritings(self, failing: list[int]) -> Iterator[Form]:
        """Try each rule on each part that goes wrong, the innermost first."""
        whole, floats = self.best.expr, self.measure.floats
        for part in subexpressions(whole):
            small = part.args and size(part) <= _MOST_PARTS
            if isinstance(part, f.where | f.times) or not small:
                continue
            old = floats(part)
            for rule in candidates.RULES if old.doubtful[failing].any() else ():
                new = (rule, part) not in self.tried
                if self.effort <= (0 if new else -self.reserve / 2):
                    continue
                forms = _forms(rule, part)
                if new:
                    self.tried.add((rule, part))
                    self.effort -= size(part) // 4 + sum(map(size, forms))
                for form in forms:
                    if floats(form).may_improve_on(old, failing):
                        self.effort -= size(whole) // 4
                        reason = rule.__doc__ or ""
                        yield Form(substituted(whole, part, form), (reason,))

    def guarded(self, failing: list[int]) -> Iterator[Form]:
        """Let an exact 0 win a product, if that is the limit wherever it is tried."""
        whole, floats = self.best.expr, self.measure.floats
        for part in subexpressions(whole):
            broken = np.isnan(floats(part).value)
            for factor in part.args if part.is_Mul and broken[failing].any() else ():
                at = np.flatnonzero(broken & (floats(factor).value == 0))[:_MOST_LIMITS]
                points = (self.measure.points[i] for i in at.tolist())
                zero = any(exact(factor, p, Arithmetic(128)) == 0 for p in points)
                if zero and self.tends_to_zero(part, at):
                    self.effort -= size(whole) // 4
                    rest = sympy.Mul(*(x for x in part.args if x != factor))
                    form = substituted(whole, part, f.times(factor, rest))
                    yield Form(form, (_ZERO,))

    def tends_to_zero(self, part: Expr, at: Any) -> bool:
        """Say whether a part has no limit but 0 at some points."""
        for i in at:
            if (part, i) not in self.limits:
                if self.effort <= -self.reserve:
                    return False
                self.effort -= size(part)
                self.limits[part, i] = true_value(part, self.measure.points[i])
            if abs(self.limits[part, i]) > 0:
                return False
        return True

    def by_value(self, failing: list[int]) -> Iterator[Form]:
        whole, start = self.best.expr, self.measure.expr
        data = [symbol for symbol in quantities(start) if symbol.role == "data"]
        seen = ((d, self.measure.points[i][d]) for d in data for i in failing)
        varying = [symbol for symbol in quantities(start) if symbol.role != "constant"]
        for datum, value in dict.fromkeys(seen) if len(varying) <= 2 else ():
            special = substituted(start, datum, int(value))
            if value in (-1, 0, 1) and _is_real(special):
                form = stable_form(canonical(special))
                choice = f.where(f.equal(datum, int(value)), form.expr, whole)
                yield Form(choice, (*form.reasons, _ONE_VALUE))
