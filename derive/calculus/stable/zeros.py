"""Derivatives that are 0 where floats would make them 0·∞."""

from itertools import compress

import numpy as np

from derive.calculus.stable.algebra import is_positive, is_sum_of_squares
from derive.calculus.stable.floats import Floats
from derive.calculus.stable.form import Form
from derive.calculus.stable.points import points_at_zero
from derive.calculus.stable.values import true_value
from derive.language import functions as f
from derive.language.quantities import Expr, Quantity, quantities, subexpressions

_BESIDE_ZERO = 0.3  # A NaN that is gone with this datum was due to its being 0.
_MOST_LIMITS = 12  # that are taken for each datum
_VANISHES = "Where a datum is 0, a derivative that floats cannot reach has the limit 0."
_KINK = "A length has a kink at 0, where its derivative is taken as 0."


def vanishing(expr: Expr, best: Form) -> Form:
    """Mend the NaNs that a form of `expr` has at a datum of 0, if the limit is 0."""
    form, reasons = best
    poles = (part for part in subexpressions(expr) if _may_be_infinite(part))
    behind = dict.fromkeys(symbol for part in poles for symbol in quantities(part))
    for datum in (symbol for symbol in behind if _may_be_zero(symbol)):
        points = points_at_zero(datum, quantities(expr))
        broken = list(compress(points, np.isnan(Floats(points).of(form).value)))
        if not broken:
            continue
        beside = Floats([point | {datum: _BESIDE_ZERO} for point in broken]).of(form)
        caused = list(compress(broken, np.isfinite(beside.value)))[:_MOST_LIMITS]
        limits = [true_value(expr, point) for point in caused]
        if 0 in limits and not any(abs(limit) > 0 for limit in limits):
            form = f.where(f.equal(datum, 0), f.finite(form), form)
            reasons = (*reasons, _VANISHES)
    return Form(form, reasons)


def _may_be_zero(symbol: Quantity) -> bool:
    return symbol.role == "data" and symbol.low <= 0 <= symbol.high


def _may_be_infinite(part: Expr) -> bool:
    if part.is_Pow:
        return not (part.exp.is_positive or is_positive(part.base))
    return isinstance(part, f.Pointwise) and bool(part.entry.domains)


def flat_at_kinks(form: Form) -> Form:
    """Give sqrt(u² + v²) the derivative 0 at 0, as abs(u) has."""
    poles = {
        part: f.finite(part)
        for part in subexpressions(form.expr)
        if part.is_Pow and part.exp.is_negative and not part.exp.is_Integer
        if is_sum_of_squares(part.base) and not is_positive(part.base)
    }
    return Form(form.expr.xreplace(poles), (*form.reasons, _KINK)) if poles else form
