"""The passes over the rows that only standard errors need."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data.blocks import Block, Labels
from ..derivatives import tasks
from ..derivatives.design import apply, by_entry
from ..derivatives.objective import Objective
from ..derivatives.tasks import Point
from ..model import Array, Model

DENSE = 1 << 20  # numbers of a design that are written out at a time


def has_quantity(model: Model[Any]) -> bool:
    """Tell whether the last of the data is a target that may take any value near it."""
    last = model.data[-1]
    return last.name == "y" and not (last.predicts or model.classifies)


def predicted(point: Point, block: Block) -> Any:
    """Return the prediction for each row, with rows last."""
    model = point.layout.model
    inputs = [d for d, c in zip(block.data, model.data, strict=True) if c.predicts]
    return model.predict(*point.values, *inputs, *point.constants)


def with_target(block: Block, y: Any) -> Block:
    """Return a block with another target."""
    y = np.broadcast_to(y, block.data[-1].shape)
    return replace(block, data=[*block.data[:-1], y], design=None)


def shrunk(share: float, point: Point, block: Block) -> Block:
    """Return a block whose residuals are this share of the true ones."""
    if share == 1:
        return block
    yhat = predicted(point, block)
    return with_target(block, yhat + share * (block.data[-1] - yhat))


def second_order_at(share: float, point: Point, block: Block) -> Array:
    """Return what `tasks.second_order` does, for `shrunk` residuals."""
    return tasks.second_order(point, shrunk(share, point, block))


def slopes(point: Point, block: Block) -> list[Array]:
    """Return the error's derivative by each port, as (entries, rows)."""
    pairs = zip(point.run("curvature", block)[1], point.layout.port_shapes, strict=True)
    return [by_entry(slope, shape, len(block.weight)) for slope, shape in pairs]


def idle(point: Point, block: Block) -> int:
    """Count the rows that a weight of zero inside a squared error leaves out."""
    rows = len(block.weight)
    zero = by_entry(point.run("errors", block), (), rows)[0] == 0
    if not zero.any():
        return 0
    if has_quantity(point.layout.model):  # A row may just be fitted exactly.
        block = with_target(block, 2 * np.abs(block.data[-1]) + 1)
    residual, changes = point.run("residuals", block)
    shapes = [(), *point.layout.port_shapes]
    for each, shape in zip((residual, *changes), shapes, strict=True):
        zero &= ~by_entry(each, shape, rows).any(axis=0)
    return int(zero.sum())


def variance_power(model: Model[Any], constants: tuple[Any, ...]) -> float:
    """Return the power of the mean in a gamma or Tweedie variance."""
    if model.family == "gamma":
        return 2.0
    return float(constants[list(model.constants).index("variance_power")])


def pearson(point: Point, block: Block) -> float:
    """Sum the squared residuals of a gamma or Tweedie fit over their variance."""
    yhat = predicted(point, block)
    power = variance_power(point.layout.model, point.constants)
    squares = ((block.data[-1] - yhat) / yhat ** (power / 2)) ** 2
    return tasks.total(squares.reshape(-1, len(block.weight)).mean(axis=0), block)


def kinks_in_penalty(objective: Objective, x: Array) -> bool:
    """Tell whether the loss has a kink that is the same for every row."""
    if objective.layout.model.kinks is None:
        return False

    def shared(block: Block) -> bool:
        kinks = objective.at(x).run("kinks", block)
        return any(np.shape(kink)[-1:] != block.weight.shape for kink in kinks)

    return bool(objective.rows.sample(3).reduce(shared))


def nested_entries(objective: Objective, codes: Array) -> Array:
    """Find the entries indexed by a label whose levels each lie within one cluster."""
    layout, table = objective.layout, objective.rows.sample(objective.rows.count)
    axes = set()
    for column, data in zip(layout.model.data, table.columns, strict=True):
        if column.predicts and isinstance(data, Labels):
            clusters = np.zeros(layout.shape(column.shape), codes.dtype)
            clusters[data.codes] = codes
            axes |= {*column.shape} if (clusters[data.codes] == codes).all() else set()
    nested = [bool(axes.intersection(p.shape)) for p in layout.model.parameters]
    return np.repeat(nested, layout.counts)


def cluster_gradients(objective: Objective, x: Array, codes: Array) -> Array:
    """Return the summed gradient of each cluster that has rows, in the basis."""
    mix = objective.basis.mix if objective.basis else None
    point = objective.at(x)._replace(mix=mix)
    task = partial(_cluster_gradients, point, codes)
    present, sums = zip(*objective.rows.reduce(task), strict=True)
    return summed(np.concatenate(present), np.hstack(sums))[1].T


def _cluster_gradients(
    point: Point, codes: Array, block: Block
) -> list[tuple[Array, Array]]:
    layout, own, parts = point.layout, codes[block.rows], []
    step = max(DENSE // len(own), 1)
    for design, entries, places in zip(
        point.designs(block), slopes(point, block), layout.ports, strict=True
    ):
        width = places.shape[1]
        for slope in entries * block.weight:
            for first in range(0, width, step):
                columns = apply(design, np.eye(min(step, width - first), width, first))
                present, sums = summed(own, columns * slope)
                parts.append(sums)
    return [(present, layout.gather(np.vstack(parts)))]


def summed(codes: Array, columns: Array) -> tuple[Array, Array]:
    """Add up the columns that have the same code."""
    order = np.argsort(codes, kind="stable")
    present, firsts = np.unique(codes[order], return_index=True)
    return present, np.add.reduceat(columns[:, order], firsts, axis=1)
