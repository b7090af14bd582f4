"""One fit's way from its starts to a verdict, and the record of its attempts."""

from dataclasses import dataclass, field
from math import inf

from ..certificate.verdict import End, Verdict
from ..derivatives.objective import Objective
from ..derivatives.rounding import noise_of
from ..model import Array
from ..options import DESCENTS, Settings
from ..result import Attempt
from ..starts.start import Start
from .attempts import is_no_higher, minimise
from .descent import descend, working_rate
from .monitor import Monitor


@dataclass
class Run:
    """A method at work on an objective.

    Attributes:
        start: The start that led to the verdict.
        rate, safe_rate: The learning rate of a descent; if it diverged, one that works.
    """

    objective: Objective
    monitor: Monitor
    method: str
    settings: Settings
    attempts: list[Attempt] = field(default_factory=list)
    start: Array = field(init=False)
    rate: float | None = None
    safe_rate: float | None = None

    def from_best_of(self, starts: Start) -> Verdict:
        """Try further starts for as long as the verdict leaves room for hope."""
        self.start = starts.x
        best = self._from(starts.x)
        # A likelihood can fall without end beside its true maximum, as at a pole.
        poles = self.objective.layout.model.likelihood
        while best.end not in (End.MINIMUM, End.STOPPED, End.LIMIT):
            self.objective.rows.check()
            if (x := next(starts.others, None)) is None:
                break
            other = self._from(x)
            found = other.converged and (poles or is_no_higher(other, best))
            lower = other.value + noise_of(other.value, 0.0) < best.value
            if found or lower or other.end in (End.STOPPED, End.LIMIT):
                best, self.start = other, x
        return best

    def _from(self, x: Array) -> Verdict:
        objective, monitor, settings = self.objective, self.monitor, self.settings
        if self.method not in DESCENTS:
            tolerance = settings.tolerance
            return minimise(
                objective, x, monitor, self.method, tolerance, self.attempts
            )
        verdict, self.rate = descend(objective, x, monitor, settings)
        epochs = len(monitor.losses) + monitor.aside
        passes = -(-objective.tally.rows // objective.rows.count)
        outcome = verdict.end.value
        self.attempts.append(
            Attempt(self.method, epochs, passes, verdict.value, outcome)
        )
        if verdict.end is End.DIVERGED:
            self.safe_rate = working_rate(objective, x, settings, self.rate or inf)
        return verdict
