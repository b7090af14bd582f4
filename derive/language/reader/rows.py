"""Books number their examples, as in x^{(i)}; a spec is about one row, which has none.

So such an index is dropped, and a mean over it, (1/m) Σ_i, is the row's own term.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from derive.language.reader.subscripts import DELTAS, Subscripts, subscripted
from derive.language.syntax import Node

_COUNTS = ("m", "n", "N", "M")  # What books call the number of rows.
_ONE_ROW = (
    "a formula describes one row, and the loss is the mean over rows; write a sum over "
    "rows as (1/m) Σ_i, outside any function, or declare the data as matrices"
)
_MISCOUNTED = (
    "this sum has a term for each of m rows, so what is added to it needs a factor m; "
    "or leave out Σ and state one row's term"
)
ROW_COUNT = "n_rows"


def row_letters(reader: Subscripts, tree: Node) -> set[str]:
    """Find the indices that run over rows, and over no axis."""
    names, rows, real = reader.names, set(), set(reader.bound)
    summed = {_letter(node) for node in tree.walk() if node.kind == "sum"}
    has_sum = any(node.text == "sum" for node in tree.walk()) or "" in summed
    unsummed = set() if has_sum or reader.is_left else {"i", "n"} - summed
    for node in tree.walk():
        base, indices = subscripted(node)
        name = reader.array_named(base).text
        if node.kind == "applied":
            rows |= {arg.text for arg in node.args[1:] if reader.is_letter(arg)}
        if not indices or node.text == "[" or base.kind != "name" or name in DELTAS:
            continue
        letters = [index.text for index in indices if reader.is_letter(index)]
        rank = reader.rank(name)
        for index in indices:  # As in f_{y_i}.
            rows |= {inner.text for inner in subscripted(index)[1]}
        if name in names.fixed or rank == 2:
            real |= set(letters)
        elif len(indices) > rank or node.text == "^" or set(letters) & unsummed:
            rows |= set(letters[:1])
    for node in tree.walk():
        if node.kind == "sum" and _letter(node) == "x" and "x" not in names.fixed:
            rows.add("x")  # Σ_x runs over the inputs.
        limits = {part.args[0].text for part in node.args if part.kind == "upto"}
        if limits and limits == set(reader.axes_indexed(node, _letter(node))):
            real.add(_letter(node))
    return rows - real


def _letter(total: Node) -> str:
    ranges = [part for part in total.args[1:] if part.kind != "upto"]
    return (ranges[0].args or ranges)[0].text if len(ranges) == 1 else ""


def _has_loose_slash(node: Node) -> bool:
    below = node.args[-1]
    return node.kind == "/" and below.kind == "beside" and not below.bracketed


@dataclass
class Rows:
    reader: Subscripts
    letters: Collection[str]

    def dropped(self, tree: Node) -> tuple[Node, bool | None]:
        """Return one row's formula, and whether any sum over rows is a mean."""
        sums = [node for node in tree.walk() if self.is_sum(node)]
        if not sums:
            return self.plain(tree) if self.letters else tree, None
        ranges = [part for total in sums for part in total.args[1:]]
        if self.reader.ranges(ranges)[1]:
            raise self.reader.formula.error(_ONE_ROW, sums[0])
        limits = [n for part in ranges if part.kind == "upto" for n in part.walk()]
        counts = {node.text for node in limits if node.kind == "name"} or set(_COUNTS)
        counts -= set(self.reader.names.shapes)
        if "counted" in self.reader.names.habits:
            return self.counted(tree, counts), True
        if self.reader.is_step and tree.kind == "+" and self.is_start(tree.args[0]):
            start, *terms = tree.args
            rest = tree.becomes("+", *terms) if terms[1:] else terms[0]
            change, is_mean = self.dropped(rest)
            return tree.becomes("+", self.plain(start), change), is_mean
        row, found = self.cancelled(tree, counts)
        powers = {power for power, _ in found}
        if powers in ({0}, {1}):
            return row, powers == {0}
        if self.reader.names.closed:
            raise self.reader.formula.error(_MISCOUNTED, sums[0])
        self.reader.names.habits.add("counted")
        return self.counted(tree, counts), True

    def counted(self, node: Node, counts: Collection[str]) -> Node:
        """Keep the number of rows where it does not cancel, as in a penalty λ/m."""
        row, found = self.cancelled(node, counts)
        power, *others = {power for power, _ in found}
        if others:
            node = self.reader.after_slash(node) if _has_loose_slash(node) else node
            return replace(node, args=tuple(self.counted(a, counts) for a in node.args))
        for _ in range(abs(power)):
            count = node.becomes("name", text=ROW_COUNT)
            row = node.becomes("*" if power > 0 else "/", row, count)
        return replace(row, bracketed=True) if power else row

    def is_start(self, term: Node) -> bool:
        """Tell the w from which a step of descent sets out."""
        base = self.reader.array_named(subscripted(term)[0])
        return base.kind == "name" and base.text in self.reader.names.fixed

    def is_sum(self, node: Node) -> bool:
        if node.kind != "sum" or _letter(node):
            return node.kind == "sum" and _letter(node) in self.letters
        shapes = self.reader.names.shapes
        varying = {"y", "yhat", *({"x"} & shapes.keys() - self.reader.names.fixed)}
        each_row = (n.text in varying and not shapes.get(n.text) for n in node.walk())
        return len(node.args) == 1 and (self.holds_letter(node) or any(each_row))

    def holds_letter(self, tree: Node) -> bool:
        return any(n.kind == "name" and n.text in self.letters for n in tree.walk())

    def varying(self, tree: Node) -> Iterator[Node]:
        """Find the names that have a value for each row, unlike an undeclared λ."""
        numbered = {
            base.text
            for base, indices in map(subscripted, self.reader.typed.walk())
            if any(index.text in self.letters for index in indices)
        }
        names = {"x", "y", "yhat", *numbered} - self.reader.names.fixed
        return (n for n in tree.walk() if n.kind == "name" and n.text in names)

    def plain(self, tree: Node) -> Node:
        """Drop the number of the row, which must be the same throughout."""
        marks = [
            (index, node.text)
            for node in tree.walk()
            if node.kind == "index"
            for index in node.args[1:]
            if index.text.isascii()  # The θ of h_θ is dropped too, and numbers nothing.
        ]
        rows = [(index, place) for index, place in marks if index.text in self.letters]
        above = any(place == "^" for _, place in rows)
        mixed = above and any(place != "^" for _, place in rows)
        for index, place in marks:
            is_row = index.text in self.letters or (mixed and place == "^")
            if rows and is_row and index.text != rows[0][0].text:
                message = f"{rows[0][0].text} numbers the rows, so {index.text} cannot"
                raise self.reader.formula.error(message, index)
        return self.without_letters(tree)

    def without_letters(self, node: Node) -> Node:
        args = [self.without_letters(arg) for arg in node.args]
        if node.kind in ("index", "applied"):
            args[1:] = [arg for arg in args[1:] if arg.text not in self.letters]
            if node.kind == "index" and not args[1:]:
                return args[0]
        return replace(node, args=tuple(args))

    def cancelled(
        self, node: Node, counts: Collection[str]
    ) -> tuple[Node, set[tuple[int, bool]]]:
        """Take out the sums and the count m. For each term, give the power of m that
        it had, a sum being m times a mean, and whether it had a sum."""
        if node.kind == "name" and node.text in counts:
            return node.becomes("number", text="1"), {(1, False)}
        summed = self.is_sum(node)
        if summed or node.kind not in ("+", "neg", "*", "·", "/", "beside"):
            inner = node.args[0] if summed else node
            nested = any(self.is_sum(n) or n.text in counts for n in inner.walk())
            if nested or (not summed and self.holds_letter(node)):
                raise self.reader.formula.error(_ONE_ROW, node)
            if not summed and (stray := next(self.varying(node), None)):
                message = f"{stray.text} differs from row to row; put it inside the sum"
                raise self.reader.formula.error(message, stray)
            return replace(self.plain(inner), bracketed=True), {(summed, summed)}
        if _has_loose_slash(node):
            return self.cancelled(self.reader.after_slash(node), counts)
        found = [self.cancelled(arg, counts) for arg in node.args]
        args, powers = [arg for arg, _ in found], found[0][1]
        for _, others in found[1:]:
            if node.kind == "+":
                powers = powers | others
                continue
            has_sums = [any(s for _, s in each) for each in (powers, others)]
            if has_sums[1] and (has_sums[0] or node.kind == "/"):
                raise self.reader.formula.error(_ONE_ROW, node)
            sign = -1 if node.kind == "/" else 1
            powers = {(p + sign * q, s or t) for p, s in powers for q, t in others}
        if node.kind not in ("+", "neg"):
            keeps = int(node.kind == "/")
            rest = [arg for arg in args[keeps:] if arg.form != ("number", "1")]
            args = args[:keeps] + rest or args[:1]
            if len(args) == 1:
                return args[0], powers
        return replace(node, args=tuple(args)), powers
