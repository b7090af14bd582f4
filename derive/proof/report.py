"""What `verify` says about a problem's claims and derivatives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derive.language import Problem
from derive.language.spec import expect
from derive.notation import Notation, derivative_label, with_predictors_named
from derive.proof.claims import read_claim, sides_of
from derive.proof.derivatives import slope
from derive.proof.example import examples
from derive.proof.example_claims import decide_example, stated
from derive.proof.example_report import sections
from derive.proof.verdicts import Outcome, decide

_ABOUT_EXAMPLE = re.compile(
    r"[d∂]?J\b|(argmin|min|stationary|oscillates|diverges) |.*\["
)


@dataclass(frozen=True)
class Verdict:
    """A claim as it was typed, what became of it, and why, in one or more lines."""

    model: str
    claim: str
    verdict: Outcome
    detail: str


def judge(problem: Problem, extra: Sequence[str] = ()) -> list[Verdict]:
    """Judge the spec's claims, then the extra ones, then those of its example."""
    named, verdicts = with_predictors_named(problem), []

    def record(left: str, right: object, outcome: Outcome, lines: list[str]) -> None:
        claim = f"{left} = {right}".replace("= ≈", "≈").replace("= ~", "≈")
        verdicts.append(Verdict(problem.name, claim, outcome, "\n".join(lines)))

    claims = problem.spec.table.get("claims", {})
    typed = [(left, right, f'claims."{left}"') for left, right in claims.items()]
    typed += [(*sides, f'the claim "{sides[0]}"') for sides in map(sides_of, extra)]
    runs = examples(problem)
    for left, right, where in typed:
        if runs and _ABOUT_EXAMPLE.match(left):
            record(left, right, *decide_example(runs[0], left, right, where))
            continue
        claim = read_claim(named, left, right, where)
        outcome, lines = decide(claim)
        record(left, right, outcome, lines + _glossary(problem, named, lines))
    for example in runs:
        claims = example.table.get("claims", {})
        for left, right in expect(
            claims, dict, f"{example.where}.claims", "a table"
        ).items():
            where = f'{example.where}.claims."{left}"'
            record(left, right, *decide_example(example, left, right, where))
    return verdicts


def derived(problem: Problem) -> list[str]:
    """State the gradient by each parameter, and then the results of the example."""
    named = with_predictors_named(problem)
    text = Notation(named).text
    lines = [
        f"{derivative_label('E', [each.name])} = {text(slope(named, each.symbol))}"
        for each in named.parameters
    ]
    lines += _glossary(problem, named, lines)
    for example in examples(problem):
        for sentence, results in sections(example):
            lines.append(sentence + (":" if results else "."))
            lines += [f"  {stated(example, result)}" for result in results]
    return lines


def _glossary(problem: Problem, named: Problem, lines: list[str]) -> list[str]:
    """Define the predictors that the lines mention and the spec does not name."""
    words = set(re.findall(r"[A-Za-z0-9_]+", " ".join(lines)))
    return [
        f"Here {step.symbol.name} = {Notation(named).text(step.formula.tree)}."
        for step in named.steps[:-1]
        if step.symbol.name in words - set(problem.symbols)
    ]
