"""Products and the transpose. A vector is neither a row nor a column."""

from typing import Any

import numpy as np

from derive.language.operations.entry import (
    Arrays,
    Place,
    ShapeError,
    Spelling,
    Sweep,
    mismatch,
    operation,
    scaled,
)
from derive.language.quantities import Shape, Value, describe

_LONG = 16  # terms, from which a dot product is rounded once and not at every term


def transposed(a: Value) -> Value:
    result: Value = transpose.on(a) if len(a.axes) == 2 else a
    return result


transpose: Any = operation(
    "transpose",
    "T transpose",
    typed=transposed,
    reference=lambda _, a: a.T if np.ndim(a) else a,
    shape=lambda a: a[::-1],
    linear=True,
    adjoint=lambda _, result, slope, a: [transposed(slope)],
    expansion=lambda entries, place, a: entries.entry(a.expr, place[::-1]),
    latex=r"{{{atom}}}^{{\top}}",
)


def _outer_shape(a: Shape, b: Shape) -> Shape:
    if len(a) != 1 or len(b) != 1:
        raise mismatch("outer", "vectors", a, b)
    return a + b


def _outer_reference(arrays: Arrays, a: Any, b: Any) -> Any:
    return arrays.each("*", a[:, None] if np.ndim(a) and np.ndim(b) else a, b)


outer: Any = operation(
    "outer",
    "outer",
    arity=(2,),
    reference=_outer_reference,
    shape=_outer_shape,
    linear=True,
    adjoint=lambda sweep, result, slope, a, b: [
        matmul.on(slope, sweep.factor(b)),
        matmul.on(sweep.factor(a), slope),
    ],
    expansion=lambda entries, place, a, b: entries.product(
        [(a.expr, place[:1]), (b.expr, place[1:])]
    ),
    latex=r"{factor}\,{{{atom}}}^{{\top}}",
)


def _product_shape(a: Shape, b: Shape) -> Shape:
    if not (a and b and a[-1] == b[0]):
        raise ShapeError(
            f"shape mismatch: @ needs a shared axis, and got {describe(a)} and "
            f'{describe(b)}; declare shapes such as shape = ["features"], or use * '
            "for numbers"
        )
    return a[:-1] + b[1:]


def _product_reference(arrays: Arrays, a: Any, b: Any) -> Any:
    if len(b) < _LONG:
        pairs = zip(a.T, b, strict=True)
        return arrays.total(_outer_reference(arrays, *pair) for pair in pairs)
    dot = np.vectorize(arrays.arithmetic.dot, [object], signature="(n),(n)->()")
    return dot(a[..., None, :] if b.ndim > 1 else a, b.T)[()]


def _product_adjoint(
    sweep: Sweep, result: Value, slope: Value, a: Value, b: Value
) -> list[Value]:
    a, b = sweep.factor(a), sweep.factor(b)
    if not result.axes:
        return [scaled(slope.expr, b), scaled(slope.expr, a)]
    if len(b.axes) == 1:
        return [outer.on(slope, b), matmul.on(slope, a)]
    if len(a.axes) == 1:
        return [matmul.on(b, slope), outer.on(a, slope)]
    return [matmul.on(slope, transposed(b)), matmul.on(transposed(a), slope)]


def _product_entry(entries: Spelling, place: Place, a: Value, b: Value) -> Any:
    left, right = place[: len(a.axes) - 1], place[len(a.axes) - 1 :]
    return entries.total(
        b.axes[0], place, lambda k: [(a.expr, (*left, k)), (b.expr, (k, *right))]
    )


matmul: Any = operation(
    "matmul",
    "@ dot matmul",
    arity=(2,),
    reference=_product_reference,
    shape=_product_shape,
    linear=True,
    adjoint=_product_adjoint,
    expansion=_product_entry,
)

# The weighted sum over rows of an outer product, with which a gradient's code ends.
total: Any = operation("total", shape=lambda a, b: a + b, linear=True)
