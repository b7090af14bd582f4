"""Linear or logarithmic axes, with a place of its own for a dose of zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.plots.style import Axes

POINTS = 600  # along a curve
ZERO, BREAK = 0.2, 0.12  # shares of a logarithmic axis, below its least positive value
PLAIN = 1e-4, 1e5  # Ticks between these are written out, and others as powers of ten.


@dataclass(frozen=True)
class Across:
    """The horizontal axis for an input. If `log`, its `low` is above zero."""

    low: float
    high: float
    log: bool = False
    zero: bool = False

    def place(self, x: Array) -> Array:
        """Return where values are drawn."""
        return np.where(x == 0, self._below(ZERO), x) if self.zero else x

    def grid(self) -> tuple[Array, Array]:
        """Return values along a curve, and where they are drawn: NaN in the break."""
        if not self.zero:
            span = self.low, self.high, POINTS
            values = np.geomspace(*span) if self.log else np.linspace(*span)
            return values, values
        values = np.geomspace(self._below(BREAK - 0.02), self.high, POINTS)
        stub = [self._below(ZERO + 0.03), self._below(BREAK + 0.02), np.nan]
        return np.append([0, 0, 0], values), np.append(stub, values)

    def set_on(self, axes: Axes) -> None:
        if not self.log:
            return
        axes.set_xscale("log")
        axes.set_xlim(self._below(0.05 + ZERO * self.zero), self._below(-1.05))
        first = self._below(BREAK - 0.03) if self.zero else axes.get_xlim()[0]
        major, minor = _ticks(first, axes.get_xlim()[1])
        places, texts = [*major], [*map(_written, major)]
        if self.zero:
            places, texts = [self._below(ZERO), *places], ["0", *texts]
            cuts = [self._below(BREAK + 0.006), self._below(BREAK - 0.006)]
            look = {"marker": [(-1, -2), (1, 2)], "color": "black", "linestyle": ""}
            onto = {"transform": axes.get_xaxis_transform(), "clip_on": False}
            axes.plot(cuts, [0, 0], markersize=8, markeredgewidth=0.8, **look, **onto)
        axes.set_xticks(places, texts)
        axes.set_xticks(minor, [""] * len(minor), minor=True)

    def _below(self, share: float) -> float:
        return float(self.low * (self.low / self.high) ** share)


def across(x: Array, scale: str | None) -> Across:
    """Choose the scale for an input, unless the user has."""
    levels = np.unique(x[x > 0])
    if scale == "log" and (x.min() < 0 or len(levels) < 2):
        raise InputError("A logarithmic x axis needs values above 0, and none below.")
    if scale == "log" or (scale is None and x.min() >= 0 and _are_doses(levels)):
        return Across(levels[0], levels[-1], log=True, zero=bool(x.min() == 0))
    return Across(x.min(), x.max())


def _are_doses(levels: Array) -> bool:
    """Tell a series of dilutions, or a wide range that is crowded at its low end."""
    if len(levels) < 4 or levels[-1] < 10 * levels[0]:
        return False
    steps = np.diff(np.log(levels))
    wide = levels[-1] >= 100 * levels[0] and np.median(levels) <= levels[-1] / 10
    return bool(wide or steps.max() < 1.25 * steps.min())


def plain_log_ticks(axis: Any) -> None:
    """Label a logarithmic axis, whose limits are set, as 0.1, 1 and 10."""
    major, minor = _ticks(*axis.get_view_interval())
    if len(major) > 1:
        axis.set_ticks(major, [*map(_written, major)])
        axis.set_ticks(minor, [""] * len(minor), minor=True)


def _ticks(low: float, high: float) -> tuple[Array, Array]:
    """Return the labelled ticks and the small ones."""
    first, last = np.floor(np.log10([low, high]))
    decades = 10 ** np.arange(first, last + 1)
    span = np.log10(high / low)
    factors = [1] if span > 2.3 else [1, 2, 5] if span > 0.9 else range(1, 10)
    major = np.outer(decades[:: int(span // 8) + 1], factors).ravel()
    minor = np.outer(decades, range(1, 10) if span < 8 else [1]).ravel()
    return major[(low <= major) & (major <= high)], minor[
        (low <= minor) & (minor <= high)
    ]


def _written(tick: float) -> str:
    if PLAIN[0] <= tick <= PLAIN[1]:
        return f"{tick:g}"
    factor, power = f"{tick:.0e}".split("e")
    return "$" + rf"{factor}\times" * (factor != "1") + f"10^{{{int(power)}}}$"
