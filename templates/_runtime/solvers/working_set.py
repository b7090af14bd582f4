"""`l1` on many features: solve for a few, and ask all the others whether to join.

This is the working set of Blitz (Johnson and Guestrin, 2015) and of skglm (Bertrand
et al., 2022). An iteration costs one pass over all the features.
"""

from math import inf

import numpy as np

from ..certificate.certify import has_many_rows, is_narrow
from ..derivatives.narrowing import Narrowed, columns_of
from ..derivatives.objective import Objective
from ..model import Array
from .lbfgs import lbfgs
from .monitor import Report
from .newton import newton
from .stopping import Proposal, Stopping

# Only speed depends on these. To the features in use a set adds so many for each that
# waits to join, and a share for those that soon may; but it at most doubles, or grows
# by `ROOM`. The first is small, as slopes at 0 say little.
FIRST, ROOM, FOR_EACH_WAITING, SPARE = 50, 100, 3, 0.1
# While this share of the features in use waits, a set is solved only so roughly.
CROWD, ROUGH = 0.2, Stopping(1e-4)
ROUNDS = 50  # far more than the doublings to any size


def suits_working_set(objective: Objective) -> bool:
    """Tell whether the loss is smooth in one predictor, of features that may drop."""
    layout = objective.layout
    smooth = layout.one_port and layout.model.rounded is None
    return smooth and columns_of(objective) is not None and not has_many_rows(objective)


def working_set(
    objective: Objective, x: Array, stopping: Stopping, report: Report
) -> Proposal:
    """Minimise from x, for an objective that `columns_of` accepts."""
    columns, region = columns_of(objective), objective.region
    assert columns is not None and region is not None
    chosen, rough, value = columns.largest(x != 0), False, inf
    falls, rises = region.low < 0, region.high > 0
    whole, quadratic = columns.skipping(), objective.layout.model.quadratic
    for _ in range(ROUNDS):
        narrowed = columns.narrowed(chosen)
        # Newton's method solves a quadratic in one step, whatever is asked of it.
        rough = rough and not (quadratic and is_narrow(narrowed.objective))
        x, finished = _solve(narrowed, x, ROUGH if rough else stopping)
        here = whole.iterate(x)
        if not finished or here.value == inf:
            break
        # By how much each feature's slope exceeds what `l1` can hold.
        pull = np.maximum(here.gradient * falls, -here.gradient * rises)
        excess = columns.largest(np.where(x != 0, inf, pull - region.l1))
        waiting = int(np.count_nonzero((excess > 0) & ~chosen))
        fall, value = value - here.value, here.value
        # Copies of a feature in use may wait for ever, by rounding alone.
        if not rough and (not waiting or stopping.reached(fall, value)):
            return Proposal(here, True)
        report(x, value)
        used = int(np.count_nonzero(excess == inf))
        chosen = _next_set(excess, used, waiting)
        rough = waiting > CROWD * used and not ROUGH.reached(fall, value)
    return Proposal(here, False)


def _next_set(excess: Array, used: int, waiting: int) -> Array:
    """Return a mask of the features with the most excess."""
    wanted = FOR_EACH_WAITING * waiting + int(SPARE * used)
    size = max(used + min(wanted, max(used, ROOM)), FIRST) if used else FIRST
    # A copy of most of the columns would cost more than it saves.
    chosen = np.full(len(excess), 2 * size > len(excess))
    if not chosen[0]:
        chosen[np.argpartition(excess, -size)[-size:]] = True
    return chosen


def _solve(narrowed: Narrowed, x: Array, stopping: Stopping) -> tuple[Array, bool]:
    """Return the minimum on some features, and whether it was reached."""
    objective, part = narrowed.objective, x[narrowed.kept]
    for solver in (newton, lbfgs) if is_narrow(objective) else (lbfgs,):
        found = solver(objective, part, stopping, lambda *_: None)
        part = found.here.x if found.ahead is None else found.ahead
        if found.finished:
            break
    return narrowed.widen(part), found.finished
