"""The formulas of a spec → their typed trees, read with what all of them say."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from derive.language.reader.parser import parse
from derive.language.reader.spelling import LOWERED
from derive.language.reader.tokens import Token, tokens
from derive.language.reader.vocabulary import Vocabulary, loose
from derive.language.syntax import Formula, Node, is_balanced

_CODE = {
    "name", "number", "raised", "transpose", "end", "**", "+", "-", "*", "/", "@", "·",
    "(", ")", "[", "]", ",", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "|",
}  # fmt: skip
_OF_MATRICES = ("tr", "trace", "inv", "solve", "det", "logdet", "diag", "norm")
_ENDS = ("name", "number", "raised", "transpose", ")", "]")
_NO_COLUMNS = (*"ijk", *"fgh", "Σ", "T")  # Unless they stand alone.
_AFTER_NAME = ("name", "number", "raised", "**", "end", *"_(){}[],;|=")


def without_left_side(
    formula: Formula, functions: Collection[str] = ()
) -> tuple[Formula, str]:
    """Blank out the `h(x) =` before a formula, and return the name in it too.

    A left side such as `log(y)` or `y^2` says more than a name, and is left to be
    refused. Only a loss may be called by a square, as χ² is.
    """
    signs = re.finditer(
        r"(?<![=<>!]):?=(?!=)|[≡≜]|\\(equiv|triangleq)\b", formula.text[:80]
    )
    match = next((s for s in signs if is_balanced(formula.text[: s.start()])), None)
    if not match:
        return formula, ""
    left = formula.text[: match.start()]
    first, *rest = tokens(replace(formula, text=left))
    name = re.split(f"[_{LOWERED}]", first.text)[0]
    square = "2" * bool(re.search(r"\^\{?2|²", left))
    is_name = first.kind == "name" and (name not in functions or rest[0].kind != "(")
    if not is_name or any(token.kind not in _AFTER_NAME for token in rest):
        return formula, ""
    if rest[0].kind in ("name", "number") or (square and formula.where == "model"):
        return formula, ""
    text = " " * match.end() + formula.text[match.end() :]
    return replace(formula, text=text), name + square


def typed_trees(
    formulas: Sequence[Formula],
    ranks: Mapping[str, int],
    needed: Collection[str],
    functions: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> tuple[list[Node], bool]:
    """Parse a spec's formulas, and say whether they go beyond the notation of code.

    If they do not, and name all that is `needed`, no word of theirs is cut.
    """
    typed = [tokens(formula) for formula in formulas]
    words = {
        token.text.replace(LOWERED, "")
        for each in typed
        for token in each
        if token.kind == "name"
    }
    unused = set(needed) - words
    books = bool(unused or aliases) or any(
        "\\" in formula.text or _is_from_a_book(each, ranks, functions)
        for formula, each in zip(formulas, typed, strict=True)
    )
    books |= (
        "yhat" not in words and "y_hat" in words and not _has_column_y_hat(formulas)
    )
    columns = {word for word in words if len(word) == 1 and word not in _NO_COLUMNS}
    columns = {word for word in columns if loose(word) not in map(loose, ranks)}
    columns -= {
        *functions,
        *(aliases or ()),
        *(w.lower() for w in ranks if ranks[w] == 2),
    }
    numbered = {re.sub(r"\d+$", "", loose(name)) for name in ranks}  # As a is in a^2.
    alone = {
        token.text
        for each in typed
        for token, after in pairwise(each)
        if after.kind not in ("**", "raised")
    }
    columns = {word for word in columns if word in alone or loose(word) not in numbered}
    vocabulary = Vocabulary(
        {**dict.fromkeys({"y", "pi", *columns} - set(aliases or ()), 0), **ranks},
        functions,
        aliases or {},
        applied={*(aliases or ()), "yhat"} if books else (),
        unused=unused,
        subscripts="ijkn",
        books=books,
    )
    return [parse(formula, vocabulary) for formula in formulas], books


def _has_column_y_hat(formulas: Sequence[Formula]) -> bool:
    """Say whether the model reads y_hat, which then is not its own prediction."""
    models = (tokens(formula) for formula in formulas if formula.where == "model")
    return any(token.text == "y_hat" for each in models for token in each)


def _is_from_a_book(
    typed: Sequence[Token], ranks: Mapping[str, int], functions: Collection[str]
) -> bool:
    for before, token in zip([None, *typed], typed, strict=False):
        follows = before is not None and before.kind in _ENDS
        if token.kind not in _CODE or (token.kind in ("|", "[") and not follows):
            return True
        if before and follows and token.kind in ("name", "number", "("):
            known = before.text in ranks or len(before.text) == 1
            calls = before.kind == "name" and (before.text in functions or not known)
            if token.kind != "(" or not calls or before.text in _OF_MATRICES:
                return True
    return False
