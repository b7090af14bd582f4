"""`l1` on many features: solve for a few, and ask all the others whether to join.

This is the working set of Blitz (Johnson and Guestrin, 2015) and of skglm (Bertrand
et al., 2022). An iteration costs one pass over all the features.
"""

import numpy as np

from ..certificate.certify import is_narrow
from ..derivatives.narrowing import Narrowed, columns_of
from ..derivatives.objective import Objective
from ..model import Array
from .lbfgs import lbfgs
from .monitor import Report
from .newton import newton
from .sampling import has_many_rows
from .stopping import Proposal, Stopping

SMALLEST, GROWTH = 100, 2  # features in the set: at least, and for each one in use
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
    chosen, size = columns.largest(x != 0), SMALLEST
    for _ in range(ROUNDS):
        x, finished = _solve(columns.narrowed(chosen), x, stopping)
        here = objective.iterate(x)
        if not finished or here.value == np.inf:
            break
        pull = np.maximum(
            here.gradient * (region.low < 0), -here.gradient * (region.high > 0)
        )
        urge = columns.largest(np.where(x != 0, np.inf, pull - region.l1))
        if not (urge[~chosen] > 0).any():
            return Proposal(here, True)
        report(x, here.value)
        size = min(max(size, GROWTH * np.count_nonzero(urge == np.inf)), columns.count)
        chosen = np.zeros(columns.count, bool)
        chosen[np.argpartition(-urge, size - 1)[:size]] = True
    return Proposal(here, False)


def _solve(narrowed: Narrowed, x: Array, stopping: Stopping) -> tuple[Array, bool]:
    """Return the minimum on some features, and whether it was reached."""
    objective, part = narrowed.objective, x[narrowed.kept]
    for solver in (newton, lbfgs) if is_narrow(objective) else (lbfgs,):
        found = solver(objective, part, stopping, lambda *_: None)
        part = found.here.x if found.ahead is None else found.ahead
        if found.finished:
            break
    return narrowed.widen(part), found.finished
