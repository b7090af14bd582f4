"""Formulas as LaTeX that pdflatex and MathJax both read."""

import re
import unicodedata

from derive.language import operations as op
from derive.language.quantities import Expr
from derive.language.syntax import Node
from derive.notation.text import (
    ATOM,
    POWER,
    PRODUCT,
    SUM,
    Notation,
    binding,
    called,
    function_name,
)

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
    "sigma tau upsilon phi chi psi omega"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {*_SMALL.split(), *_CAPITAL.split()}
_OPERATORS = {
    "<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne",
    "and": r"\text{ and }", "or": r"\text{ or }",
}  # fmt: skip
_FUNCTIONS = {
    "sigmoid": r"\sigma", "digamma": r"\psi", "lgamma": r"\log\Gamma",
    "atan": r"\arctan", "log_ndtr": r"\log\Phi",
}  # fmt: skip
_LINE = 60  # Characters of text after which a sum goes on to another line.


def greek(character: str) -> str | None:
    """Return the command for a Greek letter."""
    words = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
    if words[:1] != ["GREEK"]:
        return None
    letter = words[-1].lower() if "SMALL" in words else words[-1].capitalize()
    return f"\\{letter}" if letter in _GREEK else None


def _word(word: str) -> str:
    if word in _GREEK:
        return f"\\{word}"
    if len(word) == 1 and (letter := greek(word)):
        return letter
    if word.isascii() and (len(word) == 1 or word.isdigit()):
        return word
    escaped = word.replace("_", r"\_")
    return rf"\mathrm{{{escaped}}}" if word.isascii() else rf"\text{{{escaped}}}"


class Latex:
    """Typesets the formulas of one problem.

    Attributes:
        rate: The letter for the learning rate.
    """

    def __init__(self, notation: Notation, taken: set[str]) -> None:
        self.notation = notation
        free = (n for n, c in (("alpha", "α"), ("eta", "η")) if not {n, c} & taken)
        self.rate = _word(next(free, "learning_rate"))

    def name(self, text: str) -> str:
        if text.startswith("∂"):
            top, _, below = text[1:].partition("/∂")
            return rf"\frac{{\partial {self.name(top)}}}{{\partial {self.name(below)}}}"
        if text in ("yhat", "ŷ", "learning_rate"):
            return self.rate if text == "learning_rate" else r"\hat{y}"
        parts = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))", text)
        if parts and (len(parts[1]) == 1 or parts[1] in _GREEK):
            return f"{_word(parts[1])}_{{{_word(parts[2] or parts[3])}}}"
        return _word(text)

    def lines(self, formula: Expr | Node) -> list[str]:
        """Typeset a formula, breaking a long sum between its terms."""
        node = self.notation.tree(formula)
        if node.kind != "+":
            return [self.of(node)]
        lines, width = [""], 0
        for term, piece in zip(node.args, self._terms(node), strict=True):
            length = len(self.notation.text(term))
            if width and width + length > _LINE:
                lines, width = [*lines, ""], 0
            lines[-1], width = lines[-1] + piece, width + length
        return lines

    def of(self, formula: Expr | Node) -> str:
        node = self.notation.tree(formula)
        kind, args = node.kind, node.args
        if kind == "name":
            return self.name(node.text)
        if kind == "number":
            return re.sub(r"[eE]\+?(.+)", r" \\times 10^{\1}", node.text)
        if kind == "index":
            return f"{self.of(args[0])}[{', '.join(map(self.of, args[1:]))}]"
        if self.notation.is_identity(node):
            return "I"
        if kind == "call":
            return self._call(function_name(node.text), args)
        if kind == "+":
            return "".join(self._terms(node))
        if kind in ("neg", "not"):
            return ("-" if kind == "neg" else r"\lnot ") + self._within(
                args[0], PRODUCT
            )
        if kind == "**" and self.notation.rank(args[0]) == 2:
            return self._call("pow", args)  # In a book, X² is a product of matrices.
        if kind in ("T", "**"):
            raised = self.of(args[1]) if args[1:] else r"\top"
            return f"{{{self._within(args[0], ATOM)}}}^{{{raised}}}"
        if kind == "/":
            return rf"\frac{{{self.of(args[0])}}}{{{self.of(args[1])}}}"
        if binding(node) == PRODUCT:
            return self._product(node)
        left, right = (self._within(arg, binding(node) + 1) for arg in args)
        return f"{left} {_OPERATORS.get(kind, kind)} {right}"

    def _terms(self, node: Node) -> list[str]:
        return [self._within(node.args[0], SUM)] + [
            f" - {self._within(arg.args[0], PRODUCT)}"
            if arg.kind == "neg"
            else f" + {self._within(arg, PRODUCT)}"
            for arg in node.args[1:]
        ]

    def _product(self, node: Node) -> str:
        a, b = node.args
        ranks = [self.notation.rank(arg) for arg in node.args]
        left = self._within(a, self.notation.left_binding(node))
        least = PRODUCT if b.kind == "/" else self.notation.right_binding(node)
        right = self._within(b, least)
        if self.notation.entrywise(node):
            return rf"{left} \odot {right}"
        dot = right.lstrip("{")[0].isdigit() or (
            ranks[0] == 1 and ranks[1] > 0 and not _starts_with_row(a)
        )
        return rf"{left} \cdot {right}" if dot else rf"{left}\,{right}"

    def _call(self, name: str, args: tuple[Node, ...]) -> str:
        first = self.of(args[0])
        if name == "exp" and len(first) < 24 and r"\frac" not in first:
            return f"e^{{{first}}}"
        if name == "sqrt":
            return rf"\sqrt{{{first}}}"
        if name == "abs":
            return rf"\left|{first}\right|"
        template = name in op.BY_SPELLING and op.BY_SPELLING[name].entry.latex
        if template and len(args) == op.BY_SPELLING[name].entry.arity[0]:
            factors = [self._within(arg, POWER) for arg in args]
            atom = self._within(args[-1], ATOM)
            return template.format(*map(self.of, args), factor=factors[0], atom=atom)
        if name == "where":
            a, b = map(self.of, args[1:])
            rows = rf"{a} & \text{{if }} {first} \\ {b} & \text{{otherwise}}"
            return rf"\begin{{cases}} {rows} \end{{cases}}"
        head = _FUNCTIONS.get(name, r"\operatorname{" + name.replace("_", r"\_") + "}")
        return head + _bracketed(", ".join(map(self.of, args)))

    def _within(self, node: Node, least: int) -> str:
        written = self.of(node)
        if binding(node) < SUM <= least and node.args:  # A condition, as 0 or 1.
            return rf"\left[{written}\right]"
        wide = node.text == "exp" or called(node) is op.outer
        loose = node.kind == "call" and (
            node.text == "where" or (wide and least == ATOM)
        )
        tight = binding(node) >= least or (node.kind == "name" and least < ATOM)
        return written if tight and not loose else _bracketed(written)


def _starts_with_row(node: Node) -> bool:
    return _starts_with_row(node.args[0]) if node.kind == "@" else node.kind == "T"


def _bracketed(latex: str) -> str:
    tall = r"\frac" in latex or r"\begin" in latex
    return rf"\left({latex}\right)" if tall else f"({latex})"
