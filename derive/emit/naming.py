"""Names for the variables of a function, taken from the maths that they hold."""

from collections.abc import Iterable

from derive.calculus.program import unused
from derive.emit.nodes import Node
from derive.language import functions as f
from derive.language.declarations import identifier
from derive.language.syntax import width

LONGEST = 22
_JOINTS = {
    "+": "plus", "-": "minus", "/": "over", "**": "to", "@": "dot", "outer": "outer",
    "greater": "above", "greater_equal": "at_least", "equal": "is", "unequal": "is_not",
}  # fmt: skip
_AGAINST_ZERO = {
    "greater": ("{}_positive", "{}_negative"),
    "greater_equal": ("{}_nonnegative", "{}_nonpositive"),
    "equal": ("{}_is_zero",) * 2,
    "unequal": ("{}_nonzero",) * 2,
}
_NUMBERS = {1: "one", 2: "two", 0.5: "half"}
_OF_ONE = {"neg": "minus_{}", "T": "{}_T", "column": "{}", "largest": "max_{}"}


class Names(dict[Node, str]):
    """A nameless value is read out, as in `one_minus_y`, or else is u1, u2, ..."""

    def __init__(self, reserved: Iterable[str], weight: Node | None = None) -> None:
        self._taken, self._weight = set(reserved), weight
        self.numbered: list[Node] = []  # Each is called after its place here.

    def copy(self) -> "Names":
        names = Names(self._taken, self._weight)
        names.update(self)
        names.numbered = self.numbered.copy()
        return names

    def fresh(self, stem: str) -> str:
        return unused(identifier(stem), self._taken)

    def insist(self, node: Node) -> None:
        """Let an argument keep its name, even if that hides a global one."""
        self[node] = identifier(node.name)
        self._taken.add(self[node])

    def give(self, node: Node, longest: int = LONGEST) -> None:
        if node in self:
            return
        stem = node.name or self._of_slope(node) or self.read_out(node, longest)
        if node.name and stem in self._taken and node.op == "total":
            stem = f"total_{stem}"
        if not (node.name or stem and identifier(stem) not in self._taken):
            self.numbered += [node] * (node not in self.numbered)
            stem = f"u{self.numbered.index(node) + 1}"
        self[node] = self.fresh(stem)

    def _of_slope(self, node: Node) -> str:
        ends = [end if isinstance(end, str) else self.get(end) for end in node.slope]
        return "d{}_d{}".format(*ends) if ends and all(ends) else ""

    def read_out(self, node: Node, longest: int = LONGEST) -> str:
        """Return a short name that says how a value is computed, if there is one."""
        words = self._words(node, depth=3)
        return words if words.isidentifier() and width(words) <= longest else ""

    def _words(self, node: Node, depth: int) -> str:
        """A question mark stands for what cannot be said."""
        if node in self:
            return self[node].removesuffix("_")
        if node.op == "number":
            whole = node.value.is_integer() and node.value >= 0
            return _NUMBERS.get(node.value, f"{node.value:.0f}" if whole else "?")
        op, args = node.means or (node.op, node.args)
        if not (depth and args):
            return "?"
        if op == "larger":
            return "shift"
        if node.is_tail:
            return f"tail_{self._words(args[0].args[0].args[0], depth - 1)}"
        a, *others = (self._words(arg, depth - 1) for arg in args)
        if op == "stacked":
            return "_".join([node.value.name, a, *others])
        if not others:
            return _OF_ONE.get(op, f"{op}_{{}}").format(a)
        return self._of_several(op, args, a, others[0])

    def _of_several(self, op: str, args: tuple[Node, ...], a: str, b: str) -> str:
        first, second, *_ = args
        if op in _AGAINST_ZERO and (first.is_number(0) or second.is_number(0)):
            return _AGAINST_ZERO[op][first.is_number(0)].format(b if a == "0" else a)
        if op == "*" and second is self._weight:
            return f"weighted_{a}"
        if op == "/" and first.is_number(1):
            return f"inverse_{b}"
        if op == "**" and second.is_number(2):
            return f"{a}_squared"
        if op == "*" and a == f"{b}_squared":
            return f"{b}_cubed"
        if op == "-" and second.op in ("+", "-") and not second.name:
            return "?"  # It would be read without its brackets.
        if op in ("*", "times"):
            return f"{a}_{b}"
        if op == "total":
            return f"total_{b}" if first is self._weight else "?"
        if op in _JOINTS:
            return f"{a}_{_JOINTS[op]}_{b}"
        return f"{op}_{a}_{b}" if op in f.TABLE and len(args) == 2 else "?"
