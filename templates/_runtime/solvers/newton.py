"""Newton's method with next to no overhead, for a problem that gives no trouble.

It takes Gauss-Newton's matrix for squared errors, solves a quadratic loss directly
and refines the answer, and given a Hessian from elsewhere keeps it up by BFGS. It
gives up at the first doubt, and leaves the problem to the damped method.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..model import Array
from .lapack import cholesky
from .progress import End, Monitor, Outcome
from .spectrum import FLAT, INVOLVED, resolution
from .subproblem import best_step

ITERATIONS = 25
# The gain still to be had, as a share of the loss, below which the last step is taken
# unseen. That step leaves an error of the order of the square for Newton's method.
TOLERANCE = 2e-11
# Gauss-Newton converges only linearly, so it judges by what that step will leave: of
# the gain, or of each parameter's error.
NEARLY, LINEAR_TOLERANCE, LINEAR_DIGITS = 1e-9, 1e-17, 5e-8
MANY_ROWS = 100_000
SETTLED = 1e-3  # a parameter that runs away keeps moving by more than this share
CLOSING = 10  # or, once near, by more than so many times that share of its whole way
SOUND_PIVOT = 1e-10  # with a smaller one, too few digits of the step are right
EXACT_PIVOT = 1e-4  # with larger ones, a direct solution needs no refinement


@dataclass
class Curvature:
    """The Hessian that one run hands to the next, and the directions it is flat in."""

    hessian: Array | None = None
    gauge: Array | None = None  # added to the Hessian, so that no step goes that way
    flat: Array | None = None  # rows whose product with the gradient must be zero
    redundant: Array | None = None


def last_gain(objective: Objective) -> float:
    """Return the share of the loss at which steps with a borrowed Hessian may end.

    The last step's gain is predicted and not measured, to within a few percent. Where
    a pass is dear, that much of `NEARLY` may be missing from the reported loss.
    """
    return NEARLY if objective.rows.count >= MANY_ROWS else TOLERANCE


def newton(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    known: Curvature | None = None,
    tolerance: float | None = None,
    *,
    rough: bool = False,
) -> Outcome:
    """Minimise from x. `known` lends its Hessian, if any, and gets the last.

    A `rough` run only has to come within the tolerance, and proves no minimum.
    """
    layout, known = objective.layout, known or Curvature()
    quadratic, borrowed = layout.model.quadratic, known.hessian is not None
    if known.hessian is None:
        value, gradient, hessian = objective.taylor(x, exact=False)
    else:
        (value, gradient), hessian = objective.value_and_gradient(x), known.hessian
    if value == inf:
        return Outcome(x, value, End.UNDEFINED)
    pivot = _least_pivot(hessian, known.gauge)
    # From zero, every row of a one-port model is alike, so what is flat there is flat
    # by structure, as softmax's shift is, and not because some rows are saturated.
    if pivot < SOUND_PIVOT and layout.one_port and not borrowed:
        structural = objective.region is None and (quadratic or not x.any())
        pivot = _fix_gauge(hessian, known) if structural else 0.0
    if pivot < SOUND_PIVOT:
        return Outcome(x, value, End.STALLED)

    start, previous, slow, unsettled, wary = x, inf, 0, 0, False
    last: tuple[Array, Array] | None = None
    linear = objective.least_squares and not borrowed and tolerance is None
    direct = quadratic and pivot > EXACT_PIVOT and known.gauge is None
    for _ in range(ITERATIONS):
        matrix = hessian if known.gauge is None else hessian + known.gauge
        try:
            step, gain = best_step(gradient, matrix, x, objective.region)
        except np.linalg.LinAlgError:
            break
        slow += gain > previous / 2
        if not 0 <= gain < inf or (borrowed and slow > 2):
            break
        trial, size, noise = objective.move(x, step), abs(value), 0.0
        # Unless what a direct solution leaves of the loss is lost in cancellation.
        done = gain <= (0.999 if direct else tolerance or TOLERANCE) * size
        shrinking = gain / previous if gain < previous < inf else 1.0
        if rough and layout.model.likelihood:
            done = done and gain <= (tolerance or 0)  # its zero is arbitrary
        elif borrowed and tolerance is None and gain <= last_gain(objective) * size:
            done = gain * shrinking <= TOLERANCE * size
        elif linear and gain <= NEARLY * size:
            done = gain * shrinking <= LINEAR_TOLERANCE * size
            done = done or _within(step * shrinking**0.5, trial, LINEAR_DIGITS)
        if not done and (gain < 1e-12 * size or gain < 1e-6 * previous < inf):
            grain, noise = resolution(x, value, hessian.diagonal())
            done = gain <= grain
        if done:
            if rough and last is not None and _fades(hessian, step, *last):
                break
            if borrowed and _saturated(objective, gradient, hessian, gain):
                break
            known.hessian = hessian
            settled = quadratic or rough or _within(step, trial, SETTLED)
            if not settled:  # an entry near zero may still be closing in
                reach = (
                    abs(trial) + abs(start) + borrowed * abs(trial - start) * CLOSING
                )
                settled, unsettled = _within(step, reach, SETTLED), unsettled + 1
            moved = None if borrowed or rough else trial - start
            if settled and _sound(objective, known, gradient, size, gain, moved):
                value = 0.0 if 0 <= value < gain else value - gain
                monitor.record(trial, value)
                return Outcome(trial, value, End.MINIMUM, known.redundant)
            if settled or unsettled > 2:
                break

        # A curve can have other valleys, so only a step near the full one is trusted.
        length, shortest = 1.0, 1e-9 if layout.one_port else 0.2
        while length > shortest:
            enough = value - gain * length / 4 + noise
            if borrowed or quadratic:
                (found, slope), curved = objective.value_and_gradient(trial), hessian
            elif not wary or (found := objective.value(trial)) <= enough:
                found, slope, curved = objective.taylor(trial, exact=False)
            if found <= enough:
                break
            length /= 2 if found - value < 10 * gain else 10
            trial, wary = objective.move(x, length * step), True
        else:
            break
        wary = length < 1  # no Hessian is spent on a step that may well be too long
        if borrowed:
            curved = _updated(hessian, trial - x, slope - gradient)
        last = hessian, step
        x, value, gradient, hessian, previous = trial, found, slope, curved, gain
        monitor.record(x, value)
    return Outcome(x, value, End.STALLED)


def _within(step: Array, x: Array, share: float) -> bool:
    """Tell whether every entry of a step is within a share of that of x."""
    pairs = zip(step.tolist(), x.tolist(), strict=True)
    return all(abs(move) <= share * abs(entry) for move, entry in pairs)


def _fades(hessian: Array, step: Array, last_hessian: Array, last_step: Array) -> bool:
    """Tell whether an entry strides on as its curvature fades, as a runaway does.

    Lent to other rows, that curvature would soon be far too large, and hide the run.
    """
    kept = hessian.diagonal() / last_hessian.diagonal()
    return bool(((kept < kept.max() / 2) & (step / last_step > 0.5)).any())


def _saturated(
    objective: Objective, gradient: Array, hessian: Array, gain: float
) -> bool:
    """Tell whether an entry's slope is far smaller than inexact steps can make it."""
    level = gradient * gradient < 1e-16 * gain * hessian.diagonal()
    if objective.region is not None:
        level &= ~objective.region.fixed
    return bool(level.any())


def _sound(
    objective: Objective,
    known: Curvature,
    gradient: Array,
    size: float,
    gain: float,
    moved: Array | None,
) -> bool:
    """Tell whether a point where the steps have ended is surely a minimum.

    `moved` is the way from the start, where the Hessian is the point's own.
    """
    assert known.hessian is not None
    if known.flat is not None and np.sum((known.flat @ gradient) ** 2) > 1e-26 * size:
        return False  # nearly flat only, or flat only on a sample
    if objective.layout.model.quadratic:
        return True
    if objective.least_squares and moved is not None:
        # Gauss-Newton is blind to a saddle, but stays on one only by symmetry.
        still = moved * moved * known.hessian.diagonal() <= 1e-12 * size
        if objective.region is not None:
            still &= ~objective.region.fixed
        if np.count_nonzero(still):
            return False
    # Beside a curved valley floor, the Hessian has some curvature along it.
    curved = objective.bends and moved is not None and size > 0
    needed = min(100 * (gain / size) ** 0.5, 1e-3) if curved else 0.0
    return _least_pivot(known.hessian, known.gauge) >= max(needed, SOUND_PIVOT)


def _least_pivot(hessian: Array, gauge: Array | None) -> float:
    """Return the least share of an entry's curvature that the ones before leave."""
    matrix = hessian if gauge is None else hessian + gauge
    try:
        root = cholesky(matrix).diagonal()
    except np.linalg.LinAlgError:
        return 0.0
    least: float = min((root * root / matrix.diagonal()).tolist())
    return least if least > 0 else 0.0


def _fix_gauge(hessian: Array, known: Curvature) -> float:
    """Enter the flat directions in `known`. Return the least other eigenvalue."""
    size = np.sqrt(hessian.diagonal())
    if not size.all() or np.isnan(size).any():
        return 0.0
    values, vectors = np.linalg.eigh(hessian / size / size[:, None])
    flat = np.abs(values) <= FLAT * values[-1]
    rows = vectors[:, flat].T
    known.gauge, known.flat = (rows * size).T @ (rows * size), rows / size
    known.redundant = (np.abs(rows) > INVOLVED).any(axis=0)
    return float(values[~flat][0])


def _updated(hessian: Array, step: Array, change: Array) -> Array:
    """Return the BFGS update, which agrees with the gradient's change over a step."""
    expected = hessian @ step
    seen, predicted = step @ change, step @ expected
    if not seen > 1e-3 * predicted > 0:
        return hessian
    return np.asarray(
        hessian
        + change[:, None] * (change / seen)
        - expected[:, None] * (expected / predicted)
    )
