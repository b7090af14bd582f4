"""What the panels have in common."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from derive.workbench.classes import Array

Axes: TypeAlias = Any  # matplotlib is optional.
# A panel draws what stays, and returns this: it draws the state of a given index and
# the trail behind it, and returns the artists, which the next frame removes.
Frame: TypeAlias = Callable[[int], list[Any]]

POINTS, FITTED, TRAIL = "#0072b2", "#222222", "#009e73"
PATH = "#d55e00"
MARKERS = "o^sDvPX"


def plain(text: object) -> str:
    """Keep a user's text from being typeset as maths, or hidden from a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label(axes: Axes, title: str, x: object, y: object) -> None:
    axes.set_title(plain(title), loc="left")
    axes.set(xlabel=plain(x), ylabel=plain(y))
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=6)  # Long numbers would run together.


def scatter(axes: Axes, x: Array, y: Array, rows: int, **style: Any) -> None:
    """Draw points, smaller and fainter the more `rows` there are."""
    size, alpha = np.interp(rows, (100, 1000), (26, 7)), 0.9 if rows < 1000 else 0.4
    axes.scatter(x, y, s=size, alpha=alpha, linewidths=0, zorder=3, **style)


def spaced(count: int, most: int) -> Sequence[int]:
    """Choose indices, the first and last among them, closest where change is fast."""
    if count <= most:
        return range(count)
    share = np.linspace(0, 1, most) ** 2
    return [int(i) for i in np.arange(most) + np.round(share * (count - most))]


def padded(values: Array, share: float) -> tuple[float, float]:
    """Return the range of the finite values, widened by a share on each side."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 0.0)
    margin = share * ((high - low) or abs(high) or 1.0)
    return float(low - margin), float(high + margin)
