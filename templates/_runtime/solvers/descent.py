"""`gd`, `sgd` and `adam`: run the epochs, and watch for divergence."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from ..certificate.certify import certify
from ..certificate.verdict import End, Verdict
from ..derivatives.objective import Objective
from ..model import Array
from ..options import Settings
from .epochs import Epochs
from .monitor import Interrupt, Monitor
from .rates import SURVEYED, stable_rate

ADAM_RATE = 0.01
DEFAULT_STEPS = 10_000  # sets the epochs where none are asked for
FEWEST_EPOCHS, MOST_STOCHASTIC_EPOCHS = 10, 1000
BLOWN = 1e6  # times the loss at the start
RISING = 5  # last epochs in which a loss above its start grew ever faster
TOLERANCE = 1e-10  # the gain left, in the loss's unit, at which descent stops
EXACT = 1e-12  # of the first loss: a unit so small is that of an exact fit
TRIAL_EPOCHS = 30
RETRY = 1.2  # times the epochs so far, before the certificate is asked again


class Descent(NamedTuple):
    """How a descent ended, and the learning rate that it last used."""

    verdict: Verdict
    rate: float | None


def descend(
    objective: Objective, x: Array, monitor: Monitor, settings: Settings
) -> Descent:
    """Run the epochs from x."""
    epochs = Epochs(objective, settings)
    value, gradient = epochs.measure(x)
    if value == inf:
        return Descent(Verdict(x, value, End.UNDEFINED), None)
    chosen = settings.learning_rate is None
    rate = first_rate = settings.learning_rate or _first_rate(epochs, x)
    tolerance = settings.tolerance or TOLERANCE
    early = settings.epochs is None or settings.tolerance is not None
    values, best, rises, judged = [value], (x, value), 0, 0
    count = settings.epochs or _default_epochs(epochs)
    while len(values) <= count:
        trial = epochs.run(x, gradient, rate)
        found, slope = (
            epochs.measure(trial) if np.isfinite(trial).all() else (inf, None)
        )
        scale = abs(values[0]) or abs(values[min(1, len(values) - 1)]) or inf
        blown = abs(found) == inf or found - values[0] > BLOWN * scale
        monotone = epochs.whole and settings.method != "adam" and not settings.momentum
        # A rate of our own choosing is ours to lower. A kink makes any rate overshoot.
        overshot = monotone and found > value + 1e-12 * scale and value != 0
        if chosen and (blown or overshot) and rate > 1e-30 * first_rate:
            rate, first_rate = rate / 2, first_rate / 2 if blown else first_rate
            epochs.velocity, epochs.square = np.zeros(len(x)), np.zeros(len(x))
            continue
        if blown:
            monitor.aside += 1  # It ran, though it has no place in the history.
            return Descent(Verdict(*best, End.DIVERGED), rate)
        if chosen and not epochs.whole and found > value:
            rises += 1  # the noise of the batches has caught up with the progress
            rate = first_rate / (1 + rises / 2)
        idle = abs(found - value) <= tolerance * max(abs(found), 1e-16 * scale)
        x, value, gradient = trial, found, slope
        values.append(value)
        best = (x, value) if value <= best[1] else best
        try:
            monitor.record(x, value)
        except Interrupt as interrupt:
            return Descent(interrupt.verdict, rate)
        if idle and (len(values) > count or (early and len(values) > RETRY * judged)):
            judged = len(values)
            verdict = certify(objective, x)
            # The loss may have stopped falling before the estimates have their digits.
            close = not verdict.gain > tolerance * max(verdict.unit, EXACT * scale)
            if verdict.converged and close:
                return Descent(verdict, rate)
    growth = np.diff(values[-RISING - 1 :])
    runaway = len(growth) == RISING and growth[0] > 0 and (np.diff(growth) > 0).all()
    if runaway and epochs.whole and value > values[0] + 1e-9 * abs(values[0]):
        return Descent(Verdict(*best, End.DIVERGED), rate)
    return Descent(Verdict(x, value, End.EPOCHS), rate)


def _first_rate(epochs: Epochs, x: Array) -> float:
    if epochs.settings.method == "adam":
        return ADAM_RATE
    rate = stable_rate(epochs.objective, x, epochs.batch)
    return rate if epochs.whole else rate * (1 - epochs.settings.momentum) / 2


def _default_epochs(epochs: Epochs) -> int:
    if epochs.whole:
        return DEFAULT_STEPS
    steps = DEFAULT_STEPS * (10 if epochs.batch == 1 else 1)
    needed = steps * epochs.batch // epochs.objective.rows.count
    return min(max(needed, FEWEST_EPOCHS), MOST_STOCHASTIC_EPOCHS)


def working_rate(
    objective: Objective, x: Array, settings: Settings, failed: float
) -> float:
    """Return a round rate that lowers the loss over some trial epochs."""
    sample = objective.sample(SURVEYED)
    rate = min(_first_rate(Epochs(objective, settings), x), failed / 2)
    count = min(settings.epochs or TRIAL_EPOCHS, TRIAL_EPOCHS)
    for _ in range(12):
        rate = float(f"{rate:.2g}")
        trial = replace(settings, learning_rate=rate, epochs=count, tolerance=None)
        outcome = descend(sample, x, Monitor(sample), trial).verdict
        if outcome.end is not End.DIVERGED and outcome.value <= sample.value(x):
            break
        rate /= 4
    return rate
