"""One epoch of gradient descent as the textbook has it, with momentum, or of Adam."""

from math import inf, isnan, nan

import numpy as np

from ..data.blocks import Block, Table
from ..derivatives import tasks
from ..derivatives.objective import Objective
from ..model import Array
from ..options import Settings

ADAM_MEAN, ADAM_SQUARE, ADAM_FLOOR = 0.9, 0.999, 1e-8  # as its authors set them
BATCHES = {"sgd": 1, "adam": 256}


class Epochs:
    """The state of a descent between epochs."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        self.objective, self.settings = objective, settings
        rows, size = objective.rows, objective.layout.size
        asked = settings.batch_size if settings.method != "gd" else None
        self.batch = min(asked or BATCHES.get(settings.method, rows.count), rows.count)
        self.whole = self.batch == rows.count
        self.velocity, self.square, self.steps = np.zeros(size), np.zeros(size), 0
        self._random = np.random.default_rng(settings.seed)
        self._anchor: tuple[Array, float, Array, Array] | None = None
        if not self.whole and not isinstance(rows, Table):
            raise ValueError(
                "mini-batches need the rows in this process; choose another method"
            )

    def measure(self, x: Array) -> tuple[float, Array | None]:
        """Return the objective, and its gradient if the next epoch needs that."""
        objective = self.objective
        if not self.whole:
            return objective.value(x), None
        wide = objective.rows.count < max(1000, 4 * len(x)) or len(x) > 1000
        if wide or not objective.layout.model.quadratic or objective.region is not None:
            return objective.value_and_gradient(x)
        # A quadratic is its own expansion, so a step costs nothing by the row. It is
        # expanded anew when the loss has fallen far enough for cancellation to show.
        if self._anchor is not None:
            centre, height, slope, hessian = self._anchor
            gradient = slope + hessian @ (x - centre)
            value = height + float((x - centre) @ (slope + gradient)) / 2
            if not abs(value) < 1e-3 * abs(height):
                return (inf if isnan(value) else value), gradient
        self._anchor = (x, *objective.taylor(x))
        return self._anchor[1:3]

    def run(self, x: Array, gradient: Array | None, rate: float) -> Array:
        """Return x after one more epoch."""
        if gradient is not None:
            return self._update(x, gradient, rate)
        objective, table = self.objective, self.objective.rows
        assert isinstance(table, Table)
        order = np.asarray(table.counted())
        if self.settings.shuffle:
            order = self._random.permutation(order)
        mean_weight = table.total / table.count
        if self._plain(table):
            return self._by_row(x, table, order, mean_weight, rate)
        for first in range(0, len(order), self.batch):
            block = table.take(order[first : first + self.batch])
            gradient = tasks.sums(objective.at(x), block)[:-1]
            gradient /= len(block.weight) * mean_weight
            if objective.l2 is not None:
                gradient += objective.l2 * x
            if objective.region is not None:
                gradient[objective.region.fixed] = 0
            x = self._update(x, gradient, rate)
        return x

    def _plain(self, table: Table) -> bool:
        """Tell whether the model's own loop over rows does all that is asked."""
        objective, settings = self.objective, self.settings
        return (
            objective.layout.model.descend is not None
            and (settings.method, self.batch, settings.momentum) == ("sgd", 1, 0)
            and objective.region is None
            and objective.l2 is None
            and not table.sparse
        )

    def _by_row(
        self, x: Array, table: Table, order: Array, mean_weight: float, rate: float
    ) -> Array:
        point = self.objective.at(x)
        in_place = not self.settings.shuffle and table.count == table.length
        for first in range(0, len(order), table.step):
            rows = order[first : first + table.step]
            span = range(first, first + len(rows))
            block: Block = table.take(span if in_place else rows)
            visit = np.arange(len(rows))
            try:
                values = point.run(
                    "descend", block, block.weight / mean_weight, visit, rate
                )
            except (ArithmeticError, ValueError):
                return np.full(len(x), nan)
            x = point.layout.join(values)
            point = self.objective.at(x)
        return x

    def _update(self, x: Array, gradient: Array, rate: float) -> Array:
        momentum, region = self.settings.momentum, self.objective.region
        reach: Array | float = rate
        if self.settings.method == "adam":
            self.steps += 1
            memory = momentum or ADAM_MEAN
            self.velocity = memory * self.velocity + (1 - memory) * gradient
            self.square = ADAM_SQUARE * self.square + (1 - ADAM_SQUARE) * gradient**2
            size = np.sqrt(self.square / (1 - ADAM_SQUARE**self.steps))
            reach = rate / (size + ADAM_FLOOR)
            x = x - reach * self.velocity / (1 - memory**self.steps)
        elif momentum:
            self.velocity = momentum * self.velocity + gradient
            x, reach = x - rate * self.velocity, rate / (1 - momentum)
        else:
            x = x - rate * gradient
        if region is None:
            return x
        return region.clip(np.sign(x) * np.maximum(np.abs(x) - reach * region.l1, 0))
