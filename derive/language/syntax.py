"""Formulas and their syntax trees. Nothing is evaluated or simplified."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from derive.errors import InputError

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Span(Protocol):
    """A part of a formula's text."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def normal_name(text: str) -> str:
    """Spell a name as formulas do, so that `µ` and `μ` are one name."""
    name = unicodedata.normalize("NFKC", text)
    return {"ŷ": "yhat", "π": "pi"}.get(name, name)


@dataclass(frozen=True)
class Node:
    """A piece of a formula.

    `kind` is "number", "name" or "call", with the digits or the name in `text`; or
    an operator: "+" (any number of terms), "neg", "*", "/", "@", "·", "**", "T",
    "and", "or", "not" or a comparison. Until a tree is settled it may also hold the
    kinds that `reader.parser` lists.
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

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @cached_property
    def form(self) -> tuple[object, ...]:
        """What it says, wherever it stands."""
        return (self.kind, self.text, *(arg.form for arg in self.args))

    def becomes(self, kind: str, *args: "Node", text: str = "") -> "Node":
        """Make another node for the same part of the text."""
        return Node(kind, text, args, self.start, self.end)

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()


@dataclass(frozen=True)
class Formula:
    """A formula's text, and the place in the spec that it came from.

    Attributes:
        settled: How it was read, once the names and their shapes are known.
    """

    where: str
    text: str
    settled: Node | None = None

    @cached_property
    def tree(self) -> Node:
        """How it was read; or, before that, the tree as it was typed."""
        from derive.language.reader.parser import parse

        return self.settled or parse(self)

    def quote(self, part: Span) -> str:
        """Return a part as it was typed. A name may be one of several in a word."""
        if isinstance(part, Node) and part.kind == "name" and not part.bracketed:
            return part.text
        return self.text[part.start : part.end][:100]

    def error(self, message: str, at: Span) -> InputError:
        """Make an error that underlines a part of the formula."""
        first = max(0, at.start - 50)
        shown = "".join(c if c.isprintable() else " " for c in self.text[first:][:100])
        indent = width(shown[: at.start - first])
        length = max(1, width(shown[at.start - first : at.end - first]))
        return InputError(
            f"{self.where}, column {at.start + 1}: {message}\n"
            f"  {shown}\n  {' ' * indent}{'^' * length}"
        )


def is_balanced(text: str) -> bool:
    """Say whether a text closes as many brackets as it opens."""
    return sum(map(text.count, "([{")) == sum(map(text.count, ")]}"))


def width(text: str) -> int:
    """Count the columns that a text takes in a terminal."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
