"""A claim that makes several at once: a chain A = B = C, or a gradient as a list."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from derive.errors import InputError
from derive.language import Problem, limits
from derive.language.reader.spelling import respelt
from derive.language.reader.vocabulary import loose
from derive.language.syntax import is_balanced
from derive.proof.claim_text import condition_in
from derive.proof.claims import Claim, formula_of, read_claim

_MOST_PARTS = 20  # Each is proved on its own.
_LINK = r"(?:\\\\\s*)?&?(?<![<>=!:])=(?!=)"
_GRADIENT = re.compile(
    r"\s*(?:(?P<hessian>(?:∇|\\nabla)(?:²|\^2|\^\{2\})|H(?:essian)?\b)"
    r"|∇|\\nabla|grad(?:ient)?\b(?: of)?)"
    r"(?:_\{(?P<braced>[^{}]+)\}|_(?P<by>\\?\w+))?"
    r"(?P<of>[^(]*)(?:\((?P<arguments>.*)\))?\s*"
)
_MATRIX = re.compile(r"\\begin\{[pb]matrix\}(.*)\\end\{[pb]matrix\}", re.DOTALL)
_LIST_END = r"[)\]](?:ᵀ|'|\^\{?(?:T|\\top|⊤)\}?|\.T)?[\s.]*$"
_DOTS = r"…|⋯|⋮|\.\.\.|\\[lcv]?dots"


def read_claims(problem: Problem, left: str, right: Any, where: str) -> list[Claim]:
    """Read each link of a chain, and each entry of a list, as a claim of its own."""
    text = formula_of(right, where).text
    if len(text) > limits.FORMULA_LENGTH:
        return [read_claim(problem, left, text, where)]  # It is refused there.
    end = found.start() if (found := condition_in(text)) else len(text)
    # The cases of a formula may have an = of their own.
    links = [text[:end]] if "cases}" in text else _parted(text[:end], _LINK)
    if any(map(condition_in, links[:-1])):
        raise InputError(f"{where}: write a condition as in where(y == 1, a, b)")
    if len(links) > _MOST_PARTS:
        raise InputError(f"{where}: a chain may have {_MOST_PARTS} links at most")
    links = [link + text[end:] for link in links]
    return [claim for link in links for claim in _read(problem, left, link, where)]


def _read(problem: Problem, left: str, right: str, where: str) -> list[Claim]:
    try:
        return [read_claim(problem, left, right, where)]
    except InputError:  # Only now is it known that the bracket is no function's.
        gradient, listed = _GRADIENT.fullmatch(left), _listed(right)
        if not (gradient and listed and _is_number(problem, listed[0])):
            raise
    factor, entries = listed
    of = gradient["of"].strip() or "E"
    names = _parameters(problem, gradient)
    if gradient["hessian"]:
        of, names = f"² {of}", [f"{a} ∂{b}" for a, b in product(names, repeat=2)]
    return [
        read_claim(problem, f"∂{of}/∂{name}", f"{factor}({entry})", where)
        for name, entry in _paired(problem, names, entries, where)
    ]


def _is_number(problem: Problem, factor: str) -> bool:
    try:
        return not read_claim(problem, "dE/dyhat", f"{factor} 1", "").right_axes
    except InputError:
        return False


def _parted(text: str, separator: str) -> list[str]:
    """Cut a text at the separators that stand outside all brackets."""
    parts, start = [], 0
    for match in re.finditer(separator, text):
        if is_balanced(text[start : match.start()]):
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def _listed(text: str) -> tuple[str, list[str]] | None:
    """Return what multiplies the list at the end of a text, and its entries."""
    text = re.sub(r"\\(?:left|right)\b", "", text)
    text = re.sub(r"\\rangle|⟩", ")", re.sub(r"\\langle|⟨", "(", text))
    text = _MATRIX.sub(lambda m: "(" + re.sub(r"\\\\|&", ",", m[1]) + ")", text)
    if not (end := re.search(_LIST_END, text)):
        return None
    opening = [m.start() for m in re.finditer(r"[(\[]", text[: end.start()])]
    starts = [i for i in opening if is_balanced(text[i : end.start() + 1])]
    if not starts:
        return None
    factor, inside = text[: starts[-1]].strip(), text[starts[-1] + 1 : end.start()]
    entries = [entry.strip() for entry in _parted(inside, r"(?<!\\)[,;]")]
    if len(entries) < 2:
        return None
    factor = re.sub(r"(?:[*·⋅×]|\\cdot|\\times)$", "", factor)
    is_sign = factor in ("", "-", "−", "+")
    if len(_parted(factor, r"(?<=[^eE^])[-+−]")) > 1:
        return None  # It is a sum, of which the list is in one term only.
    return factor if is_sign else f"{factor}*", [entry for entry in entries if entry]


def _parameters(problem: Problem, gradient: re.Match[str]) -> list[str]:
    """List the parameters that ∇_w E or ∇f(y, x) names, or else all of them."""
    spellings = {loose(each.name): each.name for each in problem.parameters}
    typed = gradient["braced"] or gradient["by"] or gradient["arguments"] or ""
    words = map(loose, re.findall(r"\w+", respelt(typed).text))
    named = [spellings[word] for word in words if word in spellings]
    return named or list(spellings.values())


def _paired(
    problem: Problem, names: list[str], entries: list[str], where: str
) -> Iterator[tuple[str, str]]:
    """Give each parameter its entry. A run x_1, …, x_n goes to a vector."""
    ranks = {each.name: len(each.symbol.axes) for each in problem.parameters}
    runs, others = _runs(entries, where)
    vectors = [name for name in names if ranks.get(name) == 1] if runs else []
    rest = [name for name in names if name not in vectors]
    if (len(vectors), len(rest)) != (len(runs), len(others)):
        raise InputError(
            f"{where}: the list needs one entry for each of {', '.join(names)}; "
            "that of a vector is its whole formula, or a run such as x_1, …, x_n"
        )
    found = {name: (f"{name}_i", run) for name, run in zip(vectors, runs, strict=True)}
    found |= {name: (name, entry) for name, entry in zip(rest, others, strict=True)}
    return (found[name] for name in names)


def _runs(entries: Sequence[str], where: str) -> tuple[list[str], list[str]]:
    """Write each run by its general term, x_i, and list the other entries too."""
    runs, others, rest = [], [], list(entries)
    while rest:
        if not re.fullmatch(_DOTS, entry := rest.pop(0)):
            others.append(entry)
            continue
        last = _general(rest.pop(0), "[a-zA-Z]") if rest else ""
        while others and last and _general(others[-1], "[2-9]") == last:
            others.pop()
        if not (others and last and _general(others.pop(), "[01]") == last):
            raise InputError(f"{where}: write a run like x_1, …, x_n")
        runs.append(last)
    return runs, others


def _general(entry: str, subscript: str) -> str:
    """Put i for a subscript, or return "" if the entry has none of that kind."""
    lowered = entry.translate(str.maketrans("₀₁₂₃₄ₙₘₚₖ", "01234nmpk"))
    marked = "".join(
        b if a == b else f"_{b}" for a, b in zip(entry, lowered, strict=True)
    )
    pattern = rf"_(?:\{{{subscript}\}}|{subscript}(?!\w))"
    general, count = re.subn(pattern, "_i", marked)
    return general if count else ""
