"""The softmax and its logarithms.

The nodes work along the first axis, where a sum broadcasts back over what it came
from. A formula's softmax of a matrix is by row, so it is transposed on the way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from derive.language import functions as f
from derive.language.operations.entry import (
    Arrays,
    Sweep,
    mismatch,
    operation,
    scaled,
)
from derive.language.operations.products import transpose, transposed
from derive.language.operations.sums import axis_number, summed_to
from derive.language.quantities import Expr, Value, axes_of


def _down(a: Value) -> Expr:
    return summed_to(a, a.axes[1:]).expr


def _shares(scores: Value) -> Expr:
    return f.exp(log_softmax.on(scores).expr)


def _log_shares(scores: Value) -> Expr:
    return scores.expr - logsumexp.on(scores).expr


def _by_row(name: str, down: Callable[[Value], Expr]) -> Callable[..., Value]:
    def typed(a: Value, axis: Value | None = None) -> Value:
        if not a.axes:
            raise mismatch(name, "vectors", a.axes)
        if axis is not None and not axis_number(a, axis):
            return Value(down(a), a.axes)
        return transposed(Value(down(transposed(a)), a.axes[::-1]))

    return typed


def _logsumexp(a: Value, axis: Value | None = None) -> Value:
    """Without an axis it takes in every entry, as SciPy's does."""
    if not a.axes:
        raise mismatch("logsumexp", "vectors", a.axes)
    level: Value = logsumexp.on(
        transposed(a) if axis is not None and axis_number(a, axis) else a
    )
    return _logsumexp(level) if axis is None and level.axes else level


def _logsumexp_reference(arrays: Arrays, a: Any, axis: Any = None) -> Any:
    scores = a.ravel() if axis is None else np.moveaxis(a, int(axis), 0)
    return arrays.each("log", arrays.total(arrays.each("exp", scores)))


def _softmax_reference(arrays: Arrays, a: Any, axis: Any = -1) -> Any:
    powers = arrays.each("exp", np.moveaxis(a, int(axis), 0))
    return np.moveaxis(arrays.each("/", powers, arrays.total(powers)), 0, int(axis))


def _down_columns(scores: Value) -> list[Value]:
    """Return the arguments of a call that works along the first axis."""
    return [scores, Value(sympy.S.Zero)][: len(scores.axes)]


def _scores_of_logarithm(expr: Expr) -> list[Value] | None:
    return _down_columns(*expr.operands) if isinstance(expr, log_softmax) else None


def _scores_of_shares(expr: Expr) -> list[Value] | None:
    if isinstance(expr, transpose) and (down := _scores_of_shares(expr.args[0])):
        [scores, *axis] = down
        by_row = axis and isinstance(scores.expr, transpose)
        return list(scores.expr.operands) if by_row else None
    if not isinstance(expr, f.exp):
        return None
    [u] = expr.args
    for term in sympy.Add.make_args(u):
        scores = Value(u - term, axes_of(u))
        if axes_of(u - term) and -term == logsumexp.on(scores).expr:
            return _down_columns(scores)
    return _scores_of_logarithm(u)


logsumexp: Any = operation(
    "logsumexp",
    "logsumexp",
    arity=(1, 2),
    typed=_logsumexp,
    reference=_logsumexp_reference,
    shape=lambda a: a[1:],
    adjoint=lambda sweep, result, slope, a: [
        Value(sweep.chain(slope.expr, _shares(a)), a.axes)
    ],
    tangent=lambda _, result, move, a: Value(
        _down(scaled(_shares(a), move)), result.axes
    ),
    expansion=lambda entries, place, a: entries.entry(
        f.log(_down(Value(f.exp(a.expr), a.axes))), place
    ),
    recognise=lambda e: (
        _down_columns(*e.operands) if isinstance(e, logsumexp) else None
    ),
)


def _log_softmax_adjoint(
    sweep: Sweep, result: Value, slope: Value, a: Value
) -> list[Value]:
    shares, total = f.exp(result.expr), Value(_down(slope), a.axes[1:])
    share = Value(slope.expr - shares * total.expr, a.axes)
    if not sweep.in_floats or sweep.stage(total).expr.is_Number:
        return [share]
    # These sum to 0. Taking off what they do sum to restores a sure class.
    share = sweep.stage(share)
    return [Value(share.expr - shares * _down(share), a.axes)]


def _log_softmax_tangent(sweep: Sweep, result: Value, move: Value, a: Value) -> Value:
    def centred(change: Value) -> Value:
        return Value(change.expr - _down(scaled(_shares(a), change)), a.axes)

    # Centred a second time, a sure class keeps its digits.
    return centred(sweep.stage(centred(move))) if sweep.in_floats else centred(move)


log_softmax: Any = operation(
    "log_softmax",
    "log_softmax",
    arity=(1, 2),
    typed=_by_row("log_softmax", _log_shares),
    reference=lambda arrays, *args: arrays.each(
        "log", _softmax_reference(arrays, *args)
    ),
    shape=lambda a: a,
    adjoint=_log_softmax_adjoint,
    tangent=_log_softmax_tangent,
    expansion=lambda entries, place, a: entries.entry(_log_shares(a), place),
    recognise=_scores_of_logarithm,
)
softmax: Any = operation(
    "softmax",
    "softmax",
    arity=(1, 2),
    typed=_by_row("softmax", lambda scores: f.exp(_log_shares(scores))),
    reference=_softmax_reference,
    recognise=_scores_of_shares,
)
