"""Give the name z to a linear predictor that the spec leaves inside a function."""

from collections.abc import Iterator
from itertools import count

from derive.errors import InputError
from derive.language import Problem, Spec, problem_of
from derive.language.syntax import Node

_LINEAR = ("+", "neg", "*", "@", "·", "T", "name", "number")


def with_predictors_named(problem: Problem) -> Problem:
    """Return the same problem with a step for each, so that σ(w·x + b) is σ(z)."""
    taken = problem.symbols
    found = {
        _spelling(step.formula.text, node): None
        for step in problem.steps[:-1]
        for node in _predictors(problem, step.formula.tree)
    }
    stem = "u" if "z" in taken else "z"
    free = (f"{stem}{n or ''}" for n in count(int(len(found) > 1)))
    names = dict(zip(found, (name for name in free if name not in taken), strict=False))
    if not names:
        return problem
    define: dict[str, str] = {}
    for step in problem.steps[:-1]:
        text = step.formula.text
        nodes = list(dict.fromkeys(_predictors(problem, step.formula.tree)))
        for node in nodes:
            spelling = _spelling(text, node)
            define.setdefault(names[spelling], spelling)
        for node in reversed(nodes):
            name = names[_spelling(text, node)]
            text = text[: node.start] + name + text[node.end :]
        define[step.symbol.name] = text
    table = {**problem.spec.table, "model": define.pop("yhat"), "define": define}
    try:
        return problem_of(Spec(problem.name, table))
    except InputError:  # The spec was at its limit of names.
        return problem


def _spelling(text: str, node: Node) -> str:
    return text[node.start : node.end]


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
