"""The step that minimises a convex quadratic model within a region."""

from math import isnan

import numpy as np

from ..derivatives.region import Region
from ..model import Array
from .shrinkage import shrunk

MANY = 10  # entries that `l1` must release, for a guess at the outcome to pay


def best_step(
    gradient: Array, hessian: Array, x: Array, region: Region | None
) -> tuple[Array, float]:
    """Return the step, and how much the model and `l1` fall along it."""
    if region is None or not region.l1.any():
        step = np.linalg.solve(hessian, -gradient)
        if isnan(fall := -float(step.dot(gradient)) / 2):
            raise np.linalg.LinAlgError("Singular matrix")
        if region is None or not region.on_limit(x + step).any():
            return step, fall

    def gain(step: Array) -> float:
        kinks = region.l1.dot(np.abs(x + step) - np.abs(x))
        return -float(step.dot(gradient + hessian.dot(step) / 2) + kinks)

    point, step, gained = x, np.zeros(len(x)), 0.0
    released = (x == 0) & (abs(gradient) > region.l1) & (region.l1 > 0)
    if np.count_nonzero(released) > MANY:
        guess = shrunk(gradient, hessian, x, region)
        if (fall := gain(guess - x)) > 0:
            point, step, gained = guess, guess - x, fall
    # An active-set method that changes many entries a round where that gains, and
    # otherwise one, which always does.
    solved = None
    for _ in range(20 + 4 * len(x)):  # Few entries enter and leave more than twice.
        steepest, free = region.steepest(point, gradient + hessian.dot(step))
        if solved is not None and not (free & ~solved).any():
            break
        low, high = region.face(point, steepest)
        direction = _direction(hessian, steepest, free, point, low, high)
        if np.isnan(direction).any():
            raise np.linalg.LinAlgError("Singular matrix")
        room = np.where(direction > 0, high - point, low - point) / direction
        room[direction == 0] = np.inf
        nearest = min(float(room.min(initial=np.inf)), 1.0)
        for length in (1.0, nearest):
            hit, limit = room <= length, np.where(direction > 0, high, low)
            trial = np.where(hit, limit - x, step + length * direction)
            if (fall := gain(trial)) > gained:
                break
        else:
            if nearest == 1:
                break
        point, step, gained = np.where(hit, limit, x + trial), trial, fall
        solved = None if hit.any() else free
    return step, gained


def _direction(
    hessian: Array, steepest: Array, free: Array, x: Array, low: Array, high: Array
) -> Array:
    """Return Newton's direction. Entries that it pushes off the face leave `free`."""
    while True:
        direction, moving = np.zeros(len(x)), np.flatnonzero(free)
        part = hessian.take(moving, axis=0).take(moving, axis=1)
        scale = part.diagonal() ** -0.5
        part *= scale * scale[:, None]
        direction[moving] = -np.linalg.solve(part, steepest[moving] * scale) * scale
        outward = np.where(direction > 0, x >= high, x <= low) & (direction != 0)
        if not outward.any():
            return direction
        free &= ~outward
