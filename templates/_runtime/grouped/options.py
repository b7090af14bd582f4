"""Options that may differ from group to group: `start`, `fixed` and `bounds`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..data.columns import as_numbers
from ..data.frames import has_own_index
from ..derivatives.region import region_of
from ..fitting import known_values
from ..layout import Layout, by_name
from ..model import Array
from ..options import Settings
from ..parameters import NAMING, spoken
from ..starts.given import given_start

Key = tuple[str, str, int]  # the option, the parameter, and which side of its bounds


class GroupOptions:
    """Sets apart the values that have a first axis of groups, and checks the others.

    Attributes:
        unset: The entries that have no start.
        movable: The entries that are not fixed.
    """

    def __init__(
        self, layout: Layout[Any], labels: Array, options: Mapping[str, Any]
    ) -> None:
        model, self._layout, self._labels = layout.model, layout, labels
        self._own: dict[Key, Array] = {}  # by group and entry; NaN stands for none
        self._shared = shared = {**model.defaults, **options}
        if isinstance(shared.get("fixed"), str | list | tuple | set):
            shared["fixed"] = _at_their_starts(
                layout, shared["fixed"], shared.get("start")
            )
        for option in ("start", "fixed", "bounds"):
            shared[option] = {
                name: rest
                for name, value in by_name(
                    model, shared.get(option, {}), option
                ).items()
                if name != NAMING
                and (rest := self._rest(option, name, value)) is not None
            }
        fixed, size = shared["fixed"], layout.size
        region = region_of(layout, shared["bounds"], fixed, shared.get("l1", 0))
        with np.errstate(all="ignore"):
            self._x, self.unset = given_start(layout, region, shared["start"] | fixed)
        low, high = (region.low, region.high) if region else (-np.inf, np.inf)
        self._limits = np.array([np.full(size, low), np.full(size, high)])[..., None]
        self.movable = self._limits[0, :, 0] < self._limits[1, :, 0]
        for option, name, _ in self._own:
            self.unset[self._entries(name)] &= option == "bounds"
            self.movable[self._entries(name)] &= option != "fixed"

    def of(self, group: int) -> dict[str, Any]:
        """Return the options of one group, as `fit` takes them."""
        own = {name: dict(self._shared[name]) for name in ("start", "fixed", "bounds")}
        for (option, name, side), values in self._own.items():
            value = values[group].reshape(self._layout.places(name, option).shape)
            if option == "bounds":
                sides = list(own[option][name])
                sides[side] = None if np.isnan(value).any() else value
                own[option][name] = tuple(sides)
            elif option == "fixed" or not np.isnan(value).any():
                own[option][name] = value
        return self._shared | {name: values or None for name, values in own.items()}

    def for_block(self, which: Array) -> tuple[Array, Array]:
        """Return the start by entry and group, and the limits as a batch has them."""
        x, limits = np.repeat(self._x[:, None], len(which), axis=1), self._limits
        if any(option != "start" for option, _, _ in self._own):
            limits = np.repeat(limits, len(which), axis=-1)
        for (option, name, side), values in self._own.items():
            entries, own = self._entries(name), values[which].T
            if option != "bounds":
                x[entries] = own
            for end in {"start": (), "fixed": (0, 1), "bounds": (side,)}[option]:
                tighter = np.fmin if end else np.fmax
                limits[end, entries] = tighter(limits[end, entries], own)
        return np.where(self.unset[:, None], np.clip(x, *limits), x), limits

    def _entries(self, name: str) -> Array:
        return self._layout.places(name, "start").ravel()

    def _rest(self, option: str, name: str, value: Any) -> Any:
        """Take what is by group out of one value, and return what is left."""
        if option != "bounds":
            return None if self._take((option, name, 0), value) else value
        if not isinstance(value, tuple | list) or len(value) != 2:
            return value  # `fit` says what is wrong with it
        return tuple(
            None if self._take((option, name, side), end) else end
            for side, end in enumerate(value)
        )

    def _take(self, key: Key, value: Any) -> bool:
        shape, count = self._layout.places(key[1], key[0]).shape, len(self._labels)
        what = f"{key[0]}: {spoken(key[1])}"
        if not shape and (isinstance(value, Mapping) or has_own_index(value)):
            by_label = dict(value.items())
            value = [by_label.pop(label, np.nan) for label in self._labels.tolist()]
            for label in by_label:
                raise ValueError(f"{what} has a value for {label!r}, which is no group")
        if isinstance(value, Mapping) or np.ndim(value) <= len(shape):
            return False
        values = as_numbers(value, what)
        if values.shape != (count, *shape):
            raise ValueError(
                f"{what} has shape {values.shape}; give {shape or 'one number'} for "
                f"all groups, or {(count, *shape)} for each its own"
            )
        self._own[key] = values.reshape(count, -1)
        return True


def _at_their_starts(layout: Layout[Any], names: Any, start: Any) -> dict[str, Any]:
    """Return the values of parameters that are fixed by name alone."""
    settings = Settings(start=start, fixed=names)
    known = known_values(layout.model, settings)
    listed = dict.fromkeys([names] if isinstance(names, str) else names)
    return {name: known[name] for name in by_name(layout.model, listed, "fixed")}
