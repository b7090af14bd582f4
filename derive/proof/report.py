"""What `verify` says about a problem's claims and derivatives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.errors import InputError
from derive.language import Problem
from derive.language.quantities import has_rows
from derive.language.spec import expect
from derive.notation import Notation, derivative_label, with_predictors_named
from derive.proof.claims import Claim, read_claim, sides_of
from derive.proof.compound import read_claims
from derive.proof.derivatives import slope
from derive.proof.example import Example, examples
from derive.proof.example_claims import decide_example, stated
from derive.proof.example_report import sections
from derive.proof.verdicts import Outcome, decide

_ABOUT_EXAMPLE = re.compile(
    r"(\\frac\s*\{\s*)?(d|∂|\\partial)?\s*J\b"
    r"|(argmin|min|stationary|oscillates|diverges) |[^/]*\[(\d+|k)\]"
)


@dataclass(frozen=True)
class Verdict:
    """A claim as it was typed, what became of it, and why, in one or more lines.

    Attributes:
        reading: The claim as it was understood, unless it is about an example.
        asked: It was given beside the spec, and not in it.
    """

    model: str
    claim: str
    verdict: Outcome
    detail: str
    reading: str = ""
    asked: bool = False


def judge(problem: Problem, extra: Sequence[str] = ()) -> list[Verdict]:
    """Judge the spec's claims, then the extra ones, then those of its example."""
    named, runs = with_predictors_named(problem), examples(problem)

    def verdict(left: str, right: object, where: str, run: Example | None) -> Verdict:
        typed = f"{left} = {right}".replace("= ≈", "≈").replace("= ~", "≈")
        if run is None and runs and _is_about_example(named, left, right):
            run = runs[0]
        if run:
            outcome, lines = decide_example(run, left, right, where)
            return Verdict(problem.name, typed, outcome, "\n".join(lines))
        claims = read_claims(named, left, right, where)
        text = Notation(named).text
        reading = "; ".join(f"{c.label} = {text(c.formula.tree)}" for c in claims)
        outcome, lines = _decide_all(claims)
        lines += glossary(problem, named, [reading, *lines])
        return Verdict(problem.name, typed, outcome, "\n".join(lines), reading)

    verdicts = [
        verdict(left, right, f'claims."{left}"', None)
        for left, right in problem.spec.table.get("claims", {}).items()
    ]
    for text in extra:
        left, right = sides_of(text)
        found = verdict(left, right, f'the claim "{left}"', None)
        verdicts.append(replace(found, claim=text.strip(), asked=True))
    for run in runs:
        where = f"{run.where}.claims"
        claims = expect(run.table.get("claims", {}), dict, where, "a table")
        verdicts += [
            verdict(left, right, f'{where}."{left}"', run)
            for left, right in claims.items()
        ]
    return verdicts


def _decide_all(claims: Sequence[Claim]) -> tuple[Outcome, list[str]]:
    """Give the worst verdict on the parts of a claim, with the reasons for it."""
    decided = [(claim, *decide(claim)) for claim in claims]
    outcomes: list[Outcome] = ["refuted", "unproved", "proved"]
    worst = min((outcome for _, outcome, _ in decided), key=outcomes.index)
    lines = []
    for number, (claim, outcome, said) in enumerate(decided, 1):
        if outcome == worst:
            is_one_of_many = len(claims) > 1 and worst != "proved"
            lines += [f"Part {number} of {len(claims)} is {worst}."] * is_one_of_many
            lines += [*said, *claim.reading_notes]
    return worst, list(dict.fromkeys(lines))


def _is_about_example(problem: Problem, left: str, right: object) -> bool:
    """Tell dJ/dθ of the example's rows from one row's, which names data such as x."""
    if not _ABOUT_EXAMPLE.match(left):
        return False
    try:
        return not has_rows(problem.inline(read_claim(problem, left, right, "").right))
    except InputError:
        return True


def readings(problem: Problem) -> list[str]:
    """State each formula of the spec as it was understood."""
    text = Notation(problem).text
    steps = (s for s in problem.steps if not (problem.bare and s is problem.yhat))
    lines = [f"{text(step.symbol)} = {text(step.formula.tree)}" for step in steps]
    return [*lines, *problem.remarks]


def derived(problem: Problem) -> list[str]:
    """State the gradient by each parameter, and then the results of the example."""
    named = with_predictors_named(problem)
    text = Notation(named).text
    lines = [
        f"{derivative_label('E', [each.name])} = {text(slope(named, each.symbol))}"
        for each in named.parameters
    ]
    lines += glossary(problem, named, lines)
    for example in examples(problem):
        for sentence, results in sections(example):
            lines.append(sentence + (":" if results else "."))
            lines += [f"  {stated(example, result)}" for result in results]
    return lines


def glossary(problem: Problem, named: Problem, lines: list[str]) -> list[str]:
    """Define the predictors that the lines mention and the spec does not name."""
    words = set(re.findall(r"[A-Za-z0-9_]+", " ".join(lines)))
    return [
        f"Here {step.symbol.name} = {Notation(named).text(step.formula.tree)}."
        for step in named.steps[:-1]
        if step.symbol.name in words - set(problem.symbols)
    ]
