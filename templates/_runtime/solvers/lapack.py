"""The two factorisations of Newton's method. Call them with NumPy's warnings off.

For a few parameters, `np.linalg` spends longer on its arguments than on the answer.
So where NumPy has them, the loops behind it are called: they give NaN where
it would raise `LinAlgError`, and a caller must allow for either.
"""

from collections.abc import Callable

import numpy as np

from ..model import Array

_LOOPS = vars(np.linalg).get("_umath_linalg")
solve: Callable[[Array, Array], Array] = getattr(_LOOPS, "solve1", np.linalg.solve)
cholesky: Callable[[Array], Array] = getattr(_LOOPS, "cholesky_lo", np.linalg.cholesky)
