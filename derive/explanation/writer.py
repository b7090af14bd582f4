"""Turns formulas into the pieces of a document."""

import re

from derive.explanation.document import Equation, Maths, Sentence
from derive.language import Problem
from derive.language.quantities import Expr, Quantity, Shape
from derive.language.syntax import Node
from derive.notation import Notation, derivative_label
from derive.notation.latex import Latex


def slope_symbol(of: str, by: str, axes: Shape = ()) -> Quantity:
    """Make a symbol that is displayed as a derivative."""
    return Quantity(derivative_label(of, [by]), "error", axes, active=True)


class Writer:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.notation = problem, Notation(problem)
        self.latex = Latex(self.notation, set(problem.symbols))

    def maths(self, formula: Expr | Node | Maths) -> Maths:
        if isinstance(formula, Maths):
            return formula
        return Maths(self.notation.text(formula), tuple(self.latex.lines(formula)))

    def sentence(self, *parts: str | Expr | Node | Maths) -> Sentence:
        return Sentence(
            tuple(p if isinstance(p, str) else self.maths(p) for p in parts)
        )

    def equation(
        self, left: Expr | Maths, *sides: Expr | Node, sign: str = "="
    ) -> Equation:
        """Chain the sides, leaving out any that the next one only reorders."""
        written = [self.maths(side) for side in sides]
        marks = [sorted(re.sub(r"[()]|·1$", "", side.text)) for side in written]
        kept = zip(written, marks, [*marks[1:], None], strict=True)
        chain = tuple((sign, side) for side, mark, after in kept if mark != after)
        return Equation(self.maths(left), chain)
