"""Damped Newton steps on many problems at once, dropping those that finish.

The damping is Marquardt's, scaled as by Moré (1978) and updated as by Nielsen (1999).
Linear entries may be solved for at each step: variable projection, as Kaufman (1975)
simplified it. Like every solver, this only proposes; the certificate judges.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model import Array
from .batch import Batch
from .elimination import eliminate

RIDGE = 1e-13  # of the diagonal: more than rounding takes from a singular matrix
FIRST_DAMPING = 1e-4
MOST_DAMPING = 1e10  # a step is then shorter than rounding
ROUNDING = 1e-13  # of a loss or an entry: a change too small to mean anything


@dataclass
class Ends:
    """Where each problem stopped.

    Attributes:
        settled: The loss curves up there, and a full step would gain nothing.
    """

    x: Array
    value: Array
    settled: Array


def minimise(
    batch: Batch,
    x: Array,
    free: Sequence[int],
    *,
    tolerance: float,
    iterations: int,
    linear: Sequence[int] = (),
    logarithmic: Sequence[int] = (),
    exact: bool = False,
    ahead: bool = False,
) -> Ends:
    """Move the `free` entries until a step is `tolerance` standard errors long.

    Of those, the `linear` ones are solved for, and `logarithmic` ones move by factors.
    With `ahead`, a step that should end that near is taken unseen, and the loss
    returned is the one before it.
    """
    damped = np.array([[entry not in linear] for entry in free], float)
    logs = [place for place, entry in enumerate(free) if entry in logarithmic]
    moving = np.array(free, np.intp)

    def evaluate(batch: Batch, x: Array) -> Array:
        if linear:
            solve_linear(batch, x, linear)
        local = batch.local(x, free, exact)
        local[-1, -1, ~np.isfinite(local.sum(axis=(0, 1)) + x.sum(axis=0))] = np.inf
        return local

    x, size = x.copy(), x.shape[1]
    batch = batch if batch.sets == size else batch.take(np.arange(size))
    local = evaluate(batch, x)
    ends = Ends(x.copy(), np.empty(size), np.zeros(size, bool))
    active: Array = np.arange(size)
    scale = np.zeros((len(free), size))
    damping, growth = np.full(size, FIRST_DAMPING), np.full(size, 4.0)
    before = np.zeros(size)  # the gain of the last step, if that step was taken
    for iteration in range(iterations + 1):
        at, twice = x[moving], local[-1, -1]
        system = _by_logarithms(local, at, logs)
        gradient = system[:, -1].copy()
        diagonal = np.abs(system.diagonal().T)
        scale = np.maximum(scale * damped, diagonal)
        added = scale * (damping * damped + RIDGE)
        low, high = _limits(batch, free, len(twice))
        if low is not None:
            slope = local[:-1, -1]
            added[np.where(slope > 0, at <= low, at >= high)] = np.inf
        pivots = eliminate(system, added)
        step = system[:, -1]
        gain = (gradient * step).sum(axis=0)  # twice what the step should gain
        moved = at - step
        if logs:
            moved[logs] = at[logs] * np.exp(-step[logs])
        if low is not None:
            moved = np.minimum(np.maximum(moved, low), high)

        # Gauss-Newton's steps shrink by a steady factor at worst.
        remaining = gain * np.minimum(gain / before, 1) if ahead else gain
        close = remaining <= _unit(batch, twice) * tolerance**2
        close |= (np.abs(moved - at) <= ROUNDING * np.abs(at)).all(axis=0)
        done = close | ~(twice < np.inf) | (damping > MOST_DAMPING)
        done |= iteration == iterations
        if done.any():
            curved = (pivots >= 0).all(axis=0) & (twice < np.inf)
            ended, kept = active[done], np.flatnonzero(~done)
            if ahead:
                x[moving] = np.where(close & curved, moved, at)
            ends.x[:, ended], ends.value[ended] = x[:, done], twice[done] / 2
            ends.settled[ended] = (close & curved & (damping < 1))[done]
            if not kept.size:
                break
            batch = batch.take(kept)
            x, moved, local, scale, active, gain, damping, growth = (
                each.take(kept, axis=-1)
                for each in (x, moved, local, scale, active, gain, damping, growth)
            )
            twice = local[-1, -1]

        batch.tally.iterations += 1
        trial = x.copy()
        trial[moving] = moved
        there = evaluate(batch, trial)
        fall = twice - there[-1, -1] + ROUNDING * np.abs(twice)
        better = fall >= 0
        shrink = np.maximum(1 - (2 * fall / gain - 1) ** 3, 0.1)
        damping = damping * np.where(better, shrink, growth)
        growth = np.where(better, 4.0, 2 * growth)
        before = gain * better
        x, local = np.where(better, trial, x), np.where(better, there, local)
    return ends


def solve_linear(batch: Batch, x: Array, linear: Sequence[int]) -> Array:
    """Set the entries in which the residuals are linear to their best, in place.

    Return the loss there. One that meets a bound stays on it while the rest adapt.
    """
    low, high = _limits(batch, linear, x.shape[1])
    # From zero, the answer is not the small difference of two large numbers.
    origin = 0.0 if low is None else np.clip(0.0, low, high)
    x[linear, :] = origin
    local = batch.local(x, linear)
    added = RIDGE * local.diagonal().T[:-1]
    for _ in range(1 if low is None else 2):
        system = local if low is None else local.copy()
        eliminate(system, added)
        solved, twice = origin - system[:-1, -1], system[-1, -1]
        if low is None or not (outside := (solved < low) | (solved > high)).any():
            break
        solved = np.clip(solved, low, high)
        local = _shifted(local, solved - origin)
        origin, twice, added = solved, local[-1, -1], np.where(outside, np.inf, added)
    x[linear, :] = solved
    return np.asarray(np.where(np.isfinite(twice), twice / 2, np.inf))


def _shifted(local: Array, step: Array) -> Array:
    """Return a bordered Hessian as it is after a step, if the loss is quadratic."""
    change = (local[:-1, :-1] * step).sum(axis=1)
    local[-1, -1] += ((2 * local[-1, :-1] + change) * step).sum(axis=0)
    local[-1, :-1] += change
    local[:-1, -1] += change
    return local


def _limits(batch: Batch, entries: Sequence[int], size: int) -> Any:
    """Return the low and the high limits of some entries, by problem, or two Nones."""
    if batch.limits is None:
        return None, None
    limits = batch.limits[:, entries]
    sets = limits.shape[-1]
    return limits if sets in (1, size) else np.tile(limits, size // sets)


def _by_logarithms(local: Array, at: Array, logs: list[int]) -> Array:
    """Return a copy of [Hessian | gradient], with some entries as their logarithms."""
    system = local[:-1].copy()
    for place in logs:
        system[place] *= at[place]
        system[:, place] *= at[place]
    return system


def _unit(batch: Batch, twice: Array) -> Array:
    """Return about twice the rise in the mean loss that one standard error makes."""
    if batch.layout.model.likelihood and not batch.squares:
        return np.asarray(1 / batch.total)
    return np.asarray(np.abs(twice) / batch.count)
