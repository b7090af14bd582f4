"""Whether a flat direction is a redundancy of the model, or a plateau.

A redundancy is flat wherever the parameters are, as with collinear columns or a*b. On
a plateau the rows would tell the parameters apart elsewhere, and have fallen silent.
"""

from functools import partial
from itertools import product
from math import inf

import numpy as np

from ..data.blocks import Block
from ..derivatives import tasks
from ..derivatives.design import by_entry
from ..derivatives.objective import SURVEYED, Objective
from ..derivatives.products import port_moves
from ..derivatives.rounding import TINY
from ..derivatives.tasks import Point
from ..model import Array
from .evidence import scattered
from .margins import meets_margins

# Shares of what the rows would answer if nothing cancelled, as squares.
EXACT = 1e-24  # rounding, so the direction is flat in all its digits
HEARD = 1e-9  # far more than the error of a computed direction
MUTED = 1e-6  # of that which is heard elsewhere
FACTORS = (1 / 30, 30, 0, 1e-3, 1e3, 1e-6, 1e6, 1e-9, 1e9)  # by which to look elsewhere
DISTINCT = 1e-11  # an eigenvalue that is well clear of counting as flat


class Flat:
    """A flat direction at x, and how the rows answer a move along it, port by port."""

    def __init__(self, objective: Objective, x: Array, direction: Array) -> None:
        self._objective, self._x = objective, x
        self._directions = direction, direction * scattered(len(x), seed=2)
        task = partial(_moves, objective.at(x), self._directions)
        found, uncancelled = objective.reduce(task)
        # If no port moves, as with collinear columns, no row can notice anywhere.
        self._still = bool(((found <= TINY) | (found / uncancelled <= EXACT)).all())
        if not self._still:
            self._moved, self._heard, self._dead = self._answers(x)

    @property
    def exact(self) -> bool:
        """Whether it is flat beyond doubt, and not just too weak for a Gram matrix."""
        return self._still or bool((self._heard <= EXACT).all())

    def is_plateau(self, involved: Array, nullity: int | None) -> bool:
        """Tell a plateau, given the entries involved and how many ways are flat."""
        objective, x, layout = self._objective, self._x, self._objective.layout
        if _stays_exact(objective, x, involved):
            return False
        if not self._still and (lost := self._lost(involved)).any():
            sample, ports = objective.sample(SURVEYED), np.flatnonzero(lost)
            return not meets_margins(sample, x, self._directions[0], ports)
        if layout.one_port or layout.random or nullity is None:
            return False
        rank = int(involved.sum()) - nullity
        return _rank_rises(objective.sample(SURVEYED), x, involved, rank)

    def _lost(self, involved: Array) -> Array:
        """Return the ports whose rows have fallen silent."""
        x, layout = self._x, self._objective.layout
        lost: Array = self._dead & (self._moved > EXACT)
        # Where every linear predictor is zero, no row is saturated.
        origin = x.copy()
        for places in layout.ports:
            origin[places] *= places.shape[1] == 1 and not layout.one_port
        elsewhere = self._answers(origin)[1]
        lost |= (elsewhere > HEARD) & (self._heard < MUTED * elsewhere)
        if layout.random:  # A network can spare some of its units.
            lost &= [involved[places].all() for places in layout.ports]
        return lost

    def _answers(self, x: Array) -> tuple[Array, Array, Array]:
        """Return by port: how far it moves, how much rows notice, and if none can."""
        task = partial(_answers, self._objective.at(x), self._directions)
        found, own, typical = self._objective.reduce(task)
        # What rows with the port's usual slope and curvature would make of such a move.
        possible = np.fmax(own, own[:, :1] * typical / typical[:, :1])
        shares = np.where(possible > TINY, found / possible, 0)
        dead = own[:, 1:] <= TINY + EXACT * possible[:, 1:]
        return shares[:, 0], shares[:, 1:].max(axis=1), dead.all(axis=1)


def _moves(point: Point, directions: tuple[Array, ...], block: Block) -> Array:
    """Sum the squares of each port's move, in each direction."""
    each = (port_moves(point, direction, block) for direction in directions)
    return np.array([[np.vdot(move, move) for move in moves] for moves in each])


def _answers(point: Point, directions: tuple[Array, ...], block: Block) -> Array:
    """Sum the squares of each port's move, and of its effects on error and slope.

    That is done for each direction, and last for a move of 1 in every row.
    """
    layout, rows = point.layout, len(block.weight)
    _, slopes, hessian_vector = point.run("curvature", block)
    found = np.zeros((len(directions) + 1, len(slopes), 3))
    for direction, by_port in zip(directions, found, strict=False):
        moves = port_moves(point, direction, block)
        for port, shape in enumerate(layout.port_shapes):
            if moves[port].any():
                alone = [move * (other == port) for other, move in enumerate(moves)]
                error = by_entry(slopes[port] * moves[port], shape, rows).sum(axis=0)
                slope = by_entry(hessian_vector(*alone)[port], shape, rows)
                by_port[port] = [
                    np.square(e).sum() for e in (moves[port], error, slope)
                ]
    curvatures = tasks.own_curvatures(layout, hessian_vector, rows)
    for port, shape in enumerate(layout.port_shapes):
        slope, curvature = by_entry(slopes[port], shape, rows), curvatures[port]
        found[-1, port] = slope.size, np.square(slope).sum(), np.square(curvature).sum()
    return found


def _stays_exact(objective: Objective, x: Array, involved: Array) -> bool:
    """Tell a sum of squares that stays 0 as these entries move, as k may if a = 0.

    One that has only underflowed comes back once they are rescaled.
    """
    if objective.layout.model.residuals is None or objective.value(x):
        return False
    probes = (np.where(involved, factor * x, x) for factor in FACTORS)
    return all(objective.value(probe) in (0, inf) for probe in probes)


def _rank_rises(objective: Objective, x: Array, involved: Array, rank: int) -> bool:
    """Tell whether the rows inform more directions once a parameter is rescaled."""
    parts: list[slice | Array] = [*objective.layout.slices, involved]
    for factor, where in product(FACTORS, parts):
        probe = x.copy()
        probe[where] = np.where(x[where] == 0, 1, x[where]) * factor
        probe = probe if objective.region is None else objective.region.clip(probe)
        task = partial(tasks.scores, objective.at(probe))
        scores = objective.reduce(task)[:-1, :-1][involved][:, involved]
        if np.isfinite(scores).all():
            own = scores.diagonal()
            size = np.sqrt(np.where(own > TINY, own, np.inf))
            values = np.linalg.eigvalsh(scores / size / size[:, None])
            if np.count_nonzero(values > DISTINCT) > rank:
                return True
    return False
