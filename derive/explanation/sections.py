"""The parts of an explanation around the chain rule."""

import re
from collections.abc import Iterator

from derive.calculus import Derivation
from derive.explanation.document import Block, Equation, Heading, Maths
from derive.explanation.writer import Writer, slope_symbol
from derive.language import Problem
from derive.language import functions as f
from derive.language.declarations import Variable
from derive.language.quantities import Expr, Quantity, quantities, subexpressions
from derive.notation import size
from derive.notation.trees import number
from derive.proof.derivatives import LEARNING_RATE, slope, update_rule
from derive.proof.example import Result, examples
from derive.proof.example_claims import readings
from derive.proof.example_report import sections

_SIZE = 90  # Of the largest stable form that is shown.


def model(writer: Writer) -> Iterator[Block]:
    problem = writer.problem
    if description := problem.spec.table.get("description"):
        yield writer.sentence(description)
    yield Heading("The model")
    yield writer.sentence(
        *_introduced("One row of data has ", problem.data),
        *_introduced(" The parameters are ", problem.parameters),
        *_introduced(" The constants are ", problem.constants),
        " The prediction is ",
        problem.yhat.symbol,
        ".",
    )
    for step in problem.steps[:-1]:
        yield writer.equation(step.symbol, step.formula.tree)
    u = Quantity("u")
    parts = (part for step in problem.steps for part in subexpressions(step.expr))
    for function in dict.fromkeys(part.func for part in parts):
        if function in (f.sigmoid, f.softplus):
            yield writer.equation(function(u), function.entry.definition(u))
    yield Heading("The error")
    error = problem.error.symbol
    yield writer.sentence(
        "The error of one row is ", error, ", and the loss is its mean over the rows."
    )
    yield writer.equation(error, problem.error.formula.tree)


def _introduced(opening: str, variables: tuple[Variable, ...]) -> list[object]:
    parts: list[object] = []
    for i, each in enumerate(variables):
        joint = opening if not i else " and " if i == len(variables) - 1 else ", "
        axes = " by ".join(map(str, each.symbol.axes))
        note = f"{each.value:g} by default" if each.symbol.role == "constant" else axes
        kind = ("", "a vector over ", "a matrix, ")[len(each.symbol.axes)]
        parts += [joint, each.symbol, f" ({kind}{note})" if note else ""]
    return [*parts, "."] if parts else []


def result(writer: Writer) -> Iterator[Block]:
    problem = writer.problem
    parameters = [each.symbol for each in problem.parameters]
    yield Heading("The gradient")
    for symbol in parameters:
        yield writer.equation(slope_symbol("E", symbol.name), slope(problem, symbol))
    yield writer.sentence("The gradient of the loss is the mean of this over the rows.")
    yield Heading("The update rule")
    yield writer.sentence(
        "Gradient descent moves each parameter against its derivative, at the rate ",
        LEARNING_RATE,
        ". For one row:",
    )
    for symbol in parameters:
        yield writer.equation(symbol, update_rule(problem, symbol), sign="←")


def stable_forms(writer: Writer, derivation: Derivation) -> Iterator[Block]:
    yield Heading("What the code computes")
    if not derivation.stable_forms:
        yield writer.sentence("The code computes these formulas as they stand.")
        return
    yield writer.sentence(
        "In floating point, some of these formulas overflow or lose their digits. The "
        "code computes forms that are equal to them in exact arithmetic. A comparison "
        "counts as 1 if it holds and 0 if not."
    )
    stages = {each.symbol: each.expr for each in derivation.kernels["sums"].stages}
    stages |= derivation.predictors
    stated = {step.symbol.name: step.inlined for step in writer.problem.steps}

    def defined(*formulas: Expr) -> Iterator[Block]:
        """Say what the code's own names in some formulas stand for."""
        for symbol in dict.fromkeys(q for each in formulas for q in quantities(each)):
            expr = stages.pop(symbol, None)
            if expr is not None and expr != stated.get(symbol.name):
                yield from defined(expr)
                yield writer.equation(symbol, expr)

    for form in derivation.stable_forms:
        first = re.fullmatch("d([^2].*?)_d(.+)", form.name)
        left = slope_symbol(first[1], first[2]) if first else Quantity(form.name)
        sides = [side for side in (form.before, form.after) if size(side) <= _SIZE]
        if len(sides) == 2:
            yield from defined(*sides)
            yield writer.equation(left, *sides)
            yield writer.sentence(" ".join(form.reasons))
        else:
            yield writer.sentence("For ", left, f": {' '.join(form.reasons)}")


def example(writer: Writer, problem: Problem) -> Iterator[Block]:
    for i, run in enumerate(examples(problem)):
        yield Heading("A variant of the example" if i else "An exact example")
        for sentence, results in sections(run):
            yield writer.sentence(sentence + (":" if results else "."))
            yield from (_stated(writer, each) for each in results)


def _stated(writer: Writer, found: Result) -> Equation:
    value, decimals, exact = readings(found)
    sides = [] if value is None else [("=", writer.maths(value))]
    if decimals:
        sides.append(("=" if exact else "≈", writer.maths(number(decimals))))
    return Equation(Maths(found.label, (_label(writer, found.label),)), tuple(sides))


def _label(writer: Writer, label: str) -> str:
    name = writer.latex.name
    if step := re.fullmatch(r"(.+)\[(.+)\]", label):
        return f"{{{name(step[1])}}}^{{({step[2]})}}"
    head, bracket, values = label.partition("(")
    if derivative := re.fullmatch("d(.)/d(.+)", head):
        return name(f"∂{derivative[1]}/∂{derivative[2]}") + bracket + values
    first, _, second = head.partition(" ")
    if second in ("above", "from"):
        return rf"\text{{{head}}}"
    return rf"\text{{{first} }} {name(second)}" if second else label
