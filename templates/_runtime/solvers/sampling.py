"""How many rows to sample, so that few passes over all of them are needed.

A sample's Hessian is off by about sqrt(parameters / rows), and each pass with it
leaves the square of that of what there was to gain.
"""

from collections.abc import Iterator
from math import ceil, log

from ..derivatives.objective import Objective
from .newton import last_gain

FEWEST_EACH, ROWS_EACH = 12, 40  # for each parameter
SMALLEST = 1000
SAMPLING = 6  # a sample pays if it is at most one part in so many
SHARE = 64
GROWTH, RUNG = 8, 3  # from one sample to the next, for L-BFGS and for Newton
UNEVEN = 2.0  # rows differ in curvature, so a sample is worth fewer than it has
ASIDE = 1e-3  # what a pass leaves since the Hessian is not from the very minimum


def _fewest(objective: Objective, smallest: int = SMALLEST) -> int:
    return max(FEWEST_EACH * objective.layout.size, smallest)


def _too_few(objective: Objective) -> bool:
    return objective.rows.count < SAMPLING * _fewest(objective)


def growing(objective: Objective) -> Iterator[int]:
    """Yield the sizes of the samples for L-BFGS."""
    rows, count = objective.rows.count, max(ROWS_EACH * objective.layout.size, SMALLEST)
    if objective.rows.sparse or _too_few(objective):
        return
    count = min(max(count, rows // SHARE), rows // SAMPLING)
    while count <= rows // SAMPLING:
        yield count
        count *= GROWTH


def ladder(objective: Objective) -> list[int]:
    """Return the sizes of the samples for Newton's method, the last for its Hessian."""
    layout, rows = objective.layout, objective.rows.count
    if layout.model.quadratic or _too_few(objective):
        return []
    fewest = _fewest(objective)
    # A sampled row's Hessian, in the time that a row's gradient takes.
    dear = (4 + layout.size / 25) * (2 if layout.model.compiled else 1)

    def passes(count: int) -> float:
        gap = layout.size * (1 / count - 1 / rows + 1 / rows / SAMPLING)
        needed = log(last_gain(objective) / gap) / log(UNEVEN * gap + ASIDE)
        return dear * count / rows + ceil(needed)

    counts = [rows // parts for parts in (1, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128)]
    sizes = [min((count for count in counts if count >= fewest), key=passes)]
    if layout.one_port:  # it has no other valleys for a small sample to lead it into
        fewest = _fewest(objective, SMALLEST // 4)
    while sizes[0] // RUNG >= fewest:
        sizes.insert(0, sizes[0] // RUNG)
    return sizes
