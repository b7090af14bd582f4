"""Sums, means and norms, and the lengths of axes.

A sum along one axis of a matrix is a product with ones, and a length is a sum of ones.
"""

from typing import Any

import numpy as np
import sympy

from derive.language import functions as f
from derive.language.operations.entry import (
    Arrays,
    Place,
    ShapeError,
    Spelling,
    mismatch,
    operation,
    scaled,
)
from derive.language.operations.products import matmul, transpose
from derive.language.quantities import Expr, Quantity, Shape, Value, axes_of, describe

ONE = sympy.S.One


def axis_number(a: Value, axis: Value) -> int:
    """Read an axis as NumPy does, and count it from the front."""
    rank = len(a.axes)
    if not (axis.expr.is_Integer and -rank <= axis.expr < rank):
        allowed = "0" if rank == 1 else "0 or 1"
        raise ShapeError(f"the axis of {describe(a.axes)} must be {allowed}")
    return int(axis.expr) % rank


def summed_to(a: Value, axes: Shape) -> Value:
    """Add up the leading axes of a value, until it has this shape."""
    if a.axes == axes:
        return a
    result: Value = matmul.on(Value(ONE, a.axes[:1]), a) if axes else sum.on(a)
    return result


def _summed(a: Value, axis: Value | None = None, *, verb: str = "sum adds up") -> Value:
    if not a.axes:
        raise ShapeError(
            f"{verb} a vector, and got a number; a formula describes one row, and the "
            "loss is the mean over rows already"
        )
    if axis is not None and axis_number(a, axis):
        across: Value = matmul.on(a, Value(ONE, a.axes[1:]))
        return across
    return summed_to(a, () if axis is None else a.axes[1:])


def _sum_reference(arrays: Arrays, a: Any, axis: Any = None) -> Any:
    return arrays.total(a.ravel() if axis is None else np.moveaxis(a, int(axis), 0))


def _sum_entry(entries: Spelling, place: Place, a: Value) -> Any:
    last = summed_to(a, a.axes[-1:])
    return entries.total(a.axes[-1], (), lambda k: [(last.expr, (k,))])


def _along_an_axis(expr: Expr) -> list[Value] | None:
    for axis in (0, 1) if isinstance(expr, matmul) else ():
        ones, other = expr.operands[axis], expr.operands[1 - axis]
        if ones.expr == 1 and len(ones.axes) == 1:
            if isinstance(other.expr, transpose):
                [other], axis = other.expr.operands, 1 - axis
            return [other, Value(sympy.Integer(axis))][: len(other.axes)]
    return None


sum: Any = operation(
    "sum",
    "sum",
    arity=(1, 2),
    typed=_summed,
    reference=_sum_reference,
    shape=lambda a: (),
    linear=True,
    adjoint=lambda _, result, slope, a: [Value(slope.expr, a.axes)],
    expansion=_sum_entry,
    recognise=_along_an_axis,
)


def length(axis: str | int) -> Expr:
    return sympy.Integer(axis) if isinstance(axis, int) else sum.over((axis,))(ONE)


def axis_of(size: Value, name: str) -> str | int:
    """Return the axis of which a value is the length."""
    expr = size.expr
    if expr.is_Integer and expr > 0:
        return int(expr)
    if isinstance(expr, sum) and expr == length(expr.shapes[0][0]):
        axis: str | int = expr.shapes[0][0]
        return axis
    if isinstance(expr, Quantity) and isinstance(expr.default, int):
        return expr.name
    raise ShapeError(f"{name} takes the name of an axis, or a whole number")


def _first_length(a: Value) -> Value:
    if not a.axes:
        raise mismatch("len", "a vector or a matrix", a.axes)
    return Value(length(a.axes[0]))


operation(
    "len",
    "len",
    typed=_first_length,
    reference=lambda arrays, a: arrays.arithmetic.number(len(a)),
)
operation(
    "ones",
    "ones",
    typed=lambda size: Value(ONE, (axis_of(size, "ones"),)),
    reference=lambda arrays, n: np.full(int(n), arrays.arithmetic.mp.one),
)


def _mean(a: Value, axis: Value | None = None) -> Value:
    total = _summed(a, axis, verb="mean averages")
    axes = a.axes if axis is None else [a.axes[axis_number(a, axis)]]
    return scaled(1 / sympy.Mul(*map(length, axes)), total)


def _mean_reference(arrays: Arrays, a: Any, axis: Any = None) -> Any:
    total = _sum_reference(arrays, a, axis)
    return arrays.each("/", total, arrays.arithmetic.number(a.size // np.size(total)))


operation("mean", "mean", arity=(1, 2), typed=_mean, reference=_mean_reference)


def _norm(a: Value, order: Value | None = None) -> Value:
    """The p-norm of a vector, Euclid's by default; the Frobenius norm of a matrix."""
    if order is not None and len(a.axes) == 2:
        raise ShapeError(
            "the only norm of a matrix is norm(A), that of Frobenius; for the sum of "
            "its absolute entries, write sum(abs(A))"
        )
    p = sympy.Integer(2) if order is None else order.expr
    if not (p.is_Rational and 1 <= p <= 100):
        raise ShapeError("the order of a norm must be a number from 1 to 100")
    if not a.axes:
        return Value(f.absolute(a.expr))
    size = a.expr if p.is_even else f.absolute(a.expr)
    return Value(sum.over(a.axes)(size**p) ** (1 / p))


def _norm_reference(arrays: Arrays, a: Any, order: Any = None) -> Any:
    p = arrays.arithmetic.number(2) if order is None else order
    entries = np.ravel(np.asarray(a, dtype=object))
    sizes = entries if np.ndim(a) and p % 2 == 0 else arrays.each("abs", entries)
    return arrays.each("**", arrays.total(arrays.each("**", sizes, p)), 1 / p)


def _euclidean(expr: Expr) -> list[Value] | None:
    if not (expr.is_Pow and expr.exp == sympy.S.Half):
        return None
    if isinstance(expr.base, matmul) and len(set(expr.base.operands)) == 1:
        return None if expr.base.axes else list(expr.base.operands[:1])
    if isinstance(expr.base, sum):
        [squares] = expr.base.operands
        base, exponent = squares.expr.as_base_exp()
        if exponent == 2 and axes_of(base) == squares.axes:
            return [Value(base, squares.axes)]
    return None


operation(
    "norm",
    "norm",
    arity=(1, 2),
    typed=_norm,
    reference=_norm_reference,
    recognise=_euclidean,
    latex=r"\left\|{0}\right\|",
)
