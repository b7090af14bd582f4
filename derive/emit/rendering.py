"""A template → a module's source, with what every module says of itself."""

import textwrap
from functools import cache
from importlib import resources
from typing import Any

import jinja2

from derive.emit.layout import LINE, laid_out, literal, prefixed
from derive.emit.listing import Tables
from derive.emit.printer import printed
from derive.emit.stamp import stamped
from derive.emit.target import Target
from derive.language import Problem
from derive.language.spec import FORMAT


def rendered(
    template: str,
    problem: Problem,
    origin: str,
    target: Target,
    tables: Tables,
    **parts: Any,
) -> str:
    series = (prefixed(f"{name} = ", literal(terms)) for terms, name in tables.items())
    formulas = _formulas(problem)
    body = _template(template).render(
        name=problem.name,
        formulas=formulas,
        quote='r"""' if any("\\" in line for line in formulas) else '"""',
        origin=literal(origin),
        target=target,
        series=list(map(laid_out, series)),
        **parts,
    )
    return stamped(body)


def carried_spec(problem: Problem) -> dict[str, Any]:
    return {"format": FORMAT, **problem.spec.table}


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printed"] = printed
    text = (resources.files("derive.templates") / name).read_text("utf-8")
    return environment.from_string(text)


def _formulas(problem: Problem) -> list[str]:
    """Quote the formulas for a docstring."""
    steps = problem.steps
    if problem.bare:
        steps = tuple(step for step in steps if step is not problem.yhat)
    equations = (
        f"{step.symbol.name} = {' '.join(step.formula.text.split())}" for step in steps
    )
    return [
        line.replace('"', "'")
        for equation in equations
        for line in textwrap.wrap(
            equation, LINE - 4, subsequent_indent="    ", break_on_hyphens=False
        )
    ]
