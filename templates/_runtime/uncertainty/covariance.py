"""The covariance of the estimates, or the reason why there is none.

It is always a sandwich: the variance of the gradient between two inverses of the
curvature. Squared errors and likelihoods say what that variance is; for any other loss
it is measured from the rows.
"""

from dataclasses import replace
from functools import partial
from math import inf, nan
from typing import Any, Protocol

import numpy as np

from ..derivatives import tasks
from ..derivatives.objective import Objective
from ..model import Array
from ..options import Settings
from ..result import Uncertainty
from . import by_row
from .inverse import Inverse, inverse_of, shifting_entries
from .widening import widened

DISPERSED = ("gamma", "tweedie")  # families whose variance has a factor to estimate


class Minimum(Protocol):
    """What is needed of a solver's outcome."""

    @property
    def x(self) -> Array: ...
    @property
    def converged(self) -> bool: ...
    @property
    def involved(self) -> Array | None: ...
    @property
    def smooth(self) -> bool: ...


class _NoFigure(Exception):
    """Gives the reason for no standard errors."""


def covariance_of(
    objective: Objective, outcome: Minimum, settings: Settings
) -> Uncertainty:
    """Return the uncertainty of a fit. Call it with NumPy's warnings off."""
    size = len(outcome.x)
    try:
        return _uncertainty(objective, outcome, settings)
    except _NoFigure as reason:
        nothing = np.broadcast_to(nan, (size, size))
        return Uncertainty(nothing, f"none, since {reason}")


def _uncertainty(
    objective: Objective, outcome: Minimum, settings: Settings
) -> Uncertainty:
    x, model, rows = outcome.x, objective.layout.model, objective.rows
    free, known = _free_and_known(objective, outcome)
    squares = model.residuals is not None and not model.likelihood
    stated = squares or model.likelihood or model.family in DISPERSED
    objective = objective.whitened(x)
    bare = replace(objective, l2=None)
    local = None if squares else widened(bare, x, outcome.smooth)
    if local is None:
        local = _curvature(bare, x, squares)
    if not np.isfinite(local).all():
        raise _NoFigure("the Hessian is not finite at the minimum")
    curvature = local[:-1, :-1]
    bent = not (squares or objective.layout.one_port or known[free].all())
    inverse = inverse_of(objective, curvature + _ridge(objective), free, bent)
    if free.any() and not inverse.rank:
        raise _NoFigure("the loss has no curvature at its minimum")

    count = rows.count
    if squares:
        count -= rows.reduce(partial(by_row.idle, objective.at(x)))
    measured = settings.stderr == "robust" or settings.cluster is not None or not stated
    exact = not measured and (model.likelihood or settings.sigma is not None)
    spare = count - inverse.rank
    if spare <= 0 and not exact:
        raise _NoFigure("there are no more rows than parameters")
    df, scale = inf if exact or model.likelihood else spare, nan
    if settings.cluster is not None:
        middle, df, kind = _clustered(objective, x, settings.cluster, count, spare)
    elif measured:
        middle, kind = _scores(objective, x), "sandwich estimate"
    else:
        at = x
        if objective.l2 is not None:
            at = _without_bias(bare, x, local, inverse_of(bare, curvature, free, bent))
        middle = curvature if at is x else _curvature(bare, at, squares)[:-1, :-1]
        scale, kind = _scale(bare, at, spare, settings)
        middle = middle * scale
    found = inverse.around(middle) if measured or objective.l2 is not None else None
    found = (inverse.matrix * scale if found is None else found) / rows.total
    known &= ~inverse.redundant
    found[~known] = found[:, ~known] = nan
    if objective.l2 is not None:
        kind += ", as l2 shrinks it; its bias is not included"
    if rows.weighted and settings.sigma is None:
        plain = "counts of identical rows" if exact else "relative precisions"
        kind += f"; weights are {'sampling weights' if measured else plain}"
    return Uncertainty(found, kind, inverse.rank, count, df, scale)


def _free_and_known(objective: Objective, outcome: Minimum) -> tuple[Array, Array]:
    """Return the entries that no limit holds, and those that may have an error."""
    x, region = outcome.x, objective.region
    if not outcome.converged:
        raise _NoFigure("the fit is not at a minimum")
    if region is not None and region.l1.any():
        raise _NoFigure("l1 both selects and shrinks the estimates")
    if not outcome.smooth and by_row.kinks_in_penalty(objective, x):
        raise _NoFigure("a kink in the penalty both selects and shrinks the estimates")
    free = np.ones(len(x), bool) if region is None else ~region.on_limit(x)
    known = free & ~shifting_entries(objective, x, free)
    if outcome.involved is not None:
        known &= ~outcome.involved
    if free.any() and not known.any():
        raise _NoFigure("the data determine no parameter by itself")
    return free, known


def _curvature(objective: Objective, x: Array, squares: bool) -> Array:
    """Return the mean loss's curvature, bordered by its gradient.

    Where a scale is estimated it is the expected curvature, as in R's nls and glm.
    """
    model = objective.layout.model
    if squares:
        local = objective.taylor(x, exact=False)
        packed = np.zeros((len(x) + 1, len(x) + 1))
        packed[:-1, :-1], packed[-1, :-1] = local.hessian, local.gradient
        return packed
    packed = objective.mean(tasks.second_order, x)
    if model.family in DISPERSED:
        expected = objective.mean(partial(by_row.second_order_at, 0.0), x)
        packed[:-1, :-1] = expected[:-1, :-1]
    return packed


def _ridge(objective: Objective) -> Any:
    """Return the curvature that `l2` adds, in the basis."""
    if objective.l2 is None:
        return 0.0
    if objective.basis is None:
        return np.diag(objective.l2)
    return objective.basis.matrix.T * objective.l2 @ objective.basis.matrix


def _without_bias(bare: Objective, x: Array, local: Array, inverse: Inverse) -> Array:
    """Undo the shrinking by a Newton step, so that its bias is not taken for noise."""
    gradient, model = local[-1, :-1], bare.layout.model
    step = -inverse.root.T @ (inverse.axes.T @ gradient)
    moved = x + step if bare.region is None else bare.region.clip(x + step)
    gain = bare.value(x) - bare.value(moved)
    # Chance alone lets a likelihood gain a half for each parameter.
    chance = 2 * inverse.rank / bare.rows.total if model.likelihood else 0.0
    return moved if gain > chance else x


def _scale(
    objective: Objective, x: Array, spare: int, settings: Settings
) -> tuple[float, str]:
    """Return `Uncertainty.scale` and its kind, for a loss that sets it."""
    model, rows = objective.layout.model, objective.rows
    if model.likelihood and model.family not in DISPERSED:
        return 1.0, "inverse Hessian of the summed loss"
    if model.family in DISPERSED:
        pearson = rows.reduce(partial(by_row.pearson, objective.at(x)))
        return pearson / spare, "Pearson's dispersion over the expected information"
    if settings.sigma is not None:
        return 2 * model.residual_scale, "the inverse of J'J, with sigma as given"
    summed = objective.value(x) * rows.total
    return 2 * summed / spare, "RSS/(n - p) times the inverse of J'J"


def _scores(objective: Objective, x: Array) -> Array:
    """Return the variance of the rows' gradients (White, 1980)."""
    middle = objective.mean(tasks.scores, x)[:-1, :-1]
    if objective.l2 is None:
        return middle
    # Under a penalty the rows' gradients do not average to zero.
    mean = objective.mean(tasks.second_order, x)[-1, :-1]
    rows = objective.rows
    return middle - np.outer(mean, mean) * (rows.total / rows.count)


def _clustered(
    objective: Objective, x: Array, codes: Array, count: int, spare: int
) -> tuple[Array, float, str]:
    """Return the variance of the clusters' gradients (Liang and Zeger, 1986)."""
    sums = by_row.cluster_gradients(objective, x, codes)
    clusters = len(sums)
    if clusters < 2:
        raise _NoFigure("there is only one cluster")
    sums -= sums.mean(axis=0)
    factor = clusters / (clusters - 1) * (count - 1) / spare / objective.rows.total
    kind = f"sandwich estimate over {clusters:,} clusters"
    return sums.T @ sums * factor, clusters - 1, kind
