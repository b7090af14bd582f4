"""The quick way along the path of rounded minima, for a piecewise linear loss.

The widest rounding is solved from samples, and the narrower ones on ever fewer rows
near a kink. The certificate sees all rows. What it refuses is left to `continuation`.
"""

from dataclasses import dataclass, replace
from math import inf, log, sqrt

import numpy as np

from ..certificate.certify import certify, smallest_sample
from ..certificate.kinks import kink_distances, rounding_gap
from ..certificate.verdict import End, Verdict
from ..derivatives.near_kinks import near_kinks
from ..derivatives.objective import Iterate, Objective
from ..derivatives.rounding import noise_of
from ..model import Array
from .active_set import best_step
from .continuation import narrowest_roundings
from .levenberg_marquardt import levenberg_marquardt
from .monitor import Monitor
from .newton import newton, quasi_newton
from .stopping import Proposal, Stopping

# Only speed depends on these. Widths are shares of the median distance to a kink.
WIDEST, SHRINK = 0.3, 0.1
# Tolerances, in what the rounding adds: on many rows, on few, and for the certificate.
ROUGH, FINE, FINAL = 1e-2, 1e-4, 1e-6
BAND = 5  # widths, within which a row is near a kink
ROWS_EACH, MORE_ROWS = 10, 100  # the narrowest band: for each parameter, and besides
MARGINS = (1, 6, 36)  # times the band, in each try
DAMPED_STEPS = 20  # and no more, since rows that were left out may pull without end
NUDGE = 1e-4  # of the width, for the gradient's derivative by it
DAMPING = 1e-9  # so that rounding cannot drive the tangent along a flat direction


def screened_path(
    monitor: Monitor, objective: Objective, x: Array, _: Stopping
) -> Verdict:
    """Minimise from x. Try again with more rows if one that was left out crosses."""
    path = _Path(objective, monitor)
    wide, start = path.widest(x)
    for margin in MARGINS if start.finished else ():
        near, found = path.narrowest(wide, start.here, margin)
        end, value = found.here.x, objective.value(found.here.x)
        missed = abs(value - replace(near, widths=()).value(end))
        if found.finished and missed <= rounding_gap(near, end) + noise_of(value, 0):
            verdict = certify(replace(objective, widths=near.widths), end)
            if verdict.converged:
                return replace(verdict, value=value)
            break
    return Verdict(x, objective.value(x), End.UNFINISHED)


@dataclass
class _Path:
    """The rounded minima of an objective, found in turn."""

    objective: Objective
    monitor: Monitor

    def widest(self, x: Array) -> tuple[Objective, Proposal]:
        """Return the widest rounding and its minimum, with a sample's Hessian."""
        objective, fewest = self.objective, smallest_sample(self.objective)
        # The size of Portnoy and Koenker's sample.
        enough = max(int(sqrt(len(x)) * objective.rows.count ** (2 / 3)), fewest)
        for count, share in ((fewest, 1.0), (enough, WIDEST)):
            sample = objective.sample(count)
            rounded = replace(sample, widths=tuple(share * kink_distances(sample, x)))
            found = self._solved(rounded, x, ROUGH, x)
            x = found.here.x
        wide = replace(objective, widths=rounded.widths)
        if not sample.value_and_gradient(x)[1].any():  # as with every margin met
            return wide, Proposal(found.here, False)
        if found.finished and sample is not objective:
            stopping = Stopping(ROUGH / 10, rounding_gap(rounded, x))
            hessian, report = found.here.hessian, self.monitor.measure
            found = quasi_newton(wide, x, hessian, stopping, report)
            if not found.finished:
                found = self._solved(wide, found.here.x, FINE, x)
        return wide, found

    def narrowest(
        self, wide: Objective, start: Iterate, margin: float
    ) -> tuple[Objective, Proposal]:
        """Follow the path to its end. Return the last rounding and its minimum."""
        objective, distances = self.objective, np.array(wide.widths) / WIDEST
        sample = objective.sample(smallest_sample(objective))
        least = (ROWS_EACH * len(start.x) + MORE_ROWS) / objective.rows.count
        rounded, near, found = wide, objective, Proposal(start, True)
        share, band, left = WIDEST, inf, 0
        while found.finished:
            if not left:  # The distances, and so the end, may have moved on the way.
                needed = narrowest_roundings(sample, found.here.x) / rounded.widths
                if needed.min() >= 1:
                    break
                left = max(int(log(needed.min() / 2, SHRINK)), 1)
                shrink = float(needed.min() / 2) ** (1 / left)
            x = _predicted(rounded, found.here, shrink)
            share, left = share * shrink, left - 1
            if (wanted := margin * max(BAND * share, least)) < band / 2:
                near, band = near_kinks(objective, x, wanted * distances), wanted
            rounded = replace(near, widths=tuple(share * distances))
            tolerance = FINE if BAND * share < least else ROUGH / margin
            found = self._solved(rounded, x, tolerance if left else FINAL, found.here.x)
        return rounded, found

    def _solved(
        self, rounded: Objective, x: Array, tolerance: float, safe: Array
    ) -> Proposal:
        """Minimise from x, or else with damping from `safe`."""
        stopping = Stopping(tolerance, rounding_gap(rounded, x))
        whole = rounded.rows is self.objective.rows
        aside = self.monitor.on_sample(rounded.rows.count)
        report = self.monitor.measure if whole else aside
        found = newton(rounded, x, stopping, report)
        if found.finished:
            return found
        return levenberg_marquardt(
            rounded, safe, stopping, report, iterations=DAMPED_STEPS
        )


def _predicted(rounded: Objective, here: Iterate, shrink: float) -> Array:
    """Follow the path's tangent to where the widths have shrunk by this factor."""
    nudged = replace(rounded, widths=tuple(w * (1 - NUDGE) for w in rounded.widths))
    change = nudged.value_and_gradient(here.x)[1] - here.gradient
    gradient = here.gradient + change * ((1 - shrink) / NUDGE)
    hessian = here.hessian + np.diag(DAMPING * here.hessian.diagonal())
    try:
        step, _ = best_step(gradient, hessian, here.x, rounded.region)
    except np.linalg.LinAlgError:
        return here.x
    return rounded.move(here.x, step)
