"""The panels of a fitted quantity: curves with their bands, and the residuals."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.plots import scales, style
from derive.workbench.plots.inputs import Curves
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame

MOST_BANDS = 4  # More would hide one another.


def curves(axes: Axes, scene: Scene, found: Curves) -> Frame:
    """Draw the points, and a curve for each group or for each entry of yhat."""
    along, groups = found.along, range(len(found.names))
    across = scales.across(along.values, scene.look.xscale)
    across.set_on(axes)
    grid, places = across.grid()
    if allowed := scene.evidence.model.data[along.place].values:
        grid = places = np.array(allowed)
    firsts = [int((found.groups == k).argmax()) for k in groups]
    tables = [scene.like(row, [(along, grid)]) for row in firsts]

    def heights(x: Array) -> Array:
        """Return a column for each curve."""
        return np.hstack([scene.predict(x, t).reshape(len(grid), -1) for t in tables])

    final = heights(scene.states[-1])
    several = final.shape[1] > 1
    _points(axes, scene, found, across.place(along.values))
    band = _band(axes, scene, heights, places)
    style.legend(axes, final.shape[1], found.title)
    up = scene.target_name
    if scene.classes and scene.classes.codes and str(scene.classes):
        up += f" ({scene.classes})"
    style.label(axes, "Data and fitted curve", along.name, up)
    _set_heights(axes, scene, np.append(final, band))

    def line(index: int, trail: bool) -> list[Any]:
        look = {"linewidth": 0.6, "alpha": 0.5} if trail else {"linewidth": 1.5}
        alone = style.TRAIL if trail else style.FITTED
        drawn = []
        for k, curve in enumerate(heights(scene.states[index]).T):
            colour = style.of_group(k)["color"] if several else alone
            drawn += axes.plot(places, curve, color=colour, zorder=4, **look)
        return drawn

    return style.with_trail(len(scene.states) * (scene.descends and not several), line)


def _points(axes: Axes, scene: Scene, found: Curves, x: Array) -> None:
    y, rows = scene.y, len(x)
    if scene.yhat.ndim == 1:
        series = [(name, found.groups == k, y) for k, name in enumerate(found.names)]
    elif scene.classes and scene.observed is not None:
        # Each class has a line of points to itself, above the curves.
        y = 1.05 + 0.04 * scene.observed
        labels = enumerate(scene.classes.labels)
        series = [(str(label), scene.observed == k, y) for k, label in labels]
        axes.set_yticks(np.linspace(0, 1, 6))
    else:
        layout, every = scene.evidence.problem.layout, np.ones(rows, bool)
        names = layout.naming and layout.naming.codings.get("y")
        pairs = zip(
            names or range(scene.yhat.shape[1]), () if y is None else y.T, strict=False
        )
        series = [(str(name), every, column) for name, column in pairs]
    for k, (name, shown, heights) in enumerate(series):
        if heights is None:
            continue
        look = style.of_group(k)
        style.scatter(
            axes, x[shown], heights[shown], rows, label=style.plain(name), **look
        )
        if scene.error_bars is not None:
            bars = {"fmt": "none", "ecolor": look["color"], "elinewidth": 0.9}
            axes.errorbar(x[shown], heights[shown], scene.error_bars[shown], **bars)


def _band(
    axes: Axes, scene: Scene, heights: Callable[[Array], Array], places: Array
) -> Array:
    """Shade the band of each curve, and return the limits of all."""
    asked, count = scene.look.band, heights(scene.states[-1]).shape[1]
    wanted = asked != "none" and (asked or (count <= MOST_BANDS and not scene.descends))
    low = high = np.zeros((len(places), 0))
    kind, level = asked or "confidence", scene.summary.level
    if wanted and scene.fit.converged:
        # A band that nobody asked for is left out where there is none.
        with suppress(*[InputError] * (asked is None)):
            low, high = scene.summary.bands.around(heights, kind, level)
    for k, limits in enumerate(zip(low.T, high.T, strict=True)):
        colour = style.of_group(k)["color"] if count > 1 else style.FITTED
        axes.fill_between(places, *limits, color=colour, alpha=0.15, linewidth=0)
    if low.size:
        name = f"{100 * level:g}% {kind} band"
        axes.fill_between(
            [], [], color=style.FITTED, alpha=0.15, linewidth=0, label=name
        )
    return np.append(low, high)


def _set_heights(axes: Axes, scene: Scene, drawn: Array) -> None:
    """Fit the vertical axis to the points, which a pole must not flatten."""
    seen = np.append(scene.yhat, () if scene.y is None else scene.y)
    if scene.y is not None and scene.error_bars is not None:
        seen = np.append(seen, [scene.y - scene.error_bars, scene.y + scene.error_bars])
    if scene.observed is not None and scene.yhat.ndim == 2:
        seen = np.append(seen, [0, 1.05 + 0.04 * scene.observed.max()])
    if scene.descends:
        drawn = np.append(drawn, scene.predict(scene.states[0]))
    log = _logarithmic(scene)
    if log:
        seen, drawn = np.log(seen), np.log(drawn)
    reach = style.padded(seen, 3 if scene.descends else 0.25)
    limits = style.padded(np.append(seen, drawn.clip(*reach)), 0.05)
    if log:
        axes.set_yscale("log")
        axes.set_ylim(np.exp(limits))
        scales.plain_log_ticks(axes.yaxis)
    else:
        axes.set_ylim(limits)


def _logarithmic(scene: Scene) -> bool:
    """Choose a logarithmic y axis where the errors are a share of a wide-ranging y."""
    y, spread = scene.y, scene.spread
    if scene.look.yscale or y is None or spread is None:
        return scene.look.yscale == "log"
    if min(y.min(), scene.yhat.min()) <= 0 or y.max() < 10 * y.min():
        return False
    return bool(np.log(spread / scene.yhat).std() < 0.3 * np.log(scene.yhat).std())


def observed(axes: Axes, scene: Scene) -> Frame:
    """Draw each target against its prediction."""
    y = np.ravel(np.asarray(scene.y))
    if _predictions_are_logarithmic(scene):
        axes.set_xscale("log")
    if _logarithmic(scene) or (axes.get_xscale() == "log" and y.min() > 0):
        axes.set_yscale("log")
    elif axes.get_xscale() == "log":  # Counts may be zero.
        axes.set_yscale("symlog", linthresh=y[y > 0].min(initial=1), linscale=0.4)
    frame = _moving_points(axes, scene, lambda yhat: (yhat.ravel(), y))
    equal = np.sort(scene.yhat, axis=None)
    axes.plot(equal, equal, color=style.FITTED, linewidth=1.2, zorder=4)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            scales.plain_log_ticks(axis)
    if axes.get_yscale() == "symlog":
        axes.yaxis.set_major_formatter("{x:g}")
    name = scene.target_name
    style.label(axes, "Observed and predicted", f"predicted {name}", f"observed {name}")
    return frame


def _predictions_are_logarithmic(scene: Scene) -> bool:
    if scene.look.xscale or scene.spread is None:
        return scene.look.xscale == "log"
    return bool(0 < 100 * scene.yhat.min() < scene.yhat.max())


def residuals(axes: Axes, scene: Scene, found: Curves | None) -> Frame:
    """Draw the residuals against the input, or against the prediction."""
    if scene.y is None:
        raise InputError("Residuals need a target y with the shape of the prediction.")
    x, name, groups = None, f"predicted {scene.target_name}", None
    if found and scene.y.ndim == 1:
        across = scales.across(found.along.values, scene.look.xscale)
        across.set_on(axes)
        x, name, groups = (
            across.place(found.along.values),
            found.along.name,
            found.groups,
        )
    elif _predictions_are_logarithmic(scene):
        axes.set_xscale("log")

    def points(yhat: Array) -> tuple[Array, Array]:
        return (yhat.ravel() if x is None else x), scene.residuals(yhat).ravel()

    frame = _moving_points(axes, scene, points, groups)
    if x is None and axes.get_xscale() == "log":
        scales.plain_log_ticks(axes.xaxis)
    style.label(axes, "Residuals", name, scene.residual_name)
    axes.axhline(0, color=style.FITTED, linewidth=0.8)
    axes.set_ylim(style.padded(np.append(points(scene.yhat)[1], 0), 0.15))
    return frame


def _moving_points(
    axes: Axes,
    scene: Scene,
    points: Callable[[Array], tuple[Array, Array]],
    groups: Array | None = None,
) -> Frame:
    """Draw points that depend on the prediction, in a frame that suits the last."""
    x, y = points(scene.yhat)
    groups = np.zeros(len(x), int) if groups is None else groups
    drawn = []
    for k in range(groups.max() + 1):
        shown = groups == k
        style.scatter(axes, x[shown], y[shown], len(x), **style.of_group(k))
        drawn.append((axes.collections[-1], shown))

    def frame(index: int) -> list[Any]:
        moved = np.column_stack(points(scene.predict(scene.states[index])))
        for artist, shown in drawn:
            artist.set_offsets(moved[shown])
        return []

    return frame
