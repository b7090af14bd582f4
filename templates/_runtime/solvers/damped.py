"""Newton's method with Levenberg-Marquardt damping, for any problem of modest size.

Squared errors go by Gauss-Newton until they are nearly there. No minimum is reported
before the exact Hessian, and the loss along every doubtful direction, agree.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from ..derivatives.objective import Objective, Taylor
from ..model import Array
from .linear import solve_linear
from .newton import TOLERANCE
from .progress import End, Monitor, Outcome
from .spectrum import Spectrum
from .verdict import NOISY, Judge

ITERATIONS = 1000
NEAR = 1e-6  # the gain left, as a share of the loss, that counts as nearly there
SLOW = 8  # iterations spent nearly there, after which Gauss-Newton gives way
FORGETTING = 0.7  # how fast the damping forgets a curvature that has since faded


def damped_newton(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    *,
    damping: float = 1e-2,
    relative: bool = False,
    project: bool = False,
    iterations: int = ITERATIONS,
    tolerance: float | None = None,
    enough: Callable[[Array, float, float], bool] | None = None,
) -> Outcome:
    """Minimise from x.

    Args:
        damping: At the start, as a share of each entry's curvature.
        relative: Also damp each entry by its own size, however flat the loss is.
        project: Solve for the linear parameters at every trial point.
        enough: Replaces the tests for a minimum. It is given the point, the value
            and the gain still to be had.
    """
    linear = objective.layout.spread("linear") & project
    x = solve_linear(objective, x, linear)[0] if project else x
    exact = not objective.least_squares
    local = objective.taylor(x, exact)
    if local.value == inf:
        return Outcome(x, inf, End.UNDEFINED)
    judge = Judge(x, local.value, tolerance or TOLERANCE)
    metric, stuck, near, first_damping = np.zeros(len(x)), False, 0, damping
    for _ in range(monitor.limit or iterations):
        spectrum, size = Spectrum(objective, x, local), abs(local.value)
        step, gain = spectrum.step()
        near += spectrum.grain < gain <= NEAR * size
        if not exact and near > SLOW and not spectrum.flat.any():
            near, closer = 0, objective.taylor(x)
            if closer.value < inf:
                local, exact = closer, True
                continue
        if enough is None:
            found = judge(spectrum, step, gain, exact, stuck)
        else:
            done = enough(x, local.value, gain) or (stuck and gain <= NOISY * size)
            found = Outcome(x, local.value, End.MINIMUM) if done else None

        if isinstance(found, Outcome):
            return _last_step(spectrum, step, monitor) if found.converged else found
        if found is not None:  # a probe has leapt, so nothing learnt so far holds
            exact, stuck, damping = not objective.least_squares, False, first_damping
            metric[:], judge.previous = 0, inf
            if (there := objective.taylor(found, exact)).value == inf:
                return Outcome(x, local.value, End.RUNAWAY, _grown(found, judge.start))
            x, local = found, there
        elif stuck:
            return Outcome(x, local.value, End.STALLED, _grown(x, judge.start))
        else:
            metric *= FORGETTING
            metric[spectrum.free] = np.maximum(metric[spectrum.free], spectrum.metric)
            if relative:
                metric = np.maximum(metric, np.where(x == 0, 0, size / x**2))
            weights = np.where(linear, 0, metric)[spectrum.free]
            moved = _advance(spectrum, weights, damping, gain, exact, linear)
            if moved is None:
                stuck = True
                continue
            x, local, damping = moved
        monitor.record(x, local.value)
    return Outcome(x, local.value, End.LIMIT, _grown(x, judge.start))


def _advance(
    spectrum: Spectrum,
    weights: Array,
    damping: float,
    available: float,
    exact: bool,
    linear: Array,
) -> tuple[Array, Taylor, float] | None:
    """Raise the damping until a step gains. Return the point and the next damping."""
    objective, growth = spectrum.objective, 2.0
    # A gain that the loss cannot show is taken on the word of the gradient.
    blind = available <= spectrum.noise
    if available <= NEAR * abs(spectrum.value):
        damping *= 1e-3
    for attempt in range(200):
        step, gain = spectrum.step(0.0 if blind else damping * weights)
        trial = objective.move(spectrum.x, step)
        trial, found = solve_linear(objective, trial, linear)
        fall = spectrum.value - found
        if fall > (-4 * spectrum.noise if blind else 1e-4 * gain):
            local = objective.taylor(trial, exact)
            if local.value < inf:
                ratio = min(fall / gain, 1.0) if gain > 0 and not blind else 1.0
                return trial, local, damping * max(0.1, 1 - (2 * ratio - 1) ** 3)
        if blind or (gain <= spectrum.noise / 16 and growth > 2):
            return None
        if gain <= spectrum.noise / 16:
            damping /= 1e4  # left over from far away, and too heavy to gain anything
            if attempt > 20:
                return None
        else:
            damping, growth = max(damping, 1e-16) * growth, min(2 * growth, 64.0)
    return None


def _last_step(spectrum: Spectrum, step: Array, monitor: Monitor) -> Outcome:
    objective, x, value = spectrum.objective, spectrum.x, spectrum.value
    trial = objective.move(x, step)
    if (found := objective.value(trial)) == -inf:
        return Outcome(x, value, End.RUNAWAY, trial != x)  # a pole of a density
    if found <= value + 4 * spectrum.noise:
        x, value = trial, found
    monitor.record(x, value)
    if objective.least_squares or spectrum.values.min(initial=1.0) < 1e-6:
        # A curved valley floor is flat only on the floor itself.
        local = objective.taylor(x, exact=False)
        spectrum = Spectrum(objective, x, local) if local.value < inf else spectrum
    return Outcome(x, value, End.MINIMUM, spectrum.redundant())


def _grown(x: Array, start: Array) -> Array:
    """Return which entries have grown out of all proportion to their start."""
    return np.asarray(np.abs(x) > 1e4 * np.where(start == 0, 1, np.abs(start)))
