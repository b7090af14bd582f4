"""`train` on Parquet data larger than memory: each pass reads it again, through Dask.

The columns' parts and labels are settled as usual, on rows that show every label. Each
piece of the data is then read as `predict` reads a new file.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.extras import require
from derive.integrations.dask import Chunk, Distributed
from derive.language import load, problem_of
from derive.results.evidence import evidence_on
from derive.results.summaries import check_request, summarise
from derive.runtime import runtime
from derive.workbench.features import why_no_feature
from derive.workbench.roles import Choices, is_labelled
from derive.workbench.selection import Selection
from derive.workbench.tables import Column, Data, ReadOptions, parts
from derive.workbench.tables.read import name_of, read_part
from derive.workbench.tables.records import Part
from derive.workbench.trained import FailedFit, Request, Trained
from derive.workbench.training import MOST_ENTRIES, Job, prepare
from derive.workbench.wording import as_input_errors, counted

if TYPE_CHECKING:
    from derive.language import Source


def prepare_streamed(
    spec: Source,
    data: Data,
    pieces: Sequence[Part],
    choices: Choices,
    read: ReadOptions,
    constants: Mapping[str, float] | None,
    **keys: Any,
) -> StreamedJob:
    """Do what `prepare` does, holding only a few pieces of the data at a time."""
    dask = require("dask", "dask")
    if choices.by or "cluster" in choices.extra or read.footer:
        raise InputError(
            "--by, --cluster and --footer need the rows in memory, and these are read "
            "from disk in pieces. Pass --no-stream if they fit."
        )
    labelled = [v.name for v in problem_of(load(spec, **keys)).data if is_labelled(v)]
    named = [choices.columns.get(name, name) for name in labelled]
    head = read_part(replace(pieces[0], rows=[0]), read)
    indexes = {
        column.name
        for names in named
        for name in ([names] if isinstance(names, str) else names)
        if (column := head.find(name))
    }

    def most(column: Column) -> int:
        return MOST_ENTRIES if column.name in indexes else runtime.MOST_CATEGORIES

    examples = list(parts.examples(pieces, read, most))
    read = replace(read, stream=False)
    sample = prepare(spec, examples, choices, read, constants, **keys)
    # Scattered rows do not show that a column runs 1, 2, 3, ...; the first ones do.
    top = read_part(pieces[0], read)
    features = [top[column.name] for column in sample.dataset.roles.unasked]
    numeric = [column for column in features if column.kind == "number"]
    counters = [c.name for c in numeric if why_no_feature(c, needed=False)]
    if 0 < len(counters) < len(numeric):
        ignore = [choices.ignore] if isinstance(choices.ignore, str) else choices.ignore
        choices = replace(choices, ignore=[*ignore, *counters])
        sample = prepare(spec, examples, choices, read, constants, **keys)
    used = [column.name for column in sample.dataset.roles.used]
    pieces = [replace(piece, columns=used) for piece in pieces]
    source = _Source(sample, choices.drop_missing)
    counts = dask.compute(*(dask.delayed(partial(source.count, p))() for p in pieces))
    rows, kept = (int(total) for total in np.sum(counts, axis=0))
    table = replace(sample.dataset.selection.table, rows=rows, name=name_of(data))
    notes = [*table.notes, f"Streamed from disk, in {counted(len(pieces), 'piece')}."]
    if kept < rows:
        notes.append(f"Left out {counted(rows - kept, 'row')} with values missing.")
    held = [(piece, n) for piece, (_, n) in zip(pieces, counts, strict=True) if n]
    selection = _Pieces(table, None, notes, source, held)
    dataset = replace(sample.dataset, selection=selection)
    sources = [*(piece.path for piece in pieces), *sample.sources]
    job = replace(sample, dataset=dataset, sources=sources)
    return StreamedJob(**vars(job), pieces=selection)


@dataclass(frozen=True)
class _Source:
    """Reads a piece of the data as the sample was read."""

    sample: Job
    drop: bool

    def job(self, piece: Part) -> Job:
        return self.sample.on([piece], drop=self.drop)

    def count(self, piece: Part) -> tuple[int, int]:
        """Return how many rows a piece has, and how many of them are used."""
        table = read_part(piece, self.sample.read or ReadOptions())
        gaps = np.any([table[name].missing for name in piece.columns or ()], axis=0)
        return table.rows, table.rows - self.drop * int(gaps.sum())

    @np.errstate(all="ignore")
    def problem(
        self, piece: Part, settings: runtime.Settings, known: Mapping[str, Any]
    ) -> runtime.Problem[Any] | None:
        """Return a piece's checked rows, unless all their weights are 0."""
        job, settings = self.job(piece), copy(settings)
        model = job.trainer._MODEL
        settings.sample_weight = job.by_row.get("sample_weight")
        settings.sigma = job.by_row.get("sigma")
        if settings.sample_weight is not None and not settings.sample_weight.any():
            return None
        constants = [*{**model.constants, **job.constants}.values()]
        with as_input_errors(job.reworded):
            data = runtime.observed(model, [*job.data.values()], settings)
            return runtime.read(model, data, constants, settings.sample_weight, known)


@dataclass(frozen=True)
class _Pieces(Selection):
    """The rows that are used: `held` has each piece, and how many of them it holds."""

    source: _Source
    held: Sequence[tuple[Part, int]]

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.held)

    def where(self, row: int) -> str:
        for piece, rows in self.held:
            if row < rows:
                return self.source.job(piece).dataset.selection.where(row)
            row -= rows
        raise IndexError(row)


@dataclass(frozen=True, kw_only=True)
class StreamedJob(Job):
    """A job whose `dataset` counts all the rows, and holds the arrays of a sample."""

    pieces: _Pieces

    def fit(self, request: Request | None = None, **options: Any) -> Trained:
        request, sample = request or Request(), self.pieces.source.sample
        check_request(request.level, request.interval)
        test = sample.on(request.test) if request.test else None
        options = sample.options(options)
        if not sample.errors_within_reach:
            options["stderr"] = False
        model, failure = self.trainer._MODEL, None
        try:
            with as_input_errors(self.reworded):
                settings = runtime.settings_of(model.defaults, options)
                known = runtime.known_values(model, settings)
                problem = self._problem(settings, known)
                fit = runtime.fit_problem(problem, settings, known)
        except runtime.FitError as error:
            if error.fit is None:
                raise FailedFit(self.reworded(str(error))) from error
            fit, failure = error.fit, error
        evidence = evidence_on(fit, problem, settings, stderr=False)
        summary = summarise(evidence, request.level, request.interval, request.derived)
        trained = Trained(self, summary, test, failed=failure is not None)
        if failure:
            raise FailedFit(self.reworded(str(failure)), trained) from failure
        return trained

    def scores(self, params: Any) -> dict[str, float]:
        """Return none: accuracy, AUC and R² are found from rows in memory."""
        return {}

    def _problem(
        self, settings: runtime.Settings, known: Mapping[str, Any]
    ) -> runtime.Problem[Any]:
        dask, source = require("dask", "dask"), self.pieces.source
        pieces, lengths = zip(*self.pieces.held, strict=True)
        recipes = [
            dask.delayed(partial(source.problem, piece, settings, known))()
            for piece in pieces
        ]
        firsts = accumulate(lengths, initial=0)
        facts = dask.compute(*map(dask.delayed(_facts), recipes, firsts))
        held = [
            (dask.delayed(_rows)(recipe), found[0])
            for recipe, found in zip(recipes, facts, strict=True)
            if found
        ]
        if not held:
            raise InputError("The weight is zero in every row; some row must count.")
        _, layout, constants = next(filter(None, facts))
        rows = Distributed(layout, held, weighted=bool(source.sample.by_row))
        return runtime.Problem(layout, rows, constants)


def _rows(problem: Any) -> tuple[Any, Any]:
    return problem.rows.columns, problem.rows.weight


def _facts(problem: Any, first: int) -> tuple[Chunk, Any, Any] | None:
    if problem is None:
        return None
    rows, size = problem.rows, require("dask.sizeof", "dask").sizeof(_rows(problem))
    chunk = Chunk(first, rows.length, rows.count, rows.total, size, rows.sparse)
    return chunk, problem.layout, problem.constants
