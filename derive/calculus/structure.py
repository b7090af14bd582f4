"""What the shape of a problem tells a solver."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf

import sympy

from derive.calculus.clues import CORNERS, JUMPS, WAVES
from derive.calculus.graph import Graph
from derive.calculus.program import Stage
from derive.calculus.roles import Role, ascending, roles_of, terms_of
from derive.calculus.stable import canonical, is_positive
from derive.language import Problem
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    has_rows,
    is_active,
    quantities,
    subexpressions,
)

# More units than this on a linear predictor are a hidden layer. Nobody reads their
# parameters one by one, and a search that adds them one at a time would take long.
_MOST_UNITS = 4
_MOST_ROLES = 60  # finding each role takes a walk over the whole formula


@dataclass(frozen=True)
class Structure:
    """Facts about a problem; the runtime's `Model` says what each is used for."""

    quadratic: bool
    regression: bool
    monotone: bool
    probability: bool
    scalar: bool  # no vector stands in it, but for those of a plain `w @ x`
    penalised: frozenset[Quantity]
    random: frozenset[Quantity]
    linear: frozenset[Quantity]
    jumps: frozenset[Quantity]
    sparse: frozenset[Quantity]
    identity: frozenset[Quantity]
    roles: tuple[Role, ...]
    terms: tuple[tuple[Quantity, ...], ...]
    ascending: tuple[tuple[Quantity, Quantity], ...]


def structure_of(problem: Problem, graph: Graph) -> Structure:
    parameters = [each.symbol for each in problem.parameters]
    body = graph.program.needed(
        [graph.error, graph.yhat], [port.symbol for port in graph.ports]
    )
    terms = [term for port in graph.ports for term in port.terms]
    regression = _is_regression(problem)

    linear: list[Quantity] = []
    output = graph.yhat if graph.residual is None else graph.residual
    for parameter in parameters if regression or graph.residual is not None else ():
        alone = _degree(graph, output, [parameter])
        if alone == 1 and _degree(graph, output, [*linear, parameter]) == 1:
            linear.append(parameter)

    penalised = {term.parameter for term in terms if has_rows(term.design)}
    for stage in body:
        if isinstance(stage.expr, op.matmul):
            penalised.update(stage.expr.args if stage.symbol.rows else ())

    quadratic = _degree(graph, graph.error, parameters) <= 2
    error, yhat = problem.error.inlined, problem.yhat.inlined
    jumps = set(parameters).intersection(quantities(error)) - _sloped(error)
    random = [] if quadratic else _network_weights(problem, graph)
    searched = not (quadratic or random) and len(parameters) <= _MOST_ROLES
    solved = linear if graph.residual is not None else []
    inverted = {
        symbol
        for part in subexpressions(error)
        if isinstance(part, op.inverse | op.det | op.logdet)
        for symbol in quantities(part)
    }
    return Structure(
        quadratic=quadratic,
        regression=regression,
        monotone=not any(map(_turns, subexpressions(yhat))),
        probability=_is_probability(yhat),
        scalar=_is_scalar(problem),
        penalised=frozenset(penalised.intersection(parameters)),
        random=frozenset(random),
        linear=frozenset(linear),
        jumps=frozenset(jumps),
        sparse=_sparse(problem, graph, body),
        identity=frozenset(
            p
            for p in parameters
            if p.axes[:1] * 2 == p.axes != () and (p in inverted or p.symmetric)
        ),
        roles=roles_of(problem, solved, regression) if searched else (),
        terms=terms_of(problem, linear, regression) if searched else (),
        ascending=ascending(problem) if searched else (),
    )


def _is_scalar(problem: Problem) -> bool:
    """Tell whether every vector is a parameter or features in a product `w @ x`."""

    def plain(expr: Expr) -> bool:
        if isinstance(expr, op.matmul) and not axes_of(expr):
            roles = {getattr(operand, "role", "") for operand in expr.args}
            return roles == {"parameter", "data"}
        return not axes_of(expr) and all(map(plain, expr.args))

    return (
        not any(each.one_hot or each.ordinal for each in problem.data)
        and not any(each.symbol.axes for each in problem.constants)
        and all(len(each.symbol.axes) <= 1 for each in problem.variables)
        and plain(problem.error.inlined)
        and plain(problem.yhat.inlined)
    )


def _is_regression(problem: Problem) -> bool:
    y, yhat = problem.symbols.get("y"), problem.yhat
    if y is None or y.role != "data" or y in quantities(yhat.inlined):
        return False
    read = set(quantities(problem.error.expr))
    for step in reversed(problem.steps[:-1]):
        if step.symbol in read:
            read.update(quantities(step.expr))
    compared = y in read and (yhat.symbol in read or yhat.expr in read)
    return compared and has_rows(yhat.inlined) and not (y.axes or yhat.symbol.axes)


def _network_weights(problem: Problem, graph: Graph) -> list[Quantity]:
    """Return the parameters along hidden axes, unless they are a vector of curves."""
    seen = {size for each in problem.data for size in each.symbol.axes}
    hidden = [p.symbol for p in problem.parameters if set(p.symbol.axes) - seen]
    layer = not problem.error.inlined.has(*WAVES) and any(
        isinstance(size, str) or size > _MOST_UNITS
        for port in graph.ports
        if len(port.terms) > 1
        for size in set(port.symbol.axes) - seen
    )
    return hidden if layer or any(len(p.axes) > 1 for p in hidden) else []


def _sparse(problem: Problem, graph: Graph, body: list[Stage]) -> frozenset[Quantity]:
    """Return the data that only designs read: as it is, or if one-hot also scaled."""
    one_hot = {each.symbol for each in problem.data if each.one_hot}
    dense = {q for stage in body for q in quantities(stage.expr)}
    dense.update(quantities(graph.yhat))
    found = set()
    for design in (term.design for port in graph.ports for term in port.terms):
        if design.is_Symbol:
            found.add(design)
            continue
        inner = design.args[0] if isinstance(design, f.finite) else design
        inner = inner.replace(f.times, sympy.Mul)
        for summand in sympy.Add.make_args(sympy.expand_mul(inner)):
            vectors = [part for part in sympy.Mul.make_args(summand) if axes_of(part)]
            if len(vectors) == 1 and vectors[0] in one_hot:
                found.add(vectors[0])
                summand /= vectors[0]
            dense.update(quantities(summand))
    return frozenset(symbol for symbol in found - dense if symbol.axes)


def _sloped(expr: Expr) -> set[Quantity]:
    """Return the symbols that an expression reads other than through a jump."""
    if isinstance(expr, Quantity):
        return {expr}
    args = () if isinstance(expr, JUMPS) else expr.args[isinstance(expr, f.where) :]
    return set().union(*map(_sloped, args))


def _turns(part: Expr) -> bool:
    even = part.is_Pow and part.exp.is_even
    return is_active(part) and (
        even or isinstance(part, (*WAVES, *JUMPS, *CORNERS, f.cosh))
    )


def _is_probability(yhat: Expr) -> bool:
    if not axes_of(yhat):
        low, high = _range(canonical(yhat))
        return low >= 0 and high <= 1
    if isinstance(yhat, f.exp):  # softmax(z) is exp(z - logsumexp(z))
        return any(
            isinstance(part, op.logsumexp) and yhat.args[0] == part.args[0] - part
            for part in subexpressions(yhat)
        )
    return any(
        isinstance(base := factor.as_base_exp()[0], op.sum)
        and yhat * base == base.args[0]
        and is_positive(base.args[0], or_zero=True)
        for factor in sympy.Mul.make_args(yhat)
    )


def _range(expr: Expr) -> tuple[float, float]:
    """Bound a value by interval arithmetic."""
    if expr.is_Number or expr is sympy.pi:
        return float(expr), float(expr)
    if isinstance(expr, Quantity):
        return expr.low, expr.high
    if isinstance(expr, Tensor):
        return -inf, inf
    lows, highs = zip(*map(_range, expr.args), strict=True)
    if expr.is_Add:
        return sum(lows), sum(highs)
    if expr.is_Mul:
        ends = [1.0]
        for pair in zip(lows, highs, strict=True):
            products = [a * b if a and b else 0.0 for a in ends for b in pair]
            ends = [min(products), max(products)]
        return ends[0], ends[1]
    if expr.is_Pow and lows[0] >= 0:
        small = (highs[0] <= 1 and lows[1] >= 0) or (lows[0] >= 1 and highs[1] <= 0)
        return 0, 1 if small else inf
    if isinstance(expr, f.exp) and highs[0] <= 0:
        return 0, 1
    if isinstance(expr, f.expm1) and highs[0] <= 0:
        return -1, 0
    if isinstance(expr, f.where):
        return min(lows[1:]), max(highs[1:])
    if isinstance(expr, f.maximum | f.minimum):
        pick = max if isinstance(expr, f.maximum) else min
        return pick(lows), pick(highs)
    return expr.entry.range if isinstance(expr, f.Pointwise) else (-inf, inf)


def _degree(graph: Graph, output: Expr, of: Collection[Quantity]) -> float:
    """Bound the degree of a stage as a polynomial in some parameters."""
    degrees: dict[Expr, float] = dict.fromkeys(of, 1)

    def degree(expr: Expr) -> float:
        parts = [degree(arg) for arg in expr.args]
        if not any(parts):
            return degrees.get(expr, 0)
        if expr.is_Add or (isinstance(expr, f.where) and not parts[0]):
            return max(parts)
        if expr.is_Mul or (isinstance(expr, Tensor) and expr.entry.linear):
            return sum(parts)
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            return parts[0] * int(expr.exp)
        return inf

    for stage in graph.program.needed([output]):
        degrees[stage.symbol] = degree(stage.expr)
    return degree(output)
