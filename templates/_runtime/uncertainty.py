"""Standard errors, or the reason why there are none."""

from dataclasses import replace
from math import inf, nan

import numpy as np

from .derivatives import tasks
from .derivatives.objective import Objective
from .derivatives.region import Region
from .model import Array
from .solvers.progress import Outcome
from .solvers.spectrum import Spectrum


def covariance_of(objective: Objective, outcome: Outcome) -> tuple[Array, str]:
    """Return the covariance of the estimates, NaN where there is none, and its kind."""
    x, model, rows = outcome.x, objective.layout.model, objective.rows
    region, covariance = objective.region, np.full((len(x), len(x)), nan)
    if not outcome.converged:
        return covariance, "none, since the fit is not at a minimum"
    if not outcome.smooth:
        return covariance, "none, since the loss has no curvature at its minimum"
    if region is not None and region.l1.any():
        return covariance, "none, since l1 both selects and shrinks the estimates"
    if region is not None:
        held = region.on_limit(x)
        low, high = np.where(held, x, -inf), np.where(held, x, inf)
        objective = replace(objective, region=Region(low, high, region.l1))
    objective = objective.whitened(x)
    squares = model.residuals is not None and not model.likelihood
    local = objective.taylor(x, exact=not squares)
    if local.value == inf:
        return covariance, "none, since the Hessian is not finite at the minimum"
    spectrum = Spectrum(objective, x, local)
    curved = ~spectrum.flat & ~spectrum.negative
    if not curved.any() and spectrum.free.any():
        return covariance, "none, since the loss has no curvature at its minimum"
    root = spectrum.directions(curved) / np.sqrt(spectrum.values[curved])[:, None]
    spare = rows.count - len(root)
    if model.likelihood:
        found = root.T @ root / rows.total
        kind, weights = "inverse Hessian of the summed loss", "counts of identical rows"
    elif spare <= 0:
        return covariance, "none, since there are no more rows than parameters"
    elif squares:
        found = root.T @ root * (2 * (local.value - objective.penalty(x)) / spare)
        kind, weights = "RSS/(n - p) times the inverse of J'J", "relative precisions"
    else:
        free = spectrum.free
        scores = objective.mean(tasks.scores, x)[:-1, :-1][free][:, free]
        axes = spectrum.vectors[:, curved] / np.sqrt(spectrum.values[curved])
        axes /= spectrum.size[:, None]
        found = root.T @ (axes.T @ scores @ axes) @ root / rows.total
        kind, weights = "sandwich estimate", "sampling weights"
    known = spectrum.free & ~spectrum.redundant()
    if outcome.involved is not None:
        known &= ~outcome.involved
    covariance[np.ix_(known, known)] = found[np.ix_(known, known)]
    if objective.l2 is not None:
        kind += ", with the curvature that l2 adds"
    return covariance, f"{kind}; weights are {weights}" if rows.weighted else kind
