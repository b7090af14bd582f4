"""Square matrices: diagonals, the trace, the inverse and the determinant.

The derivatives are those of Giles, "An extended collection of matrix derivative results
for forward and reverse mode algorithmic differentiation" (2008), section 2.2.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.language import functions as f
from derive.language.operations.elimination import eliminated
from derive.language.operations.entry import (
    Arrays,
    ShapeError,
    Sweep,
    mismatch,
    operation,
    scaled,
)
from derive.language.operations.products import matmul, transposed
from derive.language.operations.sums import ONE, axis_of, length, sum
from derive.language.quantities import Expr, Shape, Value

_MOST_POWER = 64  # A power is written out as products, which every pass then walks.


def _square(name: str, rank: int) -> Callable[[Shape], Shape]:
    """Return the rule for a shape that keeps some of the axes of a square matrix."""

    def shape(a: Shape) -> Shape:
        if len(a) != 2 or a[0] != a[1]:
            raise mismatch(name, "a matrix with the same axis twice", a)
        return a[:rank]

    return shape


def eye(axis: str | int) -> Expr:
    return diag.over((axis,))(ONE)


def _diag(a: Value) -> Value:
    """As in NumPy, a vector gives a matrix, and a matrix its diagonal."""
    if not a.axes:
        raise mismatch("diag", "a vector or a matrix", a.axes)
    result: Value = diag.on(a) if len(a.axes) == 1 else diagonal.on(a)
    return result


def _diag_reference(arrays: Arrays, a: Any) -> Any:
    if a.ndim == 2:
        return a.diagonal()
    return np.where(np.eye(len(a), dtype=bool), a, arrays.arithmetic.mp.zero)


def _eye_reference(arrays: Arrays, n: Any) -> Any:
    return _diag_reference(arrays, np.full(int(n), arrays.arithmetic.mp.one))


diag: Any = operation(
    "diag",
    "diag",
    typed=_diag,
    reference=_diag_reference,
    shape=lambda a: a + a,
    linear=True,
    adjoint=lambda _, result, slope, a: [diagonal.on(slope)],
    expansion=lambda entries, place, a: entries.multiply(
        entries.delta(place), entries.entry(a.expr, place[1:])
    ),
    recognise=lambda e: e.operands if isinstance(e, diagonal) else None,
    code="diagonal_matrix({})",
)
diagonal: Any = operation(
    "diagonal",
    "diagonal",
    reference=lambda _, a: a.diagonal(),
    shape=_square("diag", 1),
    linear=True,
    adjoint=lambda _, result, slope, a: [diag.on(slope)],
    expansion=lambda entries, place, a: entries.entry(a.expr, place * 2),
    code="np.diagonal({}, 0, -2, -1)",
)
identity: Any = operation(
    "eye",
    "eye",
    typed=lambda size: diag.on(Value(ONE, (axis_of(size, "eye"),))),
    reference=_eye_reference,
    recognise=lambda e: (
        [Value(length(e.axes[0]))] if isinstance(e, diag) and e.args == (1,) else None
    ),
)


def _trace(a: Value) -> Value:
    _square("trace", 0)(a.axes)
    result: Value = sum.on(diagonal.on(a))
    return result


trace: Any = operation(
    "trace",
    "tr trace Tr",
    typed=_trace,
    reference=lambda arrays, a: arrays.total(a.diagonal()),
    recognise=lambda e: (
        e.args[0].operands
        if isinstance(e, sum) and isinstance(e.args[0], diagonal)
        else None
    ),
)


def _between(sides: Value, middle: Value) -> Value:
    return scaled(-1, matmul.on(matmul.on(sides, middle), sides))


inverse: Any = operation(
    "inverse",
    "inv inverse",
    reference=lambda arrays, a: eliminated(arrays.arithmetic, a).inverse,
    shape=_square("inv", 2),
    adjoint=lambda sweep, result, slope, a: [
        _between(transposed(sweep.factor(result)), slope)
    ],
    tangent=lambda sweep, result, move, a: _between(sweep.factor(result), move),
    expansion=lambda entries, place, a: entries.inverse(a, place),
    latex="{{{atom}}}^{{-1}}",
    code="inverse({})",
)


def _solve(a: Value, b: Value) -> Value:
    if _square("solve", 1)(a.axes) != b.axes[:1]:
        raise mismatch("solve", "operands with the same first axis", a.axes, b.axes)
    result: Value = matmul.on(inverse.on(a), b)
    return result


operation(
    "solve",
    "solve",
    arity=(2,),
    typed=_solve,
    reference=lambda arrays, a, b: matmul.entry.reference(
        arrays, eliminated(arrays.arithmetic, a).inverse, b
    ),
)


def _matrix_power(a: Value, exponent: Value) -> Value:
    """Multiply by repeated squaring."""
    [axis], k = _square("matrix_power", 1)(a.axes), exponent.expr
    if not (k.is_Integer and abs(k) <= _MOST_POWER):
        raise ShapeError(
            f"the power of a matrix must be a whole number from -{_MOST_POWER} to "
            f"{_MOST_POWER}"
        )
    if k < 0:
        return _matrix_power(inverse.on(a), Value(-k))
    if k < 2:
        return a if k else Value(eye(axis), a.axes)
    half = _matrix_power(a, Value(k // 2))
    square: Value = matmul.on(half, half)
    return matmul.on(square, a) if k % 2 else square


def _power_reference(arrays: Arrays, a: Any, k: Any) -> Any:
    base = eliminated(arrays.arithmetic, a).inverse if k < 0 else a
    result = _eye_reference(arrays, len(a))
    for _ in range(int(abs(k))):
        result = matmul.entry.reference(arrays, result, base)
    return result


operation(
    "matrix_power",
    "matrix_power",
    arity=(2,),
    typed=_matrix_power,
    reference=_power_reference,
)


def _log_slope(sweep: Sweep, a: Value, scale: Expr) -> Value:
    """Return a multiple of the derivative of log det(A), which is inv(A)ᵀ."""
    slope = transposed(sweep.factor(sweep.stage(inverse.on(a))))
    return Value(sweep.chain(scale, slope.expr), a.axes)


det: Any = operation(
    "det",
    "det",
    reference=lambda arrays, a: eliminated(arrays.arithmetic, a).determinant,
    shape=_square("det", 0),
    adjoint=lambda sweep, result, slope, a: [
        _log_slope(sweep, a, sweep.chain(slope.expr, result.expr))
    ],
    tangent=lambda sweep, result, move, a: sum.on(
        _log_slope(sweep, a, sweep.chain(move.expr, result.expr))
    ),
    expansion=lambda entries, place, a: entries.determinant(a),
    latex=r"\det\left({0}\right)",
    code="np.linalg.det({})",
)
logdet: Any = operation(
    "logdet",
    "logdet",
    reference=lambda arrays, a: arrays.each("log", det.entry.reference(arrays, a)),
    shape=_square("logdet", 0),
    adjoint=lambda sweep, result, slope, a: [_log_slope(sweep, a, slope.expr)],
    tangent=lambda sweep, result, move, a: sum.on(_log_slope(sweep, a, move.expr)),
    expansion=lambda entries, place, a: entries.entry(f.log(det.on(a).expr)),
    latex=r"\log\det\left({0}\right)",
    code="logdet({})",
)
