"""When the damped method may stop, in terms that do not depend on any units."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ..model import Array
from .newton import SETTLED
from .probe import examine, examine_curvature, lost_on_the_way, visible
from .progress import End, Outcome
from .spectrum import Spectrum

NOISY = 1e-8  # a smaller share of the loss that no step can gain is rounding
NOTHING = 1e-20  # a share of the loss that is not worth a step
COARSE = 1e-4  # of a log-likelihood: too much for the last digit of x to decide
SHARP = 1e-3  # with larger eigenvalues, the next Newton step is the last one needed


@dataclass
class Judge:
    """Decides at each point whether it is the end."""

    start: Array
    first: float  # the objective at the start
    tolerance: float
    previous: float = inf  # the gain that was left one step ago

    def __call__(
        self, spectrum: Spectrum, step: Array, gain: float, exact: bool, stuck: bool
    ) -> Outcome | Array | None:
        """Return the outcome, or a better point, or None to go on from this one.

        Args:
            step: The undamped step, and `gain` what it promises.
            exact: The spectrum is the Hessian's, and not Gauss-Newton's.
            stuck: No step could be found.
        """
        objective, x, value = spectrum.objective, spectrum.x, spectrum.value
        size, previous, self.previous = abs(value), self.previous, gain
        step = objective.move(x, step) - x
        reach = np.maximum(np.abs(x), np.abs(self.start))
        settled = (np.abs(step) <= SETTLED * reach).all()
        spent = (
            gain <= NOTHING * size + spectrum.grain
            or previous <= gain <= spectrum.noise
            or (stuck and gain <= NOISY * size * settled + 100 * spectrum.noise)
        )
        # A loss that falls towards zero for ever always has most of itself to gain.
        fallen = self.first - value if exact else 0.0
        if not spent and gain > self.tolerance * max(size, fallen):
            return None
        if value == 0 and gain == 0:
            return Outcome(x, value, End.MINIMUM)  # every row is met, as margins can be

        if not settled:
            moving = np.where(np.abs(step) > 1e-9 * reach, step, 0)
            probe = visible(moving, gain, value, spectrum.noise)
            found = examine(objective, x, value, spectrum.noise, [probe])
            if found is not None:
                return found
        sharp = exact and spectrum.values.min(initial=1.0) > SHARP
        close = gain <= self.tolerance * (1.0 if sharp else 1e-7) * size
        return _second_order(spectrum, exact) if spent or (settled and close) else None


def _second_order(spectrum: Spectrum, exact: bool) -> Outcome | Array:
    """Judge a stationary point by its curvature."""
    objective, x, value = spectrum.objective, spectrum.x, spectrum.value
    coarse = spectrum.grain > COARSE * max(abs(value), 1)
    if coarse and objective.layout.model.likelihood:
        return Outcome(x, value, End.STALLED)  # a density has shrunk onto a row
    found, true = examine_curvature(spectrum), spectrum
    if found is None and not exact and (local := objective.taylor(x)).value < inf:
        true = Spectrum(objective, x, local)
        found = examine_curvature(true)
    if found is not None:
        return found
    if true.values.min(initial=1.0) < 1e-8 and lost_on_the_way(spectrum):
        return Outcome(x, value, End.RUNAWAY, spectrum.redundant())
    return Outcome(x, value, End.MINIMUM)
