"""What the search for a stable form returns."""

from typing import NamedTuple

from derive.language.quantities import Expr


class Form(NamedTuple):
    """A form of an expression, and the reasons for each rule that led to it."""

    expr: Expr
    reasons: tuple[str, ...] = ()
