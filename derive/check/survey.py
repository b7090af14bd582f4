"""What a formula does at one point: its branches, and why the point may not serve.

A point serves a check if the formula is defined there, and if no part of it is
saturated or swamped, which would hide that part's mistakes, or cancels, which would
make rounding look like one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite, log
from typing import Any, NamedTuple, TypeAlias

from derive.check.space import Point
from derive.language import Problem
from derive.language import functions as f
from derive.language.precision import Arithmetic
from derive.language.reference import Applied, Evaluation, flatten
from derive.language.syntax import Node

Side: TypeAlias = tuple[Node, int]  # a kink or a comparison, and the sign of its gap

_BITS = 96
_SATURATED = 6  # an argument at which tanh is within 1e-5 of its limit
_SWAMPED = 16  # bits by which one term of a sum may exceed another
_CANCELLED = 8  # bits that a sum may lose; a Hessian loses twice as many
_EXTREME = 100  # bits, either way; a Hessian holds the square of such a value
_FLOAT = 1000  # bits
_TIE = 1e-9  # relative; rounding might take the other branch
_TIE_FLAW = 100.0
_STUCK = 10.0
_PLAINLY = 1e-9  # outside a domain by more than rounding would explain
_OF_POSITIVES = ("**", "sqrt", "log2", "log10")
_SPECIAL_WORK = 10


class Flaw(NamedTuple):
    """Something to mend, by changing the variables of `node` so that `gap` passes 0."""

    size: float
    node: Node
    gap: Any = None


@dataclass(frozen=True)
class Survey:
    """One point's survey.

    Attributes:
        undefined: How many operations have no result; 0 if the row is valid anyway.
        flaws: Where it is undefined, the causes; else what makes the point poor.
        gaps: Of each kink and comparison, for each entry.
        singular: How many operations are at the very end of their domain.
        work: The cost of an evaluation, in operations.
        outside: The operations that are plainly outside their domains, if they alone
            make the error undefined.
    """

    point: Point
    undefined: int
    flaws: list[Flaw]
    gaps: dict[Node, list[Any]]
    singular: int
    work: int
    outside: frozenset[Node] = frozenset()

    @property
    def sides(self) -> set[Side]:
        return {(n, sign(gap)) for n, gaps in self.gaps.items() for gap in gaps}

    @property
    def tied(self) -> bool:
        return any(flaw.size == _TIE_FLAW for flaw in self.flaws)


def sign(value: Any) -> int:
    return int(value > 0) - int(value < 0)


def is_special(name: str) -> bool:
    """Tell a function that is slow in mpmath, and very slow in thousands of bits."""
    return name in f.BY_SPELLING and f.BY_SPELLING[name].entry.is_special


def survey(problem: Problem, point: Point) -> Survey:
    arithmetic = Arithmetic(_BITS)
    mp = arithmetic.mp
    evaluation = Evaluation(problem, point, arithmetic)
    results = [evaluation.error(), *flatten(evaluation.named("yhat"))]
    trace = list({id(applied): applied for applied in evaluation.trace}.values())
    work = sum(1 + _SPECIAL_WORK * is_special(applied.kind) for applied in trace)
    work += sum(value.size for value in point.values()) // 2
    gaps: dict[Node, list[Any]] = {}
    for applied in trace:
        if (gap := applied.gap) is not None:
            gaps.setdefault(applied.node, []).append(gap)
    if not all(_fits(mp, result) for result in results):
        failed = [applied for applied in trace if not _fits(mp, applied.result)]
        causes = [a for a in failed if all(_fits(mp, u) for u in a.args)]
        flaws = [_cause(mp, applied) for applied in causes]
        nans = [applied for applied in causes if mp.isnan(applied.result)]
        plain = mp.isnan(results[0]) and all(_beyond(a) > _PLAINLY for a in nans)
        outside = frozenset(applied.node for applied in nans if plain)
        return Survey(point, len(failed) + 1, flaws, gaps, 0, work, outside)
    flaws, singular = [], 0
    for applied in trace:
        if (gap := applied.gap) is not None:
            if 0 < abs(gap) < _TIE * abs(applied.args[0]):
                flaws.append(Flaw(_TIE_FLAW, applied.node))
        elif mp.isfinite(applied.result):
            flaws += _poor(mp, applied)
        singular += mp.isinf(applied.result) or (
            applied.kind in ("**", "sqrt") and applied.args[0] == 0
        )
    return Survey(point, 0, flaws, gaps, singular, work)


def _fits(mp: Any, value: Any) -> bool:
    return bool(mp.isfinite(value) and mp.mag(value) < _FLOAT)


def _gaps(applied: Applied) -> Iterator[tuple[Any, int]]:
    """Yield each argument less an end of its domain, with the sign that it needs."""
    function = f.BY_SPELLING.get(applied.kind)
    domains = function.entry.domains if function else ()
    if applied.kind in _OF_POSITIVES:
        domains = (f.Interval(0),)
    for arg, domain in zip(applied.args, domains, strict=False):
        for end, side in ((domain.low, 1), (domain.high, -1)):
            if isfinite(end):
                yield arg - end, side


def _beyond(applied: Applied) -> Any:
    """Return how far an argument is outside its domain; 0 or less, if none is."""
    return max((-side * gap for gap, side in _gaps(applied)), default=0)


def _cause(mp: Any, applied: Applied) -> Flaw:
    """Measure how far an operation's argument is from where it has a result."""
    broken = (gap for gap, side in _gaps(applied) if side * gap <= 0)
    gap = next(broken, applied.args[applied.kind == "/"])
    # An argument that is exactly 0 is no near miss: it most often stays 0 nearby.
    return Flaw(float(mp.log1p(abs(gap))) if gap else _STUCK, applied.node, gap)


def _poor(mp: Any, applied: Applied) -> Iterator[Flaw]:
    node, kind, args, result = applied
    function = f.BY_SPELLING.get(kind)
    if function and not function.entry.domains:
        if _SATURATED < abs(args[0]) < inf:
            yield Flaw(float(mp.log(abs(args[0]) / _SATURATED)), node, args[0])
    elif kind == "+" and all(args) and not any(map(_is_number, node.args)):
        excess = abs(mp.mag(args[0]) - mp.mag(args[1])) - _SWAMPED
        lost = mp.mag(args[0]) - mp.mag(result) if result else 0
        excess = max(excess, lost - _CANCELLED)
        if excess > 0:
            yield Flaw(log(1 + excess), node)
    elif result and abs(mp.mag(result)) > _EXTREME:
        yield Flaw(log(abs(mp.mag(result))) - log(_EXTREME), node)


def _is_number(node: Node) -> bool:
    """Tell a term that is swamped on purpose, as in `x + 1e-12`."""
    return (node.args[0] if node.kind == "neg" else node).kind == "number"
