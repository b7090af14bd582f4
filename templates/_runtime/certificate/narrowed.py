"""The verdict on a point at which `l1` holds most of the weights at 0.

The gradient over all features says which are held. Those take no part in any of the
evidence, so the rest are judged as a problem of their own.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from ..derivatives.narrowing import Columns
from ..derivatives.objective import Iterate, Objective
from .evidence import free_entries
from .verdict import End, Verdict

SAME = 1e-9  # of the value, and of `l1` for a slope: more is not rounding


def judge_narrowed(
    certify: Callable[..., Verdict], whole: Objective, columns: Columns, here: Iterate
) -> Verdict | None:
    """Return the verdict, or None if all the features must be judged."""
    if here.value == inf:
        return Verdict(here.x, inf, End.UNDEFINED)
    free = free_entries(whole, here.x, here.gradient)[1]
    chosen = columns.largest(free | (here.x != 0))
    if 2 * chosen.sum() > columns.count:
        return None
    narrowed = columns.narrowed(chosen)
    objective, kept = narrowed.objective, narrowed.kept
    part = objective.iterate(here.x[kept])
    assert objective.region is not None
    # They differ if the formula reads the number of features.
    l1 = objective.region.l1
    if not (
        abs(part.value - here.value) <= SAME * abs(here.value)
        and (abs(part.gradient - here.gradient[kept]) <= SAME * l1)[l1 > 0].all()
    ):
        return None
    verdict = certify(objective, part.x, part)
    step, involved = (
        None if each is None else narrowed.widen(each)
        for each in (verdict.step, verdict.involved)
    )
    return replace(verdict, x=here.x, value=here.value, step=step, involved=involved)
