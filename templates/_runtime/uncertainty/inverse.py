"""The inverse of a Hessian over the directions in which it curves."""

from dataclasses import dataclass
from operator import and_

import numpy as np

from ..data.blocks import Block
from ..derivatives.objective import Objective
from ..model import Array
from .by_row import slopes
from .sandwich import Spread

FLAT = 2e-14  # an eigenvalue below this share of the largest is rounding
BENT = 1e-9  # or below this, just beside a level valley that curves
TINY = 1e-290  # a smaller diagonal would underflow when scaled
INVOLVED = 1e-6  # an entry's share of a flat direction that is more than rounding
MOST_ROOTED = 200  # parameters; beyond, a root would double the cost and the size
PROBED = 50  # rows


@dataclass(frozen=True)
class Inverse:
    """A square root of the inverse, in two sets of coordinates.

    Attributes:
        axes: A column for each curved direction, in the objective's basis.
        root: The same as rows, in the user's coordinates.
        redundant: The entries that can move without the loss curving.
    """

    axes: Array
    root: Array
    redundant: Array

    @property
    def rank(self) -> int:
        return len(self.root)

    def alone(self) -> Spread:
        """Return the inverse itself."""
        small = self.root.shape[1] <= MOST_ROOTED
        return Spread.of(self.root.T @ self.root, self.root if small else None)

    def around(self, middle: Array) -> Spread:
        """Return a matrix in the basis between two inverses."""
        inner, root = self.axes.T @ middle @ self.axes, None
        if self.root.shape[1] <= MOST_ROOTED and np.isfinite(inner).all():
            values, vectors = np.linalg.eigh(inner)
            root = (vectors * np.sqrt(values.clip(0))).T @ self.root
        return Spread.of(self.root.T @ inner @ self.root, root)


def inverse_of(
    objective: Objective, hessian: Array, free: Array, bent: bool
) -> Inverse:
    """Invert over the free entries, in terms that do not depend on their units."""
    basis, inner = objective.basis, hessian[np.ix_(free, free)]
    size = _sizes(inner.diagonal())
    values, vectors = np.linalg.eigh(inner / size / size[:, None])
    curved = values > FLAT * np.abs(values).max(initial=1.0) + BENT * bent
    axes = np.zeros((len(free), len(values)))
    axes[free] = vectors / size[:, None] / np.sqrt(np.where(curved, values, 1))
    rows = axes.T if basis is None else basis.forward(np.ascontiguousarray(axes.T))
    redundant = np.zeros(len(free), bool)
    if not curved.all():
        diagonal = hessian.diagonal()
        if basis is not None:
            diagonal = (hessian @ basis.inverse * basis.inverse).sum(axis=0)
        shares = np.abs(rows[~curved]) * _sizes(diagonal)
        redundant = (shares > INVOLVED * shares.max(axis=1, keepdims=True)).any(axis=0)
    return Inverse(axes[:, curved], rows[curved], redundant)


def _sizes(diagonal: Array) -> Array:
    sizes: Array = np.sqrt(np.where(np.abs(diagonal) > TINY, np.abs(diagonal), 1))
    return sizes


def shifting_entries(objective: Objective, x: Array, free: Array) -> Array:
    """Find, without a Hessian, the entries that are redundant as softmax's are.

    Where a port's slopes sum to zero in every row, its entries can all move together.
    """
    layout, point = objective.layout, objective.at(x)
    found = np.zeros(len(x), bool)
    if layout.port_width == 1:
        return found

    def level(block: Block) -> Array:
        ports = slopes(point, block)
        return np.array([abs(s.sum(0)).sum() < 1e-12 * abs(s).sum() for s in ports])

    alone = free & (layout.uses == 1)
    if objective.l2 is not None:
        alone &= objective.l2 == 0
    shifts = objective.rows.sample(PROBED).reduce(level, and_)
    for port in np.flatnonzero(shifts):
        places = layout.ports[port]
        found[places[:, alone[places].all(axis=0)]] = True
    return found
