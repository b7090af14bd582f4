"""The record of a fit's steps, which also shows them to the user's callback."""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from ..certificate.verdict import End, Verdict
from ..derivatives.objective import Objective
from ..model import Array

KEPT_NUMBERS = 1 << 22  # of past parameters: 32 MB

# What a solver calls after each step, with the new point and the value there.
Report: TypeAlias = Callable[[Array, float], None]


class Interrupt(Exception):
    """Ends a solver from outside, at its last recorded step."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Monitor:
    """Keeps the history of an objective on all its rows.

    Attributes:
        aside: How many steps were taken on samples, and are not in the history.
    """

    def __init__(
        self,
        objective: Objective,
        limit: int | None = None,
        watch: Callable[[int, Array, float], object] | None = None,
    ) -> None:
        self.losses: list[float] = []
        kept = max(KEPT_NUMBERS // objective.layout.size, 1)
        self.points: deque[Array] = deque(maxlen=kept)
        self.limit, self.aside, self._value = limit, 0, 0.0
        self._objective, self._watch = objective, watch

    def record(self, x: Array, value: float) -> None:
        """Note a step to x, where the objective has this value."""
        if len(self.losses) == self.limit:
            raise Interrupt(Verdict(self.points[-1], self._value, End.LIMIT))
        loss = value - self._objective.penalty(x)
        self.losses.append(loss)
        self.points.append(x)
        self._value = value
        if self._watch and self._watch(len(self.losses), x, loss):
            raise Interrupt(Verdict(x, value, End.STOPPED))

    def measure(self, x: Array, _: float) -> None:
        """Note a step that was taken on another objective, such as a rounded one."""
        self.record(x, self._objective.value(x))

    def end_at(self, x: Array, value: float) -> None:
        """Note the point where an attempt ended, unless that was its last step."""
        new = not self.points or self.points[-1] is not x
        if new and len(self.losses) != self.limit:  # It costs no further iteration.
            self.record(x, value)

    def on_sample(self, rows: int) -> Report:
        """Return the report for steps on a sample of so many rows.

        A callback sees the true loss whenever they have cost a pass over all rows.
        """
        period, steps = max(self._objective.rows.count // rows, 1), 0

        def report(x: Array, value: float) -> None:
            nonlocal steps
            steps += 1
            if self._watch and steps % period == 0:
                self.measure(x, value)
            else:
                self.aside += 1

        return report
