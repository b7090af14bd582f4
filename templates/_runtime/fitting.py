"""`fit`: from the options to a start, a solver and a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np

from . import messages
from .certificate.certify import certify
from .certificate.verdict import End, Verdict
from .data.columns import SHORT_DOT
from .data.inputs import Problem, read
from .data.threads import one_blas_thread
from .derivatives.objective import Objective
from .derivatives.region import holding, penalty_weights, region_of
from .layout import by_name
from .model import Array, Model, P
from .options import DESCENTS, Progress, Settings, settings_of
from .result import Attempt, Fit, FitError, History
from .solvers.attempts import choose
from .solvers.monitor import Monitor
from .solvers.run import Run
from .starts.start import Start
from .symmetry import mirrored_limits, symmetrised
from .uncertainty import LARGEST_COVARIANCE, observed, recorded, within_reach


def fit(
    model: Model[P],
    data: Sequence[Any],
    constants: Sequence[Any],
    options: Mapping[str, Any],
) -> Fit[P]:
    """Fit a model to data in this process."""
    settings = settings_of(model.defaults, options)
    data = observed(model, data, settings)
    known = known_values(model, settings)
    lazily = settings.method not in DESCENTS and settings.fixed is None
    problem = read(model, data, constants, settings.sample_weight, known, lazily=lazily)
    if (
        max(problem.rows.count, problem.layout.size**2) * problem.layout.size
        < SHORT_DOT
    ):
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
    starts = {p.name: p.start for p in model.parameters} | dict(start)
    values = {name: starts.get(name) for name in by_name(model, names, "fixed")}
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
    region = region_of(layout, settings.bounds, fixed, settings.l1)
    objective = Objective(
        layout,
        problem.rows,
        problem.constants,
        mirrored_limits(layout, region),
        penalty_weights(layout, settings.l2, "l2") if settings.l2 else None,
    )
    method = choose(objective) if settings.method == "auto" else settings.method
    if settings.stderr and not within_reach(objective):
        raise ValueError(
            f"stderr=True needs the Hessian, which is formed for at most "
            f"{LARGEST_COVARIANCE} parameters beside the levels of one label; this "
            f"model has {layout.size}"
        )

    def watch(iteration: int, x: Array, loss: float) -> bool:
        assert settings.callback is not None
        answer = settings.callback(Progress(iteration, loss, layout.params(x)))
        return isinstance(answer, bool | np.bool) and bool(answer)

    limit = None if method in DESCENTS else settings.max_iterations
    monitor = Monitor(objective, limit, watch if settings.callback else None)
    start = Start(objective, known, settings.seed, refine=method not in DESCENTS)
    run = Run(objective, monitor, method, settings)
    verdict = symmetrised(objective, run.from_best_of(start))
    if verdict.end is End.UNDEFINED:
        raise FitError(messages.undefined(objective, verdict))
    result = _result(problem, run, start, verdict)
    excused = verdict.end is End.EPOCHS and settings.tolerance is None
    if not (verdict.converged or excused or verdict.end is End.STOPPED):
        raise FitError(result.message, result)
    return result


def _result(problem: Problem[P], run: Run, start: Start, verdict: Verdict) -> Fit[P]:
    layout, x, objective, monitor = (
        problem.layout,
        verdict.x,
        run.objective,
        run.monitor,
    )
    more = recorded(*_without_runaways(objective, verdict, run.settings), run.settings)
    if (region := objective.region) is not None:
        more["at_bounds"] = layout.labels(region.on_limit(x) & ~region.fixed)
        more["_fixed"] = layout.labels(region.fixed)
    if verdict.converged and verdict.involved is not None:
        more["redundant"] = layout.labels(verdict.involved)
    rivals = start.rivals if verdict.converged else []
    passes = start.passes - (-objective.tally.rows // objective.rows.count)
    attempts = tuple(run.attempts)
    if start.passes:
        search = Attempt("search", start.iterations, start.passes, nan, "a start")
        attempts = (search, *attempts)
    constants = zip(layout.model.constants.items(), problem.constants, strict=True)
    return Fit(
        layout,
        params=layout.params(x),
        loss=verdict.value - objective.penalty(x),
        objective=verdict.value,
        converged=verdict.converged,
        message=messages.describe(run, verdict, start.iterations, passes, rivals),
        method=run.method,
        iterations=len(monitor.losses),
        rows=problem.rows.count,
        history=History(
            layout, problem.classes, run.start, monitor.losses, monitor.points
        ),
        constants={
            name: int(v) if isinstance(default, int) and v == int(v) else float(v)
            for (name, default), v in constants
        },
        classes=problem.classes,
        learning_rate=run.rate,
        attempts=attempts,
        passes=passes,
        rivals=tuple(map(layout.params, rivals)),
        **more,
    )


def _without_runaways(
    objective: Objective, verdict: Verdict, settings: Settings
) -> tuple[Objective, Verdict]:
    """Count the entries that run off as redundant, if the rest are at a minimum.

    They stay free, since their differences may be finite and uncertain.
    """
    lost = verdict.end in (End.RUNAWAY, End.PLATEAU)
    if not (settings.stderr and lost and verdict.involved is not None):
        return objective, verdict
    held = replace(
        objective, region=holding(objective.region, verdict.involved, verdict.x)
    )
    rest = verdict if verdict.involved.all() else certify(held, verdict.x)
    if not rest.converged:
        return objective, verdict
    flat = False if rest.involved is None else rest.involved
    return objective, replace(rest, involved=verdict.involved | flat)
