"""A learning rate at which descent is stable, from the curvature at the start."""

from functools import partial
from math import inf

import numpy as np

from ..data.blocks import Block
from ..derivatives.design import squares
from ..derivatives.objective import Objective
from ..derivatives.tasks import Point, port_curvatures
from ..model import Array

POWER_STEPS = 20
SURVEYED = 20_000


def stable_rate(objective: Objective, x: Array, batch: int) -> float:
    """Return one over the largest curvature that a batch of this size can meet."""
    sample = objective.sample(SURVEYED)
    whole = _largest_curvature(sample, x)
    point = objective.at(x)
    one_row, length = np.max(sample.rows.reduce(partial(_steepest_row, point)), axis=0)
    mean_weight = sample.rows.total / sample.rows.count
    share = 1 / batch - 1 / objective.rows.count
    curvature = whole + max(share, 0) * one_row / mean_weight
    # A loss without curvature cannot diverge: let no row move its ports by much.
    return float(
        1 / curvature if 0 < curvature < inf else 1 / (length / mean_weight or 1)
    )


def _largest_curvature(objective: Objective, x: Array) -> float:
    """Return the Hessian's largest eigenvalue, by the power method if it is large."""
    if len(x) <= 100:
        value, _, hessian = objective.taylor(x)
        if objective.region is not None:
            hessian = hessian * ~objective.region.fixed
        return float(np.linalg.norm(hessian, 2)) if value < inf else 0.0
    _, gradient = objective.value_and_gradient(x)
    direction, size = np.sin(1.0 + np.arange(len(x))), 0.0
    nudge = 1e-7 * (np.linalg.norm(x) or 1.0)
    for _ in range(POWER_STEPS):
        step = direction * (nudge / np.linalg.norm(direction))
        direction = objective.value_and_gradient(x + step)[1] - gradient
        size = float(np.linalg.norm(direction) / nudge)
        if not 0 < size < inf:
            return 0.0
    return size


def _steepest_row(point: Point, block: Block) -> list[list[float]]:
    """Return the greatest weighted curvature of a row, and squared length of one."""
    lengths = [
        sum(np.asarray(piece.sum(axis=0)).ravel() for piece in squares(design))
        for design in point.designs(block)
    ]
    pairs = zip(port_curvatures(point, block), lengths, strict=True)
    curvature = sum(by_row * length for by_row, length in pairs)
    return [[np.max(part * block.weight) for part in (curvature, sum(lengths))]]
