"""`plot`: a picture of a trainer's own fit."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.results.evidence import Evidence, evidence_of
from derive.results.summaries import summarise
from derive.runtime import runtime
from derive.workbench.classes import Classes, classes_of
from derive.workbench.files import PathLike
from derive.workbench.plots.figure import draw
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Look

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    fit: Any,
    /,
    *data: Any,
    file: PathLike | None = None,
    panels: Sequence[str] = (),
    over: Sequence[str] = (),
    look: Look | None = None,
    **named: Any,
) -> Figure:
    """Draw a trainer's fit. The data is given as it was to `fit`.

    Args:
        fit: What `fit` returned, or the `FitError` that it raised.
        file: Where to write the picture. A `.gif` shows the fit step by step.
        panels: Their names; by default, those that suit the fit.
        over: One or two entries of the parameters, such as "w[0]", for the surface.
        look: Labels, scales and the kind of band.
    """
    failed = isinstance(fit, Exception)
    fit = fit.fit if failed else fit
    evidence = evidence_of(fit, data, named)
    trainer = sys.modules[type(fit.params).__module__]
    given = inspect.signature(trainer.fit).bind(*data, **named).arguments
    names = {name: getattr(value, "name", None) for name, value in given.items()}
    titles = {key: name for key, name in names.items() if isinstance(name, str)}
    summary = summarise(evidence, 0.95, "wald", {})
    scene = Scene(summary, titles, _classes(evidence), look or Look(), failed)
    return draw(scene, file, panels, over)


def _classes(evidence: Evidence) -> Classes | None:
    from derive.language import load, problem_of

    problem = problem_of(load(evidence.spec))
    target, rows = problem.data[-1], evidence.problem.rows
    assert isinstance(rows, runtime.Table)
    if target.name != "y":
        return None
    if target.one_hot or target.ordinal:
        (count,) = rows.layout.shape(evidence.model.data[-1].shape)
        return Classes(evidence.fit.classes or range(count + target.ordinal))
    y = np.asarray(rows.columns[-1], float)
    return classes_of(problem, target, y, {}) if y.ndim == 1 else None
