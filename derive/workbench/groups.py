"""`train --by`: a separate fit for each group of rows, with a row of results each."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.runtime import runtime
from derive.workbench.classes import Array
from derive.workbench.features import labels_of
from derive.workbench.files import inert
from derive.workbench.wording import as_input_errors, reworded

if TYPE_CHECKING:
    from derive.workbench.training import Job

OUTCOME = ("rows", "loss", "converged", "message")
BATCH = 4096  # groups that are held as text at one time


def fit_groups(job: Job, **options: Any) -> GroupFits:
    """Fit each group that `Choices.by` makes, with the options of `fit_each`."""
    dataset = job.dataset
    factors = [
        runtime.factorize(dataset.selection.of(labels_of(column)), column.name)
        for column in dataset.roles.by
    ]
    order = np.lexsort([codes for _, codes in reversed(factors)])
    begins = np.any([np.diff(codes[order], prepend=-1) for _, codes in factors], axis=0)
    groups = np.empty_like(order)
    groups[order] = np.cumsum(begins) - 1
    with as_input_errors(job.reworded):
        given = job.data | job.options(options)
        fits = job.trainer.fit_each(groups, **given, **job.constants)
    labels = [np.array(names, object)[codes[order[begins]]] for names, codes in factors]
    return GroupFits(job, fits, labels, order, np.flatnonzero(begins))


@dataclass(frozen=True)
class GroupFits:
    """The outcome of `fit_groups`, as a table. `fits` is the trainer's own.

    Attributes:
        labels: For each column of `Choices.by`, the label of each group.
        order, starts: The rows, group by group, and where each group begins in those.
    """

    job: Job
    fits: Any
    labels: Sequence[Array]
    order: Array
    starts: Array

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def headings(self) -> list[str]:
        """The groups' columns, each estimate with its standard error, and `OUTCOME`."""
        suffixes = [""] if self.fits.stderr is None else ["", "_stderr"]
        entries = self.fits._layout.entry_names()
        names = [column.name for column in self.job.dataset.roles.by]
        names += [entry + suffix for entry in entries for suffix in suffixes]
        taken = set(OUTCOME)  # A column or a parameter may be called "loss" too.
        for place in range(len(names)):
            while names[place] in taken:
                names[place] += "_"
            taken.add(names[place])
        return [*names, *OUTCOME]

    def csv(self) -> Iterator[str]:
        """Yield CSV whose numbers read back exactly, and whose text stays text."""
        for first in range(0, len(self), BATCH):
            rows = [map(inert, self.headings)] * (not first) + self._rows(first, inert)
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(rows)
            yield text.getvalue()

    def json(self) -> Iterator[str]:
        """Yield a JSON list with a record for each group."""
        for first in range(0, len(self), BATCH):
            records = ",\n".join(
                json.dumps(
                    dict(zip(self.headings, row, strict=True)), ensure_ascii=False
                )
                for row in self._rows(first, lambda label: label)
            )
            ending = ",\n" if first + BATCH < len(self) else "\n]\n"
            yield "[\n" * (not first) + records + ending

    def _rows(self, first: int, shown: Callable[[Any], Any]) -> list[Any]:
        """Return the rows of one batch. A figure that does not exist is None."""
        fits, which = self.fits, slice(first, first + BATCH)
        groups = range(len(self))[which]
        kinds = [
            np.hstack([each[name][which].reshape(len(groups), -1) for name in each])
            for each in (fits.params, fits.stderr)
            if each is not None
        ]
        columns = [
            *(map(shown, labels[which]) for labels in self.labels),
            *_cells(np.stack(kinds, axis=-1).reshape(len(groups), -1).T),
            fits.rows[which].tolist(),
            _cells(fits.loss[which]),
            fits.converged[which].tolist(),
            map(self._message, groups),
        ]
        return list(zip(*columns, strict=True))

    def _message(self, group: int) -> str:
        """Return a group's message, with any row of the group as a line of the file."""
        message: str = self.fits.message[group]
        if self.fits.converged[group]:
            return message
        rows, where = self.order[self.starts[group] :], self.job.dataset.selection.where
        return reworded(message, lambda row: where(int(rows[row])))


def _cells(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None))
