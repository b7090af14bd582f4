"""The cases that a proof splits into: a sign for each kink, a value for each label."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf, prod
from typing import TypeVar

from derive.language.quantities import Expr, Quantity
from derive.proof import polynomials as p
from derive.proof.indices import delta, in_order
from derive.proof.polynomials import Factor, Generator, Index, Number
from derive.proof.ratios import Field, Ratio
from derive.proof.signs import possible_signs

T = TypeVar("T")
Question = Factor | Generator  # The sign of a factor, or a variable's or a δ's value.
Choices = Mapping[Question, Number]
_CASE_WORK = 600  # So a proof has 500 cases at most.


class Split(Exception):
    """The answer depends on a question that this case leaves open."""

    def __init__(self, question: Question, answers: tuple[Number, ...]) -> None:
        self.question, self.answers = question, answers


class Impossible(Exception):
    """The choices of this case contradict each other."""


def exact(value: float) -> Number | float:
    """Read a declared number as the decimal that was typed."""
    return value if abs(value) == inf else Fraction(repr(value))


def parts_of(question: Question) -> list[Generator]:
    return [question] if isinstance(question, Generator) else p.generators(question)


def mentions(question: Question, index: Index) -> bool:
    return any(index in part.free for part in parts_of(question))


@dataclass
class Setting:
    """What all the cases of a proof share, and what they have assumed so far.

    Attributes:
        moving: The variables that the derivative may be taken by. Where a kink of the
            model moves with them, there may be no derivative on the kink itself.
        positive: Constants that are taken to be positive, as their defaults are.
        sizes: Constants that are the length of an axis.
        discrete: Split on the values of the variables that have few, and on whether
            two indices are equal.
        splits_kinks: Take each side of a kink in turn. If not, its sign is an unknown,
            which sees fewer identities but copes with many kinks.
        in_model: The model is being read, so a kink that is met is the model's own.
        kinks: The factors that are assumed not to be 0, with the kink behind each.
        ranges, values: The variables whose range, or list of values, was used.
        invertible: The matrices that are assumed to have an inverse.
        indexed: Two indices have been compared.
        partial: A case was left out because a side is not defined in it.
    """

    moving: frozenset[Quantity] = frozenset()
    one_hot: frozenset[Quantity] = frozenset()
    positive: frozenset[Quantity] = frozenset()
    sizes: frozenset[str] = frozenset()
    discrete: bool = False
    splits_kinks: bool = True
    in_model: bool = False
    kinks: dict[Factor, Expr] = field(default_factory=dict)
    ranges: set[Quantity] = field(default_factory=set)
    values: set[Quantity] = field(default_factory=set)
    invertible: dict[Hashable, Expr] = field(default_factory=dict)
    indexed: bool = False
    partial: bool = False
    algebra: Field = field(default_factory=Field)


class Case:
    """Answers questions from the choices made so far, or asks for a split.

    Attributes:
        thin: It holds on no open set: it has a tie, or an exponent that must be whole.
    """

    def __init__(self, setting: Setting, choices: Choices) -> None:
        self.setting, self.choices, self.field = setting, choices, setting.algebra
        self.signs = {q: int(a) for q, a in choices.items() if isinstance(q, tuple)}
        self.thin = 0 in self.signs.values()
        pairs = (
            in_order(q.free)
            for q, equal in choices.items()
            if isinstance(q, Generator) and q.kind == "delta" and equal
        )
        self._same = {second: first for first, second in pairs}

    def index(self, index: Index) -> Index:
        """Return the first of the indices that this case makes equal to one."""
        return self.index(self._same[index]) if index in self._same else index

    def delta(self, i: Index, j: Index) -> Ratio:
        value = delta(self.field, self.index(i), self.index(j))
        for question in value.generators:
            self.setting.indexed = True
            if question in self.choices:
                return self.field.number(self.choices[question])
            if self.setting.discrete:
                raise Split(question, (1, 0))
        return value

    def possible(self, poly: p.Poly) -> tuple[int, ...]:
        self.field.spend(10 * (len(poly) + len(self.signs)))
        signs = possible_signs(poly, self.signs)
        if len(signs) < 3 or self.signs:
            for generator in p.generators(poly):
                if generator.kind == "variable":
                    self.setting.ranges |= generator.symbols
        return signs

    def sign(self, value: Ratio, kink: Expr = None) -> int:
        """Return the sign of a value, which may be that on which a kink turns."""
        if not value:
            return 0
        if not value.bottom and len(signs := self.possible(value.top)) == 1:
            return signs[0]
        content, factors = value.factors()
        return (1 if content > 0 else -1) * prod(
            self.factor_sign(factor, kink, nonzero=power < 0) ** (1 if power % 2 else 2)
            for factor, power in factors
        )

    def factor_sign(self, factor: Factor, kink: Expr = None, *, nonzero: bool) -> int:
        if factor in self.signs:
            return self.signs[factor]
        if (exponent := self._exponent_behind(factor)) is not None:
            return self.sign(exponent, kink)
        answers, setting = self.possible(dict(factor)), self.setting
        moves = any(g.symbols & setting.moving for g in p.generators(factor))
        tie = 0 in answers and len(answers) > 1 and not nonzero
        if tie and moves and setting.in_model and kink is not None:
            setting.kinks.setdefault(factor, kink)
        if nonzero or factor in setting.kinks:
            answers = tuple(answer for answer in answers if answer)
        if not answers:
            raise Impossible
        if len(answers) > 1:
            raise Split(factor, answers)
        return answers[0]

    def _exponent_behind(self, factor: Factor) -> Ratio | None:
        """Return a - b for the factor exp(a) - exp(b), which has the same sign."""
        if [c for _, c in factor] != [1, -1]:
            return None
        quotient = p.times(factor[0][0], factor[1][0], -1)
        if any(generator.kind != "exp" for generator, _ in quotient):
            return None
        return sum((g.args[0] * power for g, power in quotient), self.field.number(0))

    def value(self, variable: Generator) -> Ratio:
        """Return a variable's entry, or what this case makes it equal to."""
        symbol = variable.args[0]
        if variable in self.choices:
            return self.field.number(self.choices[variable])
        if symbol.values and self.setting.discrete:
            self.setting.values.add(symbol)
            values = (Fraction(repr(value)) for value in reversed(symbol.values))
            raise Split(variable, tuple(values))
        itself = self.field.power(variable)
        for factor, sign in self.signs.items():
            if sign == 0 and _solved_for(factor) == variable:
                slope = dict(factor)[((variable, 1),)]
                return itself - self.field.of(factor) * (1 / Fraction(slope))
        return itself

    def vanishes(self, value: Ratio) -> bool:
        ties = [factor for factor, sign in self.signs.items() if sign == 0]
        if not value or not ties:
            return not value
        divides = any(p.exact_quotient(value.top, tie) for tie in ties)
        return divides or set(self.possible(value.top)) <= {0}


def _solved_for(factor: Factor) -> Generator | None:
    """Find a variable that stands in a factor once, as a term of its own."""
    for monomial, _ in factor:
        if len(monomial) == 1 and monomial[0][1] == 1:
            variable = monomial[0][0]
            others = (g for m, _ in factor if m != monomial for g, _ in m)
            if variable.kind == "variable" and not any(
                variable.symbols & other.symbols for other in others
            ):
                return variable
    return None


def explore(
    setting: Setting,
    choices: Choices,
    work: Callable[[Case], T],
    ours: Callable[[Question], bool] = lambda question: True,
    path: tuple[tuple[Split, Number], ...] = (),
) -> Iterator[tuple[tuple[tuple[Split, Number], ...], T]]:
    """Do some work in every case that it splits into; yield the path to each result.

    A question that is not `ours` is passed on to the caller.
    """
    try:
        result = work(Case(setting, choices))
    except Impossible:
        return
    except Split as split:
        if not ours(split.question):
            raise
        for answer in split.answers:
            setting.algebra.spend(_CASE_WORK)
            further = {**choices, split.question: answer}
            yield from explore(setting, further, work, ours, (*path, (split, answer)))
    else:
        yield path, result
