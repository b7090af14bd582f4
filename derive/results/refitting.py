"""Fit the same rows again, from a given point."""

from math import inf
from typing import NamedTuple

import numpy as np

from derive.results.evidence import Array, Evidence, flat
from derive.runtime import runtime


class Refit(NamedTuple):
    """Where a fit ended. Unless it converged, the loss may fall further."""

    x: Array
    objective: float
    converged: bool


def refit(evidence: Evidence, start: Array, held: int | None = None) -> Refit | None:
    """Minimise from `start`, with one entry `held`. None if the loss is undefined."""
    problem, objective = evidence.problem, evidence.objective
    layout, region = problem.layout, objective.region
    low = region.low.copy() if region else np.full(len(start), -inf)
    high = region.high.copy() if region else np.full(len(start), inf)
    if held is not None:
        twins, start = runtime.twins(layout, held), start.copy()
        low[twins] = high[twins] = start[twins] = start[held]
    pairs = zip(layout.split(low), layout.split(high), strict=True)
    known = dict(zip(layout.names, layout.split(start), strict=True))
    options = {
        "start": known,
        "bounds": dict(zip(layout.names, pairs, strict=True)),
        "l1": float(region.l1.max()) if region else None,
        "l2": None if objective.l2 is None else float(objective.l2.max()),
    }
    try:
        fit = runtime.fit_problem(problem, runtime.settings_of({}, options), known)
    except runtime.FitError as error:
        if error.fit is None:
            return None
        fit = error.fit
    return Refit(flat(fit.params), fit.objective, fit.converged)
