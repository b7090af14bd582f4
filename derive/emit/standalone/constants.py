"""A constant as a reader would write it, such as `np.sqrt(2 / np.pi)`."""

import ast
import math

import sympy

from derive.emit.statements import Expression, call, code
from derive.language import functions as f
from derive.language.quantities import Expr

_LARGEST_WHOLE = 1e6  # of the numbers that are written without a decimal point
_MOST_DIGITS = 8  # of a decimal that needs no explaining


def spelled(value: float, exact: Expr | None) -> Expression:
    """Use its formula only if that gives the very float whose accuracy was measured."""
    if value.is_integer() and abs(value) < _LARGEST_WHOLE:
        return ast.Constant(int(value))
    if exact is not None and len(repr(abs(value))) > _MOST_DIGITS:
        size = -exact if exact.could_extract_minus_sign() else exact
        formula, result = _formula(size)
        if formula and result == abs(value):
            return formula if value > 0 else code("-{}", formula)
    return ast.Constant(value)


def _formula(exact: Expr) -> tuple[Expression | None, float]:
    """Write products and quotients of whole numbers, π, roots and logarithms."""
    if exact.is_Integer and 0 < exact < _LARGEST_WHOLE:
        return ast.Constant(int(exact)), float(exact)
    if exact == sympy.pi:
        return code("np.pi"), math.pi
    factors = sympy.Mul.make_args(exact)
    if any(each.is_Pow and abs(each.exp) == sympy.S.Half for each in factors):
        inner, value = _formula(exact**2)
        return inner and call("np.sqrt", inner), math.sqrt(value)
    if isinstance(exact, f.log):
        inner, value = _formula(*exact.args)
        return inner and call("np.log", inner), math.log(value or 1)
    above, below = sympy.fraction(exact)
    if below != 1:
        (a, first), (b, second) = _formula(above), _formula(below)
        return a and b and code("{} / {}", a, b), first / (second or 1)
    if len(factors) == 2:
        (a, first), (b, second) = map(_formula, factors)
        return a and b and code("{} * {}", a, b), first * second
    return None, 1.0
