"""What a module says at a sample, through its public functions and its kernels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np

from derive.check.space import Array, Sample, Space
from derive.runtime import runtime

DENSE_HESSIAN = 1_000  # parameters; above this, only products with it are checked
_RATE = 2.0**400  # a step so long that the parameters it starts from round away


@dataclass(frozen=True)
class Reading:
    """The loss and its derivatives by the flat parameters, as far as they are given."""

    loss: float | None = None
    gradient: Array | None = None
    hessian: Array | Callable[[Array], Array] | None = None


class Public:
    """A module's public functions at one sample."""

    def __init__(self, space: Space, module: ModuleType, sample: Sample) -> None:
        self.space, self.module, self.sample = space, module, sample

    def predict(self) -> Array:
        problem = self.space.problem
        arguments = self.sample.of(problem.inputs + problem.constants)
        found = self.module.predict(self.sample.of(problem.parameters), **arguments)
        axes = problem.yhat.symbol.axes
        rows = [len(self.sample.rows)] if problem.inputs else []
        shape = (
            *rows,
            *(self.space.sizes[a] if isinstance(a, str) else a for a in axes),
        )
        return _shaped(found, shape, "the prediction")

    def loss(self) -> Reading:
        return Reading(float(self._call("loss")))

    def gradient(self) -> Reading:
        return Reading(gradient=self._flat(self._call("gradient")))

    def loss_and_gradient(self) -> Reading:
        loss, gradient = self._call("loss_and_gradient")
        return Reading(float(loss), self._flat(gradient))

    def hessian(self) -> Reading:
        size = self.space.flat(self.sample.rows[0]).size
        if size > DENSE_HESSIAN:
            return Reading(hessian=Kernels(self).curvature().hessian)
        found = self._call("hessian")
        return Reading(hessian=_shaped(found, (size, size), "the Hessian"))

    def _call(self, function: str) -> Any:
        problem, sample = self.space.problem, self.sample
        weight = sample.weight.copy() if len(sample.rows) > 1 else None
        return getattr(self.module, function)(
            sample.of(problem.parameters),
            **sample.of(problem.data + problem.constants),
            sample_weight=weight,
        )

    def _flat(self, gradient: Any) -> Array:
        parts = {
            p.name: _shaped(
                gradient[p.identifier], self.space.shape(p), f"dE/d{p.name}"
            )
            for p in self.space.problem.parameters
        }
        return self.space.flat(parts)


class Kernels:
    """The kernels that only `fit` calls, each turned into a loss and a gradient."""

    def __init__(self, public: Public) -> None:
        problem, sample = public.space.problem, public.sample
        # A copy, so that the module's caches hold nothing from the tool's runtime.
        self.model = replace(public.module._MODEL)
        point, rows = runtime.prepare(
            self.model,
            sample.of(problem.parameters),
            list(sample.of(problem.data).values()),
            list(sample.of(problem.constants).values()),
            sample.weight / sample.weight.sum(),
        )
        self.layout, self.constants = point.layout, point.constants
        (self.block,) = rows.reduce(lambda block: [block])
        self.flat = self.layout.join(point.values)
        self._designs = point.designs(self.block)

    def call(self, kernel: Any, *more: Any, flat: Array | None = None) -> Any:
        values = self.layout.split((self.flat if flat is None else flat).copy())
        return kernel(*values, *self.block.data, *self.constants, *more)

    def _pulled(self, slopes: Any) -> Array:
        """Return the flat gradient that derivatives by the ports, by row, add up to."""
        parts = [
            runtime.pull(design, runtime.weighed(slope, shape, self.block))
            for design, slope, shape in zip(
                self._designs, slopes, self.layout.port_shapes, strict=True
            )
        ]
        return np.asarray(self.layout.gather(np.concatenate(parts, axis=None)))

    def _second_order(
        self, kernel: Any, *widths: Any
    ) -> tuple[float, Array, Callable[[Array], Array]]:
        errors, slopes, along = self.call(kernel, *widths)

        def times(direction: Array) -> Array:
            # `along` takes one direction for all rows, so take the rows one by one.
            moves = [
                runtime.apply(design, direction[places]).reshape(*shape, -1)
                for design, places, shape in zip(
                    self._designs,
                    self.layout.ports,
                    self.layout.port_shapes,
                    strict=True,
                )
            ]
            total = np.zeros(len(direction))
            for row, mask in enumerate(np.eye(len(self.block.weight))):
                ports = [m[..., [row]] if m.ndim > 1 else m[row] for m in moves]
                total += self._pulled([change * mask for change in along(*ports)])
            return total

        return runtime.total(errors, self.block), self._pulled(slopes), times

    def curvature(self) -> Reading:
        return Reading(*self._second_order(self.model.curvature))

    def residuals(self) -> Reading:
        r, slopes = self.call(self.model.residuals)
        scale = self.model.residual_scale
        gradient = self._pulled([2 * scale * r * slope for slope in slopes])
        return Reading(scale * runtime.total(r * r, self.block), gradient)

    def descend(self) -> Reading:
        weight, total = self.block.weight, np.zeros(self.flat.size)
        for row in range(len(weight)):
            moved = self.call(self.model.descend, weight, np.array([row]), _RATE)
            total += (self.flat - self.layout.join(moved)) / _RATE
        return Reading(gradient=total)

    def kinks(self, flat: Array | None = None) -> list[Array]:
        return [np.asarray(k, float) for k in self.call(self.model.kinks, flat=flat)]

    def widths(self, share: float) -> list[Any]:
        """Return for each kink a share of the distance at which the rows lie."""
        distances = [abs(k[np.isfinite(k) & (k != 0)]) for k in self.kinks()]
        return [share * (d.min() if d.size else np.float64(1)) for d in distances]

    def rounded_sums(self, widths: list[Any], flat: Array | None = None) -> Reading:
        kernel = self.model.rounded.sums
        loss, *gradient = self.call(kernel, *widths, self.block.weight, flat=flat)
        return Reading(float(loss), self.layout.join(gradient))

    def rounded_curvature(self, widths: list[Any]) -> Reading:
        return Reading(*self._second_order(self.model.rounded.curvature, *widths))


def _shaped(value: Any, shape: tuple[int, ...], what: str) -> Array:
    array = np.asarray(value, float)
    if array.shape != shape:
        raise ValueError(f"{what} has shape {array.shape}, and should have {shape}")
    return array
