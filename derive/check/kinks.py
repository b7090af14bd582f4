"""The kernels that describe a model's kinks, and those that round them off."""

from collections.abc import Iterator

import numpy as np

from derive.check.compare import Comparison, Outcome, mismatch
from derive.check.readings import Kernels, Public
from derive.check.report import written
from derive.check.space import Array
from derive.language.precision import Arithmetic
from derive.language.reference import Evaluation

_SHARP = 1e-30  # a width, as a share of the distance to the kink, that changes nothing
_WIDE = 0.5
_STEPS = (1e-5, 1e-7, 1e-3, 1e-9)
_TOLERANCE = 1e-5  # of a finite difference in floats
_MOST_KINKS = 6  # that are followed from one sample
_SECANT_STEPS = 12


def rounded_outcomes(kernels: Kernels, comparison: Comparison) -> Iterator[Outcome]:
    """At no width they must be the model; at any, derivatives of their own loss."""
    sharp = kernels.widths(_SHARP)
    yield from comparison.reading(kernels.rounded_sums(sharp))
    curvature = kernels.rounded_curvature(sharp)
    yield from comparison.reading(type(curvature)(curvature.loss, curvature.gradient))

    widths, direction = kernels.widths(_WIDE), _direction(kernels, comparison)
    sums, curvature = kernels.rounded_sums(widths), kernels.rounded_curvature(widths)
    assert callable(curvature.hessian)
    slopes = np.array([sums.gradient, curvature.gradient, curvature.hessian(direction)])
    found = np.array([curvature.loss, *slopes @ direction])
    sizes = np.array([sums.loss, *abs(slopes) @ abs(direction)])
    # Rounding a kink may leave the domain, as in sqrt(1 - abs(u)).
    if not np.isfinite(sizes[0]):
        return
    agreed, true = np.zeros(4, bool), found
    for step in _STEPS:
        ends = [
            kernels.rounded_sums(widths, kernels.flat + side * step * direction)
            for side in (1, -1)
        ]
        up, down = (np.array([e.loss, e.loss, e.gradient @ direction]) for e in ends)
        rounding = 1e-14 * (abs(sizes[0]) + sizes[1]) / step
        estimate = np.array([sums.loss, *(up - down) / (2 * step)])
        true = estimate if step == _STEPS[0] else true
        agreed |= ~(
            abs(found - estimate) > _TOLERANCE * abs(sizes) + rounding * (step > 1e-6)
        )
        if agreed.all():
            return
    first = int(np.argmin(agreed))
    what = ("loss", "slope", "slope", "curvature")[first]
    where = f"with {written({'widths': widths})}, the {what} along a random direction"
    source = "the finite differences of its rounded loss"
    yield Outcome(None, mismatch(where, found[first], true[first], source))


def kink_outcomes(public: Public, kernels: Kernels) -> Iterator[Outcome]:
    """Follow each kink to its zero, where the formula must be at a branch too."""
    space, row = public.space, public.sample.rows[0]
    direction = space.random.normal(size=kernels.flat.size) * abs(kernels.flat)

    def gaps(flat: Array) -> Array:
        evaluation = Evaluation(space.problem, row | space.split(flat), Arithmetic(96))
        evaluation.error()
        # A root of a square is a kink too.
        found = [
            each.args[0] if each.kind in ("sqrt", "**") else each.gap
            for each in evaluation.trace
        ]
        return np.array([gap for gap in found if gap is not None], float)

    before = gaps(kernels.flat)
    yield Outcome(0.0)
    for index in space.random.permutation(len(kernels.kinks()))[:_MOST_KINKS]:
        root = _root(kernels, index, direction)
        after = before[:0] if root is None else gaps(root)
        if root is None or after.shape != before.shape:
            continue
        if (after * np.sign(before) > 1e-4 * abs(before)).all():
            at = written(space.split(root))
            fault = f"kink {index + 1} is 0 at {at}, where the first row has no kink"
            yield Outcome(None, fault)


def _root(kernels: Kernels, index: int, direction: Array) -> Array | None:
    """Find parameters at which a kink's first entry is 0, by the secant method."""

    def value(t: float) -> np.float64:
        return np.float64(kernels.kinks(kernels.flat + t * direction)[index].flat[0])

    start = value(0)
    a, b, at_a, at_b = 0.0, 0.01, start, value(0.01)
    for _ in range(_SECANT_STEPS):
        a, b, at_a = b, float(b - at_b * (b - a) / (at_b - at_a)), at_b
        if not abs(b) < 1e3:
            break
        if abs(at_b := value(b)) < 1e-10 * abs(start):
            return np.asarray(kernels.flat + b * direction)
    return None


def _direction(kernels: Kernels, comparison: Comparison) -> Array:
    size = kernels.flat.size
    return np.asarray(comparison.space.random.normal(size=size) * abs(kernels.flat))
