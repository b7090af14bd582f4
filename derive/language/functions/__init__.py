"""The one table of pointwise functions. A new function is one entry.

Each is a real function of our own and not SymPy's, whose versions are complex,
evaluate themselves without limit, and have `DiracDelta` for a derivative.
"""

# ruff: noqa: F403, F405
from collections.abc import Callable
from typing import Any

import sympy

from derive.language.functions.bessel import *
from derive.language.functions.elementary import *
from derive.language.functions.entry import *
from derive.language.functions.internal import *
from derive.language.functions.piecewise import *
from derive.language.functions.special import *
from derive.language.quantities import Expr

# Functions that are written out at once: what each means, and its reference.
SHORTHANDS: dict[str, tuple[Callable[[Expr], Expr], Callable[[Any, Any], Any]]] = {
    "sqrt": (sympy.sqrt, lambda mp, u: mp.sqrt(u)),
    "square": (lambda u: u**2, lambda _, u: u * u),
    "relu": (lambda u: maximum(u, 0), lambda _, u: max(u, 0)),
    "log2": (lambda u: log(u) / log(2), lambda mp, u: mp.log(u, 2)),
    "log10": (lambda u: log(u) / log(10), lambda mp, u: mp.log10(u)),
}
OPERATOR_SPELLINGS = {"pow": "**", "power": "**", "dot": "@", "matmul": "@"}
BY_SPELLING = {word: f for f in TABLE.values() for word in f.entry.spellings}
