"""What the panels have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array

Axes: TypeAlias = Any  # matplotlib is optional.
# A panel draws what stays, and returns this: it draws the state of a given index and
# the trail behind it, and returns the artists, which the next frame removes.
Frame: TypeAlias = Callable[[int], list[Any]]

POINTS, FITTED, TRAIL = "#0072b2", "#222222", "#009e73"
PATH, FAILED = "#d55e00", "#c00000"
MARKERS = "o^sDvPX"
# Okabe and Ito's colours, which readers with any kind of colour blindness tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MOST_IN_LEGEND, TRAILS = 10, 100


@dataclass(frozen=True)
class Look:
    """The user's choices for a picture. None leaves one to suit the data.

    Attributes:
        title: In place of the formula; "" for none.
        xlabel, ylabel: Of the panel that shows the data.
        xscale, yscale: Of that panel: "linear" or "log".
        band: Around a fitted curve: "confidence", "prediction" or "none".
    """

    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    xscale: str | None = None
    yscale: str | None = None
    band: str | None = None

    def __post_init__(self) -> None:
        if not {self.xscale, self.yscale} <= {None, "linear", "log"}:
            raise InputError("A scale is 'linear' or 'log'.")


def plain(text: object) -> str:
    """Keep a user's text from being typeset as maths, or hidden from a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label(axes: Axes, title: str, x: object, y: object) -> None:
    axes.set_title(plain(title), loc="left")
    axes.set(xlabel=plain(x), ylabel=plain(y))
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=6)  # Long numbers would run together.


def scatter(axes: Axes, x: Array, y: Array, rows: int, **style: Any) -> None:
    """Draw points, smaller and fainter the more `rows` there are."""
    size, alpha = np.interp(rows, (50, 1000), (26, 6)), 0.9 if rows < 1000 else 0.3
    axes.scatter(x, y, s=size, alpha=alpha, linewidths=0, zorder=3, **style)


def of_group(k: int) -> dict[str, str]:
    """Return a colour and a marker. The pairs do not repeat before the 49th."""
    marker = MARKERS[(k + k // len(COLOURS)) % len(MARKERS)]
    return {"color": COLOURS[k % len(COLOURS)], "marker": marker}


def legend(axes: Axes, count: int, title: str = "") -> None:
    if count <= MOST_IN_LEGEND and axes.get_legend_handles_labels()[0]:
        look = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}
        axes.legend(title=plain(title) or None, frameon=False, **look)


def with_trail(states: int, line: Callable[[int, bool], list[Any]]) -> Frame:
    """Draw each of so many earlier states once, faintly, and the present one afresh."""
    waiting = list(spaced(states, TRAILS))

    def frame(index: int) -> list[Any]:
        while waiting and waiting[0] < index:
            line(waiting.pop(0), True)
        return line(index, False)

    return frame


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
