"""When a solver stops, and the point that it then proposes to the certificate."""

from typing import NamedTuple

from ..derivatives.importance import Importance
from ..derivatives.objective import Iterate
from ..model import Array

# Of the unit. A smaller loss, as with rare events, still gets all its digits; one that
# falls to 0, as with separable classes, is not followed for ever.
LEAST_SCALE = 1e-3


class Stopping(NamedTuple):
    """A solver is done when it has this share of the loss's unit left to gain.

    Until the certificate has measured the unit, the loss's own size stands in for it.
    """

    tolerance: float
    unit: float | None = None

    def scale(self, value: float) -> float:
        """Return the unit, for a loss of this value."""
        if not self.unit:
            return abs(value)
        return min(self.unit, max(abs(value), LEAST_SCALE * self.unit))

    def reached(self, gain: float, value: float) -> bool:
        """Tell whether so little is left to gain."""
        return gain <= self.tolerance * self.scale(value)


class Proposal(NamedTuple):
    """Where a solver stopped.

    Attributes:
        here: The last point that it measured.
        finished: It met its stopping rule, or can get no lower.
        ahead: Where one more step leads, if that is too short to need measuring.
        witnesses: Rows that the certificate may want to ask first.
        step: Its own next step, if that is better than a small sample's.
    """

    here: Iterate
    finished: bool
    ahead: Array | None = None
    witnesses: Importance | None = None
    step: Array | None = None
