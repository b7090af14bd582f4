"""Try each reading of some formulas, and keep the one that their shapes allow.

A reading that fits the shapes has a cost, for what is unusual in it. The cheapest is
taken. If two are cheapest and differ, the formulas are refused, with both shown.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple, TypeVar

from derive.errors import InputError
from derive.language import limits
from derive.language.syntax import Formula, Span

T = TypeVar("T")

# Only the order of these matters, and that a few small ones stay below a large one.
UNUSUAL = 1  # The rarer meaning of a notation, such as |v| for abs(v).
SPREAD = 2  # Books add like to like: a number is seldom added to a vector,
SPREAD_WIDE = 3  # and still more seldom is either spread over a matrix.
LAST_RESORT = 20  # A loose usage, which only the shape of the result can call for.
UNWANTED = 100  # The result is not of the shape that its place needs.


class Option(NamedTuple):
    """One meaning of a notation, and how to write that meaning plainly."""

    cost: int
    plainly: str


class _Choice(NamedTuple):
    formula: Formula
    at: Span
    options: list[Option]
    taken: int


class _Beaten(Exception):  # noqa: N818
    """This reading already costs more than one that is complete."""


@dataclass
class Choices:
    """The choices of one reading. It follows `plan`, and then takes first options."""

    plan: list[int] = field(default_factory=list)
    bound: float = inf
    work: int = 0
    cost: int = 0
    made: list[_Choice] = field(default_factory=list)

    def choose(self, formula: Formula, at: Span, options: Mapping[T, Option]) -> T:
        taken = 0
        if len(options) > 1:
            taken = self.plan[len(self.made)] if self.plan[len(self.made) :] else 0
            self.made.append(_Choice(formula, at, list(options.values()), taken))
        meaning, option = list(options.items())[taken]
        self.pay(option.cost)
        return meaning

    def pay(self, cost: int) -> None:
        self.cost += cost
        if self.cost > self.bound:
            raise _Beaten

    def next_plan(self) -> list[int] | None:
        made = list(self.made)
        while made and made[-1].taken + 1 == len(made[-1].options):
            made.pop()
        plan = [choice.taken for choice in made]
        return [*plan[:-1], plan[-1] + 1] if plan else None


def best_reading(read: Callable[[Choices], T], form: Callable[[T], Hashable]) -> T:
    """Call `read` once for each way to choose; `form` tells two results apart."""
    best: list[tuple[T, Choices]] = []
    errors: list[InputError] = []
    choices = Choices()
    while True:
        try:
            result = read(choices)
            if not best or choices.cost < choices.bound:
                best = [(result, choices)]
            elif form(result) != form(best[0][0]):
                best.append((result, choices))
        except InputError as error:
            errors.append(error)
        except _Beaten:
            pass
        if (plan := choices.next_plan()) is None:
            break
        if choices.work > limits.READING:
            raise choices.made[0].formula.error(
                "there are too many ways to read this; write its products with @ and *",
                choices.made[0].at,
            )
        choices = Choices(plan, best[0][1].cost if best else inf, choices.work)
    if not best:
        raise errors[0]
    if len(best) > 1:
        raise _refusal(best[0][1], best[1][1])
    return best[0][0]


def _refusal(one: Choices, other: Choices) -> InputError:
    pairs = zip(one.made, other.made, strict=False)
    a, b = next((a, b) for a, b in pairs if a.taken != b.taken)
    both = f"{a.options[a.taken].plainly}, or {b.options[b.taken].plainly}"
    return a.formula.error(f"this has two readings; write {both}", a.at)
