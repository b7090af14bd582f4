"""Which solvers run, and in what order, from the model's structure and the sizes."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeAlias

from ..certificate.certify import FEW, certify, has_many_rows, is_narrow
from ..certificate.kinks import is_crowded
from ..certificate.verdict import End, Verdict
from ..derivatives.near_kinks import is_piecewise_linear
from ..derivatives.objective import Objective
from ..derivatives.operator import cheap_pattern
from ..derivatives.rounding import noise_of
from ..model import Array
from ..result import Attempt
from . import sampling
from .continuation import continuation
from .gauge import gauge_fixed
from .lbfgs import lbfgs
from .levenberg_marquardt import levenberg_marquardt as damped
from .monitor import Interrupt, Monitor
from .newton import newton
from .newton_cg import newton_cg
from .pursuit import pursue
from .screening import screened_path
from .stopping import Stopping
from .working_set import suits_working_set, working_set

# The gain that may be left, in the loss's unit. Newton's method gets eight digits of
# each estimate for next to nothing; the others pay for every digit.
NEWTON, FIRST_ORDER, NETWORK = 1e-15, 1e-12, 1e-9
QUICK = 1e-11  # at a regular minimum, the certificate's own step adds the rest
DOUBT = 1e-6  # of the loss's unit; a fraction of a standard error on up to 1e6 rows
BEFORE_NEWTON = 1000  # iterations of L-BFGS
NETWORK_NEWTON = 60  # iterations; with units to spare, a network's Hessian is singular
CRAWLING = 50  # iterations, after which linear parameters are solved for outright
PROJECTED = 100  # iterations; with them solved for, a minimum is found soon or never
STAGE, LONG_STAGE = 100, 2000  # iterations on one rounding: Newton's, and L-BFGS's
# Of the distance to a kink. A wide rounding eases the way, but may hide a minimum.
WIDTHS, NETWORK_WIDTH = (0.5, 1e-3), 0.03
DAMPED = "Levenberg-Marquardt"


Try: TypeAlias = Callable[[Objective, Array, Stopping], Verdict]


class Plan(NamedTuple):
    """One attempt: it goes on from where the last ended, unless it starts `afresh`."""

    name: str
    run: Try
    tolerance: float = NEWTON
    afresh: bool = False
    whitened: bool = False
    final: bool = True  # whether its word on a runaway is taken


def choose(objective: Objective) -> str:
    """Return the method that `auto` stands for."""
    if objective.layout.random:
        return "lbfgs"
    if suits_working_set(objective):
        return "newton"
    return "newton" if is_narrow(objective) or cheap_pattern(objective) else "lbfgs"


def _plans(objective: Objective, method: str, monitor: Monitor) -> Iterator[Plan]:
    """Yield the attempts, in order."""
    layout, narrow = objective.layout, is_narrow(objective)

    def run(solver: Any, **options: Any) -> Try:
        return partial(pursue, partial(solver, **options), monitor.record)

    def rounded(solver: Any, iterations: int, width: float, exactly: bool) -> Try:
        stage = partial(solver, iterations=iterations)
        return partial(continuation, stage, monitor.measure, width, exactly)

    allowed = {"iterations": monitor.limit} if monitor.limit else {}
    if method == "newton" and suits_working_set(objective):
        yield Plan("Newton on a working set", run(working_set))
        method = "newton" if narrow else "lbfgs"
    dense = narrow and method == "newton"
    if layout.model.rounded is not None:
        # The minimum may lie clear of the kinks, as a broken stick's usually does.
        if dense and objective.least_squares:
            yield Plan("Newton", run(newton))
        unheld = objective.l2 is None and objective.region is None
        if layout.random and narrow and unheld:
            path = rounded(damped, STAGE, NETWORK_WIDTH, True)
            network = partial(gauge_fixed, path, monitor.measure)
            yield Plan(f"{DAMPED} on rounded kinks", network, NETWORK)
        elif dense or (layout.size <= FEW and not layout.random):
            if dense and is_piecewise_linear(objective):
                yield Plan("Newton on rounded kinks", partial(screened_path, monitor))
            for width in WIDTHS:
                path = rounded(damped, STAGE, width, True)
                yield Plan(
                    f"{DAMPED} on rounded kinks", path, afresh=True, whitened=True
                )
        else:
            if layout.one_port and is_crowded(objective):  # L-BFGS stalls there.
                yield Plan(
                    "Newton-CG on rounded kinks", rounded(newton_cg, STAGE, 0.03, False)
                )
            yield Plan(
                "L-BFGS on rounded kinks", rounded(lbfgs, LONG_STAGE, 0.03, False)
            )
            yield Plan(
                "Newton-CG on rounded kinks", rounded(newton_cg, STAGE, 1e-3, False)
            )
    elif dense:
        if has_many_rows(objective) and not layout.model.quadratic:
            climb = run(partial(sampling.newton_from_samples, monitor))
            yield Plan("BFGS", climb, sampling.certified_gain(objective), final=False)
        quick = min(QUICK, sampling.certified_gain(objective))
        yield Plan("Newton", run(newton), quick)
        linear = objective.least_squares and bool(layout.spread("linear").any())
        # Linear parameters that lag behind the others make a valley crooked.
        steps = {"iterations": CRAWLING} if linear else allowed
        projection = Plan(
            "variable projection",
            run(damped, project=True, iterations=monitor.limit or PROJECTED),
            whitened=True,
        )
        yield Plan(DAMPED, run(damped, **steps), whitened=True)
        yield from [projection] * linear
        # Long early steps can overshoot onto a plateau.
        heavily = run(damped, damping=1e2, relative=True, **steps)
        yield Plan(f"{DAMPED}, heavily damped", heavily, afresh=True, whitened=True)
        yield from [projection, projection._replace(afresh=True)] * linear
    elif method == "newton":
        yield Plan("Newton-CG", run(newton_cg), FIRST_ORDER)
        yield Plan("L-BFGS", run(lbfgs, **allowed), FIRST_ORDER)
    else:
        tolerance = NETWORK if layout.random else FIRST_ORDER
        yield Plan("L-BFGS", partial(_lbfgs_from_samples, monitor), tolerance)
        few = {"iterations": NETWORK_NEWTON} if layout.random else {}
        if narrow:
            yield Plan(DAMPED, run(damped, damping=1e-6, **few), whitened=True)
        else:
            yield Plan("Newton-CG", run(newton_cg, **few), tolerance)
        yield Plan("L-BFGS", run(lbfgs, **allowed), tolerance)


def _lbfgs_from_samples(
    monitor: Monitor, objective: Objective, x: Array, stopping: Stopping
) -> Verdict:
    run = partial(pursue, partial(lbfgs, iterations=BEFORE_NEWTON), monitor.record)
    near = sampling.lbfgs_on_samples(monitor, objective, x, stopping)
    verdict = run(objective, near, stopping)
    if verdict.end is End.UNDEFINED and near is not x:
        return run(objective, x, stopping)
    return verdict


def is_no_higher(minimum: Verdict, other: Verdict) -> bool:
    """Tell whether another point is lower by no more than a minimum's own doubt."""
    doubt = DOUBT * minimum.unit if minimum.unit > 0 else 0.0
    return minimum.value <= other.value + doubt + noise_of(minimum.value, 0.0)


def minimise(
    objective: Objective,
    start: Array,
    monitor: Monitor,
    method: str,
    tolerance: float | None,
    record: list[Attempt],
) -> Verdict:
    """Return the first minimum that no failed attempt has beaten, else the lowest."""
    layout, model = objective.layout, objective.layout.model
    # These losses have a natural unit, and one that falls to 0 must not shrink it.
    unit = 1.0 if model.likelihood or model.classifies else None
    best, x, white = Verdict(start, inf, End.UNDEFINED), start, None
    for plan in _plans(objective, method, monitor):
        steps, rows = len(monitor.losses) + monitor.aside, objective.tally.rows
        if plan.whitened:
            white = white or objective.whitened(start, sparse_too=layout.one_port)
        try:
            verdict = plan.run(
                white if white and plan.whitened else objective,
                start if plan.afresh else x,
                Stopping(tolerance or plan.tolerance, unit),
            )
            if verdict.converged:
                monitor.end_at(verdict.x, verdict.value)
        except Interrupt as interrupt:
            verdict = interrupt.verdict
        steps = len(monitor.losses) + monitor.aside - steps
        passes = -(-(objective.tally.rows - rows) // objective.rows.count)
        record.append(
            Attempt(plan.name, steps, passes, verdict.value, verdict.end.value)
        )
        if verdict.end in (End.STOPPED, End.LIMIT):
            return verdict
        if verdict.converged and is_no_higher(verdict, best):
            return verdict
        # Separable classes stay so whatever is tried, as do counts that are all 0.
        separable = unit and (layout.one_port or layout.random) and verdict.gain < DOUBT
        if verdict.end is End.RUNAWAY and plan.final and separable:
            return verdict
        level = abs(verdict.value - best.value) <= noise_of(verdict.value, 0.0) < inf
        if level and plan.afresh and End.UNFINISHED not in (verdict.end, best.end):
            break  # Two ways have led to the same place.
        x = verdict.x if verdict.value < inf else x
        if best.end is End.UNFINISHED if level else verdict.value < best.value:
            best = verdict
    return certify(objective, best.x) if best.end is End.UNFINISHED else best
