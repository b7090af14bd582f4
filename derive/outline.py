"""A problem's variables without its formulas, which only SymPy can hold."""

from __future__ import annotations

import ast
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from derive.emit.layout import flat, literal

if TYPE_CHECKING:
    from derive.language import Problem, Spec
    from derive.language.declarations import Variable

_GROUPS = ("parameters", "data", "constants")
_OF_PROBLEM = ("name", "likelihood", "remarks", "bare")
_OF_SYMBOL = ("name", "role", "axes", "rows", "low", "high", "values", "symmetric")


class _Variable(SimpleNamespace):
    """The attributes of a `Variable`, which like one can be a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.name)


class Outline:
    """Stands for a `Problem`, and reads the spec only when asked about a formula.

    To match a file's columns with the variables then costs no import of SymPy.
    """

    def __init__(self, spec: Spec, text: str) -> None:
        """`text` is what `outline_text` returned for this spec."""
        plain, groups, inputs = ast.literal_eval(text)
        vars(self).update(plain, spec=spec)
        for group, variables in groups.items():
            made = (
                _Variable(**own, symbol=SimpleNamespace(**s)) for own, s in variables
            )
            setattr(self, group, tuple(made))
        self.inputs = tuple(each for each in self.data if each.name in inputs)
        self.variables = self.parameters + self.data + self.constants

    @cached_property
    def _problem(self) -> Problem:
        from derive.language import problem_of

        return problem_of(self.spec)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._problem, name)


def outline_text(problem: Problem) -> str:
    plain = {name: getattr(problem, name) for name in _OF_PROBLEM}
    groups = {group: list(map(_facts, getattr(problem, group))) for group in _GROUPS}
    return flat(literal((plain, groups, [each.name for each in problem.inputs])))


def _facts(each: Variable) -> tuple[dict[str, Any], dict[str, Any]]:
    own = vars(each) | {"name": each.name, "identifier": each.identifier}
    symbol = own.pop("symbol")
    return own, {name: getattr(symbol, name) for name in _OF_SYMBOL}
