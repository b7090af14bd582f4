"""Symmetric parameters, whose entries off the diagonal each stand twice in a fit.

Kernels read the mean of the two, so the solvers see their difference as a redundancy.
It is none to the user: a fit reports the mean, and judges it with one of the two held.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .certificate.certify import certify
from .certificate.verdict import Verdict
from .derivatives.objective import Objective
from .derivatives.region import Region, holding
from .layout import Layout
from .model import Array


def mirrors(layout: Layout[Any]) -> Array | None:
    """Return the place of each entry's mirror image; None if nothing is symmetric."""
    parameters = layout.model.parameters
    if not any(parameter.symmetric for parameter in parameters):
        return None
    places = zip(parameters, layout.split(np.arange(layout.size)), strict=True)
    return layout.join([at.T if p.symmetric else at for p, at in places]).astype(int)


def twins(layout: Layout[Any], entry: int) -> list[int]:
    """Return the places at which one entry stands."""
    mirror = mirrors(layout)
    return [entry] if mirror is None else sorted({entry, int(mirror[entry])})


def mirrored_limits(layout: Layout[Any], region: Region | None) -> Region | None:
    """Let what bounds or fixes an entry hold for its mirror image too."""
    if region is None or (mirror := mirrors(layout)) is None:
        return region
    low = np.maximum(region.low, region.low[mirror])
    high = np.minimum(region.high, region.high[mirror])
    if np.any(low > high):
        raise ValueError("the bounds or fixed values of a matrix must be symmetric too")
    return Region(low, high, region.l1)


def folded(objective: Objective, x: Array) -> Objective:
    """Hold the entries below the diagonal of each symmetric matrix."""
    if (mirror := mirrors(objective.layout)) is None:
        return objective
    below = mirror < np.arange(len(x))
    return replace(objective, region=holding(objective.region, below, x))


def symmetrised(objective: Objective, verdict: Verdict) -> Verdict:
    """Make each matrix symmetric, and keep only the redundancies that are real."""
    if (mirror := mirrors(objective.layout)) is None:
        return verdict
    x, involved = (verdict.x + verdict.x[mirror]) / 2, verdict.involved
    if verdict.converged and (again := certify(folded(objective, x), x)).converged:
        involved = again.involved
    involved = None if involved is None else involved | involved[mirror]
    return replace(verdict, x=x, involved=involved)


def unfolded(layout: Layout[Any], covariance: Array) -> Array:
    """Turn the covariance of a folded fit into that of the symmetric entries."""
    if (mirror := mirrors(layout)) is None:
        return covariance
    places = np.arange(layout.size)
    above, share = np.minimum(places, mirror), np.where(places == mirror, 1, 0.5)
    return np.asarray(covariance[np.ix_(above, above)] * np.outer(share, share))
