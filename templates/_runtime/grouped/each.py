"""`fit_each`: blocks of groups go to the batched solver, and what is left to `fit`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Generic

import numpy as np

from ..batched.looped import FEW_FEATURES
from ..data.sizes import read_constants
from ..data.threads import cores, map_in_threads
from ..fitting import fit
from ..layout import layout_of
from ..model import Array, Model, P
from ..options import settings_of
from ..result import FitError
from ..starts.search import is_searched
from ..uncertainty.observations import BY_ROW, observed
from .blocks import accepted, batch_of_groups, without_gaps
from .groups import Groups
from .options import GroupOptions
from .result import Fits, stacked_params
from .together import Solved, jumped, searched, solved, states_errors

# Enough to make each NumPy call worth its cost. Numbers are those of rows or Hessians.
BLOCK_NUMBERS, BLOCK_GROUPS = 1 << 18, 1 << 13
LONG = 4000  # rows of one group, which `fit` then takes as quickly by itself
# Options that the batched solver does not follow. With one, each group goes to `fit`.
UNBATCHED = ("l1", "l2", "callback", "tolerance", "max_iterations")

Left = list[tuple[int, Array | None]]  # groups for `fit`, each with any start found


def fit_each(
    model: Model[P],
    groups: Any,
    data: Sequence[Any],
    constants: Sequence[Any],
    options: Mapping[str, Any],
) -> Fits[P]:
    """Fit a model to each group of rows by itself."""
    given = {name: value for name, value in options.items() if value is not None}
    progress = given.pop("progress", None)
    if not (progress is None or callable(progress)):
        raise ValueError(f"progress must be a function, not {progress!r}")
    job = _Job(model, groups, data, constants, given)
    for done in job.run():
        if progress:
            progress(done, len(job.loss))
    return job.result()


class _Job(Generic[P]):
    """The groups, and their results so far."""

    def __init__(
        self,
        model: Model[P],
        groups: Any,
        data: Sequence[Any],
        constants: Sequence[Any],
        options: dict[str, Any],
    ) -> None:
        self.model, self.constants = model, constants
        self.settings = settings = settings_of(model.defaults, options)
        by_row = {name: options.pop(name) for name in BY_ROW if name in options}
        if "sigma" in by_row:  # A loss that takes none is no one group's fault.
            ones = [np.ones(1)] * len(data)
            observed(
                model,
                ones,
                replace(settings, sigma=1.0, cluster=None, drop_missing=False),
            )
        self.groups = Groups(model, groups, data, by_row)
        self.numbers = read_constants(model, constants, self.groups.sizes)
        self.layout = layout_of(model, self.groups.sizes, self.groups.naming)
        self.options = GroupOptions(self.layout, self.groups.labels, options)

        count = len(self.groups.labels)
        self.x = np.full((self.layout.size, count), np.nan)
        self.stderr = self.x.copy() if settings.stderr else None
        self.loss, self.converged = np.full(count, np.nan), np.zeros(count, bool)
        self.message = np.array(["converged"], object).repeat(count)
        self.rows = self.groups.lengths.copy()

    def run(self) -> Iterator[int]:
        """Fit all groups, and yield how many are done as that grows."""
        most = min(BLOCK_NUMBERS // (self.layout.size + 1) ** 2 + 1, BLOCK_GROUPS)
        blocks, done = self.groups.blocks(BLOCK_NUMBERS, most), 0
        while wave := list(islice(blocks, 2 * cores())):
            for which, left in zip(wave, self._in_threads(wave), strict=True):
                yield (done := done + len(which) - len(left))
                for group, start in left:
                    self._alone(group, start)
                    yield (done := done + 1)

    def result(self) -> Fits[P]:
        layout = self.layout
        return Fits(
            layout,
            self.groups.labels,
            stacked_params(layout, self.x),
            None if self.stderr is None else stacked_params(layout, self.stderr),
            self.loss,
            self.converged,
            self.message,
            self.rows,
        )

    def _in_threads(self, wave: list[Array]) -> list[Left]:
        threads = min(cores(), len(wave))
        return map_in_threads(
            lambda k: self._together(wave[k]), range(len(wave)), threads
        )

    def _can_batch(self, length: int) -> bool:
        model, settings = self.model, self.settings
        kinked = model.rounded is not None and model.residuals is None
        return bool(
            model.broadcasting is not None
            and not (kinked or any(parameter.jumps for parameter in model.parameters))
            and settings.method in ("auto", "newton")
            and settings.cluster is None
            and not any(getattr(settings, name) for name in UNBATCHED)
            and all(isinstance(c, np.ndarray) for c in self.groups.columns.values())
            and 0
            < np.count_nonzero(self.options.movable)
            <= self.layout.size
            <= FEW_FEATURES
            and length <= LONG
        )

    @np.errstate(all="ignore")
    def _together(self, which: Array) -> Left:
        """Fit a block of groups in one batch, and return those that are left."""
        if not self._can_batch(self.groups.lengths[which[0]]):
            return [(group, None) for group in which.tolist()]
        options, settings = self.options, self.settings
        columns, padding = self.groups.block(which)
        if settings.drop_missing:
            columns, padding = without_gaps(columns, padding)
        x, limits = options.for_block(which)
        sound = ((x >= limits[0]) & (x <= limits[1])).all(axis=0)
        sound &= accepted(self.model, columns, self.constants, settings)
        left: Left = [(group, None) for group in which[~sound].tolist()]
        if not sound.any():
            return left
        batch = batch_of_groups(self.layout, columns, padding, self.numbers, limits)
        if left:
            batch, x, which = (
                batch.take(np.flatnonzero(sound)),
                x[:, sound],
                which[sound],
            )
        if search := options.unset.any() and is_searched(self.layout):
            x = searched(batch, x, options.unset)
        found = solved(batch, x, options.movable, settings)
        found.certified &= ~jumped(batch, x, found.x, options.movable)
        done = found.certified & (not settings.stderr or states_errors(batch, found.x))
        self._keep(which[done], found, done)
        self.rows[which] = batch.count
        for place in np.flatnonzero(~done):
            start = (found.x if found.certified[place] else x)[:, place]
            worth = (search or found.certified[place]) and np.isfinite(start).all()
            left.append((int(which[place]), start if worth else None))
        return left

    def _keep(self, which: Array, found: Solved, done: Array) -> None:
        self.x[:, which], self.loss[which] = found.x[:, done], found.loss[done]
        self.converged[which] = True
        if self.stderr is not None:
            self.stderr[:, which] = found.stderr[:, done]
        held = found.held[:, done]
        some = np.flatnonzero(held.any(axis=0))
        patterns, kinds = np.unique(held[:, some].T, axis=0, return_inverse=True)
        names = (", ".join(self.layout.labels(pattern)) for pattern in patterns)
        notes = np.array([f"converged; on a bound: {each}" for each in names], object)
        self.message[which[some]] = notes[kinds]

    def _alone(self, group: int, start: Array | None) -> None:
        """Fit one group as `fit` does, and keep what it says."""
        layout, columns, options = (
            self.layout,
            self.groups.one(group),
            self.options.of(group),
        )
        options |= {name: columns.pop(name) for name in BY_ROW if name in columns}
        if start is not None:
            options["start"] = dict(zip(layout.names, layout.split(start), strict=True))
        try:
            found = fit(self.model, list(columns.values()), self.constants, options)
            self.message[group] = found.message
        except (FitError, ValueError) as error:
            self.message[group] = str(error)
            if not isinstance(error, FitError) or error.fit is None:
                return
            found = error.fit
        self.x[:, group] = layout.join([found.params[name] for name in layout.names])
        self.loss[group], self.rows[group] = found.loss, found.rows
        self.converged[group] = found.converged
        if self.stderr is not None and found.stderr is not None:
            self.stderr[:, group] = layout.join([found.stderr[n] for n in layout.names])
