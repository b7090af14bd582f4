"""The two moves of a search: to scan some entries, and to refine what looks best."""

from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np

from ..batched.batch import Batch, gram, stack
from ..batched.elimination import eliminate
from ..batched.newton import RIDGE, minimise, solve_linear
from ..model import Array
from . import draws
from .plan import Plan, Slot
from .pool import Pool
from .spectrum import frequency, nyquist

TOLERANCE = 1e-3  # standard errors: near enough to rank minima, and to see ties
ROUNDING = 0.1  # of the kinks during a descent, as a share of a row's distance to them


class Moves:
    """Acts on the data sets of a batch. The spectrum is taken from the `survey`."""

    def __init__(self, batch: Batch, plan: Plan, survey: Batch | None = None) -> None:
        self.batch, self.plan, self.survey = batch, plan, survey or batch
        self.model, self._turn = batch.layout.model, 0

    def judged(self, x: Array, off: Collection[int] = ()) -> Pool:
        """Solve for the linear entries of some points, but for those switched `off`."""
        flat = x.reshape(len(x), -1).copy()
        flat[list(off)] = 0
        if self.plan.wide:
            self._solve_alike(flat)
        linear = [entry for entry in self.plan.linear if entry not in off]
        value = (
            solve_linear(self.batch, flat, linear) if linear else self.batch.value(flat)
        )
        value, shape = (
            np.where(np.isfinite(flat).all(axis=0), value, np.inf),
            x.shape[1:],
        )
        return Pool(flat.reshape(x.shape), value.reshape(shape), np.zeros(shape, bool))

    def scan(
        self,
        parent: Array,
        slots: Sequence[Slot],
        count: int,
        off: Collection[int] = (),
    ) -> Pool:
        """Try values for some slots, with the others as in a parent for each set."""
        x = np.repeat(parent[:, None], count, axis=1)
        spread = iter(draws.spread_evenly(count, len(slots), self._turn))
        self._turn += 1
        without = self._without(parent, slots, off)
        for level, (_, alike) in enumerate(groupby(slots, lambda s: s.role.depth)):
            inputs = self.batch.inputs(x if level else x[:, :1])
            for slot in alike:
                x[slot.entries, :] = self._draw(slot, inputs, next(spread), without)
        return self.judged(self.batch.clip(x), off)

    def refine(
        self,
        pool: Pool,
        iterations: int,
        held: Collection[int] = (),
        projected: bool = True,
    ) -> Pool:
        """Descend from every candidate at once.

        Steps that are not `projected` cost half as much, but need a start that is near.
        """
        batch, plan = self.batch, self.plan
        free = [entry for entry in plan.smooth if entry not in held]
        linear = [entry for entry in plan.linear if entry not in held]
        if len(free) == len(linear):
            return pool
        if kinked := self.model.rounded is not None and not batch.squares:
            kinks = batch.kinks(pool.best().x[:, 0])
            batch = batch.rounded([ROUNDING * _typical(kink) for kink in kinks])
        ends = minimise(
            batch,
            pool.x.reshape(len(pool.x), -1),
            free,
            tolerance=TOLERANCE,
            iterations=iterations,
            linear=linear if projected else (),
            logarithmic=plan.logarithmic,
        )
        value = self.batch.value(ends.x) if kinked else ends.value
        x, shape = ends.x.reshape(pool.x.shape), pool.value.shape
        unfit = self._aliased(x) | self._improper(x)
        value = np.where(unfit, np.inf, value.reshape(shape))
        # Where a row lies on a kink or an edge, the loss may have had no derivative.
        stay = (
            pool.value < value - 1e-6 * np.abs(pool.value)
            if kinked
            else value == np.inf
        )
        return Pool(
            np.where(stay, pool.x, x),
            np.where(stay, pool.value, value),
            ends.settled.reshape(shape) & ~stay,
        )

    def input_of(self, slot: Slot, inputs: Sequence[Array | None]) -> Array:
        """Return a slot's input by row, candidate and data set."""
        u = inputs[slot.place]
        return np.ones((1, 1, 1)) if u is None else draws.finite(u[slot.part % len(u)])

    def _solve_alike(self, x: Array) -> None:
        """Give the entries of each wide linear parameter their best common value."""
        batch, wide = self.batch, [list(entries) for entries in self.plan.wide]
        for entries in wide:
            x[entries] = 0
        columns = [batch.residuals(x)]
        for entries in wide:
            x[entries] = 1
            columns.insert(-1, batch.residuals(x) - columns[-1])
            x[entries] = 0
        system = gram(stack(columns, *columns[0].shape), batch.weight)
        eliminate(system, RIDGE * system.diagonal().T[:-1])
        for entries, step in zip(wide, system[:-1, -1], strict=True):
            x[entries] = -step
        x[:] = batch.clip(x[..., None])[..., 0]

    def _draw(
        self,
        slot: Slot,
        inputs: Sequence[Array | None],
        q: Array,
        without: Array | None,
    ) -> Array:
        kind = slot.role.kind
        if kind == "weight":
            return self._weights(slot, inputs[slot.place], len(q))
        u = self.input_of(slot, inputs)
        if kind == "frequency":
            choices = frequency(*self._signal(slot, u, without), q)
        elif kind == "number" or not u.any():
            choices = draws.number(q)
        elif kind in ("location", "threshold", "level"):
            guide = None
            if without is not None and kind == "location":
                guide = self.batch.residuals(without)
            if slot.role.logarithmic and len(u) > 1 and u.min() >= 0:
                first, second = draws.location(draws.finite(np.log(u)), q, guide)
                choices = np.exp(first), np.exp(second)
            else:
                choices = draws.location(u, q, guide)
        else:
            choices = getattr(draws, "rate" if kind == "width" else kind)(u, q)
        return self.parameter_for(slot, choices, q)

    def parameter_for(self, slot: Slot, choices: draws.Choices, q: Array) -> Array:
        """Return a slot's value for the first choice that its limits allow."""
        limits = self.batch.limits
        own = None if limits is None else limits[:, slot.entries[0]]
        return draws.parameter_for(slot.role, choices, own, q)

    def _weights(self, slot: Slot, features: Array | None, count: int) -> Array:
        """Zero suits the weights of features, unless the prediction can turn."""
        drawn = np.zeros((len(slot.entries), count, 1))
        if (
            features is not None
            and len(features) == len(drawn)
            and not self.model.monotone
        ):
            drawn = draws.weights(features, self._turn + slot.place, count)
            drawn[:, 0] = 0
        return drawn

    def _without(
        self, parent: Array, slots: Sequence[Slot], off: Collection[int]
    ) -> Array | None:
        """Return the best fit without these slots' terms, if it can guide them."""
        guided = any(slot.role.kind in ("location", "frequency") for slot in slots)
        if not (guided and self.batch.squares) or self.model.monotone:
            return None
        drawn = {entry for slot in slots for entry in slot.entries}
        own = [e for term in self.plan.terms if drawn.intersection(term) for e in term]
        rest = self.judged(parent[:, None], {*off, *own}.intersection(self.plan.linear))
        return rest.x[:, 0] if np.isfinite(rest.value).all() else None

    def _signal(
        self, slot: Slot, u: Array, without: Array | None
    ) -> tuple[Array, Array | None]:
        """Return a frequency's input, and what is left to explain, on all the rows."""
        if without is None:
            return u[:, 0], self.batch.column("y") if self.model.regression else None
        if self.survey is not self.batch:
            u = self.input_of(slot, self.survey.inputs(without[:, None]))
        return u[:, 0], self.survey.residuals(without)

    def _aliased(self, x: Array) -> Array | bool:
        """Tell the points at which a frequency lies above Nyquist's limit."""
        found: Array | bool = False
        for slot in self.plan.of_kind("frequency"):
            u = self.input_of(slot, self.survey.inputs(x[:, :1]))[:, 0]
            g = draws.g_of(slot.role, x[slot.entries[0]])
            found = found | (np.abs(g) > nyquist(u) * (1 + 1e-6))
        return found

    def _improper(self, x: Array) -> Array | bool:
        """Tell where a density gives a part a negative share: it then has no limit."""
        found: Array | bool = False
        for slot in self.plan.of_kind("fraction") if self.model.likelihood else ():
            whole = self.input_of(slot, self.batch.inputs(x))[0]
            share = draws.g_of(slot.role, x[slot.entries[0]]) / whole
            found = found | (share < 0) | (share > 1)
        return found


def _typical(distances: Array) -> Array:
    middle = np.median(np.abs(distances), axis=0)
    middle = np.where(middle > 0, middle, np.abs(distances).mean(axis=0))
    return np.where(middle > 0, middle, 1.0)
