"""`train`: a plain loop of gradient descent."""

import ast
from collections.abc import Sequence
from math import isfinite

from derive.calculus import Derivation
from derive.emit.interface import constant_arguments, data_arguments, is_positional
from derive.emit.naming import Names
from derive.emit.standalone.columns import as_labels, as_numbers, unpacking
from derive.emit.standalone.formulas import RESERVED
from derive.emit.standalone.start import Start
from derive.emit.statements import (
    Assign,
    Do,
    Expression,
    For,
    Function,
    If,
    Return,
    Statement,
    assign,
    call,
    code,
    mapping,
    variable,
)
from derive.language import Problem
from derive.language.declarations import Variable

# The rate suits data of about unit size.
DEFAULTS = {"learning_rate": 0.01, "epochs": 1000, "batch_size": None}
_KINDS = {"learning_rate": "float", "epochs": "int", "batch_size": "int | None"}
_DOC = "Descend the gradient, on all the rows at once or on batches in their order."
_DIVERGED = "the loss is not finite; lower the rate or set a start"


def training(derivation: Derivation, constants: Sequence[Variable]) -> Function:
    """`constants` are those that `loss` and `gradient` take."""
    problem = derivation.problem
    given = [each.identifier for each in problem.data + problem.constants]
    names = Names(["np", "start", *RESERVED, *DEFAULTS, *given])
    own = {each.name: names.fresh(each.name) for each in problem.parameters}
    start = Start(derivation, names)
    size, first, slopes = map(names.fresh, ("size", "i", "dE"))
    count = call("len", problem.data[-1].identifier)

    def called(function: str, column: str) -> Expression:
        positional, by_name = (
            [],
            {c.identifier: variable(c.identifier) for c in constants},
        )
        for each in problem.data:
            value = code(column, each.identifier, first, size)
            if is_positional(each, problem):
                positional.append(value)
            else:
                by_name[each.identifier] = value
        return call(function, "params", *positional, **by_name)

    step: list[Statement] = [
        assign(slopes, called("gradient", "{0}[{1} : {1} + {2}]")),
        *(_update(each, own[each.name], slopes) for each in problem.parameters),
        assign("params", mapping(own)),
    ]
    batches = For(variable(first), code("range(0, {}, {})", count, size), step)
    error = call("ArithmeticError", ast.Constant(_DIVERGED))
    stray = call("ValueError", ast.Constant("a key of start is no parameter's name"))
    body = [
        *as_numbers(problem.data),
        *as_labels(problem.data, start.stated),
        *start.statements(),
        If(
            code("len({}) > {}", "params", ast.Constant(len(own))), [Do(stray, "raise")]
        ),
        *unpacking(own),
        assign(size, code("{} or {}", "batch_size", count)),
        For(variable(names.fresh("_")), call("range", "epochs"), [batches]),
        If(code("not np.isfinite({})", called("loss", "{}")), [Do(error, "raise")]),
        Return(variable("params")),
    ]
    return Function("train", _arguments(problem), "Params", body, _DOC)


def _arguments(problem: Problem) -> list[str]:
    chosen = DEFAULTS | problem.spec.table.get("fit", {})
    positional, by_name = data_arguments(problem, problem.data, "Array")
    keywords = by_name + constant_arguments(problem.constants)
    return [
        *positional,
        *(f"{name}: {kind} = {chosen[name]!r}" for name, kind in _KINDS.items()),
        "start: Params | None = None",
        *["*"] * bool(keywords),
        *keywords,
    ]


def _update(each: Variable, name: str, slopes: str) -> Statement:
    """A step stops short of a bound, on which a formula is often undefined."""
    step = code("{} * {}[{}]", "learning_rate", slopes, ast.Constant(each.name))
    limits = ("np.minimum", each.symbol.low), ("np.maximum", each.symbol.high)
    comment = ""
    for function, bound in limits:
        if isfinite(bound):
            room = code("{} - {}", name, ast.Constant(bound)) if bound else name
            step = call(function, step, code("{} / 2", room))
            comment = "At most halfway to a bound."
    return Assign(variable(name), step, "-", comment)
