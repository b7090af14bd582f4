"""The derivative of a pointwise expression by one of its symbols."""

from functools import lru_cache

import sympy

from derive.language import functions as f
from derive.language.quantities import MEMO, Expr, Quantity, is_active, quantities


@lru_cache(MEMO)
def partial(expr: Expr, by: Quantity) -> Expr:
    """Differentiate entry by entry, holding every other symbol fixed.

    SymPy's own `diff` writes (x**p)' as p*x**p/x, which is NaN at 0, and would
    differentiate a `where` by multiplying its branches with masks.
    """
    if by not in quantities(expr):
        return sympy.S.Zero
    if expr == by:
        return sympy.S.One
    args = expr.args
    if isinstance(expr, f.where):
        return _of_branches(expr, by)
    return sympy.Add(
        *(
            _on_ties(_outer(expr, i) * inner)
            for i, arg in enumerate(args)
            if (inner := partial(arg, by)) != 0
        )
    )


def _outer(expr: Expr, i: int) -> Expr:
    if expr.is_Add:
        return sympy.S.One
    if expr.is_Mul:
        return sympy.Mul(*expr.args[:i], *expr.args[i + 1 :])
    if expr.is_Pow:
        base, exponent = expr.args
        return expr * f.log(base) if i else exponent * base ** (exponent - 1)
    return expr.fdiff(i + 1)


def _of_branches(choice: Expr, by: Quantity) -> Expr:
    test, taken, other = choice.args
    # A parameter leaves `p == 0` as soon as it moves, so that branch has no say.
    if isinstance(test, f.equal | f.unequal) and _slides(test.args[0] - test.args[1]):
        return partial(other if isinstance(test, f.equal) else taken, by)
    return f.where(test, partial(taken, by), partial(other, by))


def _slides(expr: Expr) -> bool:
    """Say whether an expression changes smoothly with the parameters."""
    return is_active(expr) and not any(
        function.entry.exact for function in expr.atoms(f.Pointwise)
    )


def _on_ties(product: Expr) -> Expr:
    """Give a power of sign(u) or step(u) the mean of its two sides at u = 0."""
    factors = []
    for factor in sympy.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if exponent.is_Integer and exponent > 1 and is_active(base):
            if isinstance(base, f.sign):
                factor = base ** (exponent % 2)
            elif isinstance(base, f.step):
                factor = base
        factors.append(factor)
    return sympy.Mul(*factors)
