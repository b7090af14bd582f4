"""The test that a regular minimum passes, for one problem or for many at once.

With g the summed gradient and S the summed outer products of the rows' gradients, the
offset sqrt(g'S⁻¹g) is the distance to the stationary point in standard errors: the
relative offset of Bates and Watts (1981), for any loss. No constant in the loss, no
scale and no unit changes it. S is not centred, so rows that all pull one way keep the
offset at 1 or more however faint their pull, as when a parameter runs off to infinity.
"""

from typing import Any

from ..model import Array

OFFSET = 5e-3  # standard errors, so that no printed digit of an interval could move
# Of an entry's curvature, the least that the entries before it may leave. Below this,
# rounding could hide a flat direction.
SOUND_PIVOT = 1e-10
# A tail that decays underflows within 745 Newton steps, so on the way to infinity no
# step is a smaller share of its entry than this.
SETTLED = 1e-3


def is_regular_minimum(pivot: Any, offset: Any, step: Array, x: Array) -> Any:
    """Tell whether a point is plainly a minimum. If not, `certify` looks closer.

    Problems run along the last axis of each argument.

    Args:
        pivot: The least pivot of S and of the exact Hessian, as a share of its entry
            on their diagonal.
        offset: In standard errors.
        step: Newton's step from x, with a row for each entry that is free to move.
    """
    settled = (abs(step) <= SETTLED * abs(x)).all(axis=0)
    return (pivot > SOUND_PIVOT) & (offset <= OFFSET) & settled
