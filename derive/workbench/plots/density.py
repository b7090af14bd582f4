"""A histogram of one column under its fitted density, and the pulls of its bins."""

from functools import partial
from typing import Any

import numpy as np

from derive.results.evidence import Rows
from derive.results.families import POISSON
from derive.runtime import runtime
from derive.workbench.classes import Array
from derive.workbench.plots import scales, style
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Axes, Frame

MOST_BINS = 100
WITHIN = 8  # points in each bin, over which the density is summed


def applies(scene: Scene) -> bool:
    """Tell whether the loss is minus the logarithm of the density of one column."""
    model = scene.evidence.model
    if len(model.data) > 1 or model.data[0].shape:
        return False
    errors = _errors(scene, scene.states[-1], scene.table.columns[0])
    return model.likelihood or np.allclose(errors, -np.log(scene.yhat))


def _errors(scene: Scene, x: Array, values: Array) -> Array:
    table = runtime.Table(scene.table.layout, [values], len(values))
    point = scene.evidence.objective.at(x)
    return np.concatenate(table.reduce(lambda block: [point.run("errors", block)]))


class Histogram:
    """The rows in bins, and how many the fit expects in each."""

    def __init__(self, scene: Scene) -> None:
        self.scene, rows = scene, scene.evidence.objective.rows
        column = scene.evidence.model.data[0]
        self.name = scene.titles.get(column.name, column.spoken)
        low, high = rows.reduce(_range, lambda a, b: _range_of(np.append(a, b)))
        whole = not (scene.table.columns[0] % 1).any() and high - low < MOST_BINS
        if whole:  # A count has a probability, and no density between its values.
            self.edges, self.grid = (
                np.arange(low - 0.5, high + 1),
                np.arange(low, high + 1),
            )
        else:
            from matplotlib.ticker import MaxNLocator

            bins = int(np.clip(1.5 * np.sqrt(rows.count), 5, MOST_BINS))
            round_widths = MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10])
            self.edges = np.array(round_widths.tick_values(low, high))
            count = 2 * WITHIN * (len(self.edges) - 1) + 1
            self.grid = np.linspace(self.edges[0], self.edges[-1], count)[1::2]
        self.counts = rows.reduce(partial(_counts, self.edges))
        self.middles = (self.edges[1:] + self.edges[:-1]) / 2

    def curve(self, x: Array) -> Array:
        """Return the rows per bin at each point of the grid."""
        errors = _errors(self.scene, x, self.grid)
        density = np.nan_to_num(np.exp(np.nanmin(errors) - errors))
        # Scaled to the rows, since a typed likelihood may leave its constants out.
        return np.asarray(density * self.counts.mean() / density.mean())

    def draw(self, axes: Axes) -> Frame:
        scene, look = self.scene, {"color": style.POINTS, "linewidth": 0}
        axes.stairs(
            self.counts, self.edges, fill=True, alpha=0.45, label="data", **look
        )
        (line,) = axes.plot([], [], color=style.FITTED, linewidth=1.5, label="fit")
        line.set_data(self.grid, self.curve(scene.states[-1]))
        top = max(self.counts.max(), min(line.get_ydata().max(), 2 * self.counts.max()))
        axes.set_ylim(0, 1.06 * top)
        axes.set_xlim(self.edges[0], self.edges[-1])
        if scene.look.yscale == "log":
            axes.set(
                yscale="log", ylim=(self.counts[self.counts > 0].min() / 2, 2 * top)
            )
            scales.plain_log_ticks(axes.yaxis)
        up = f"rows per bin of {self.edges[1] - self.edges[0]:.3g}"
        style.label(axes, "Histogram and fitted density", self.name, up)
        style.legend(axes, 2)

        def frame(index: int) -> list[Any]:
            line.set_ydata(self.curve(scene.states[index]))
            return []

        return frame

    def draw_pulls(self, axes: Axes) -> Frame:
        """Draw each bin's excess over the fit, in standard deviations."""
        axes.axhline(0, color=style.FITTED, linewidth=0.8)
        style.label(axes, "Residuals", self.name, "deviance\nresidual")
        axes.margins(y=0.15)

        def frame(index: int) -> list[Any]:
            curve = self.curve(self.scene.states[index])
            expected = curve.reshape(len(self.counts), -1).mean(axis=1)
            deviance = POISSON.deviance(Rows(self.counts, expected, np.ones(1), 1.0))
            pulls = np.sign(self.counts - expected) * np.sqrt(deviance.clip(0))
            return list(axes.plot(self.middles, pulls, ".", color=style.POINTS))

        return frame


def _range_of(values: Array) -> Array:
    return np.array([values.min(), values.max()])


def _range(block: runtime.Block) -> Array:
    return _range_of(block.data[0])


def _counts(edges: Array, block: runtime.Block) -> Array:
    return np.histogram(block.data[0], edges, weights=block.weight)[0]
