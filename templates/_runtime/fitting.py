"""`fit`: from the options to a start, a solver and a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import messages
from .data.columns import SHORT_DOT
from .data.inputs import Problem, read
from .data.threads import one_blas_thread
from .derivatives.objective import Objective
from .derivatives.region import penalty_weights, region_of
from .layout import by_name
from .model import Array, Model, P
from .options import DESCENTS, Progress, Settings, settings_of
from .result import Fit, FitError, History
from .solvers.descent import descend
from .solvers.probe import underflows
from .solvers.progress import End, Interrupt, Monitor, Outcome
from .solvers.strategy import MOST_FOR_NEWTON, choose, minimise
from .starts.start import Start
from .uncertainty import covariance_of


def fit(
    model: Model[P],
    data: Sequence[Any],
    constants: Sequence[Any],
    options: Mapping[str, Any],
) -> Fit[P]:
    """Fit a model to data in this process."""
    settings = settings_of(model.defaults, options)
    known = known_values(model, settings)
    lazily = settings.method not in DESCENTS and settings.fixed is None
    problem = read(model, data, constants, settings.sample_weight, known, lazily=lazily)
    if problem.rows.count * problem.layout.size < SHORT_DOT:
        return fit_problem(problem, settings, known)  # too small to wake any thread
    with one_blas_thread():
        return fit_problem(problem, settings, known)


def known_values(model: Model[Any], settings: Settings) -> dict[str, Any]:
    """Return the values that `start` and `fixed` give, by identifier."""
    start = {} if settings.start is None else by_name(model, settings.start, "start")
    if settings.fixed is None:
        return start
    return start | _fixed(model, settings.fixed, start)


def _fixed(model: Model[Any], fixed: Any, start: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fixed values. A bare name is fixed at its start."""
    if not isinstance(fixed, str | list | tuple | set):
        return by_name(model, fixed, "fixed")
    names = dict.fromkeys([fixed] if isinstance(fixed, str) else fixed)
    starts = {p.name: start.get(p.name, p.start) for p in model.parameters}
    values = {name: starts[name] for name in by_name(model, names, "fixed")}
    for name, value in values.items():
        if value is None:
            raise ValueError(
                f"{name} is fixed without a value; write fixed={{{name!r}: 1.0}}"
            )
    return values


@np.errstate(all="ignore")
def fit_problem(
    problem: Problem[P], settings: Settings, known: Mapping[str, Any]
) -> Fit[P]:
    """Fit a problem that was read with its `known_values`, wherever its rows are."""
    layout, model = problem.layout, problem.layout.model
    fixed = {} if settings.fixed is None else _fixed(model, settings.fixed, known)
    objective = Objective(
        layout,
        problem.rows,
        problem.constants,
        region_of(layout, settings.bounds, fixed, settings.l1),
        penalty_weights(layout, settings.l2, "l2") if settings.l2 else None,
    )
    method = choose(objective) if settings.method == "auto" else settings.method
    if layout.size > MOST_FOR_NEWTON and (method == "newton" or settings.stderr):
        raise ValueError(
            f"method='newton' and stderr=True need the Hessian, which is formed for at "
            f"most {MOST_FOR_NEWTON} parameters; this model has {layout.size}"
        )

    def watch(iteration: int, x: Array, loss: float) -> bool:
        assert settings.callback is not None
        progress = Progress(iteration, loss, layout.params(x, problem.classes))
        answer = settings.callback(progress)
        return isinstance(answer, bool | np.bool) and bool(answer)

    monitor = Monitor(
        layout.size,
        None if method in DESCENTS else settings.max_iterations,
        watch if settings.callback else None,
        objective.penalty if settings.l1 or settings.l2 else None,
        0.0 if method in DESCENTS else _floor(objective),
    )
    start = Start(objective, known, settings.seed, refine=method not in DESCENTS)
    outcome = _solve(objective, start.x, monitor, method, settings)
    if not outcome.converged and start.reconsider(outcome):
        other = _solve(objective, start.x, monitor, method, settings)
        outcome = other if other.converged or other.value < outcome.value else outcome
    if outcome.end is End.UNDEFINED:
        raise FitError(messages.undefined(objective, outcome))
    result = _result(problem, objective, start.x, outcome, monitor, method, settings)
    excused = outcome.end is End.EPOCHS and settings.tolerance is None
    if not (outcome.converged or excused or outcome.end is End.STOPPED):
        raise FitError(result.message, result)
    return result


def _floor(objective: Objective) -> float:
    """Return the loss below which a classifier has separated its classes.

    No probability reaches 1, so unless something holds the parameters back, there is
    then no minimum. This spares following the loss down to where it underflows.
    """
    model = objective.layout.model
    held = objective.region is not None or objective.l2 is not None
    if held or model.residuals is not None or not model.classifies:
        return 0.0
    return 1e-12 if model.likelihood else 1e-100 * objective.layout.random


def _solve(
    objective: Objective, x: Array, monitor: Monitor, method: str, settings: Settings
) -> Outcome:
    try:
        if method in DESCENTS:
            outcome = descend(objective, x, monitor, settings)
        else:
            outcome = minimise(objective, x, monitor, method, settings.tolerance)
    except Interrupt as interrupt:
        return interrupt.outcome
    doubtful = outcome.end in (End.MINIMUM, End.STALLED, End.LIMIT)
    if doubtful and abs(outcome.value) < 1e-9 and underflows(objective, outcome.x):
        outcome.end = End.EPOCHS if method in DESCENTS else End.RUNAWAY
        outcome.involved = outcome.x != 0
    return outcome


def _result(
    problem: Problem[P],
    objective: Objective,
    start: Array,
    outcome: Outcome,
    monitor: Monitor,
    method: str,
    settings: Settings,
) -> Fit[P]:
    layout, x, region = problem.layout, outcome.x, objective.region
    more: dict[str, Any] = {}
    if region is not None:
        more["at_bounds"] = layout.labels(region.on_limit(x) & ~region.fixed)
        more["_fixed"] = layout.labels(region.fixed)
    if outcome.converged and outcome.involved is not None:
        more["redundant"] = layout.labels(outcome.involved)
    if settings.stderr:
        covariance, more["stderr_kind"] = covariance_of(objective, outcome)
        more["covariance"] = covariance
        more["stderr"] = layout.params(np.sqrt(covariance.diagonal()))
    constants = zip(layout.model.constants.items(), problem.constants, strict=True)
    return Fit(
        layout,
        params=layout.params(x, problem.classes),
        loss=outcome.value - objective.penalty(x),
        objective=outcome.value,
        converged=outcome.converged,
        message=messages.describe(objective, outcome, method, monitor.losses),
        method=method,
        iterations=len(monitor.losses),
        rows=problem.rows.count,
        history=History(layout, problem.classes, start, monitor.losses, monitor.points),
        constants={
            name: int(v) if isinstance(default, int) and v == int(v) else float(v)
            for (name, default), v in constants
        },
        classes=problem.classes,
        learning_rate=outcome.rate
        if outcome.end is not End.DIVERGED
        else settings.learning_rate,
        _headings=problem.headings or {},
        **more,
    )
