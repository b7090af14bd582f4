"""A kernel's operations → lines of NumPy code."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from derive.calculus.kernels import Output, Outputs
from derive.calculus.program import unused
from derive.emit.flow import Flow, Node
from derive.emit.layout import (
    LINE,
    Function,
    Piece,
    flat,
    laid_out,
    literal,
    prefixed,
    signature,
    tuple_of,
)
from derive.language import functions as f
from derive.language.declarations import identifier
from derive.language.syntax import width

RUNTIME_FUNCTIONS = ("excess", "finite", "series", "times")
_RESERVED = ("np", "special", "along", *RUNTIME_FUNCTIONS)
CHOICE, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)
_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT}
FREE = ("argument", "number", "numbers", "column", "size")  # Cheap enough to repeat.
_STEMS = {"+": "total", "-": "gap", "*": "product", "/": "ratio", "neg": "negated"}
_STEMS |= {"**": "power", "@": "product", "total": "summed", "T": "transposed"}
_STEMS |= {"sqrt": "root", "greater": "above", "greater_equal": "at_least"}
_STEMS |= {"times": "product", "where": "choice", "sum": "summed"}
_SIMPLE = re.compile(r"-?[\w.]+(e-\d+)?")


@dataclass(frozen=True)
class Code:
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Listing:
    """The body of one kernel.

    Attributes:
        names: The variable that holds each argument, and each value that has a line.
    """

    reserved: tuple[str, ...] = ()  # the further global names that the code reads

    def __init__(self, flow: Flow, tables: dict[object, str]) -> None:
        """`tables` collects the series of a whole module, by their coefficients."""
        self.kernel, self.flow, self._tables = flow.kernel, flow, tables
        self.names: dict[Node, str] = {}
        self._taken = {*_RESERVED, *self.reserved}
        self._code: dict[Node, Code] = {}
        self._uses = _uses(flow.nodes, self._results())
        self._inner = set(flow.directions)
        for node in (*flow.arguments, flow.weight, *flow.directions):
            self._name(node)
        for node in flow.nodes:
            if self._inner.intersection(node.args):
                self._inner.add(node)
        # A value that the inner function reads is computed once, outside it.
        self._shared = {
            arg for node in self._inner if self._uses[node] for arg in node.args
        } - self._inner

    def function(self, name: str) -> Function:
        for node in self.flow.nodes:
            if self._uses[node] and node.op != "argument":
                self._write(node)
        body = "\n".join(self._lines())
        arguments = [f"{argument}: Real" for argument in self._arguments()]
        return Function(signature(name, arguments, "Any"), body)

    def _results(self) -> list[Node]:
        return list(self.flow.outputs.values())

    def _arguments(self) -> list[str]:
        return [self.names[node] for node in self.flow.inputs]

    def _lines(self) -> list[str]:
        results = [self._result(self.kernel.outputs)]
        lines = self._assignments(inner=False)
        if self.kernel.directions:
            assert not isinstance(self.kernel.outputs, Output)
            arguments = [f"{self.names[node]}: Real" for node in self.flow.directions]
            lines += [""] * bool(lines) + [signature("along", arguments, "Any", 4)]
            lines += self._assignments(inner=True)
            lines += [returned(self._result(self.kernel.changes), 8), ""]
            results = [tuple_of([*map(self._result, self.kernel.outputs), "along"])]
        return [*lines, returned(results[0], 4)]

    def _assignments(self, *, inner: bool) -> list[str]:
        return [
            f"{' ' * (8 if inner else 4)}{self.names[node]} = {self._code[node].text}"
            for node in self.flow.nodes
            if node in self.names
            and node in self._code
            and (node in self._inner) == inner
        ]

    def _result(self, outputs: Outputs) -> Piece:
        if isinstance(outputs, Output):
            return self._read(self.flow.outputs[outputs]).text
        return tuple_of([self._result(group) for group in outputs])

    def _name(self, node: Node) -> None:
        if node not in self.names:
            stem = identifier(node.name or self._stem(node))
            self.names[node] = unused(stem, self._taken)

    def _stem(self, node: Node) -> str:
        stem, first = _STEMS.get(node.op, node.op), node.args[0]
        if node.op == "*" and node.args[1] is self.flow.weight:
            return f"weighted_{self.names.get(first, 'slope')}"
        if node.op == "exp" and first.op == "neg" and first.args[0].op == "abs":
            return "tail"
        if node.op in f.TABLE and len(node.args) == 1 and first in self.names:
            return f"{stem}_{self.names[first]}"
        return f"{stem}_term" if stem in f.TABLE else stem

    def _read(self, node: Node) -> Code:
        return Code(self.names[node]) if node in self.names else self._code[node]

    def _margin(self, node: Node) -> int:
        """Return the width that its line takes besides its name and its value."""
        return 8 if node in self._inner else 4

    def _write(self, node: Node) -> None:
        room = LINE - self._margin(node) - max(width(node.name) + 5, 20)
        while width((code := self._expression(node)).text) > room:
            inline = [a for a in node.args if a not in self.names and a.op not in FREE]
            if not inline:
                break
            self._name(max(inline, key=lambda arg: width(self._code[arg].text)))
        self._code[node] = code
        repeated = self._uses[node] > 1 or node in self._shared
        if node.op not in FREE and (node.name or repeated):
            self._name(node)

    def _expression(self, node: Node) -> Code:
        op, args = node.op, [self._read(arg) for arg in node.args]
        if op == "number":
            text = flat(literal(node.value)).replace('float("nan")', "np.nan")
            return Code(text, SIGN if text.startswith("-") else ATOM)
        if op == "numbers":
            return Code(
                self._tables.setdefault(node.value, f"_SERIES_{len(self._tables) + 1}")
            )
        if op in ("+", "-", "*", "/"):
            return binary(args[0], op, args[1])
        if op == "neg":
            return Code(f"-{args[0].within(ATOM)}", SIGN)
        if op == "**":
            base, power = args[0].within(ATOM), args[1].within(SIGN)
            power = "2" if node.args[1].value == 2 else power
            gap = "" if _SIMPLE.fullmatch(base) and _SIMPLE.fullmatch(power) else " "
            return Code(f"{base}{gap}**{gap}{power}", POWER)
        if op in f.TABLE:
            template = self._template(node)
            if node.is_boolean:
                return Code(template.format(*(a.within(SUM) for a in args)), COMPARISON)
            return Code(template.format(*(arg.text for arg in args)))
        if op in ("@", "outer", "total"):
            return _product(node, *args)
        return _reshaped(node, args)

    def _template(self, node: Node) -> str:
        return f.TABLE[node.op].entry.array or ""


def binary(left: Code, op: str, right: Code) -> Code:
    binding = _BINDING[op]
    first = left.within(binding + (op == "@"))
    return Code(f"{first} {op} {right.within(binding + 1)}", binding)


def _transposed(code: Code) -> Code:
    return Code(f"{code.within(ATOM)}.T")


def _product(node: Node, a: Code, b: Code) -> Code:
    """Use BLAS wherever one matrix product does the job."""
    first, second = node.args
    if node.op == "total" and not node.axes:
        return Code(f"{b.within(ATOM)}.dot({a.text})")  # Half the overhead of `@`.
    if node.op == "total":
        return binary(a, "@", _transposed(b)) if first.axes else binary(b, "@", a)
    if node.op == "@" and not first.rows and len(second.axes) + second.rows <= 2:
        return binary(a, "@", b)
    if node.op == "@" and not second.rows and len(first.axes) == 1:
        return binary(_transposed(b) if len(second.axes) == 2 else b, "@", a)
    left, right = "ij"[-len(first.axes) :], "jk"[: len(second.axes)]
    left, right = (left, right) if node.op == "@" else ("i", "k")
    result = (left + right).replace("j", "")
    return Code(f'np.einsum("{left}...,{right}...->{result}...", {a.text}, {b.text})')


def _reshaped(node: Node, args: Sequence[Code]) -> Code:
    if node.op == "ones":
        return Code(f"np.ones({flat(tuple_of([arg.text for arg in args]))})")
    template = {
        "column": "{atom}[..., None]",
        "size": f"{{atom}}.shape[{node.value}]",
        "count": "{atom}.sum()",
        "sum": "{atom}.sum((0, 1))" if len(node.args[0].axes) == 2 else "{atom}.sum(0)",
        "T": "{atom}.swapaxes(0, 1)" if node.rows else "{atom}.T",
        "largest": "{atom}.max(0)",
        "excess": "excess({text})",
        "sqrt": "np.sqrt({text})",
    }[node.op]
    return Code(template.format(atom=args[0].within(ATOM), text=args[0].text))


def _uses(nodes: Sequence[Node], outputs: Iterable[Node]) -> Counter[Node]:
    uses = Counter(outputs)
    for node in reversed(nodes):
        if uses[node]:
            # What a free operation reads is written out as often as that is.
            uses.update(node.args * (min(uses[node], 2) if node.op in FREE else 1))
    return uses


def returned(result: Piece, indent: int) -> str:
    line = f"{' ' * indent}return {flat(result)[1:-1]}"
    if not isinstance(result, str) and len(result.items) > 1 and width(line) <= LINE:
        return line
    return laid_out(prefixed("return ", result), indent)
