"""Give the name z to a linear predictor that the spec leaves inside a function."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from derive.language import Problem
from derive.language.syntax import Formula, Node

_LINEAR = ("+", "neg", "*", "@", "·", "T", "name", "number")


def with_predictors_named(problem: Problem) -> Problem:
    """Return the same problem with a step for each, so that σ(w·x + b) is σ(z)."""
    taken, steps = problem.symbols, problem.steps[:-1]
    found = {s.symbol.name: list(_predictors(problem, s.formula.tree)) for s in steps}
    forms = dict.fromkeys(node.form for nodes in found.values() for node in nodes)
    stem = "u" if "z" in taken else "z"
    free = (f"{stem}{n or ''}" for n in count(int(len(forms) > 1)))
    names = dict(zip(forms, (name for name in free if name not in taken), strict=False))
    if not names:
        return problem

    def named(node: Node, predictors: list[Node]) -> Node:
        if node in predictors:
            return node.becomes("name", text=names[node.form])
        return replace(node, args=tuple(named(arg, predictors) for arg in node.args))

    formulas: dict[str, Formula] = {}
    for step in steps:
        formula, predictors = step.formula, found[step.symbol.name]
        for node in predictors:
            formulas.setdefault(names[node.form], replace(formula, settled=node))
        tree = named(formula.tree, predictors)
        formulas[step.symbol.name] = replace(formula, settled=tree)
    return problem.restated(formulas)


def _predictors(problem: Problem, node: Node, inside: bool = False) -> Iterator[Node]:
    """Find the arguments of functions that add up parameters times other things."""
    parts = list(node.walk())
    names = [problem.symbols.get(part.text) for part in parts if part.kind == "name"]
    if (
        inside
        and node.kind in ("+", "@", "·")
        and all(part.kind in _LINEAR for part in parts)
        and any(part.kind in ("*", "@", "·") for part in parts)
        and any(name and name.role == "parameter" for name in names)
        and any(name and name.rows for name in names)
    ):
        yield node
        return
    inside = node.kind == "call" or (inside and node.kind in ("neg", "/"))
    for arg in node.args:
        yield from _predictors(problem, arg, inside)
