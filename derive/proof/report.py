"""What `verify` says about a problem's claims and derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass

from derive.calculus import named
from derive.language import Problem
from derive.notation import Notation, derivative_label, tidy, with_predictors_named
from derive.proof.claims import read_claim, sides_of
from derive.proof.verdicts import Outcome, decide


@dataclass(frozen=True)
class Verdict:
    """A claim as it was typed, what became of it, and why, in one or more lines."""

    model: str
    claim: str
    verdict: Outcome
    detail: str


def judge(problem: Problem, extra: Sequence[str] = ()) -> list[Verdict]:
    """Judge the spec's claims, then the extra ones, then those of its example."""
    problem = with_predictors_named(problem)
    claims = problem.spec.table.get("claims", {})
    typed = [(left, right, f'claims."{left}"') for left, right in claims.items()]
    typed += [(*sides, f'the claim "{sides[0]}"') for sides in map(sides_of, extra)]
    verdicts = []
    for left, right, where in typed:
        outcome, lines = decide(read_claim(problem, left, right, where))
        detail = "\n".join(lines)
        verdicts.append(Verdict(problem.name, f"{left} = {right}", outcome, detail))
    return verdicts


def derived(problem: Problem) -> list[str]:
    """State the gradient by each parameter, and then the results of the example."""
    problem = with_predictors_named(problem)
    notation, lines = Notation(problem), []
    for each in problem.parameters:
        slope = tidy(
            problem, named.gradient(problem, problem.error.symbol, each.symbol)
        )
        lines.append(f"{derivative_label('E', [each.name])} = {notation.text(slope)}")
    return lines
