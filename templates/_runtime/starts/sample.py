"""A few hundred rows that stand for many, and that miss no narrow feature."""

import numpy as np

from ..data.blocks import Block, Rows, Table
from ..model import Array

PLACES = 4  # narrow features that get rows of their own, at most
AROUND = 60  # rows for each


def condensed(table: Table, count: int, u: Array, y: Array) -> Table:
    """Return about `count` rows along u, and more around places where y stands out.

    u and y have a value for each row that counts. Under a squared error, and with no
    other data, each row returned is the mean of a run of rows. That keeps a weak
    signal, which a sample would leave in the noise.
    """
    order = np.argsort(u, kind="stable")
    spans = [np.linspace(0, len(y), count, endpoint=False)]
    for middle, reach in _outstanding(y[order], widest=8 * len(y) // count):
        spans.append(np.linspace(middle - reach, middle + reach, AROUND))
    ranks = np.unique(np.clip(np.concatenate(spans), 0, len(y) - 1).astype(np.intp))
    model, rows = table.layout.model, table.counted()[order]
    weight = np.ones(len(y)) if table.weight is None else table.weight[rows]
    if model.residuals is None or len(model.data) > 2:
        return Table(table.layout, table.select(rows[ranks]), len(ranks), weight[ranks])
    totals = np.add.reduceat(weight, ranks)
    means = [np.add.reduceat(v[order] * weight, ranks) / totals for v in (u, y)]
    return Table(table.layout, means, len(ranks), totals)


def with_extremes(table: Table, rows: Rows) -> Table:
    """Add the rows that are least and greatest in each column, at one row's weight.

    Where a formula's domain moves with a parameter, these are the first to leave it.
    """
    found = np.hstack(rows.reduce(_extremes))
    added = found[:, [*found.argmin(axis=1), *found.argmax(axis=1)]]
    columns = [
        np.r_[a, b] for a, b in zip(table.select(slice(None)), added, strict=True)
    ]
    weight = np.ones(table.length) if table.weight is None else table.weight
    weight = np.r_[weight, np.full(added.shape[1], table.total / rows.count)]
    return Table(table.layout, columns, len(weight), weight)


def _extremes(block: Block) -> list[Array]:
    data = np.array(block.data)
    return [data[:, [*data.argmin(axis=1), *data.argmax(axis=1)]]]


def _outstanding(y: Array, widest: int) -> list[tuple[float, float]]:
    """Return the middle and reach of runs of rows whose mean is unlike those beside it.

    Runs of 2, 4, 8, ... rows are compared, against Donoho and Johnstone's universal
    threshold: pure noise stays below it.
    """
    noise = np.median(np.abs(np.diff(y[:10_000]))) / 0.954  # the median of |N(0, 2)|
    threshold = noise * (np.sqrt(2 * np.log(len(y))) + 1)
    found: list[tuple[float, float, float]] = []
    sums, width = y, 1
    while width <= widest and len(sums) >= 16:
        sums, width = sums[:-1:2] + sums[1::2], 2 * width
        bumps = np.abs(2 * sums[2:-2] - sums[:-4] - sums[4:]) / np.sqrt(6 * width)
        for _ in range(PLACES):
            top = int(bumps.argmax())
            if bumps[top] > threshold:
                found.append((bumps[top], (top + 2.5) * width, 3.0 * width))
            bumps[max(top - 4, 0) : top + 5] = 0
    places: list[tuple[float, float]] = []
    for _, middle, reach in sorted(found, reverse=True):
        if all(abs(middle - other) > reach + wide for other, wide in places):
            places.append((middle, reach))
    return places[:PLACES]
