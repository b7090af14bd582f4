"""Forms of an expression that floats evaluate accurately.

`canonical` always applies, and makes the spelling irrelevant. `stable_form` then tries
further rewritings, and keeps those that measure better.
"""

from derive.calculus.stable.algebra import is_positive
from derive.calculus.stable.canonical import canonical, canonical_reasons
from derive.calculus.stable.form import Form
from derive.calculus.stable.measure import differ, keeps_digits
from derive.calculus.stable.selection import stable_form
from derive.calculus.stable.values import constant_value
from derive.calculus.stable.vectors import with_log_softmax

__all__ = [
    "Form",
    "canonical",
    "canonical_reasons",
    "constant_value",
    "differ",
    "is_positive",
    "keeps_digits",
    "stable_form",
    "with_log_softmax",
]
