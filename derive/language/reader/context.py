"""What is known while a formula is settled."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from derive.language.quantities import Shape
from derive.language.reader.choices import Choices, Option
from derive.language.reader.terms import Axis, Builder, Term, transposed
from derive.language.syntax import Formula, Node

T = TypeVar("T")


@dataclass
class Names:
    """The names so far. A spec's formulas add to them, one after another.

    Attributes:
        fixed: The parameters and constants, which are the same in every row.
        labels: The columns of labels, each of which is a one-hot vector.
        indexing: Those that some formula uses as an index, in order.
        books: The notation goes beyond that of code.
        closed: An unknown name is an error, and no new data column.
        habits: Conventions that the spec follows, and so its claims may:
            "star" and "matlab", where `*` may be or is a matrix product; "power",
            where `^` multiplies matrices; "abs", where bars may go entry by entry;
            "rows", where vectors are rows; "total", where the loss is a sum over
            rows and no mean; "counted", where it needs the number of rows; and the
            condition of a sum, such as "j≠y".
    """

    shapes: dict[str, Shape]
    fixed: set[str]
    labels: set[str]
    indexing: list[str] = field(default_factory=list)
    books: bool = True
    closed: bool = True
    habits: set[str] = field(default_factory=set)

    @property
    def axes(self) -> list[Axis]:
        return list(dict.fromkeys(a for shape in self.shapes.values() for a in shape))

    def length(self, axis: Axis, at: Node) -> Node:
        """Write the length of an axis, whose name a variable may have taken."""
        if isinstance(axis, int) or axis not in self.shapes:
            return at.becomes(
                "name" if isinstance(axis, str) else "number", text=str(axis)
            )
        name, shape = next(item for item in self.shapes.items() if axis in item[1])
        owner = at.becomes("name", text=name)
        return at.becomes(
            "call", transposed(owner) if shape[0] != axis else owner, text="len"
        )


class Context(ABC):
    """One reading of one formula.

    Attributes:
        bound: The axis of each index that has a meaning here.
        open: The nodes that are being read, outermost first.
        is_left: The formula is the left side of a claim.
        is_step: It is the right side of a step of descent.
    """

    def __init__(
        self, formula: Formula, typed: Node, names: Names, choices: Choices
    ) -> None:
        self.formula, self.typed = formula, typed
        self.names, self.choices = names, choices
        self.bound: dict[str, Axis] = {}
        self.open: list[Node] = []
        self.is_left = False
        self.is_step = False

    @abstractmethod
    def term(self, node: Node) -> Term: ...

    def build(self, at: Node) -> Builder:
        return Builder(at, self.names.length)

    def choose(self, at: Node, options: Mapping[T, Option]) -> T:
        return self.choices.choose(self.formula, at, options)

    def rank(self, name: str) -> int:
        return len(self.names.shapes.get(name, ()))

    def is_free(self, node: Node, *words: str) -> bool:
        """Say whether a node is one of these names, and the spec has none such."""
        is_word = node.kind == "name" and node.text in words
        return is_word and node.text not in self.names.shapes
