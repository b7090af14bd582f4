"""An objective on some of its features, with the weights of the others held at 0.

Where features only ever multiply weights, a weight of 0 is a column left out. `l1`
holds most weights there, so the solvers and the certificate need only the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.blocks import Table
from ..data.caching import cached_property
from ..data.skipping import SkippingTable, columns_at
from ..layout import layout_of
from ..model import Array
from .objective import Objective

FEWEST_FEATURES = 200  # with fewer, Newton's method is as quick on them all


@dataclass(frozen=True)
class Narrowed:
    """An objective on some features, and where its entries lie in the whole vector."""

    objective: Objective
    kept: Array
    whole_size: int

    def widen(self, part: Array) -> Array:
        """Return a whole vector, with zeros for the features that were left out."""
        whole = np.zeros(self.whole_size, part.dtype)
        whole[self.kept] = part
        return whole


class Columns:
    """The features along one axis of an objective's data. See `columns_of`."""

    def __init__(self, objective: Objective, table: Table, axis: str) -> None:
        self._objective, self._table, self._axis = objective, table, axis
        self.count = objective.layout.sizes[axis]

    @cached_property
    def _places(self) -> Array:
        """For each feature, a column with the places of all its weights."""
        layout, axis = self._objective.layout, self._axis
        places = layout.split(np.arange(layout.size))
        return np.concatenate(
            [
                at.swapaxes(each.shape.index(axis), -1).reshape(-1, self.count)
                for each, at in zip(layout.model.parameters, places, strict=True)
                if axis in each.shape
            ]
        )

    @cached_property
    def _others(self) -> Array:
        """The places of the entries that belong to no feature."""
        others = np.ones(self._objective.layout.size, bool)
        others[self._places] = False
        return np.flatnonzero(others)

    def largest(self, by_entry: Array) -> Array:
        """Return the largest value among each feature's weights; of a mask, any."""
        return np.asarray(by_entry.take(self._places).max(axis=0))

    def skipping(self) -> Objective:
        """Return the whole objective, for gradients where most weights are 0."""
        whole = self._objective
        if whole.layout.model.compiled:
            return whole  # Its loop reads each row only once anyway.
        return replace(whole, rows=SkippingTable(self._table))

    def narrowed(self, chosen: Array) -> Narrowed:
        """Return the objective on the features of a mask, and on one at least."""
        whole, table = self._objective, self._table
        features = np.flatnonzero(chosen) if chosen.any() else np.zeros(1, int)
        kept = np.sort(np.append(self._places[:, features], self._others))
        if len(features) == self.count:
            return Narrowed(replace(whole, basis=None), kept, whole.layout.size)
        model, sizes = whole.layout.model, whole.layout.sizes
        layout = layout_of(model, sizes | {self._axis: len(features)})
        data = [
            columns_at(values, features) if self._axis in column.shape else values
            for column, values in zip(model.data, table.columns, strict=True)
        ]
        objective = replace(
            whole,
            layout=layout,
            rows=Table(layout, data, table.length, table.weight),
            region=whole.region and whole.region[kept],
            l2=None if whole.l2 is None else whole.l2[kept],
            basis=None,
        )
        return Narrowed(objective, kept, whole.layout.size)


def columns_of(objective: Objective) -> Columns | None:
    """Return the features that `l1` may switch off, if they can then be left out."""
    layout, region, table = objective.layout, objective.region, objective.rows
    if region is None or not isinstance(table, Table) or not region.l1.any():
        return None
    model, axis = (
        layout.model,
        max(layout.sizes, key=layout.sizes.__getitem__, default=""),
    )
    data = [
        (column, values)
        for column, values in zip(model.data, table.columns, strict=True)
        if axis in column.shape
    ]
    weights = [each for each in model.parameters if axis in each.shape]
    if (
        data
        and weights
        and layout.sizes[axis] >= FEWEST_FEATURES
        and not any(axis in port.shape for port in model.ports)
        and all(each.penalised and each.shape.count(axis) == 1 for each in weights)
        and all(
            column.sparse
            and (isinstance(values, np.ndarray) or hasattr(values, "tocsr"))
            and values.shape == (table.length, layout.sizes[axis])
            for column, values in data
        )
    ):
        return Columns(objective, table, axis)
    return None
