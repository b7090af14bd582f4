"""`predict`: a saved fit and a data file → a prediction for each row."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from derive.workbench.building import build_and_read, constants_of
from derive.workbench.classes import Array, Label
from derive.workbench.files import PathLike, inert
from derive.workbench.matching import dataset_like
from derive.workbench.roles import Names
from derive.workbench.saved import SavedFit, damaged, load_fit
from derive.workbench.tables import ReadOptions
from derive.workbench.wording import as_input_errors, counted

if TYPE_CHECKING:
    pass

PREDICTIONS = r"\W*yhat"  # how the CSV and the JSON begin


@dataclass(frozen=True)
class Predictions:
    """One prediction for each row of the file, in its order.

    Attributes:
        yhat: NaN in a row that was left out.
        names: A heading for each number of a row.
        labels: The predicted classes, if there are any; None where `yhat` is NaN.
    """

    yhat: Array
    names: Sequence[str]
    labels: Sequence[Label | None] | None
    notes: Sequence[str]

    def csv(self) -> str:
        """Return CSV whose numbers read back exactly."""
        columns, names = (
            self._plain().reshape(len(self.yhat), -1).T.tolist(),
            self.names,
        )
        if self.labels is not None:
            safe = {label: inert(label) for label in set(self.labels)}
            columns.append([safe[label] for label in self.labels])
            names = [*names, "label"]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))
        return text.getvalue()

    def json(self) -> str:
        content = {"yhat": self._plain().tolist(), "labels": self.labels}
        return json.dumps(content | {"notes": self.notes}, ensure_ascii=False)

    def _plain(self) -> Array:
        plain = self.yhat.astype(object)
        plain[~np.isfinite(self.yhat)] = None
        return plain


def predict(
    fit: PathLike,
    data: PathLike,
    columns: Mapping[str, Names] | None = None,
    read: ReadOptions | None = None,
    *,
    drop_missing: bool = False,
) -> Predictions:
    """Apply a saved fit to a data file.

    Args:
        columns: The columns for a name of the formula, if not those of the fit.
        drop_missing: Give a row that lacks an input no prediction, and go on.
    """
    saved = load_fit(fit)
    problem, trainer, table = build_and_read(
        saved.spec, {"name": saved.model}, data, read
    )
    if any(variable.name not in saved.columns for variable in problem.data):
        raise damaged(fit, "columns")
    if set(saved.params) != {parameter.name for parameter in problem.parameters}:
        raise damaged(fit, "params")
    dataset = dataset_like(problem, table, saved, columns, drop=drop_missing)
    selection = dataset.selection
    # The saved parameters have no names, so the codes of labels go without theirs.
    arrays = {v.identifier: np.asarray(dataset.arrays[v.name]) for v in problem.inputs}
    with as_input_errors(selection.reworded):
        constants = constants_of(problem, saved.constants)
        some = trainer.predict(saved.params, **arrays, **constants)
    yhat = np.full((table.rows, *some.shape[bool(arrays) :]), np.nan)
    yhat[slice(None) if selection.kept is None else selection.kept] = some

    notes = list(selection.notes)
    finite = np.asarray(np.isfinite(yhat).reshape(table.rows, -1).all(axis=1))
    if len(failed := np.flatnonzero(~selection.of(finite))):
        notes.append(
            f"The formula has no finite value in {counted(len(failed), 'row')}; "
            f"the first is {selection.where(int(failed[0]))}."
        )
    classes = saved.classes.get("y")
    places, labels = classes.predicted(yhat) if classes else None, None
    if classes and places is not None:
        choice = np.array([*classes.labels, None], dtype=object)
        labels = choice[np.where(finite, places, -1)].tolist()
    return Predictions(yhat, _headings(saved, yhat.shape[1:]), labels, notes)


def _headings(saved: SavedFit, shape: tuple[int, ...]) -> list[str]:
    if not shape:
        return ["yhat"]
    classes = saved.classes.get("y")
    along = classes.labels if classes else saved.columns.get("y", ())
    if classes and shape == (len(along) - 1,):
        return [f"yhat[{low}|{high}]" for low, high in pairwise(along)]
    if shape == (len(along),):
        return [f"yhat[{label}]" for label in along]
    return [f"yhat{list(index)}" for index in np.ndindex(shape)]
