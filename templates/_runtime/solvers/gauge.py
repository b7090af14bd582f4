"""Hold the entries that a network can spare, while its kinks are rounded off.

A ReLU unit predicts the same when its weights shrink and its output grows. Rounding
breaks that symmetry: the unit could then make its own kink as wide or as sharp as it
likes, and the rounded loss would have no minimum. Holding one of its entries stops it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from ..certificate.evidence import scattered, taking_part
from ..certificate.kinks import kink_distances
from ..certificate.verdict import End, Verdict
from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.design import by_entry
from ..derivatives.objective import Objective
from ..derivatives.region import holding
from ..derivatives.rounding import FLAT, TINY
from ..derivatives.tasks import Point
from ..model import Array
from .lbfgs import lbfgs
from .monitor import Report
from .stopping import Stopping

ROUNDS = 4  # units come to life or fall idle on the way, which changes what is spare
# Gradient steps on wide kinks lose fewer units than Newton's do from random weights.
FIRST_WIDTH, FIRST_STEPS = 0.1, 300
SPANNED = 1e-6  # of a unit direction: a share that is more than rounding


def gauge_fixed(
    attempt: Callable[[Objective, Array, Stopping], Verdict],
    report: Report,
    objective: Objective,
    x: Array,
    stopping: Stopping,
) -> Verdict:
    """Attempt with spare entries held, until they are still spare at the minimum."""
    wide = replace(objective, widths=tuple(FIRST_WIDTH * kink_distances(objective, x)))
    x = lbfgs(wide, x, stopping, report, FIRST_STEPS).here.x
    if objective.value(x) == inf:
        return Verdict(x, inf, End.UNDEFINED)
    flat, _ = _flat_directions(objective, x)
    for _ in range(ROUNDS):
        held = _pivots(flat)
        verdict = attempt(
            replace(objective, region=holding(None, held, x)), x, stopping
        )
        if verdict.value == inf or not held.any():
            return verdict
        x = verdict.x
        flat, dead = _flat_directions(objective, x)
        spare = (np.linalg.svdvals(flat[held]) > SPANNED).sum() == held.sum()
        if verdict.converged and spare:
            verdict.involved = taking_part((flat @ scattered(flat.shape[1])) ** 2)
            if any(dead[places].all() for places in objective.layout.ports):
                verdict.end = End.PLATEAU  # A whole layer is silent.
            return verdict
    return replace(verdict, end=End.SLOPE) if verdict.converged else verdict


def _flat_directions(objective: Objective, x: Array) -> tuple[Array, Array]:
    """Return a basis of the moves that no row notices, and the entries among them."""
    scores = objective.reduce(partial(_even_scores, objective.at(x)))[:-1, :-1]
    dead = ~(scores.diagonal() > TINY)
    size = np.sqrt(np.where(dead, 1.0, scores.diagonal()))
    values, vectors = np.linalg.eigh(np.nan_to_num(scores / size / size[:, None]))
    return vectors[:, values <= FLAT * values[-1]], dead


def _even_scores(point: Point, block: Block) -> Array:
    """Count all rows alike, since one whose slope has faded still notices a move."""
    rows, slopes = len(block.weight), point.run("curvature", block)[1]
    pairs = zip(slopes, point.layout.port_shapes, strict=True)
    size = np.vstack([abs(by_entry(*pair, rows)) for pair in pairs]).max(axis=0)
    weight = np.where(size * size > TINY, 1 / size, 0.0)
    return tasks.scores(point, replace(block, weight=weight, weighted=True))


def _pivots(directions: Array) -> Array:
    """Choose an entry for each direction, as QR with pivoting would."""
    chosen = np.zeros(len(directions), bool)
    for _ in range(directions.shape[1]):
        entry = np.square(directions).sum(axis=1).argmax()
        row, chosen[entry] = directions[entry], True
        directions = directions - np.outer(directions @ row, row / (row @ row))
    return chosen
