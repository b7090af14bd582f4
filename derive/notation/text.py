"""Formulas as text that can be typed back as a claim."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from derive.errors import InputError
from derive.language import Problem
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, Tensor, quantities
from derive.language.syntax import COMPARISONS, Formula, Node
from derive.notation.nodes import Labels, call, name, node
from derive.notation.trees import Arranger, differences

SUM, PRODUCT, POWER, ATOM = 5, 6, 8, 9
_BINDING = {
    "or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4), "+": SUM, "neg": SUM,
    **dict.fromkeys(("*", "/", "@", "·"), PRODUCT), "**": POWER, "T": POWER,
}  # fmt: skip
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def called(node: Node) -> type[Tensor] | None:
    """Return the operation of the table that a node calls, if it does."""
    return op.BY_SPELLING.get(node.text) if node.kind == "call" else None


def binding(node: Node) -> int:
    if called(node) is op.inverse:
        return POWER
    return SUM if node.text.startswith("∂") else _BINDING.get(node.kind, ATOM)


def shown(name: str) -> str:
    return {"yhat": "ŷ", "pi": "π"}.get(name, name)


def derivative_label(of: str, by: Sequence[str]) -> str:
    """Write ∂E/∂w, ∂²E/∂b² or ∂²E/∂w∂b."""
    top, *below = map(shown, (of, *by))
    if len(below) == 1:
        return f"∂{top}/∂{below[0]}"
    return f"∂²{top}/∂{below[0]}" + ("²" if below[0] == below[1] else f"∂{below[1]}")


def function_name(spelling: str) -> str:
    function = f.BY_SPELLING.get(spelling)
    return function.__name__ if function else spelling


def _lengths(problem: Problem) -> dict[str, Node]:
    """Write len(x) for each axis whose name the spec has given to something else."""
    sizes = {each.name for each in problem.constants}
    lengths: dict[str, Node] = {}
    for each in problem.variables:
        trees = name(each.name), node("T", name(each.name))
        for axis, tree in zip(each.symbol.axes, trees, strict=False):
            if axis in problem.symbols and axis not in sizes:
                lengths.setdefault(str(axis), call("len", tree))
    return lengths


class Notation:
    """Writes the formulas of one problem, turning y - ŷ the way that its spec does."""

    def __init__(self, problem: Problem, further: Iterable[Quantity] = ()) -> None:
        trees = []
        for claim in problem.spec.table.get("claims", {}).values():
            with suppress(InputError):  # Judging the claim reports it.
                trees.append(Formula("", str(claim)).tree)
        trees += [step.formula.tree for step in problem.steps]
        self._labels = Labels.of(problem)
        self._arranger = Arranger(differences(trees), _lengths(problem), self._labels)
        self._ranks = {
            q.name: len(q.axes) for q in (*problem.symbols.values(), *further)
        }

    def tree(self, formula: Expr | Node) -> Node:
        if not isinstance(formula, Node):
            self._ranks |= {q.name: len(q.axes) for q in quantities(formula)}
            formula = self._arranger.tree(formula)
        node = self._labels.indexed(formula)
        inverts = node.kind == "**" and self.text(node.args[1]).startswith("-")
        if inverts or called(node) in (op.trace, op.det, op.logdet):
            return self._with_pow(node)
        return node

    def _with_pow(self, node: Node) -> Node:
        """Write pow(X, 2) where X² would be read as a product of matrices."""
        args = tuple(map(self._with_pow, node.args))
        if node.kind == "**" and self.rank(args[0]) == 2:
            return call("pow", *args)
        return replace(node, args=args)

    def rank(self, node: Node) -> int:
        """Count the axes of a value."""
        ranks = [self.rank(arg) for arg in node.args]
        if node.kind == "name":
            return self._ranks.get(node.text, 0)
        if node.kind == "index":
            return ranks[0] - len(ranks[1:])
        spelling = node.text if node.kind == "call" else node.kind
        if spelling == "·" and all(ranks):
            spelling = "@"
        if spelling in op.BY_SPELLING:
            return op.rank_of(spelling, *ranks)
        return max(ranks, default=0)

    def is_identity(self, node: Node) -> bool:
        """Say whether this is the identity matrix, and may be called I."""
        return called(node) is op.identity and "I" not in self._ranks

    def entrywise(self, node: Node) -> bool:
        return node.kind == "*" and all(map(self.rank, node.args))

    def text(self, formula: Expr | Node) -> str:
        node = self.tree(formula)
        kind, args = node.kind, node.args
        if not args:
            return shown(node.text)
        if kind == "index":
            return f"{self.text(args[0])}[{', '.join(map(self.text, args[1:]))}]"
        if self.is_identity(node):
            return "I"
        if called(node) is op.inverse:
            return f"{self._within(args[0], ATOM)}⁻¹"
        if kind == "call":
            function = function_name(node.text).replace("sigmoid", "σ")
            return f"{function}({', '.join(map(self.text, args))})"
        if kind == "+":
            return self._within(args[0], SUM) + "".join(
                f" - {self._within(arg.args[0], PRODUCT)}"
                if arg.kind == "neg"
                else f" + {self._within(arg, PRODUCT)}"
                for arg in args[1:]
            )
        if kind in ("neg", "not"):
            operand = self._within(args[0], PRODUCT)
            operand = f"({operand})" if operand.startswith("-") else operand
            return ("-" if kind == "neg" else "not ") + operand
        if kind == "T":
            return f"{self._within(args[0], ATOM)}ᵀ"
        if kind == "**":
            base, exponent = (self._within(arg, ATOM) for arg in args)
            whole = exponent.isascii() and exponent.isdigit()
            return base + (exponent.translate(_RAISED) if whole else f"^{exponent}")
        if binding(node) != PRODUCT:
            left, right = (self._within(arg, binding(node) + 1) for arg in args)
            return f"{left} {_SIGNS.get(kind, kind)} {right}"
        sign = "/" if kind == "/" else " ⊙ " if self.entrywise(node) else "·"
        left = self._within(args[0], self.left_binding(node))
        return left + sign + self._within(args[1], self.right_binding(node))

    def left_binding(self, product: Node) -> int:
        """Say how tightly a left factor must bind to go without brackets."""
        left = product.args[0]
        if left.kind == "neg":  # -a·b is the same whichever is done first.
            return SUM
        if left.kind == "@" and product.kind == "*" and not self.rank(left):
            return POWER  # A dot product, as in (v·w)·v.
        if left.kind == product.kind == "*":  # As in 2·a ⊙ b, and (2·A·x) ⊙ b.
            inside = any(x.kind in ("@", "·") and self.rank(x) for x in left.args)
            mixed = inside and self.entrywise(product) and not self.entrywise(left)
            return POWER if mixed else PRODUCT
        mixed = self.entrywise(left) != self.entrywise(product) and self.rank(left) > 0
        return POWER if mixed and product.kind != "/" and left.kind != "/" else PRODUCT

    def right_binding(self, product: Node) -> int:
        """Likewise for the right: 2·A·x needs none, and A·(u ⊙ x) does."""
        left, right = product.args
        scales = product.kind == "*" and not self.rank(left) and self.rank(right)
        return PRODUCT if scales and right.kind == "@" else POWER

    def _within(self, node: Node, least: int) -> str:
        return self.text(node) if binding(node) >= least else f"({self.text(node)})"
