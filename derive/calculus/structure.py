"""What the shape of a problem tells a solver."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf

from derive.calculus.graph import Graph
from derive.language import Problem
from derive.language import functions as f
from derive.language.quantities import Expr, Quantity, Tensor, has_rows, quantities


@dataclass(frozen=True)
class Structure:
    """Facts about a problem; the runtime's `Model` says what each is used for."""

    quadratic: bool
    penalised: frozenset[Quantity]
    random: frozenset[Quantity]
    linear: frozenset[Quantity]
    sparse: frozenset[Quantity]


def structure_of(problem: Problem, graph: Graph) -> Structure:
    parameters = [each.symbol for each in problem.parameters]
    body = graph.program.needed(
        [graph.error, graph.yhat], [port.symbol for port in graph.ports]
    )
    terms = [term for port in graph.ports for term in port.terms]

    linear: list[Quantity] = []
    for parameter in parameters if graph.residual is not None else ():
        if _degree(graph, graph.residual, [*linear, parameter]) <= 1:
            linear.append(parameter)

    penalised = {term.parameter for term in terms if has_rows(term.design)}
    for stage in body:
        if isinstance(stage.expr, Tensor) and stage.expr.operation == "@":
            penalised.update(stage.expr.args if stage.symbol.rows else ())

    # Nothing in the data tells the entries along a hidden axis apart.
    quadratic = _degree(graph, graph.error, parameters) <= 2
    seen = {size for each in problem.data for size in each.symbol.axes}
    random = [p for p in parameters if not quadratic and not seen.issuperset(p.axes)]

    elsewhere = [stage.expr for stage in body] + [graph.yhat]
    elsewhere += [term.design for term in terms if not term.design.is_Symbol]
    dense = {symbol for expr in elsewhere for symbol in quantities(expr)}
    sparse = {term.design for term in terms if term.design.is_Symbol} - dense
    return Structure(
        quadratic,
        frozenset(penalised.intersection(parameters)),
        frozenset(random),
        frozenset(linear),
        frozenset(symbol for symbol in sparse if symbol.axes),
    )


def _degree(graph: Graph, output: Expr, of: Collection[Quantity]) -> float:
    """Bound the degree of a stage as a polynomial in some parameters."""
    degrees: dict[Expr, float] = dict.fromkeys(of, 1)

    def degree(expr: Expr) -> float:
        parts = [degree(arg) for arg in expr.args]
        if not any(parts):
            return degrees.get(expr, 0)
        if expr.is_Add or (isinstance(expr, f.where) and not parts[0]):
            return max(parts)
        if expr.is_Mul or (isinstance(expr, Tensor) and "log" not in expr.operation):
            return sum(parts)
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            return parts[0] * int(expr.exp)
        return inf

    for stage in graph.program.needed([output]):
        degrees[stage.symbol] = degree(stage.expr)
    return degree(output)
