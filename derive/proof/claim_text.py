"""What stands around the formulas of a claim: its sign, its step, its condition."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from derive.errors import InputError
from derive.language.syntax import Formula, is_balanced

_ARROW = (
    r"[→←⟶⟵↦≔]|:=|->|<-|\\(?:(?:long)?(?:right|left)arrow|to|gets|mapsto|coloneqq)\b"
)
_SIGN = re.compile(rf"(?P<arrow>{_ARROW})|(?P<by>[-+])=|&?==?|≡|\\equiv\b")
_TEXT = r"(?:\\(?:text|mathrm)\s*\{{\s*)?{}(?:\s*\}})?"
_NEXT = re.compile(
    rf"^\s*next[\s_]+|(?:{_ARROW})\s*$|\^\{{?\+\}}?|[_^]?\{{?\(?{_TEXT.format('(?:new|next)')}\)?\}}?$"
    r"|[_^](?:\{\(?|\()\s*(?P<step>[a-zτ]|\\tau)\s*\+\s*1\s*(?:\)\}|[)}])"
)
_OLD = rf"[_^](?:\{{\(?{_TEXT.format('old')}\)?\}}|\(?old\b\)?)"
_CHANGE = r"^\s*(Δ|∆|\\Delta\b)"
_DELTA = r"(?:δ|\\delta\b *)(?=[A-Za-z\\θŷ])"
_PARTIAL = re.compile(r"\s*(?P<of>[fFgELJD])_\{?(?P<by>[^\W_]+)\}?(?P<rest>.*)")
# What may follow a formula on its line: a comment, a full stop, an equation's number.
_AFTERWARDS = r"(?:(?:\s\s|\t|\\q?quad)\s*\(\d+(?:\.\d+)*[a-z]?\)|#.*|(?<!\\)[.,;])\s*$"
_OPERATORS = {
    r"(grad|gradient) (?:of )?(?=[A-Za-z]\b)": "∇",
    r"(D) ?(?=[fELJ]\b)": "∇",
}
_GAP = r"(?:[\s(]|\\q?quad|\\[,; ])*"
_FOR = rf"(?:{_TEXT.format('(?:for all|for every|for|if|when)')}|\\forall|∀){_GAP}"
_CONDITION = re.compile(
    rf"(?:(?:(?<!\\)[,;]|\\q?quad){_GAP}(?:{_FOR})?|(?<![A-Za-z]){_FOR})"
    r"(?P<a>[a-z])\s*(?P<sign>≠|!=|\\neq?|==?)\s*(?P<b>[a-z])(?:_i)?[\s).]*$"
    rf"|,?{_GAP}(?<![A-Za-z]){_FOR}[a-z](?:, ?[a-z])?[\s).]*$"
)


def sides_of(text: str) -> tuple[str, str]:
    """Split a claim such as "dE/db = yhat - y" or "b → b + α(y - ŷ)"."""
    for sign in _SIGN.finditer(text[:1000]):
        left, right = text[: sign.start()].strip(), text[sign.end() :].strip()
        if is_balanced(left):
            if sign["arrow"]:  # As in b → b' = b - α ∂E/∂b.
                right = re.sub(r"^[^=+\-(]{1,20}['′][^=+\-(]{0,8}=\s*", "", right)
            if left and right.strip("="):
                return left, f"{left} {sign['by']} ({right})" if sign["by"] else right
            break
    raise InputError(
        f'the claim {text[:60]!r} needs two sides, as in "dE/db = yhat - y"'
    )


@dataclass(frozen=True)
class Sides:
    """The two formulas of a claim, with all else in them blanked out.

    Attributes:
        next: The left side is marked as the value after a step, as in w^{(t+1)}.
        change: The left side is the change in a step, as in Δw.
        condition: The i ≠ j of "..., for i ≠ j": two letters, and "==" or "!=".
    """

    left: Formula
    right: Formula
    next: bool
    change: bool
    condition: tuple[str, str, str] | None


def sides(left: Formula, right: Formula, names: Collection[str]) -> Sides:
    """Take a claim apart, in a spec that has these names."""
    change, condition = "Δ" not in names and bool(re.match(_CHANGE, left.text)), None
    left = _blanked(left, _CHANGE) if change else left
    for pattern, usual in _OPERATORS.items():
        if (match := re.match(pattern, left.text)) and match[1] not in names:
            left = replace(left, text=usual + left.text[match.end() :])
    left = _without_subscripts(left, names)
    if re.match(rf"(\\d?frac\s*\{{\s*)?{_DELTA}", left.text) and "δ" not in names:
        # Beside δh on the left, δ is the sign of a derivative and no factor.
        left, right = (_blanked(side, _DELTA, "d") for side in (left, right))
    right = _blanked(_blanked(right, _AFTERWARDS), _AFTERWARDS)
    if found := condition_in(right.text):
        right = replace(right, text=right.text[: found.start()])
        sign = "==" if found["sign"] in ("=", "==") else "!="
        condition = (found["a"], found["b"], sign) if found["b"] else None
    if mark := _NEXT.search(left.text[:200]):
        left, right = _blanked(left, _NEXT.pattern), _blanked(right, _OLD)
        if step := re.escape(mark["step"] or ""):
            now = rf"[_^](?:\{{\({step}\)\}}|\{{{step}\}}|\({step}\)|{step}\b)"
            right = _blanked(right, now)
    return Sides(left, right, bool(mark), change, condition)


def condition_in(text: str) -> re.Match[str] | None:
    """Find the "for i ≠ j" at the end of a right side."""
    found = _CONDITION.search(text, max(0, len(text) - 60))
    return found if found and is_balanced(text[: found.start()]) else None


def _without_subscripts(left: Formula, names: Collection[str]) -> Formula:
    """Write f_x, f_xy and D_w E as the derivatives that they are."""
    match = _PARTIAL.fullmatch(left.text)
    if not match or {match["of"], f"{match['of']}_{match['by']}"} & set(names):
        return left
    of, by, rest = match.groups()
    variables = [by] if by in names else list(by)
    if len(variables) > 2 or not set(variables) <= set(names):
        return left
    if of == "D":
        of, rest = rest or "E", ""
    elif rest.strip() and not set(variables) <= set(re.findall(r"\w+", rest)):
        return left  # In f_w(x), the subscript is a parameter of the prediction.
    below = " ".join(f"∂{name}" for name in variables)
    return replace(left, text=f"∂{'²' * (len(variables) - 1)}{of}{rest}/{below}")


def _blanked(formula: Formula, pattern: str, new: str = "") -> Formula:
    """Take out what matches, so that the rest keeps its columns."""
    text = re.sub(pattern, lambda match: new.rjust(len(match[0])), formula.text)
    return replace(formula, text=text)
