"""The part of the objective that has corners: bounds, fixed parameters and `l1`."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from ..data.values import given_bounds, given_values
from ..layout import Layout
from ..model import Array


@dataclass(frozen=True)
class Region:
    """Limits and `l1` weights by entry. A fixed entry has equal limits."""

    low: Array
    high: Array
    l1: Array

    def __getitem__(self, entries: Array) -> "Region":
        return Region(self.low[entries], self.high[entries], self.l1[entries])

    @property
    def fixed(self) -> Array:
        """Which entries cannot move."""
        return np.asarray(self.low == self.high)

    @property
    def cornered(self) -> Array:
        """Which entries have a limit or a kink."""
        return np.asarray((self.low > -inf) | (self.high < inf) | (self.l1 > 0))

    def clip(self, x: Array) -> Array:
        """Return the nearest point within the limits."""
        return np.asarray(np.minimum(np.maximum(x, self.low), self.high))

    def on_limit(self, x: Array) -> Array:
        """Return which entries lie on a limit."""
        return np.asarray((x <= self.low) | (x >= self.high))

    def steepest(self, x: Array, gradient: Array) -> tuple[Array, Array]:
        """Return the least subgradient, and which entries no corner holds back."""
        up = gradient + np.where(x < 0, -self.l1, self.l1)
        down = gradient + np.where(x > 0, self.l1, -self.l1)
        rises, falls = (up < 0) & (x < self.high), (down > 0) & (x > self.low)
        cornered = self.on_limit(x) | ((x == 0) & (self.l1 > 0))
        return np.where(rises, up, down * falls), rises | falls | ~cornered

    def face(self, x: Array, steepest: Array) -> tuple[Array, Array]:
        """Return the limits of the piece around x on which `l1` is linear."""
        side = np.where(x == 0, -steepest, x) * self.l1
        return (
            np.where(side > 0, np.maximum(self.low, 0), self.low),
            np.where(side < 0, np.minimum(self.high, 0), self.high),
        )


def region_of(
    layout: Layout[Any], bounds: object, fixed: Mapping[str, Any], l1: float
) -> Region | None:
    """Combine the spec's limits with the options. None if nothing has a corner."""
    declared = any(p.low > -inf or p.high < inf for p in layout.model.parameters)
    if not (declared or fixed or l1) and bounds is None:
        return None
    low, high = layout.spread("low") * 1.0, layout.spread("high") * 1.0
    if bounds is not None:
        least, most = given_bounds(layout, bounds)
        low, high = np.maximum(low, least), np.minimum(high, most)
        if (empty := ~((low <= high) & (low < inf) & (high > -inf))).any():
            raise ValueError(
                f"the bounds of {layout.labels(empty)[0]} leave it no value; give "
                "(low, high) in that order, and within the spec's own min and max"
            )
    if fixed:
        values, held = given_values(layout, fixed, "fixed")
        if (outside := held & ((values < low) | (values > high))).any():
            raise ValueError(f"{layout.labels(outside)[0]} is fixed outside its bounds")
        low[held] = high[held] = values[held]
    return Region(low, high, penalty_weights(layout, l1, "l1"))


def holding(region: Region | None, entries: Array, x: Array) -> Region:
    """Return a region in which some more entries are fixed at their values in x."""
    if region is None:
        region = Region(np.full(len(x), -inf), np.full(len(x), inf), np.zeros(len(x)))
    low, high = np.where(entries, x, region.low), np.where(entries, x, region.high)
    return Region(low, high, region.l1)


def penalty_weights(layout: Layout[Any], strength: float, name: str) -> Array:
    """Return a penalty's weight on each entry."""
    penalised = layout.spread("penalised")
    if strength and not penalised.any():
        raise ValueError(
            f"{name} applies to parameters that multiply features, and this model "
            "has none; write the penalty into the loss"
        )
    return np.asarray(penalised * float(strength))
