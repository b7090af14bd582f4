"""The panels that show the way to the minimum: the loss, and the error surface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.workbench.classes import Array
from derive.workbench.plots import style
from derive.workbench.plots.landscape import Landscape, landscape_of
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame

CURVE_POINTS, LEVELS = 200, 14
FINE_GRID, COARSE_GRID, COSTLY = 51, 25, 100_000  # COSTLY is rows times parameters.
MOST_MARKED, TANGENTS = 200, 30
HIGHEST = 1e100  # loss that is drawn; matplotlib's own ticks overflow near the limit


def loss(axes: Axes, scene: Scene) -> Frame:
    """Draw the loss after each epoch or iteration."""
    losses = np.append(scene.loss(scene.states[0]), scene.fit.history.loss)
    losses = losses.clip(max=HIGHEST)
    steps = np.arange(len(losses))
    marker = "." if len(losses) <= 30 else ""
    axes.plot(steps, losses, color=style.POINTS, marker=marker)
    if 0 < 1000 * losses.min() < losses.max():
        axes.set_yscale("log")
    if np.allclose(losses, losses[-1], rtol=1e-6, atol=0):  # Do not magnify rounding.
        axes.set_ylim(style.padded(losses[-1:], 0.1))
    axes.xaxis.get_major_locator().set_params(integer=True)
    style.label(axes, "Loss", scene.unit, "mean error")

    def frame(index: int) -> list[Any]:
        step = scene.steps[index]
        return list(axes.plot(step, losses[step], "o", color=style.PATH))

    return frame


def surface(axes: Axes, scene: Scene, over: Sequence[str] = ()) -> Frame:
    """Draw the loss over one parameter or two, and the path across it."""
    land, layout = landscape_of(scene, over), scene.evidence.problem.layout
    path = np.array(scene.states)[:, land.entries]
    names = [layout.label(entry) for entry in land.entries]
    count = FINE_GRID if scene.table.length * layout.size < COSTLY else COARSE_GRID
    count = CURVE_POINTS if len(names) == 1 else count
    sides = [land.side(which, way, count) for which, way in enumerate(path.T)]
    axes.set_xlim(sides[0][0], sides[0][-1])
    others = ""
    if layout.size > len(names):
        others = ", through the minimum" if land.known else ", cut at the last step"
    if len(names) == 1:
        costs = np.array([land.height([value]) for value in sides[0]])
        axes.plot(sides[0], costs, color=style.POINTS)
        axes.set_ylim(style.padded(costs, 0.08))
        style.label(axes, f"Cost and its tangents{others}", names[0], "mean error")
        if scene.failed:  # Each step overshoots further than the last.
            heights = [land.height(point) for point in path]
            axes.plot(path, heights, color=style.PATH, linewidth=0.8, linestyle=":")
        return _tangents(axes, land, path[:, 0], np.ptp(sides[0]))
    _contours(axes, sides, [[land.height([a, b]) for a in sides[0]] for b in sides[1]])
    axes.set_ylim(sides[1][0], sides[1][-1])
    style.label(axes, f"Error surface{others}", *names)
    if land.known:
        star = {"marker": "*", "s": 130, "color": "white", "linewidths": 0}
        axes.scatter(*land.centre[land.entries], **star)

    def walk(index: int) -> list[Any]:
        marker = "." if len(path) <= MOST_MARKED else ""
        look = {"color": style.PATH, "linewidth": 1, "markersize": 3}
        line = axes.plot(*path[: index + 1].T, marker=marker, **look)
        return [*line, *axes.plot(*path[index], "o", color=style.PATH, mec="white")]

    return walk


def _tangents(axes: Axes, land: Landscape, path: Array, width: float) -> Frame:
    shown, reach = style.spaced(len(path), TANGENTS), width * np.array([-0.15, 0.15])

    def tangent(index: int, **look: Any) -> list[Any]:
        x = path[index]
        cost, slope = land.height([x]), land.slope(x)
        line = axes.plot(x + reach, cost + slope * reach, color=style.PATH, **look)
        return [*line, *axes.plot(x, cost, "o", color=style.PATH, **look)]

    def frame(index: int) -> list[Any]:
        faint = {"linewidth": 0.7, "alpha": 0.5, "markersize": 4}
        earlier = [a for i in shown if i < index for a in tangent(i, **faint)]
        return earlier + tangent(index, linewidth=1.8)

    return frame


def _contours(axes: Axes, sides: Sequence[Array], losses: list[list[float]]) -> None:
    heights = np.ma.masked_invalid(losses)
    # Quantiles give the valley floor as many lines as the steep walls.
    shares = np.linspace(0, 1, LEVELS) ** 1.6
    levels = np.unique(np.quantile(heights.compressed().tolist() or [0], shares))
    if len(levels) > 1:
        from matplotlib.colors import BoundaryNorm

        look = {"cmap": "Blues_r", "norm": BoundaryNorm(levels, 256), "alpha": 0.85}
        filled = axes.contourf(*sides, heights, levels, **look)
        axes.figure.colorbar(filled, ax=axes, format="%.4g", label="mean error")
