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
_DELTA = r"(?:δ|\\delta )(?=[A-Za-z])"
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
    if re.match(_DELTA, left.text) and "δ" not in names:
        # Beside δh on the left, δ is the sign of a derivative and no factor.
        left, right = (_blanked(side, _DELTA, "d") for side in (left, right))
    right = _blanked(right, r"[.,]\s*$")
    if found := _CONDITION.search(right.text, max(0, len(right.text) - 60)):
        before = right.text[: found.start()]
        if is_balanced(before):
            right = replace(right, text=before)
            sign = "==" if found["sign"] in ("=", "==") else "!="
            condition = (found["a"], found["b"], sign) if found["b"] else None
    if mark := _NEXT.search(left.text[:200]):
        left, right = _blanked(left, _NEXT.pattern), _blanked(right, _OLD)
        if step := re.escape(mark["step"] or ""):
            now = rf"[_^](?:\{{\({step}\)\}}|\{{{step}\}}|\({step}\)|{step}\b)"
            right = _blanked(right, now)
    return Sides(left, right, bool(mark), change, condition)


def _blanked(formula: Formula, pattern: str, new: str = "") -> Formula:
    """Take out what matches, so that the rest keeps its columns."""
    text = re.sub(pattern, lambda match: new.rjust(len(match[0])), formula.text)
    return replace(formula, text=text)
