"""Weights and error bars: a column of the file, or a formula such as 1/y^2."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import derive
from derive.errors import InputError
from derive.workbench.classes import Array
from derive.workbench.dataset import Dataset
from derive.workbench.tables import Table

OPTIONS = {"weights": "sample_weight", "sigma": "sigma"}  # of `fit`, by our names
_FORMULA = re.compile(r"[-+*/^()]|^[\d.]+$")
_UNIT = "unit_factor"  # A model needs a parameter.


@dataclass(frozen=True)
class Weighing:
    """The text that gives "weights" or "sigma", and the formulas among them."""

    texts: Mapping[str, str]
    trainers: Mapping[str, Any]

    @property
    def weights(self) -> str | None:
        """The column for `Choices.weights`."""
        return None if "weights" in self.trainers else self.texts.get("weights")

    def columns(self, own: Collection[str]) -> dict[str, str]:
        """Return the columns to set aside, by a key for `Choices.extra`.

        Args:
            own: The names that stand for the model's data, and so for no column.
        """
        plain = self.texts.keys() - {"weights", *self.trainers}
        found = {part: self.texts[part] for part in plain}
        for part, trainer in self.trainers.items():
            found |= {f"{part}:{n}": n for n in _names(trainer) if n not in own}
        return found

    def options(self, dataset: Dataset, **data: Array) -> dict[str, Any]:
        """Return `fit`'s options for these rows. `data` adds to the dataset's."""
        data = {**dataset.arrays, **data}
        for name, columns in dataset.columns.items():
            if len(columns) == 1 and name in data:
                data.setdefault(columns[0], data[name])
        found: dict[str, Any] = {}
        for part in self.texts:
            if trainer := self.trainers.get(part):
                found[OPTIONS[part]] = self._value(part, trainer, dataset, data)
            else:
                found[OPTIONS[part]] = dataset.extra.get(part, dataset.weights)
        return found

    def among(self, parts: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Show each formula among the parts that columns play, in place of its own."""
        formulas = [(part, self.texts[part]) for part in self.trainers]
        rows = [*(row for row in parts if ":" not in row[0]), *formulas]
        return sorted(rows, key=lambda row: row[0] == "left out")

    def _value(
        self, part: str, trainer: Any, dataset: Dataset, data: Mapping[str, Array]
    ) -> Array:
        given = [dataset.extra.get(f"{part}:{n}", data.get(n)) for n in _names(trainer)]
        found = trainer.predict({_UNIT: 1.0}, *map(np.asarray, given))
        found = np.broadcast_to(found, dataset.selection.rows)
        if not (fine := np.isfinite(found)).all():
            raise InputError(
                f"--{part} {self.texts[part]} has no finite value in "
                f"{dataset.selection.where(int(fine.argmin()))}."
            )
        return np.asarray(found)


def weighing_of(texts: Mapping[str, str | None], table: Table) -> Weighing:
    """Compile each text that is a formula, and not the name of a column."""
    given = {part: text for part, text in texts.items() if text is not None}
    trainers = {}
    for part, text in given.items():
        if not _FORMULA.search(text) or table.find(text):
            continue
        if re.search(r"\byhat\b", text):
            raise InputError(
                f"--{part} is a formula of the data, and cannot use yhat. For errors "
                "in proportion to the prediction, use --loss gamma."
            )
        try:
            model = f"{_UNIT}*({text})"
            trainers[part] = derive.build(model=model, loss="mse", params=_UNIT)
        except InputError as error:
            raise InputError(f"--{part} {text}: {error}") from error
    return Weighing(given, trainers)


def _names(trainer: Any) -> list[str]:
    return [column.spoken for column in trainer._MODEL.data if column.predicts]
