"""The text of a claim → its two sides."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from derive.language import Problem
from derive.language.operations import ShapeError
from derive.language.quantities import Expr, Quantity, Shape, describe
from derive.language.reader.choices import UNWANTED, Choices, best_reading
from derive.language.reader.parser import parse
from derive.language.reader.subscripts import subscripted
from derive.language.reader.terms import Term, plain
from derive.language.spec import expect
from derive.language.syntax import Formula, Node
from derive.notation import Notation
from derive.notation.text import shown
from derive.proof.claim_reader import ClaimReader, Glossary
from derive.proof.claim_text import Sides, sides, sides_of
from derive.proof.derivatives import LEARNING_RATE, derivative

__all__ = ["Claim", "formula_of", "read_claim", "sides_of"]

_FORMS = "dE/dw, ∂E/∂w_i, ∇_w J, d2E/dw db or w'"


@dataclass(frozen=True)
class Claim:
    """That a formula equals the truth.

    Attributes:
        label: The left side, for display.
        truth: What the left side is, of shape `axes`.
        right: What `formula` says it is, of shape `right_axes`.
        of, by: The truth is this derivative; or, if `update`, a step against it.
        further: Symbols that the formula may use, beyond the problem's.
        given: Symbols that stand for expressions, beyond the problem's steps.
        reading_notes: What the reading adds to the two sides, in sentences.
        derived: It holds derivatives, so it says nothing on a kink of the model.
    """

    problem: Problem
    label: str
    formula: Formula
    truth: Expr
    right: Expr
    axes: Shape = ()
    right_axes: Shape = ()
    of: Quantity | None = None
    by: tuple[Quantity, ...] = ()
    update: bool = False
    further: tuple[Quantity, ...] = ()
    given: Mapping[Quantity, Expr] = field(default_factory=dict)
    reading_notes: tuple[str, ...] = ()
    derived: bool = False

    @cached_property
    def definitions(self) -> dict[Quantity, Expr]:
        return {**{step.symbol: step.expr for step in self.problem.steps}, **self.given}


def formula_of(right: Any, where: str) -> Formula:
    return Formula(where, str(expect(right, str | int | float, where, "a formula")))


def read_claim(problem: Problem, left: str, right: Any, where: str) -> Claim:
    texts = Formula(f"{where}, left side", left), formula_of(right, where)
    both = sides(*texts, problem.symbols)
    glossary = Glossary(problem)
    words = glossary.left_vocabulary()
    typed = parse(both.left, words)
    stepped = _stepped(problem, typed)
    if both.next and not stepped:
        names = ", ".join(each.name for each in problem.parameters)
        raise both.left.error(
            f"only a parameter takes steps; use one of {names}", typed
        )
    if typed.kind == "name" and not words.known(typed.text):
        raise both.left.error(f"the left side must be like {_FORMS}", typed)
    typed = stepped or typed
    letters = {index.text for node in typed.walk() for index in subscripted(node)[1]}
    words = glossary.vocabulary(with_rate=bool(stepped))
    words = replace(
        words, indices=frozenset(x for x in letters if len(x) == 1 and x.isalpha())
    )
    equation = _Equation(glossary, both, typed, parse(both.right, words))
    read = best_reading(equation.read, lambda each: (each.left.form, each.right.form))

    if both.change:
        read = read._replace(right=read.right.becomes("+", read.left, read.right))
    used = {node.text for node in read.right.walk()}
    given = {q: expr for q, expr in glossary.given.items() if q.name in used}
    formula = replace(both.right, settled=read.right)
    value = problem.read(formula, LEARNING_RATE, *given)
    truth = problem.value(read.left, LEARNING_RATE, *glossary.given)
    claim = Claim(
        problem,
        Notation(problem, glossary.given).text(read.left),
        formula,
        truth.expr.xreplace(glossary.given),
        value.expr,
        truth.axes,
        value.axes,
        further=(LEARNING_RATE,),
        given=given,
        reading_notes=read.notes,
        derived=bool(glossary.derivatives),
    )
    if stepped:
        return _update(claim, read.left, glossary)
    if read.left.kind == "name" and read.left.text in glossary.derivatives:
        found = glossary.derivatives[read.left.text]
        return replace(claim, label=read.left.text, of=found.of, by=found.by)
    if not claim.derived and claim.right_axes not in (claim.axes, ()):
        shapes = f"{describe(claim.axes)}, and the right {describe(claim.right_axes)}"
        raise both.left.error(
            f"the left side is {shapes}; write it like {_FORMS}", typed
        )
    return claim


def _stepped(problem: Problem, left: Node) -> Node | None:
    """Return a left side such as w, w' or w'_i without its prime."""
    if left.kind == "prime":
        return _stepped(problem, left.args[0])
    if left.kind == "index":
        inner = _stepped(problem, left.args[0])
        return inner and replace(left, args=(inner, *left.args[1:]))
    names = [each.name for each in problem.parameters]
    is_row = left.text.title() in names and left.text not in problem.symbols
    return left if left.kind == "name" and (left.text in names or is_row) else None


def _update(claim: Claim, left: Node, glossary: Glossary) -> Claim:
    problem, formula = claim.problem, claim.formula
    if left.kind != "name":
        raise formula.error("a step must be for a whole parameter", formula.tree)
    names = {node.text for node in formula.tree.walk()}
    if LEARNING_RATE.name not in names and names & {"α", "alpha", "η", "eta"}:
        raise formula.error(
            "the spec's formulas use this name for something else; call the rate "
            + " or ".join([*glossary.rates[:1], LEARNING_RATE.name]),
            formula.tree,
        )
    of, by = problem.error.symbol, problem.symbols[left.text]
    truth = by - LEARNING_RATE * derivative(problem, of, (), by)
    label = f"next {shown(by.name)}"
    return replace(claim, label=label, truth=truth, of=of, by=(by,), update=True)


class _Read(NamedTuple):
    left: Node
    right: Node
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Equation:
    """The two sides as typed. The left one says what shape the right should have."""

    glossary: Glossary
    sides: Sides
    left: Node
    right: Node

    def read(self, choices: Choices) -> _Read:
        first = ClaimReader(self.sides.left, self.left, choices, self.glossary)
        first.is_left = True
        left, _ = first.whole()
        second = ClaimReader(self.sides.right, self.right, choices, self.glossary)
        second.is_step = bool(_stepped(self.glossary.problem, self.left))
        second.bound = {index: left.sizes[index] for index in left.indices}
        right, is_mean = second.whole()
        self.check_rows(is_mean, second)
        notes = []
        if condition := self.condition(second):
            a, b, sign = condition
            right = self.only_where(second, condition, left, right)
            notes.append(
                f"It is checked only for {a} {'≠' if sign == '!=' else '='} {b}."
            )
        if not left.indices:
            right = self.fitted(second, left, right)
        # The axes stand as they do in the array that the left side indexes.
        sizes = left.sizes
        order = left.parts[-1].keys
        sizes = (
            {key: sizes[key] for key in order} if len(order) == len(sizes) else sizes
        )
        wanted = sizes if left.indices else plain(self.right, right.axes).sizes
        return _Read(
            first.array(left, sizes), second.array(right, wanted), tuple(notes)
        )

    def only_where(
        self, reader: ClaimReader, condition: tuple[str, ...], left: Term, right: Term
    ) -> Term:
        """Let the left side stand for the right wherever a condition fails."""
        *letters, sign = condition
        at, build = self.right, reader.build(self.right)
        pair = [at.becomes("name", text=letter) for letter in letters]
        signs = (sign, "==" if sign == "!=" else "!=")
        masks = [reader.term(at.becomes(each, *pair)) for each in signs]
        try:
            parts = list(map(build.times, masks, (right, left)))
            return build.entrywise(partial(at.becomes, "+"), parts)
        except ShapeError as error:
            raise reader.formula.error(str(error), at) from None

    def fitted(self, reader: ClaimReader, left: Term, right: Term) -> Term:
        """Prefer a reading of the left side's shape."""
        axes, build = left.axes, reader.build(self.right)
        found = self.glossary.derivatives.get(left.parts[0].tree.text)
        is_jacobian = found and found.of and len(found.of.axes) == 1
        if is_jacobian and len(axes) == 2 > len(right.axes) and axes[0] == axes[1]:
            # For a step that goes entry by entry, people give the diagonal.
            reader.choices.pay(UNWANTED // 2 * (1 if right.axes else 2))
            try:
                return build.times(right, plain(build.sized("eye", axes[0]), axes))
            except ShapeError:
                return right
        if right.axes != axes:
            reader.choices.pay(UNWANTED * (1 + (right.axes != axes[::-1])))
        return right

    def check_rows(self, is_mean: bool | None, reader: ClaimReader) -> None:
        is_total = "total" in reader.names.habits
        if is_mean is not None and is_mean == is_total:
            kinds = ["a mean", "a sum"][:: -1 if is_total else 1]
            raise self.sides.right.error(
                f"the loss is {kinds[0]} over rows, and this is {kinds[1]}; write "
                "both the same way, or leave out Σ and state one row's term",
                self.right,
            )

    def condition(self, reader: ClaimReader) -> tuple[str, str, str] | None:
        """Find the claim's own condition, or that of a sum in the spec, as j ≠ y."""
        if self.sides.condition:
            a, b, _ = self.sides.condition
            if a == b or not {a, b} & set(reader.bound):
                message = "a condition must be on an index of the left side"
                raise self.sides.right.error(message, self.right)
            return self.sides.condition
        compares = any(
            node.kind in ("==", "!=") or node.text in ("δ", "delta")
            for node in self.right.walk()
        )
        for habit in sorted(reader.names.habits):
            index, _, label = habit.partition("≠")
            if label in reader.names.labels and index in reader.bound and not compares:
                return index, label, "!="
        return None
