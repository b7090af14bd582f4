"""Typed statements, which every target builds and one printer lays out.

Expressions are Python's own syntax trees, so no brackets are placed by hand.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, TypeAlias

Expression: TypeAlias = ast.expr


class Global(ast.Name):
    """A name that the module must supply, such as `np`, as opposed to a variable."""


@dataclass(frozen=True)
class Assign:
    """`target = value`, or with an `operator` such as "-", `target -= value`."""

    target: Expression
    value: Expression
    operator: str = ""
    comment: str = ""


@dataclass(frozen=True)
class Do:
    """An expression for its effect, or after a `keyword` such as "raise"."""

    value: Expression
    keyword: str = ""


@dataclass(frozen=True)
class Return:
    value: Expression
    comment: str = ""


@dataclass(frozen=True)
class For:
    target: Expression
    over: Expression
    body: Sequence["Statement"]


@dataclass(frozen=True)
class If:
    test: Expression
    body: Sequence["Statement"]


@dataclass(frozen=True)
class Function:
    """A definition. Each argument is written in full, as in "q: float = 0.5"."""

    name: str
    arguments: Sequence[str]
    returns: str
    body: Sequence["Statement"]
    doc: str = ""
    decorator: Expression | None = None


Statement: TypeAlias = Assign | Do | Return | For | If | Function


def code(template: str, *operands: Expression | str) -> Expression:
    """Fill the {} of a template with expressions, or with the names of variables."""
    filling = {f"_{i}": variable(each) for i, each in enumerate(operands)}

    def filled(part: Any) -> Any:
        if isinstance(part, ast.Name):
            return filling.get(part.id) or Global(part.id)
        if isinstance(part, ast.AST):
            return type(part)(**{k: filled(v) for k, v in ast.iter_fields(part)})
        return list(map(filled, part)) if isinstance(part, list) else part

    expression: Expression = filled(_parsed(template.format(*filling)))
    return expression


def variable(name: Expression | str) -> Expression:
    return ast.Name(name) if isinstance(name, str) else name


def call(
    function: str, /, *operands: Expression | str, **named: Expression
) -> Expression:
    keywords = [ast.keyword(name, value) for name, value in named.items()]
    return ast.Call(code(function), list(map(variable, operands)), keywords)


def mapping(items: Mapping[str, Expression | str], *others: Expression) -> Expression:
    """Return a dict, into which some others are unpacked."""
    keys: list[Expression | None] = [ast.Constant(key) for key in items]
    values = map(variable, items.values())
    return ast.Dict(keys + [None] * len(others), [*values, *others])


def several(items: Iterable[Expression | str]) -> Expression:
    """Return a tuple."""
    return ast.Tuple(list(map(variable, items)))


def assign(target: Expression | str, value: Expression, operator: str = "") -> Assign:
    return Assign(variable(target), value, operator)


def globals_in(part: object) -> Iterator[Global]:
    """Find each use of a global name in statements or expressions."""
    if isinstance(part, ast.AST):
        yield from (each for each in ast.walk(part) if isinstance(each, Global))
    elif is_dataclass(part):
        yield from globals_in([getattr(part, field.name) for field in fields(part)])
    elif isinstance(part, list | tuple):
        for each in part:
            yield from globals_in(each)


@cache
def _parsed(text: str) -> Expression:
    return ast.parse(text, mode="eval").body
