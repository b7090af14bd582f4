"""The panels `data` and `residuals`: which picture suits the inputs and the target."""

from typing import Any

import numpy as np

from derive.workbench.plots import classifiers, curves, density, style
from derive.workbench.plots.inputs import Curves, curves_of
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame


def data(axes: Axes, scene: Scene) -> Frame:
    if density.applies(scene):
        return density.Histogram(scene).draw(axes)
    if found := curves_in(scene):
        return curves.curves(axes, scene, found)
    if has_boundary(scene):
        return classifiers.boundary(axes, scene)
    if scene.observed is not None:
        return classifiers.confusion(axes, scene)
    return (
        _predictions(axes, scene) if scene.y is None else curves.observed(axes, scene)
    )


def residuals(axes: Axes, scene: Scene) -> Frame:
    if density.applies(scene):
        return density.Histogram(scene).draw_pulls(axes)
    return curves.residuals(axes, scene, curves_in(scene))


def has_boundary(scene: Scene) -> bool:
    labels = [each.labels for each in scene.inputs]
    return scene.observed is not None and labels == [None, None]


def curves_in(scene: Scene) -> Curves | None:
    """Return how to draw the fit as curves, if it can be."""
    found = None if has_boundary(scene) else curves_of(scene.inputs)
    # A colour stands for a group or for an entry of the prediction, and not for both.
    axes = scene.yhat.ndim + bool(found and found.title)
    return found if axes <= 2 else None


def _predictions(axes: Axes, scene: Scene) -> Frame:
    style.label(axes, "Predictions", "yhat", "rows")
    edges = np.linspace(*style.padded(scene.yhat, 0.05), 31)

    def frame(index: int) -> list[Any]:
        counts, _ = np.histogram(scene.predict(scene.states[index]), edges)
        return [axes.stairs(counts, edges, fill=True, color=style.POINTS)]

    return frame
