"""Judge a claim about an [example]."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

import mpmath
import sympy

from derive.errors import InputError
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity, quantities
from derive.language.reader.spelling import GREEK
from derive.language.syntax import normal_name
from derive.notation import Notation
from derive.proof.claims import Claim, formula_of
from derive.proof.example import STEP, Example, Result
from derive.proof.example_cost import Position, approximate
from derive.proof.example_rows import exact_number
from derive.proof.verdicts import Outcome, decide

_SHORT = 10**15  # The largest numerator or denominator worth reading.
_TRUSTED = sympy.Rational(1, 10**30)  # Of a value that is not exact.


def digits(value: Expr, count: int) -> str:
    close = approximate(value, {}) if value else value
    with mpmath.workdps(count + 10):
        return str(mpmath.nstr(mpmath.mpf(close.p) / close.q, count)).removesuffix(".0")


def readings(result: Result) -> tuple[Expr, str, bool]:
    """Return the value if exact and short, its decimals, and if those are exact."""
    value = result.value
    if quantities(value) or (value.is_Integer and result.exact and abs(value) < _SHORT):
        return value, "", True
    numbers = value.atoms(sympy.Rational)
    if not result.exact or any(max(abs(n.p), n.q) >= _SHORT for n in numbers):
        return None, digits(value, 17 if result.exact else 10), False
    decimals = digits(value, 6)
    return value, decimals, sympy.Rational(decimals) == value


def stated(example: Example, result: Result) -> str:
    value, decimals, exact = readings(result)
    relation = "" if result.label.endswith((" above", " from")) else " ="
    parts = [result.label]
    if value is not None:
        parts.append(f"{relation} {Notation(example.problem).text(value)}")
    return "".join(parts) + f" {'=' if exact else '≈'} {decimals}" * bool(decimals)


def decide_example(
    example: Example, left: str, right: Any, where: str
) -> tuple[Outcome, list[str]]:
    result, formula = _named(example, left, where), formula_of(right, where)
    if formula.text.lstrip().startswith(("≈", "~")):
        return _rounded(example, result, formula.text.strip()[1:].strip(), where)
    scalar = example.rows.scalar
    given = {Quantity("J", active=True): example.base.expr}
    further = (example.origin, STEP) if result.label.endswith("[k]") else ()
    formula = scalar.settled(formula, *further, *given)
    claimed = scalar.read(formula, *further, *given).expr
    truth = result.value
    if further and example.origin not in quantities(claimed):
        start = example.start.values[example.unknowns[0]]
        truth = truth.xreplace({example.origin: start})
    numbers = not quantities(result.value) and not quantities(claimed)
    if numbers and (outcome := _by_value(result, claimed)):
        return outcome, [stated(example, result)]
    if not result.exact:
        return "unproved", [stated(example, result)]
    claim = Claim(scalar, result.label, formula, truth, claimed, further=further)
    outcome, lines = decide(replace(claim, given=given))
    if outcome == "proved":
        lines[0] = stated(example, replace(result, value=truth))
    return outcome, lines


def _by_value(result: Result, claimed: Expr) -> Outcome | None:
    if result.exact and result.value.is_Rational and claimed.is_Rational:
        return "proved" if result.value == claimed else "refuted"
    try:
        truth, right = (v and approximate(v, {}) for v in (result.value, claimed))
    except Undefined:
        return "unproved"
    return "refuted" if abs(truth - right) > _TRUSTED * (1 + abs(truth)) else None


def _rounded(
    example: Example, result: Result, text: str, where: str
) -> tuple[Outcome, list[str]]:
    """Judge that a value rounds to the digits given."""
    if quantities(result.value) or not re.fullmatch(
        r"-?\d+\.?\d*([eE]-?\d{1,3})?", text
    ):
        raise InputError(f"{where}: ≈ compares a number with decimals, as in ≈ 2.78")
    claimed = exact_number(text, where)
    unit = sympy.Integer(10) ** Decimal(text).as_tuple().exponent
    truth = result.value if result.value.is_Rational else approximate(result.value, {})
    lines = [stated(example, result)]
    if 2 * abs(truth - claimed) <= unit:
        return "proved", lines
    if 0 < abs(truth) - abs(claimed) < unit and truth * claimed >= 0:
        lines.append(f"{text} is truncated, not rounded.")
    return "refuted", lines


def _plain(left: str) -> str:
    """Spell a left side in one way: ∂J/∂θ and \\frac{dJ}{d\\theta} as dJ/dθ."""
    text = re.sub(r"\\frac\s*\{(.*?)\}\s*\{(.*?)\}", r"\1/\2", left)
    text = text.replace("\\partial", "d").replace("∂", "d").replace("′", "'")
    text = re.sub("|".join(GREEK), lambda name: GREEK[name[0]], normal_name(text))
    return re.sub(r"[\s\\]", "", text)


def _named(example: Example, left: str, where: str) -> Result:
    """Find the result that a left side names."""
    text = _plain(left)
    formulas = list(example.formulas())
    if len(example.unknowns) == 1:
        text = text.replace(f"{example.name}'", _plain(formulas[1].label))
    points = list(example.stationary())
    results = [*formulas, *example.rates(), *example.closed_form()]
    results += points[0] if len(points) == 1 else []
    step = re.fullmatch(r".+\[([0-9]{1,6})\]", text)
    if step and int(step[1]) < len(example.path):
        results += example.after(int(step[1]))
    by_label = {_plain(result.label): result for result in results}
    head, _, values = text.removesuffix(")").partition("(")
    general = ",".join(_plain(unknown.name) for unknown in example.unknowns)
    if text in by_label or (values == general and head in by_label):  # J, or J(θ)
        return by_label.get(text) or by_label[head]
    numbers = values.split(",")
    if by_label.get(head) in formulas and len(numbers) == len(example.unknowns):
        exact = (exact_number(number, where) for number in numbers)
        at = Position(dict(zip(example.unknowns, exact, strict=True)))
        try:
            return example.at(by_label[head], at)
        except Undefined:
            raise InputError(f"{where}: {head} is not defined there") from None
    first, last = example.unknowns[0].name, len(example.path) - 1
    known = [result.label for result in results]
    known += [f"{example.name}({', '.join('0' * len(example.unknowns))})"]
    known += [f"{first}[0] to {first}[{last}]"]
    raise InputError(f"{where}: unknown left side; this example has {', '.join(known)}")
