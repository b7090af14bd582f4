"""The last few steps and changes of gradient, as L-BFGS's inverse Hessian.

The two-loop recursion is written as products with the inverse of a small triangular
matrix, so that a direction takes a few calls however long the memory is.
"""

import numpy as np

from ..model import Array

LENGTH = 20  # pairs; the top of the range that Nocedal and Wright (2006) advise


class History:
    """Pairs in a ring, over the entries that are `free`."""

    def __init__(self, size: int) -> None:
        self._steps, self._changes = np.zeros((LENGTH, size)), np.zeros((LENGTH, size))
        self._inverse, self._curvatures = np.zeros((LENGTH, LENGTH)), np.zeros(LENGTH)
        self._free: Array | None = None
        self._scale = 1.0
        self.count = 0

    def add(self, step: Array, change: Array) -> None:
        """Remember a pair, if the loss curved upwards along it."""
        if self._free is not None:
            step, change = step * self._free, change * self._free
        curvature = float(step.dot(change))
        if not curvature > 0:
            return
        slot, inverse = self.count % LENGTH, self._inverse
        self.count += 1
        inverse[slot] = inverse[:, slot] = 0
        overlaps = self._steps[: self.count].dot(change)
        inverse[:, slot] = inverse[:, : self.count].dot(overlaps) / -curvature
        inverse[slot, slot], self._curvatures[slot] = 1 / curvature, curvature
        self._steps[slot], self._changes[slot] = step, change
        self._scale = curvature / float(change.dot(change))

    def clear(self) -> None:
        """Forget every pair."""
        self._inverse[:], self._scale, self.count = 0, 1.0, 0

    def restrict(self, free: Array) -> None:
        """Forget what is known of the entries that are no longer free."""
        held = self._free is None or (self._free & ~free).any()
        self._free = free
        if held:
            slots = np.arange(self.count)[-LENGTH:] % LENGTH
            pairs = zip(self._steps[slots], self._changes[slots], strict=True)
            self.clear()
            for step, change in pairs:
                self.add(step, change)

    def direction(self, gradient: Array) -> Array:
        """Return the quasi-Newton step."""
        used = slice(self.count)
        steps, changes = self._steps[used], self._changes[used]
        inverse = self._inverse[used, used]
        shares = inverse.dot(steps.dot(gradient))
        plain = (shares.dot(changes) - gradient) * self._scale
        back = (self._curvatures[used] * shares + changes.dot(plain)).dot(inverse)
        return np.asarray(plain - back.dot(steps))
