"""A module's readings against the reference, at one sample.

One random direction tests many entries at once, so the cost does not grow with their
number. Where one fails, halving it finds the entry.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from derive.check.differences import Reference, is_rounding
from derive.check.readings import Reading
from derive.check.report import indexed
from derive.check.space import Array, Sample, Space, patterned

TOLERANCE = 1e-8
_MOST_GROUPS = 8
_EFFORT = 4_000  # operations a row, over the directions of the gradient
_LIFT = 1e-6  # the smallest share of a derivative that a direction makes up for
_TINY = 1e-290


@dataclass(frozen=True)
class Outcome:
    """One comparison. `error` is None where rounding alone explains a difference."""

    error: float | None
    fault: str | None = None


def mismatch(what: str, found: float, true: float, source: str = "the formula") -> str:
    return f"{what} is {found:.12g} in the module, and {true:.12g} by {source}"


class Comparison:
    """Compares any number of readings with one reference."""

    def __init__(self, space: Space, sample: Sample, work: int) -> None:
        self.space, self.reference = space, Reference(space, sample)
        flat = space.flat(sample.rows[0])
        self._scale = np.where(flat == 0, 1, abs(flat))
        shape = (2, flat.size)
        signs = space.random.choice([-1, 1], shape)
        draws = map(space.split, signs * space.random.uniform(0.5, 1, shape))
        parts = ({name: patterned(v) for name, v in draw.items()} for draw in draws)
        self._random = np.array(list(map(space.flat, parts))) * self._scale
        self._directions: dict[int, Array] = {}
        self._all = np.arange(flat.size)
        self._places = space.split(self._all)
        count = min(len(self._places), _MOST_GROUPS, max(1, _EFFORT // work))
        self._groups = np.array_split(np.array(list(self._places), object), count)

    def predictions(self, found: Array) -> Outcome:
        true = self.reference.predictions()
        shape, found = found.shape, found.reshape(-1, true.shape[1])
        gaps = abs(found - true)
        errors = gaps / np.maximum(abs(true), _TINY)
        close = errors <= TOLERANCE
        if not close.all():
            excused = is_rounding(gaps, abs(true).max(), self.reference.predictions)
            for entry in np.flatnonzero(~close & ~excused)[:1]:
                at = int(entry) % found.size
                what = indexed("yhat", at, shape)
                fault = mismatch(what, found.flat[at], true.flat[entry])
                return Outcome(errors.flat[entry], fault)
        return Outcome(errors[close].max() if close.any() else None)

    def reading(self, reading: Reading) -> Iterator[Outcome]:
        """Compare all that a reading holds."""
        if reading.loss is not None:
            yield self._located(reading, [])
        if reading.gradient is not None:
            yield from self.by_parameter(reading).values()
        if reading.hessian is not None:
            yield self._located(reading, [self._all, self._all])

    def by_parameter(self, reading: Reading) -> dict[str, Outcome]:
        outcomes = {}
        for group in self._groups:
            places = {name: self._places[name].ravel() for name in group}
            whole = self._measure(reading, [np.concatenate(list(places.values()))])
            for name, entries in places.items():
                alone = whole.fault or whole.error is None
                outcomes[name] = self._located(reading, [entries]) if alone else whole
        return outcomes

    def _located(self, reading: Reading, entries: list[Array]) -> Outcome:
        """Measure, and narrow a fault down for as long as one half still shows it."""
        outcome = self._measure(reading, entries)
        for axis in range(len(entries) if outcome.fault else 0):
            while len(entries[axis]) > 1:
                for half in np.array_split(entries[axis], 2):
                    fewer = [*entries[:axis], half, *entries[axis + 1 :]]
                    if (narrower := self._measure(reading, fewer)).fault:
                        outcome, entries = narrower, fewer
                        break
                else:
                    break
        return outcome

    def _measure(self, reading: Reading, entries: Sequence[Array]) -> Outcome:
        """Compare the derivative along one direction within each set of entries."""
        directions = []
        for axis, some in enumerate(entries):
            direction = np.zeros(self._all.size)
            direction[some] = self._direction(reading, len(entries))[axis, some]
            directions.append(direction)
        found, size = _contracted(reading, directions, entries)
        true, true_size = self.reference.derivative(directions)
        if true != true:  # The step left a domain of no width, as of sqrt(-relu(z)).
            return Outcome(None)
        gap = abs(found - true)
        error = gap / max(size, true_size, _TINY) if np.isfinite(gap) else inf
        if error <= TOLERANCE:
            return Outcome(error)
        derivative = partial(self.reference.derivative, directions)
        usual = max(true_size, self.reference.derivative([])[1])
        if is_rounding(gap, usual, lambda seed: derivative(seed)[0]):
            return Outcome(None)
        unit = np.prod([d[e[0]] for d, e in zip(directions, entries, strict=True)])
        return Outcome(error, mismatch(self._name(entries), found / unit, true / unit))

    def _direction(self, reading: Reading, order: int) -> Array:
        """Lengthen the entries whose derivative is small, so that none is hidden.

        The first reading decides, and later ones reuse the reference's results.
        """
        if order not in self._directions:
            share = np.ones(self._all.size)
            if order == 1 and reading.gradient is not None:
                share = abs(reading.gradient) * self._scale
            elif isinstance(reading.hessian, np.ndarray):
                share = np.sqrt(abs(reading.hessian) @ self._scale * self._scale)
            share = np.nan_to_num(share, posinf=0)
            share = np.where(share > _TINY, share / max(share.max(), _TINY), 1)
            lift = 1 / np.maximum(share, _LIFT ** (1 / order))
            # Whole powers of 2 keep a pattern that the module's rounding would not.
            self._directions[order] = self._random * np.exp2(
                np.log2(lift / lift.max()).round()
            )
        return self._directions[order]

    def _name(self, entries: Sequence[Array]) -> str:
        labels = [self._label(some[0]) + "..." * (len(some) > 1) for some in entries]
        head = ("the loss", "dE/", "d2E/")[len(entries)]
        return head + " ".join(f"d{label}" for label in labels)

    def _label(self, entry: int) -> str:
        name, places = next((n, p) for n, p in self._places.items() if entry in p)
        return indexed(name, entry - places.flat[0], places.shape)


def _contracted(
    reading: Reading, directions: Sequence[Array], entries: Sequence[Array]
) -> tuple[float, float]:
    """Return the module's derivative, and the size it has before its terms cancel."""
    if not directions:
        terms = np.array(reading.loss)
    elif len(directions) == 1:
        terms = (reading.gradient * directions[0])[entries[0]]
    elif callable(reading.hessian):
        terms = (reading.hessian(directions[1]) * directions[0])[entries[0]]
    else:
        terms = (reading.hessian * np.outer(*directions))[np.ix_(*entries)]
    return float(terms.sum()), float(abs(terms).sum())
