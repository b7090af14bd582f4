"""A block of groups, by row and group, on its way to the batched solver."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..batched.broadcast import Broadcast
from ..data.inputs import read
from ..layout import Layout
from ..model import Array, Model
from ..options import Settings
from ..uncertainty.observations import BY_ROW, observed

Columns = Mapping[str, Array]


def without_gaps(
    columns: Columns, padding: Array | None
) -> tuple[Columns, Array | None]:
    """Turn each row that lacks a value into padding: a copy of a whole one."""
    gaps = np.zeros((1, 1), bool)
    for column in columns.values():
        gaps = gaps | np.isnan(column).reshape(*column.shape[:2], -1).any(axis=2)
    if not gaps.any():
        return columns, padding
    rows = np.where(gaps, gaps.argmin(axis=0), np.arange(len(gaps))[:, None])
    groups = np.arange(gaps.shape[1])
    filled = {name: c[rows, groups % c.shape[1]] for name, c in columns.items()}
    return filled, gaps if padding is None else gaps | padding


def accepted(
    model: Model[Any], columns: Columns, constants: Sequence[Any], settings: Settings
) -> Array:
    """Tell which groups pass the checks of `fit`, by halving a block that does not."""
    count = max(column.shape[1] for column in columns.values())
    flat = {
        name: np.broadcast_to(c, (len(c), count, *c.shape[2:])).reshape(
            -1, *c.shape[2:]
        )
        for name, c in columns.items()
    }
    by_row: dict[str, Any] = {name: flat.pop(name) for name in BY_ROW if name in flat}
    own = replace(settings, drop_missing=False, **by_row)
    try:
        read(
            model,
            observed(model, list(flat.values()), own),
            constants,
            own.sample_weight,
        )
    except ValueError:
        if count == 1:
            return np.zeros(1, bool)
        halves = (
            {name: c[:, half] if c.shape[1] > 1 else c for name, c in columns.items()}
            for half in (slice(count // 2), slice(count // 2, count))
        )
        return np.concatenate([accepted(model, h, constants, settings) for h in halves])
    return np.ones(count, bool)


def batch_of_groups(
    layout: Layout[Any],
    columns: Columns,
    padding: Array | None,
    constants: Sequence[Any],
    limits: Array,
) -> Broadcast:
    """Return a block as a batch, in which padding has no weight."""
    weight = (
        columns["sigma"] ** -2.0 if "sigma" in columns else columns.get("sample_weight")
    )
    if padding is not None:
        weight = np.where(padding, 0.0, 1.0 if weight is None else weight)
    data = []
    for column in layout.model.data:
        values = columns[column.name]
        # An input that is the same in every group is then worked on once.
        if column is not layout.model.data[-1] and (values == values[:, :1]).all():
            values = values[:, :1]
        features_first = values if values.ndim == 2 else np.moveaxis(values, -1, 0)
        data.append(np.ascontiguousarray(features_first, float))
    weight = None if weight is None else np.ascontiguousarray(weight, float)
    bounded = np.isfinite(limits).any()
    return Broadcast(layout, data, weight, constants, limits if bounded else None)
