"""Formulas as a textbook writes them: short, in the spec's names, as text or LaTeX."""

from derive.notation.predictors import with_predictors_named
from derive.notation.sizes import size
from derive.notation.text import Notation, derivative_label
from derive.notation.tidy import tidy

__all__ = [
    "Notation",
    "derivative_label",
    "size",
    "tidy",
    "with_predictors_named",
]
