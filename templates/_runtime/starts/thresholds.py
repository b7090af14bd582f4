"""The best place for a jump, which no gradient leads to: between which two rows."""

from dataclasses import replace

import numpy as np

from ..model import Array
from . import draws
from .moves import Moves
from .plan import Slot
from .pool import Pool

BUDGET = 1 << 22  # rows times candidates in one round
FEWEST = 32  # candidates, however many the rows
ITERATIONS = 20
ROUNDS = 12  # enough to close in on one gap among a billion


def placed(moves: Moves, pool: Pool) -> Pool:
    """Move each threshold of the best candidate to the best gap between two rows."""
    slots = [
        replace(slot, entries=(entry,))
        for slot in moves.plan.of_kind("threshold")
        for entry in slot.entries
    ]
    best = pool.best()
    if slots:  # On the edge of a support, only the other entries can take a step.
        best = (
            best + moves.refine(best, ITERATIONS, [s.entries[0] for s in slots])
        ).best()
    for _ in range(ROUNDS if slots else 0):
        before = best.value
        for slot in slots:
            gaps = moves.judged(_gaps(moves, slot, best.x))
            # Under a loss with no closed form, the rest must follow the threshold.
            tried = moves.refine(gaps.best(4), ITERATIONS)
            best = (best + tried).best()
        if not (best.value < before - 1e-9 * np.abs(before)).any():
            break
    return best


def _gaps(moves: Moves, slot: Slot, x: Array) -> Array:
    """Return x with the threshold in each gap near it, and in fewer further off."""
    batch, (entry,) = moves.batch, slot.entries
    u = np.sort(moves.input_of(slot, batch.inputs(x)), axis=0)
    if len(u) < 2:
        return x
    count = max(BUDGET // (len(u) * batch.sets), FEWEST)
    if len(u) <= count:
        rows = np.arange(len(u) - 1)[:, None]
    else:
        far = np.geomspace(1, len(u), count // 4).astype(np.intp) + count // 4
        reach = np.concatenate([np.arange(1, count // 4 + 1), far])
        here = (u[:, 0] < draws.g_of(slot.role, x[entry, 0])).sum(axis=0) - 1
        rows = np.clip(here + np.r_[0, reach, -reach][:, None], 0, len(u) - 2)
    middles = np.take_along_axis(u[:-1, 0] + u[1:, 0], rows, axis=0) / 2
    tried = np.repeat(x, len(rows), axis=1)
    tried[entry] = moves.parameter_for(slot, (middles, middles), np.array(0.5))
    return tried
