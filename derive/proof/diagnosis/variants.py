"""Variants of the true derivation, each of which makes one kind of slip.

A slip replaces a part of a step with a surrogate that has the same value and another
derivative, as a straight-through estimator does. The ordinary chain rule then
carries the slip to the end, as its maker would have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import sympy

from derive.calculus import named
from derive.calculus.partials import partial
from derive.errors import InputError
from derive.language import Problem, Step
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    quantities,
    standing_for,
    subexpressions,
)
from derive.notation import Notation, derivative_label, size, tidy
from derive.proof.derivatives import derivative
from derive.proof.diagnosis.wording import listed
from derive.proof.links import link

_MOST_VARIANTS, _MOST_PAIRED, _SIZE = 80, 6, 150


@dataclass(frozen=True)
class Slip:
    """In one step, `part` is differentiated as if it were `surrogate`.

    Attributes:
        kind: What the slip is, with {} for the `subject` or subjects it is made on.
    """

    step: Step
    part: Expr
    surrogate: Expr
    kind: str
    subject: str


@dataclass(frozen=True)
class Variant:
    """What a derivative comes to after some slips of one kind.

    Attributes:
        message: A sentence without its full stop.
        scalable: It is worth naming even with a constant factor wrong as well.
        usual: People make this slip, so it comes before an edit of one term.
    """

    expr: Expr
    message: str
    scalable: bool
    usual: bool


_DROPPED = "It lacks the chain-rule factor {}"
_TRANSPOSE = "It lacks a transpose on the way back through a product: {}"
_AT_OUTPUT = "It takes a slope at the function's output, not its input: {}"
_AT_INPUT = "It puts the input in a formula for the slope that takes the output: {}"
_UNDERIVED = "It uses a function in place of its derivative: {}"
_DIAGONAL = "It keeps only the diagonal of {}"
_HELD = "It treats {} as constant"


def variants(
    problem: Problem, of: Quantity, by: Quantity, *, square: bool = False
) -> Iterator[Variant]:
    """Yield each variant of the derivative once, those of the fewest slips first.

    With `square`, they are for a point at which all axes have one length.
    """
    maker = _Slips(problem, by, square)
    steps = [s for s in reversed(problem.steps) if size(s.expr) <= _SIZE]
    wrong = [slip for step in steps for slip in maker.wrong_links(step)]
    held = [slip for step in steps for slip in maker.held_parts(step)]
    seen = {sympy.S.Zero, maker.derivative(of, [])}
    # A term left out of the error is better named as a term of the gradient.
    terms = problem.error.expr.args if problem.error.expr.is_Add else ()
    seen |= {maker.derivative(of, [slip]) for slip in held if slip.part in terms}
    for slips in islice(_selections(wrong, held), _MOST_VARIANTS):
        if (expr := maker.derivative(of, slips)) not in seen:
            seen.add(expr)
            kind, subjects = slips[0].kind, dict.fromkeys(s.subject for s in slips)
            message = kind.format(listed(list(subjects)))
            if kind == _HELD:
                verb = "they depend" if len(subjects) > 1 else "it depends"
                message += f", but {verb} on {maker.text(by)}"
            whole = all(isinstance(slip.part, Quantity | Tensor) for slip in slips)
            yield Variant(expr, message, kind != _HELD, kind != _HELD or whole)


def _selections(wrong: list[Slip], held: list[Slip]) -> Iterator[Sequence[Slip]]:
    """Take each slip alone, and then as a habit: in every place that allows it."""
    yield from ([slip] for slip in wrong)
    for kind in dict.fromkeys(slip.kind for slip in wrong):
        by_step = {s.step.symbol: s for s in reversed(wrong) if s.kind == kind}
        yield list(by_step.values())
        yield from combinations(list(by_step.values())[:_MOST_PAIRED], 2)
    statistics = [
        slip
        for slip in held
        if isinstance(slip.part, Quantity | Tensor)
        and len(axes_of(slip.part)) < max(_ranks(slip.step), default=0)
    ]
    yield from ([slip] for slip in statistics)
    yield from combinations(statistics[:_MOST_PAIRED], 2)
    yield from [statistics] * bool(statistics)
    yield from ([slip] for slip in held if slip not in statistics)


def _ranks(step: Step) -> Iterator[int]:
    return (len(symbol.axes) for symbol in quantities(step.expr))


class _Slips:
    """Lists the slips that could be made in differentiating by one symbol."""

    def __init__(self, problem: Problem, by: Quantity, square: bool) -> None:
        self.problem, self.by, self.square = problem, by, square
        self.text = Notation(problem).text
        self._held: dict[Expr, Quantity] = {}
        self._moving = {by}
        for step in problem.steps:
            if self.moves(step.expr):
                self._moving.add(step.symbol)

    def moves(self, expr: Expr) -> bool:
        return not self._moving.isdisjoint(quantities(expr))

    def hold(self, expr: Expr) -> Quantity:
        """Make a symbol that has an expression's value, and no derivative."""
        name = f"_held{len(self._held)}"
        return self._held.setdefault(expr, standing_for(expr, name))

    def released(self, expr: Expr) -> Expr:
        return expr.xreplace({symbol: part for part, symbol in self._held.items()})

    def derivative(self, of: Quantity, slips: Sequence[Slip]) -> Expr:
        """Differentiate with the slips made; 0 if the result has no formula."""
        steps = {step.symbol: step for step in self.problem.steps}
        for slip in slips:
            step = steps[slip.step.symbol]
            expr = step.expr.xreplace({slip.part: slip.surrogate})
            steps[step.symbol] = replace(step, expr=expr)
        problem = replace(self.problem, steps=tuple(steps.values()))
        try:
            return self.released(derivative(problem, of, of.axes, self.by))
        except InputError:
            return sympy.S.Zero

    def held_parts(self, step: Step) -> Iterator[Slip]:
        for part in reversed(subexpressions(step.expr)[:-1]):
            if self.moves(part) and part != self.by:
                yield Slip(step, part, self.hold(part), _HELD, self._named(part))

    def wrong_links(self, step: Step) -> Iterator[Slip]:
        if step is not self.problem.error:
            for source in filter(self.moves, quantities(step.expr)):
                yield from self._of_step(step, source)
        for part in reversed(subexpressions(step.expr)):
            for i in (i for i, arg in enumerate(part.args) if self.moves(arg)):
                if isinstance(part, f.Pointwise) and not isinstance(part, f.where):
                    yield from self._of_function(step, part, i)
                elif isinstance(part, Tensor) and len(part.args) == 2:
                    yield from self._of_product(step, part, i)

    def _of_step(self, step: Step, source: Quantity) -> Iterator[Slip]:
        """Get wrong the link from a name to a step of the same shape."""
        symbol, u = step.symbol, self.hold(source)
        label = derivative_label(symbol.name, [source.name])

        def slip(slope: Expr, kind: str, subject: str) -> Slip:
            surrogate = step.expr.xreplace({source: u}) + self._line(slope, source)
            return Slip(step, step.expr, surrogate, kind, subject)

        if (slope := link(step, source)) is None:
            if (diagonal := self._diagonal(step, source)) is not None:
                mixing = f"each entry of {self.text(symbol)} depends on all of"
                yield slip(
                    diagonal, _DIAGONAL, f"{label}, but {mixing} {self.text(source)}"
                )
            return
        short = tidy(self.problem, slope)
        if short.is_Number:
            return
        right = f"{label} = {self.text(short)}"
        yield slip(sympy.S.One, _DROPPED, right + self._confusion(step, source))
        if source in quantities(slope):
            for kind, wrong in (
                (_AT_OUTPUT, slope.xreplace({source: symbol})),
                (_AT_INPUT, short.xreplace({symbol: source})),
            ):
                yield slip(wrong, kind, f"{right}, not {self.text(wrong)}")
        if quantities(step.expr) == (source,):
            yield slip(symbol, _UNDERIVED, f"{right}, not {self.text(symbol)}")

    def _confusion(self, step: Step, source: Quantity) -> str:
        """Say what leaving out the prediction's own link amounts to."""
        if step.symbol.name != "yhat" or source.role == "data":
            return ""
        value = step.expr
        chance = value == f.sigmoid.entry.definition(source) or (
            isinstance(value, f.Pointwise) and value.entry.range == (0, 1)
        )
        nouns = ("the probability ", "the margin ") if chance else ("", "")
        return (
            f": it takes the derivative by {nouns[0]}ŷ in place of "
            f"{nouns[1]}{self.text(source)}"
        )

    def _of_function(self, step: Step, part: Expr, i: int) -> Iterator[Slip]:
        """Get wrong the slope of a function that has no step of its own."""
        arg, u = part.args[i], self.hold(part.args[i])
        frozen = part.func(*part.args[:i], u, *part.args[i + 1 :])
        slope = partial(frozen, u)
        if slope.is_Number:
            return
        right = self._named(self.released(slope))
        at_output = self.released(slope.xreplace({u: part}))
        for kind, wrong, subject in (
            (_DROPPED, sympy.S.One, f"{right}, the slope of {self._named(part)}"),
            (_AT_OUTPUT, at_output, f"{self._named(at_output)} should be {right}"),
            (_UNDERIVED, part, f"{self._named(part)} should be {right}"),
        ):
            yield Slip(step, part, frozen + self._line(wrong, arg), kind, subject)

    def _of_product(self, step: Step, part: Expr, i: int) -> Iterator[Slip]:
        """Go back through a product without transposing its other, square, operand."""
        arg, other, shape = part.args[i], part.args[1 - i], part.shapes[1 - i]
        if len(shape) != 2 or not (self.square or shape[0] == shape[1]):
            return
        turned = op.transpose.over(shape)(other)

        def product(first: Expr, second: Expr) -> Expr:
            return part.func(*(first, second)[:: -1 if i else 1])

        surrogate = product(self.hold(arg), other) + product(
            arg - self.hold(arg), self.hold(turned)
        )
        subject = f"{self.text(other)} should be {self.text(turned)}"
        yield Slip(step, part, surrogate, _TRANSPOSE, subject)

    def _diagonal(self, step: Step, source: Quantity) -> Expr:
        """Find the diagonal of a Jacobian whose other entries come from sums."""
        if len(source.axes) != 1 or source.axes != step.symbol.axes:
            return None
        g = Quantity("_weights", "constant", source.axes)
        weighted = op.sum.over(source.axes)(g * step.expr)
        bare = replace(self.problem, steps=())
        pulled = named.gradient(bare, weighted, source)
        mixing = [
            part
            for part in subexpressions(pulled)
            if isinstance(part, Tensor) and g in quantities(part)
        ]
        if not mixing or any(part.axes for part in mixing):
            return None
        # Each sum keeps only the term of the entry itself.
        own = {part: g * named.gradient(bare, part, g) for part in mixing}
        return pulled.xreplace(own).xreplace({g: 1})

    def _line(self, slope: Expr, arg: Expr) -> Expr:
        """Return what is 0, and has this slope as `arg` moves."""
        return self.hold(slope) * (arg - self.hold(arg))

    def _named(self, expr: Expr) -> str:
        return self.text(tidy(self.problem, expr))
