"""The panels that show the way to the minimum: the loss, and the error surface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.estimates import flat
from derive.workbench.plots import style
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame
from derive.workbench.wording import listed

CURVE_POINTS, LEVELS = 200, 14
FINE_GRID, COARSE_GRID, COSTLY = 51, 25, 100_000  # COSTLY is rows times parameters.
MOST_MARKED, MOST_TRIED, TANGENTS = 200, 50, 30
RISE = 0.1  # The loss rises by this share, at least, towards an edge of the surface.


def loss(axes: Axes, scene: Scene) -> Frame:
    """Draw the loss after each epoch or iteration."""
    losses = np.append(scene.loss(scene.states[0]), scene.fit.history.loss)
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
    """Draw the loss over one parameter or two, with the others at their estimates."""
    entries = _entries(scene, over)
    path = np.array([flat(state)[entries] for state in scene.states])
    names = [list(scene.names.values())[entry] for entry in entries]
    grid = FINE_GRID if len(scene.rows) * len(scene.names) < COSTLY else COARSE_GRID
    count = CURVE_POINTS if len(entries) == 1 else grid
    sides = [
        _side(scene, e, way, count) for e, way in zip(entries, path.T, strict=True)
    ]
    estimates = flat(scene.fit.params)

    def at(values: Sequence[float] | Array) -> dict[str, Array]:
        point = estimates.copy()
        point[entries] = values
        return scene.unflatten(point)

    others = ", the rest as fitted" * (len(estimates) > len(entries))
    axes.set_xlim(sides[0][0], sides[0][-1])
    if len(entries) == 1:
        costs = np.array([scene.loss(at([value])) for value in sides[0]])
        axes.plot(sides[0], costs, color=style.POINTS)
        axes.set_ylim(style.padded(costs, 0.08))
        style.label(axes, f"Cost and its tangents{others}", names[0], "mean error")
        shown = style.spaced(len(path), TANGENTS)
        reach = np.ptp(sides[0]) * np.array([-0.15, 0.15])

        def tangent(index: int, **look: Any) -> list[Any]:
            x, params = path[index, 0], at(path[index])
            cost, slope = scene.loss(params), flat(scene.gradient(params))[entries[0]]
            line = axes.plot(x + reach, cost + slope * reach, color=style.PATH, **look)
            return [*line, *axes.plot(x, cost, "o", color=style.PATH, **look)]

        def frame(index: int) -> list[Any]:
            faint = {"linewidth": 0.7, "alpha": 0.5, "markersize": 4}
            earlier = [a for i in shown if i < index for a in tangent(i, **faint)]
            return earlier + tangent(index, linewidth=1.8)

        return frame
    _contours(
        axes, sides, [[scene.loss(at([a, b])) for a in sides[0]] for b in sides[1]]
    )
    axes.set_ylim(sides[1][0], sides[1][-1])
    style.label(axes, f"Error surface{others}", *names)

    def walk(index: int) -> list[Any]:
        marker = "." if len(path) <= MOST_MARKED else ""
        look = {"color": style.PATH, "linewidth": 1, "markersize": 3}
        line = axes.plot(*path[: index + 1].T, marker=marker, **look)
        return [*line, *axes.plot(*path[index], "o", color=style.PATH, mec="white")]

    return walk


def _entries(scene: Scene, over: Sequence[str]) -> list[int]:
    """Return the places of the chosen parameters, or of the first two that matter."""
    if not over:
        return _telling(scene)
    places: dict[str, int] = {}
    for names in (scene.names, scene.names.values()):
        places |= {name.replace(" ", ""): i for i, name in enumerate(names)}
    entries = [places.get(name.replace(" ", ""), -1) for name in over]
    if -1 in entries or len(entries) > 2 or len(set(entries)) < len(entries):
        known = listed(scene.names.values())
        raise InputError(f"--over takes one or two of these parameters: {known}.")
    return entries


def _telling(scene: Scene) -> list[int]:
    """Prefer entries that moved and that the loss feels, unlike a dead unit's."""
    start, end = flat(scene.states[0]), flat(scene.fit.params)
    moved, least = start != end, scene.loss(scene.fit.params)
    entries = np.flatnonzero(moved if moved.any() else ~moved)[:MOST_TRIED].tolist()

    def is_idle(entry: int) -> bool:
        point = np.where(np.arange(len(end)) == entry, start, end)
        return abs(scene.loss(scene.unflatten(point)) - least) <= 1e-6 * abs(least)

    return sorted(sorted(entries, key=is_idle)[:2])


def _side(scene: Scene, entry: int, way: Array, count: int) -> Array:
    """Return values of one parameter around its way, within what the spec allows."""
    owner = list(scene.names)[entry].partition("[")[0]
    symbol = scene.problem.symbols[owner]
    # The far side of the valley belongs in the picture too.
    low, high = style.padded(np.append(way, way[-1] + (way[-1] - way[0]) / 2), 0.2)
    point, least = flat(scene.fit.params), scene.loss(scene.fit.params)

    def is_level(value: float) -> bool:
        point[entry] = np.clip(value, symbol.low, symbol.high)
        return abs(scene.loss(scene.unflatten(point)) - least) <= RISE * abs(least)

    # Around a very short way there is only rounding to see, so reach for the walls.
    size = abs(way[-1]) or 1.0
    while 0 < high - low < size and (
        high - low < 1e-8 * size or (is_level(low) and is_level(high))
    ):
        low, high = low - (high - low) / 2, high + (high - low) / 2
    return np.linspace(max(low, symbol.low), min(high, symbol.high), count)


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
