"""A Derivation → the source of a trainer."""

from dataclasses import replace
from typing import TypeVar

from derive.calculus import Derivation
from derive.emit.descent import Descent
from derive.emit.description import model_record
from derive.emit.flow import Flow
from derive.emit.forms import Forms
from derive.emit.helpers import helpers, needed_by
from derive.emit.interface import public_functions
from derive.emit.layout import Group, Piece, laid_out, literal, prefixed
from derive.emit.listing import Listing, Tables
from derive.emit.loops import CompiledDescent
from derive.emit.rendering import carried_spec, rendered
from derive.emit.standalone import standalone_source
from derive.emit.statements import Function, globals_in
from derive.emit.step import Step
from derive.emit.target import Target
from derive.emit.tiling import Tiled
from derive.language.declarations import Variable
from derive.language.quantities import Quantity

F = TypeVar("F", bound=Flow)
_COMPILED = ("sums", "predict", "errors")
_PURPOSES = {
    "sums": "Return the error and its gradient, summed over one block of rows.",
    "predict": "Return the prediction for each row.",
    "errors": "Return the error of each row.",
    "design": "Return what multiplies each parameter of each linear predictor.",
    "curvature": "Return each row's error, its slopes, and how they change.",
    "residuals": "Return each row's residual and its slopes.",
    "kinks": "Return, for each kink, what is 0 on it.",
    "role_inputs": "Return what the search for a start holds parameters against.",
    "rounded_sums": "Do what `_sums` does, with the kinks rounded off.",
    "rounded_curvature": "Do what `_curvature` does, with the kinks rounded off.",
    "descend": "Take a step for each row visited, with the rate as part of its weight.",
    "tiled_sums": "Do what `_sums` does, with each variable holding a tile of rows.",
    "tiled_predict": "Do what `_predict` does, a tile of rows at a time.",
    "tiled_errors": "Do what `_errors` does, a tile of rows at a time.",
}


def source_of(
    derivation: Derivation, origin: str = "", target: Target = "numpy"
) -> str:
    """Write a module. `origin` says where its spec came from."""
    if target == "standalone":
        return standalone_source(derivation, origin)
    problem = derivation.problem
    tables: Tables = {}
    kernels, offered = _kernels(derivation, target, tables)
    reads = {name.id for name in globals_in(kernels)}
    imported = {"functions": ["Real"]}
    for name in sorted(reads & helpers().keys()):
        imported.setdefault(helpers()[name].module, []).append(name)
    compiled = "lanes" in reads
    return rendered(
        "trainer.py.j2",
        problem,
        origin,
        target,
        tables,
        fields=[(p.identifier, _describe(p)) for p in problem.parameters],
        public=public_functions(problem),
        kernels=kernels,
        model=model_record(derivation, offered, compiled=compiled),
        spec=laid_out(
            prefixed("SPEC: dict[str, Any] = ", literal(carried_spec(problem)))
        ),
        reads=reads,
        compiled=compiled,
        uses_floats="descend" in offered and not compiled,
        imported=sorted(imported.items()),
        needs_scipy="special" in reads.union(*(h.reads for h in needed_by(reads))),
    )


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


def _kernels(
    derivation: Derivation, target: Target, tables: Tables
) -> tuple[list[Function], dict[str, Piece]]:
    """Return the functions, and what the `Model` takes of them by name."""
    forms = Forms(derivation)

    def flow(kind: type[F], name: str) -> F:
        arguments = _arguments(derivation, name)
        return kind(forms.fastest(name), arguments, summed=name.endswith("sums"))

    flows = {name: flow(Flow, name) for name in derivation.kernels}
    listings = {name: Listing(each, tables) for name, each in flows.items()}
    offered: dict[str, Piece] = {name: f"_{name}" for name in flows}
    step = flow(Step, "sums")
    count = f"parameters={len(derivation.problem.parameters)}"
    # A column of labels reaches the kernels as an object that only NumPy's code takes.
    by_row = not any(each.index for each in derivation.problem.data)
    if by_row and target == "numba" and CompiledDescent.serves(step):
        for name in filter(lambda name: Tiled.serves(flows[name]), _COMPILED):
            listings[f"tiled_{name}"] = Tiled(flows[name], tables)
            versions = [f"_tiled_{name}", f"_{name}", count]
            offered[name] = Group("lanes.by_tile(", versions)
        listings["descend"] = CompiledDescent(step, tables)
        offered["descend"] = Group("lanes.by_row(", ["_descend", count])
    elif by_row and Descent.serves(step):
        listings["descend"] = Descent(step, tables)
        offered["descend"] = Group("floats.by_row(", ["_descend", "_sums", count])
    functions = [
        replace(listing.function(f"_{name}"), doc=_PURPOSES[name])
        for name, listing in listings.items()
    ]
    return functions, offered
