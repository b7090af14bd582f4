"""A Derivation → the source of a trainer."""

import re
import textwrap
from functools import cache
from importlib import resources
from typing import TypeVar

import jinja2

from derive.calculus import Derivation
from derive.emit.descent import Descent
from derive.emit.description import model_record
from derive.emit.flow import Flow, Step
from derive.emit.interface import public_functions
from derive.emit.layout import LINE, Function, Group, Piece, laid_out, literal, prefixed
from derive.emit.listing import RUNTIME_FUNCTIONS, Listing
from derive.emit.loops import CompiledDescent
from derive.emit.stamp import stamped
from derive.emit.target import Target
from derive.emit.tiling import Tiled
from derive.language import Problem
from derive.language.declarations import Variable
from derive.language.quantities import Quantity
from derive.language.spec import FORMAT

F = TypeVar("F", bound=Flow)
_COMPILED = ("sums", "predict", "errors")


@cache
def _template() -> jinja2.Template:
    text = (resources.files("derive.templates") / "trainer.py.j2").read_text("utf-8")
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.from_string(text)


def source_of(
    derivation: Derivation, origin: str = "", target: Target = "numpy"
) -> str:
    """Write a module. `origin` says where its spec came from."""
    problem = derivation.problem
    tables: dict[object, str] = {}
    kernels, offered = _kernels(derivation, target, tables)
    code = "\n".join(kernel.body for kernel in kernels.values())
    spec = {"format": FORMAT, **problem.spec.table}
    return stamped(
        _template().render(
            name=problem.name,
            formulas=_formulas(problem),
            fields=[(p.identifier, _describe(p)) for p in problem.parameters],
            kernels=kernels,
            public=public_functions(problem),
            model=model_record(derivation, offered, compiled=target == "numba"),
            spec=laid_out(prefixed("SPEC: dict[str, Any] = ", literal(spec))),
            origin=literal(origin),
            series=[
                laid_out(prefixed(f"{n} = ", literal(c))) for c, n in tables.items()
            ],
            target=target,
            needs_math=bool(re.search(r"\bmath\.", code)),
            needs_floats=bool(re.search(r"\bfloats\.", code)),
            needs_numpy=bool(re.search(r"\bnp\.", code)),
            needs_scipy=bool(re.search(r"\bspecial\.", code)),
            functions=[
                name
                for name in RUNTIME_FUNCTIONS
                if re.search(rf"(?<![\w.]){name}\(", code)
            ],
        )
    )


def _formulas(problem: Problem) -> list[str]:
    """Quote the formulas. They have been parsed, so they hold no quote or backslash."""
    equations = (
        f"{step.symbol.name} = {' '.join(step.formula.text.split())}"
        for step in problem.steps
    )
    return [
        line
        for equation in equations
        for line in textwrap.wrap(
            equation, LINE - 4, subsequent_indent="    ", break_on_hyphens=False
        )
    ]


def _describe(parameter: Variable) -> str:
    axes = parameter.symbol.axes
    return f"Array  # {' × '.join(map(str, axes))}" if axes else "float"


def _arguments(derivation: Derivation, kernel: str) -> list[Quantity]:
    problem = derivation.problem
    parameters = () if kernel == "design" else problem.parameters
    data = problem.inputs if kernel == "predict" else problem.data
    symbols = [each.symbol for each in parameters + data + problem.constants]
    if derivation.rounding and kernel.startswith("rounded"):
        symbols += derivation.rounding.widths
    return symbols


def _flow(kind: type[F], derivation: Derivation, kernel: str) -> F:
    arguments, hints = _arguments(derivation, kernel), derivation.graph.program.hints
    return kind(
        derivation.kernels[kernel], arguments, hints, summed=kernel.endswith("sums")
    )


def _kernels(
    derivation: Derivation, target: Target, tables: dict[object, str]
) -> tuple[dict[str, Function], dict[str, Piece]]:
    """Return the functions by their names, and what the `Model` takes of them."""
    flows = {name: _flow(Flow, derivation, name) for name in derivation.kernels}
    listings = {name: Listing(flow, tables) for name, flow in flows.items()}
    kernels: dict[str, Piece] = {name: f"_{name}" for name in flows}
    step = _flow(Step, derivation, "sums")
    count = f"parameters={len(derivation.problem.parameters)}"
    if target == "numba":
        for name in filter(lambda name: Tiled.serves(flows[name]), _COMPILED):
            listings[f"tiled_{name}"] = Tiled(flows[name], tables)
            versions = [f"_tiled_{name}", f"_{name}", count]
            kernels[name] = Group("lanes.by_tile(", versions)
        listings["descend"] = CompiledDescent(step, tables)
        kernels["descend"] = Group("lanes.by_row(", ["_descend", count])
    elif Descent.serves(step):
        listings["descend"] = Descent(step, tables)
        kernels["descend"] = Group("floats.by_row(", ["_descend", "_sums", count])
    return {name: each.function(f"_{name}") for name, each in listings.items()}, kernels
