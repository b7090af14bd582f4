"""The text of a formula → tokens, which are the same for all three notations."""

import re
from functools import lru_cache
from typing import NamedTuple

from derive.errors import InputError
from derive.language import limits
from derive.language.reader.spelling import (
    BREAK,
    DIGITS_RAISED,
    LOWERED,
    respelt,
)
from derive.language.syntax import Formula, normal_name

_LIBRARIES = (
    "np|numpy|jnp|math|sp|sympy|scipy|special|torch|linalg|jax|nn|tf|functional"
)
_OF_TORCH = (
    r"(?:relu|sigmoid|tanh|softplus|(?:log_)?softmax)\((?!\))"  # F may be a name.
)
_ABOVE = f"{DIGITS_RAISED}ᵀ"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)|(?P<break>[{BREAK}\u2061\u2062])
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<raised>⁻?[{DIGITS_RAISED}]+)
    |(?P<transpose>\.T\b|ᵀ|\.')
    |\.(?P<method>[a-z]+)(?=[(\[])
    |(?P<library>(?:(?:{_LIBRARIES})\.(?!T\b)|F\.(?={_OF_TORCH}))*)
     (?P<name>[^\W\d_{_ABOVE}](?:[^\W{_ABOVE}]|[\u0300-\u036f{LOWERED}])*)
    |(?P<sign>\*\*|[<>=!]=|\.[*/^]|[-+*/^@(),;:<>=&|!'_\[\]{{}}{LOWERED}]
     |[−–×∗·⋅•∙⊙∘◦⊗⊘÷≤≥≠∧∨¬′″’‖∥∣⟨⟩∂∇∑√⁄⊤⊺⟦⟧⏎])""",
    re.VERBOSE,
)
_COMMAND = re.compile(r"\\([A-Za-z]+)")
_KINDS = {
    "^ .^": "**", "− –": "-", "× ∗ ⊙ ∘ ◦ .*": "*", "⋅ • ∙": "·", "÷ ⊘ ./": "/",
    "≤": "<=", "≥": ">=", "≠": "!=", "& ∧": "and", "∨": "or", "¬": "not",
    "′ ’ ″": "'", "∥": "‖", "∣": "|", "⊺": "⊤", LOWERED: "_",
}  # fmt: skip
_SPELLINGS = {sign: kind for signs, kind in _KINDS.items() for sign in signs.split()}
_HINTS = {
    ".": "the attributes are .T, .shape[0], and methods such as .sum()",
    "~": "write the formula for the prediction alone, such as a*x + b",
    "%": "there is no remainder or percent",
    "…": "write the whole vector by its name, or one entry with a subscript",
    "∏": "write the logarithm of a product, which is a sum",
    "∞": "a formula cannot hold infinity",
    "⌃": "an accent goes on one letter, as in \\hat{y}",
    **dict.fromkeys(
        "\a\b\f", "in TOML, put LaTeX in 'single quotes'; in Python, write r\"...\""
    ),
}


class Token(NamedTuple):
    """A name, a number, or a sign, whose `kind` is its usual spelling.

    Attributes:
        spaced: A space stands before it.
        command: It is a word of LaTeX's own, such as \\log, and so no variable.
    """

    kind: str
    text: str
    start: int
    end: int
    spaced: bool = False
    command: bool = False


@lru_cache(256)
def tokens(formula: Formula) -> tuple[Token, ...]:
    """List a formula's tokens; the last is of the kind "end"."""
    if len(formula.text) > limits.FORMULA_LENGTH:
        raise InputError(
            f"{formula.where}: a formula may have {limits.FORMULA_LENGTH} "
            "characters at most; use vectors or named steps"
        )
    _check_escapes(formula)
    text, spans = respelt(formula.text)
    found, position, spaced = [], 0, False
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            at = Token("", "", *spans[position])
            typed = formula.text[at.start : at.end]
            hint = _HINTS.get(text[position], "remove it")
            raise formula.error(f"unexpected {typed!r}: {hint}", at)
        span = spans[position][0], spans[match.end() - 1][1]
        if match.lastgroup not in ("space", "break"):
            kind, word = _kind_and_text(match)
            own = _COMMAND.match(formula.text, span[0])
            command = bool(own and own[1] == word.partition("_")[0] != "pi")
            token = Token(kind, word, *span, spaced, command and kind == "name")
            found += [token] * (2 if token.text == "″" else 1)
        spaced = match.lastgroup == "space" or (spaced and match.lastgroup == "break")
        position = match.end()
    return (*found, Token("end", "", len(formula.text), len(formula.text)))


def _check_escapes(formula: Formula) -> None:
    """Refuse LaTeX whose backslashes a string took for escapes, as in "\\theta"."""
    escapes = r"\x07(lpha)|\x08(eta|ar)|\t(heta|imes|op|au|anh|ext)|\f(rac)|\r(ight|ho)"
    if match := re.search(rf"({escapes})\b", formula.text):
        at = Token("", "", *match.span())
        raise formula.error(f"a backslash was lost: {_HINTS[chr(7)]}", at)


def _kind_and_text(match: re.Match[str]) -> tuple[str, str]:
    kind = match.lastgroup or ""
    word = match[kind]
    if kind in ("name", "raised"):
        word = normal_name(word).replace("−", "-")
    if word == "e" and match["library"]:
        return "euler", word
    if kind == "sign" or word in ("and", "or", "not", "if", "else"):
        kind = _SPELLINGS.get(word, word)
    return kind, word
