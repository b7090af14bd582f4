"""The structure of a normal form, with colours in place of its indices."""

from collections.abc import Hashable, Mapping
from typing import Any

from derive.proof.polynomials import Generator, Index, is_terms

Colours = Mapping[Index, int]


class Outlines:
    """Numbers structures, so that two that differ only in names get one number.

    The numbers only put generators and indices in order. Should two structures share
    one, an identity may be missed, and none is invented.
    """

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Hashable, int] = {}

    def number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def of_call(self, kind: str, args: tuple[Any, ...], colours: Colours) -> int:
        return self.number((kind, *(self.of(arg, colours) for arg in args)))

    def of(self, part: Any, colours: Colours) -> int:
        """An index with no colour is like any other such."""
        if isinstance(part, Index):
            return colours.get(part, -1)
        if isinstance(part, Generator):
            return self._generator(part, colours)
        if isinstance(part, dict) or is_terms(part):
            terms = ((self.of(key, colours), n) for key, n in dict(part).items())
            return self.number(("terms", *sorted(terms)))
        if isinstance(part, tuple | frozenset):
            items = [self.of(item, colours) for item in part]
            return self.number(tuple(items if type(part) is tuple else sorted(items)))
        if hasattr(part, "bottom"):
            return self.of_call("ratio", (part.top, part.bottom), colours)
        return self.number(("atom", part))

    def _generator(self, generator: Generator, colours: Colours) -> int:
        if not generator.free:
            return self.number(("closed", generator))
        own = {i: colours[i] for i in generator.free if i in colours}
        key = generator, frozenset(own.items())
        if key not in self._known:
            self._known[key] = self.of_call(generator.kind, generator.args, own)
        return self._known[key]

    def ranked(
        self, part: Any, bound: list[Index], free: frozenset[Index]
    ) -> list[Index]:
        """Order indices by the places they hold, whatever they are called.

        This is colour refinement, as for graphs. Indices that it cannot tell apart are
        nearly always interchangeable, so any of them may come first.
        """
        colours = {i: self.number(("free", i)) for i in free}
        colours |= {i: self.number(("bound", i.axis)) for i in bound}
        order, left = [], list(bound)
        while len(left) > 1:
            classes = 0
            while classes < (classes := len({colours[i] for i in left})):
                colours |= {
                    i: self.number((colours[i], self.of(part, {**colours, i: -2})))
                    for i in left
                }
            left.sort(key=colours.__getitem__)
            order.append(left.pop(0))
            colours[order[-1]] = -2 - len(order)
        return order + left
