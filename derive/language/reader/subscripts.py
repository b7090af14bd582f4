"""Subscripts, sums over an index, Kronecker's delta, and columns of labels."""

from collections.abc import Iterator
from dataclasses import replace

from derive.language.operations import ShapeError
from derive.language.reader.parser import is_condition
from derive.language.reader.powers import Powers
from derive.language.reader.terms import Axis, Key, Part, Term, plain
from derive.language.syntax import Node

DELTAS = ("δ", "delta", "I")


def subscripted(node: Node) -> tuple[Node, list[Node]]:
    """Split x_j^{(i)} into x and its indices, i and j."""
    indices: list[Node] = []
    while node.kind == "index":
        own = list(node.args[1:])
        is_row = node.text == "^"
        inner, earlier = subscripted(node.args[0])
        node, indices = inner, own + earlier if is_row else earlier + own
    return node, indices


class Subscripts(Powers):
    def array_named(self, node: Node) -> Node:
        """Take w_j for a row of W, if the spec has no w."""
        shapes, capital = self.names.shapes, node.text.title()
        is_row = self.is_free(node, node.text) and len(shapes.get(capital, ())) == 2
        return replace(node, text=capital) if is_row and self.names.books else node

    def axes_indexed(self, tree: Node, letter: str) -> Iterator[Axis]:
        """List the axes that a letter runs over, the surest first."""
        found = []
        for base, indices in map(subscripted, tree.walk()):
            axes = self.names.shapes.get(self.array_named(base).text, ())
            for index, axis in zip(indices, axes, strict=False):
                if index.text == letter:
                    found.append((len(axes) - len(indices), len(axes), axis))
        return (axis for *_, axis in sorted(found, key=lambda each: each[:2]))

    def is_letter(self, node: Node) -> bool:
        if node.kind == "number":
            # No operation tells entries apart, so what holds for w_1 holds for any w_i.
            digits = {n.text for n in self.typed.walk() if n.kind == "number"}
            is_only = self.is_left and len(node.text) == 1 == len(digits)
            return is_only or node.text in self.bound
        free = len(node.text) == 1 and node.text not in (*self.names.shapes, "y")
        return node.kind == "name" and (node.text in self.bound or free)

    def indexed(self, node: Node) -> Term:
        base, indices = subscripted(node)
        if self.is_indicator(base) and is_condition(indices[0]):
            return self.term(indices[0])
        is_unit = self.is_indicator(base) or self.is_free(base, "e")
        if is_unit and len(indices) == 1 and indices[0].text in self.names.labels:
            return self.term(indices[0])  # e_y is the one-hot vector of the label y.
        is_delta = self.is_free(base, *DELTAS) or base.text == "δ"
        if is_delta and len(self.names.shapes.get(base.text, ())) < 2 == len(indices):
            if same := self.same(node, *indices):
                return same
            raise ShapeError("these indices run over no axis")
        if self.is_free(base, "I") and indices[0].text in map(str, self.names.axes):
            [axis] = (a for a in self.names.axes if str(a) == indices[0].text)
            return plain(self.build(node).sized("eye", axis), (axis, axis))
        term = self.term(self.array_named(base))
        if len(indices) > len(term.axes):
            fix = "" if term.axes else "; declare its shape, as in w[n]"
            raise ShapeError(
                f"{self.formula.quote(base)} has too few axes for this{fix}"
            )
        if node.text == "[" and not self.names.closed:
            summed = all(index.text in self.bound for index in indices)
            if not summed:
                return self.gathered(node, term, indices, labels=True)
        return self.gathered(node, term, indices)

    def gathered(
        self,
        node: Node,
        term: Term,
        indices: list[Node],
        *,
        labels: bool = False,
        last: bool = False,
    ) -> Term:
        """Index a term's first axes, or its `last`, by letters or by labels."""
        part, build = self.build(node).whole(term), self.build(node)
        places = [key for key in term.sizes if isinstance(key, int)]
        known = self.bound.get(indices[0].text)
        in_columns = known == term.axes[-1] != term.axes[0]
        if last or (in_columns and (len(indices) == 1 or node.text == "^")):
            places.reverse()
        keys: dict[Key, Key] = dict.fromkeys(places[len(indices) :], -1)
        columns: list[Part] = []
        for place, index in zip(places, indices, strict=False):
            if self.is_letter(index) and not labels:
                keys[place] = index.text
            else:
                keys[place] = key = f"[{len(columns)}]"
                self.label(index, term.sizes[place])
                columns.append(Part(index, (key,), self.names.shapes[index.text]))
        part = part.rekeyed(keys)
        if len(part.keys) == 2 and part.keys[0] == part.keys[1]:
            if part.axes[0] != part.axes[1]:
                raise ShapeError(f"{part.keys[0]} runs over two axes")
            part = Part(build.call("diagonal", part.tree), part.keys[:1], part.axes[:1])
        term = Term((part,))
        for column in columns:
            term = build.summed(Term((*term.parts, column)), str(column.keys[0]))
        return build.closed(term)

    def label(self, index: Node, axis: Axis) -> Node:
        """Return a column of labels that indexes an axis, declaring it if it is new."""
        names, name = self.names, index.text
        if index.kind != "name":
            raise self.formula.error(
                "an index is a letter, as in w_i, or a column of labels, as in p[g]; "
                "for one entry, declare it as a name of its own",
                index,
            )
        may_be_new = not names.closed and name not in names.fixed
        if name not in names.labels and not may_be_new:
            raise self.formula.error("an index must be a data column of labels", index)
        if not names.closed and name not in names.indexing:
            names.indexing.append(name)
            names.labels.add(name)
            names.shapes[name] = names.shapes.get(name) or (axis,)
        return index

    def same(self, at: Node, a: Node, b: Node) -> Term | None:
        """Read i = j, or y = j for a column of labels, as ones and zeros."""
        a, b = (a, b) if a.text in self.bound else (b, a)
        if a.kind != "name" or a.text not in self.bound or b.kind != "name":
            return None
        axis = self.bound[a.text]
        if b.text in self.bound or self.is_letter(b):
            if a.text == b.text:
                return plain(self.build(at).number(1))
            eye = self.build(at).sized("eye", axis)
            return Term((Part(eye, (a.text, b.text), (axis, axis)),))
        return Term((Part(self.label(b, axis), (a.text,), self.names.shapes[b.text]),))

    def compared(self, node: Node) -> Term | None:
        same = self.same(node, *node.args) if node.kind in ("==", "!=") else None
        if not same or node.kind == "==":
            return same
        one = self.build(node).number(1)
        return self.entrywise(
            node, lambda tree: node.becomes("+", one, node.becomes("neg", tree)), same
        )

    def sum(self, node: Node) -> Term:
        body, *ranges = node.args
        letters, conditions, upto = self.ranges(ranges)
        if not letters:
            return self.term(node.becomes("call", body, text="sum"))
        outer, build = dict(self.bound), self.build(node)
        for letter in letters:
            axes = [*self.axes_indexed(body, letter), *self.names.axes[:1]]
            if not axes:
                raise ShapeError(
                    f"{letter} indexes no vector or matrix; declare shapes"
                )
            self.bound[letter] = axes[0] if upto is None else upto
        term = self.term(body)
        for condition in conditions:
            self.names.habits.add("≠".join(side.text for side in condition.args))
            term = build.times(self.term(condition), term)
        for letter in reversed(letters):
            if letter not in term.sizes:
                raise ShapeError(f"nothing in this sum has the index {letter}")
            if upto not in (None, term.sizes[letter]):
                raise ShapeError(f"{letter} runs to {term.sizes[letter]}, not {upto}")
            term = build.summed(term, letter)
        self.bound = outer
        return term

    def ranges(self, ranges: list[Node]) -> tuple[list[str], list[Node], Axis | None]:
        """Return a sum's indices, its conditions, and the axis that its limit names."""
        letters, conditions, upto = [], [], None
        for part in ranges:
            first, last = (part.args or [part])[0], (part.args or [part])[-1]
            if part.kind == "upto":
                upto = self.limit(first, ranges)
            elif first.kind != "name" or part.kind not in ("name", "==", "!="):
                message = "a sum's index is like i, i = 1 or i ≠ y"
                raise self.formula.error(message, part)
            elif part.kind == "==" and last.text not in ("0", "1"):
                raise self.formula.error("a sum must run over a whole axis", part)
            else:
                letters.append(first.text)
                conditions += [part] * (part.kind == "!=")
        return list(dict.fromkeys(letters)), conditions, upto

    def limit(self, last: Node, ranges: list[Node]) -> Axis | None:
        from_0 = any(part.kind == "==" and part.args[1].text == "0" for part in ranges)
        if last.kind == "number" and last.text.isdigit():
            return int(last.text) + from_0
        if from_0 and last.form[3:] == (("neg", "", ("number", "1")),):
            last = last.args[0]
        if last.kind != "name" or last.text in self.bound:
            raise self.formula.error("a sum must run over a whole axis", last)
        if last.text in self.names.shapes and last.text not in self.names.axes:
            raise self.formula.error("a sum must run over a whole axis", last)
        return last.text if last.text in self.names.axes else None
