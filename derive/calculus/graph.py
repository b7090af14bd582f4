"""A Problem → the stages from which code is derived.

Named steps are written out, so that log(sigmoid(z)) is seen whole. Stages are cut at
linear predictors, at linear and reducing operations, at a residual, and where a
formula reads so many parameters that its second derivatives would be too many.
"""

from dataclasses import dataclass

import sympy

from derive.calculus.ports import Port, Predictors, as_products
from derive.calculus.program import Program, Stage
from derive.calculus.stable import (
    Form,
    canonical,
    canonical_reasons,
    is_positive,
    with_log_softmax,
)
from derive.calculus.stable.domain import Domain
from derive.language import Problem
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    Value,
    axes_of,
    is_active,
    quantities,
    subexpressions,
)

# A stage of n inputs has n²/2 second derivatives, each about as long as itself.
_MOST_INPUTS = 4


@dataclass(frozen=True)
class Graph:
    """The forward stages of a problem.

    Attributes:
        residual: If the error is `scale * residual**2`, the residual's symbol.
        guarded: A branch of a `where` reads a stage.
        typed: The error as typed, and the reasons for its canonical form.
    """

    program: Program
    ports: tuple[Port, ...]
    yhat: Expr
    error: Quantity
    residual: Quantity | None
    scale: Expr
    guarded: bool
    typed: Form
    domain: Domain


def graph_of(problem: Problem) -> Graph:
    program = Program(problem)
    parameters = [each.symbol for each in problem.parameters]
    predictors = Predictors(program, parameters)
    values: dict[Quantity, Expr] = {}
    written: dict[Quantity, Expr] = {}
    mirrored = _mirrored(problem)
    for step in problem.steps:
        name = step.symbol.name if step is not problem.error else ""
        data = {symbol: value for symbol, value in values.items() if not symbol.active}
        expr = predictors.extract(
            as_products(with_log_softmax(step.expr.xreplace(data | mirrored))), name
        )
        written[step.symbol] = expr.xreplace(written)
        # Each step is rewritten on its own first, while its sums are still whole.
        values[step.symbol] = canonical(expr.xreplace(values))
        if name:
            program.hints.setdefault(values[step.symbol], name)

    def staged(expr: Expr) -> Expr:
        return _narrowed(program.cut(expr), program)

    expr, residual, scale = values[problem.error.symbol], None, sympy.S.One
    if square := _as_square(expr):
        weight, root = square
        r = program.let("r", staged(root))
        expr = weight * r**2
        if is_positive(weight, or_zero=True):
            scale, rest = weight.as_independent(*quantities(weight), as_Add=False)
            residual = Quantity(program.fresh("residual"), rows=True, active=True)
            program.add(Stage(residual, program.cut(r * _root(rest)), "residual"))
    error = program.add(Stage(problem.error.symbol, staged(expr), "error"))
    yhat = staged(values[problem.yhat.symbol])

    cuts = [port.symbol for port in predictors.ports]
    body = program.needed([error], cuts)
    read = {symbol for stage in body for symbol in quantities(stage.expr)}
    ports = [port for port in predictors.ports if port.symbol in read]
    ports += [Port.direct(symbol) for symbol in parameters if symbol in read]
    guarded = _branch_reads(body)
    typed = Form(written[error], canonical_reasons(written[error]))
    domain = Domain(problem, predictors, values)
    return Graph(
        program, tuple(ports), yhat, error, residual, scale, guarded, typed, domain
    )


def _mirrored(problem: Problem) -> dict[Quantity, Expr]:
    """Read a symmetric matrix as its symmetric part, so its gradient is symmetric."""
    parts = {
        symbol: op.symmetric_part(Value(symbol, symbol.axes))
        for symbol in problem.symbols.values()
        if symbol.symmetric
    }
    for symbol in op.covariances(problem.error.inlined):
        parts[symbol] = op.definite.over(symbol.axes)(parts[symbol])
    return parts


def _as_square(error: Expr) -> tuple[Expr, Expr] | None:
    """Split c*r**2, where c has no parameter."""
    factors = sympy.Mul.make_args(error)
    powers = [factor.as_base_exp() for factor in factors if is_active(factor)]
    weight = sympy.Mul(*(factor for factor in factors if not is_active(factor)))
    if not any(exponent == 2 and base.is_Add for base, exponent in powers):
        return None
    if not all(e.is_even for _, e in powers):
        return None
    return weight, sympy.Mul(*(base ** (exponent / 2) for base, exponent in powers))


def _root(weight: Expr) -> Expr:
    """Return a square root of either sign."""
    powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(weight)]
    even = sympy.Mul(*(base ** (e / 2) for base, e in powers if e.is_even))
    return even * sympy.sqrt(weight / even**2)


def _width(expr: Expr) -> int:
    return sum(symbol.active for symbol in quantities(expr))


def _narrowed(expr: Expr, program: Program) -> Expr:
    if _width(expr) <= _MOST_INPUTS:
        return expr
    args = [_narrowed(arg, program) for arg in expr.args]
    # The terms of a sum do not multiply each other's derivatives.
    if not expr.is_Add and _width(expr.func(*args)) > _MOST_INPUTS:
        args = [
            program.let("", arg, axes_of(arg)) if _width(arg) > 1 else arg
            for arg in args
        ]
    return expr.func(*args)


def _branch_reads(body: list[Stage]) -> bool:
    computed = {stage.symbol for stage in body}
    return any(
        computed.intersection(quantities(branch))
        for stage in body
        if not isinstance(stage.expr, Tensor)
        for part in subexpressions(stage.expr)
        if isinstance(part, f.where)
        for branch in part.args[1:]
    )
