"""The inner loops that read data and multiply matrices, on floats or on vectors."""

from typing import Any

from .caching import helper
from .row_major import axpy_dot, gemv, gemv_transposed
from .simd import REGISTER, ROWS
from .tiles import add_product, horizontal_sum, lane_of, read, transpose_block


@helper()
def load(matrix: Any, first: int, count: int, tile: Any) -> None:
    """Fill a tile from some rows of an (entries, rows) array with any strides."""
    entries = len(tile)
    if count == ROWS and entries >= REGISTER and matrix.strides[0] == 8:
        for lane in range(0, ROWS, REGISTER):
            for entry in range(0, entries - REGISTER, REGISTER):
                transpose_block(matrix, entry, first, lane, tile)
            transpose_block(matrix, entries - REGISTER, first, lane, tile)
    else:
        for entry in range(entries):
            tile[entry] = read(matrix[entry], first, count)


@helper(reordered=True)
def dot(a: Any, b: Any) -> Any:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@helper(inlined=True)
def step_and_dot(w: Any, step: float, rows: Any, visit: Any, turn: int) -> Any:
    """Take step * (this turn's row) from w, and return w @ (the next turn's row)."""
    following = visit[turn + 1 if turn + 1 < len(visit) else turn]
    return axpy_dot(w, step, rows[visit[turn]], rows[following])


@helper(reordered=True)
def dot_rows(vector: Any, matrix: Any, first: int, count: int) -> Any:
    """Return vector @ row for some rows of an (entries, rows) array."""
    if matrix.strides[0] == 8:
        return gemv(vector, matrix, first, count)
    total = 0.0
    for k in range(len(vector)):
        total += vector[k] * read(matrix[k], first, count)
    return total


@helper()
def add_rows(totals: Any, factor: Any, matrix: Any, first: int, count: int) -> None:
    """Add factor * row for some rows of an (entries, rows) array to partial sums."""
    if matrix.strides[0] == 8:
        gemv_transposed(totals, factor, matrix, first, count)
    else:
        for k in range(len(totals)):
            add_product(totals, k, factor, read(matrix[k], first, count), count)


@helper()
def row_totals(totals: Any, matrix: Any, out: Any) -> None:
    """Set `out` to what `add_rows` has gathered, which it keeps as suits the rows."""
    for k in range(len(out)):
        if matrix.strides[0] == 8:
            out[k] = lane_of(totals[k // REGISTER], k % REGISTER)
        else:
            out[k] = horizontal_sum(totals[k])


@helper(reordered=True)
def matvec(matrix: Any, vector: Any, out: Any) -> None:
    """Set `out` to matrix @ vector, four entries to each read of the vector."""
    blocked = len(out) & ~3
    for j in range(0, blocked, 4):
        a = b = c = d = 0.0
        for k in range(len(vector)):
            entry = vector[k]
            a += matrix[j, k] * entry
            b += matrix[j + 1, k] * entry
            c += matrix[j + 2, k] * entry
            d += matrix[j + 3, k] * entry
        out[j], out[j + 1], out[j + 2], out[j + 3] = a, b, c, d
    for j in range(blocked, len(out)):
        a = 0.0
        for k in range(len(vector)):
            a += matrix[j, k] * vector[k]
        out[j] = a


@helper()
def add_outer(totals: Any, left: Any, right: Any, count: int) -> None:
    """Add outer(left, right) in the first `count` lanes to partial sums."""
    blocked = len(left) & ~3
    for j in range(0, blocked, 4):
        a, b, c, d = left[j], left[j + 1], left[j + 2], left[j + 3]
        for k in range(len(right)):
            entry = right[k]
            add_product(totals[j], k, a, entry, count)
            add_product(totals[j + 1], k, b, entry, count)
            add_product(totals[j + 2], k, c, entry, count)
            add_product(totals[j + 3], k, d, entry, count)
    for j in range(blocked, len(left)):
        a = left[j]
        for k in range(len(right)):
            add_product(totals[j], k, a, right[k], count)


@helper()
def excess(shares: Any) -> Any:
    """Sum shares whose largest is exactly 1, less that 1, keeping the small ones."""
    small, whole = 0.0, -1.0
    for k in range(len(shares)):
        is_whole = shares[k] == 1.0
        small += shares[k] - is_whole
        whole += is_whole
    return small + whole
