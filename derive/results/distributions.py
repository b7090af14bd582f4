"""Student's t, which at infinite degrees of freedom is the normal distribution."""

from math import inf
from typing import Any

import numpy as np
from scipy import special

from derive.errors import InputError


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"the level is between 0 and 1, such as 0.95, not {level!r}")


def reach(level: float, df: float) -> float:
    """Return how many standard errors an interval reaches to each side."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df == inf else special.stdtrit(df, tail))


def two_sided(t: Any, df: float) -> Any:
    """Return the chance of a statistic at least this far from 0."""
    below = -np.abs(t)
    return 2 * (special.ndtr(below) if df == inf else special.stdtr(df, below))
