"""Whether Newton's step only leads further down a tail that never ends.

Near a true minimum the curvature hardly changes over the step, which is Kantorovich's
condition for one to exist. Down a tail, exponential or a power, each step takes about
two thirds off both the slope and the curvature of the rows that are running away.
"""

from functools import partial

import numpy as np

from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.design import by_entry
from ..derivatives.objective import Objective
from ..derivatives.products import port_moves
from ..derivatives.tasks import Point
from ..model import Array
from .evidence import prior_of

KEPT = 0.6  # the most that a tail leaves; for log(x) it is a half
MOVED = 1e-6  # of a port's value; below it, the rounding of residuals may seem to fade


def fades(objective: Objective, x: Array, step: Array) -> bool:
    """Tell whether some row loses its slope and curvature over a step, either way."""
    layout, prior = objective.layout, prior_of(objective)
    ports = [
        port
        for port, places in enumerate(layout.ports)
        if prior is None or not prior[places].all()  # else `l2` holds it back
    ]
    there = x + step if objective.region is None else objective.region.clip(x + step)
    task = partial(_fades, objective.at(x), objective.at(there), x, there - x, ports)
    return bool(ports) and bool(objective.reduce(task))


def _fades(
    here: Point, there: Point, x: Array, step: Array, ports: list[int], block: Block
) -> int:
    values, moves = port_moves(here, x, block), port_moves(here, step, block)
    moved = {port: abs(moves[port]) > MOVED * abs(values[port]) for port in ports}
    if not any(rows.any() for rows in moved.values()):
        return 0
    before, after = port_sizes(here, block), port_sizes(there, block)
    ratios = {port: after[port] / before[port] for port in ports}
    faded = {port: (np.fmin(r, 1 / r) < KEPT).all(axis=0) for port, r in ratios.items()}
    return sum(int((faded[p] & moved[p].reshape(faded[p].shape)).sum()) for p in ports)


def port_sizes(point: Point, block: Block) -> list[Array]:
    """Return the size of each port's slope and curvature, as (2, K, rows)."""
    layout, rows = point.layout, len(block.weight)
    _, slopes, hessian_vector = point.run("curvature", block)
    curvatures = tasks.own_curvatures(layout, hessian_vector, rows)
    return [
        np.array((abs(by_entry(slope, shape, rows)), curvature))
        for slope, curvature, shape in zip(
            slopes, curvatures, layout.port_shapes, strict=True
        )
    ]
