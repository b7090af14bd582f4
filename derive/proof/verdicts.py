"""A claim → proved, refuted or unproved, and why."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from typing import Any, Literal, TypeAlias

import mpmath
import sympy

from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, describe, is_active, quantities
from derive.language.syntax import Node
from derive.notation import Notation, tidy
from derive.notation.text import shown
from derive.proof.claims import Claim
from derive.proof.derivatives import LEARNING_RATE, update_rule
from derive.proof.diagnosis import diagnose
from derive.proof.diagnosis.wording import listed
from derive.proof.points import Points
from derive.proof.prover import Proof, always_has_sign, prove
from derive.proof.search import Search, Witness

Outcome: TypeAlias = Literal["proved", "refuted", "unproved"]
_CONDITIONS = {(1,): "> 0", (1, 0): "≥ 0", (1, -1): "≠ 0"}


def decide(claim: Claim) -> tuple[Outcome, list[str]]:
    right_formula = f"{claim.label} = {written(claim)}"
    if claim.right_axes != claim.axes[len(claim.axes) - len(claim.right_axes) :]:
        return "refuted", [_wrong_shape(claim), f"Right: {right_formula}"]
    points, search = Points(claim), Search(claim)
    search.run(points.general(2))
    proof = None if search.counterexample else prove(claim)
    conditions = dict(_conditions(claim, claim.formula.tree)) if proof else {}
    if proof and (proof.partial or set(conditions.values()) - {"≠ 0"}):
        search.run(points.general(10, wide=True), holes=True)
    if not proof or search.counterexample:
        search = _thorough(claim, search.counterexample)
    if witness := search.counterexample:
        # A number may stand for every entry of a vector, but only where that is true.
        shape = claim.right_axes != claim.axes and _wrong_shape(claim)
        said = [shape, _at(claim, witness), f"Right: {right_formula}", diagnose(claim)]
        return "refuted", [line for line in said if line]
    if search.hole:
        return "unproved", [_at(claim, search.hole), f"Derived: {right_formula}"]
    if not proof:
        agreed = (
            f"The two sides agree at {search.agreed} points, but no proof was found."
        )
        return "unproved", [agreed, f"Derived: {right_formula}"]
    assumed = [
        *_assumptions(claim, proof),
        *(f"{a} {b}" for a, b in conditions.items()),
    ]
    if proof.partial and not conditions:
        assumed.append("both sides are defined")
    lines = [f"Assumes that {'; '.join(dict.fromkeys(assumed))}."] if assumed else []
    return "proved", [right_formula + _any_size(claim), *lines]


def written(claim: Claim) -> str:
    """Write the truth in the textbook's terms."""
    notation = Notation(claim.problem)
    if not claim.update:
        return notation.text(tidy(claim.problem, claim.truth))
    return notation.text(update_rule(claim.problem, claim.by[0]))


def _thorough(claim: Claim, known: Witness | None) -> Search:
    """Search from the simplest points on, so that a counterexample is a small one."""
    points, search = Points(claim), Search(claim)
    search.run(points.simple(24))
    if known is None:
        search.run(points.near_kinks())
        search.run(points.general(36, wide=True), holes=True)
    search.counterexample = search.counterexample or known
    return search


def _wrong_shape(claim: Claim) -> str:
    said = (
        f"The claim is {describe(claim.right_axes)}, and {claim.label} is "
        f"{describe(claim.axes)}."
    )
    if claim.right_axes == claim.axes[::-1]:
        turned = op.transpose.over(claim.right_axes)(claim.right)
        if prove(replace(claim, right=turned)):
            return f"{said} It is the transpose of the right formula."
    return said


def _any_size(claim: Claim) -> str:
    axes = (axis for each in claim.problem.variables for axis in each.symbol.axes)
    names = [axis for axis in dict.fromkeys(axes) if isinstance(axis, str)]
    if all(name.endswith("s") for name in names):
        return f", for any number of {listed(names)}" if names else ""
    return f", for any size of {listed(names)}"


def _assumptions(claim: Claim, proof: Proof) -> Iterator[str]:
    for each in claim.problem.variables:
        symbol, name = each.symbol, each.name
        if symbol in proof.values and each.one_hot:
            yield f"{name} is one-hot"
        elif symbol in proof.values:
            yield f"{name} is {listed([f'{v:g}' for v in symbol.values], 'or')}"
        elif symbol in proof.ranges and symbol.role == "constant":
            yield from [f"{name} > 0"] * (each.value > 0)
        elif symbol in proof.ranges:
            yield from [f"{name} ≥ {symbol.low:g}"] * (symbol.low > -inf)
            yield from [f"{name} ≤ {symbol.high:g}"] * (symbol.high < inf)
    for matrix in proof.invertible:
        yield f"{Notation(claim.problem).text(matrix)} has an inverse"
    if proof.kinks:
        kinks = [_equation(Notation(claim.problem), kink) for kink in proof.kinks]
        yield f"the point is away from the kink at {listed(kinks, 'and at')}"


def _equation(notation: Notation, gap: Expr) -> str:
    minus = [term for term in gap.args if term.could_extract_minus_sign()]
    is_difference = gap.is_Add and len(minus) < len(gap.args)
    right = -sympy.Add(*minus) if is_difference else sympy.S.Zero
    sides = sorted((gap + right, right), key=is_active, reverse=True)
    return " = ".join(map(notation.text, sides))


def _conditions(claim: Claim, node: Node) -> Iterator[tuple[str, str]]:
    """List what the formula as typed needs to be defined, beyond the ranges."""
    for arg in node.args[:1] if node.text == "where" else node.args:
        yield from _conditions(claim, arg)
    if not node.args:
        return

    def value(part: Node) -> Expr:
        return claim.problem.value(part, *claim.further, *claim.given).expr

    for part, signs in _needed_signs(node, value):
        if not always_has_sign(claim, part, signs):
            yield Notation(claim.problem).text(part), _CONDITIONS[signs]


def _needed_signs(
    node: Node, value: Callable[[Node], Expr]
) -> Iterator[tuple[Expr, tuple[int, ...]]]:
    """Yield the expressions whose signs keep one operation within its domain."""
    divisor = node.args[1] if node.kind == "/" else None
    if node.kind == "**" or f.OPERATOR_SPELLINGS.get(node.text) == "**":
        exponent = value(node.args[1])
        if not exponent.is_Integer:
            yield value(node.args[0]), (1, 0)
        elif exponent < 0:
            divisor = node.args[0]
    elif node.text in ("sqrt", "log2", "log10"):
        yield value(node.args[0]), (1, 0) if node.text == "sqrt" else (1,)
    elif function := f.BY_SPELLING.get(node.text):
        for arg, domain in zip(node.args, function.entry.domains, strict=False):
            signs = (1, 0) if domain.closed else (1,)
            for end, side in ((domain.low, 1), (domain.high, -1)):
                if abs(end) < inf:
                    yield side * (value(arg) - sympy.Rational(end)), signs
    for factor in sympy.Mul.make_args(value(divisor)) if divisor else ():
        yield factor.as_base_exp()[0], (1, -1)


def _at(claim: Claim, witness: Witness) -> str:
    used = quantities(claim.truth) + quantities(claim.right)
    values = ", ".join(
        f"{shown(symbol.name)} = {_plain(_value(symbol, value))}"
        for symbol, value in witness.point.values.items()
        if _matters(symbol, used)
    )
    place = f"entry {_plain([i + 1 for i in witness.place])} of " * bool(witness.place)
    truth, right = witness.truth, witness.right
    start = f"At {values}: " if values else ""
    if right is None:
        said = f"{place}{claim.label} is {_digits(truth, 6)}"
        return f"{start}{said}, and the claim is not defined."
    digits = next(
        (n for n in (6, 12, 17) if _digits(truth, n) != _digits(right, n)), 17
    )
    line = (
        f"{start}{place}{claim.label} is {_digits(truth, digits)}, and the claim "
        f"gives {_digits(right, digits)}"
    )
    same = _digits(truth, digits) == _digits(right, digits)
    return f"{line}; they differ by {_digits(witness.gap, 3)}." if same else f"{line}."


def _value(symbol: Quantity, value: Any) -> Any:
    """Give a subscript, which is held as a one-hot vector, as its number."""
    return int(value.argmax()) + 1 if symbol.index else value.tolist()


def _matters(symbol: Quantity, used: tuple[Quantity, ...]) -> bool:
    return symbol != LEARNING_RATE or symbol in used


def _digits(value: Any, count: int) -> str:
    return str(mpmath.nstr(value, count)).removesuffix(".0")


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_plain, value))}]"
    return repr(value).removesuffix(".0")
