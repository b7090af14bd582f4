"""A model on its data, as functions of one flat vector for `scipy.optimize`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds

from derive.errors import InputError
from derive.integrations.trainers import ModelSource, call_of, model_of, trainer_for
from derive.runtime import runtime

Array = NDArray[np.float64]
OPTIONS = ("sample_weight", "start", "bounds", "l2", "seed")


class Objective:
    """The mean loss with its penalty. The data is checked once, here.

    Data, constants and the options `sample_weight`, `start`, `bounds`, `l2` and
    `seed` are given as to the trainer's `fit`.

    Attributes:
        x0: The start: what was given, and the data's suggestion for the rest.
        bounds: The spec's limits, narrowed by the options; None if there are none.
    """

    @np.errstate(all="ignore")
    def __init__(self, spec: ModelSource, /, *data: Any, **named: Any) -> None:
        trainer = trainer_for(spec)
        model, call = model_of(trainer), call_of(trainer, data, named)
        settings = runtime.settings_of(model.defaults, call.options)
        for name in {*call.options, *(["l1"] if settings.l1 else [])} - {*OPTIONS}:
            raise InputError(
                f"{name} is an option of the trainer's own solvers; "
                f"an objective takes {', '.join(OPTIONS)}"
            )
        known = runtime.known_values(model, settings)
        problem = runtime.read(
            model, call.data, call.constants, settings.sample_weight, known
        )
        layout = problem.layout
        region = runtime.region_of(layout, settings.bounds, {}, 0.0)
        l2 = runtime.penalty_weights(layout, settings.l2, "l2")
        self._objective = runtime.Objective(
            layout, problem.rows, problem.constants, region, l2 if l2.any() else None
        )
        self.x0 = runtime.Start(self._objective, known, settings.seed, False).x
        self.bounds = None if region is None else Bounds(region.low, region.high)

    @np.errstate(all="ignore")
    def fun(self, x: ArrayLike) -> float:
        """Return the objective, which is infinite outside the formula's domain."""
        return self._objective.value(self._vector(x))

    @np.errstate(all="ignore")
    def fun_and_jac(self, x: ArrayLike) -> tuple[float, Array]:
        """Return the objective and its gradient from one pass, for `jac=True`."""
        return self._objective.value_and_gradient(self._vector(x))

    def jac(self, x: ArrayLike) -> Array:
        """Return the gradient."""
        return self.fun_and_jac(x)[1]

    @np.errstate(all="ignore")
    def hess(self, x: ArrayLike) -> Array:
        """Return the Hessian."""
        if len(self.x0) > runtime.LARGEST_HESSIAN:
            raise InputError(
                f"a Hessian of {len(self.x0)} parameters is too large to form; "
                "choose a method that needs only the gradient, such as L-BFGS-B"
            )
        square = self._objective.taylor(self._vector(x)).hessian
        return np.asarray((square + square.T) / 2)

    def params(self, x: ArrayLike) -> Any:
        """Return the `Params` that a flat vector stands for."""
        return self._objective.layout.params(self._vector(x))

    def flatten(self, params: "runtime.ParamsLike") -> Array:
        """Return the flat vector of a `Params` or a dict."""
        layout = self._objective.layout
        named = runtime.by_name(layout.model, params, "params")
        for name in set(layout.names) - named.keys():
            raise InputError(f"params lacks a value for {name}")
        value = runtime.parameter_value
        return layout.join(
            [value(layout, i, named[n], "params") for i, n in enumerate(layout.names)]
        )

    def _vector(self, x: ArrayLike) -> Array:
        vector = np.asarray(x, dtype=np.float64)
        if vector.shape != self.x0.shape:
            raise InputError(
                f"x has shape {vector.shape}, and the model has {len(self.x0)} "
                "parameters; start from x0, or from flatten(params)"
            )
        return vector
