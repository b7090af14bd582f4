"""The text of a claim → its two sides."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from derive.errors import InputError
from derive.language import Problem, limits
from derive.language.quantities import Expr, Quantity, Shape
from derive.language.spec import expect
from derive.language.syntax import Formula, normal_name
from derive.notation import derivative_label
from derive.notation.text import shown
from derive.proof.derivatives import LEARNING_RATE, derivative, identity

_FORMS = "dE/dw, dE/dyhat, d2E/dw db, d2E/db2 or next w"
_DERIVATIVE = re.compile(r"[d∂](\^?2)?([^/]+)/\(?([d∂][^()]+)\)?")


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

    @cached_property
    def definitions(self) -> dict[Quantity, Expr]:
        return {**{step.symbol: step.expr for step in self.problem.steps}, **self.given}


def sides_of(text: str) -> tuple[str, str]:
    """Split a claim such as "dE/db = yhat - y"."""
    left, mark, right = text.partition("=")
    if not (mark and left.strip() and right.strip("= ")):
        raise InputError(
            f'the claim {text[:60]!r} needs two sides, as in "dE/db = yhat - y"'
        )
    return left.strip(), right.removeprefix("=").strip()


def formula_of(right: Any, where: str) -> Formula:
    return Formula(where, str(expect(right, str | int | float, where, "a formula")))


def read_claim(problem: Problem, left: str, right: Any, where: str) -> Claim:
    formula = formula_of(right, where)
    if step := re.fullmatch(r"\s*next[\s_]+(\S+)\s*", left):
        parameters = {each.name: each.symbol for each in problem.parameters}
        by = find(step[1], parameters, where)
        of = problem.error.symbol
        truth = by - LEARNING_RATE * derivative(problem, of, (), by)
        value = problem.read(formula, LEARNING_RATE)
        label = f"next {shown(by.name)}"
        sides = truth, value.expr, by.axes, value.axes
        return Claim(problem, label, formula, *sides, of, (by,), True, (LEARNING_RATE,))
    of, names = derivative_parts(problem, left, where)
    truth, axes = of, of.axes
    if len(axes) + sum(len(by.axes) for by in names) > limits.AXES:
        raise InputError(
            f"{where}: this derivative has more than {limits.AXES} axes, so no formula "
            "can state it; make a claim about one that is a number, vector or matrix"
        )
    try:
        for by in names:
            truth, axes = derivative(problem, truth, axes, by), axes + by.axes
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    square = [identity(problem, axes)] if len(axes) == 2 and axes[0] == axes[1] else []
    further = (LEARNING_RATE, *square)
    value = problem.read(formula, *further)
    if square and of.axes and len(value.axes) < 2:
        # For an entrywise step, people give the diagonal: ∂h/∂z = 1 - h².
        formula = Formula(where, f"({formula.text})*{square[0].name}")
        value = problem.read(formula, *further)
    label = derivative_label(of.name, [by.name for by in names])
    sides = truth, value.expr, axes, value.axes
    return Claim(problem, label, formula, *sides, of, names, further=further)


def derivative_parts(
    problem: Problem, left: str, where: str
) -> tuple[Quantity, tuple[Quantity, ...]]:
    """Read ∂E/∂w, d2E/dw db or d²E/db² as what is differentiated, and by what."""
    text = normal_name("".join(left.split())[:200].replace("**", "^"))
    text = re.sub(r"^∇_?\(?(.+?)\)?E$", r"dE/d\1", text)
    match = _DERIVATIVE.fullmatch(text)
    if not match:
        raise InputError(f"{where}: the left side must be like {_FORMS}")
    steps = {step.symbol.name: step.symbol for step in problem.steps}
    aliases = dict.fromkeys(("L", "loss"), problem.error.symbol)
    of, below = find(match[2], aliases | steps, where), match[3][1:]
    if not match[1]:
        return of, (find(below, problem.symbols, where),)
    readings = [
        (below[: m.start()], below[m.end() :]) for m in re.finditer("[d∂]", below)
    ]
    if squared := re.fullmatch(r"(.+?)\^?2", below):
        readings.append((squared[1], squared[1]))
    if not readings:
        raise InputError(f"{where}: a second derivative is like d2E/dw db or d2E/db2")
    pair = max(
        readings, key=lambda r: sum(normal_name(n) in problem.symbols for n in r)
    )
    return of, tuple(find(name, problem.symbols, where) for name in pair)


def find(text: str, known: Mapping[str, Quantity], where: str) -> Quantity:
    name = normal_name(text)
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
        raise InputError(f"{where}: unknown name {name[:60]!r} on the left side; {fix}")
    return known[name]
