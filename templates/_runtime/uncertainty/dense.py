"""Sandwiches of a Hessian that is written out in full."""

from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from ..derivatives import tasks
from ..derivatives.objective import Objective
from ..model import Array
from . import by_row
from .inverse import inverse_of
from .sandwich import NoFigure, Spread, is_dispersed, is_squares
from .widening import Widened


class Dense:
    """A `Bread` for any model of moderate size.

    Args:
        wide: The loss's curvature, if it had to be widened.
        bent: A level valley may curve.
    """

    def __init__(
        self,
        objective: Objective,
        x: Array,
        free: Array,
        wide: Widened | None,
        bent: bool,
    ) -> None:
        self._objective, self._x, self._free, self._bent = objective, x, free, bent
        self._bare = replace(objective, l2=None)
        self._local = wide.local if wide else _curvature(self._bare, x)
        self.df = wide.df if wide else inf
        if not np.isfinite(self._local).all():
            raise NoFigure("the Hessian is not finite at the minimum")
        ridge = 0.0 if objective.l2 is None else objective.in_basis(objective.l2)
        hessian = self._local[:-1, :-1] + ridge
        self._inverse = inverse_of(objective, hessian, free, bent)
        self.rank, self.redundant = self._inverse.rank, self._inverse.redundant

    def unpenalised_step(self) -> Array:
        curvature, gradient = self._local[:-1, :-1], self._local[-1, :-1]
        inverse = inverse_of(self._bare, curvature, self._free, self._bent)
        return np.asarray(-inverse.root.T @ (inverse.axes.T @ gradient))

    def stated(self, at: Array) -> Spread:
        if self._objective.l2 is None:
            return self._inverse.alone()
        local = self._local if at is self._x else _curvature(self._bare, at)
        return self._inverse.around(local[:-1, :-1])

    def measured(self) -> Spread:
        objective = self._objective
        middle = objective.mean(tasks.scores, self._x)[:-1, :-1]
        if objective.l2 is not None:  # The rows' gradients do not average to zero.
            mean, rows = self._local[-1, :-1], objective.rows
            middle -= np.outer(mean, mean) * (rows.total / rows.count)
        return self._inverse.around(middle)

    def clustered(self, codes: Array, wanted: Array) -> tuple[Spread, int]:
        sums = by_row.cluster_gradients(self._objective, self._x, codes)
        sums -= sums.mean(axis=0)
        middle = sums.T @ sums / self._objective.rows.total
        return self._inverse.around(middle), len(sums)


def _curvature(objective: Objective, x: Array) -> Array:
    """Return the mean loss's curvature, bordered by its gradient.

    Where a scale is estimated it is the expected curvature, as in R's nls and glm.
    """
    model = objective.layout.model
    if is_squares(model):
        local = objective.taylor(x, exact=False)
        packed = np.zeros((len(x) + 1, len(x) + 1))
        packed[:-1, :-1], packed[-1, :-1] = local.hessian, local.gradient
        return packed
    packed = objective.mean(tasks.second_order, x)
    if is_dispersed(model):
        expected = objective.mean(partial(by_row.second_order_at, 0.0), x)
        packed[:-1, :-1] = expected[:-1, :-1]
    return packed
