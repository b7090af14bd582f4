"""A fit over Dask arrays: the solvers run here, and the block sums on the workers.

Each chunk of rows is checked once and persisted. The scheduler keeps the recipe for
it, so the chunks of a worker that is lost are computed again on another.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from derive.errors import InputError
from derive.extras import require
from derive.integrations.dask_data import aligned, labelled, placed
from derive.integrations.trainers import ModelSource, call_of, model_of, trainer_for
from derive.runtime import runtime

T = TypeVar("T")
BY_ROW = ("sample_weight", "sigma", "cluster")  # options of `fit`
MERGED = 8  # results in one task, so that no process holds a Hessian for every chunk
LARGEST_SAMPLE = 1 << 27  # bytes that are brought to this process


def fit(
    spec: ModelSource, /, *data: Any, persist: bool = True, **named: Any
) -> "runtime.Fit[Any]":
    """Fit on the current Dask scheduler, with the arguments of a trainer's `fit`.

    Args:
        persist: Keep the rows in the workers' memory. Otherwise every pass computes
            each chunk anew, so that data larger than memory streams from disk.
    """
    trainer = trainer_for(spec)
    model, call = model_of(trainer), call_of(trainer, data, named)
    settings = runtime.settings_of(model.defaults, call.options)
    known = runtime.known_values(model, settings)
    given = dict(zip((c.spoken for c in model.data), call.data, strict=True))
    if settings.drop_missing:
        raise InputError(
            "drop_missing needs the rows in one process; leave them out first, as a "
            "Dask frame's dropna() does"
        )
    problem = _problem(model, given, call.constants, known, settings, persist)
    try:
        return runtime.fit_problem(problem, settings, known)
    except runtime.FitError as error:
        if isinstance(spec, ModuleType) and not isinstance(error, spec.FitError):
            raise spec.FitError(str(error), error.fit) from None  # its folder's own
        raise


class Chunk(NamedTuple):
    """What this process knows of some checked rows."""

    first: int
    length: int
    counted: int
    total: float
    size: int  # in bytes
    sparse: bool


class Distributed:
    """The runtime's `Rows`, held by the workers as (columns, weights)."""

    def __init__(
        self,
        layout: "runtime.Layout[Any]",
        held: Sequence[tuple[Any, Chunk]],
        weighted: bool,
    ) -> None:
        self._layout, self._held, self.weighted = layout, held, weighted
        self._samples: dict[int, runtime.Table] = {}
        self._size = sum(chunk.size for _, chunk in held)
        self.count = sum(chunk.counted for _, chunk in held)
        self.total = sum(chunk.total for _, chunk in held)
        self.sparse = any(chunk.sparse for _, chunk in held)

    def reduce(
        self,
        task: Callable[["runtime.Block"], T],
        merge: Callable[[T, T], T] = add,
        *,
        first_order: bool = False,
    ) -> T:
        delayed = require("dask", "dask").delayed
        # One node holds the parameters, so that they are sent once.
        work = delayed(partial(_reduced, self._layout, task, merge, first_order))
        found = [delayed(_apply)(work, rows, chunk) for rows, chunk in self._held]
        while len(found) > 1:
            groups = (found[i : i + MERGED] for i in range(0, len(found), MERGED))
            found = [delayed(partial(_merged, merge))(group) for group in groups]
        result: T = found[0].compute()
        return result

    def sample(self, count: int) -> "runtime.Table":
        count = min(count, self.count, self.count * LARGEST_SAMPLE // self._size + 1)
        if count not in self._samples:
            dask = require("dask", "dask")
            ends = np.cumsum([chunk.counted for _, chunk in self._held]).tolist()
            shares = np.diff([0, *(end * count // self.count for end in ends)])
            parts = dask.compute(
                *(
                    dask.delayed(partial(_sampled, self._layout, chunk, share))(rows)
                    for (rows, chunk), share in zip(self._held, shares, strict=True)
                    if share
                )
            )
            *columns, weight = map(_joined, zip(*parts, strict=True))
            table = runtime.Table(self._layout, columns, len(weight), weight)
            self._samples[count] = table
        return self._samples[count]

    def check(self) -> None:
        """Do nothing: no check was put off."""


def _problem(
    model: "runtime.Model[Any]",
    given: Mapping[str, Any],
    constants: Sequence[Any],
    known: Mapping[str, Any],
    settings: "runtime.Settings",
    persist: bool,
) -> "runtime.Problem[Any]":
    """Check the chunks where they are, and if asked keep them there.

    The settings' labels of clusters become codes, which stay in this process.
    """
    dask = require("dask", "dask")
    keep = dask.persist if persist else lambda *recipes: recipes
    options = {name: getattr(settings, name) for name in BY_ROW}
    by_row = {name: value for name, value in options.items() if np.ndim(value)}
    named = {**given, **by_row}
    arrays, codings = aligned(named, runtime.naming_of(model, known))
    if by_row.pop("cluster", None) is not None:
        settings.cluster = runtime.factorize(arrays.pop().compute(), "cluster")[1]
    cuts = arrays[0].chunks[0]
    firsts = (np.cumsum(cuts) - cuts)[np.nonzero(cuts)].tolist()
    # Together, so that work which they share is done once. The workers keep them for
    # as long as this name does.
    arrays = list(keep(*arrays))
    pieces = [array.to_delayed().ravel()[np.nonzero(cuts)] for array in arrays]
    chunks = list(zip(firsts, zip(*pieces, strict=True), strict=True))
    naming = labelled(model, given, chunks, [array.shape for array in arrays], known)
    vectors = {c.name for c in model.data if c.shape and c.name not in naming.labels}
    codings = {name: codings[name] for name in codings if name in vectors}
    naming = replace(naming, codings={**naming.codings, **codings})
    shared = {name: value for name, value in options.items() if not np.ndim(value)}
    known = {**known, runtime.NAMING: naming}
    read = partial(_read, model, constants, known, shared, [*by_row])
    both = [
        dask.delayed(partial(placed, first, read, first), nout=2)(*piece)
        for first, piece in chunks
    ]
    rows, facts = keep(*zip(*map(tuple, both), strict=True))
    facts = dask.compute(*facts)
    held = [
        (r, chunk) for r, (chunk, _) in zip(rows, facts, strict=True) if chunk.counted
    ]
    if not held:
        raise InputError("sample_weight is zero in every row; some row must count")
    layout, numbers = facts[0][1]
    weighted = settings.sample_weight is not None or settings.sigma is not None
    whole = Distributed(layout, held, weighted)
    return runtime.Problem(layout, whole, numbers)


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], runtime.Labels):
        return replace(parts[0], codes=np.concatenate([part.codes for part in parts]))
    if any(map(runtime.is_sparse, parts)):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)


# The rest runs on the workers.


@np.errstate(all="ignore")
def _read(
    model: "runtime.Model[Any]",
    constants: Sequence[Any],
    known: Mapping[str, Any],
    shared: Mapping[str, Any],
    by_row: Sequence[str],
    first: int,
    *pieces: Any,
) -> tuple[Any, Any]:
    """Return checked rows as plain arrays, whose size Dask knows, and their facts.

    Args:
        shared: The options that are the same for all rows.
        by_row: The names of the options whose pieces follow those of the data.
    """
    own = dict(zip(by_row, pieces[len(model.data) :], strict=True))
    settings = runtime.Settings(**shared, **own)
    data = runtime.observed(model, pieces[: len(model.data)], settings)
    weight = settings.sample_weight
    idle = weight is not None and not np.any(weight)
    problem = runtime.read(model, data, constants, None if idle else weight, known)
    table = problem.rows
    assert isinstance(table, runtime.Table)
    size = require("dask.sizeof", "dask").sizeof(list(pieces))
    counted = 0 if idle else table.count
    chunk = Chunk(first, table.length, counted, table.total, size, table.sparse)
    return (table.columns, table.weight), (chunk, (problem.layout, problem.constants))


def _table(layout: Any, rows: Any, chunk: Chunk) -> "runtime.Table":
    columns, weight = rows
    table = runtime.Table(layout, columns, chunk.length, weight)
    table.first = chunk.first
    return table


def _apply(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


@np.errstate(all="ignore")
def _reduced(
    layout: Any, task: Any, merge: Any, first_order: bool, rows: Any, chunk: Chunk
) -> Any:
    return _table(layout, rows, chunk).reduce(task, merge, first_order=first_order)


@np.errstate(all="ignore")
def _merged(merge: Callable[[T, T], T], results: Sequence[T]) -> T:
    return reduce(merge, results)


def _sampled(layout: Any, chunk: Chunk, share: int, rows: Any) -> list[Any]:
    table = _table(layout, rows, chunk).sample(share)
    counted = table.counted()
    weight = np.ones(table.length) if table.weight is None else table.weight
    return [*table.select(counted), weight[counted]]
