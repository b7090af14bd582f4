"""The text of a formula → a syntax tree. Nothing is evaluated or simplified."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from derive.errors import InputError
from derive.language import limits

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# As part of a name, these would silently turn xⁿ into a column called xn.
_RAISED_LETTERS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵅᵝᵞᵟᶿ"
_ABOVE = f"{_RAISED}{_RAISED_LETTERS}ᵀ"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<raised>⁻?[{_RAISED}]+)
    |(?P<transpose>\.T\b|ᵀ)
    |(?:(?:np|numpy|jnp|math|sp|sympy|scipy|special|torch)\.(?!T\b))*
     (?P<name>[^\W\d{_ABOVE}](?:[^\W{_ABOVE}]|[\u0300-\u036f])*)
    |(?P<operator>\*\*|[<>=!]=|[-+*/^@(),<>&|\[\]−–×·⋅⊙÷≤≥≠])""",
    re.VERBOSE,
)
_SPELLINGS = {
    "^": "**", "−": "-", "–": "-", "×": "*", "⊙": "*", "⋅": "·", "÷": "/",
    "≤": "<=", "≥": ">=", "≠": "!=", "&": "and", "|": "or",
}  # fmt: skip
_HINTS = {
    "=": "write == to compare; a formula has no left side",
    "[": "a formula has no indexing but by a column of labels, as in p[g]",
    "{": "use round brackets",
    ".": "the only attribute is .T",
    "√": "write sqrt(...)",
    "|": "write abs(...)",
    "!": "log(n!) is lgamma(n + 1)",
    "%": "there is no remainder or percent",
    **dict.fromkeys(f"{_RAISED_LETTERS}⁻", "write a power with ^"),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINDING = {
    "or": 1, "and": 2, **dict.fromkeys(COMPARISONS, 4),
    "+": 5, "-": 5, "*": 6, "/": 6, "@": 6, "·": 6, "**": 8,
}  # fmt: skip
_NOT, _NEGATION = 3, 7


def normal_name(text: str) -> str:
    """Spell a name as formulas do, so that `µ` and `μ` are one name."""
    name = unicodedata.normalize("NFKC", text)
    return {"ŷ": "yhat", "π": "pi"}.get(name, name)


@dataclass(frozen=True)
class Node:
    """A piece of a formula.

    `kind` is "number", "name" or "call", with the digits or the name in `text`; or
    an operator: "+" (any number of terms), "neg", "*", "/", "@", "·", "**", "T",
    "and", "or", "not" or a comparison.
    """

    kind: str
    text: str
    args: tuple["Node", ...]
    start: int
    end: int
    bracketed: bool = field(default=False, compare=False)

    @cached_property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()


@dataclass(frozen=True)
class Formula:
    """A formula's text, and the place in the spec that it came from."""

    where: str
    text: str
    settled: Node | None = None

    @cached_property
    def tree(self) -> Node:
        return self.settled or _Parser(self).parse()

    def error(self, message: str, at: Node) -> InputError:
        """Make an error that underlines a part of the formula."""
        first = max(0, at.start - 50)
        shown = "".join(c if c.isprintable() else " " for c in self.text[first:][:100])
        indent = width(shown[: at.start - first])
        length = max(1, width(shown[at.start - first : at.end - first]))
        return InputError(
            f"{self.where}, column {at.start + 1}: {message}\n"
            f"  {shown}\n  {' ' * indent}{'^' * length}"
        )


def width(text: str) -> int:
    """Count the columns that a text takes in a terminal."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)


def _tokens(formula: Formula) -> Iterator[Node]:
    text, position = formula.text, 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            character = text[position]
            hint = _HINTS.get(character, "remove it")
            at = Node("", "", (), position, position + 1)
            raise formula.error(f"unexpected {character!r}: {hint}", at)
        kind = match.lastgroup or ""
        word = match[kind]
        if kind in ("name", "raised"):
            word = normal_name(word)
        if word == "e" and match[0] != match[kind]:
            at = Node("", "", (), position, match.end())
            raise formula.error("write exp(...) for a power of e", at)
        if kind == "operator" or word in ("and", "or", "not"):
            kind = _SPELLINGS.get(word, word)
        if kind != "space":
            yield Node(kind, word, (), position, match.end())
        position = match.end()
    yield Node("end", "", (), position, position)


class _Parser:
    """Precedence climbing, with Python's precedences and `^` as a power."""

    def __init__(self, formula: Formula) -> None:
        if len(formula.text) > limits.FORMULA_LENGTH:
            raise InputError(
                f"{formula.where}: a formula may have {limits.FORMULA_LENGTH} "
                "characters at most; use vectors or named steps"
            )
        self.formula = formula
        self.tokens = list(_tokens(formula))[::-1]
        self.nesting = 0

    @property
    def next(self) -> Node:
        return self.tokens[-1]

    def parse(self) -> Node:
        tree = self.expression(0)
        self.expect("end", "this has nothing to belong to; check the brackets")
        return tree

    def expect(self, kind: str, message: str) -> Node:
        token = self.next
        if token.kind == kind:
            return self.tokens.pop()
        if token.text == "if":
            message = "write where(condition, value, otherwise)"
        elif token.kind in ("name", "number", "("):
            before = self.formula.text[: token.start].rstrip()[-12:]
            message = (
                f"an operator is missing; to multiply, write {before}*{token.text}"
            )
        raise self.formula.error(message, token)

    def node(self, kind: str, *args: Node, start: Node | None = None) -> Node:
        made = Node(kind, "", args, (start or args[0]).start, args[-1].end)
        self.limit_depth(made.depth, made)
        return made

    def limit_depth(self, depth: int, at: Node) -> None:
        if depth > limits.DEPTH:
            message = f"a formula may nest {limits.DEPTH} operations deep at most"
            raise self.formula.error(message, at)

    def expression(self, floor: int) -> Node:
        self.nesting += 1
        self.limit_depth(self.nesting, self.next)
        left = self.operand()
        while _BINDING.get(self.next.kind, 0) > floor:
            if self.next.kind in ("+", "-"):
                left = self.terms(left)
            elif self.next.kind in COMPARISONS:
                left = self.comparisons(left)
            else:
                kind = self.tokens.pop().kind
                binding = _NEGATION if kind == "**" else _BINDING[kind]
                left = self.node(kind, left, self.expression(binding))
        self.nesting -= 1
        return left

    def terms(self, first: Node) -> Node:
        terms = [first]
        while self.next.kind in ("+", "-"):
            sign = self.tokens.pop()
            term = self.expression(_BINDING["+"])
            terms.append(
                term if sign.kind == "+" else self.node("neg", term, start=sign)
            )
        return self.node("+", *terms)

    def comparisons(self, left: Node) -> Node:
        kind = self.tokens.pop().kind
        right = self.expression(_BINDING[kind])
        first = self.node(kind, left, right)
        if self.next.kind not in COMPARISONS:
            return first
        kind = self.tokens.pop().kind
        if right.depth > 3:  # The middle stands twice in the tree.
            message = "compare this on each side separately, joined by 'and'"
            raise self.formula.error(message, right)
        second = self.node(kind, right, self.expression(_BINDING[kind]))
        if self.next.kind in COMPARISONS:
            raise self.formula.error("join further comparisons by 'and'", self.next)
        return self.node("and", first, second)

    def operand(self) -> Node:
        if self.next.kind == "+":
            self.tokens.pop()
            return self.expression(_NEGATION)
        if self.next.kind in ("-", "not"):
            sign = self.tokens.pop()
            kind, binding = ("neg", _NEGATION) if sign.kind == "-" else ("not", _NOT)
            return self.node(kind, self.expression(binding), start=sign)
        value = self.atom()
        while self.next.kind in ("raised", "transpose"):
            mark = self.tokens.pop()
            if mark.kind == "transpose":
                value = Node("T", "", (value,), value.start, mark.end)
                self.limit_depth(value.depth, value)
            else:
                digits = mark.text.replace("−", "-")
                exponent = Node("number", digits, (), mark.start, mark.end)
                value = self.node("**", value, exponent)
        return value

    def atom(self) -> Node:
        token = self.next
        if token.kind not in ("number", "name", "("):
            message = _HINTS.get(token.text, "expected a number, a name or '(' here")
            raise self.formula.error(message, token)
        self.tokens.pop()
        if token.kind == "(":
            inner = self.expression(0)
            close = self.expect(")", "expected ')' here")
            return Node(inner.kind, inner.text, inner.args, token.start, close.end)
        if token.kind == "name" and self.next.kind == "[":
            indexed = [token]
            while len(indexed) == 1 or self.next.kind == ",":
                self.tokens.pop()
                if self.next.kind != "name":
                    raise self.formula.error(_HINTS["["], self.next)
                indexed.append(self.tokens.pop())
            close = self.expect("]", "expected ']' here")
            return Node("index", "[", tuple(indexed), token.start, close.end)
        if token.kind == "number" or self.next.kind != "(":
            return token
        args: list[Node] = []
        while not args or self.next.kind == ",":
            self.tokens.pop()
            args.append(self.expression(0))
        close = self.expect(")", "expected ')' here")
        return Node("call", token.text, tuple(args), token.start, close.end)
