"""One answer among those that fit alike, and which of the others deserve a word.

A width and its negative, or two peaks in either order, are one solution under two
names. Two rates that can swap within one term are two solutions.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ..model import Array
from .moves import Moves
from .plan import Plan
from .pool import Pool

TIED = 1e-7  # the share of a loss by which mirror images differ after rounding
APART = 0.01  # the share of an entry by which two solutions must differ
MOST_RIVALS = 2


def canonical(moves: Moves, best: Pool) -> Pool:
    """Return the image of one candidate that users expect: positive, and in order."""
    plan = moves.plan
    for _ in range(len(plan.slots) + 1):
        x = _tidied(moves, best.x)
        best = Pool(x, best.value, best.settled)
        faults = _faults(moves, x)
        if not faults.any():
            break
        images = moves.judged(np.concatenate([x, *_images(moves, x)], axis=1))
        tied = _tied(moves, images, images.value[0])
        choice = np.where(tied, _faults(moves, images.x), np.inf).argmin(axis=0)
        if not choice.any():
            break
        picked = images.pick(choice[None]).x
        best = Pool(np.where(choice > 0, picked, x), best.value, best.settled)
    return best


def nearly_mirrored(moves: Moves, best: Pool, margin: Array) -> Array:
    """Tell where a rate of the other sign fits within a margin, yet not exactly alike.

    A minimum of its own then lies near that mirror image, and may be the lower.
    """
    images = [best.x]
    for slot in moves.plan.of_kind("rate", "width"):
        if slot.role.power % 2 and not slot.role.link:
            images.append(best.x.copy())
            images[-1][slot.entries, :] *= -1
    if len(images) == 1:
        return np.zeros(moves.batch.sets, bool)
    pool = moves.judged(moves.batch.clip(np.concatenate(images, axis=1)))
    near = pool.value < pool.value[0] + margin
    near[0] = False
    if near.any():
        near &= ~_tied(moves, pool, pool.value[0])
    return np.asarray(near.any(axis=0))


def rivals(moves: Moves, best: Pool, pool: Pool, rows: int) -> list[Array]:
    """Return other minima of one data set that its `rows` cannot tell from the best."""
    plan, x = moves.plan, best.x
    swaps = list(_swaps(plan, x))
    if not (best.settled.all() and (swaps or len(pool) > 1)):
        return []
    if swaps:
        images = moves.judged(moves.batch.clip(np.concatenate([x, *swaps], axis=1)))
        pool = (
            Pool(images.x, images.value, _tied(moves, images, images.value[0])) + pool
        )
    # One standard error raises a likelihood by a half, and squares by one variance.
    margin = (0.5 if moves.model.likelihood else abs(best.value)) / rows
    close = pool.settled & (pool.value <= best.value + margin)
    phases = {entry for slot in plan.of_kind("phase") for entry in slot.entries}
    shaping = [e for slot in plan.slots for e in slot.entries if e not in phases]
    found = [x[:, 0, 0]]
    for place in np.flatnonzero(close[:, 0]):
        other = _tidied(moves, pool.x[:, place : place + 1])[:, 0, 0]
        if all(
            _differ(other[shaping], known[shaping]) for known in found
        ) and _isolated(moves, other):
            found.append(other)
    return found[1 : MOST_RIVALS + 1]


def _differ(a: Array, b: Array) -> bool:
    return not np.allclose(np.abs(a), np.abs(b), rtol=APART, atol=0)


def _isolated(moves: Moves, x: Array) -> bool:
    """Tell a minimum of its own from a point in a level valley or on a plateau."""
    if moves.batch.layout.spread("jumps").any():
        return False
    hessian = moves.batch.local(x[:, None], moves.plan.smooth)[:-1, :-1, 0]
    size = np.sqrt(np.abs(hessian.diagonal()))
    scaled = hessian / size / size[:, None]
    return bool(np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled)[0] > 1e-8)


def _tied(moves: Moves, images: Pool, value: Array) -> Array:
    """Tell which losses equal `value`. Solving from zero rounds at the size of y."""
    slack = TIED * np.abs(value)
    if moves.plan.linear:
        empty = moves.judged(images.x[:, :1], moves.plan.linear).value[0]
        slack = slack + 1e-11 * np.where(empty < np.inf, empty, 0)
    return np.asarray(np.abs(images.value - value) <= slack)


def _faults(moves: Moves, x: Array) -> Array:
    """Count what users would not expect of some points, the worst most."""
    plan, names = moves.plan, moves.batch.layout.names
    slices, faults = moves.batch.layout.slices, np.zeros(x.shape[1:])
    for pair in moves.model.ascending:
        low, high = (x[slices[names.index(name)]] for name in pair)
        faults += 100 * (low > high).any(axis=0)
    for slot in plan.of_kind("rate", "width", "frequency"):
        if not slot.role.link:
            faults += 10 * (x[slot.entries[0]] < 0)
    if plan.of_kind("phase"):
        faults += (x[plan.linear, :] < 0).sum(axis=0)
    return faults


def _images(moves: Moves, x: Array) -> Iterator[Array]:
    """Return points that may fit as x does, once the linear entries are solved for."""
    plan = moves.plan
    phases = plan.of_kind("phase")
    turns = [slot.entries for slot in plan.of_kind("rate", "width", "frequency")]
    for slot in plan.of_kind("frequency"):
        own = next((term for term in plan.terms if slot.entries[0] in term), ())
        turns += [slot.entries + p.entries for p in phases if p.entries[0] in own]
    images = list(_swaps(plan, x))
    for entries in turns:
        images.append(x.copy())
        images[-1][entries, :] *= -1
    inputs = moves.batch.inputs(x) if phases else []
    for slot in phases:
        images.append(x.copy())
        images[-1][slot.entries, :] += np.pi / moves.input_of(slot, inputs)[0]
    return map(moves.batch.clip, images)


def _swaps(plan: Plan, x: Array) -> Iterator[Array]:
    """Yield x with two like entries exchanged, unless that only renames two terms."""
    owner = {entry: place for place, term in enumerate(plan.terms) for entry in term}
    for a, b in combinations(plan.slots, 2):
        alike = (a.role.kind, a.role.link) == (b.role.kind, b.role.link)
        together = owner.get(a.entries[0]) == owner.get(b.entries[0])
        if alike and together and len(a.entries) == len(b.entries):
            image = x.copy()
            image[a.entries, :], image[b.entries, :] = x[b.entries, :], x[a.entries, :]
            yield image


def _tidied(moves: Moves, x: Array) -> Array:
    """Bring phases within half a turn of 0, and like terms into ascending order."""
    plan = moves.plan
    phases = [s for s in plan.of_kind("phase") if s.role.power == 1 and not s.role.link]
    if not phases and len(set(plan.forms)) == len(plan.forms):
        return x
    tidy = x.copy()
    for slot in phases:
        turn = 2 * np.pi / moves.input_of(slot, moves.batch.inputs(x))[0]
        tidy[slot.entries, :] -= turn * np.rint(x[slot.entries, :] / turn)
    x = _if_tied(moves, x, tidy)
    tidy = x.copy()
    drawn = [slot.entries[0] for slot in plan.slots]
    for form in dict.fromkeys(plan.forms):
        alike = np.array(
            [t for t, f in zip(plan.terms, plan.forms, strict=True) if f == form]
        )
        leading = [
            place for e in drawn for place, own in enumerate(alike[0]) if own == e
        ]
        if len(alike) > 1 and leading:
            order = x[alike[:, leading[0]]].argsort(axis=0)
            tidy[alike] = np.take_along_axis(x[alike], order[:, None], axis=0)
    return _if_tied(moves, x, tidy)


def _if_tied(moves: Moves, x: Array, other: Array) -> Array:
    if np.array_equal(x, other):
        return x
    both = moves.judged(moves.batch.clip(np.concatenate([x, other], axis=1)))
    return np.where(_tied(moves, both, both.value[0])[1], both.x[:, 1:], x)
