"""The evidence from the Hessian and the rows' outer products, as matrices."""

from math import inf, sqrt

import numpy as np

from ..derivatives import tasks
from ..derivatives.objective import Objective
from ..derivatives.rounding import FLAT, TINY
from ..model import Array
from .evidence import (
    Evidence,
    Witnesses,
    free_entries,
    loose_entries,
    note_pulls,
    prior_of,
    scattered,
    taking_part,
    unit_of,
)
from .regular import is_regular_minimum

# Rounding leaves a point so far off a bent valley's floor that it curves this much.
BESIDE_A_VALLEY = 1e-7
MOVING = 1e-6  # of a step's largest share of the gain


def dense_evidence(witnesses: Witnesses, x: Array) -> Evidence:
    """Make one pass, and take the matrices apart only if the point is not regular."""
    objective, whole, total, plain = witnesses
    if plain is None:
        packed = objective.mean(tasks.evidence, x)
    else:
        scores = plain.mean(tasks.scores, x, plain.rows.total / objective.rows.total)
        packed = np.array((objective.mean(tasks.second_order, x), scores))
    value, gradient, hessian = objective.penalised(packed[0], x)
    if whole is not None and value < inf:
        basis, value = objective.basis, whole.value
        gradient = whole.gradient if basis is None else basis.backward(whole.gradient)
    if value == inf:
        return Evidence(inf)
    scores, free = packed[1, :-1, :-1], None
    jumps = any(each.jumps for each in objective.layout.model.parameters)
    if objective.region is None and not jumps:
        unit = unit_of(scores.diagonal(), hessian.diagonal())
    else:
        gradient, free = free_entries(objective, x, gradient)
        unit = unit_of(scores.diagonal()[free], hessian.diagonal()[free])
    if (prior := prior_of(objective)) is not None and unit > 0:
        scores += unit * objective.in_basis(prior)
    loose = free
    if free is not None:
        pushes = packed[0, -1, :-1] * np.sqrt(total / scores.diagonal())
        loose = loose_entries(objective, free, pushes)
    found = Evidence(value, unit=unit)
    if free is None or (free == loose).all():
        _test_regular(found, witnesses, x, packed, gradient.copy(), free)
    if not found.regular:
        everything = np.ones(len(x), bool)
        masks = (everything if m is None else m for m in (free, loose))
        _examine(found, witnesses, x, hessian, scores, gradient, *masks)
    return found


def _test_regular(
    found: Evidence,
    witnesses: Witnesses,
    x: Array,
    packed: Array,
    gradient: Array,
    free: Array | None,
) -> None:
    """Factorise both matrices, each bordered by the gradient, in one call."""
    packed[:, -1, :-1], packed[:, -1, -1] = gradient, 1 / TINY
    if free is not None:
        kept = np.append(free, True)
        packed = packed[:, kept][:, :, kept]
    try:
        roots = np.linalg.cholesky(packed)
        step = np.linalg.solve(packed[0, :-1, :-1], -packed[0, -1, :-1])
    except np.linalg.LinAlgError:
        return
    roots *= roots
    pivot = (roots.diagonal(0, 1, 2) / packed.diagonal(0, 1, 2)).min()
    decrement, square = roots[:, -1, :-1].sum(axis=1).tolist()
    if free is not None:
        step, part = np.zeros(len(x)), step
        step[free] = part
    basis = witnesses.objective.basis
    found.step = step if basis is None else basis.forward(step)
    found.offset, found.gain = sqrt(square * witnesses.total), decrement / 2
    found.regular = bool(is_regular_minimum(pivot, found.offset, found.step, x))


class _Spectrum:
    """The eigenvalues of a matrix over some entries, scaled to a unit diagonal.

    An entry whose diagonal is zero keeps its own axis exactly, with the value 0.
    """

    def __init__(self, matrix: Array, entries: Array) -> None:
        own = abs(matrix.diagonal())
        self.size = np.sqrt(np.where(own > TINY, own, 1))
        unit = matrix / self.size / self.size[:, None]
        self.dead = entries & ~(abs(unit[:, entries]) > TINY).any(axis=1)
        self.live = live = entries & ~self.dead
        self.values, vectors = np.linalg.eigh(unit[live][:, live])
        self.vectors = np.zeros((len(entries), len(self.values)))
        self.vectors[live] = vectors
        self.rounding = FLAT * float(abs(self.values).max(initial=1.0))

    def matrix(self, values: Array) -> Array:
        """Return the matrix that has these eigenvalues in place of its own."""
        axes = self.vectors * self.size[:, None]
        return np.asarray(axes * values @ axes.T)

    def solve(self, gradient: Array) -> Array:
        """Solve with each eigenvalue taken as positive, and as rounding at least."""
        along = gradient / self.size @ self.vectors
        along /= np.maximum(abs(self.values), self.rounding)
        return np.asarray(self.vectors @ along / self.size)


def _examine(
    found: Evidence,
    witnesses: Witnesses,
    x: Array,
    hessian: Array,
    scores: Array,
    gradient: Array,
    free: Array,
    loose: Array,
) -> None:
    """Fill in the evidence at a point where something is flat, exact or amiss."""
    objective = witnesses.objective
    if not np.isfinite(scores[loose][:, loose]).all():
        return

    def forward(step: Array) -> Array:
        return step if objective.basis is None else objective.basis.forward(step)

    curvature = _Spectrum(hessian, loose)
    if curvature.values.min(initial=0.0) < -curvature.rounding:
        least = curvature.vectors[:, 0] / sqrt(-curvature.values[0])
        found.downward = forward(least / curvature.size)
    gradient = np.where(free, gradient, 0)
    information = _information(
        objective, x, curvature, scores, -curvature.solve(gradient)
    )
    size = objective.shares(hessian, x * free).sum()
    floor = witnesses.floor(found.unit, size)
    # Where no row has a slope, the Hessian alone is left to say what is determined.
    silent = not scores.diagonal()[loose].any()
    variance = information if silent and not floor else scores + floor * information
    if not np.isfinite(variance[loose][:, loose]).all():
        return
    variance = np.where(loose & loose[:, None], variance, 0)
    informed = _Spectrum(variance, loose)
    flat = informed.values <= informed.rounding
    if flat.any() or informed.dead.any():
        axes = informed.vectors[:, flat] / informed.size[:, None]
        live = forward(axes @ scattered(axes.shape[1]))
        dead = forward(informed.dead * scattered(len(x)))
        found.redundant = np.zeros(len(x), bool)
        for part in (live, dead):
            shares = objective.shares(variance, part)
            found.redundant |= taking_part(shares) | ((shares == 0) & (part != 0))
        found.flat = live + dead
        found.nullity = int(flat.sum() + informed.dead.sum())
    if not np.array_equal(free, loose):
        curvature, informed = _Spectrum(hessian, free), _Spectrum(variance, free)
    square = float(gradient @ informed.solve(gradient))
    # A slope cannot be judged once its square and its curvature have underflowed.
    blind = informed.dead | (scores.diagonal() + abs(hessian.diagonal()) <= TINY)
    found.offset = inf if gradient[blind].any() else sqrt(abs(square) * witnesses.total)
    step = -curvature.solve(gradient)
    found.gain = -float(gradient @ step) / 2
    # Rounding in the gradient must not drive the step along a flat direction.
    axes = informed.vectors[:, informed.values <= informed.rounding]
    step -= axes @ (step * informed.size @ axes) / informed.size
    found.step = forward(step)
    found.moving = taking_part(objective.shares(hessian, found.step), MOVING)
    note_pulls(found, gradient * np.sqrt(witnesses.total / scores.diagonal()), size)


def _information(
    objective: Objective, x: Array, curvature: _Spectrum, scores: Array, step: Array
) -> Array:
    """Return a Hessian that never curves down, and is flat along a level valley."""
    if objective.least_squares:
        return objective.taylor(x, exact=False).hessian
    hessian = curvature.matrix(abs(curvature.values))
    if objective.layout.one_port:
        return hessian
    # No row has a slope along such a valley, wherever x is. The Hessian curves along
    # it if x lies beside its floor, and stops doing so once the step has reached that.
    variance = _Spectrum(scores, curvature.live)
    weak = (
        variance.vectors[:, variance.values < BESIDE_A_VALLEY] / variance.size[:, None]
    )
    size = curvature.size[:, None]
    weak = np.linalg.qr(np.c_[weak, np.eye(len(x))[:, variance.dead]] * size)[0] / size
    if not weak.size:
        return hessian
    values, vectors = np.linalg.eigh(weak.T @ hessian @ weak)
    weak = weak @ vectors
    there = (objective.taylor(objective.move(x, step)).hessian @ weak * weak).sum(
        axis=0
    )
    level = weak[:, ~(abs(there - values) < values / 2) | (values < BESIDE_A_VALLEY)]
    across = np.eye(len(x)) - level @ (level * size**2).T
    return np.asarray(across.T @ hessian @ across)
