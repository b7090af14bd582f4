"""A loss of one margin, as an objective for XGBoost and LightGBM.

Neither library is imported. All four of their interfaces hand over the row weights
and leave it to the objective to apply them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from derive.errors import InputError
from derive.integrations.margin import Array, Margin
from derive.integrations.trainers import ModelSource, split_keywords, trainer_for
from derive.language import load, problem_of
from derive.runtime import runtime

LEAST_HESSIAN = 1e-16  # XGBoost's own floor; a leaf must not divide by zero
LARGEST = float(np.finfo(np.float32).max)  # the boosters keep derivatives in float32
DISTANCES = 2.0 ** np.arange(-40, 60)
SURVEYED = 128  # rows that suffice for a distance within a factor of two
MOST_STEPS = 200
SMALL_LOSS = 0.01  # Six decimals hold fewer than five digits of a smaller one.


class Objective:
    """Pass it as `obj` or `objective`, to the native or the scikit-learn interface.

    Args:
        spec: A built-in's name, a path, a dict or a trainer. The margin replaces its
            linear predictor. Without parameters, the margin is called `z`.
        **keywords: Keys of a spec, such as `loss`, and values for its constants.
    """

    def __init__(self, spec: ModelSource = None, /, **keywords: Any) -> None:
        keys, constants = split_keywords(keywords)
        if spec is None or isinstance(spec, Mapping):
            spec, keys = _of_z({**(spec or {}), **keys}, constants), {}
        self._margin = Margin(trainer_for(spec, **keys), constants)

    def __call__(
        self, y: Any, margin: Any, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Return the weighted gradient and Hessian of each row, for a booster."""
        y, margin, weight = self._rows(y, margin, sample_weight)
        gradient, hessian = self._margin.derivatives(y, margin)
        counted = weight > 0
        if (bent := (hessian <= 0) & (gradient != 0) & counted).any():
            # Each side alone, since the rows of one may all lie on a kink.
            sides = (bent & (gradient > 0), bent & (gradient < 0))
            reach = max(
                self._reach(y[side], margin[side], gradient[side], weight[side])
                for side in sides
                if side.any()
            )
            # Rows without a slope must hold a leaf back too, as those beyond a hinge.
            size = np.abs(gradient)
            size[size == 0] = _mean(size, weight * bent)
            hessian = np.maximum(hessian, size / reach)
        hessian = np.maximum(hessian, LEAST_HESSIAN)
        gradient, hessian = (
            np.where(counted, d, 0) * weight for d in (gradient, hessian)
        )
        # The boosters take NaN without a word, and learn nothing.
        if not (usable := np.abs(gradient) + hessian <= LARGEST).all():
            row = usable.argmin()
            raise InputError(
                f"the loss has no finite derivatives in row {row}, where y is "
                f"{y[row]:g} and the margin {margin[row]:g}; begin at start(y), lower "
                "the learning rate, or use a link under which every margin is valid"
            )
        return gradient, hessian

    def derivatives(self, y: ArrayLike, margin: ArrayLike) -> tuple[Array, Array]:
        """Return each row's true first and second derivatives, without weights."""
        return self._margin.derivatives(*self._rows(y, margin, None)[:2])

    def predict(self, margin: ArrayLike) -> Array:
        """Return the model's prediction for raw margins: the inverse link."""
        margins = np.asarray(margin, dtype=np.float64)
        return self._margin.predict(margins.ravel()).reshape(margins.shape)

    def loss(
        self, y: Any, margin: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the weighted mean error."""
        y, margin, weight = self._rows(y, margin, sample_weight)
        return _mean(self._margin.errors(y, margin), weight)

    def xgboost_metric(
        self, y: Any, margin: Any, sample_weight: ArrayLike | None = None
    ) -> float | tuple[str, float] | list[tuple[str, float]]:
        """Return the loss, as XGBoost's `custom_metric` or `eval_metric`.

        XGBoost keeps six decimals of a metric. So that it can still stop early, a small
        loss is multiplied by a power of ten that depends only on the labels.
        """
        labels, margins, weight = self._rows(y, margin, sample_weight)
        loss = _mean(self._margin.errors(labels, margins), weight)
        scale = self._scale(labels, weight)
        if not _is_native(margin):
            return loss * scale
        scaled = (f"loss_times_{scale:.0e}", loss * scale)  # XGBoost stops on the last.
        return ("loss", loss) if scale == 1 else [("loss", loss), scaled]

    def lightgbm_metric(
        self, y: Any, margin: Any, sample_weight: ArrayLike | None = None
    ) -> tuple[str, float, bool]:
        """Return the loss, as LightGBM's `feval` or `eval_metric`."""
        return "loss", self.loss(y, margin, sample_weight), False

    def start(self, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the one margin that has the least loss over all rows."""
        labels, _, weight = self._rows(y, 0.0, sample_weight)

        def loss(margin: float) -> float:
            found = _mean(self._margin.errors(labels, labels * 0 + margin), weight)
            return found if np.isfinite(found) else np.inf

        def slope(margin: float) -> float:
            slopes, _ = self._margin.derivatives(labels, labels * 0 + margin)
            return _mean(slopes, weight)

        # The labels' own size matters to a loss that is flat far from them.
        typical = _mean(labels, weight), float(np.median(labels))
        near = min((0.0, 0.5, -0.5, *typical), key=loss)
        step = -np.sign(slope(near))
        if step == 0:
            return near
        for _ in range(MOST_STEPS):
            if not np.isfinite(beyond := slope(near + step) + 0 * loss(near + step)):
                step /= 2
            elif beyond * step > 0:
                ends = near, near + step
                return float(brentq(slope, *ends, xtol=1e-300, maxiter=2000))
            else:
                near, step = near + step, 2 * step
        raise InputError(
            "no finite margin has the least loss, as when all labels are of one "
            "class; check y, or choose a starting margin yourself"
        )

    def _scale(self, y: Array, weight: Array) -> float:
        """Return what brings the loss of the best constant to 1, if it is small."""
        key = hash((y.tobytes(), weight.tobytes()))
        scales: dict[int, float] = vars(self).setdefault("_scales", {})
        if key not in scales:
            try:
                size = abs(self.loss(y, self.start(y, weight), weight))
            except InputError:  # The labels are of one class.
                size = 1.0
            small = 0 < size < SMALL_LOSS
            scales[key] = 10.0 ** -np.floor(np.log10(size)) if small else 1.0
        return float(scales[key])

    def _rows(self, y: Any, margin: Any, weight: Any) -> tuple[Array, Array, Array]:
        """Check (y, margin, weight), or the native interfaces' (margin, data set)."""
        if _is_native(margin):
            y, margin, weight = margin.get_label(), y, margin.get_weight()
            weight = weight if weight is not None and len(weight) else None
        y, margin = (
            runtime.as_numbers(given, name).astype(np.float64)
            for given, name in ((y, "y"), (margin, "the margin"))
        )
        if (
            y.shape[1:] not in ((), (1,))
            or margin.size not in (1, y.size)
            or not y.size
        ):
            raise InputError(
                f"y has shape {y.shape} and the margin {margin.shape}; each must be "
                "one number a row, so there can be only one output or two classes"
            )
        y = y.ravel()
        runtime.check_values(y, self._margin.target)
        if weight is not None:
            weight = runtime.read_weights(weight, len(y))
        margin = np.broadcast_to(margin.ravel(), y.shape)
        return y, margin, np.ones(len(y)) if weight is None else weight

    def _reach(self, y: Array, margin: Array, gradient: Array, weight: Array) -> float:
        """Return twice the distance downhill over which these rows' slopes halve.

        For a parabola that is the distance to its least, in whatever units.
        """
        rows = np.linspace(0, len(y) - 1, min(len(y), SURVEYED)).astype(int)
        sign, weight = np.sign(gradient[rows]), weight[rows]
        moved = margin[rows] - DISTANCES[:, None] * sign
        slopes, _ = self._margin.derivatives(
            np.resize(y[rows], moved.size), moved.ravel()
        )
        with np.errstate(all="ignore"):
            left = slopes.reshape(moved.shape) @ (sign * weight)
        halved = ~(left > np.abs(gradient[rows]) @ weight / 2)
        return float(2 * DISTANCES[halved.argmax()]) if halved.any() else 1.0


def _of_z(spec: dict[str, Any], constants: Mapping[str, Any]) -> dict[str, Any]:
    """Complete a bare formula, whose names other than z and y are its constants."""
    if spec.keys() & {"params", "parameters"}:
        return spec
    spec = {"model": "z", "params": "z", **spec}
    names = [column.name for column in problem_of(load(spec)).data]
    given = {name: constants.get(runtime.identifier(name)) for name in names}
    found = {n: np.asarray(v).tolist() for n, v in given.items() if v is not None}
    return {**spec, "constants": {**found, **spec.get("constants", {})}}


def _is_native(second: Any) -> bool:
    return hasattr(second, "get_label")


@np.errstate(all="ignore")
def _mean(by_row: Array, weight: Array) -> float:
    return float(np.where(weight > 0, by_row, 0) @ weight / weight.sum())
