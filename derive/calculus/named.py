"""Derivatives in the spec's own terms, with `yhat` and the named steps kept.

These are what a proof compares and an explanation shows. They come from the same
sweeps as the code, which only cuts its stages in other places.
"""

from collections.abc import Iterable

from derive.calculus.program import Program, Stage
from derive.calculus.sweeps import Sweeps
from derive.language import Problem
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Shape, Value, standing_for


def gradient(problem: Problem, expr: Expr, by: Quantity) -> Expr:
    """Differentiate a number, such as the error's symbol, by a variable or a step.

    The result broadcasts to the shape of `by`. It is not simplified. A symmetric
    matrix moves only in symmetric directions, so the gradient by one is symmetric.
    """
    program, output = _program(problem, expr, ())
    slope = Sweeps(program).backward(output, [by])[by]
    if by.symmetric:
        slope = op.symmetric_part(Value(slope, by.axes))
    return _written_out(slope, program, (step.symbol for step in problem.steps))


def directional(
    problem: Problem, expr: Expr, axes: Shape, by: Quantity, direction: Expr
) -> Expr:
    """Differentiate an expression of shape `axes` as `by` moves in a direction."""
    program, output = _program(problem, expr, axes)
    [move] = Sweeps(program).forward([output], {by: direction})
    return _written_out(move, program, (step.symbol for step in problem.steps))


def _program(problem: Problem, expr: Expr, axes: Shape) -> tuple[Program, Quantity]:
    program = Program(problem)
    for step in problem.steps:
        program.fresh(step.symbol.name)
    for step in problem.steps:
        program.add(Stage(step.symbol, program.cut(step.expr)))
    output = standing_for(expr, program.fresh("output"), axes)
    return program, program.add(Stage(output, program.cut(expr)))


def _written_out(expr: Expr, program: Program, kept: Iterable[Quantity]) -> Expr:
    values: dict[Quantity, Expr] = {}
    for stage in program.needed([expr], kept):
        values[stage.symbol] = stage.expr.xreplace(values)
    return expr.xreplace(values)
