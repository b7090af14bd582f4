"""The `Model` record, by which a module describes itself to the runtime."""

from math import inf
from typing import Any

from derive.calculus import Derivation
from derive.calculus.ports import Port
from derive.calculus.roles import Role
from derive.calculus.stable import constant_value
from derive.emit.layout import (
    Group,
    Piece,
    laid_out,
    literal,
    prefixed,
    tuple_of,
)
from derive.language import losses
from derive.language.declarations import Variable, identifier
from derive.language.quantities import Shape


def model_record(
    derivation: Derivation, kernels: dict[str, Piece], *, compiled: bool
) -> str:
    """Write the `Model` that tells the runtime about the module and its kernels."""
    problem, graph, facts = derivation.problem, derivation.graph, derivation.structure
    cuts = [each.symbol.axes for each in problem.data if each.ordinal]
    parameters = [
        _variable(
            "Parameter",
            each,
            start=each.value,
            penalised=each.symbol in facts.penalised and each.symbol.axes not in cuts,
            random=each.symbol in facts.random,
            linear=each.symbol in facts.linear,
            symmetric=each.symbol.symmetric,
            identity=each.symbol in facts.identity,
            jumps=each.symbol in facts.jumps,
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
            ordinal=each.ordinal,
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
    if facts.scalar:
        fields += ["broadcasting=_runtime.Broadcasting(_predict, _errors)"]
    if facts.roles:
        fields += [tuple_of([_role(role) for role in facts.roles], "roles=")]
    fields += _keywords(
        terms=tuple(tuple(identifier(p.name) for p in term) for term in facts.terms),
        ascending=tuple(
            (identifier(a.name), identifier(b.name)) for a, b in facts.ascending
        ),
        constants={each.identifier: each.value for each in problem.constants},
        residual_scale=None if graph.scale == 1 else constant_value(graph.scale),
        quadratic=facts.quadratic,
        regression=facts.regression,
        monotone=facts.monotone,
        probability=facts.probability,
        family=losses.family_of(problem.spec.table) or None,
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


def _role(role: Role) -> Group:
    rest = _keywords(
        column=identifier(role.column.name) if role.column else None,
        power=None if role.power == 1 else role.power,
        link=role.link or None,
        logarithmic=role.logarithmic,
        depth=role.depth or None,
    )
    name = identifier(role.parameter.name)
    return Group("_runtime.Role(", [literal(name), literal(role.kind), *rest])


def _port(port: Port) -> Group:
    names = [identifier(term.parameter.name) for term in port.terms]
    flipped = [name for name, t in zip(names, port.terms, strict=True) if t.transposed]
    rest = _keywords(shape=_sizes(port.symbol.axes), transposed=tuple(flipped))
    return Group("_runtime.Port(", [literal(tuple(names)), *rest])
