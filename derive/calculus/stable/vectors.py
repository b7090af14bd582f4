"""Canonical forms of the softmax and of a vector's length."""

import sympy

from derive.calculus.stable.algebra import is_sum_of_squares
from derive.calculus.stable.logarithms import as_logsumexp
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Tensor, is_active


def log_softmax(expr: Expr) -> Expr:
    """An exponential overflows once its argument passes 709. Subtracting the largest
    entry from them all leaves the softmax unchanged, and keeps each one at most 1.
    """
    if expr.is_Pow and expr.exp.could_extract_minus_sign():
        level = as_logsumexp(expr.base)
        return expr if level is None else f.exp(expr.exp * level)
    for term in expr.args if expr.is_Add else ():
        scale, level = term.as_coeff_Mul()
        if isinstance(level, op.logsumexp):
            parts = sympy.Add.make_args(-scale * level.args[0])
            if all(part in expr.args for part in parts):
                shifted = op.log_softmax.over(*level.shapes)(*level.args)
                return expr - term - sympy.Add(*parts) - scale * shifted
            for other in expr.args:
                if (weights := _weights_of(level, -other / scale)) is not None:
                    total = op.sum.over(*level.shapes)
                    shifted = op.log_softmax.over(*level.shapes)(*level.args)
                    rest = (1 - total(weights)) * level - total(weights * shifted)
                    return expr - term - other + scale * rest
    return expr


def _weights_of(level: Tensor, product: Expr) -> Expr | None:
    """Return y, if `level` is logsumexp(z) and `product` is sum(y*z), for data y."""
    [scores], [shape] = level.args, level.shapes
    if isinstance(product, op.sum | op.matmul) and set(product.shapes) == {shape}:
        weights = sympy.Mul(*product.args) / scores
        return weights if len(shape) == 1 and not is_active(weights) else None
    return None


def with_log_softmax(expr: Expr) -> Expr:
    """Apply `log_softmax` throughout, before sum(y*z) is taken for a predictor."""
    if not expr.has(Tensor):
        return expr
    expr = expr.func(*map(with_log_softmax, expr.args))
    if isinstance(expr, f.log):
        return as_logsumexp(*expr.args) or expr
    return log_softmax(expr) if expr.is_Add else expr


def length(expr: Expr) -> Expr:
    """The length of a vector has a kink at 0, where its derivative is taken as 0."""
    root = expr.is_Pow and not expr.exp.is_Integer and expr.base.has(Tensor)
    if root and is_sum_of_squares(expr.base) and not isinstance(expr.base, f.squares):
        return f.squares(expr.base) ** expr.exp
    return expr
