"""`train --by`: a separate fit for each group of rows, with a row of results each."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from derive.runtime import runtime
from derive.workbench.classes import Array
from derive.workbench.features import labels_of
from derive.workbench.files import inert
from derive.workbench.wording import as_input_errors, reworded

if TYPE_CHECKING:
    from derive.workbench.training import Job

Batch: TypeAlias = list[tuple[Any, ...]]  # a row for each of some groups

# Groups are fitted and written a batch at a time, so that progress shows and the
# results never pile up. A batch is large enough for the batched solver to pay.
BATCHES, FEWEST_GROUPS, MOST_GROUPS = 20, 256, 16_384
BY_ROW = ("sample_weight", "sigma", "cluster")
OUTCOME = ("rows", "loss", "converged", "message")


@dataclass(frozen=True)
class Groups:
    """The rows of a job, grouped by the columns that `Choices.by` names."""

    job: Job
    options: Mapping[str, Any]  # those of the trainer's `fit`

    @cached_property
    def _factors(self) -> list[tuple[tuple[Any, ...], Array]]:
        dataset = self.job.dataset
        return [
            runtime.factorize(dataset.selection.of(labels_of(column)), column.name)
            for column in dataset.roles.by
        ]

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        """The rows in the order of their groups, and the edges between groups."""
        order = np.lexsort([codes for _, codes in reversed(self._factors)])
        changes = np.any([np.diff(codes[order]) for _, codes in self._factors], axis=0)
        return order, np.concatenate([[0], np.flatnonzero(changes) + 1, [len(order)]])

    def __len__(self) -> int:
        return len(self._sorted[1]) - 1

    @cached_property
    def headings(self) -> list[str]:
        """The groups' columns, each estimate with its standard error, and `OUTCOME`."""
        suffixes = ["", "_stderr"] if self.options["stderr"] else [""]
        entries = self.job.layout.entry_names()
        figures = [*(e + suffix for e in entries for suffix in suffixes), *OUTCOME]
        headings: list[str] = []
        for name in (*(column.name for column in self.job.dataset.roles.by), *figures):
            headings.append(name + "_" * headings.count(name))
        return headings

    def __iter__(self) -> Iterator[Batch]:
        """Fit the groups in sorted order. A figure that does not exist is None."""
        order, edges = self._sorted
        step = min(max(len(self) // BATCHES, FEWEST_GROUPS), MOST_GROUPS)
        for first in range(0, len(self), step):
            within = edges[first : first + step + 1]
            labels = [
                [names[code] for code in codes[order[within[:-1]]].tolist()]
                for names, codes in self._factors
            ]
            figures = self._fitted(order[within[0] : within[-1]], np.diff(within))
            yield list(zip(*labels, *figures, strict=True))

    def _fitted(self, rows: Array, lengths: Array) -> list[list[Any]]:
        """Fit the groups that these rows hold in turn, and return their columns."""
        job, count = self.job, len(lengths)
        given = {name: array[rows] for name, array in job.data.items()}
        for name, value in self.options.items():
            given[name] = value[rows] if name in BY_ROW and np.ndim(value) else value
        where = job.dataset.selection.where
        reword = partial(reworded, where=lambda row: where(int(rows[row])))
        with as_input_errors(reword):
            groups = np.repeat(np.arange(count), lengths)
            fits = job.trainer.fit_each(groups, **given, **job.constants)
        kinds = [fits.params, fits.stderr] if self.options["stderr"] else [fits.params]
        side_by_side = [
            np.hstack([np.reshape(each[name], (count, -1)) for name in each])
            for each in kinds
        ]
        estimates = np.stack(side_by_side, axis=-1).reshape(count, -1).T
        messages = {message: reword(message) for message in set(fits.message)}
        return [
            *map(_cells, estimates),
            np.asarray(fits.rows).tolist(),
            _cells(fits.loss),
            fits.converged.tolist(),
            [messages[message] for message in fits.message],
        ]


def _cells(numbers: Array) -> list[float | None]:
    cells = numbers.astype(object)
    cells[~np.isfinite(numbers)] = None
    return list(cells)


def as_csv(headings: list[str], batches: Iterable[Batch]) -> Iterator[str]:
    """Yield CSV whose numbers read back exactly, and whose text stays text."""
    labelled = [tuple(headings)]
    for batch in batches:
        text = io.StringIO()
        rows = ([*map(inert, row)] for row in (*labelled, *batch))
        csv.writer(text, lineterminator="\n").writerows(rows)
        labelled = []
        yield text.getvalue()


def as_json(headings: list[str], batches: Iterable[Batch]) -> Iterator[str]:
    """Yield a JSON list with a record for each group."""
    opening = "[\n"
    for batch in batches:
        records = (dict(zip(headings, row, strict=True)) for row in batch)
        yield opening + ",\n".join(json.dumps(r, ensure_ascii=False) for r in records)
        opening = ",\n"
    yield "\n]\n"
