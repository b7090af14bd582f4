"""A Derivation → the source of a trainer."""

import re
import textwrap
from functools import cache
from importlib import resources

import jinja2

from derive.calculus import Derivation
from derive.emit.flow import Flow
from derive.emit.interface import Function, model_record, public_functions
from derive.emit.layout import LINE, laid_out, literal, prefixed, signature
from derive.emit.listing import RUNTIME_FUNCTIONS, Listing
from derive.emit.stamp import stamped
from derive.language import Problem
from derive.language.declarations import Variable
from derive.language.quantities import Quantity
from derive.language.spec import FORMAT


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


def source_of(derivation: Derivation, origin: str = "") -> str:
    """Write a module. `origin` says where its spec came from."""
    problem = derivation.problem
    tables: dict[object, str] = {}
    kernels = {name: _kernel(derivation, name, tables) for name in derivation.kernels}
    code = "\n".join(kernel.body for kernel in kernels.values())
    spec = {"format": FORMAT, **problem.spec.table}
    return stamped(
        _template().render(
            name=problem.name,
            formulas=_formulas(problem),
            fields=[(p.identifier, _describe(p)) for p in problem.parameters],
            kernels=kernels,
            public=public_functions(problem),
            model=model_record(derivation, list(kernels)),
            spec=laid_out(prefixed("SPEC: dict[str, Any] = ", literal(spec))),
            origin=literal(origin),
            series=[
                laid_out(prefixed(f"{n} = ", literal(c))) for c, n in tables.items()
            ],
            needs_numpy=bool(re.search(r"\bnp\.", code)),
            needs_scipy=bool(re.search(r"\bspecial\.", code)),
            functions=[
                name for name in RUNTIME_FUNCTIONS if re.search(rf"\b{name}\(", code)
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


def _kernel(derivation: Derivation, name: str, tables: dict[object, str]) -> Function:
    kernel = derivation.kernels[name]
    flow = Flow(kernel, _arguments(derivation, name), derivation.graph.program.hints)
    listing = Listing(kernel, flow, tables)
    nodes = flow.arguments + [flow.weight] * name.endswith("sums")
    arguments = [f"{listing.names[node]}: Real" for node in nodes]
    return Function(signature(f"_{name}", arguments, "Any"), "\n".join(listing.lines()))
