"""The kernels that describe a model's kinks, and those that round them off.

The formula as typed has no rounded form, so these are compared with the module's own
gradient, which is checked against it, and with finite differences in floats.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from derive.check.compare import Outcome, mismatch
from derive.check.readings import Kernels, Public, Reading
from derive.check.report import written
from derive.check.space import Array
from derive.language.precision import Arithmetic
from derive.language.reference import Evaluation

# Widths, as shares of the distance to the kink.
_SHARP = 1e-30
_WIDE = 0.5
_STEPS = (1e-5, 1e-7, 1e-3, 1e-9)
_TOLERANCE = 1e-5
_ROUNDING = 1e-14
_MOST_KINKS = 6  # that are followed from one sample
_SECANT_STEPS = 12
_NAMES = ("the loss", "the slope along a direction", "the curvature along a direction")


def rounded_outcomes(public: Public, kernels: Kernels) -> Iterator[Outcome]:
    """At no width they must be the model; at any, derivatives of their own loss."""
    direction = _direction(public, kernels)

    def along(reading: Reading) -> Array:
        assert reading.loss is not None and reading.gradient is not None
        return np.array([reading.loss, reading.gradient @ direction])

    def sizes(reading: Reading) -> Array:
        assert reading.gradient is not None
        found = abs(np.array([reading.loss, abs(reading.gradient) @ abs(direction)]))
        return np.where(np.isfinite(found), found, 0)

    exact, sharp = public.loss_and_gradient(), kernels.widths(_SHARP)
    widths = kernels.widths(_WIDE)
    sums, curvature = kernels.rounded_sums(widths), kernels.rounded_curvature(widths)
    size = sizes(exact) + sizes(sums)
    rounding = _ROUNDING * size.sum()
    for reading in (kernels.rounded_sums(sharp), kernels.rounded_curvature(sharp)):
        for order, (found, true) in enumerate(
            zip(along(reading), along(exact), strict=True)
        ):
            # With no width, the slope of sqrt(relu(u)) is 0 times infinity.
            if not order or np.isfinite(found):
                what = f"with no width, {_NAMES[order]}"
                yield _outcome(what, found, [true], size[order], rounding, "`gradient`")

    # A width may leave the domain, as in sqrt(1 - abs(u)).
    if not np.isfinite(along(sums)).all():
        return
    differences = []
    for step in _STEPS:
        up, down = (
            along(kernels.rounded_sums(widths, kernels.flat + side * step * direction))
            for side in (1, -1)
        )
        differences.append((up - down) / (2 * step))
    slopes, curvatures = np.array(differences).T
    assert callable(curvature.hessian)
    bend = curvature.hessian(direction)
    for order, found, estimates, scale in (
        (0, curvature.loss, [sums.loss], size[0]),
        (1, along(sums)[1], slopes, size[1]),
        (1, along(curvature)[1], slopes, size[1]),
        (2, bend @ direction, curvatures, abs(bend) @ abs(direction)),
    ):
        what = f"with {written({'widths': widths})}, {_NAMES[order]}"
        noise = rounding / _STEPS[0] if order else rounding
        yield _outcome(what, found, estimates, scale, noise, "its rounded loss")


def _outcome(
    what: str, found: Any, estimates: Any, size: Any, noise: float, source: str
) -> Outcome:
    """Compare with the nearest estimate, since no one step suits every formula."""
    gap = np.fmin.reduce(abs(found - np.array(estimates)))
    if gap <= _TOLERANCE * size:
        return Outcome(gap / size if size else 0.0)
    if gap <= noise or not np.isfinite(estimates).any():
        return Outcome(0.0)
    return Outcome(gap / size, mismatch(what, found, estimates[0], source))


def kink_outcomes(public: Public, kernels: Kernels) -> Iterator[Outcome]:
    """Follow each kink to its zero, where the formula must be at a branch too."""
    space, row = public.space, public.sample.rows[0]
    direction = _direction(public, kernels)

    def gaps(flat: Array) -> tuple[list[int], Array]:
        evaluation = Evaluation(space.problem, row | space.split(flat), Arithmetic(96))
        evaluation.error()
        # A root of a square is a kink too.
        found = [
            each.args[0] if each.kind in ("sqrt", "**") else each.gap
            for each in evaluation.trace + evaluation.untaken
        ]
        return evaluation.branches, np.array([g for g in found if g is not None], float)

    branches, before = gaps(kernels.flat)
    yield Outcome(0.0)
    for index in space.random.permutation(len(kernels.kinks()))[:_MOST_KINKS]:
        if (root := _root(kernels, int(index), direction)) is None:
            continue
        now, after = gaps(root)
        if now != branches or after.shape != before.shape:
            continue
        if ((after * np.sign(before) > 1e-4 * abs(before)) | (before == 0)).all():
            at = written(space.split(root))
            fault = f"kink {index + 1} is 0 at {at}, where the first row has no kink"
            yield Outcome(None, fault)


def _root(kernels: Kernels, index: int, direction: Array) -> Array | None:
    """Find parameters at which a kink's first entry is 0, by the secant method."""

    def value(t: float) -> np.float64:
        gap: float = kernels.kinks(kernels.flat + t * direction)[index].flat[0]
        return np.float64(gap)

    start = value(0)
    a, b, at_a, at_b = 0.0, 0.01, start, value(0.01)
    for _ in range(_SECANT_STEPS):
        a, b, at_a = b, float(b - at_b * (b - a) / (at_b - at_a)), at_b
        if not abs(b) < 1e3:
            break
        if abs(at_b := value(b)) < 1e-10 * abs(start):
            return np.asarray(kernels.flat + b * direction)
    return None


def _direction(public: Public, kernels: Kernels) -> Array:
    random = public.space.random.normal(size=kernels.flat.size)
    return np.asarray(random * abs(kernels.flat))
