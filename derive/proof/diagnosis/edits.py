"""Say what the slip in a refuted claim is.

A candidate is a variant of the true derivation, or an edit of one side. Numbers in
high precision pick out the one that makes the sides equal, and a proof confirms it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, combinations, islice

import sympy

from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, quantities
from derive.notation import Notation, derivative_label, size, tidy
from derive.proof.claims import Claim
from derive.proof.derivatives import LEARNING_RATE
from derive.proof.diagnosis.variants import variants
from derive.proof.diagnosis.wording import off_by, simple_fraction
from derive.proof.numbers import Numbers, close
from derive.proof.points import Points
from derive.proof.prover import prove
from derive.proof.search import places

Put = Callable[[Expr], Expr]
Site = tuple[Expr, Put]  # A part, and how to put another there.
_SITES, _FACTORS, _SIZE = 40, 7, 150


def diagnose(claim: Claim) -> str | None:
    if claim.right == 0 or size(claim.truth) + size(claim.right) > 4 * _SIZE:
        return None
    if claim.update:
        return _of_update(claim)
    labels = {label: _Comparison(_fixing(claim, *label)) for label in _labels(claim)}
    holding = [
        f"{value:g}"
        for (_, value), case in labels.items()
        if case.equal(claim.right) and not case.equal(sympy.S.Zero)
    ]
    slips = chain(
        _Comparison(claim).slips(),
        (
            f"Even for y = {value:g} alone: {slip[0].lower()}{slip[1:]}"
            for (_, value), case in labels.items()
            if not holding
            for slip in case.whole_slips()
        ),
    )
    found = [*islice(slips, 1), *_defaults(claim), *_symmetries(claim)]
    if len(holding) > 1 and not claim.problem.symbols["y"].values:
        found.append("It holds if y is 0 or 1; to assume so, declare values = [0, 1].")
    elif holding:
        found.append(f"It holds when y is {' or '.join(holding)}, not for every y.")
    return " ".join(found)


def _of_update(claim: Claim) -> str | None:
    """Diagnose the derivative that an update rule implies."""
    has_rate = LEARNING_RATE in quantities(claim.right)
    start, rate = claim.by[0], LEARNING_RATE if has_rate else 1
    truth = tidy(claim.problem, (start - claim.truth) / LEARNING_RATE)
    right = tidy(claim.problem, (start - claim.right) / rate)
    implied = replace(claim, truth=truth, right=right, update=False)
    if not has_rate:
        return "It leaves out learning_rate." if prove(implied) else None
    label, slip = derivative_label("E", [start.name]), diagnose(implied)
    taken = Notation(claim.problem).text(right)
    return slip and f"It steps as if {label} were {taken}. {slip}"


def _fixing(claim: Claim, symbol: Quantity, value: float) -> Claim:
    return replace(claim, given={**claim.given, symbol: sympy.Rational(repr(value))})


def _labels(claim: Claim) -> list[tuple[Quantity, float]]:
    """List the values of y for which a formula may have been worked out alone."""
    y = claim.problem.symbols.get("y")
    if y is None or y.role != "data" or y.axes or y in claim.by:
        return []
    return [(y, v) for v in (y.values[:3] or (1, 0)) if y.low <= v <= y.high]


def _defaults(claim: Claim) -> Iterator[str]:
    for each in claim.problem.constants[:_FACTORS]:
        if _Comparison(_fixing(claim, each.symbol, each.value)).equal(claim.right):
            yield (
                f"It holds for the default {each.name} = {each.value:g}, but a caller "
                "may give another."
            )


def _symmetries(claim: Claim) -> Iterator[str]:
    for symbol in (each.symbol for each in claim.problem.variables):
        if len(symbol.axes) == 2 and symbol.axes[0] == symbol.axes[1]:
            even = {symbol: symbol + op.transpose.over(symbol.axes)(symbol)}
            truth, right = (
                claim.problem.inline(side).xreplace(even)
                for side in (claim.truth, claim.right)
            )
            if _Comparison(replace(claim, truth=truth, right=right)).equal(right):
                yield f"It holds if {symbol.name} is symmetric, but it need not be."


class _Comparison:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.problem = claim, claim.problem
        self.truth, self.right = tidy(self.problem, claim.truth), claim.right
        self.text = Notation(self.problem).text
        samples = (
            (numbers, place)
            for point in Points(claim).general(8)
            for numbers in [Numbers(claim.definitions, point)]
            for place in places(point, claim.axes)[-2:]
            if None
            not in (numbers.at(self.truth, place), numbers.at(self.right, place))
        )
        self.samples = list(islice(samples, 6))

    def equal(self, a: Expr, b: Expr = None) -> bool:
        """Say whether `a` is proved to be `b`, which is the truth unless given."""
        b = self.truth if b is None else b
        agree = all(close(n.at(a, place), n.at(b, place)) for n, place in self.samples)
        return agree and prove(replace(self.claim, truth=b, right=a)) is not None

    def scale(self, put: Put, part: Expr, target: Expr, rest: Expr = 0) -> Expr:
        """Find the number c, if any, for which put(rest + c·part) is the target."""
        none, one = put(rest + 0 * part), put(rest + part)
        for numbers, place in self.samples:
            a, b, goal = (numbers.at(e, place) for e in (none, one, target))
            if None not in (a, b, goal) and not close(a, b):
                ratio = (goal - a) / (b - a)
                c = simple_fraction(ratio)
                if not close(ratio * c.denominator, c.numerator):
                    return None
                c = sympy.Rational(c)
                return c if self.equal(put(rest + c * part), target) else None
        return None

    def whole_slips(self) -> Iterator[str]:
        if (c := self.scale(_whole, self.right, self.truth)) not in (None, 0, 1):
            yield f"{off_by(c).capitalize()}."
        yield from self._variants(usual=True)

    def slips(self) -> Iterator[str]:
        yield from self.whole_slips()
        yield from self._terms()
        yield from self._variants(usual=False)
        yield from self._factors(self.truth, self.right, "It lacks the factor {}")
        yield from self._factors(self.right, self.truth, "It has an extra factor {}")
        yield from self._remainders()

    def _variants(self, *, usual: bool) -> Iterator[str]:
        """Look for a slip in the derivation that leads to the claim."""
        claim = self.claim
        if claim.of is None or len(claim.by) != 1:
            return
        for variant in variants(self.problem, claim.of, claim.by[0]):
            if variant.usual != usual:
                continue
            c = self.scale(_whole, self.right, variant.expr)
            if c == 1:
                yield f"{variant.message}."
            elif c and variant.scalable:
                yield f"{variant.message}; and {off_by(c)}."

    def _terms(self) -> Iterator[str]:
        for part, put in _sites(self.right):
            for term in part.args if part.is_Add else ():
                c = self.scale(put, term, self.truth, part - term)
                if c == 0:
                    yield f"The term {self.text(term)} does not belong."
                elif c not in (None, 1):
                    yield (
                        f"The term {self.text(term)} should be {self.text(c * term)}: "
                        f"{off_by(c)} in this term only."
                    )
        for term in self.truth.args[:_FACTORS] if self.truth.is_Add else ():
            if self.equal(self.right + term):
                yield f"It lacks the term {self.text(term)}."

    def _factors(self, full: Expr, short: Expr, message: str) -> Iterator[str]:
        """Look for factors of `full` whose removal leaves a multiple of `short`."""
        for part, put in _sites(full):
            factors = part.as_coeff_mul()[1] if part.is_Mul else ()
            for count in range(1, min(len(factors), _FACTORS) + 1)[:3]:
                for chosen in combinations(factors[:_FACTORS], count):
                    rest = part / sympy.Mul(*chosen)
                    c = self.scale(put, rest, short)
                    if c and 2 * size(rest) >= size(part / rest) - 2:
                        place = "" if part == full else f" in {self.text(part)}"
                        yield message.format(self.text(part / (c * rest))) + f"{place}."

    def _remainders(self) -> Iterator[str]:
        """Look for one missing or wrong term, or a factor that neither side shows."""
        gap = tidy(self.problem, self.truth - self.right)
        ratio = tidy(self.problem, self.truth / self.right) if self.right != 0 else gap
        found = [(ratio, "It is off by a factor: multiply it by {}.")] * (
            self.right != 0
        )
        found.append((gap, "It lacks the term {}."))
        for term in self.right.args[:_FACTORS] if self.right.is_Add else ():
            better = tidy(self.problem, gap + term)
            found.append((better, f"The term {self.text(term)} should be {{}}."))
        for factor in self.right.args[:_FACTORS] if self.right.is_Mul else ():
            better = tidy(self.problem, ratio * factor)
            if not (factor.is_Number or better.has(factor)):
                found.append(
                    (better, f"The factor {self.text(factor)} should be {{}}.")
                )
        part, message = min(found, key=lambda item: size(item[0]))
        if (
            self.samples
            and 3 * size(part) <= 2 * size(self.truth)
            and part not in (0, 1)
        ):
            yield message.replace("{}", self.text(part))


def _whole(new: Expr) -> Expr:
    return new


def _sites(expr: Expr) -> list[Site]:
    """List the parts in which an expression is linear or nearly so, outermost first."""
    sites: list[Site] = [(expr, _whole)]
    for part, put in sites:
        if len(sites) < _SITES and size(expr) <= _SIZE and not part.is_Pow:
            sites += [(arg, _putter(part, i, put)) for i, arg in enumerate(part.args)]
    return sites


def _putter(parent: Expr, i: int, put: Put) -> Put:
    return lambda new: put(parent.func(*parent.args[:i], new, *parent.args[i + 1 :]))
