"""Looks around a point where the gradient is nil: is it really a minimum?

A plateau, a saddle and a parameter on its way to infinity all have a tiny gradient.
Only the loss itself, far along the doubtful directions, tells them apart.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from ..derivatives import tasks
from ..derivatives.objective import SURVEYED, Objective
from ..model import Array
from ..starts.magnitudes import Magnitudes
from .progress import End, Outcome
from .spectrum import TINY, Spectrum

LEVEL = 1e-9  # a change in the loss below this share of it is none
LEVEL_DOUBLINGS = 8
MOST_DOUBLINGS = 80
MOST_DIRECTIONS = 12
REDRAWS = 60


class Ray(NamedTuple):
    """What lies in one direction."""

    x: Array  # the lowest point seen
    value: float
    rises: bool  # whether the loss ever turns up
    walled: bool  # whether a bound cut the way short


def follow(
    objective: Objective, x: Array, value: float, step: Array, noise: float, level: int
) -> Ray:
    """Double a step until the loss rises, or has stayed level `level` times."""
    best, lowest, steady, region = x, value, 0, objective.region
    room = inf
    if region is not None:
        limit = np.where(step > 0, region.high, region.low)
        room = float(((limit - x) / step)[step != 0].min(initial=inf))
    for doubling in range(MOST_DOUBLINGS):
        # The way ends at a bound: bent along it, it would be another direction.
        trial = x + step * min(2.0**doubling, room * (1 + 1e-12))
        trial = trial if region is None else region.clip(trial)
        found = objective.value(trial)
        margin = LEVEL * abs(lowest) + noise * min(
            abs(lowest / value) if value else 1, 1
        )
        if found > lowest + margin:
            return Ray(best, lowest, True, False)
        if 2.0**doubling >= room:
            return Ray(trial, found, False, True)
        steady = 0 if found < lowest - margin else steady + 1
        if not steady:
            best, lowest = trial, found
        if steady == level or found == -inf:
            break
    return Ray(best, lowest, False, False)


def examine(
    objective: Objective,
    x: Array,
    value: float,
    noise: float,
    steps: Iterable[Array],
    level: int = LEVEL_DOUBLINGS,
) -> Outcome | Array | None:
    """Follow each step both ways.

    Return a better point to go on from, the outcome if the loss is level or falls for
    ever one way only, or None if it rises both ways or neither.
    """
    for step in steps:
        ahead = follow(objective, x, value, step, noise, level)
        behind = follow(objective, x, value, -step, noise, level)
        for ray, other in ((ahead, behind), (behind, ahead)):
            lower = ray.value < value - LEVEL * abs(value) - noise
            if lower and (ray.rises or ray.walled):
                return ray.x
            if not ray.rises and (lower or (other.rises and other.value == value)):
                if ray.walled:
                    if (ray.x != x).any():
                        return ray.x
                    continue
                share = np.abs(step) / np.maximum(np.abs(x), np.abs(step))
                involved = share >= np.nanmax(share) / 100
                return Outcome(x, value, End.RUNAWAY, involved)
    return None


def visible(step: Array, gain: float, value: float, noise: float) -> Array:
    """Lengthen a step that gains so much until its doublings must show in the loss."""
    needed = (LEVEL * abs(value) + noise) / 100
    return step * max(1.0, (needed / gain) ** 0.5) if gain > 0 else step


def examine_curvature(spectrum: Spectrum) -> Outcome | Array | None:
    """Examine the directions in which the loss curves down, or not at all."""
    objective, x, value = spectrum.objective, spectrum.x, spectrum.value
    down = spectrum.directions(spectrum.negative)[:MOST_DIRECTIONS]
    size = (LEVEL * abs(value) + spectrum.noise) or 1e-12
    # Each is scaled to where its curvature would just show. Only descent counts here.
    for direction, curvature in zip(down, spectrum.values, strict=False):
        step = direction * np.sqrt(size / -curvature)
        for sign in (1, -1):
            ray = follow(objective, x, value, sign * step, spectrum.noise, 4)
            if ray.value < value - size:
                return ray.x
    flat = spectrum.directions(spectrum.flat)
    if not len(flat):
        return None
    natural = np.fmin(np.sqrt(abs(value) / spectrum.diagonal), 1.0)
    reach = np.maximum(np.abs(x), np.where(natural > 0, natural, 1.0))

    def scaled(direction: Array) -> Array:
        return np.asarray(direction / np.max(np.abs(direction) / reach) / 256)

    # One mixture shows that all are redundant, which is the usual case.
    mixture = scaled(np.sin(1.0 + np.arange(len(flat))) @ [scaled(row) for row in flat])
    far = [objective.value(x + sign * 4096 * mixture) - value for sign in (1, -1)]
    if spectrum.flat.all() and spectrum.free.all() and value and max(far) <= size:
        return Outcome(x, value, End.RUNAWAY, spectrum.free)  # nothing matters here
    if objective.region is None and all(abs(change) <= size for change in far):
        return None
    # A runaway direction is flat too, and the point itself has gone that way.
    gone = np.linalg.lstsq((flat / reach).T, x / reach)[0] @ flat
    doubtful = [row for row in (gone, *flat[:MOST_DIRECTIONS]) if row.any()]
    return examine(objective, x, value, spectrum.noise, map(scaled, doubtful), 14)


def lost_on_the_way(spectrum: Spectrum) -> bool:
    """Tell whether more directions are flat at this point than the model makes so.

    A term has then left the data, as a peak can, or two have merged or grow and
    cancel, or some rows' probabilities have saturated. No straight probe need show it.
    """
    objective, x, layout = spectrum.objective, spectrum.x, spectrum.objective.layout
    flat = np.count_nonzero(spectrum.flat)
    # An amplitude that a bound holds at zero rightly leaves its term's shape idle.
    idle = not layout.one_port and (x[~spectrum.free] == 0).any()
    exact_fit = abs(spectrum.value) <= spectrum.noise
    if not flat or layout.random or idle or exact_fit:
        return False
    region = objective.region
    # Unlike the Hessian, the rows' gradients show redundancy at any point.
    task, others = tasks.scores, _elsewhere(spectrum)
    if layout.one_port:
        if not layout.model.likelihood:
            return False  # the loss may be linear in places, as Huber's is
        if region is not None:
            ahead = np.where(x > 0, region.high, region.low)
            if region.l1.any() or np.isfinite(ahead[spectrum.free & (x != 0)]).any():
                return False  # something would stop it in the end
        task, others = tasks.second_order, iter([(objective, 0 * x)])
    for rows, other in others:
        other = np.where(spectrum.free, other, x)
        other = other if region is None else region.clip(other)
        matrix = rows.mean(task, other)[:-1, :-1]
        matrix = matrix[spectrum.free][:, spectrum.free]
        size = np.sqrt(np.where(matrix.diagonal() > TINY, matrix.diagonal(), 1))
        if np.isfinite(matrix).all():
            values = np.linalg.eigvalsh(matrix / size / size[:, None])
            if np.count_nonzero(values < 100 * spectrum.floor) < flat:
                return True
    return False


def _elsewhere(spectrum: Spectrum) -> Iterator[tuple[Objective, Array]]:
    """Yield points at which a lost term may be back, and rows that would show it."""
    objective, x = spectrum.objective, spectrum.x
    wobble = 2.0 ** np.sin(2.0 * np.arange(len(x)))
    for other in (x * wobble, x * wobble / 8, wobble, wobble / 100):
        yield objective, other
    # A centre or a width can be off by any factor, so the data must suggest others.
    table = objective.rows.sample(SURVEYED)
    sample, draw = replace(objective, rows=table), Magnitudes(objective, table, x, 0)
    scalars = spectrum.free & ~objective.layout.spread("penalised")
    choices = (scalars & spectrum.redundant(), scalars)
    for attempt in range(REDRAWS if choices[0].any() else 0):
        other, entries = x.copy(), np.flatnonzero(choices[attempt % 2]).tolist()
        other[entries] = draw.alike(entries) if attempt % 3 else [*map(draw, entries)]
        yield sample, other


def underflows(objective: Objective, x: Array) -> bool:
    """Tell whether a loss near zero only fades away as x grows, and never reaches it.

    Rounding makes such a loss exactly zero too. But just before that it is still next
    to nothing, where one that truly reaches zero, as a margin's does, is not.
    """
    region = objective.region
    still = np.zeros(len(x), bool) if region is None else region.fixed
    if region is not None and (region.clip(16 * x) != 16 * x)[~still].any():
        return False

    def along(share: float) -> float:
        return abs(objective.value(np.where(still, x, share * x)))

    first, short, enough = along(0), 0.0, 16.0
    if not 0 < first < inf or along(enough) > 1e-17 * first:
        return False
    for _ in range(40):
        middle = (short + enough) / 2
        short, enough = (
            (middle, enough) if along(middle) > 1e-17 * first else (short, middle)
        )
    return along(0.98 * short) < 1e-14 * first
