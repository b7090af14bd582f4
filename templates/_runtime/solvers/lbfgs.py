"""Limited-memory BFGS for many parameters, in coordinates free of the data's units.

Bounds and `l1` are met by holding the entries that a corner stops, and by keeping
each step to the face on which it began.
"""

from dataclasses import replace
from functools import partial
from math import inf, prod

import numpy as np

from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.basis import Basis, column_moments
from ..derivatives.design import pull, squares
from ..derivatives.objective import Objective
from ..model import Array
from .memory import Memory
from .probe import examine
from .progress import End, Monitor, Outcome
from .spectrum import EPSILON

# The method's own estimate of the gain left is low, so it must hold for a few steps,
# unless it has been shrinking briskly.
TOLERANCE = 1e-12
NETWORK_TOLERANCE = 1e-9  # a network's valleys are too long to walk to the end
PATIENCE = 2
WHITENED_ROWS = 20  # for each column of the design
FIRST_RENEWAL = 40  # iterations; the ports' curvatures drift, from each other and l2
FADED = 1e-3  # a column whose rows have lost so much curvature may be running away


def lbfgs(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    tolerance: float | None,
    iterations: int,
) -> Outcome:
    """Minimise from x."""
    layout, region = objective.layout, objective.region
    tolerance = tolerance or (NETWORK_TOLERANCE if layout.random else TOLERANCE)
    value, slope = objective.value_and_gradient(x)
    if value == inf:
        return Outcome(x, value, End.UNDEFINED)
    first, previous, calm, brisk, renewal = value, inf, 0, 0, 0
    settled = layout.model.quadratic or (layout.one_port and objective.l2 is None)
    memory = Memory(len(x))
    for iteration in range(monitor.limit or iterations):
        if iteration == renewal:
            renewal = -1 if settled else max(4 * renewal, FIRST_RENEWAL)
            basis = _basis(objective, x)
            objective = replace(objective, basis=basis)
            scale = np.where(basis.diagonal > 0, basis.diagonal, 1.0) ** -0.5
            gradient = basis.backward(slope)
            memory.clear()
        steepest = gradient
        if region is not None:
            steepest, free = region.steepest(x, gradient)
            memory.restrict(free)
        direction = memory.direction(steepest * scale) * scale
        gain = -float(direction.dot(steepest)) / 2
        calm = calm + 1 if gain <= tolerance * abs(value) else 0
        brisk, previous = brisk + 1 if gain < previous / 2 else 0, gain
        sure = calm > PATIENCE or (brisk > 4 and gain <= 10 * tolerance * abs(value))
        if sure or gain <= 1e-24 * max(abs(value), first - value):
            return _verdict(objective, x, value, first)

        moved = _search(objective, x, value, steepest, direction)
        if moved is None:
            if memory.count:
                memory.clear()
                continue
            if gain <= 1e-8 * max(abs(value), first - value):
                return _verdict(objective, x, value, first)
            return Outcome(x, value, End.STALLED)
        step, x, value, slope = moved
        before, gradient = gradient, basis.backward(slope)
        memory.add(step / scale, (gradient - before) * scale)
        monitor.record(x, value)
    return Outcome(x, value, End.LIMIT)


def _basis(objective: Objective, x: Array) -> Basis:
    """Whiten on a sample, unless that misses some column or the data is sparse."""
    columns = max(places.shape[1] for places in objective.layout.ports)
    count = max(WHITENED_ROWS * columns, 2000)
    if not objective.rows.sparse and objective.rows.count > 2 * count:
        basis = objective.basis_at(x, objective.rows.sample(count))
        if basis.complete:
            return basis
    return objective.basis_at(x)


def _search(
    objective: Objective, x: Array, value: float, steepest: Array, direction: Array
) -> tuple[Array, Array, float, Array] | None:
    """Return a step that gains and is not far too short, its point, value and slope."""
    region, length, best = objective.region, 1.0, None
    face = None if region is None else region.face(x, steepest)
    shrunk = False
    for _ in range(60):
        step = length * direction
        if face is not None:
            step = np.minimum(np.maximum(step, face[0] - x), face[1] - x)
        promised = -float(step.dot(steepest))
        if 0 <= promised <= EPSILON * abs(value):
            break
        trial = objective.move(x, step)
        found, slope = objective.value_and_gradient(trial)
        fall = value - found
        if promised > 0 and fall >= 1e-4 * promised and (not best or found < best[2]):
            best = step, trial, found, slope
            if shrunk or fall < 0.95 * promised:
                break
            length *= 4
        elif best:
            break
        else:
            # To the least of the parabola through what is known, within reason.
            least = promised / (2 * (promised - fall)) if promised > fall else 0.5
            length, shrunk = length * min(max(least, 0.05), 0.5), True
    return best


def _verdict(objective: Objective, x: Array, value: float, first: float) -> Outcome:
    """Rule out the ways to infinity that can be seen without the Hessian."""
    layout, doubtful = objective.layout, []
    unheld = np.ones(len(x), bool) if objective.l2 is None else objective.l2 == 0
    if objective.region is not None:
        unheld &= ~objective.region.cornered
    if abs(value) < 1e-6 * abs(first):
        doubtful.append(x * unheld)
    if layout.one_port and not layout.model.quadratic and not objective.widths:
        sample = objective.sample(max(objective.rows.count // 20, 2000))
        faded = _faded(sample, x) & unheld
        if faded.any() and sample is not objective:
            faded &= _faded(objective, x)
        doubtful.append(x * faded)
    steps = [direction / 16 for direction in doubtful if direction.any()]
    found = examine(objective, x, value, 0.0, steps) if value else None
    if isinstance(found, Outcome):
        return found
    if found is not None:
        return Outcome(found, objective.value(found), End.STALLED)
    return Outcome(x, value, End.MINIMUM)


def _faded(objective: Objective, x: Array) -> Array:
    """Return the entries of a one-port model whose rows have lost their curvature."""
    point, rows = objective.at(x), objective.rows
    curvature = rows.reduce(partial(_diagonal, point))
    curvature /= rows.reduce(partial(column_moments, point, 0))[1]
    faded = np.zeros(len(x), bool)
    faded[point.layout.ports[0]] = ~(curvature > FADED * np.nanmax(curvature))
    return faded


def _diagonal(point: tasks.Point, block: Block) -> Array:
    """Sum the Hessian's diagonal for a one-port model, as (K, m)."""
    _, _, along = point.run("curvature", block)
    (shape,) = point.layout.port_shapes
    by_row = [
        tasks.weighed(
            along(*tasks.unit_direction(point.layout, 0, unit))[0], shape, block
        )[k]
        for k, unit in enumerate(np.eye(prod(shape)))
    ]
    return pull(squares(point.designs(block)[0]), np.abs(by_row))
