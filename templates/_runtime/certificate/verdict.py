"""What a point has turned out to be."""

from dataclasses import dataclass
from enum import Enum
from math import inf, nan

from ..model import Array


class End(Enum):
    """Why an attempt ended. Only `certify` gives the first."""

    MINIMUM = "a minimum"
    SLOPE = "not stationary"
    SADDLE = "a direction curves down"
    RUNAWAY = "the loss falls ever more gently as some parameters go on"
    PLATEAU = "the rows no longer tell some parameters apart"
    UNDEFINED = "the loss or a derivative is not finite"
    UNFINISHED = "the solver gave up"
    LIMIT = "out of iterations"
    STOPPED = "stopped by the callback"
    EPOCHS = "the epochs have run"
    DIVERGED = "the loss blew up"


@dataclass(slots=True)
class Verdict:
    """A point, the objective's value there, and what is known of it.

    Attributes:
        involved: The entries that are redundant at a minimum, or else to blame.
        offset: The distance to the stationary point, in standard errors.
        step: Newton's step; at a saddle, one that is known to lower the loss.
        gain: What Newton's step would gain.
        unit: The loss's own scale: the variance of the rows' slopes over their
            curvature, which is 1 for a true likelihood. NaN if nothing curves.
        regular: Nothing is flat there, and the step is short.
        smooth: False at a minimum on a kink or on the edge of the support.
    """

    x: Array
    value: float
    end: End
    involved: Array | None = None
    offset: float = inf
    step: Array | None = None
    gain: float = inf
    unit: float = nan
    smooth: bool = True
    regular: bool = False

    @property
    def converged(self) -> bool:
        """Whether this is a minimum."""
        return self.end is End.MINIMUM
