"""A model as a function of its margin: the one number a row that parameters reach.

The kernels take parameters and features, so the margin is handed to them in that
form: as the intercept, with the other parameters at zero; or, where there is none, as
the features, with a weight of one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.emit.loading import Trainer
from derive.errors import InputError
from derive.integrations.trainers import model_of, small_layout, trainer_for
from derive.runtime import runtime

Array = NDArray[np.float64]
_PROBES = np.array([-1.3, -0.4, 0.3, 0.8, 2.1])


class Margin:
    """A model's prediction, error and derivatives, for margins given by row."""

    def __init__(self, trainer: Trainer, constants: Mapping[str, Any]) -> None:
        if model_of(trainer).compiled:  # such kernels take no array for a number
            trainer = trainer_for(trainer.SPEC)
        self._model = model = model_of(trainer)
        if [port.shape for port in model.ports] != [()]:
            raise InputError(
                "boosting needs a loss of one number a row: a single parameter such "
                "as z, or a linear predictor such as w @ x + b, and no other parameter"
            )
        if not model.data or model.data[-1].name != "y" or model.data[-1].shape:
            raise InputError("boosting needs a loss that reads y, one number a row")
        for name in constants.keys() - model.constants.keys():
            raise InputError(
                f"{name} is no constant of this model, which has "
                f"{', '.join(model.constants) or 'none'}"
            )
        self.target = model.data[-1]
        given = list({**model.constants, **constants}.values())
        self._constants = runtime.read_constants(model, given, {})
        self._layout = small_layout(model, 1)
        self._choose_carrier()
        self._refuse_other_data()

    @np.errstate(all="ignore")
    def predict(self, margin: Array) -> Array:
        """Return the prediction of each row."""
        values, data = self._arguments(margin, margin)
        read = [d for d, c in zip(data, self._model.data, strict=True) if c.predicts]
        return _by_row(self._model.predict(*values, *read, *self._constants), margin)

    @np.errstate(all="ignore")
    def errors(self, y: Array, margin: Array, level: float = 1.0) -> Array:
        """Return the error of each row."""
        values, data = self._arguments(y, margin, level)
        return _by_row(self._model.errors(*values, *data, *self._constants), margin)

    @np.errstate(all="ignore")
    def derivatives(self, y: Array, margin: Array) -> tuple[Array, Array]:
        """Return the error's first and second derivatives by the margin."""
        values, data = self._arguments(y, margin)
        _, (slope,), along = self._model.curvature(*values, *data, *self._constants)
        scale = self._design(y, 1.0)[self._carrier]
        (change,) = along(scale)
        return _by_row(slope * scale, margin), _by_row(change * scale, margin)

    def _data(self, y: Array, features: Any) -> list[Any]:
        shapes = [self._layout.shape(column.shape) for column in self._model.data[:-1]]
        return [*(np.ones((*shape, 1)) * features for shape in shapes), y]

    def _design(self, y: Array, level: float) -> dict[str, Any]:
        """Return what multiplies each parameter's first entry, at equal features."""
        (terms,) = self._model.design(*self._data(y, level), *self._constants)
        pairs = zip(self._model.ports[0].terms, terms, strict=True)
        return {name: term[0] if np.ndim(term) == 2 else term for name, term in pairs}

    @np.errstate(all="ignore")
    def _choose_carrier(self) -> None:
        """Prefer an intercept, then any single number, to a vector of weights."""
        shapes = dict(zip(self._layout.names, self._layout.shapes, strict=True))
        design = self._design(np.ones(1), 1.0)
        self._carrier = min(design, key=lambda n: (shapes[n], np.ndim(design[n])))
        self._in_features = bool(shapes[self._carrier])

    def _arguments(
        self, y: Array, margin: Array, level: float = 1.0
    ) -> tuple[list[Any], list[Any]]:
        """Return parameters and data. `level` moves the features and not the margin."""
        layout = self._layout
        which = layout.names.index(self._carrier)
        values = layout.split(np.zeros(layout.size))
        if self._in_features:
            values[which][0] = 1 / level
            return values, self._data(y, margin * level)
        unit, moved = (self._design(y, at)[self._carrier] for at in (1.0, level))
        values[which] = margin if level == 1 else margin * unit / moved
        return values, self._data(y, level)

    @np.errstate(all="ignore")
    def _refuse_other_data(self) -> None:
        """Refuse an error that reads data other than through the margin."""
        labels = self.target.values or np.clip(
            [0.0, 0.7, 1.0, 3.0], self.target.low, self.target.high
        )
        y, margin = (grid.ravel() for grid in np.meshgrid(labels, _PROBES))
        level = -0.6 if self._in_features else 0.6
        usual, moved = self.errors(y, margin), self.errors(y, margin, level)
        if not np.allclose(usual, moved, rtol=1e-9, atol=1e-12, equal_nan=True):
            others = [c.spoken for c in self._model.data[:-1]]
            listed = [c.spoken for c in self._model.data[:-1] if not c.sparse] or others
            raise InputError(
                f"the loss reads data besides y and the margin ({', '.join(listed)}), "
                "which a booster does not pass on; declare a constant, or put an "
                "offset in the booster's base_margin or init_score"
            )


def _by_row(found: Any, margin: Array) -> Array:
    if np.ndim(found) > 1:
        raise InputError("boosting needs a model that predicts one number a row")
    return np.array(np.broadcast_to(found, margin.shape), dtype=np.float64)
