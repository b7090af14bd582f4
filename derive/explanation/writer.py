"""Turns formulas into the pieces of a document."""

import re

from derive.explanation.document import Equation, Maths, Sentence
from derive.language import Problem, limits
from derive.language.quantities import Expr, Quantity, Shape
from derive.language.syntax import Node
from derive.notation import Notation, derivative_label
from derive.notation.latex import Latex
from derive.notation.text import shown


def slope_symbol(of: str, by: str, axes: Shape = ()) -> Quantity:
    """Make a symbol that is displayed as a derivative."""
    return Quantity(derivative_label(of, [by]), "error", axes, active=True)


class _Latex(Latex):
    """Typesets entries too, which it knows by name as an array and its indices."""

    entries: dict[str, tuple[str, str]]

    def name(self, text: str) -> str:
        if text not in self.entries:
            return super().name(text)
        array, indices = self.entries[text]
        written = self.name(array)
        return (f"({written})" if "_" in written else written) + f"_{{{indices}}}"


class Writer:
    """Writes the sentences and equations of one problem's page.

    Attributes:
        indices: Two letters for the entries of arrays.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.notation = problem, Notation(problem)
        self.latex = _Latex(self.notation, set(problem.symbols))
        self.latex.entries = {}
        self.indices = self.free("ikpa"), self.free("jlqb")

    def free(self, letters: str) -> str:
        """Choose the first of some letters that the problem does not use."""
        names = (*letters, *(f"{letters[0]}{n}" for n in range(limits.NAMES + 1)))
        return next(name for name in names if name not in self.problem.symbols)

    def entry(self, array: Quantity, indices: str) -> Quantity:
        name = f"{shown(array.name)}_{indices}"
        self.latex.entries[name] = array.name, indices
        return Quantity(name, array.role, active=array.active)

    def maths(self, formula: Expr | Node | Maths) -> Maths:
        if isinstance(formula, Maths):
            return formula
        return Maths(self.notation.text(formula), tuple(self.latex.lines(formula)))

    def sentence(self, *parts: str | Expr | Node | Maths) -> Sentence:
        return Sentence(
            tuple(p if isinstance(p, str) else self.maths(p) for p in parts)
        )

    def prose(self, template: str, **formulas: Expr | Node) -> Sentence:
        """Make a sentence, with a formula in place of each {name}."""
        pieces = enumerate(re.split(r"\{(\w+)\}", template))
        return self.sentence(*(formulas[p] if i % 2 else p for i, p in pieces))

    def equation(
        self, left: Expr | Maths, *sides: Expr | Node, sign: str = "="
    ) -> Equation:
        """Chain the sides, leaving out any that the next one only reorders."""
        written = [self.maths(side) for side in sides]
        marks = [sorted(re.sub(r"[()]|·1$", "", side.text)) for side in written]
        kept = zip(written, marks, [*marks[1:], None], strict=True)
        chain = tuple((sign, side) for side, mark, after in kept if mark != after)
        return Equation(self.maths(left), chain)
