"""The loss over one parameter or two, on a plane through its true minimum.

The other parameters follow the floor of the valley, which is exact for a linear model.
Holding them where descent happened to stop would show a minimum that is not there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from derive.errors import InputError
from derive.results.refitting import refit
from derive.runtime import runtime
from derive.workbench.classes import Array
from derive.workbench.plots import style
from derive.workbench.plots.scene import MOST_ROWS, Scene
from derive.workbench.wording import listed

MOST_TRIED = 50  # entries, among which two are chosen
MOST_FOLLOWING = 300  # parameters; with more, the others are held
RISE = 0.1  # The loss rises by this share, at least, towards an edge of the surface.


@dataclass(frozen=True)
class Landscape:
    """A plane in the space of the parameters.

    Attributes:
        centre: The minimum if one is `known`, and otherwise the last state.
        directions: How all the parameters move with each of `entries`.
        tilt, offset: They make a sample's loss agree with the whole's at the centre.
    """

    objective: runtime.Objective
    entries: list[int]
    centre: Array
    known: bool
    directions: Array
    tilt: Array
    offset: float

    def height(self, values: Sequence[float] | Array) -> float:
        x = self._point(values)
        return float(
            self.objective.value(x) + self.tilt @ (x - self.centre) + self.offset
        )

    def slope(self, value: float) -> float:
        """Return the derivative along the only direction."""
        gradient = self.objective.value_and_gradient(self._point([value]))[1]
        return float(self.directions[0] @ (gradient + self.tilt))

    def side(self, which: int, way: Array, count: int) -> Array:
        """Return values of one entry around its way and the minimum."""
        entry, layout = self.entries[which], self.objective.layout
        middle, least = self.centre[entry], self.height(self.centre[self.entries])
        lowest, highest = (layout.spread(limit)[entry] for limit in ("low", "high"))
        # The far side of the valley belongs in the picture too.
        low, high = style.padded(np.append(way, middle + (middle - way[0]) / 2), 0.2)

        def is_level(value: float) -> bool:
            values = self.centre[self.entries]
            values[which] = np.clip(value, lowest, highest)
            return abs(self.height(values) - least) <= RISE * abs(least)

        # Around a very short way there is only rounding to see, so reach for the walls.
        size = abs(middle) or 1.0
        while 0 < high - low < size and (
            high - low < 1e-8 * size or (is_level(low) and is_level(high))
        ):
            low, high = low - (high - low) / 2, high + (high - low) / 2
        return np.linspace(max(low, lowest), min(high, highest), count)

    def _point(self, values: Sequence[float] | Array) -> Array:
        x = self.centre + (values - self.centre[self.entries]) @ self.directions
        if region := self.objective.region:
            x = region.clip(x)
        x[self.entries] = values
        return np.asarray(x)


def landscape_of(scene: Scene, over: Sequence[str]) -> Landscape:
    whole, centre, known = scene.evidence.objective, scene.states[-1], True
    if not scene.fit.converged:
        start = min((scene.states[0], centre), key=whole.value)
        least = refit(scene.evidence, start) if scene.descends else None
        known = bool(least and least.converged)
        centre = least.x if least and known else centre
    entries = _chosen(scene, over) if over else _telling(scene)
    directions = np.zeros((len(entries), len(centre)))
    directions[range(len(entries)), entries] = 1
    sample = whole.sample(MOST_ROWS)
    rest = ~directions.any(axis=0) & ~scene.evidence.held
    if known and rest.any() and len(centre) <= MOST_FOLLOWING:
        value, _, hessian = sample.taylor(centre, exact=False)
        if value < inf and not whole.layout.random:
            size = np.sqrt(np.abs(hessian.diagonal()[rest]))
            size = np.where(size > 0, size, 1)
            inner = hessian[np.ix_(rest, rest)] / size / size[:, None]
            coupling = hessian[entries][:, rest] / size
            directions[:, rest] = -coupling @ np.linalg.pinv(inner, 1e-10) / size
    (true, slope), (rough, near) = (
        o.value_and_gradient(centre) for o in (whole, sample)
    )
    tilt, offset = np.nan_to_num(slope - near), np.nan_to_num(true - rough)
    return Landscape(sample, entries, centre, known, directions, tilt, offset)


def _chosen(scene: Scene, over: Sequence[str]) -> list[int]:
    """Return the places of the parameters that the user named."""
    layout = scene.evidence.problem.layout
    plain = runtime.layout_of(layout.model, layout.sizes)
    places: dict[str, int] = {}
    for names in (plain.entry_names(), layout.entry_names()):
        places |= {name.replace(" ", ""): i for i, name in enumerate(names)}
    entries = [places.get(name.replace(" ", ""), -1) for name in over]
    if -1 in entries or len(entries) > 2 or len(set(entries)) < len(entries):
        known = listed(layout.entry_names())
        raise InputError(f"--over takes one or two of these parameters: {known}.")
    return entries


def _telling(scene: Scene) -> list[int]:
    """Prefer entries that moved and that the loss feels, unlike a dead unit's."""
    start, end = scene.states[0], scene.states[-1]
    sample = scene.evidence.objective.sample(MOST_ROWS)

    def loss(x: Array) -> float:
        return sample.value(x) - sample.penalty(x)

    moved, least = start != end, loss(end)
    entries = np.flatnonzero(moved if moved.any() else ~moved)[:MOST_TRIED].tolist()

    def is_idle(entry: int) -> bool:
        point = np.where(np.arange(len(end)) == entry, start, end)
        return abs(loss(point) - least) <= 1e-6 * abs(least)

    return sorted(sorted(entries, key=is_idle)[:2])
