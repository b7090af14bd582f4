"""Which solvers run, and in what order, from the model's structure and the sizes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..model import Array
from ..objective import Objective
from .damped import ITERATIONS, damped_newton
from .kinks import follow_kinks
from .lbfgs import lbfgs
from .newton import Curvature, newton
from .progress import End, Monitor, Outcome

FEW = 320  # parameters, for which a Hessian always costs less than the steps it saves
MOST_FOR_NEWTON = 4000
CHEAP_HESSIAN = 2e9  # multiplications
# A sample's Hessian is off by about sqrt(parameters / rows), and so much of the error
# is left after each pass over all rows.
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS = 50, 12  # for each parameter
SAMPLING = 6  # a sample pays if it is at most one part in so many
SAMPLE_SHARE = 64
SMALLEST_SAMPLE = 1000
LARGEST_SAMPLE = 1 << 21  # numbers, unless the parameters ask for more
SAMPLE_TOLERANCE = 1e-4
SAMPLE_ITERATIONS = 400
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


def _sample(objective: Objective) -> Objective | None:
    """Return the objective on a sample, if there are enough rows for that to pay."""
    layout, rows = objective.layout, objective.rows.count
    if rows < SAMPLING * max(FEWEST_SAMPLE_ROWS * layout.size, SMALLEST_SAMPLE):
        return None
    share = min(rows // SAMPLE_SHARE, LARGEST_SAMPLE // layout.row_width)
    count = max(share, SAMPLE_ROWS * layout.size, SMALLEST_SAMPLE)
    return objective.sample(min(count, rows // SAMPLING))


def _by_newton(
    objective: Objective, x: Array, monitor: Monitor, tolerance: float | None
) -> Outcome:
    layout, start = objective.layout, x
    sample = None if layout.model.quadratic else _sample(objective)
    if sample is not None:
        known = Curvature()
        rough = newton(sample, x, Monitor(), known, SAMPLE_TOLERANCE, rough=True)
        if not rough.converged and not layout.one_port:
            rough = _carefully(sample, x, rough, Monitor(), None)
            known = Curvature(sample.local(rough.x, exact=False).hessian)
        # A sample that misses a rare class or column fails here or in the next step,
        # and then all the rows give the Hessian.
        if rough.converged:
            outcome = newton(objective, rough.x, monitor, known, tolerance)
            if outcome.converged:
                return outcome
            if outcome.value < objective.value(x):
                x = outcome.x
    outcome = newton(objective, x, monitor, None, tolerance)
    if outcome.converged:
        return outcome
    return _carefully(objective, start, outcome, monitor, tolerance)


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
    if not rows.sparse and (sample := _sample(objective)) is not None:
        # A network gains little in each step, and goes on doing so for long.
        enough = SAMPLE_TOLERANCE / (1000 if objective.layout.random else 1)
        rough = lbfgs(sample, x, Monitor(), enough, SAMPLE_ITERATIONS).x
        # A sample can be overfitted, which rows that are mostly others will show.
        judge = objective.sample(sample.rows.count // 2 + 1)
        near = rough if judge.value(rough) < judge.value(x) else x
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
