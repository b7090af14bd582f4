"""Newton's method with Levenberg-Marquardt damping, for any problem of modest size.

Squared errors go by Gauss-Newton until they are nearly there. No minimum is reported
before the exact Hessian, and the loss along every doubtful direction, agree.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from ..model import Array
from ..objective import Local, Objective
from .newton import SETTLED, TOLERANCE
from .probe import examine, examine_curvature, lost_on_the_way, visible
from .progress import End, Monitor, Outcome
from .spectrum import Spectrum
from .subproblem import best_step

ITERATIONS = 1000
NEAR = 1e-6  # the gain left, as a share of the loss, that counts as nearly there
SLOW = 8  # iterations spent nearly there, after which Gauss-Newton gives way
NOISY = 1e-8  # a smaller gain that no step realises is put down to rounding
FORGETTING = 0.7  # how fast the damping forgets a curvature that has since faded


def damped_newton(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    *,
    damping: float = 1e-2,
    project: bool = False,
    iterations: int = ITERATIONS,
    tolerance: float | None = None,
    enough: Callable[[Array, float, float], bool] | None = None,
) -> Outcome:
    """Minimise from x.

    Args:
        damping: At the start, as a share of each entry's curvature.
        project: Solve for the linear parameters at every trial point.
        enough: Replaces the tests for a minimum. It is given the point, the value
            and the gain still to be had.
    """
    linear = objective.layout.spread("linear") & project
    x = solve_linear(objective, x, linear) if project else x
    exact = not objective.least_squares
    local = objective.local(x, exact)
    if local.value == inf:
        return Outcome(x, inf, End.UNDEFINED)
    start, first, metric, previous = x, local.value, np.zeros(len(x)), inf
    tolerance, stuck, near = tolerance or TOLERANCE, False, 0
    for _ in range(monitor.limit or iterations):
        spectrum, value = Spectrum(objective, x, local), local.value
        step, gain = spectrum.step()
        size, regular = abs(value), not spectrum.flat.any()
        near += spectrum.grain < gain <= NEAR * size
        if not exact and regular and near > SLOW:
            near = 0
            closer = objective.local(x)
            if closer.value < inf:
                local, exact, previous = closer, True, inf
                continue
        if enough is not None:
            if enough(x, value, gain) or (stuck and gain <= NOISY * size):
                return _last_step(spectrum, step, monitor)
        elif gain <= tolerance * max(
            size, exact * (first - value)
        ) + spectrum.grain or (stuck and gain <= NOISY * size + 100 * spectrum.noise):
            spent = stuck or previous <= gain <= spectrum.noise
            spent = spent or gain <= 1e-20 * size + spectrum.grain
            close = gain <= tolerance * size and (exact or gain <= 1e-18 * size)
            found = _verdict(spectrum, step, gain, start, exact, spent, close)
            if isinstance(found, Outcome):
                return _last_step(spectrum, step, monitor) if found.converged else found
            if found is not None:
                exact = not objective.least_squares
                x, local, stuck = found, objective.local(found, exact), False
                if local.value == inf:
                    return Outcome(spectrum.x, value, End.RUNAWAY, _grown(x, start))
                monitor.record(x, local.value)
                previous = inf
                continue
        if stuck:
            return Outcome(x, value, End.STALLED, _grown(x, start))

        metric *= FORGETTING
        metric[spectrum.free] = np.maximum(metric[spectrum.free], spectrum.metric)
        weights = np.where(linear, 0, metric)[spectrum.free]
        moved = _advance(spectrum, weights, damping, gain, exact, linear)
        if moved is None:
            stuck = True
        else:
            (x, local, damping), previous = moved, gain
            monitor.record(x, local.value)
    return Outcome(x, local.value, End.LIMIT, _grown(x, start))


def _advance(
    spectrum: Spectrum,
    weights: Array,
    damping: float,
    available: float,
    exact: bool,
    linear: Array,
) -> tuple[Array, Local, float] | None:
    """Raise the damping until a step gains. Return the point and the next damping."""
    objective, growth = spectrum.objective, 2.0
    # A gain that the loss cannot show is taken on the word of the gradient.
    blind = available <= spectrum.noise
    if available <= NEAR * abs(spectrum.value):
        damping *= 1e-3
    for attempt in range(200):
        step, gain = spectrum.step(0.0 if blind else damping * weights)
        trial = objective.move(spectrum.x, step)
        if linear.any():
            trial = solve_linear(objective, trial, linear)
        fall = spectrum.value - objective.value(trial)
        if fall > (-4 * spectrum.noise if blind else 1e-4 * gain):
            local = objective.local(trial, exact)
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


def _verdict(
    spectrum: Spectrum,
    step: Array,
    gain: float,
    start: Array,
    exact: bool,
    spent: bool,
    close: bool,
) -> Outcome | Array | None:
    """Judge a point with little left to gain: an outcome, a better point, or go on.

    It is `spent` if further steps are of no use, and `close` if one more is enough.
    """
    objective, x, value = spectrum.objective, spectrum.x, spectrum.value
    if value == 0 and gain == 0 and (x != start).any():
        return Outcome(x, value, End.MINIMUM)  # every row is met, as a margin can be
    step = objective.move(x, step) - x
    reach = np.maximum(np.abs(x), np.abs(start))
    settled = (np.abs(step) <= SETTLED * reach).all()
    if not settled:
        moving = np.where(np.abs(step) > 1e-9 * reach, step, 0)
        probe = visible(moving, gain, value, spectrum.noise)
        found = examine(objective, x, value, spectrum.noise, [probe])
        if found is not None:
            return found
    if not (spent or (settled and close)):
        return None
    found, true = examine_curvature(spectrum), spectrum
    if found is None and not exact and (local := objective.local(x)).value < inf:
        true = Spectrum(objective, x, local)
        found = examine_curvature(true)
    degenerate = true.flat.any() or true.values.min(initial=1.0) < 1e-8
    if found is None and degenerate and lost_on_the_way(spectrum):
        return Outcome(x, value, End.RUNAWAY, spectrum.redundant())
    return Outcome(x, value, End.MINIMUM) if found is None else found


def _last_step(spectrum: Spectrum, step: Array, monitor: Monitor) -> Outcome:
    objective, x, value = spectrum.objective, spectrum.x, spectrum.value
    trial = objective.move(x, step)
    if (found := objective.value(trial)) <= value + 4 * spectrum.noise:
        x, value = trial, found
    monitor.record(x, value)
    if objective.least_squares or spectrum.values.min(initial=1.0) < 1e-6:
        # A curved valley floor is flat only on the floor itself.
        local = objective.local(x, exact=False)
        spectrum = Spectrum(objective, x, local) if local.value < inf else spectrum
    return Outcome(x, value, End.MINIMUM, spectrum.redundant())


def _grown(x: Array, start: Array) -> Array:
    """Return which entries have grown out of all proportion to their start."""
    return np.asarray(np.abs(x) > 1e4 * np.where(start == 0, 1, np.abs(start)))


def solve_linear(objective: Objective, x: Array, linear: Array) -> Array:
    """Return x with the best values of the `linear` entries, given the others."""
    # From zero, the answer is not the small difference of two large numbers.
    origin = np.where(linear, 0, x)
    if objective.region is not None:
        origin = objective.region.clip(origin)
    value, gradient, hessian = objective.local(origin, exact=False)
    if value == inf:
        return x
    hessian = hessian[linear][:, linear]
    hessian = hessian + np.diag(1e-13 * hessian.diagonal() + 1e-280)
    region = None if objective.region is None else objective.region[linear]
    step = np.zeros(len(x))
    try:
        step[linear] = best_step(gradient[linear], hessian, origin[linear], region)[0]
    except np.linalg.LinAlgError:
        return x
    return objective.move(origin, step)
