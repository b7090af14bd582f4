"""The forms that the code computes in place of the page's formulas, and why."""

from collections.abc import Iterator

from derive.calculus import Derivation
from derive.calculus.program import unused
from derive.explanation.definitions import definitions
from derive.explanation.document import Block, Heading
from derive.explanation.links import by
from derive.explanation.writer import Writer
from derive.language import functions as f
from derive.language.quantities import Expr, Quantity, quantities, subexpressions
from derive.notation import size, tidy
from derive.proof.derivatives import slope

_SIZE = 90  # Of the largest stable form that is shown.
_INLINE = 12  # Of the largest value of the code's own that needs no name.


def stable_forms(
    writer: Writer, derivation: Derivation, known: set[object]
) -> Iterator[Block]:
    yield Heading("What the code computes")
    if not derivation.stable_forms:
        yield writer.sentence("The code computes these formulas as they stand.")
        return
    forms = derivation.stable_forms
    parts = (part for form in forms for part in subexpressions(form.after))
    yield writer.sentence(
        "A computer keeps about 16 digits of a number, and none above 1.8e308, so some "
        "of these formulas fail as they stand. The code computes equal forms that do "
        "not."
        + " A comparison counts as 1 if it holds and 0 if not."
        * any(isinstance(part, f.CONDITIONS) for part in parts)
    )
    names, said = _Names(writer, derivation), set()
    for form in forms:
        before, after = names.on_page(form.before), names.on_page(form.after)
        if max(size(before), size(after)) <= _SIZE and before != after:
            if stated := names.stated(form.name, before):
                yield from names.definitions(after)
                yield writer.equation(*stated, after)
            else:
                yield from names.definitions(before, after)
                yield writer.prose("It computes {a} as {b}.", a=before, b=after)
            yield from definitions(writer, [after], known)
        if reasons := [reason for reason in form.reasons if reason not in said]:
            yield writer.sentence(" ".join(" ".join(reasons).split()))
            said.update(reasons)


class _Names:
    """Puts the code's formulas in the page's names, so that each has one meaning."""

    def __init__(self, writer: Writer, derivation: Derivation) -> None:
        self.writer, self.problem = writer, writer.problem
        stages = derivation.kernels["sums"].stages
        self._stages = {each.symbol: each.expr for each in stages}
        self._stages |= derivation.predictors
        self._taken = set(self.problem.symbols)
        self._written: dict[Quantity, Expr] = {}
        self._undefined: dict[Quantity, Expr] = {}

    def on_page(self, expr: Expr) -> Expr:
        own = (symbol for symbol in quantities(expr) if symbol in self._stages)
        expr = expr.xreplace({symbol: self._value(symbol) for symbol in own})
        for step in self.problem.steps[:-1]:
            if not step.expr.is_Atom:
                expr = expr.xreplace({step.expr: step.symbol})
        return expr

    def stated(self, name: str, expr: Expr) -> tuple[Quantity, Expr] | None:
        """Find the error, or the derivative of it, that a formula of the code's is."""
        problem, short = self.problem, tidy(self.problem, expr)
        if name == problem.error.symbol.name:
            return problem.error.symbol, problem.error.formula.tree
        active = (each for each in reversed(problem.symbols.values()) if each.active)
        same = (each for each in active if slope(problem, each) == short)
        return next(((by(each), short) for each in same), None)

    def definitions(self, *formulas: Expr) -> Iterator[Block]:
        """Say what the code's own names in some formulas stand for."""
        for symbol in dict.fromkeys(q for each in formulas for q in quantities(each)):
            if (expr := self._undefined.pop(symbol, None)) is not None:
                yield from self.definitions(expr)
                yield self.writer.equation(symbol, expr)

    def _value(self, symbol: Quantity) -> Expr:
        if symbol not in self._written:
            value = self.on_page(self._stages[symbol])
            if size(value) > _INLINE:
                name = symbol.renamed(unused("t", self._taken))
                self._undefined[name], value = value, name
            self._written[symbol] = value
        return self._written[symbol]
