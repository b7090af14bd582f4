"""The panels of a classifier: its boundary, its errors, and its probabilities."""

from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.plots import style
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame
from derive.workbench.scores import roc_curve

GRID = 120
BINS, FEWEST_IN_BIN = 10, 15


def boundary(axes: Axes, scene: Scene) -> Frame:
    """Draw the classes over two quantities, and where the predicted class changes."""
    classes, (first, second) = scene.classes, scene.inputs
    assert classes is not None
    count, sides = len(classes.labels), []
    for k, name in enumerate(classes.labels):
        x, y = (each.values[scene.observed == k] for each in scene.inputs)
        look = {"label": style.plain(name), **style.of_group(k)}
        style.scatter(axes, x, y, scene.table.length, **look)
    if count <= style.MOST_IN_LEGEND:
        axes.legend(fontsize="small", title=style.plain(scene.target_name))
    for each, limit in zip(scene.inputs, (axes.set_xlim, axes.set_ylim), strict=True):
        column = scene.evidence.model.data[each.place]
        low, high = limit(style.padded(each.values, 0.06))
        side = np.linspace(low, high, GRID)
        sides.append(np.unique(column.values or side.clip(column.low, column.high)))
    style.label(axes, "Decision boundary", first.name, second.name)
    across, up = np.meshgrid(*sides)
    points = scene.like(0, [(first, across.ravel()), (second, up.ravel())])

    def line(index: int, trail: bool) -> list[Any]:
        artists = []
        look = {"colors": style.FITTED, "linewidths": 1.8}
        if trail:
            look = {"colors": style.TRAIL, "linewidths": 0.5, "alpha": 0.5}
        for k, lead in enumerate(
            _leads(scene, scene.predict(scene.states[index], points))
        ):
            lead = np.ma.masked_invalid(lead.reshape(across.shape))
            if lead.count() and not trail and lead.max() > 0:
                fill = {"colors": style.of_group(k)["color"], "alpha": 0.1}
                artists.append(axes.contourf(across, up, lead, [0, lead.max()], **fill))
            if lead.count() and k and lead.min() < 0 < lead.max():
                artists.append(axes.contour(across, up, lead, [0], **look))
        return artists

    return style.with_trail(len(scene.states) * (count == 2 or scene.descends), line)


def _leads(scene: Scene, yhat: Array) -> list[Array]:
    """Return by how much each class is ahead of the best other one."""
    assert scene.classes is not None
    if yhat.ndim == 1:
        return [
            np.asarray(scene.classes.cut) - yhat,
            yhat - np.asarray(scene.classes.cut),
        ]
    if yhat.shape[1] < len(scene.classes.labels):  # those of ordered classes add up
        yhat = np.diff(yhat, prepend=0, append=1)
    second, best = np.sort(yhat, axis=1)[:, -2:].T
    return [p - np.where(p == best, second, best) for p in yhat.T]


def confusion(axes: Axes, scene: Scene) -> Frame:
    """Draw how many rows of each class are predicted as each."""
    classes = scene.classes
    assert classes is not None
    count, name = len(classes.labels), scene.target_name
    style.label(axes, "Rows by class", f"predicted {name}", f"observed {name}")
    if count <= 2 * style.MOST_IN_LEGEND:
        names = [style.plain(label) for label in classes.labels]
        axes.set_xticks(range(count), names, rotation=45 if count > 4 else 0)
        axes.set_yticks(range(count), names)

    def frame(index: int) -> list[Any]:
        table = np.zeros((count, count))
        predicted = classes.predicted(scene.predict(scene.states[index]))
        cells = np.asarray(scene.observed), np.asarray(predicted)
        np.add.at(table, cells, _weights(scene))
        artists = [axes.imshow(table, cmap="Blues", vmin=0, aspect="auto")]
        for (i, j), rows in np.ndenumerate(
            table if count <= style.MOST_IN_LEGEND else []
        ):
            look = {"color": "white" if rows > table.max() / 2 else "black"}
            artists.append(
                axes.text(j, i, f"{rows:.4g}", ha="center", va="center", **look)
            )
        return artists

    return frame


def roc(axes: Axes, scene: Scene) -> Frame:
    """Draw the rates of true and false positives as the cut moves."""
    positive = _positive(scene, axes)
    style.label(axes, "ROC curve", "false positive rate", "true positive rate")

    def frame(index: int) -> list[Any]:
        yhat = scene.predict(scene.states[index])
        rates = roc_curve(positive, yhat, _weights(scene))
        return list(axes.plot(*rates, color=style.POINTS))

    return frame


def calibration(axes: Axes, scene: Scene) -> Frame:
    """Draw the share of positive rows, in bins of the predicted probability."""
    positive, weights = _positive(scene, axes), _weights(scene)
    up = f"observed share of {scene.target_name}"
    style.label(axes, "Calibration", "predicted probability", up)
    bins = int(np.clip(len(positive) // FEWEST_IN_BIN, 2, BINS))

    def frame(index: int) -> list[Any]:
        yhat = scene.predict(scene.states[index])
        edges = np.quantile(yhat, np.linspace(0, 1, bins + 1)[1:-1])
        places = np.unique(np.searchsorted(edges, yhat), return_inverse=True)[1]
        count = np.bincount(places, weights)
        x, y = (
            np.bincount(places, weights * each) / count for each in (yhat, positive)
        )
        bars = np.sqrt(y * (1 - y) / count)
        drawn = axes.errorbar(x, y, bars, fmt="o", color=style.POINTS, elinewidth=0.9)
        return list(drawn.get_children())

    return frame


def _positive(scene: Scene, axes: Axes) -> Array:
    """Return which rows are of the second class, and draw the diagonal of chance."""
    if scene.observed is None or scene.yhat.ndim > 1:
        raise InputError("The panels roc and calibration need a target of two classes.")
    axes.plot([0, 1], [0, 1], color=style.FITTED, linewidth=0.8, linestyle="--")
    return np.asarray(scene.observed == 1)


def _weights(scene: Scene) -> Array:
    weight = scene.table.weight
    return np.ones(scene.table.length) if weight is None else weight
