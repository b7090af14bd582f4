"""What the panels draw from: a fit, its data, and the states that it went through."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.runtime import runtime
from derive.workbench.classes import Array, Classes, classes_of

if TYPE_CHECKING:
    from derive.language import Problem

MOST_ROWS = 5000  # More points only hide one another, and slow the surface down.


@dataclass(frozen=True)
class Scene:
    """A fit with its data.

    Attributes:
        arrays: The data as the formula sees it, by the formula's names.
        columns: What to call the columns of each.
        classes: Those of the target.
        names: What to call each entry of the parameters.
    """

    problem: Problem
    trainer: Any
    fit: Any
    arrays: Mapping[str, Array]
    weights: Array | None
    columns: Mapping[str, Sequence[str]]
    classes: Classes | None
    names: Mapping[str, str]

    @cached_property
    def counted(self) -> Array:
        """The rows that took part in the fit."""
        if self.weights is not None:
            return np.flatnonzero(self.weights)
        return np.arange(len(next(iter(self.arrays.values()))))

    @cached_property
    def rows(self) -> Array:
        """The rows that are drawn: all, or a random sample."""
        if len(self.counted) <= MOST_ROWS:
            return self.counted
        return np.sort(np.random.default_rng(0).choice(self.counted, MOST_ROWS, False))

    @cached_property
    def data(self) -> dict[str, Array]:
        return {v.identifier: self.arrays[v.name][self.rows] for v in self.problem.data}

    @cached_property
    def inputs(self) -> Array | None:
        """The inputs side by side, if they are one or two quantities."""
        inputs = self.problem.inputs
        if not inputs or any(v.one_hot or v.name == "y" for v in inputs):
            return None
        parts = [self.data[v.identifier].reshape(len(self.rows), -1) for v in inputs]
        return np.hstack(parts) if sum(p.shape[1] for p in parts) <= 2 else None

    @property
    def input_names(self) -> list[str]:
        return [name for v in self.problem.inputs for name in self.columns[v.name]]

    @property
    def target_name(self) -> str:
        return ", ".join(self.columns.get("y", ["yhat"]))

    @cached_property
    def yhat(self) -> Array:
        return self.predict(self.fit.params)

    @cached_property
    def observed(self) -> Array | None:
        """Each row's class, if the model predicts classes."""
        if self.classes and self.classes.predicted(self.yhat) is not None:
            return self.classes.observed(self.data["y"])
        return None

    @property
    def y(self) -> Array | None:
        """The target, if the prediction can be compared with it."""
        y = self.data.get("y")
        return y if y is not None and y.shape == self.yhat.shape else None

    @cached_property
    def states(self) -> list[Any]:
        """The parameters at the start and after each step; the estimates last."""
        states = [self.fit.history.start, *self.fit.history.params]
        return states if states[-1] == self.fit.params else [*states, self.fit.params]

    @cached_property
    def steps(self) -> Array:
        """The number of the step that led to each state."""
        total, kept = self.fit.iterations, len(self.fit.history.params)
        return np.array(
            [0, *range(total - kept + 1, total + 1), total][: len(self.states)]
        )

    @property
    def moves(self) -> bool:
        """Whether the loss changed visibly. A search may leave the solver no work."""
        first, last = (self.loss(self.states[i]) for i in (0, -1))
        return not abs(first - last) <= 1e-6 * abs(last)

    @property
    def descends(self) -> bool:
        return self.fit.learning_rate is not None

    @property
    def unit(self) -> str:
        return "epoch" if self.descends else "iteration"

    def predict(self, params: Any, points: Array | None = None) -> Array:
        """Predict for the rows, or for `points` laid out like `inputs`."""
        data = {v.identifier: self.data[v.identifier] for v in self.problem.inputs}
        if points is not None:
            cuts = np.cumsum([each[0].size for each in data.values()])[:-1]
            parts = zip(data.items(), np.split(points, cuts, axis=1), strict=True)
            data = {name: new.reshape(-1, *old.shape[1:]) for (name, old), new in parts}
        yhat = self.trainer.predict(params, **data, **self.fit.constants)
        shape = yhat.shape if data else (len(self.rows), *yhat.shape)
        return np.broadcast_to(yhat, shape)

    def loss(self, params: Any) -> float:
        return float(self.trainer.loss(params, **self._arguments))

    def gradient(self, params: Any) -> Any:
        return self.trainer.gradient(params, **self._arguments)

    def unflatten(self, flat: Array) -> dict[str, Array]:
        params = self.fit.params
        cuts = np.cumsum([np.size(params[name]) for name in params])[:-1]
        parts = zip(params, np.split(flat, cuts), strict=True)
        return {name: part.reshape(np.shape(params[name])) for name, part in parts}

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        weights = None if self.weights is None else self.weights[self.rows]
        return {**self.data, **self.fit.constants, "sample_weight": weights}


def scene_of(
    fit: Any, data: Sequence[Any], named: Mapping[str, Any], weights: Any
) -> Scene:
    """Make a scene from the arguments that a trainer's `fit` was given."""
    from inspect import signature

    from derive.language import load, problem_of

    trainer = sys.modules[type(fit.params).__module__]
    problem = problem_of(load(trainer.SPEC))
    # The trainer's own checks say what is wrong with the data.
    trainer.loss(fit.params, *data, **{**fit.constants, **named}, sample_weight=weights)
    given = signature(trainer.fit).bind(*data, **named).arguments
    arrays, columns, classes = {}, {}, None
    for variable in problem.data:
        name, value = variable.name, given[variable.identifier]
        if hasattr(value, "toarray"):
            raise InputError(f"{name} is sparse; to draw the fit, pass it dense.")
        array = np.asarray(value)
        if variable.one_hot and array.size == len(array):
            classes = Classes(fit.classes)
            array = classes.places(array.reshape(-1).astype(object), name)
        else:
            array = np.asarray(array, float)
            flat = len(variable.symbol.axes) < 2
            shape = (-1,) * len(variable.symbol.axes) if flat else array.shape[1:]
            array = array.reshape(len(array), *shape)
            if variable.one_hot and name == "y":
                classes = Classes(range(array.shape[1]))
            elif name == "y" and array.ndim == 1:
                classes = classes_of(problem, variable, array, {})
        arrays[name], columns[name] = array, _column_names(name, value, array)
    layout = fit._layout
    numbered = runtime.layout_of(layout.model, layout.sizes)
    names = dict(zip(numbered.entry_names(), layout.entry_names(), strict=True))
    weights = None if weights is None else np.ravel(weights)
    return Scene(problem, trainer, fit, arrays, weights, columns, classes, names)


def _column_names(name: str, value: Any, array: Array) -> list[str]:
    """Return the names that pandas has for some data, or the formula's."""
    if hasattr(value, "columns"):
        return [str(column) for column in value.columns]
    if array[0].size == 1:
        return [str(getattr(value, "name", None) or name)]
    return [f"{name}[{i}]" for i in range(array[0].size)]
