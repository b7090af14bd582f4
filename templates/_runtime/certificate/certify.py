"""The certificate: a point is a minimum if it is valid, stationary and curves up.

It asks the same of every solver and of every size of model. Only the linear algebra
that gathers the evidence differs.
"""

from dataclasses import replace
from math import inf, isfinite, sqrt

import numpy as np

from ..derivatives.importance import Importance
from ..derivatives.narrowing import columns_of
from ..derivatives.objective import Iterate, Objective
from ..derivatives.operator import white_basis
from ..derivatives.rounding import EPSILON, noise_of
from ..model import Array
from . import kinks
from .dense import dense_evidence
from .evidence import Evidence, Witnesses, free_entries
from .fading import fades
from .flatness import Flat
from .narrowed import judge_narrowed
from .regular import OFFSET, SETTLED
from .verdict import End, Verdict
from .wide import wide_evidence

# The most parameters for which a Hessian costs less than the passes that it saves:
# in general, and where it is one product of a dense matrix with itself.
FEW, FEW_IN_ONE_PRODUCT = 320, 1000
ROWS_EACH, FEWEST_ROWS = 12, 1000  # in a sample: for each parameter, and in all
SAMPLING = 6  # a sample pays if it is at most one part in so many
ROOM = 2  # times the rows that a sample is expected to need
# What a step down a saddle is expected to gain, in squared standard errors.
PROBES = (1e4, 1e2, 1.0, 1e-2, 1e-4)


def is_narrow(objective: Objective) -> bool:
    """Tell whether the Hessian is worth forming as a matrix."""
    layout = objective.layout
    one_product = layout.port_width == 1 and not objective.rows.sparse
    return layout.size <= (FEW_IN_ONE_PRODUCT if one_product else FEW)


def smallest_sample(objective: Objective, rough: bool = False) -> int:
    """Return the fewest rows that can stand for all, or be a `rough` first try."""
    fewest = FEWEST_ROWS // 4 if rough and objective.layout.one_port else FEWEST_ROWS
    return max(ROWS_EACH * objective.layout.size, fewest)


def has_many_rows(objective: Objective) -> bool:
    """Tell whether any sample would pay."""
    return objective.rows.count >= SAMPLING * smallest_sample(objective)


def certify(
    objective: Objective,
    x: Array,
    known: Iterate | None = None,
    chosen: Importance | None = None,
    expected: float = 0.0,
) -> Verdict:
    """Say what the point x is.

    Args:
        known: The value and the gradient there, if a solver has them.
        chosen: Rows that may suffice, with that gradient.
        expected: The gain that is left, in the loss's unit. It only sizes a sample.
    """
    if objective.widths:
        return _at_a_kink(objective, x)
    if known and chosen:
        total = objective.rows.total**2 / chosen.weighted.rows.total
        verdict = _judge(Witnesses(chosen.weighted, known, total, chosen.plain), x)
        if verdict.converged and verdict.regular:
            return verdict
    rows = objective.rows
    sampled = has_many_rows(objective) and not rows.sparse
    # The bound on the offset's square falls in proportion to the sample's size.
    needed = ROOM * 2 * expected * (rows.count / OFFSET) ** 2
    count = int(max(min(needed, rows.count // 2), smallest_sample(objective, True)))
    while sampled and 2 * count <= rows.count:
        known = known or objective.iterate(x)
        if known.value == inf:
            return Verdict(x, inf, End.UNDEFINED)
        sample = objective.sample(count)
        verdict = _judge(Witnesses(sample, known, rows.total**2 / sample.rows.total), x)
        if verdict.converged:
            return verdict
        short = (
            (verdict.offset / OFFSET) ** 2 if 1 < verdict.offset / OFFSET < inf else 4
        )
        count = int(count * min(ROOM * short, rows.count))
    if columns := columns_of(objective):
        known = known or objective.iterate(x)
        if narrowed := judge_narrowed(certify, objective, columns, known):
            return narrowed
    return _judge(Witnesses(objective, None, rows.total), x, known)


def _at_a_kink(rounded: Objective, x: Array) -> Verdict:
    verdict = _judge(
        Witnesses(replace(rounded, reach=kinks.REACH), None, rounded.rows.total), x
    )
    if verdict.converged and not kinks.is_narrow_enough(rounded, x):
        verdict.end = End.SLOPE
    verdict.smooth = False
    return verdict


def _judge(witnesses: Witnesses, x: Array, known: Iterate | None = None) -> Verdict:
    objective = witnesses.objective
    if is_narrow(objective):
        found = dense_evidence(witnesses, x)
    else:
        objective = replace(objective, basis=None)
        here = witnesses.whole or known or objective.iterate(x)
        witnesses = witnesses._replace(objective=objective)
        found = wide_evidence(witnesses, here) if here.value < inf else Evidence(inf)
    verdict = Verdict(
        x,
        found.value,
        End.MINIMUM,
        None,
        found.offset,
        found.step,
        found.gain,
        found.unit,
    )
    if found.regular:
        verdict.regular = not objective.widths
        return verdict
    if found.step is None or not isfinite(found.value):
        verdict.end = End.SLOPE if isfinite(found.value) else End.UNDEFINED
        return verdict

    flat = None if found.flat is None else Flat(objective, x, found.flat)
    if flat and not flat.exact and is_narrow(objective):
        white = objective.whitened(x, sparse_too=objective.layout.one_port)
        if white is not objective:
            return _judge(witnesses._replace(objective=white), x)
    shares = np.where(found.moving, abs(found.step / x), 0)
    most = min(shares.max(), 1 / EPSILON**2)  # A huge stride leaks into other entries.
    striding = shares > np.clip(SETTLED, EPSILON**0.5 * most, most / 3)
    if (abs(found.step) > SETTLED * abs(x)).any() and fades(objective, x, found.step):
        verdict.end, verdict.involved = End.RUNAWAY, striding
    elif not found.offset <= OFFSET or (
        found.excused and _falls_short(objective, x, found.step)
    ):
        verdict.end, verdict.involved = End.SLOPE, striding
        if flat and not flat.exact:  # The way may be too flat for the step to show it.
            verdict.involved |= found.redundant
    elif (way := _way_down(witnesses, x, found)) is not None:
        verdict.end, verdict.step = End.SADDLE, way
    elif flat:
        verdict.involved = found.redundant
        if flat.is_plateau(found.redundant, found.nullity):
            verdict.end = End.PLATEAU
        elif witnesses.whole and not white_basis(objective, x, by_row=False).complete:
            verdict.end = End.SLOPE  # Other rows may tell these columns apart.
    return verdict


def _falls_short(objective: Objective, x: Array, step: Array) -> bool:
    """Tell whether Newton's step leaves most of the slope, so the Hessian misleads."""
    objective = replace(objective, basis=None)
    ends = (objective.iterate(end) for end in (x, objective.move(x, step)))
    before, after = (free_entries(objective, e.x, e.gradient)[0] @ step for e in ends)
    return not abs(after) <= abs(before) / 2


def _way_down(witnesses: Witnesses, x: Array, found: Evidence) -> Array | None:
    """Follow a direction that seems to curve down, and see whether the loss falls."""
    if found.downward is None:
        return None
    if witnesses.whole is not None:
        return found.downward  # A sample cannot say; all rows are asked next.
    objective = replace(witnesses.objective, basis=None)
    here = objective.iterate(x)
    unit = found.unit if found.unit > 0 else abs(here.value) or 1.0
    error = unit / witnesses.total  # twice what a standard error adds to the loss
    best, most = None, OFFSET**2 * error
    for length in (sign * sqrt(error * gain) for gain in PROBES for sign in (1, -1)):
        there = objective.iterate(objective.move(x, length * found.downward))
        fall = objective.decrease(here, there, there.x - x, noise_of(here.value, 0.0))
        if fall > most:
            best, most = there.x - x, fall
    return None if best is None else np.asarray(best)
