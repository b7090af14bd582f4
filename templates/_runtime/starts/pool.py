"""Candidates for a start, ranked for each data set."""

from dataclasses import dataclass

import numpy as np

from ..model import Array

SAME = 1e-6  # the share of a loss by which two ends of one descent may differ


@dataclass(frozen=True)
class Pool:
    """Points by entry, candidate and data set, with their losses.

    Attributes:
        settled: A descent came to rest there.
    """

    x: Array
    value: Array
    settled: Array

    def __len__(self) -> int:
        return len(self.value)

    def __add__(self, other: "Pool") -> "Pool":
        return Pool(
            np.concatenate([self.x, other.x], axis=1),
            np.concatenate([self.value, other.value]),
            np.concatenate([self.settled, other.settled]),
        )

    def pick(self, places: Array) -> "Pool":
        """Return the candidates at some places, which may differ by data set."""
        at = places, np.arange(self.value.shape[1])
        return Pool(self.x[:, at[0], at[1]], self.value[at], self.settled[at])

    def best(self, count: int = 1) -> "Pool":
        return self.pick(self.value.argsort(axis=0, kind="stable")[:count])

    def varied(self, count: int) -> "Pool":
        """Return the best and, as those tend to share a valley, some further down."""
        if count >= len(self):
            return self
        further = np.geomspace(1, max(len(self) // 3 - count, 1), count).astype(int) - 1
        ranks = np.minimum(np.arange(count) + further, len(self) - 1)
        return self.pick(self.value.argsort(axis=0, kind="stable")[ranks])

    def distinct(self, count: int) -> "Pool":
        """Return the best, passing over any whose loss repeats a better one's."""
        ranked = self.best(len(self))
        repeats = np.zeros(ranked.value.shape, bool)
        repeats[1:] = np.diff(ranked.value, axis=0) <= SAME * np.abs(ranked.value[1:])
        return ranked.pick(repeats.argsort(axis=0, kind="stable")[:count])

    def replaced(self, sets: Array, other: "Pool") -> "Pool":
        """Return a pool whose last candidates in some sets are those of `other`."""
        whole = (
            self
            if len(self) > len(other)
            else self.pick(np.zeros((len(other) + 1, 1), int))
        )
        last = slice(-len(other), None)
        whole.x[:, last, sets], whole.value[last, sets] = other.x, other.value
        whole.settled[last, sets] = other.settled
        return whole
