"""The formulas of a spec, settled together: the loss may say what the model means."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from derive.language.quantities import Shape
from derive.language.reader.calls import CALLABLE
from derive.language.reader.choices import SPREAD, UNWANTED, Choices, best_reading
from derive.language.reader.context import Names
from derive.language.reader.parser import parse
from derive.language.reader.settle import Settler
from derive.language.reader.terms import by_place
from derive.language.reader.vocabulary import Vocabulary
from derive.language.syntax import Formula, Node


class Typed(NamedTuple):
    """A formula as it was typed, and the name that it defines."""

    name: str
    formula: Formula
    tree: Node


def settled_steps(
    steps: Sequence[Typed], declared: Names, *, target: Shape | None
) -> tuple[list[Formula], Names]:
    """Settle formulas in order, and return the names that there are after them.

    The last must be a number, unless it is for a named loss to compare `yhat` with a
    target of this shape.
    """
    e_is_data = "e" not in (*declared.shapes, *declared.axes) and _e_is_data(steps)

    stars = {Settler(*step[1:], declared, Choices()).star for step in steps} - {None}
    habits = {"matlab" if cost else "star" for cost in stars}

    def read(choices: Choices) -> tuple[list[Formula], Names]:
        names, formulas = replace(deepcopy(declared), habits=set(habits)), []
        names.shapes |= {"e": ()} if e_is_data else {}
        for name, formula, tree in steps:
            reader = Settler(formula, tree, names, choices)
            term, is_mean = reader.whole()
            if is_mean is not None and (target is not None or name != steps[-1].name):
                raise formula.error("only the loss may have a sum over rows", tree)
            names.habits |= {"total"} if is_mean is False else set()
            # A step may be given by one entry, as in Σ_j W_ij x_j + b_i.
            sizes = term.sizes if len(term.sizes) == 1 else by_place(term.axes)
            formulas.append(replace(formula, settled=reader.array(term, sizes)))
            names.shapes[name] = tuple(sizes.values())
        if target is None:
            choices.pay(UNWANTED * bool(names.shapes[steps[-1].name]))
        else:
            choices.pay(SPREAD * (names.shapes["yhat"] != target))
        return formulas, names

    return best_reading(read, lambda found: tuple(f.tree.form for f in found[0]))


def _e_is_data(steps: Sequence[Typed]) -> bool:
    """Take e for a column if it stands alone, and else for Euler's number."""
    nodes = [(step.formula, node) for step in steps for node in step.tree.walk()]
    powers = [(f, n) for f, n in nodes if n.kind == "**" and n.args[0].text == "e"]
    if sum(node.text == "e" for _, node in nodes if node.kind == "name") <= len(powers):
        return False
    for formula, power in powers:
        if power.args[1].kind != "number" and "e" not in (step.name for step in steps):
            raise formula.error(
                "this has two readings, since e also stands alone; write exp(...) for "
                "Euler's number, or declare e under [data]",
                power,
            )
    return True


def vocabulary_of(names: Names) -> Vocabulary:
    """Say what the words are in a formula that may bring in no data of its own."""
    ranks = {name: len(shape) for name, shape in names.shapes.items()}
    others = [*map(str, names.axes), "pi", "e", "I", "δ"]
    aliases = {word: word for word in others if word.isidentifier()}
    return Vocabulary(ranks, CALLABLE, aliases, books=True, closed=True)


def settled_alone(formula: Formula, names: Names) -> Formula:
    typed = parse(formula, vocabulary_of(names))

    def read(choices: Choices) -> Node:
        reader = Settler(formula, typed, deepcopy(names), choices)
        term = reader.term(typed)
        return reader.array(term, by_place(term.axes))

    return replace(formula, settled=best_reading(read, lambda tree: tree.form))
