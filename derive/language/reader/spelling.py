"""LaTeX and Unicode → one spelling, with the place that each character came from."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

BREAK = "\u200b"  # It ends a word, and is no space.
LOWERED = "‿"  # It stands before letters that were typed as a subscript, as in wᵢ.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron "
    "pi rho varsigma sigma tau upsilon phi chi psi omega"
)
GREEK = {
    spelling: letter
    for word, small in zip(_GREEK.split(), "αβγδεζηθικλμνξοπρςστυφχψω", strict=True)
    for spelling, letter in ((word, small), (word.title(), small.upper()))
    if spelling != "Varsigma"
}
ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304"}
_SIGNS = {
    "cdot bullet": "·", "times ast": "*", "odot circ": "⊙", "otimes": "⊗",
    "div oslash": "/", "le leq leqslant": "≤", "ge geq geqslant": "≥", "ne neq": "≠",
    "lt": "<", "gt": ">", "land wedge": "&", "lor vee": " or ", "neg lnot": " not ",
    "partial": "∂", "nabla": "∇", "sum": "∑", "prod": "∏", "sqrt": "√", "infty": "∞",
    "frac dfrac tfrac cfrac": "⁄", "top intercal": "⊤", "prime": "'",
    "vert lvert rvert mid": "|", "Vert lVert rVert |": "‖", "langle": "⟨",
    "rangle": "⟩", "{ lbrace": "{", "} rbrace": "}", "lbrack": "[", "rbrack": "]",
    "to rightarrow longrightarrow mapsto": "→", "leftarrow longleftarrow gets": "←",
    "coloneqq": ":=", "equiv triangleq": "=", "_": "_", "forall": " for ", "\\": "⏎",
    "dots ldots cdots": "…", ", ; : > quad qquad": " ",
    "! displaystyle textstyle limits nolimits rm bf it sf ( ) [ ]": "",
}  # fmt: skip
_COMMANDS = {word: sign for words, sign in _SIGNS.items() for word in words.split()}
_FONTS = (
    r"\\(?:math(?:bf|rm|it|sf|cal|scr|bb|bbm|ds|tt)|text(?:bf|rm|it|sf)?|mbox|"
    r"boldsymbol|bm|pmb|vec|operatorname\*?)(?![A-Za-z])\s*"
)
_SIZES = r"\\(?:left|right|middle|[bB]igg?[lrm]?)(?![A-Za-z])\s*\.?"
_RAISED = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵅᵝᵞᵟᶿᴸ⁺⁽⁾"
DIGITS_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LETTER = rf"{BREAK}*([^\W\d_]){BREAK}*"
_ENDS = f"(?P<ends>(?![_{LOWERED}0-9])(?=.))?"  # A subscript goes on with the word.
_WITHIN = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){0,200}?"  # balanced braces
_GROUP = rf"\{{{_WITHIN}\}}"

_Rule = tuple[str, str | Callable[[re.Match[str]], str]]


def _word(text: str, match: re.Match[str]) -> str:
    return BREAK + text + BREAK * (match["ends"] is not None)


def _command(match: re.Match[str]) -> str:
    word = match[1]
    if word in _COMMANDS or word.isspace():
        return _COMMANDS.get(word, " ")
    known = GREEK.get(word.removeprefix("var"), {"ell": "ℓ"}.get(word, word))
    return _word(known, match) if word.isalpha() else match[0]


def _derivative(match: re.Match[str]) -> str:
    return f"⁄{{∂ {match[1][1:]}{{∂ {match[2][1:]}"


def _raised(match: re.Match[str]) -> str:
    if re.fullmatch(f"(⁻?[{DIGITS_RAISED}]+|ᵀ)+", match[0]):
        return match[0]
    exponent = re.sub(r"(?<=[a-z])(?=\d)", "^", _plain(match[0]))  # As in e⁻ˣ².
    return f"^{{{exponent}}}"


def _accented(match: re.Match[str]) -> str:
    return _word((match[2] or match[3]) + ACCENTS.get(match[1], ACCENTS["bar"]), match)


_RULES: list[_Rule] = [
    (r"\$|\\(?:begin|end)\{(?:equation|align|aligned)\*?\}|&(?==)", ""),
    (rf"\\(?:tag\*?|label|color){_GROUP}|\\(?:nonumber|notag|boxed)\b", ""),
    (rf"\\textcolor{_GROUP}", ""),
    (rf"\\(?:under|over)brace({_GROUP})(?:[_^](?:{_GROUP}|\w))?", r"\1"),
    (rf"\\p?dv({_GROUP})({_GROUP})", _derivative),
    (rf"\{{({_WITHIN})\\over\b({_WITHIN})\}}", r"\\frac{\1}{\2}"),
    (rf"\\[dt]?binom\{{({_WITHIN})\}}\{{({_WITHIN})\}}", r"\\binom(\1, \2)"),
    (r"\\begin\{d?cases\}", "⟦"),
    (r"\\end\{d?cases\}", "⟧"),
    (r"(?<=[,}])~+|~+(?=\\)", " "),
    (_SIZES, ""),
    (r"(?<=otherwise)\.", ""),
    (r"(\\[dt]?frac)\s*(\d|(?<=\s)[a-z]|\\[A-Za-z]++)(?![_^])", r"\1{\2}"),
    (rf"(\\[dt]?frac\s*{_GROUP})\s*(\d)", r"\1{\2}"),
    (_FONTS, "𝔽"),
    (r"\\(?:wide|over)?(hat|tilde|bar|line)(?![A-Za-z])\s*", r"⌃\1⌃"),
    (rf"\\([A-Za-z]+|.){_ENDS}", _command),
    (r"𝔽\{\s*𝔽(\{[^{}]*\})\s*\}", r"𝔽\1"),
    (rf"𝔽\{{([\w\s,{BREAK}⊤]*)\}}{_ENDS}", lambda m: _word(m[1].strip(BREAK), m)),
    ("𝔽", BREAK),
    (rf"⌃(\w+)⌃(?:\{{\s*{_LETTER}\s*\}}|{_LETTER}){_ENDS}", _accented),
    (rf"⌃hat⌃\{{{_LETTER}(_\w+)\}}", rf"{BREAK}\1{ACCENTS['hat']}\2{BREAK}"),
    (r"ˆ\s?([^\W\d_])", rf"\1{ACCENTS['hat']}"),
    (f"[{_RAISED}{DIGITS_RAISED}⁻ᵀ]+", _raised),
    ("[ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ]+", lambda m: LOWERED + m[0]),
    (r"(?<![\w.^])(\d+)([¼½¾⅓⅔])", r"(\1 + \2)"),
    ("[¼½¾⅓⅔]", lambda m: "⁄{%s}{%s}" % tuple(_plain(m[0]).split("⁄"))),  # noqa: UP031
    ("[𝜕𝛛𝝏𝛁𝛻]", lambda m: _plain(m[0])),
    ("[𝟙𝟏]", f"{BREAK}1{BREAK}"),
    ("₊", "_+"),
    (r"[.,](?=\s*(?:[⏎⟧]|$))", ""),  # The sentence around the formula.
    ("(?<=[|‖∥)])[₀-₉]", lambda m: f"_{_plain(m[0])}"),
    (
        rf"_\{{((?:[^\W_]|[\s,{BREAK}]){{1,40}})\}}",
        lambda m: "_" + re.sub(rf"[\s,{BREAK}]", "", m[1]) + BREAK,
    ),
    (f"_{BREAK}+", "_"),
    (r"([fgσφ]\u200b?)\^\{[\[(]\w+[\])](?:'\}|\}')(?=\()", r"\1'"),  # g^{[1]}'(z)
    (r"\^\{(\[\w+\]|\(\w+\))[\s\u200b]*[T⊤]\u200b?\}", r"^{\1}ᵀ"),
]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


class Spelt(NamedTuple):
    """A text, and for each of its characters a start and an end in the typed text."""

    text: str
    spans: list[tuple[int, int]]


def respelt(typed: str) -> Spelt:
    spelt = Spelt(typed, [(i, i + 1) for i in range(len(typed))])
    for rule in _RULES if re.search(r"[^\x00-\x7f]|[\\{$]", typed) else ():
        spelt = _rewritten(spelt, rule)
    return spelt


def _rewritten(spelt: Spelt, rule: _Rule) -> Spelt:
    (text, spans), (pattern, new) = spelt, rule
    pieces, places, done = [], [], 0
    for match in re.finditer(pattern, text, re.DOTALL):
        start, end = match.span()
        piece = match.expand(new) if isinstance(new, str) else new(match)
        if piece != match[0]:
            pieces += [text[done:start], piece]
            whole = spans[start][0], spans[end - 1][1]
            places += spans[done:start] + [whole] * len(piece)
            done = end
    return Spelt("".join(pieces) + text[done:], places + spans[done:])
