"""The parts of a module that are not maths: its public functions and description."""

from math import inf
from typing import Any

from derive.calculus import Derivation
from derive.calculus.ports import Port
from derive.calculus.stable import constant_value
from derive.emit.layout import (
    Function,
    Group,
    Piece,
    laid_out,
    literal,
    prefixed,
    signature,
    tuple_of,
)
from derive.language import Problem
from derive.language.declarations import Variable, identifier
from derive.language.quantities import Shape

_WEIGHT = "sample_weight: ArrayLike | None = None"
_RETURNS = {
    "loss": "float",
    "gradient": "Params",
    "loss_and_gradient": "tuple[float, Params]",
    "hessian": "Array",
}


def public_functions(problem: Problem) -> dict[str, Function]:
    constants = tuple_of([each.identifier for each in problem.constants])
    settable = [
        f"{each.identifier}: {type(each.value).__name__} = {literal(each.value)}"
        for each in problem.constants
    ]

    def function(
        name: str, returns: str, keywords: list[str], last: list[str]
    ) -> Function:
        columns = problem.inputs if name == "predict" else problem.data
        by_name = [each for each in columns if not _is_positional(each, problem)]
        first = [] if name == "fit" else ["params: ParamsLike"]
        first += [f"{c.identifier}: ArrayLike" for c in columns if c not in by_name]
        keywords = [f"{c.identifier}: ArrayLike" for c in by_name] + settable + keywords
        rest = ["**options: Unpack[FitOptions]"] if name == "fit" else []
        arguments = first + ["*"] * bool(keywords) + keywords + rest
        passed: list[Piece] = ["_MODEL"] if name == "fit" else ["_MODEL", "params"]
        passed += [tuple_of([c.identifier for c in columns]), constants, *last]
        call = laid_out(Group(f"return _runtime.{name}(", passed), 4)
        return Function(signature(name, arguments, returns), call)

    return {
        "predict": function("predict", "Array", [], []),
        "fit": function("fit", "Fit[Params]", [], ["options"]),
        **{
            name: function(name, returns, [_WEIGHT], ["sample_weight"])
            for name, returns in _RETURNS.items()
        },
    }


def _is_positional(column: Variable, problem: Problem) -> bool:
    """Undeclared inputs have no order of their own, so they could be swapped unseen."""
    inputs = [each for each in problem.inputs if each.name != "y"]
    return column.declared or column.name == "y" or inputs == [column]


def model_record(
    derivation: Derivation, kernels: dict[str, Piece], *, compiled: bool
) -> str:
    """Write the `Model` that tells the runtime about the module and its kernels."""
    problem, graph, facts = derivation.problem, derivation.graph, derivation.structure
    parameters = [
        _variable(
            "Parameter",
            each,
            start=each.value,
            penalised=each.symbol in facts.penalised,
            random=each.symbol in facts.random,
            linear=each.symbol in facts.linear,
        )
        for each in problem.parameters
    ]
    data = [
        _variable(
            "Column",
            each,
            *([] if each in problem.inputs else ["predicts=False"]),
            values=each.symbol.values,
            one_hot=each.one_hot,
            sparse=each.symbol in facts.sparse,
        )
        for each in problem.data
    ]
    fields: list[Piece] = ["module=__name__", "params=Params"]
    fields += [tuple_of(parameters, "parameters="), tuple_of(data, "data=")]
    fields += [tuple_of([_port(port) for port in graph.ports], "ports=")]
    fields += ["public_predict=predict"]
    fields += [
        prefixed(f"{name}=", kernel)
        for name, kernel in kernels.items()
        if not name.startswith("rounded")
    ]
    if derivation.rounding:
        fields += ["rounded=_runtime.Rounded(_rounded_sums, _rounded_curvature)"]
    fields += _keywords(
        constants={each.identifier: each.value for each in problem.constants},
        residual_scale=None if graph.scale == 1 else constant_value(graph.scale),
        quadratic=facts.quadratic,
        likelihood=problem.likelihood,
        compiled=compiled,
        defaults=problem.spec.table.get("fit", {}),
    )
    return laid_out(Group("_MODEL: _runtime.Model[Params] = _runtime.Model(", fields))


def _keywords(**values: Any) -> list[Piece]:
    """Write the keyword arguments that are not at their empty default."""
    return [
        prefixed(f"{name}=", literal(value))
        for name, value in values.items()
        if value is not False and value not in (None, (), {})
    ]


def _sizes(axes: Shape) -> Shape:
    return tuple(identifier(size) if isinstance(size, str) else size for size in axes)


def _variable(kind: str, each: Variable, *more: str, **fields: Any) -> Group:
    symbol = each.symbol
    common = _keywords(
        shape=_sizes(symbol.axes),
        low=None if symbol.low == -inf else symbol.low,
        high=None if symbol.high == inf else symbol.high,
        **fields,
    )
    return Group(f"_runtime.{kind}(", [literal(each.identifier), *common, *more])


def _port(port: Port) -> Group:
    names = [identifier(term.parameter.name) for term in port.terms]
    flipped = [name for name, t in zip(names, port.terms, strict=True) if t.transposed]
    rest = _keywords(shape=_sizes(port.symbol.axes), transposed=tuple(flipped))
    return Group("_runtime.Port(", [literal(tuple(names)), *rest])
