"""Which solvers run, and in what order, from the model's structure and the sizes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..derivatives.objective import Objective
from ..model import Array
from .damped import ITERATIONS, damped_newton
from .kinks import follow_kinks
from .lbfgs import lbfgs
from .newton import Curvature, newton
from .progress import End, Monitor, Outcome
from .sampling import growing, ladder

FEW = 320  # parameters, for which a Hessian always costs less than the steps it saves
MOST_FOR_NEWTON = 4000
CHEAP_HESSIAN = 2e9  # multiplications
SAMPLE_TOLERANCE = 1e-4
SAMPLE_PASSES = 4  # over all the rows: what L-BFGS may spend on one sample
BEFORE_NEWTON, MOST_ITERATIONS = 1000, 20_000  # of L-BFGS
NETWORK_NEWTON = 60  # iterations; with units to spare, a network's Hessian is singular
CRAWLING = 50  # iterations, after which linear parameters are solved for outright


def choose(objective: Objective) -> str:
    """Return the method that `auto` stands for."""
    layout = objective.layout
    if layout.random:
        return "lbfgs"
    one_product = layout.port_width == 1 and not objective.rows.sparse
    return "newton" if layout.size <= (1000 if one_product else FEW) else "lbfgs"


def minimise(
    objective: Objective,
    x: Array,
    monitor: Monitor,
    method: str,
    tolerance: float | None = None,
) -> Outcome:
    """Minimise from x by "newton" or "lbfgs", with whatever retries that needs."""
    model = objective.layout.model
    smooth = _by_newton if method == "newton" else _by_lbfgs
    if model.rounded is None:
        return smooth(objective, x, monitor, tolerance)
    # The minimum may lie clear of the kinks, as a broken stick's usually does.
    if method == "newton" and model.residuals is not None:
        outcome = smooth(objective, x, monitor, tolerance)
        if outcome.converged or outcome.end is End.UNDEFINED:
            return outcome
    few = objective.layout.size <= FEW and not objective.layout.random
    small = method == "newton" or few
    white = objective.whitened(x) if small else objective
    outcome = _first_minimum(
        follow_kinks(white, x, monitor, width, small, tolerance)
        for width in ((0.5, 1e-3) if small else (0.03,))
    )
    if outcome.converged and small:
        clear = newton(objective, outcome.x, Monitor())
        if clear.converged and clear.value <= outcome.value + 1e-12 * abs(
            outcome.value
        ):
            return clear
    return outcome


def _by_newton(
    objective: Objective, x: Array, monitor: Monitor, tolerance: float | None
) -> Outcome:
    start = x
    # A sample that misses a rare class or column fails here or in the next step, and
    # then all the rows give the Hessian.
    if found := _from_samples(objective, x):
        outcome = newton(objective, found[0], monitor, found[1], tolerance)
        if outcome.converged:
            return outcome
        if outcome.value < objective.value(x):
            x = outcome.x
    outcome = newton(objective, x, monitor, None, tolerance)
    if outcome.converged:
        return outcome
    return _carefully(objective, start, outcome, monitor, tolerance)


def _from_samples(objective: Objective, x: Array) -> tuple[Array, Curvature] | None:
    """Return a start and a Hessian, from each sample's minimum in turn."""
    layout, known, start, before = objective.layout, Curvature(), x, 0
    for count in ladder(objective):
        sample, known.hessian = objective.sample(count), None
        # One step makes up for no more than the error of the last sample, or this.
        enough = 4 * layout.size / before if before else layout.size / count / 4
        rough = newton(sample, x, Monitor(), known, enough, rough=True)
        if not rough.converged and not layout.one_port:
            rough = _carefully(sample, x, rough, Monitor(), None)
            known = Curvature(sample.taylor(rough.x, exact=False).hessian)
        if rough.converged:
            x, before = rough.x, count
        else:
            x, before, known = start, 0, Curvature()
    return (x, known) if before else None


def _carefully(
    objective: Objective,
    start: Array,
    quick: Outcome,
    monitor: Monitor,
    tolerance: float | None,
) -> Outcome:
    """Go on from where the quick method gave up; failing that, start over."""
    if quick.end is End.UNDEFINED:
        return quick
    layout = objective.layout
    run = partial(
        damped_newton, objective.whitened(start), monitor=monitor, tolerance=tolerance
    )

    linear = objective.least_squares and layout.spread("linear").any()

    def attempts() -> Iterator[Outcome]:
        first = run(quick.x, iterations=CRAWLING if linear else ITERATIONS)
        yield first
        if layout.one_port and not objective.least_squares:
            return
        # Linear parameters that lag behind the others make a valley crooked.
        if linear and first.end is End.LIMIT:
            yield run(first.x, project=True)
        # Long early steps can overshoot onto a plateau.
        yield run(start, damping=1e2, relative=True)
        if linear:
            yield run(start, project=True)

    return _first_minimum(attempts())


def _first_minimum(attempts: Iterator[Outcome]) -> Outcome:
    """Return the first minimum that no failed attempt has beaten, else the lowest."""
    best = None
    for outcome in attempts:
        if best is None or outcome.value < best.value:
            best = outcome
        if outcome.converged and outcome.value <= best.value + 1e-6 * abs(best.value):
            return outcome
    assert best is not None
    return best


def _by_lbfgs(
    objective: Objective, x: Array, monitor: Monitor, tolerance: float | None
) -> Outcome:
    size, rows, network = objective.layout.size, objective.rows, objective.layout.random
    cheap = size <= (FEW if network else 1000) and rows.count * size**2 <= CHEAP_HESSIAN
    near = x
    for count in growing(objective):
        # A network gains little in each step, and goes on doing so for long.
        enough = SAMPLE_TOLERANCE / (1000 if network else 1)
        steps = SAMPLE_PASSES * rows.count // count
        rough = lbfgs(objective.sample(count), near, Monitor(), enough, steps).x
        # A sample can be overfitted, which rows that are mostly others will show.
        judge = objective.sample(count // 2 + 1)
        near = rough if judge.value(rough) < judge.value(near) else near
    limit = BEFORE_NEWTON if cheap else MOST_ITERATIONS
    outcome = lbfgs(objective, near, monitor, tolerance, limit)
    if outcome.end is End.UNDEFINED and near is not x:
        outcome = lbfgs(objective, x, monitor, tolerance, limit)
    if cheap and outcome.end is not End.UNDEFINED:
        # Only the Hessian can rule out a saddle and name what is redundant.
        white = objective.whitened(x)
        steps = NETWORK_NEWTON if network and size > 100 else ITERATIONS
        outcome = damped_newton(
            white,
            outcome.x,
            monitor,
            damping=1e-6,
            tolerance=tolerance,
            iterations=steps,
        )
        if not network or outcome.end in (End.MINIMUM, End.RUNAWAY):
            return outcome
        outcome = lbfgs(objective, outcome.x, monitor, tolerance, MOST_ITERATIONS)
    if outcome.converged and network:
        still = objective.layout.spread("random") & (outcome.x == x) & (x == 0)
        if objective.region is not None:
            still &= ~objective.region.fixed
        if np.count_nonzero(still) > size / 2:
            outcome.end = End.STALLED  # the saddle on which a network of zeros sits
    return outcome
