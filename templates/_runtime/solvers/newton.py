"""Newton's method with a line search, for a problem that gives no trouble.

Squared errors get Gauss-Newton's matrix, and a quadratic loss is solved directly. It
gives up at the first doubt, and leaves the problem to Levenberg-Marquardt.
"""

from math import inf
from typing import Any

import numpy as np

from ..certificate.regular import SETTLED, SOUND_PIVOT
from ..derivatives.objective import Iterate, Objective
from ..derivatives.rounding import EXACT_PIVOT, FLAT, grain_of, least_pivot, noise_of
from ..model import Array
from .active_set import best_step
from .line_search import backtrack
from .monitor import Report
from .stopping import Proposal, Stopping

ITERATIONS = 80  # enough to follow a runaway until it gains nothing, at e times a step
# A curve can have other valleys, so only a step near the full one is trusted there.
SHORTEST, SHORTEST_ON_A_CURVE = 1e-9, 0.2
CANCELLED = 0.999  # of the loss; what a larger gain leaves has lost its digits
SLOW_STEPS = 3  # that do not halve the gain, after which a borrowed Hessian is dropped


def newton(
    objective: Objective,
    x: Array,
    stopping: Stopping,
    report: Report,
    rough: bool = False,
) -> Proposal:
    """Minimise from x. A `rough` run takes its last step unseen, however long."""
    layout = objective.layout
    here = Iterate(x, *objective.taylor(x, exact=False))
    if here.value == inf:
        return Proposal(here, False)
    # Through one port, what is flat at the start is flat by structure.
    pivot = (
        least_pivot(here.hessian) if layout.one_port or layout.model.quadratic else 1.0
    )
    gauge = _gauge(objective, here.hessian, pivot)
    direct = layout.model.quadratic and pivot > EXACT_PIVOT
    shortest, previous = SHORTEST if layout.one_port else SHORTEST_ON_A_CURVE, 0.0

    def evaluate(x: Array) -> Iterate:
        if layout.model.quadratic:
            return Iterate(x, *objective.value_and_gradient(x), here.hessian)
        return Iterate(x, *objective.taylor(x, exact=False))

    for _ in range(ITERATIONS):
        step, gain = _direction(objective, here, gauge)
        if not 0 <= gain < inf:
            break
        if direct and objective.region is None and gain <= CANCELLED * abs(here.value):
            # A quadratic is its own expansion, so the new point need not be measured.
            gradient = here.gradient + here.hessian.dot(step)
            return Proposal(
                Iterate(objective.move(here.x, step), here.value - gain, gradient), True
            )
        size = abs(float((here.hessian.diagonal() * here.x).dot(here.x)))
        grain = grain_of(size)
        # The next step should shrink the gain as the last one did.
        left = gain * gain / previous if gain < previous else gain
        if direct or gain <= grain or stopping.reached(left, here.value):
            safe = rough or direct or gain <= SETTLED**2 * size
            return Proposal(here, True, objective.move(here.x, step) if safe else None)
        noise = noise_of(here.value, grain)
        there = backtrack(objective, here, step, gain, noise, evaluate, shortest)
        if there is None:
            break
        here, previous = there, gain
        report(here.x, here.value)
    return Proposal(here, False)


def quasi_newton(
    objective: Objective, x: Array, hessian: Array, stopping: Stopping, report: Report
) -> Proposal:
    """Minimise from x by gradients alone, keeping up a borrowed Hessian by BFGS."""
    here = Iterate(x, *objective.value_and_gradient(x), hessian)
    gauge, previous, slow = _gauge(objective, hessian, least_pivot(hessian)), inf, 0
    grain = grain_of(abs(float((hessian.diagonal() * x).dot(x))))
    while here.value < inf and slow < SLOW_STEPS:
        step, gain = _direction(objective, here, gauge)
        if not 0 <= gain < inf:
            break
        if gain <= grain or stopping.reached(gain, here.value):
            return Proposal(here, True, step=step)
        noise = noise_of(here.value, grain)
        there = backtrack(
            objective, here, step, gain, noise, objective.iterate, SHORTEST
        )
        if there is None:
            break
        hessian = _bfgs(hessian, there.x - here.x, there.gradient - here.gradient)
        slow += gain > previous / 2
        here, previous = there._replace(hessian=hessian), gain
        report(here.x, here.value)
    return Proposal(here, False)


def _direction(objective: Objective, here: Iterate, gauge: Any) -> tuple[Array, float]:
    """Return Newton's step and its gain, which is infinite if there is no step."""
    hessian = here.hessian if gauge is None else here.hessian + gauge
    try:
        return best_step(here.gradient, hessian, here.x, objective.region)
    except np.linalg.LinAlgError:
        return here.x, inf


def _gauge(objective: Objective, hessian: Array, pivot: float) -> Array | None:
    """Return what to add to a singular Hessian, so that no step goes a flat way."""
    size = np.sqrt(hessian.diagonal())
    if pivot > SOUND_PIVOT:
        return None
    if objective.region is not None and objective.region.l1.any():
        return np.diag(SOUND_PIVOT * size**2)  # `l1` may gain along a flat way.
    if not (size > 0).all():
        return None
    values, vectors = np.linalg.eigh(hessian / size / size[:, None])
    flat = vectors[:, abs(values) <= FLAT * values[-1]] * size[:, None]
    return np.asarray(flat @ flat.T)


def _bfgs(hessian: Array, step: Array, change: Array) -> Array:
    """Return the BFGS update, which agrees with the gradient's change over a step."""
    expected = hessian @ step
    seen, predicted = step @ change, step @ expected
    if not seen > 1e-3 * predicted > 0:  # It would be singular, or nearly so.
        return hessian
    return np.asarray(
        hessian
        + change[:, None] * (change / seen)
        - expected[:, None] * (expected / predicted)
    )
