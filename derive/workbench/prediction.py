"""`predict`: a saved fit and a data file → a prediction for each row."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.results.bands import precision_of
from derive.results.evidence import flat
from derive.workbench.building import build_and_read, constants_of
from derive.workbench.classes import Array, Label
from derive.workbench.files import PathLike, inert
from derive.workbench.matching import dataset_like
from derive.workbench.roles import Names
from derive.workbench.saved import SavedFit, damaged, load_fit
from derive.workbench.saved_results import bands_of
from derive.workbench.tables import ReadOptions, Table
from derive.workbench.weighing import Weighing, weighing_of
from derive.workbench.wording import as_input_errors, counted

PREDICTIONS = r"\W*yhat"  # how the CSV and the JSON begin


@dataclass(frozen=True)
class Predictions:
    """One prediction for each row of the file, in its order.

    Attributes:
        yhat: NaN in a row that was left out.
        names: A heading for each number of a row.
        labels: The predicted classes, if there are any; None where `yhat` is NaN.
        low, high: The limits of a band, if one was asked for.
    """

    yhat: Array
    names: Sequence[str]
    labels: Sequence[Label | None] | None
    notes: Sequence[str]
    low: Array | None = None
    high: Array | None = None

    def csv(self) -> str:
        """Return CSV whose numbers read back exactly."""
        columns, names = [], []
        for key, values in self._figures().items():
            columns += values.reshape(len(values), -1).T.tolist()
            names += [name.replace("yhat", key, 1) for name in self.names]
        if self.labels is not None:
            safe = {label: inert(label) for label in set(self.labels)}
            columns.append([safe[label] for label in self.labels])
            names.append("label")
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(zip(*columns, strict=True))
        return text.getvalue()

    def json(self) -> str:
        figures = {key: values.tolist() for key, values in self._figures().items()}
        content = {**figures, "labels": self.labels, "notes": self.notes}
        return json.dumps(content, ensure_ascii=False)

    def _figures(self) -> dict[str, Array]:
        """Return the numbers that there are, with None for each that is not finite."""
        given = {"yhat": self.yhat, "low": self.low, "high": self.high}
        return {
            key: np.where(np.isfinite(values), values, np.array(None))
            for key, values in given.items()
            if values is not None
        }


def predict(
    fit: PathLike,
    data: PathLike,
    columns: Mapping[str, Names] | None = None,
    read: ReadOptions | None = None,
    *,
    drop_missing: bool = False,
    interval: str | None = None,
    level: float = 0.95,
) -> Predictions:
    """Apply a saved fit to a data file.

    Args:
        columns: The columns for a name of the formula, if not those of the fit.
        drop_missing: Give a row that lacks an input no prediction, and go on.
        interval: A "confidence" band holds the true curve, and a "prediction" band a
            new row, with the chance `level`.
    """
    saved = load_fit(fit)
    problem, trainer, table = build_and_read(
        saved.spec, {"name": saved.model}, data, read
    )
    if any(variable.name not in saved.columns for variable in problem.data):
        raise damaged(fit, "columns")
    if set(saved.params) != {parameter.name for parameter in problem.parameters}:
        raise damaged(fit, "params")
    weighing = _weighing(saved, table) if interval == "prediction" else Weighing({}, {})
    known = {"y", *saved.columns.get("y", ()), *(v.name for v in problem.inputs)}
    dataset = dataset_like(
        problem,
        table,
        saved,
        columns,
        drop=drop_missing,
        weights=weighing.weights,
        extra=weighing.columns(known),
    )
    selection = dataset.selection
    # The saved parameters have no names, so the codes of labels go without theirs.
    arrays = {v.identifier: np.asarray(dataset.arrays[v.name]) for v in problem.inputs}

    def predicted(params: Mapping[str, Any]) -> Array:
        with as_input_errors(selection.reworded):
            constants = constants_of(problem, saved.constants)
            found = trainer.predict(params, **arrays, **constants)
        shape = selection.rows, *found.shape[bool(arrays) :]
        return np.broadcast_to(found, shape)

    def for_all_rows(values: Array) -> Array:
        found = np.full((table.rows, *values.shape[1:]), np.nan)
        found[slice(None) if selection.kept is None else selection.kept] = values
        return found

    some, band = predicted(saved.params), []
    if interval:
        # A new row has no y yet, so a formula for its weight takes the prediction.
        by_row = weighing.options(dataset, y=some)
        weight = by_row.get("sample_weight")
        weight = precision_of(by_row["sigma"]) if "sigma" in by_row else weight
        params = {p.name: np.array(saved.params[p.name]) for p in problem.parameters}
        limits = bands_of(fit, saved, flat(params)).around(
            lambda x: predicted(_shaped_like(params, x)), interval, level, weight
        )
        band = [*map(for_all_rows, limits)]
    yhat = for_all_rows(some)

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
    return Predictions(yhat, _headings(saved, yhat.shape[1:]), labels, notes, *band)


def _weighing(saved: SavedFit, table: Table) -> Weighing:
    """Return how the fit weighed its rows, unless its weights were counts."""
    if not isinstance(basis := saved.results.get("basis"), dict):
        basis = {}
    parts = ("weights", "sigma") if basis.get("dispersion") else ()
    texts = {
        part: str(saved.results[part]) for part in parts if saved.results.get(part)
    }
    weighing = weighing_of(texts, table)
    for part in texts.keys() - weighing.trainers.keys():
        if not table.find(texts[part]):
            raise InputError(
                f"A prediction band needs each new row's {part}, which the fit took "
                f"from the column {texts[part]}. {table.contents}"
            )
    return weighing


def _shaped_like(params: Mapping[str, Array], x: Array) -> dict[str, Array]:
    parts = np.split(x, np.cumsum([each.size for each in params.values()]))
    pairs = zip(params.items(), parts, strict=False)
    return {name: part.reshape(each.shape) for (name, each), part in pairs}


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
