"""The derivatives that a claim may be about, as formulas in the spec's names."""

import sympy

from derive.calculus import named
from derive.errors import InputError
from derive.language import Problem
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    axes_of,
    quantities,
    tensor,
)
from derive.language.syntax import Node
from derive.notation import Identity, Notation, tidy
from derive.notation.trees import name, node

LEARNING_RATE = Quantity("learning_rate", "constant", low=0)
_ZERO, _ONE = sympy.S.Zero, sympy.S.One


def identity(problem: Problem, axes: Shape) -> Identity:
    word = next(n for n in ("I", "identity", "identity_") if n not in problem.symbols)
    return Identity(word, "constant", axes)


def slope(problem: Problem, by: Quantity) -> Expr:
    """Return the derivative of the error, simplified."""
    return tidy(problem, named.gradient(problem, problem.error.symbol, by))


def update_rule(problem: Problem, parameter: Quantity) -> Node:
    """Return a parameter after one step of descent, with the parameter first."""
    move = Notation(problem).tree(
        sympy.Mul(-1, LEARNING_RATE, slope(problem, parameter))
    )
    return node("+", name(parameter.name), move)


def derivative(problem: Problem, expr: Expr, axes: Shape, by: Quantity) -> Expr:
    """Differentiate a value of a shape; the result has its axes and then `by`'s."""
    if not axes:
        return named.gradient(problem, expr, by)
    if not by.axes:
        return named.directional(problem, expr, axes, by, _ONE)
    direction = Quantity("_direction", "constant", by.axes)
    move = named.directional(problem, expr, axes, by, direction)
    diagonal, dense = _matrix(problem, move, axes, direction)
    return diagonal * identity(problem, axes + by.axes) + dense


def _matrix(
    problem: Problem, move: Expr, axes: Shape, v: Quantity
) -> tuple[Expr, Expr]:
    """Find d and M for which a vector that is linear in v is d ⊙ v + M·v."""
    shape = axes + v.axes
    outer = tensor("outer", axes, v.axes)
    if v not in quantities(move) or move == v:
        return sympy.Integer(move == v), _ZERO
    if move.is_Add:
        parts = [_matrix(problem, term, axes, v) for term in move.args]
        return sum(d for d, _ in parts), sum(m for _, m in parts)
    rest, linear = move.as_independent(v, as_Add=False)
    if not axes_of(linear):
        row = named.gradient(problem, linear, v)
        if not axes_of(rest):
            return _ZERO, rest * row
        scale, row = row.as_coeff_Mul()
        return _ZERO, scale * outer(rest, row)
    if rest != 1:
        diagonal, dense = _matrix(problem, linear, axes, v)
        rows = (_rows_scaled(rest, term, shape) for term in sympy.Add.make_args(dense))
        return rest * diagonal, sympy.Add(*rows)
    if isinstance(move, Tensor) and move.operation == "@":
        side = [len(each) for each in move.shapes].index(1)
        vector, matrix, inner = move.args[side], move.args[1 - side], move.shapes[side]
        if v not in quantities(matrix):
            matrix = matrix if side else tensor("T", move.shapes[1])(matrix)
            diagonal, dense = _matrix(problem, vector, inner, v)
            product = tensor("@", axes + inner, inner + v.axes)
            return _ZERO, matrix * diagonal + product(matrix, dense)
    raise InputError(
        "this derivative of a vector by a vector has no formula in the language; "
        "make a claim about a derivative of a number"
    )


def _rows_scaled(scale: Expr, matrix: Expr, shape: Shape) -> Expr:
    if not axes_of(scale) or matrix == 0:
        return scale * matrix
    number, rest = matrix.as_coeff_Mul()
    if isinstance(rest, Tensor) and rest.operation == "outer":
        return number * rest.func(scale * rest.args[0], rest.args[1])
    if len(axes_of(matrix)) == 1:
        return tensor("outer", shape[:1], shape[1:])(scale, matrix)
    return tensor("T", shape[::-1])(scale * tensor("T", shape)(matrix))
