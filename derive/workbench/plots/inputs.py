"""The inputs of a fit as a reader knows them: quantities, and columns of labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.runtime import runtime
from derive.workbench.classes import Array

MOST_FEATURES = 100  # With more, no single input explains the picture.
MOST_CURVES, FEWEST_POINTS = 24, 2.5  # and so many rows for each curve, on average


@dataclass(frozen=True)
class Input:
    """One number or one label for each row.

    Attributes:
        values: Numbers, or the place of each row's label.
        place, feature: Which piece of the model's data it is, and which of its columns.
    """

    name: str
    values: Array
    place: int
    feature: int = 0
    labels: Sequence[Any] | None = None

    def of_row(self, row: int) -> str:
        if self.labels is None:
            return f"{self.values[row]:g}"
        return str(self.labels[int(self.values[row])])


@dataclass(frozen=True)
class Curves:
    """An input to draw along, and the groups of rows in which the others are equal."""

    along: Input
    groups: Array
    names: Sequence[str]
    title: str


def inputs_of(table: runtime.Table, titles: Mapping[str, str]) -> list[Input]:
    """Return the inputs that vary from row to row."""
    columns = list(enumerate(table.layout.model.data))
    inputs = [(place, column) for place, column in columns if column.predicts]
    for place, column in inputs:
        data = table.columns[place]
        wide = not isinstance(data, runtime.Labels) and (
            runtime.is_sparse(data) or data[0].size > MOST_FEATURES
        )
        if wide or column.name == "y":
            return []
    found = (each for place, _ in inputs for each in _within(table, place, titles))
    return [each for each in found if np.ptp(each.values) > 0]


def _within(
    table: runtime.Table, place: int, titles: Mapping[str, str]
) -> Iterator[Input]:
    column, data = table.layout.model.data[place], table.columns[place]
    name, naming = titles.get(column.name, column.spoken), table.layout.naming
    if column.one_hot:
        codes = data.codes if isinstance(data, runtime.Labels) else data.argmax(axis=1)
        labels = naming and naming.labels.get(column.name)
        yield Input(name, codes, place, labels=labels or range(codes.max() + 1))
        return
    data = np.asarray(data, float).reshape(len(data), -1)
    names = (
        [f"{name}[{i}]" for i in range(data.shape[1])] if data[0, 1:].size else [name]
    )
    coding = naming and naming.codings.get(column.name)
    feature = 0
    for heading, levels in (coding or dict.fromkeys(names)).items():
        width = len(levels) - 1 if levels else 1
        values = data[:, feature : feature + width] @ np.arange(1, width + 1)
        title = f"column {heading}" if str(heading).isdigit() else str(heading)
        yield Input(title, values, place, feature, levels)
        feature += width


def curves_of(inputs: Sequence[Input]) -> Curves | None:
    """Choose the quantity with most values, if the others make only a few groups."""
    quantities = [each for each in inputs if each.labels is None]
    if not quantities:
        return None
    along = max(quantities, key=lambda each: len(np.unique(each.values)))
    others = [each for each in inputs if each is not along]
    if not others:
        return Curves(along, np.zeros(len(along.values), int), [""], "")
    cells = np.column_stack([each.values for each in others])
    _, firsts, groups = np.unique(cells, return_index=True, return_inverse=True, axis=0)
    if len(firsts) > min(MOST_CURVES, len(cells) / FEWEST_POINTS):
        return None
    names = [", ".join(each.of_row(row) for each in others) for row in firsts.tolist()]
    return Curves(along, groups.ravel(), names, ", ".join(each.name for each in others))
