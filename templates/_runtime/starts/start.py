"""Where a fit sets out from: what was given, and the data's suggestion for the rest."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..batched.batch import Batch, Tally
from ..batched.looped import batch_of
from ..derivatives.objective import Objective
from ..model import Array
from .given import given_start, inside, random_layers
from .moves import Moves
from .plan import MOST_REFINED, plan_of
from .pool import Pool
from .sample import condensed, with_extremes
from .search import Search, is_searched
from .symmetry import canonical, rivals
from .thresholds import placed

SEARCHED_ROWS = 600
SURVEYED_CELLS = 1 << 22  # of the data, among which to look for a frequency or a peak
OTHERS = 2  # from each search: later finalists hardly ever do better


class Start:
    """The start `x`. With `refine`, a search tries its best candidates out first.

    Attributes:
        others: Further points to try if x leads to no minimum, found as they are read.
        rivals: Other solutions that fit as well as the one near x.
    """

    def __init__(
        self, objective: Objective, given: Mapping[str, Any], seed: int, refine: bool
    ) -> None:
        self._objective, self._refine, self._tally = objective, refine, Tally()
        self._search: Search | None = None
        self._pool: Pool | None = None
        self.rivals: list[Array] = []
        self.others = self._others()
        layout, region = objective.layout, objective.region
        self.x, self._unset = given_start(layout, region, given)
        if layout.random:
            if self._unset.any():
                self.x = random_layers(objective, self.x, self._unset, seed)
            return
        if (
            is_searched(layout)
            and (refine or not layout.one_port)
            and self._unset.any()
        ):
            self.x = self._found()
        if refine and any(parameter.jumps for parameter in layout.model.parameters):
            self.x = self._with_jumps_placed()

    @property
    def passes(self) -> int:
        """The rows evaluated so far, in passes over all the data."""
        return -(-self._tally.rows // self._objective.rows.count)

    @property
    def iterations(self) -> int:
        """The Newton steps so far, each of which moved several candidates."""
        return self._tally.iterations

    def _found(self) -> Array:
        search = self._search = self._searching(self._unset)
        if not self._refine:
            return search.glance().best().x[:, 0, 0]
        pool = self._pool = search.run()
        rows = self._objective.rows.count
        best = search.answer(
            self._on_all_rows(pool) if rows > search.batch.length else pool
        )
        self.rivals = rivals(search.moves, best, pool, rows)
        return best.x[:, 0, 0] if best.value[0, 0] < np.inf else self.x

    def _on_all_rows(self, pool: Pool) -> Pool:
        """Leave the choice between the best of a sample to all the rows."""
        pool = pool.distinct(2 * OTHERS)
        if len(pool) == 1:
            return pool
        values = [[self._objective.value(x.copy())] for x in pool.x[..., 0].T]
        self._tally.rows += len(pool) * self._objective.rows.count
        ranked = Pool(pool.x, np.array(values), pool.settled)
        winner = ranked.value.argmin(axis=0)
        likelihood = self._objective.layout.model.likelihood
        return (
            pool
            if likelihood and not pool.settled[winner].all()
            else pool.pick(winner[None])
        )

    def _with_jumps_placed(self) -> Array:
        """No solver can move a jump, so scan it on all the rows, whoever set it."""
        objective, region = self._objective, self._objective.region
        free = np.ones(len(self.x), bool) if region is None else ~region.fixed
        batch = self._batch(objective.rows.sample(objective.rows.count))
        moves = Moves(batch, plan_of(objective.layout, free, batch.squares))
        return placed(moves, moves.judged(self.x[:, None, None])).x[:, 0, 0]

    def _others(self) -> Iterator[Array]:
        objective, region = self._objective, self._objective.region
        layout, unset = objective.layout, self._unset & (not objective.layout.random)
        undefined = objective.value(self.x) == np.inf
        if undefined and region is not None:
            # The domain may be open where a bound is closed, as for a width of 0.
            unset = self._unset | (region.on_limit(self.x) & ~region.fixed)
        # Through one monotone port a likelihood has no second valley to find.
        convex = layout.model.likelihood and not is_searched(layout)
        if not unset.any() or not (undefined or (self._refine and not convex)):
            return
        tried = [self.x]
        for x in self._candidates(unset):
            if not any(np.allclose(x, old, rtol=1e-2, atol=0) for old in tried):
                tried.append(x)
                yield x

    def _candidates(self, unset: Array) -> Iterator[Array]:
        objective, search, pool = self._objective, self._search, self._pool
        if search is None or pool is None or not search.exhausted:
            search = self._searching(unset)
            pool = search.thorough() if self._refine else search.glance()
        pool = pool.distinct(OTHERS + 1)
        for place in np.flatnonzero(pool.value[:, 0] < np.inf):
            yield canonical(search.moves, pool.pick(np.array([[place]]))).x[:, 0, 0]
        if not (pool.value < np.inf).any():
            ones = np.where(unset, 1.0, self.x)
            yield np.where(
                unset, inside(objective.layout, objective.region, ones), self.x
            )

    def _searching(self, unset: Array) -> Search:
        """Set up a search on few rows, which show what all of them do."""
        layout, rows = self._objective.layout, self._objective.rows
        x = np.where(unset, inside(layout, self._objective.region, self.x), self.x)[
            :, None
        ]
        count = max(SEARCHED_ROWS, 20 * min(layout.size, MOST_REFINED))
        model, survey = layout.model, None
        table = rows.sample(count)
        if rows.count > count and model.regression and not model.monotone:
            whole = rows.sample(SURVEYED_CELLS // layout.row_width)
            places = [
                r.column for r in model.roles if r.kind == "location" and r.column
            ]
            if any(role.kind == "frequency" for role in model.roles):
                survey = self._batch(whole)
            elif places and whole.count > count:
                u, y = map(self._batch(whole).column, (places[0], "y"))
                table = condensed(whole, count, u[:, 0], y[:, 0])
        edged = model.residuals is None or any(r.kind == "offset" for r in model.roles)
        if rows.count > count and edged and not any(c.shape for c in model.data):
            table = with_extremes(table, rows)
        return Search(self._batch(table), x, unset, survey)

    def _batch(self, table: Any) -> Batch:
        batch = batch_of(self._objective, table)
        batch.tally = self._tally
        return batch
