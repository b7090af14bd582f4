"""`train --by`: a separate fit for each group of rows, with a row of results each."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.results.evidence import evidence_of
from derive.results.summaries import check_request, summarise
from derive.runtime import runtime
from derive.workbench.classes import Array
from derive.workbench.features import labels_of
from derive.workbench.files import inert
from derive.workbench.wording import as_input_errors, reworded

if TYPE_CHECKING:
    from derive.workbench.trained import Request
    from derive.workbench.training import Job

OUTCOME = ("rows", "loss", "converged", "message")
FIGURES = ("estimate", "stderr", "low", "high")
EMPTY = "every row of this group lacks a value"
BATCH = 4096  # groups that are held as text at one time


def fit_groups(job: Job, request: Request | None = None, **options: Any) -> GroupFits:
    """Fit each group that `Choices.by` makes, with the options of `fit_each`.

    Args:
        request: The intervals and derived quantities to add, if any.
    """
    if request:
        check_request(request.level, request.interval)
    labels, groups = _groups_of(job)
    with as_input_errors(job.reworded):
        given = job.data | job.options(options)
        fits = job.trainer.fit_each(groups, **given, **job.constants)
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(labels[0]) + 1))
    places = np.full(len(labels[0]), -1)
    places[fits.groups] = np.arange(len(fits))
    options.pop("progress", None)
    return GroupFits(job, fits, labels, places, order, starts, request, options)


def _groups_of(job: Job) -> tuple[list[Array], Array]:
    """Return each group's label in each column, and the group of each row in use.

    A row that is left out still names its group, so that no group goes unreported.
    """
    columns, selection = job.dataset.roles.by, job.dataset.selection
    named = ~np.any([column.missing for column in columns], axis=0)
    factors = [runtime.factorize(labels_of(c)[named], c.name) for c in columns]
    order = np.lexsort([codes for _, codes in reversed(factors)])
    begins = np.any([np.diff(codes[order], prepend=-1) for _, codes in factors], axis=0)
    groups = np.full(len(named), -1)
    groups[np.flatnonzero(named)[order]] = np.cumsum(begins) - 1
    labels = [np.array(names, object)[codes[order[begins]]] for names, codes in factors]
    return labels, selection.of(groups)


@dataclass(frozen=True)
class GroupFits:
    """The outcome of `fit_groups`, as a table. `fits` is the trainer's own.

    Attributes:
        labels: For each column of `Choices.by`, the label of each group.
        places: Where each group stands in `fits`; -1 if it has no rows left.
        order, starts: The rows, group by group, and where each group begins in those.
    """

    job: Job
    fits: Any
    labels: Sequence[Array]
    places: Array
    order: Array
    starts: Array
    request: Request | None
    options: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def converged(self) -> Array:
        return np.asarray(self.fits.converged[self.places] & (self.places >= 0))

    @cached_property
    def headings(self) -> list[str]:
        """The groups' columns, each estimate with its standard error, and `OUTCOME`."""
        names = [column.name for column in self.job.dataset.roles.by]
        names += [name + end for name in self._quantities for end in self._suffixes]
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

    @property
    def _suffixes(self) -> list[str]:
        if self.fits.stderr is None:
            return [""]
        return ["", "_stderr", "_low", "_high"] if self.request else ["", "_stderr"]

    @cached_property
    def _quantities(self) -> list[str]:
        """The names of the entries, and then of the derived quantities."""
        if self.request and self.converged.any():
            return [row["name"] for row in self._table(int(self.converged.argmax()))]
        return list(self.fits._layout.entry_names())

    def _rows(self, first: int, shown: Callable[[Any], Any]) -> list[Any]:
        """Return the rows of one batch. A figure that does not exist is None."""
        fits, groups = self.fits, np.arange(first, min(first + BATCH, len(self)))
        which = self.places[groups]
        shape = len(groups), len(self._quantities), len(self._suffixes)
        figures = np.full(shape, np.nan)
        for kind, each in enumerate(filter(None, (fits.params, fits.stderr))):
            found = np.hstack([each[n][which].reshape(len(groups), -1) for n in each])
            figures[:, : found.shape[1], kind] = found
        figures[which < 0] = np.nan
        for group in groups[self.converged[groups]] if self.request else ():
            table = [[row[key] for key in FIGURES] for row in self._table(group)]
            figures[group - first] = np.array(table, float)[:, : shape[2]]
        columns = [
            *(map(shown, labels[groups]) for labels in self.labels),
            *_cells(figures.reshape(len(groups), -1).T),
            np.where(which < 0, 0, fits.rows[which]).tolist(),
            _cells(np.where(which < 0, np.nan, fits.loss[which])),
            self.converged[groups].tolist(),
            map(self._message, groups.tolist()),
        ]
        return list(zip(*columns, strict=True))

    def _rows_of(self, group: int) -> Array:
        return self.order[self.starts[group] : self.starts[group + 1]]

    def _table(self, group: int) -> list[dict[str, Any]]:
        """Return the table of a group's summary, from a fit that begins at its end."""
        job, rows, request = self.job, self._rows_of(group), self.request
        assert request is not None
        data = {name: values[rows] for name, values in (job.data | job.by_row).items()}
        place, params = self.places[group], self.fits.params
        start = {name: params[name][place] for name in params}
        options = job.options(self.options) | data | {"start": start}
        try:
            fit = job.trainer.fit(**options, **job.constants)
        except runtime.FitError as error:
            fit = error.fit
        evidence = evidence_of(fit, (), data, stderr=False)
        return summarise(
            evidence, request.level, request.interval, request.derived
        ).table

    def _message(self, group: int) -> str:
        """Return a group's message, with any row of the group as a line of the file."""
        if self.places[group] < 0:
            return EMPTY
        message: str = self.fits.message[self.places[group]]
        if self.converged[group]:
            return message
        rows, where = self._rows_of(group), self.job.dataset.selection.where
        return reworded(message, lambda row: where(int(rows[row])))


def _cells(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None))
