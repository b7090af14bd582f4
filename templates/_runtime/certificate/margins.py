"""Whether rows that have fallen silent have met a margin, as a hinge's do.

Such a row is at its least and can rest there. It is otherwise with a row whose slope
has underflowed, or one that is stranded where the loss is level and high.
"""

from functools import partial

import numpy as np

from ..data.blocks import Block
from ..derivatives.objective import Objective
from ..derivatives.tasks import Point
from ..model import Array
from .fading import port_sizes

UNDERFLOW = 1e-150  # a slope so small came to its end by fading, and not at a margin
HALVINGS = 12  # which come within 1 part in 4,000 of where a slope sets in
NUDGE = 1e-9  # of the flat direction: what is scaled in place of an x that is 0


def meets_margins(objective: Objective, x: Array, flat: Array, ports: Array) -> bool:
    """Scale x: no silent row's error may fall, and their slopes must set in at once."""
    here, ray = objective.at(x), x if x.any() else NUDGE * flat

    def scaled_by(factor: float) -> Array:
        task = partial(_silent_rows, here, objective.at(factor * ray), ports)
        return np.asarray(objective.reduce(task, np.fmax))

    shrinking = 2.0 ** -np.arange(0, 60)
    factors = np.concatenate([shrinking, -shrinking[::-1], -1 / shrinking])
    audible = []
    for factor in factors:
        fall, slope = scaled_by(factor)
        if fall > 0:
            return False
        audible.append(slope > 0)
    if not (onset := int(np.argmax(audible))):  # never, or with no room to rest in
        return False
    silent, heard = factors[onset - 1], factors[onset]
    for _ in range(HALVINGS):
        middle = (silent + heard) / 2
        silent, heard = (silent, middle) if scaled_by(middle)[1] else (middle, heard)
    return bool(scaled_by(heard)[1] > UNDERFLOW)


def _silent_rows(here: Point, there: Point, ports: Array, block: Block) -> Array:
    """Return the greatest fall and slope `there` of the rows that are silent `here`."""
    before, after = port_sizes(here, block), port_sizes(there, block)
    silent = ~np.any([before[port].any(axis=(0, 1)) for port in ports], axis=0)
    slopes = np.max([after[port][0].max(axis=0) for port in ports], axis=0)
    falls = here.run("curvature", block)[0] - there.run("curvature", block)[0]
    both = np.broadcast_arrays(falls, slopes)
    return np.asarray(np.fmax.reduce(both, axis=1, where=silent, initial=0.0))
