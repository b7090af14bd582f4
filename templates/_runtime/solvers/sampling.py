"""Many rows: samples of growing size give a start, so that few whole passes are needed.

A sample's Hessian is off by about sqrt(parameters / rows), and each pass with it
leaves the square of that of what there was to gain.
"""

from math import log

from ..certificate.certify import (
    FEWEST_ROWS,
    SAMPLING,
    has_many_rows,
    smallest_sample,
)
from ..certificate.regular import OFFSET
from ..derivatives.importance import by_importance
from ..derivatives.objective import Objective
from ..model import Array
from .lbfgs import lbfgs
from .levenberg_marquardt import levenberg_marquardt
from .monitor import Monitor, Report
from .newton import newton, quasi_newton
from .stopping import Proposal, Stopping

RUNG = 4  # times the rows of the last sample, for Newton's method
UNEVEN = 2.0  # rows differ in curvature, so a sample is worth fewer than it has
ASIDE = 3e-4  # what a pass leaves since the Hessian is not from the very minimum
CERTIFIED_SHARE = 32  # the certificate should need at most one row in so many

LBFGS_ROWS_EACH, LBFGS_SHARE, LBFGS_RUNG = 40, 64, 8
LBFGS_PASSES = 4  # over all the rows: what it may spend on one sample
LBFGS_TOLERANCE, NETWORK_TOLERANCE = 1e-4, 1e-7  # a network gains little in each step


def certified_gain(objective: Objective) -> float:
    """Return the gain, in the loss's unit, at which a sample can certify a minimum."""
    return OFFSET**2 / (2 * CERTIFIED_SHARE * objective.rows.count)


def newton_from_samples(
    monitor: Monitor, objective: Objective, x: Array, stopping: Stopping, report: Report
) -> Proposal:
    """Climb from each sample's minimum to the next, then borrow the last's Hessian.

    A sample that misses a rare class or column fails, and Newton's method takes over.
    """
    layout, near, hessian, before = objective.layout, x, None, 0
    sizes, chosen = _ladder(objective), None
    for count in sizes:
        if before and count == sizes[-1]:
            chosen = by_importance(objective, near, count)
        sample = chosen.weighted if chosen else objective.sample(count)
        aside = monitor.on_sample(count)
        # One step makes up for no more than the error of the last sample, or this.
        enough = 4 * layout.size / before if before else layout.size / count / 4
        rough = stopping._replace(tolerance=enough)
        found = newton(sample, near, rough, aside, rough=True)
        if not found.finished and not layout.one_port:
            found = levenberg_marquardt(sample, found.here.x, rough, aside)
        near, hessian, before = x, None, 0
        if found.finished:
            near = found.here.x if found.ahead is None else found.ahead
            hessian, before = found.here.hessian, count
    if hessian is not None:
        found = quasi_newton(objective, near, hessian, stopping, report)
        if found.finished or found.here.value < objective.value(x):
            return found._replace(witnesses=chosen)
    return Proposal(objective.iterate(x), False)


def _ladder(objective: Objective) -> list[int]:
    """Return the sizes of the samples, the last for the fewest passes in all."""
    layout, rows, fewest = (
        objective.layout,
        objective.rows.count,
        smallest_sample(objective),
    )
    # A sampled row's Hessian, in the time that a row's gradient takes: as measured.
    dear = (4 + layout.size / 50) * (2 if layout.model.compiled else 1)

    def passes(count: int) -> float:
        gap = layout.size * (1 / count - 1 / rows + 1 / rows / SAMPLING)
        needed = log(certified_gain(objective) / gap) / log(UNEVEN * gap + ASIDE)
        return dear * count / rows + needed

    counts = [rows // parts for parts in (1, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128)]
    sizes = [min((count for count in counts if count >= fewest), key=passes)]
    fewest = smallest_sample(objective, rough=True)
    while sizes[0] // RUNG >= fewest:
        sizes.insert(0, sizes[0] // RUNG)
    return sizes


def lbfgs_on_samples(
    monitor: Monitor, objective: Objective, x: Array, stopping: Stopping
) -> Array:
    """Return a start for L-BFGS on all the rows."""
    rows, layout = objective.rows.count, objective.layout
    if objective.rows.sparse or not has_many_rows(objective):
        return x
    count = max(LBFGS_ROWS_EACH * layout.size, FEWEST_ROWS, rows // LBFGS_SHARE)
    count = min(count, rows // SAMPLING)
    rough = stopping._replace(
        tolerance=NETWORK_TOLERANCE if layout.random else LBFGS_TOLERANCE
    )
    while count <= rows // SAMPLING:
        sample, steps = objective.sample(count), LBFGS_PASSES * rows // count
        found = lbfgs(sample, x, rough, monitor.on_sample(count), steps).here.x
        # A sample can be overfitted, which rows that are mostly others will show.
        others = objective.sample(count // 2 + 1)
        x = found if others.value(found) < others.value(x) else x
        count *= LBFGS_RUNG
    return x
