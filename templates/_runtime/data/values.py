"""Values that the user gives for parameters: whole, by label, or for one entry."""

from collections.abc import Mapping
from math import inf, isfinite
from typing import Any

import numpy as np

from ..layout import Layout, by_name
from ..model import Array
from ..parameters import NAMING, spoken
from .blocks import FLOAT
from .columns import as_numbers, surely_finite
from .frames import has_own_index, headings_of


def parameter_value(layout: Layout[Any], which: int, given: Any, what: str) -> Any:
    """Return one parameter as kernels take it. A number stands for all its entries."""
    shape = layout.shapes[which]
    if shape:
        plain = type(given) is np.ndarray and given.dtype is FLOAT
        if plain and given.shape == shape and surely_finite(given):
            return given
    elif isinstance(given, float) and isfinite(given):
        return np.float64(given)
    name = layout.names[which]
    values, is_set = given_values(layout, {name: given}, what)
    where = layout.slices[which]
    for entry in np.flatnonzero(~is_set[where])[:1] + where.start:
        raise ValueError(f"{what} lacks a value for {layout.label(entry)}")
    return values[where].reshape(shape)[()]


def given_values(
    layout: Layout[Any], named: Mapping[str, Any], what: str
) -> tuple[Array, Array]:
    """Return a flat vector of checked values, and which of its entries were given.

    `named` comes from `by_name`. A single entry overrides its whole parameter.
    """
    values, is_set = np.zeros(layout.size), np.zeros(layout.size, bool)
    for name, given in by_entry(layout, named).items():
        if isinstance(given, float) and isfinite(given) and "[" not in name:
            where = layout.slices[layout.names.index(name)]
            values[where], is_set[where] = given, True
            continue
        places, label = layout.places(name, what), f"{what}: {spoken(name)}"
        value = as_numbers(given, label)
        if value.size == 1:
            value = value.reshape(())
        elif value.shape != places.shape:
            raise ValueError(
                f"{label} has shape {value.shape}, and must have {places.shape}"
            )
        if not np.isfinite(value).all():
            raise ValueError(f"{label} is not finite")
        values[places], is_set[places] = value, True
    return values, is_set


def given_bounds(layout: Layout[Any], bounds: Any) -> tuple[Array, Array]:
    """Return flat vectors of the lower and the upper limits that `bounds` sets."""
    low, high = np.full(layout.size, -inf), np.full(layout.size, inf)
    for name, pair in by_entry(layout, by_name(layout.model, bounds, "bounds")).items():
        places = layout.places(name, "bounds")
        try:
            least, most = pair
            low[places] = as_numbers(-inf if least is None else least, name)
            high[places] = as_numbers(inf if most is None else most, name)
        except (TypeError, ValueError):
            raise ValueError(
                f"the bounds of {spoken(name)} must be (low, high), each None, a "
                f"number or an array of its shape, not {pair!r}"
            ) from None
    return low, high


def by_entry(layout: Layout[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """List whole parameters and then single entries, with values by label as these."""
    whole, single = {}, {}
    for name, given in named.items():
        if "[" in name:
            single[name] = given
        elif name != NAMING and _is_by_label(layout, name, given):
            cells = given.stack() if headings_of(given) else given
            for key, value in cells.items():
                label = ", ".join(map(str, key)) if isinstance(key, tuple) else key
                single.setdefault(f"{name}[{label}]", value)
        elif name != NAMING:
            whole[name] = given
    return whole | single


def _is_by_label(layout: Layout[Any], name: str, given: Any) -> bool:
    """Tell a dict, or pandas values along labelled axes with an index of their own."""
    if isinstance(given, float) or not has_own_index(given):
        return isinstance(given, Mapping)
    axes = layout.model.parameters[layout.names.index(name)].shape
    return len(axes) == given.ndim and all(axis in layout.axes for axis in axes)
