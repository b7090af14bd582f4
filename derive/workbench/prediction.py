"""`predict`: a saved fit and a data file → a prediction for each row."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.workbench.building import build_and_read, constants_of
from derive.workbench.classes import Array, Label
from derive.workbench.dataset import coded, select, values_of
from derive.workbench.files import PathLike
from derive.workbench.roles import Names, by_hand
from derive.workbench.saved import SavedFit, damaged, load_fit
from derive.workbench.tables import Column, ReadOptions, Table
from derive.workbench.wording import as_input_errors, counted, listed

if TYPE_CHECKING:
    from derive.language import Problem

PREDICTIONS = r"\W*yhat"  # how the CSV and the JSON begin
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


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
            inert = {label: _inert(label) for label in set(self.labels)}
            columns.append([inert[label] for label in self.labels])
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
    found = _columns(problem, saved, table, columns or {})
    used = [column for each in found.values() for column in each]
    selection = select(table, used, drop=drop_missing)
    arrays = {}
    for variable in problem.inputs:
        classes, given = saved.classes.get(variable.name), found[variable.name]
        text = bool(classes and isinstance(classes.labels[0], str) and len(given) == 1)
        values = values_of(variable, given, selection, text=text)
        arrays[variable.identifier] = coded(variable, values, classes, selection)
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


def _columns(
    problem: Problem, saved: SavedFit, table: Table, chosen: Mapping[str, Names]
) -> dict[str, list[Column]]:
    """Find the columns of each input: by hand, by name, or in the same places."""
    given, found = by_hand(problem, table, chosen), {}
    for name in (variable.name for variable in problem.inputs):
        wanted = saved.columns[name]
        known = {} if name in given else _by_fitted_name(problem, saved, table)
        found[name] = given.get(name) or [known[n] for n in wanted if n in known]
        if len(found[name]) != len(wanted):
            lacking = [n for n in wanted if n not in known]
            raise InputError(
                f"The fit took {name} from {counted(len(wanted), 'column')}, and "
                f"nothing here stands for {listed(lacking)}. Pass --column "
                f"{name}={'A,B,...' if wanted[1:] else 'COLUMN'}, in the order of the "
                f"fit. {table.contents}"
            )
    return found


def _by_fitted_name(
    problem: Problem, saved: SavedFit, table: Table
) -> dict[str, Column]:
    """Return the file's columns under the names that they had in the fit."""
    inputs = {name for v in problem.inputs for name in saved.columns[v.name]}
    if table.has_header:
        found = {name: table.find(name) for name in inputs}
        # A loose match must not give the one column t for both t and T.
        exact = {
            column for name, column in found.items() if column and column.name == name
        }
        return {
            name: column
            for name, column in found.items()
            if column and (column.name == name or column not in exact)
        }
    # Places count only if the file is laid out as the fit's was, with or without y.
    targets = {name for names in saved.columns.values() for name in names} - inputs
    for names in (saved.positions, [n for n in saved.positions if n not in targets]):
        if len(names) == len(table.columns):
            return dict(zip(names, table.columns, strict=True))
    return {}


def _headings(saved: SavedFit, shape: tuple[int, ...]) -> list[str]:
    if not shape:
        return ["yhat"]
    classes = saved.classes.get("y")
    along = classes.labels if classes else saved.columns.get("y", ())
    if shape == (len(along),):
        return [f"yhat[{label}]" for label in along]
    return [f"yhat{list(index)}" for index in np.ndindex(shape)]


def _inert(label: Any) -> Any:
    """Mark as text a label that a spreadsheet would run as a formula."""
    if not isinstance(label, str) or not label.startswith(_FORMULA_SIGNS):
        return label
    return label if label[1:].isdigit() and label[0] == "-" else f"'{label}"
