"""The form of each stage that a module computes, chosen by measuring it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from derive.calculus import Derivation
from derive.calculus.kernels import Kernel
from derive.calculus.program import Stage
from derive.calculus.stable import keeps_digits
from derive.emit.textbook import Textbook
from derive.language import functions as f
from derive.language.quantities import MEMO, Expr, Tensor, subexpressions

# The kernels that compute the formula itself, and not a stand-in for it.
_COMMENTED = ("sums", "predict", "errors", "curvature", "residuals")


@dataclass(frozen=True)
class Listed:
    """A kernel as it is to be computed, with what its reader needs.

    Attributes:
        hints: The spec's names for the values of its steps.
        textbook: The usual formula of each value that is computed in another way.
    """

    kernel: Kernel
    hints: Mapping[Expr, str]
    textbook: Mapping[Expr, str]


def _sigmoid_as(computed: Any) -> Any:
    """Make a sigmoid that is computed whole, and not merged into a product."""
    entry = replace(f.sigmoid.entry, computed=computed)
    return type("sigmoid", (f.Pointwise,), {"entry": entry})


def _from_tail(u: Expr) -> Expr:
    tail = f.exp(-f.absolute(u))
    rises = f.greater(0, -u) if u.could_extract_minus_sign() else f.greater(u, 0)
    return f.maximum(tail, rises) / (1 + tail)


_SHARING, _WHOLE = _sigmoid_as(_from_tail), _sigmoid_as(f.sigmoid)


class Forms:
    """Chooses for speed, in a trainer, or for the reader, in a standalone module."""

    def __init__(self, derivation: Derivation) -> None:
        self._kernels, self._program = derivation.kernels, derivation.graph.program
        self._hints = {derivation.graph.yhat: "yhat"} | self._program.hints
        self._textbook = Textbook(derivation)

    def fastest(self, name: str) -> Listed:
        """Take sigmoid(u) from exp(-|u|), where -u or a softplus needs that as well."""
        stages = self._kernels[name].stages
        shared = _shared_sigmoids([stage.expr for stage in stages])
        forms = [_first(s, _with(s.expr, _SHARING, shared)) for s in stages]
        return self._listed(name, forms, _SHARING, shared)

    def plainest(self, name: str) -> Listed:
        """Undo what only saves time, and keep each sigmoid as a function."""
        forms = []
        for stage in self._kernels[name].stages:
            before = self._program.stages[stage.symbol].expr
            same = before.free_symbols <= stage.expr.free_symbols
            options = [before] * same + [stage.expr]
            forms.append(_first(stage, *(_with(form, _WHOLE) for form in options)))
        return self._listed(name, forms, _WHOLE)

    def _listed(self, name: str, forms: list[Expr], *sigmoids: Any) -> Listed:
        kernel, hints = self._kernels[name], self._hints
        pairs = zip(kernel.stages, forms, strict=True)
        stages = tuple(replace(stage, expr=form) for stage, form in pairs)
        names = hints | {_with(expr, *sigmoids): each for expr, each in hints.items()}
        usual: dict[Expr, str] = {}
        if name in _COMMENTED:
            book = self._textbook
            for expr, step in names.items():
                usual[expr] = book.of_step(step, _with(expr, f.sigmoid))
            for stage in (stage for stage in stages if stage.name):
                computed = _with(stage.expr, f.sigmoid)
                usual[stage.symbol] = book.of_stage(stage.symbol, computed)
        return Listed(replace(kernel, stages=stages), names, usual)


def _first(stage: Stage, *forms: Expr) -> Expr:
    """Return the first form that is as accurate as the stage's own."""
    kept = (form for form in forms if _keeps_digits(stage.expr, form))
    return next(kept, stage.expr)


@lru_cache(MEMO)
def _keeps_digits(expr: Expr, form: Expr) -> bool:
    return form == expr or keeps_digits(expr, form)


def _with(expr: Expr, sigmoid: Any, which: frozenset[Expr] | None = None) -> Expr:
    """Put one kind of sigmoid in place of all, or of some."""
    if not expr.args or isinstance(expr, Tensor):
        return expr
    args = tuple(_with(arg, sigmoid, which) for arg in expr.args)
    if isinstance(expr, f.sigmoid | _SHARING | _WHOLE) and (
        which is None or expr in which
    ):
        return sigmoid(*args)
    return expr if args == expr.args else expr.func(*args)


def _shared_sigmoids(stages: list[Expr]) -> frozenset[Expr]:
    terms = [part for expr in stages for part in subexpressions(expr)]
    parts = {part for part in terms if isinstance(part, f.sigmoid | f.softplus)}

    def is_shared(u: Expr) -> bool:
        both = f.sigmoid(u), f.sigmoid(-u)
        # Their product is computed from exp(-|u|) in any case.
        paired = set(both).isdisjoint(stages) and all(
            (both[0] in term.args) == (both[1] in term.args) for term in terms
        )
        others = parts & {both[1], f.softplus(u), f.softplus(-u)}
        return bool(others) and not paired and f.absolute(u) not in (u, -u)

    return frozenset(
        p for p in parts if isinstance(p, f.sigmoid) and is_shared(*p.args)
    )
