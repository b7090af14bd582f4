"""The whole of a standalone module."""

import ast
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from derive.calculus import Derivation
from derive.calculus.kernels import each_output
from derive.calculus.program import needed
from derive.emit.forms import Forms
from derive.emit.helpers import needed_by
from derive.emit.interface import constant_arguments, data_arguments
from derive.emit.layout import LINE, filled, literal, prefixed
from derive.emit.listing import Tables
from derive.emit.rendering import carried_spec, rendered
from derive.emit.standalone.columns import as_labels, as_numbers, has_labels, unpacking
from derive.emit.standalone.formulas import Formula, definitions
from derive.emit.standalone.rows_first import RowsFirst
from derive.emit.standalone.training import DEFAULTS, training
from derive.emit.statements import (
    Expression,
    Function,
    Return,
    call,
    code,
    globals_in,
    mapping,
)
from derive.language import Problem
from derive.language.declarations import Variable

_PURPOSES = {
    "predict": ("Array", "Return the prediction for each row."),
    "loss": ("float", "Return the mean error over the rows."),
    "gradient": ("Params", "Return the derivative of the loss by each parameter."),
}


def standalone_source(derivation: Derivation, origin: str = "") -> str:
    problem = derivation.problem
    tables: Tables = {}
    formulas = _formulas(derivation, tables)
    # The size of an axis is of use only to `train`, unless a formula reads it.
    axes = {axis for each in problem.variables for axis in each.symbol.axes}
    constants = [
        each
        for each in problem.constants
        if each.name not in axes or any(f.name_of(each) for f in formulas.values())
    ]
    public = [_function(problem, *item, constants) for item in formulas.items()]
    public.append(training(derivation, constants))
    defined = definitions(list(formulas.values()), tables)
    reads = {name.id for name in globals_in(public + defined)}
    copied = needed_by(reads)
    imports = {line for helper in copied for line in helper.imports}
    table = carried_spec(problem)
    if table["format"] == 1:  # It goes without saying.
        del table["format"]
    return rendered(
        "standalone.py.j2",
        problem,
        origin,
        "standalone",
        tables,
        aliases=_unshadowed(public, problem),
        notes=_notes(problem),
        functions=public + defined,
        copied=[helper.source for helper in copied],
        imports=sorted(imports - {"import numpy as np"}),
        spec=filled(prefixed("SPEC: dict[str, Any] = ", literal(table))),
        reads=reads,
    )


def _formulas(derivation: Derivation, tables: Tables) -> dict[str, Formula]:
    problem, forms = derivation.problem, Forms(derivation)

    def formula(kernel: str, data: Sequence[Variable], results: slice) -> Formula:
        listed = forms.plainest(kernel)
        outputs = tuple(each_output(listed.kernel.outputs))[results]
        stages = {stage.symbol: stage for stage in listed.kernel.stages}
        steps = tuple(needed(stages, [output.expr for output in outputs]))
        listed = replace(
            listed, kernel=replace(listed.kernel, stages=steps, outputs=outputs)
        )
        flow = RowsFirst(listed, [*problem.parameters, *data, *problem.constants])
        return Formula(flow, tables, outputs)

    return {
        "predict": formula("predict", problem.inputs, slice(None)),
        "loss": formula("sums", problem.data, slice(1)),
        "gradient": formula("sums", problem.data, slice(1, None)),
    }


def _function(
    problem: Problem, name: str, formula: Formula, constants: Sequence[Variable]
) -> Function:
    columns = problem.inputs if name == "predict" else problem.data
    positional, by_name = data_arguments(problem, columns, "Array")
    keywords = by_name + constant_arguments(constants)
    arguments = ["params: Params", *positional, *["*"] * bool(keywords), *keywords]
    lines = formula.statements()
    read = [each for each in columns if formula.name_of(each)]
    own = {each.name: formula.name_of(each) for each in problem.parameters}

    def size(axis: str | int) -> Expression | None:
        for each in problem.parameters:
            if axis in each.symbol.axes:
                key = each.name
                held = own[key] = own[key] or formula.names.fresh(key)
                place = each.symbol.axes.index(axis)
                return code(f"{{}}.shape[{place}]" if place else "len({})", held)
        return ast.Constant(axis) if isinstance(axis, int) else None

    data = [*as_numbers(read), *as_labels(read, size)]
    head = unpacking({key: held for key, held in own.items() if held})
    results = formula.results()
    if name == "gradient":
        result = mapping(dict(zip(own, results, strict=True)))
    else:
        result = call("float", *results) if name == "loss" else results[0]
    body = [*head, *data, *lines, Return(result, formula.comment)]
    returns, doc = _PURPOSES[name]
    return Function(name, arguments, returns, body, doc, formula.decorator)


def _unshadowed(functions: list[Function], problem: Problem) -> list[str]:
    """Where an argument hides a global name, read that as `_name`. List such names."""
    arguments = {each.identifier for each in problem.data + problem.constants}
    bodies = [function.body for function in functions]
    hidden = [name for name in globals_in(bodies) if name.id in arguments]
    names = sorted({name.id for name in hidden})
    for name in hidden:
        name.id = f"_{name.id}" if name.id in arguments else name.id
    return names


def _notes(problem: Problem) -> list[str]:
    """Say what a caller could not tell from the signatures."""
    shapes = ", ".join(
        f"{p.name} ({' × '.join(map(str, p.symbol.axes))})" if p.symbol.axes else p.name
        for p in problem.parameters
    )
    notes = [
        f"Rows are the first axis of the data, and `params` is a dict of {shapes}."
    ]
    if labelled := [each.identifier for each in problem.data if has_labels(each)]:
        notes.append(
            f"Labels, in {' and '.join(labelled)}, are numbered from 0, or are text, "
            "which is numbered in sorted order."
        )
    if left := sorted(problem.spec.table.get("fit", {}).keys() - DEFAULTS.keys()):
        notes.append(f"`train` does not use the spec's choice of {', '.join(left)}.")
    return textwrap.wrap(" ".join(notes), LINE)
