"""The batch of any model on one data set, which takes the points one at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.blocks import Table
from ..derivatives.objective import Objective
from ..model import Array
from .batch import Batch, Tally, limits_of
from .broadcast import Broadcast


def batch_of(objective: Objective, table: Table) -> Batch:
    """Return an objective on rows that fit in memory as a batch of one data set."""
    layout = objective.layout
    plain = objective.l2 is None and not table.sparse and layout.size <= FEW_FEATURES
    if not (layout.model.broadcasting and layout.model.data and plain):
        return Looped(replace(objective, rows=table), table)
    block = table.take(_counted(table))
    data = [column[..., None] for column in block.data]
    weight = block.weight[:, None] if block.weighted else None
    return Broadcast(
        layout, data, weight, objective.constants, limits_of(objective.region)
    )


FEW_FEATURES = 32  # with more, BLAS on one problem beats broadcasting over many


def _counted(table: Table) -> range | Array:
    return range(table.length) if table.count == table.length else table.counted()


class Looped(Batch):
    """For vectors of curves, labels, sparse data and penalties."""

    def __init__(self, objective: Objective, table: Table) -> None:
        self._objective, self._block = objective, table.take(_counted(table))
        self.layout, self.limits = objective.layout, limits_of(objective.region)
        self.sets, self.length, self.tally = 1, table.count, Tally()
        self.weight = self._block.weight[:, None] if table.weighted else None
        self.count, self.total = np.array([table.count]), np.array([table.total])
        self.squares = self.layout.model.residuals is not None

    def column(self, name: str) -> Array:
        names = [column.name for column in self.layout.model.data]
        return np.asarray(self._block.data[names.index(name)][:, None])

    def predict(self, x: Array) -> Array:
        model, constants = self.layout.model, self._objective.constants
        pairs = zip(model.data, self._block.data, strict=True)
        inputs = [values for column, values in pairs if column.predicts]
        return self._by_row(
            [
                model.predict(*self.layout.split(at), *inputs, *constants)
                for at in _each(x)
            ]
        )

    def residuals(self, x: Array) -> Array:
        return self._by_row([self._run("residuals", at)[0] for at in _each(x)])

    def kinks(self, x: Array) -> list[Array]:
        return [np.reshape(kink, (-1, 1)) for kink in self._run("kinks", _each(x)[0])]

    def inputs(self, x: Array) -> list[Array | None]:
        found = [self._run("role_inputs", at) for at in _each(x[..., 0])]
        return [
            np.stack([np.array(u, float, ndmin=2) for u in each], axis=-1)[..., None]
            if isinstance(each[0], np.ndarray | np.number | float | int)
            and np.ndim(each[0]) <= 2
            else None
            for each in zip(*found, strict=True)
        ]

    def _value(self, x: Array) -> Array:
        return np.array([self._objective.value(at) for at in _each(x)])

    def _local(self, x: Array, entries: Sequence[int], exact: bool) -> Array:
        widths = tuple(width[0] for width in self.widths)
        objective = replace(self._objective, widths=widths)
        size, pairs = len(entries), np.ix_(entries, entries)
        packed = np.empty((size + 1, size + 1, x.shape[1]))
        for problem, at in enumerate(_each(x)):
            value, gradient, hessian = objective.taylor(at, exact=exact)
            packed[:-1, :-1, problem], packed[-1, -1, problem] = (
                hessian[pairs],
                2 * value,
            )
            packed[-1, :-1, problem] = packed[:-1, -1, problem] = gradient[pairs[1][0]]
        return packed

    def _run(self, kernel: str, at: Array) -> Any:
        return self._objective.at(at).run(kernel, self._block)

    def _by_row(self, each: Sequence[Any]) -> Array:
        self.tally.rows += len(each) * self.length
        found = np.empty((len(each), self.length))
        for problem, values in enumerate(each):
            found[problem] = values
        return found.T


def _each(x: Array) -> Array:
    """Return the points as rows, each contiguous, as compiled kernels need them."""
    return np.ascontiguousarray(x.T)
