"""The formulas of a spec's table → their trees as typed, in the order of use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from derive.errors import InputError
from derive.language import losses
from derive.language.declarations import check_count, checked_name
from derive.language.listed import ranks_of
from derive.language.reader.calls import CALLABLE
from derive.language.reader.specs import typed_trees, without_left_side
from derive.language.reader.steps import Typed
from derive.language.reader.tokens import tokens
from derive.language.reader.vocabulary import loose
from derive.language.spec import expect
from derive.language.syntax import Formula, Node, normal_name

ERROR = ""  # The error has no name that a formula could use.


@dataclass(frozen=True)
class Formulas:
    """A spec's formulas.

    Attributes:
        steps: The named steps, with `yhat` before the first that uses it; and last the
            loss, unless it is a named one, or `yhat` stands for it.
        aliases: What left sides call `yhat` and the error, as in `J(θ) = ...`.
        books: Their notation goes beyond that of code.
    """

    steps: list[Typed]
    aliases: Mapping[str, str]
    books: bool


def formulas_of(table: Mapping[str, Any]) -> Formulas:
    texts = {}
    for key, text in table.get("define", {}).items():
        where = f"define.{checked_name(key, 'define')}"
        expect(text, str | int | float, where, "a formula in quotes")
        texts[normal_name(key)] = Formula(where, str(text))
    check_count(len(texts))
    bare, is_named = "model" not in table, bool(losses.family_of(table))
    first = "loss" if bare else "model"
    texts["yhat"] = Formula(first, table[first])
    if not (bare or is_named):
        texts[ERROR] = Formula("loss", table["loss"])
    sides = {
        name: without_left_side(formula, CALLABLE) for name, formula in texts.items()
    }
    formulas = [formula for formula, _ in sides.values()]

    declared = ranks_of(table)
    ranks = {**dict.fromkeys(texts.keys() - {ERROR}, 1), **declared}
    aliases = {} if bare else _prediction_aliases(sides["yhat"][1], formulas, is_named)
    aliases = {word: "yhat" for word in aliases if loose(word) not in map(loose, ranks)}
    # A named loss uses y, and the parameters and constants that it brings.
    own = losses.named_loss(table["loss"].strip(), several=False) if is_named else None
    needed = declared.keys() - map(normal_name, table.get("constants", {}))
    needed -= _names_in(Formula("", own.formula).tree) if own else set()
    trees, books = typed_trees(formulas, ranks, needed, CALLABLE, aliases)

    steps = [Typed(*each) for each in zip(texts, formulas, trees, strict=True)]
    model = steps.pop(list(texts).index("yhat"))
    if bare and (is_named or "yhat" in _names_in(model.tree)):
        raise InputError("the spec needs 'model': its loss is about a prediction, yhat")
    users = (
        place
        for place, step in enumerate(steps)
        if step.name == ERROR or "yhat" in _names_in(step.tree)
    )
    steps.insert(next(users, len(steps)), model)
    if error := sides.get("yhat" if bare else ERROR, (None, ""))[1]:
        aliases[error] = ERROR
    return Formulas(steps, aliases, books)


def _prediction_aliases(left: str, formulas: list[Formula], is_named: bool) -> set[str]:
    """Find the model's left side, or the h(x) or y_pred of a loss with no yhat."""
    words = (token.text for formula in formulas for token in tokens(formula))
    if is_named or any("yhat" in loose(word) for word in words):
        return {left} - {"", "y"}
    called = re.findall(r"\b([hf])(?:_[^\s(]{1,30}?)?(?:\\left)?\(", formulas[-1].text)
    usual = re.findall(r"\b(y_?pred(?:icted)?|pred(?:iction)?)\b", formulas[-1].text)
    return {left, *called, *usual} - {""}


def _names_in(tree: Node) -> set[str]:
    return {node.text for node in tree.walk() if node.kind == "name"}
