"""Starts that need no search: the user's, the spec's, and a network's weights."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..data.values import given_values
from ..derivatives.basis import column_moments
from ..derivatives.objective import SURVEYED, Objective
from ..derivatives.region import Region
from ..layout import Layout
from ..model import Array


def given_start(
    layout: Layout[Any], region: Region | None, given: Mapping[str, Any]
) -> tuple[Array, Array]:
    """Return the user's or the spec's start, and which entries neither has set."""
    chosen, is_chosen = given_values(layout, given, "start")
    if region is None and is_chosen.all():
        return chosen, ~is_chosen
    x, unset = chosen, ~is_chosen
    if layout.starts:
        declared, is_set = given_values(layout, layout.starts, "start")
        x, unset = np.where(is_chosen, chosen, declared), unset & ~is_set
    for parameter, where in zip(layout.model.parameters, layout.slices, strict=True):
        if parameter.identity:
            identity = np.eye(layout.shape(parameter.shape)[0]).ravel()
            x[where], unset[where] = np.where(unset[where], identity, x[where]), False
    if region is None:
        return x, unset
    for entry in np.flatnonzero(is_chosen & (x != region.clip(x)))[:1].tolist():
        raise ValueError(
            f"start: {layout.label(entry)} is {x[entry]:g}, outside its bounds "
            f"({region.low[entry]:g}, {region.high[entry]:g})"
        )
    unset &= ~region.fixed
    return np.where(unset, inside(layout, region, x), region.clip(x)), unset


def inside(layout: Layout[Any], region: Region | None, x: Array) -> Array:
    """Return x with each entry that is not strictly within its bounds moved there."""
    if region is None:
        return x
    low, high = region.low, region.high
    above = np.where(high < np.inf, (low + high) / 2, low + np.maximum(np.abs(low), 1))
    inner = np.where(low > -np.inf, above, high - np.maximum(np.abs(high), 1))
    # Zero is the natural start for a feature's weight, even on a bound.
    weight = layout.spread("penalised") & (x >= low) & (x <= high)
    return np.where(weight | ((x > low) & (x < high)), x, inner)


def random_layers(objective: Objective, x: Array, unset: Array, seed: int) -> Array:
    """Draw a network's weights so that each unit's input is centred and of size 1."""
    layout, table = objective.layout, objective.rows.sample(SURVEYED)
    point, drawn = objective.at(x), unset & layout.spread("random")
    fan_in = [shape[-1] if shape else 1 for shape in layout.shapes]
    noise = np.random.default_rng(seed).normal(size=len(x))
    noise /= np.sqrt(np.repeat(fan_in, layout.counts))
    x = np.where(drawn, noise, x)
    for port, places in enumerate(layout.ports):
        mean, square = table.reduce(partial(column_moments, point, port)) / table.total
        varies = square - mean**2 > 1e-12 * square
        spread = np.sqrt(np.where(varies, square - mean**2, square))
        x[places] /= np.where(drawn[places] & (spread > 0), spread, 1.0)
        intercepts = np.flatnonzero(~varies & (mean != 0) & unset[places].all(axis=0))
        if intercepts.size:
            last = intercepts[-1]
            x[places[:, last]] -= x[places] @ (mean * varies) / mean[last]
    return np.where(unset, inside(layout, objective.region, x), x)
