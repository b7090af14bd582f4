"""How long a formula is to a reader."""

from functools import lru_cache

from derive.language import operations as op
from derive.language.quantities import MEMO, Expr


@lru_cache(MEMO)
def size(expr: Expr) -> int:
    """Count what a reader sees: names, numbers, functions and divisions."""
    if expr.is_Mul:
        return sum(size(arg) for arg in expr.args if arg != -1)
    if expr.is_Pow:
        return size(expr.base) + size(expr.exp)
    if isinstance(expr, op.sum) and expr.args == (1,):  # The name of an axis.
        return 1
    if expr.is_Add or (isinstance(expr, op.matmul) and 1 not in expr.args):
        return sum(map(size, expr.args))
    called = op.recognised(expr)
    return 1 + sum(map(size, [a.expr for a in called[1]] if called else expr.args))
