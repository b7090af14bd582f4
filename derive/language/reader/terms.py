"""Parts of a formula whose shapes are known, and index notation → whole arrays.

Each axis of a part has a key: the letter that indexes it, as in `W_ij`, or else its
place from the end, -2 or -1. Axes with one key run together, as in `np.einsum`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, TypeAlias

from derive.language import limits
from derive.language.operations import ShapeError
from derive.language.quantities import Shape, describe
from derive.language.syntax import Node

Axis: TypeAlias = str | int
Key: TypeAlias = str | int
Lie: TypeAlias = Literal["", "row", "column"]


@dataclass(frozen=True)
class Part:
    tree: Node
    keys: tuple[Key, ...]
    axes: Shape

    def rekeyed(self, new: Mapping[Key, Key]) -> "Part":
        return replace(self, keys=tuple(new.get(key, key) for key in self.keys))


@dataclass(frozen=True)
class Term:
    """A product. Factors with indices stay apart, so that a sum can contract them.

    Attributes:
        lie: A vector was transposed, or was made a column on purpose.
    """

    parts: tuple[Part, ...]
    lie: Lie = ""

    @property
    def sizes(self) -> dict[Key, Axis]:
        return sizes_of(self.parts)

    @property
    def indices(self) -> list[str]:
        return [key for key in self.sizes if isinstance(key, str)]

    @property
    def axes(self) -> Shape:
        """The shape that is left once the indices are given."""
        return tuple(axis for key, axis in self.sizes.items() if isinstance(key, int))

    def rekeyed(self, new: Mapping[Key, Key], lie: Lie = "") -> "Term":
        return Term(tuple(part.rekeyed(new) for part in self.parts), lie)


def plain(tree: Node, axes: Shape = (), lie: Lie = "") -> Term:
    return Term((Part(tree, tuple(by_place(axes)), axes),), lie)


def by_place(axes: Shape) -> dict[Key, Axis]:
    return dict(zip(range(-len(axes), 0), axes, strict=True))


def sizes_of(parts: Iterable[Part]) -> dict[Key, Axis]:
    """Give each key its axis: the indices as they come, and then the places."""
    owners: dict[Key, tuple[Axis, Part]] = {}
    for part in parts:
        for key, axis in zip(part.keys, part.axes, strict=True):
            known, owner = owners.setdefault(key, (axis, part))
            if known != axis and isinstance(key, str):
                raise ShapeError(f"{key} runs over two axes, {known} and {axis}")
            if known != axis:
                raise ShapeError(
                    f"shape mismatch: {describe(owner.axes)} meets "
                    f"{describe(part.axes)}; give them the same axes, or use @ or "
                    "outer()"
                )
    keys = sorted(owners, key=lambda key: key if isinstance(key, int) else -9)
    return {key: owners[key][0] for key in keys}


def transposed(tree: Node) -> Node:
    return tree.args[0] if tree.kind == "T" else tree.becomes("T", tree)


@dataclass(frozen=True)
class Builder:
    """Makes the nodes for one part of the text. `length` writes an axis's length."""

    at: Node
    length: Callable[[Axis, Node], Node]

    def call(self, function: str, *args: Node) -> Node:
        return self.at.becomes("call", *args, text=function)

    def number(self, value: int) -> Node:
        return self.at.becomes("number", text=str(value))

    def sized(self, function: str, axis: Axis) -> Node:
        return self.call(function, self.length(axis, self.at))

    def tree(self, term: Term, sizes: Mapping[Key, Axis] | None = None) -> Node:
        """Write a term as one array, which broadcasts to the axes of these keys."""
        return self._arranged(self.whole(term), sizes or term.sizes)

    def whole(self, term: Term) -> Part:
        sizes = term.sizes
        if len(sizes) == 2 and all(len(part.keys) < 2 for part in term.parts):
            first, last = sizes
            rows = self._product(p for p in term.parts if p.keys != (last,))
            columns = self._product(p for p in term.parts if p.keys == (last,))
            outer = self.call("outer", rows.tree, columns.tree)
            return Part(outer, (first, last), tuple(sizes.values()))
        return self._product(term.parts)

    def entrywise(self, make: Callable[..., Node], terms: Sequence[Term]) -> Term:
        part = self._joined(make, [self.whole(term) for term in terms])
        lies = {term.lie for term in terms if len(term.axes) == 1} - {""}
        return self.closed(Term((part,), lies.pop() if len(lies) == 1 else ""))

    def times(self, a: Term, b: Term) -> Term:
        return self.closed(Term(a.parts + b.parts, a.lie or b.lie))

    def closed(self, term: Term) -> Term:
        """Make one array of a term, unless it has indices."""
        lie = term.lie if len(term.axes) == 1 else ""
        if term.indices:
            return replace(term, lie=lie)
        return plain(self.tree(term), term.axes, lie)

    def contracted(self, a: Term, b: Term) -> Term:
        """Multiply as `@` does."""
        left, right = a.axes, b.axes
        if not (a.indices or b.indices):
            product = self.at.becomes("@", self.tree(a), self.tree(b))
            return plain(product, left[:-1] + right[1:])
        a = a.rekeyed({-1: "", -2: -2 if right[1:] else -1})
        b = b.rekeyed({-len(right): ""})
        return self.summed(Term(a.parts + b.parts), "")

    def summed(self, term: Term, key: str) -> Term:
        groups: dict[tuple[Key, ...], list[Part]] = {}
        for part in term.parts:
            if key in part.keys:
                others = tuple(other for other in part.keys if other != key)
                groups.setdefault(others, []).append(part)
        vectors = groups.pop((), [])
        if len(groups) > 2:
            raise ShapeError(_TOO_MANY)
        sides = [self._product(parts) for parts in groups.values()]
        if len(sides) == 2:
            sides[0] = self._product([sides[0], *vectors])
        elif len(vectors) > 1 and not sides:
            sides = [self._product(vectors[:-1]), vectors[-1]]
        elif vectors:
            sides.append(self._product(vectors))
        keys = tuple(other for others in groups for other in others)
        result = Part(self._dot(sides, key), keys, tuple(term.sizes[k] for k in keys))
        outside = (part for part in term.parts if key not in part.keys)
        return self.closed(Term((*outside, result), term.lie))

    def _dot(self, sides: list[Part], key: str) -> Node:
        first, last = sides[0], sides[-1]
        if len(sides) == 1:
            along = [self.number(first.keys.index(key))] * (len(first.keys) - 1)
            return self.call("sum", first.tree, *along)
        left = first.tree if first.keys[-1] == key else transposed(first.tree)
        right = last.tree if last.keys[0] == key else transposed(last.tree)
        return self.at.becomes("@", left, right)

    def _product(self, parts: Iterable[Part]) -> Part:
        def times(a: Node, b: Node) -> Node:
            return self.at.becomes("*", a, b)

        return reduce(lambda a, b: self._joined(times, [a, b]), parts)

    def _joined(self, make: Callable[..., Node], parts: Sequence[Part]) -> Part:
        sizes = sizes_of(parts)
        if len(sizes) > limits.AXES:
            raise ShapeError(_TOO_MANY)
        keys, vectors = list(sizes), {p.keys[0] for p in parts if len(p.keys) == 1}
        if len(keys) == 2 and vectors == {keys[0]}:  # Vectors spread along the last.
            sizes = dict(reversed(sizes.items()))
        tree = make(*(self._arranged(part, sizes) for part in parts))
        return Part(tree, tuple(sizes), tuple(sizes.values()))

    def _arranged(self, part: Part, sizes: Mapping[Key, Axis]) -> Node:
        keys = tuple(sizes)
        if part.keys == keys[len(keys) - len(part.keys) :]:
            return part.tree
        if len(part.keys) == 2:
            return transposed(part.tree)
        return self.call("outer", part.tree, self.sized("ones", sizes[keys[1]]))


_TOO_MANY = f"this has more than {limits.AXES} axes and indices; write it with matrices"
