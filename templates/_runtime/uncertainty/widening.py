"""Curvature that sits in too few rows to be measured where it is.

A quantile's loss curves only on its kink, and Huber's only within delta of it, which
may be a thousandth of the noise. What moves the estimates is that curvature's
expectation, so it is spread over the nearest rows: a kernel estimate, as in Powell
(1991), whose width is the distance to a given number of rows.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.objective import Objective
from ..derivatives.tasks import Point
from ..model import Array
from . import by_row

SURVEYED = 20_000  # rows from which a width is taken
RESPONSE = 0.25  # a slope that changes less as its residual halves has levelled off
NARROWEST = 1e-14  # share of the residuals, below which they are lost in rounding


class Widened(NamedTuple):
    """The mean of `tasks.second_order`, and the number of rows that carry it."""

    local: Array
    rows: float

    @property
    def df(self) -> float:
        """A count of k varies by 1/√k, as does a scale with k/2 degrees of freedom."""
        return max(round(self.rows / 2), 1)


def needs_widening(objective: Objective, x: Array, smooth: bool) -> bool:
    """Tell whether too few rows carry the loss's curvature."""
    return (
        not smooth
        or _wanted_if_levelled(objective, objective.sample(SURVEYED), x) is not None
    )


def widened(objective: Objective, x: Array, smooth: bool) -> Widened | None:
    """Spread the curvature over more rows, if it must be."""
    model, survey = objective.layout.model, objective.sample(SURVEYED)
    wanted = _wanted_if_levelled(objective, survey, x)
    if model.rounded is not None and (not smooth or wanted is not None):
        return _rounded(objective, survey, x)
    if wanted is None:
        return None
    # Shrinking the residuals widens the loss's own curvature by the same factor.
    share = 1.0
    while (found := _responding(survey, x, share)) < wanted and share > NARROWEST:
        share *= min(max(found / wanted, 0.1), 0.9)
    if share <= NARROWEST:
        return None
    local = share * objective.mean(partial(by_row.second_order_at, share), x)
    return Widened(local, found * objective.rows.count)


def _near_share(objective: Objective, distances: Array) -> float:
    """Return the share of the rows to spread over, given their signed distances.

    The count is within a few percent of Hall and Sheather's (1988) at any quantile.
    Each parameter also holds one row at distance zero.
    """
    rows, below = objective.rows.count, np.mean(distances < 0)
    rarer = max(min(below, 1 - below) * rows, 1)
    return float(min((2 * (2 * rarer) ** (2 / 3) + objective.layout.size) / rows, 0.5))


def _wanted_if_levelled(
    objective: Objective, survey: Objective, x: Array
) -> float | None:
    """Return the share of rows whose slopes should respond, if too few do."""
    point, model = objective.at(x), objective.layout.model
    if model.likelihood or not by_row.has_quantity(model):
        return None

    def residuals(block: Block) -> list[Array]:
        y, yhat = block.data[-1], by_row.predicted(point, block)
        return [np.ravel(y - yhat)] if np.shape(yhat)[:-1] == y.shape[:-1] else []

    if not (found := survey.rows.reduce(residuals)):
        return None
    wanted = _near_share(objective, np.concatenate(found))
    return wanted if _responding(survey, x, 1.0) < wanted else None


def _responding(survey: Objective, x: Array, share: float) -> float:
    """Return the share of the rows whose slopes follow their `shrunk` residuals."""
    count, active = survey.rows.reduce(partial(_responses, share, survey.at(x)))
    return float(count / active) if active else 1.0


def _responses(share: float, point: Point, block: Block) -> Array:
    whole, half = (
        np.vstack(by_row.slopes(point, by_row.shrunk(each, point, block)))
        for each in (share, share / 2)
    )
    follows = np.abs(whole - half) > RESPONSE * np.abs(whole)
    return np.array([follows.any(axis=0).sum(), (follows | (whole != 0)).any(0).sum()])


def _rounded(objective: Objective, survey: Objective, x: Array) -> Widened:
    """Round each kink off, over the distance within which enough rows lie."""
    point, widths, shares = objective.at(x), [], []
    blocks = survey.rows.reduce(lambda block: [point.run("kinks", block)])
    for parts in zip(*blocks, strict=True):
        distances = np.concatenate([np.ravel(part) for part in parts])
        sizes = np.abs(distances)
        sizes = sizes[np.isfinite(sizes)]
        shares.append(_near_share(objective, distances))
        widths.append(np.quantile(sizes, shares[-1]))
    narrow, wide = (
        replace(objective, widths=tuple(factor * width for width in widths)).mean(
            tasks.second_order, x
        )
        for factor in (1, 2)
    )
    # A rounded kink has heavy tails. They cancel in this sum, which stays positive.
    return Widened((4 * narrow - wide) / 3, max(shares) * objective.rows.count)
