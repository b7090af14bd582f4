"""The covariance of the estimates, or the reason why there is none.

It is always a sandwich: the variance of the gradient between two inverses of the
curvature. Squared errors and likelihoods say what that variance is; for any other loss
it is measured from the rows.
"""

from dataclasses import replace
from functools import partial
from math import inf, nan
from typing import Protocol

import numpy as np

from ..certificate.certify import smallest_sample
from ..derivatives.objective import Objective
from ..derivatives.rounding import EXACT_PIVOT, least_pivot
from ..model import Array
from ..options import Settings
from ..result import Uncertainty
from ..symmetry import folded, mirrors, unfolded
from . import by_row
from .dense import Dense
from .inverse import shifting_entries
from .levels import Levels, pattern_within_reach
from .sandwich import LARGEST_COVARIANCE, Bread, NoFigure, is_dispersed, is_squares
from .widening import needs_widening, widened

FEW = 200  # parameters, whose whole Hessian is inverted in milliseconds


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


def within_reach(objective: Objective) -> bool:
    """Tell whether a model is small enough for standard errors, or has structure."""
    small = objective.layout.size <= LARGEST_COVARIANCE
    return small or pattern_within_reach(objective) is not None


def covariance_of(
    objective: Objective, outcome: Minimum, settings: Settings
) -> Uncertainty:
    """Return the uncertainty of a fit. Call it with NumPy's warnings off."""
    size = len(outcome.x)
    try:
        found = _uncertainty(folded(objective, outcome.x), outcome, settings)
        if mirrors(objective.layout) is None:
            return found
        if found.covariance is None:
            raise NoFigure("a symmetric matrix needs the whole covariance")
        whole = unfolded(objective.layout, found.covariance)
        return replace(found, variances=whole.diagonal(), covariance=whole, root=None)
    except NoFigure as reason:
        nothing = np.broadcast_to(nan, (size, size))
        matrix = nothing if size <= LARGEST_COVARIANCE else None
        return Uncertainty(nothing[0], matrix, f"none, since {reason}")


def _uncertainty(
    objective: Objective, outcome: Minimum, settings: Settings
) -> Uncertainty:
    x, model, rows = outcome.x, objective.layout.model, objective.rows
    free, known = _free_and_known(objective, outcome)
    bread = _bread(objective, outcome, free, known, settings.cluster is not None)
    if free.any() and not bread.rank:
        raise NoFigure("the loss has no curvature at its minimum")
    known &= ~bread.redundant

    count = rows.count
    if is_squares(model):
        count -= rows.reduce(partial(by_row.idle, objective.at(x)))
    stated = is_squares(model) or model.likelihood or is_dispersed(model)
    measured = settings.stderr == "robust" or settings.cluster is not None or not stated
    exact = not measured and (model.likelihood or settings.sigma is not None)
    spare = count - bread.rank
    if spare <= 0 and not exact:
        raise NoFigure("there are no more rows than parameters")
    df, scale = inf if exact or model.likelihood else spare, nan
    if settings.cluster is not None:
        # The clusters say nothing about these, and lose nothing to them, as in fixest.
        nested = by_row.nested_entries(objective, settings.cluster) & free
        known = known & ~nested
        spare = min(spare + max(int(nested.sum()) - 1, 0), count - 1)
        spread, clusters = bread.clustered(settings.cluster, known)
        if clusters < 2:
            raise NoFigure("there is only one cluster")
        df, factor = clusters - 1, clusters / (clusters - 1) * (count - 1) / spare
        kind = f"sandwich estimate over {clusters:,} clusters"
    elif measured:
        spread, factor, kind = bread.measured(), 1.0, "sandwich estimate"
    else:
        bare = replace(objective, l2=None)
        at = x if objective.l2 is None else _without_bias(bare, x, bread)
        scale, kind = _scale(bare, at, spare, settings)
        spread, factor = bread.stated(at), scale
    df = min(df, bread.df)
    variances, matrix = np.where(known, spread.variances, nan), spread.matrix
    variances *= factor / rows.total
    if matrix is not None:
        matrix *= factor / rows.total
        matrix[~known] = matrix[:, ~known] = nan
    if objective.l2 is not None:
        kind += ", as l2 shrinks it; its bias is not included"
    if rows.weighted and settings.sigma is None:
        plain = "counts of identical rows" if exact else "relative precisions"
        kind += f"; weights are {'sampling weights' if measured else plain}"
    root = None if spread.root is None else spread.root * np.sqrt(factor / rows.total)
    return Uncertainty(variances, matrix, kind, bread.rank, count, df, scale, root)


def _free_and_known(objective: Objective, outcome: Minimum) -> tuple[Array, Array]:
    """Return the entries that no limit holds, and those that may have an error."""
    x, region = outcome.x, objective.region
    if not outcome.converged:
        raise NoFigure("the fit is not at a minimum")
    if region is not None and region.l1.any():
        raise NoFigure("l1 both selects and shrinks the estimates")
    if not outcome.smooth and by_row.kinks_in_penalty(objective, x):
        raise NoFigure("a kink in the penalty both selects and shrinks the estimates")
    free = np.ones(len(x), bool) if region is None else ~region.on_limit(x)
    known = free & ~shifting_entries(objective, x, free)
    if outcome.involved is not None:
        known &= ~outcome.involved
    if free.any() and not known.any():
        raise NoFigure("the data determine no parameter by itself")
    return free, known


def _bread(
    objective: Objective, outcome: Minimum, free: Array, known: Array, clusters: bool
) -> Bread:
    """Invert the Hessian by its structure where that pays and serves, or else whole."""
    x, squares = outcome.x, is_squares(objective.layout.model)
    large = len(x) > LARGEST_COVARIANCE
    wanted = large or (len(x) > FEW and not clusters)
    pattern = pattern_within_reach(objective) if wanted else None
    if pattern and (squares or not needs_widening(objective, x, outcome.smooth)):
        return Levels(objective, x, free, pattern)
    if large:
        raise NoFigure(f"this loss allows at most {LARGEST_COVARIANCE} parameters")
    sample = objective.sample(smallest_sample(objective))
    if least_pivot(sample.taylor(x, exact=False).hessian) < EXACT_PIVOT:
        objective = objective.whitened(x)
    wide = None if squares else widened(replace(objective, l2=None), x, outcome.smooth)
    bent = not (squares or objective.layout.one_port or known[free].all())
    return Dense(objective, x, free, wide, bent)


def _without_bias(bare: Objective, x: Array, bread: Bread) -> Array:
    """Undo the shrinking by a Newton step, so that its bias is not taken for noise."""
    moved = x + bread.unpenalised_step()
    moved = moved if bare.region is None else bare.region.clip(moved)
    gain = bare.value(x) - bare.value(moved)
    # Chance alone lets a likelihood gain a half for each parameter.
    chance = 2 * bread.rank / bare.rows.total if bare.layout.model.likelihood else 0.0
    return moved if gain > chance else x


def _scale(
    objective: Objective, x: Array, spare: int, settings: Settings
) -> tuple[float, str]:
    """Return `Uncertainty.scale` and its kind, for a loss that sets it."""
    model, rows = objective.layout.model, objective.rows
    if model.likelihood and not is_dispersed(model):
        return 1.0, "inverse Hessian of the summed loss"
    if is_dispersed(model):
        pearson = rows.reduce(partial(by_row.pearson, objective.at(x)))
        return pearson / spare, "Pearson's dispersion over the expected information"
    if settings.sigma is not None:
        return 2 * model.residual_scale, "the inverse of J'J, with sigma as given"
    summed = objective.value(x) * rows.total
    return 2 * summed / spare, "RSS/(n - p) times the inverse of J'J"
