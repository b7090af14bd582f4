"""The parts of an explanation around the chain rule."""

import re
from collections.abc import Iterator

from derive.explanation.definitions import definitions, written_out
from derive.explanation.document import Block, Equation, Heading, Maths
from derive.explanation.writer import Writer, slope_symbol
from derive.language import Problem
from derive.language.declarations import Variable
from derive.notation.trees import number
from derive.proof.derivatives import LEARNING_RATE, slope, update_rule
from derive.proof.example import Result, examples
from derive.proof.example_claims import readings
from derive.proof.example_report import sections


def model(writer: Writer, known: set[object]) -> Iterator[Block]:
    problem = writer.problem
    if description := problem.spec.table.get("description"):
        yield writer.sentence(description)
    yield Heading("The model")
    axes = {axis for each in problem.variables for axis in each.symbol.axes}
    constants = tuple(each for each in problem.constants if each.name not in axes)
    introduced = [
        *_introduced("One row of data has ", "One row of data has ", problem.data),
        *_introduced(" The parameter is ", " The parameters are ", problem.parameters),
        *_introduced(" The constant is ", " The constants are ", constants),
        *[" The prediction is ", problem.yhat.symbol, "."] * (not problem.bare),
    ]
    yield writer.sentence(str(introduced[0]).lstrip(), *introduced[1:])
    steps = [s for s in problem.steps[:-1] if not (problem.bare and s is problem.yhat)]
    for step in steps:
        opened = written_out(step.expr)
        sides = [step.formula.tree, *[opened] * (opened != step.expr)]
        yield writer.equation(step.symbol, *sides)
    yield from definitions(writer, (step.expr for step in problem.steps), known)
    yield Heading("The error")
    error = problem.error.symbol
    if problem.data:
        yield writer.sentence(
            "The error of one row is ", error, "; the loss is its mean over the rows."
        )
    yield writer.equation(error, problem.error.formula.tree)


def _introduced(one: str, many: str, variables: tuple[Variable, ...]) -> list[object]:
    parts: list[object] = []
    opening = one if len(variables) == 1 else many
    for i, each in enumerate(variables):
        joint = opening if not i else " and " if i == len(variables) - 1 else ", "
        note = _described(each)
        parts += [joint, each.symbol, f" ({note})" if note else ""]
    return [*parts, "."] if parts else []


def _described(variable: Variable) -> str:
    axes = variable.symbol.axes
    if variable.symbol.role == "constant":
        return f"{variable.value:g} by default"
    if variable.one_hot:
        return f"one-hot over {axes[0]}: 1 at the row's label, and 0 elsewhere"
    kind = ("", "a vector over ", "a matrix, ")[len(axes)]
    return kind + " by ".join(map(str, axes))


def result(writer: Writer) -> Iterator[Block]:
    problem = writer.problem
    parameters = [each.symbol for each in problem.parameters]
    yield Heading("The gradient")
    for symbol in parameters:
        yield writer.equation(slope_symbol("E", symbol.name), slope(problem, symbol))
    if problem.data:
        yield writer.sentence("The gradient of the loss is their mean over the rows.")
    yield Heading("The update rule")
    yield writer.sentence(
        "Gradient descent moves each parameter against its derivative, at the rate ",
        LEARNING_RATE,
        ". For one row:" if problem.data else ":",
    )
    for symbol in parameters:
        yield writer.equation(symbol, update_rule(problem, symbol), sign="←")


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
