"""What a solver reports: each step on the way, and how it ended."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from ..model import Array

KEPT_NUMBERS = 1 << 22  # of past parameters: 32 MB


class End(Enum):
    """Why a solver stopped."""

    MINIMUM = "a minimum"
    RUNAWAY = "the loss falls, or stays level, as some parameters go on and on"
    STALLED = "no step lowers the loss, though it is not at a minimum"
    LIMIT = "out of iterations"
    UNDEFINED = "the loss or a derivative is not finite at the start"
    STOPPED = "the callback said so"
    EPOCHS = "the epochs asked for have run"
    DIVERGED = "the loss blew up"


@dataclass(slots=True)
class Outcome:
    """Where and why a solver stopped. `value` is the objective there."""

    x: Array
    value: float
    end: End
    involved: Array | None = None  # which entries are redundant, or run away
    smooth: bool = True  # False at a minimum that lies on a kink
    rate: float | None = None  # the learning rate used; after divergence, a safe one

    @property
    def converged(self) -> bool:
        """Whether this is a minimum."""
        return self.end is End.MINIMUM


class Interrupt(Exception):
    """Ends a solver from outside, at its last recorded step."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Monitor:
    """Records each step. A solver that runs on a sample or on trial gets a spare."""

    def __init__(
        self,
        size: int = KEPT_NUMBERS,
        limit: int | None = None,
        watch: Callable[[int, Array, float], object] | None = None,
        penalty: Callable[[Array], float] | None = None,
        floor: float = 0.0,  # a loss below it can only be on its way to zero
    ) -> None:
        self.losses: list[float] = []
        self.points: deque[Array] = deque(maxlen=max(KEPT_NUMBERS // size, 1))
        self.limit, self._watch, self._penalty = limit, watch, penalty
        self._value, self._floor = 0.0, floor

    def record(self, x: Array, value: float) -> None:
        """Note a step to x, where the objective has this value."""
        if len(self.losses) == self.limit:
            raise Interrupt(Outcome(self.points[-1], self._value, End.LIMIT))
        loss = value - self._penalty(x) if self._penalty else value
        self.losses.append(loss)
        self.points.append(x)
        self._value = value
        if self._watch and self._watch(len(self.losses), x, loss):
            raise Interrupt(Outcome(x, value, End.STOPPED))
        if abs(value) < self._floor:
            raise Interrupt(Outcome(x, value, End.RUNAWAY, x != 0))
