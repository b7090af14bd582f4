"""Central differences in high precision, for all that needs a true derivative."""

from collections.abc import Callable
from typing import Any, NamedTuple

from derive.language.precision import Arithmetic


class Differences(NamedTuple):
    """A function's value, and estimates of its first two derivatives."""

    value: Any
    slope: Any
    curvature: Any


def central_differences(
    function: Callable[[Any], Any], arithmetic: Arithmetic, scale: float = 1
) -> Differences:
    """Differentiate a function of a displacement, at 0.

    With a step of a quarter of the bits, rounding and truncation each leave half of
    them right. `precision.settle` then finds how many bits it takes.
    """
    step = arithmetic.mp.ldexp(scale, -arithmetic.bits // 4)
    below, value, above = (function(side * step) for side in (-1, 0, 1))
    slope, bend = (above - below) / (2 * step), above - 2 * value + below
    return Differences(value, slope, bend / step**2)
