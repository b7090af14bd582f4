"""The search for a start: a quick look, and a thorough one where that leaves doubt.

Nothing in it is random, so the answer is the same whatever the seed.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ..batched.batch import Batch
from ..layout import Layout
from ..model import Array
from .moves import Moves
from .plan import Slot, plan_of
from .pool import SAME, Pool
from .surrogate import Squares
from .symmetry import canonical, nearly_mirrored
from .thresholds import placed

# Candidates for each slot that is drawn, and at most in one scan. These and the counts
# below trade time against the score of `benchmarks/starts.py`; none is a threshold.
QUICK, THOROUGH, MOST = 16, 96, 768
FINALISTS = 8
BEAM = 2  # partial fits to which the next term is added
RETRIES = 3  # further scans, while the residuals show a pattern
ROUNDS = 3  # in which each term in turn is taken out and looked for again
SHORT, LONG = (
    6,
    40,
)  # iterations: to see which valley a point is in, and to reach its foot
THOROUGH_ROWS = 2048  # of all the data sets that are searched thoroughly together
EXACT = 1e-12  # the share of the variance below which residuals are only rounding
FAINT = 0.3  # of the residuals' variance, the share that neighbours have in common
CLEAR = 30  # variances of the noise that each entry explains in a convincing fit


def is_searched(layout: Layout[Any]) -> bool:
    """Tell whether zero will not do, as it does through one port that cannot turn."""
    model = layout.model
    return bool(model.roles) and not (layout.one_port and model.monotone)


class Search:
    """Looks for starts on each data set of a batch. `x` has those that are set."""

    def __init__(
        self, batch: Batch, x: Array, unset: Array, survey: Batch | None = None
    ) -> None:
        self.batch, self.x, self.unset, self.survey = batch, x, unset, survey
        self.model = batch.layout.model
        self.plan = plan_of(batch.layout, unset, batch.squares)
        self.moves = Moves(batch, self.plan, survey)
        self.exhausted = False  # a thorough search has run on every data set

    def glance(self) -> Pool:
        """Return candidates as they were drawn."""
        plain = self.moves.judged(self.x[:, None])
        slots = self.plan.slots
        if self.model.monotone and len(slots) == len(self.plan.of_kind("weight")):
            return plain
        return self._scan(self.x, slots, QUICK) + plain if slots else plain

    def run(self) -> Pool:
        """Return the best points found, with no more effort than each set needs."""
        plan, model, squares = self.plan, self.model, self.batch.squares
        slots = plan.slots
        # One rate or offset leaves no valley that a scan would not cross.
        if squares and model.monotone and len(slots) == 1:
            return self.moves.scan(self.x, slots, 3 * QUICK // 2).best()
        # A regression on features seldom has valleys to choose between.
        if not (slots and plan.smooth) or (model.monotone and plan.of_kind("weight")):
            return self.glance().best()
        many = len(plan.terms) > 1 or len(slots) > 2
        if many or not squares or plan.of_kind("frequency", "threshold"):
            return self._deeper(
                self.moves.judged(self.x[:, None]), np.arange(self.batch.sets)
            )
        found = self._quick()
        return self._deeper(found, np.flatnonzero(~self._convincing(found)))

    def _quick(self) -> Pool:
        """Descend from the best of one scan, for which a few rows may do."""
        slots, few = self.plan.slots, self.batch.thinned()
        moves = self.moves if few is self.batch else Moves(few, self.plan)
        best = moves.scan(self.x, slots, QUICK * len(slots)).best()
        if few is not self.batch:
            near = moves.refine(best, SHORT, projected=False)
            best = replace(near, value=np.full(near.value.shape, np.inf))
        found = self.moves.refine(best, SHORT, projected=False)
        return found if found.settled.all() else self.moves.refine(found, LONG)

    def _deeper(self, found: Pool, sets: Array) -> Pool:
        """Search some data sets thoroughly, a few at a time to bound the memory."""
        if self.batch.sets == 1:
            return (self.thorough() + found).best(FINALISTS) if sets.size else found
        step = max(THOROUGH_ROWS // self.batch.length, 1)
        for first in range(0, len(sets), step):
            some = sets[first : first + step]
            again = Search(self.batch.take(some), self.x[:, some], self.unset)
            found = found.replaced(some, again.thorough())
        return found

    def answer(self, pool: Pool) -> Pool:
        """Return the one point to go on from, in the form that users expect."""
        if self.model.likelihood and not self.batch.squares:
            # A density can grow without limit on one row, so regular minima win.
            regular = pool.settled | ~pool.settled.any(axis=0)
            pool = Pool(pool.x, np.where(regular, pool.value, np.inf), pool.settled)
        return canonical(self.moves, placed(self.moves, pool.best()))

    def thorough(self) -> Pool:
        """Return the best points of many descents, the lowest first."""
        self.exhausted = True
        plan, moves = self.plan, self.moves
        if not plan.slots:
            return self.glance()
        drawn = self._scan(self.x, plan.slots, THOROUGH)
        pool = self._promising(drawn + moves.judged(self.x[:, None]))
        if self.model.regression and not self.batch.squares:
            pool += self._by_least_squares()
        elif len(plan.terms) > 1:
            pool += self._term_by_term(drawn.best().x[:, 0])
        pool = moves.refine(pool, LONG).best(FINALISTS)
        for _ in range(ROUNDS if len(plan.terms) > 1 else 0):
            before = pool.value[0]
            for term in plan.terms:
                pool = (pool + self._again(pool.x[:, 0], term)).best(FINALISTS)
            if not (pool.value[0] < before - SAME * np.abs(before)).any():
                break
        # What is left may be a feature that was missed, or a model that does not suit.
        for _ in range(RETRIES if self.batch.squares and len(plan.slots) > 1 else 0):
            if not self._patterned(self.batch.residuals(pool.x[:, 0])).any():
                break
            seeds = self._promising(self._scan(self.x, plan.slots, MOST))
            pool = (pool + moves.refine(seeds.best(BEAM), LONG)).best(FINALISTS)
        return pool

    def _promising(self, drawn: Pool) -> Pool:
        """Take a few steps from many candidates, and keep one from each best valley."""
        return self.moves.refine(drawn.varied(4 * FINALISTS), SHORT).distinct(FINALISTS)

    def _scan(
        self,
        parent: Array,
        slots: Collection[Slot],
        each: int,
        off: Collection[int] = (),
    ) -> Pool:
        return self.moves.scan(parent, list(slots), min(each * len(slots), MOST), off)

    def _slots_in(self, entries: Collection[int]) -> list[Slot]:
        return [slot for slot in self.plan.slots if slot.entries[0] in entries]

    def _term_by_term(self, x: Array) -> Pool:
        """Add the terms of a sum one at a time, each to the best fits so far."""
        plan, parents = self.plan, [x]
        waiting = set(range(len(x)))
        for place in range(len(plan.terms)):
            later = {entry for term in plan.terms[place + 1 :] for entry in term}
            off = later.intersection(plan.linear)
            slots, waiting = self._slots_in(waiting - later), later
            if slots:
                first, *more = (self._scan(p, slots, 2 * QUICK, off) for p in parents)
                seeds = sum(more, first).varied(FINALISTS)
                pool = self.moves.refine(seeds, 2 * SHORT, later).distinct(BEAM)
                parents = list(pool.x.swapaxes(0, 1))
        return self.moves.judged(np.stack(parents, axis=1))

    def _again(self, x: Array, term: Collection[int]) -> Pool:
        """Look for one term anew, with the others as they are."""
        if not (slots := self._slots_in(term)):
            return self.moves.judged(x[:, None])
        seeds = self._scan(x, slots, 2 * QUICK).varied(FINALISTS)
        return self.moves.refine(self.moves.refine(seeds, SHORT).distinct(2), LONG)

    def _by_least_squares(self) -> Pool:
        """Fit the prediction by least squares, then what only the loss reads."""
        squares = Squares(self.batch)
        survey = None if self.survey is None else Squares(self.survey)
        found = Search(squares, self.x, self.unset, survey).run().distinct(BEAM)
        pool, entries = self.moves.judged(found.x), self.plan.smooth
        local = squares.local(found.x[:, 0], entries)
        unseen = [e for k, e in enumerate(entries) if not local[k, k].any()]
        if slots := self._slots_in(unseen):
            pool += self._scan(found.x[:, 0], slots, QUICK).best(BEAM)
        return pool

    def _convincing(self, found: Pool) -> Array:
        """Tell where a fit stands far above the noise, and leaves nothing but noise."""
        batch, x = self.batch, found.x[:, 0]
        if not self.model.regression:
            return np.zeros(batch.sets, bool)
        weight = 1.0 if batch.weight is None else batch.weight
        predicted = batch.predict(x)
        centred = predicted - (predicted * weight).sum(axis=0) / batch.total
        explained = (centred**2 * weight).sum(axis=0)
        residuals = (predicted - batch.column("y")) * np.sqrt(weight)
        left = (residuals**2).sum(axis=0)
        clear = explained * (batch.count - len(x)) > CLEAR * len(x) * left
        patterned = self._patterned(residuals) & (left > EXACT * explained)
        mirrored = nearly_mirrored(
            self.moves, found, found.value * explained / left / 4
        )
        return np.asarray(found.settled[0] & clear & ~patterned & ~mirrored)

    def _patterned(self, residuals: Array) -> Array:
        """Tell where neighbouring residuals are alike, as when a feature was missed.

        This is the test of Durbin and Watson (1950), at two standard errors; or at
        three, where rows are so many that even those are a faint pattern.
        """
        for slot in self.plan.slots:
            if slot.role.column:
                order = self.batch.column(slot.role.column).argsort(axis=0)
                r = np.take_along_axis(residuals, order, axis=0)
                alike = (r[1:] * r[:-1]).sum(axis=0) / (r * r).sum(axis=0)
                error = 1 / np.sqrt(self.batch.count)
                return np.asarray(alike > np.clip(FAINT, 2 * error, 3 * error))
        return np.zeros(self.batch.sets, bool)
