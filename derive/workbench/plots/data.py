"""The panels that show the data: a curve, a boundary, or observed against predicted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.plots import style
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame

CURVE_POINTS, GRID = 600, 120
TRAILS = 100
MOST_IN_LEGEND = 10


def data(axes: Axes, scene: Scene) -> Frame:
    """Draw the picture that suits the number of inputs and the kind of target."""
    width = 0 if scene.inputs is None else scene.inputs.shape[1]
    if width == 1 and scene.yhat.ndim <= 2:
        return _curve(axes, scene)
    if scene.observed is not None:
        return _boundary(axes, scene) if width == 2 else _confusion(axes, scene)
    return _histogram(axes, scene) if scene.y is None else _observed(axes, scene)


def residuals(axes: Axes, scene: Scene) -> Frame:
    """Draw y - yhat against the only input, or against the prediction."""
    y = scene.y
    if y is None:
        raise InputError("Residuals need a target y with the shape of the prediction.")
    x = None
    if scene.inputs is not None and scene.inputs.shape[1] == 1 and y.ndim == 1:
        x = scene.inputs[:, 0]
        _span(axes, x)
    across = "predicted" if x is None else scene.input_names[0]
    style.label(axes, "Residuals", across, "observed − predicted")
    axes.axhline(0, color=style.FITTED, linewidth=1)

    def points(yhat: Array) -> tuple[Array, Array]:
        return (yhat.ravel() if x is None else x), (y - yhat).ravel()

    return _moving_points(axes, scene, points)


def _curve(axes: Axes, scene: Scene) -> Frame:
    assert scene.inputs is not None
    x, count = scene.inputs[:, 0], len(scene.rows)
    grid = _span(axes, x)
    allowed = scene.problem.inputs[0].symbol.values
    grid = np.array(allowed) if allowed else grid
    final = scene.predict(scene.fit.params, grid[:, None])
    y, several = scene.y, final.ndim == 2
    if scene.classes and scene.observed is not None and several:
        # Each class has a line of points to itself, above the curves.
        places = np.arange(final.shape[1])
        y = (scene.observed[:, None] == places) * (1.05 + 0.04 * places)
        axes.set_yticks(np.linspace(0, 1, 6))
    for k, column in enumerate(() if y is None else y.reshape(count, -1).T):
        shown = column > 0 if scene.observed is not None and several else slice(None)
        colour = f"C{k}" if several else style.POINTS
        style.scatter(axes, x[shown], column[shown], count, color=colour)
    along = scene.classes.labels if scene.classes else scene.columns.get("y", ())
    if several and len(along) == final.shape[1]:
        for k, name in enumerate(along):
            axes.plot([], [], color=f"C{k}", label=style.plain(name))
        _legend(axes, len(along))
    up = scene.target_name
    if scene.classes and scene.classes.codes and str(scene.classes):
        up += f" ({scene.classes})"
    style.label(axes, "Data and fitted curve", scene.input_names[0], up)
    # A pole between the points must not flatten them.
    seen = np.append(scene.yhat, () if y is None else y)
    reach = style.padded(seen, 3 if scene.descends else 0.5)
    for params in scene.states[:1] if scene.descends else ():
        seen = np.append(seen, scene.predict(params).clip(*reach))
    seen = np.append(seen, final.clip(*reach))
    axes.set_ylim(style.padded(seen, 0.08))

    def line(index: int, trail: bool) -> list[Any]:
        curves = scene.predict(scene.states[index], grid[:, None]).reshape(
            len(grid), -1
        )
        colour = style.TRAIL if trail else style.FITTED
        look = {"linewidth": 0.6, "alpha": 0.5} if trail else {"linewidth": 1.8}
        return [
            axes.plot(grid, curve, color=f"C{k}" if several else colour, **look)[0]
            for k, curve in enumerate(curves.T)
        ]

    return _with_trail(scene, line, scene.descends and not several)


def _span(axes: Axes, x: Array) -> Array:
    """Choose the scale for an input, and return evenly spaced points across it."""
    levels = np.unique(x[x > 0])
    # Doses and the like: a wide range, and half of the levels in its first tenth.
    if (
        x.min() < 0
        or len(levels) < 4
        or levels[-1] < 100 * levels[0]
        or np.median(levels) > levels[-1] / 10
    ):
        return np.linspace(x.min(), x.max(), CURVE_POINTS)
    grid = np.geomspace(levels[0], levels[-1], CURVE_POINTS)
    if x.min() > 0:
        axes.set_xscale("log")
        return grid
    axes.set_xscale(
        "symlog", linthresh=10 ** np.floor(np.log10(levels[0])), linscale=0.6
    )
    axes.set_xlim(-levels[0] / 10, levels[-1] * 1.5)
    return np.append(np.linspace(0, levels[0], 30), grid)


def _boundary(axes: Axes, scene: Scene) -> Frame:
    classes, inputs = scene.classes, scene.inputs
    assert classes is not None and inputs is not None
    count, sides = len(classes.labels), []
    for k, name in enumerate(classes.labels):
        x, y = inputs[scene.observed == k].T
        look = {"color": f"C{k}", "marker": style.MARKERS[k % len(style.MARKERS)]}
        style.scatter(axes, x, y, len(inputs), label=style.plain(name), **look)
    _legend(axes, count, title=style.plain(scene.target_name))
    symbols = [variable.symbol for variable in scene.problem.inputs]
    for values, symbol in zip(inputs.T, (symbols[0], symbols[-1]), strict=True):
        side = np.linspace(*style.padded(values, 0.06), GRID).clip(
            symbol.low, symbol.high
        )
        sides.append(np.array(symbol.values) if symbol.values else np.unique(side))
    axes.set(
        xlim=style.padded(inputs[:, 0], 0.06), ylim=style.padded(inputs[:, 1], 0.06)
    )
    style.label(axes, "Decision boundary", *scene.input_names)
    across, up = np.meshgrid(*sides)
    points = np.column_stack([across.ravel(), up.ravel()])

    def line(index: int, trail: bool) -> list[Any]:
        yhat, artists = scene.predict(scene.states[index], points), []
        if yhat.ndim == 1:
            leads = [np.asarray(classes.cut) - yhat, yhat - np.asarray(classes.cut)]
        else:  # by how much each class is ahead of the best other one
            second, best = np.sort(yhat, axis=1)[:, -2:].T
            leads = [p - np.where(p == best, second, best) for p in yhat.T]
        look = {"colors": style.FITTED, "linewidths": 1.8}
        if trail:
            look = {"colors": style.TRAIL, "linewidths": 0.5, "alpha": 0.5}
        for k, lead in enumerate(leads):
            lead = np.ma.masked_invalid(lead.reshape(across.shape))
            if lead.count() and not trail and lead.max() > 0:
                fill = {"colors": f"C{k}", "alpha": 0.1}
                artists.append(axes.contourf(across, up, lead, [0, lead.max()], **fill))
            if lead.count() and k and lead.min() < 0 < lead.max():
                artists.append(axes.contour(across, up, lead, [0], **look))
        return artists

    return _with_trail(scene, line, count == 2 or scene.descends)


def _with_trail(
    scene: Scene, line: Callable[[int, bool], list[Any]], wanted: bool
) -> Frame:
    """Draw each earlier state once, faintly, and the present state afresh."""
    waiting = list(style.spaced(len(scene.states), TRAILS)) if wanted else []

    def frame(index: int) -> list[Any]:
        while waiting and waiting[0] < index:
            line(waiting.pop(0), True)
        return line(index, False)

    return frame


def _confusion(axes: Axes, scene: Scene) -> Frame:
    classes = scene.classes
    assert classes is not None
    count = len(classes.labels)
    name = scene.target_name
    style.label(axes, "Rows by class", f"predicted {name}", f"observed {name}")
    if count <= 2 * MOST_IN_LEGEND:
        names = [style.plain(label) for label in classes.labels]
        axes.set_xticks(range(count), names, rotation=45 if count > 4 else 0)
        axes.set_yticks(range(count), names)

    def frame(index: int) -> list[Any]:
        table = np.zeros((count, count), int)
        predicted = classes.predicted(scene.predict(scene.states[index]))
        np.add.at(table, (np.asarray(scene.observed), np.asarray(predicted)), 1)
        artists = [axes.imshow(table, cmap="Blues", vmin=0, aspect="auto")]
        for (i, j), rows in np.ndenumerate(table if count <= MOST_IN_LEGEND else []):
            colour = "white" if rows > table.max() / 2 else "black"
            artists.append(
                axes.text(j, i, rows, ha="center", va="center", color=colour)
            )
        return artists

    return frame


def _observed(axes: Axes, scene: Scene) -> Frame:
    y = np.ravel(np.asarray(scene.y))
    limits = style.padded(np.append(y, scene.yhat), 0.05)
    axes.plot(limits, limits, color=style.FITTED, linewidth=1)
    axes.set(xlim=limits, ylim=limits)
    style.label(axes, "Observed and predicted", "predicted", scene.target_name)
    return _moving_points(axes, scene, lambda yhat: (yhat.ravel(), y))


def _histogram(axes: Axes, scene: Scene) -> Frame:
    style.label(axes, "Predictions", "yhat", "rows")
    edges = np.linspace(*style.padded(scene.yhat, 0.05), 31)

    def frame(index: int) -> list[Any]:
        counts, _ = np.histogram(scene.predict(scene.states[index]), edges)
        return [axes.stairs(counts, edges, fill=True, color=style.POINTS)]

    return frame


def _moving_points(
    axes: Axes, scene: Scene, points: Callable[[Array], tuple[Array, Array]]
) -> Frame:
    """Draw points that depend on the prediction, in a frame that suits the last."""
    style.scatter(axes, *points(scene.yhat), len(scene.rows), color=style.POINTS)
    drawn = axes.collections[-1]

    def frame(index: int) -> list[Any]:
        drawn.set_offsets(np.column_stack(points(scene.predict(scene.states[index]))))
        return []

    return frame


def _legend(axes: Axes, count: int, **more: Any) -> None:
    if count <= MOST_IN_LEGEND:
        axes.legend(fontsize="small", **more)
