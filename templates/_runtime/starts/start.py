"""Where a fit sets out from: what was given, and the data's suggestion for the rest."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..data.values import given_values
from ..derivatives.basis import column_moments
from ..derivatives.objective import SURVEYED, Objective
from ..model import Array
from ..solvers.progress import End, Outcome
from .search import inside, search


class Start:
    """The start `x`. With `refine`, a search tries its best candidates out first."""

    def __init__(
        self, objective: Objective, given: Mapping[str, Any], seed: int, refine: bool
    ) -> None:
        self._objective, self._seed, self._refine = objective, seed, refine
        layout = objective.layout
        self.x, self._unset = _given(objective, given)
        # Zero is the natural start of a model that is linear through one port.
        self._searched = not layout.one_port or layout.random
        if self._searched and np.count_nonzero(self._unset):
            if layout.random:
                self.x = _random_layers(objective, self.x, self._unset, seed)
            else:
                self.x = search(objective, self.x, self._unset, seed, refine)

    def reconsider(self, failure: Outcome) -> bool:
        """Look for another start if ours has failed. Tell whether there is one."""
        objective, region = self._objective, self._objective.region
        unset = self._unset & (not objective.layout.random)
        if failure.end is End.UNDEFINED:
            objective.rows.check()
            if region is not None:
                # The domain may be open where a bound is closed, as for a width of 0.
                unset = self._unset | (region.on_limit(self.x) & ~region.fixed)
        elif not self._refine or failure.end in (End.STOPPED, End.LIMIT):
            return False
        elif failure.end is End.RUNAWAY and not self._searched:
            unset &= not objective.layout.model.likelihood
        if not unset.any():
            return False
        failed, self.x = (
            self.x,
            search(objective, self.x, unset, self._seed, self._refine, self._searched),
        )
        return not np.array_equal(failed, self.x)


def _given(objective: Objective, given: Mapping[str, Any]) -> tuple[Array, Array]:
    """Return the user's or the spec's start, and which entries neither has set."""
    layout, region = objective.layout, objective.region
    declared = {p.name: p.start for p in layout.model.parameters if p.start is not None}
    x, is_set = given_values(layout, declared, "start")
    chosen, is_chosen = given_values(layout, given, "start")
    x, unset = np.where(is_chosen, chosen, x), ~(is_set | is_chosen)
    if region is None:
        return x, unset
    for entry in np.flatnonzero(is_chosen & (x != region.clip(x)))[:1]:
        raise ValueError(
            f"start: {layout.label(entry)} is {x[entry]:g}, outside its bounds "
            f"({region.low[entry]:g}, {region.high[entry]:g})"
        )
    unset &= ~region.fixed
    return np.where(unset, inside(objective, x), region.clip(x)), unset


def _random_layers(objective: Objective, x: Array, unset: Array, seed: int) -> Array:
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
    return np.where(unset, inside(objective, x), x)
