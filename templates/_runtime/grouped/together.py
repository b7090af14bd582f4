"""Many groups fitted in one batch, as far as their minima are regular."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..batched.batch import gram
from ..batched.broadcast import Broadcast
from ..batched.elimination import eliminate, inverse
from ..batched.newton import minimise
from ..certificate.regular import OFFSET, is_regular_minimum
from ..model import Array
from ..options import Settings
from ..starts.draws import g_of
from ..starts.moves import Moves
from ..starts.plan import plan_of
from ..starts.search import Search
from ..uncertainty.sandwich import DISPERSED

SEARCHED_ROWS = 1 << 14  # of all the groups that are searched together
TOLERANCE = OFFSET / 2  # Newton's step from there leaves about its square
ITERATIONS = 40


@dataclass
class Solved:
    """By group: the estimates, and their loss and standard errors where `certified`.

    Attributes:
        held: The entries that a bound holds back.
    """

    x: Array
    loss: Array
    stderr: Array
    held: Array
    certified: Array


def searched(batch: Broadcast, x: Array, unset: Array) -> Array:
    """Return a start for each group, as `fit` would find it."""
    step, found = max(SEARCHED_ROWS // batch.thinned().length, 1), []
    for first in range(0, x.shape[1], step):
        some = slice(first, first + step)
        search = Search(batch.take(some), x[:, some], unset)
        found.append(search.answer(search.run()).x[:, 0])
    return np.concatenate(found, axis=1)


def solved(batch: Broadcast, x: Array, movable: Array, settings: Settings) -> Solved:
    """Descend by cheap steps, and where those fall short by more careful ones."""
    plan = plan_of(batch.layout, movable, batch.squares)
    free, limit = plan.smooth, ITERATIONS
    ends = minimise(batch, x, free, tolerance=TOLERANCE, iterations=limit, ahead=True)
    result = _judged(batch, ends.x, free, settings)
    if (left := np.flatnonzero(~result.certified)).size:
        batch = batch.take(left)
        ends = minimise(
            batch,
            ends.x[:, left],
            free,
            tolerance=TOLERANCE / 1000,
            iterations=limit,
            linear=plan.linear,
            logarithmic=plan.logarithmic,
            exact=True,
        )
        again = _judged(batch, ends.x, free, settings)
        for name, values in vars(again).items():
            getattr(result, name)[..., left] = values
    return result


def jumped(batch: Broadcast, start: Array, end: Array, movable: Array) -> Array:
    """Tell where a pole of the formula has passed a row: a step left its valley."""
    moves = Moves(batch, plan_of(batch.layout, movable, batch.squares))
    found = np.zeros(end.shape[1], bool)
    for slot in moves.plan.of_kind("offset"):
        before, after = (
            moves.input_of(slot, batch.inputs(x[:, None]))[:, 0]
            < g_of(slot.role, x[slot.entries[0]])
            for x in (start, end)
        )
        found |= (before != after).any(axis=0)
    return found


def states_errors(batch: Broadcast, x: Array) -> Array | bool:
    """Tell where the standard errors found here are those that `fit` gives."""
    model = batch.layout.model
    if model.likelihood or not batch.squares:
        return model.likelihood and model.family not in DISPERSED
    # A weight of 0 within the formula takes its row out of the degrees of freedom.
    return bool(model.family) or np.asarray(batch.residuals(x).all(axis=0))


def _judged(
    batch: Broadcast, x: Array, free: Sequence[int], settings: Settings
) -> Solved:
    """Put the certificate's test to each point, and take Newton's step from it."""
    size, at = len(free), x[free, :]
    squares = bool(settings.stderr and batch.squares)
    squares &= not batch.layout.model.likelihood
    sums = batch.in_pieces(lambda part, at: _second_order(part, at, free, squares), x)
    exact, scores = sums[0], sums[1, :-1]
    gradient = exact[:-1, -1].copy()
    scores[:, -1] = gradient * batch.total
    spreads = scores.diagonal().T.copy()
    held = np.zeros(at.shape, bool)
    if batch.limits is not None:
        low, high = batch.limits[:, free]
        pressed = np.abs(scores[:, -1]) > OFFSET * np.sqrt(spreads)
        held = pressed & np.where(gradient > 0, at <= low, at >= high)
    added = np.where(held, np.inf, 0.0)
    hessian, middle = exact[:-1, :-1].copy(), scores[:, :-1].copy()
    pivots = np.minimum(
        eliminate(exact, added) / np.abs(hessian.diagonal().T),
        eliminate(scores, added) / spreads,
    )
    if held.any():  # A bound must not hide that its entry could trade with another.
        pivots = np.minimum(
            pivots, eliminate(middle.copy(), np.zeros(at.shape)) / spreads
        )
    step = exact[:size, -1]
    offset = np.sqrt(np.abs((scores[:, -1] * gradient).sum(axis=0) * batch.total))
    certified = is_regular_minimum(pivots.min(axis=0), offset, step, at) & np.isfinite(
        exact[-1, -1]
    )

    result = Solved(
        x.copy(),
        exact[-1, -1] / 2,
        np.full(x.shape, np.nan),
        np.zeros(x.shape, bool),
        certified,
    )
    result.held[free, :] = held
    result.x[free, :] -= np.where(certified, step, 0)
    result.certified &= (batch.clip(result.x[:, None])[:, 0] == result.x).all(axis=0)
    if settings.stderr:
        bread = inverse(sums[2, :-1, :-1] if squares else hessian, held)
        variances = _variances(batch, bread, middle, result.loss, held, settings)
        result.stderr[free, :] = np.where(held, np.nan, np.sqrt(variances))
    return result


def _second_order(
    batch: Broadcast, x: Array, free: Sequence[int], squares: bool
) -> Array:
    """Return the bordered Hessian, the sum of the squared scores, and Gauss-Newton's.

    The last is only for `squares`. There a row's score is 2rJ and its error is r², so
    the scores give J'J too, unless a residual is 0.
    """
    exact, by_row = batch.second_order(x, free)
    scores, errors, weight = by_row[:-1], by_row[-1], batch.weight
    sums = np.zeros((3, *exact.shape))
    sums[0] = exact
    sums[1, :-1, :-1] = gram(scores, None if weight is None else weight**2)
    if squares:
        share = (0.5 if weight is None else 0.5 * weight) / errors
        sums[2, :-1, :-1] = gram(scores, share) / batch.total
        if not np.isfinite(sums[2]).all():
            sums[2] = batch.local(x, free)
    return sums


def _variances(
    batch: Broadcast,
    bread: Array,
    scores: Array,
    loss: Array,
    held: Array,
    settings: Settings,
) -> Array:
    """Return the variances that `uncertainty` gives at a regular minimum."""
    model, spare = batch.layout.model, batch.count - (~held).sum(axis=0)
    diagonal = bread.diagonal().T
    if settings.stderr == "robust":
        found = np.einsum("ijb,jkb,ikb->ib", bread, scores, bread) / batch.total**2
    elif model.likelihood:
        return np.asarray(diagonal / batch.total)
    elif settings.sigma is not None:
        return np.asarray(diagonal * 2 * model.residual_scale / batch.total)
    else:
        found = diagonal * 2 * loss / spare
    return np.asarray(np.where(spare > 0, found, np.nan))
