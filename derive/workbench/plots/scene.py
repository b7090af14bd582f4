"""What the panels draw from: a fit, its rows, and the states that it went through."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive.results.evidence import Evidence, Rows, flat, rows_of
from derive.results.families import family_of
from derive.results.summaries import Summary
from derive.runtime import runtime
from derive.workbench.classes import Array, Classes
from derive.workbench.plots.inputs import Input, inputs_of
from derive.workbench.plots.style import Look

MOST_ROWS = 5000  # More points only hide one another, and slow the surface down.
# Of a descent that diverges, the first steps are the lesson and the last are overflow.
FEWEST_STATES, WILDEST_LOSS = 4, 100


@dataclass(frozen=True)
class Scene:
    """A fit with its data.

    Attributes:
        titles: What to call each piece of data, if not by the formula's name.
        classes: Those of the target.
        failed: The fit raised an error, and these are its last estimates.
    """

    summary: Summary
    titles: Mapping[str, str]
    classes: Classes | None
    look: Look
    failed: bool = False

    @property
    def evidence(self) -> Evidence:
        return self.summary.evidence

    @property
    def fit(self) -> runtime.Fit[Any]:
        return self.evidence.fit

    @cached_property
    def table(self) -> runtime.Table:
        """The rows that are drawn: all that count, or a sample of them."""
        rows = self.evidence.objective.rows.sample(MOST_ROWS)
        kept = rows.counted()
        weight = None if rows.weight is None else rows.weight[kept]
        return runtime.Table(rows.layout, rows.select(kept), len(kept), weight)

    @cached_property
    def inputs(self) -> list[Input]:
        """The inputs that vary from row to row; none if they are very many."""
        return inputs_of(self.table, self.titles)

    @property
    def target_name(self) -> str:
        name = self.titles.get("y", "y" if self._target is not None else "yhat")
        if self.evidence.model.family == "binomial":
            return f"{name} / {self.titles.get('trials', 'trials')}"
        return name

    @cached_property
    def yhat(self) -> Array:
        return self.predict(self.states[-1])

    @cached_property
    def observed(self) -> Array | None:
        """Each row's class, if the model predicts classes."""
        if not self.classes or self.classes.predicted(self.yhat) is None:
            return None
        return self.classes.observed(np.asarray(self._target))

    @cached_property
    def y(self) -> Array | None:
        """The target on the scale of the prediction, if the two can be compared."""
        y = self._target
        if y is None or y.shape != self.yhat.shape:
            return None
        return y / self._rows.trials if self.evidence.has_plain_target else y

    @cached_property
    def error_bars(self) -> Array | None:
        """The standard deviation of each y, where the user stated it."""
        stated = self.evidence.settings.sigma is not None and self.y is not None
        return self._rows.weight**-0.5 if stated else None

    @cached_property
    def spread(self) -> Array | None:
        """What divides each residual so that all scatter alike, if they differ."""
        if not self.evidence.has_plain_target:
            return None
        rows, model = self._rows, self.evidence.model
        if family := family_of(self.evidence):
            return np.asarray(np.sqrt(family.variance(rows)) / rows.trials)
        if model.residuals is None or (model.family and self.table.weight is None):
            return None
        block, point = self._block, self.evidence.objective.at(self.states[-1])
        weighed = np.abs(point.run("residuals", block)[0]) * np.sqrt(rows.weight)
        spread = np.where(weighed > 0, np.abs(rows.y - rows.yhat) / weighed, 1)
        return None if np.allclose(spread, 1) else spread

    @property
    def residual_name(self) -> str:
        if family_of(self.evidence):
            return "deviance\nresidual"
        return "residual" if self.spread is None else "weighted\nresidual"

    def residuals(self, yhat: Array) -> Array:
        """Return residuals that scatter alike in all rows, if the model is right."""
        plain = np.asarray(self.y) - yhat
        if family := family_of(self.evidence):
            deviance = family.deviance(self._rows._replace(yhat=yhat))
            return np.asarray(np.sign(plain) * np.sqrt(deviance.clip(0)))
        return np.asarray(plain if self.spread is None else plain / self.spread)

    @cached_property
    def states(self) -> list[Array]:
        """The flat parameters at the start and after each step; the estimates last."""
        history = self.fit.history
        states = [flat(params) for params in (history.start, *history.params)]
        if self.failed and self.descends and len(history.params) == len(history.loss):
            tame = np.abs(history.loss) <= WILDEST_LOSS * abs(self.loss(states[0]))
            if not tame.all():
                return states[: max(int(tame.argmin()) + 1, FEWEST_STATES)]
        last = self.evidence.x
        return states if np.array_equal(states[-1], last) else [*states, last]

    @cached_property
    def steps(self) -> Array:
        """The number of the step that led to each state."""
        total, kept = len(self.fit.history.loss), len(self.fit.history.params)
        steps = [0, *range(total - kept + 1, total + 1), total]
        return np.array(steps[: len(self.states)])

    @property
    def moves(self) -> bool:
        """Whether the loss changed visibly. A search may leave the solver no work."""
        first, last = (self.loss(self.states[i]) for i in (0, -1))
        return not abs(first - last) <= 1e-6 * abs(last)

    @property
    def descends(self) -> bool:
        return self.fit.method in runtime.DESCENTS

    @property
    def unit(self) -> str:
        return "epoch" if self.descends else "iteration"

    def loss(self, x: Array) -> float:
        """Return the mean error on all the rows, without the penalties."""
        return self.evidence.objective.value(x) - self.evidence.objective.penalty(x)

    def predict(self, x: Array, table: runtime.Table | None = None) -> Array:
        """Predict for the rows that are drawn, or for others, with rows first."""
        task = partial(_predictions, self.evidence.objective.at(x))
        return np.concatenate((table or self.table).reduce(task))

    def like(self, row: int, changes: Sequence[tuple[Input, Array]]) -> runtime.Table:
        """Return copies of a row in which some inputs take other values."""
        count = len(changes[0][1])
        columns = self.table.select(np.full(count, row))
        for which, values in changes:
            columns[which.place] = np.array(columns[which.place], float)
            columns[which.place].reshape(count, -1)[:, which.feature] = values
        return runtime.Table(self.table.layout, columns, count)

    @cached_property
    def _block(self) -> runtime.Block:
        return self.table.take(range(self.table.length))

    @cached_property
    def _rows(self) -> Rows:
        return rows_of(self.evidence.objective.at(self.states[-1]), self._block)

    @cached_property
    def _target(self) -> Array | None:
        if self.evidence.model.data[-1].name != "y":
            return None
        y = self.table.columns[-1]
        return np.asarray(y.codes if isinstance(y, runtime.Labels) else y)


def _predictions(point: Any, block: runtime.Block) -> list[Array]:
    found = np.asarray(runtime.by_row.predicted(point, block), float)
    by_row = np.broadcast_to(found, (*found.shape[:-1], len(block.weight)))
    return [np.moveaxis(by_row, -1, 0)]
