"""What a product or a power means, given the shapes of its operands."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from derive.language.operations import ShapeError
from derive.language.operations.products import matmul
from derive.language.quantities import describe
from derive.language.reader.choices import (
    LAST_RESORT,
    SPREAD,
    SPREAD_WIDE,
    UNUSUAL,
    Option,
)
from derive.language.reader.context import Context
from derive.language.reader.parser import is_condition, is_raised_t, is_transposed
from derive.language.reader.terms import Term, plain
from derive.language.syntax import Node

_PLAINLY = {
    "contract": "{} @ {} for the dot or matrix product",
    "outer": "outer({}, {}) for the outer product",
    "entrywise": "{} ⊙ {} for the product entry by entry",
}


class Products(Context):
    @cached_property
    def signs(self) -> set[str]:
        """The operators of the formula, by kind and as they were typed."""
        nodes = [node for node in self.typed.walk() if node.args]
        marks = {"^T" for node in nodes if self.has_t_above(node)}
        return {node.kind for node in nodes} | {node.text for node in nodes} | marks

    def has_t_above(self, node: Node) -> bool:
        """Say whether a node is transposed as books do it, by ^T or ⊤."""
        if not is_raised_t(node):
            return node.kind == "T" and node.text in ("^", "⊤")
        shapes = self.names.shapes
        return "T" not in shapes and bool(
            self.names.books or shapes.get(node.args[0].text)
        )

    @cached_property
    def star(self) -> int | None:
        """The cost of reading `*` entry by entry, if it may be a matrix product."""
        if self.signs & {"@", ".T", "dot", "matmul"}:
            return None
        if (
            self.signs & {"prime", ".*", "./", ".^", ".'"}
            or "matlab" in self.names.habits
        ):
            return UNUSUAL
        return 0 if "^T" in self.signs or "star" in self.names.habits else None

    def entrywise(self, at: Node, make: Callable[..., Node], *terms: Term) -> Term:
        return self.build(at).entrywise(make, self.spread(terms))

    def spread(self, terms: Sequence[Term]) -> list[Term]:
        """Stand a vector upright where it runs down a matrix and not along it."""
        matrix = next((term.axes for term in terms if len(term.axes) == 2), None)
        lies = {term.lie for term in terms if len(term.axes) == 1}
        if matrix is None and not {"row", "column"} <= lies:
            return list(terms)
        self.choices.pay(SPREAD_WIDE * bool(lies))

        def is_upright(term: Term) -> bool:
            if len(term.axes) != 1 or term.lie or not matrix:
                return term.lie == "column"
            if matrix[0] == matrix[1]:  # In books, a vector is a column.
                return "beside" in self.signs and "rows" not in self.names.habits
            return term.axes[0] == matrix[0]

        return [t.rekeyed({-1: -2}) if is_upright(t) else t for t in terms]

    def added(self, node: Node) -> Term:
        terms = [self.term(arg) for arg in node.args]
        rank = max(len(term.axes) for term in terms)
        for arg, term in zip(node.args, terms, strict=True):
            if rank and not term.axes and any(n.kind == "name" for n in arg.walk()):
                self.choices.pay(SPREAD if rank == 1 else SPREAD_WIDE)
        return self.entrywise(node, lambda *trees: node.becomes("+", *trees), *terms)

    def turned(self, at: Node, term: Term) -> Term:
        if len(term.axes) == 2:
            return self.build(at).closed(term.rekeyed({-1: -2, -2: -1}))
        return replace(term, lie="row" if term.axes and term.lie != "row" else "")

    def product(self, node: Node) -> Term:
        left, right = node.args
        b = self.term(right) if node.kind == "*" else None
        if b is None or b.axes:
            self.multiplied(left)
        a = self.term(left)
        b = b or self.term(self.multiplied(right))
        sign = node.kind if node.kind != "*" or node.text in ("*", "×") else "⊙"
        return self.multiply(node, sign, (left, a), (right, b))

    def beside(self, node: Node) -> Term:
        factors = [
            factor
            for factor, after in zip(node.args, [*node.args[1:], node], strict=True)
            if not (self.is_indicator(factor) and is_condition(after))
        ]
        terms: list[Term] = []
        for factor in factors:
            if terms and (terms[-1].lie == "row" or len(terms[-1].axes) == 2):
                self.expect_vector(factor, terms[-1].axes[-1])
            terms.append(self.term(self.multiplied(factor)))
        for place, factor in enumerate(factors[:-1]):
            is_ones = is_transposed(factor) and factor.args[0].form == ("number", "1")
            if is_ones and not any(term.axes for term in terms[:place]):
                # In c 1^T v, the ones go with v, and so the number waits.
                factors = factors[place:] + factors[:place]
                terms = terms[place:] + terms[:place]
                break
        # Of three vectors in a row, no two would be a dot product.
        lone = sum(len(term.axes) == 1 for term in terms) == 2
        done, result = factors[0], terms[0]
        for factor, term in zip(factors[1:], terms[1:], strict=True):
            at = Node("", "", (), node.start, factor.end)
            sign = "beside" if lone else "among"
            done, result = at, self.multiply(at, sign, (done, result), (factor, term))
        return result

    def expect_vector(self, node: Node, axis: str | int) -> None:
        """Take the x of w^T x or W x for a vector, if nothing has declared it."""
        is_new = self.is_free(node, node.text) and node.text not in self.names.axes
        if is_new and not self.names.closed and node.text not in ("pi", "I"):
            self.names.shapes[node.text] = (axis,)

    def is_indicator(self, node: Node) -> bool:
        return (node.kind, node.text) == ("number", "1") or self.is_free(node, "I")

    @cached_property
    def factors(self) -> set[int]:
        """The ids of the nodes that `multiplied` has noted."""
        return set()

    def multiplied(self, node: Node) -> Node:
        """Note that a node ends in a factor of a product of arrays."""
        last = node
        while last.kind in ("*", "neg") and not last.bracketed:
            last = last.args[-1]
        self.factors.add(id(last))
        return node

    def multiply(
        self, at: Node, sign: str, left: tuple[Node, Term], right: tuple[Node, Term]
    ) -> Term:
        (first, a), (second, b), build = left, right, self.build(at)
        if sign not in ("*", "⊙") and (ones := self.with_ones(at, sign, left, right)):
            return ones
        if sign == "@" and not (a.axes and b.axes):
            matmul.over(a.axes, b.axes)
        meanings = self.meanings(sign, a, b) if a.axes and b.axes else {"entrywise": 0}
        quoted = [self.formula.quote(first), self.formula.quote(second)]
        options = {
            meaning: Option(cost, _PLAINLY[meaning].format(*quoted))
            for meaning, cost in meanings.items()
        }
        meaning = self.choose(at, options)
        if meaning == "entrywise":
            return build.times(*self.spread([a, b]))
        if meaning == "outer":
            return build.times(a.rekeyed({-1: -2}), b.rekeyed({}))
        matmul.over(a.axes, b.axes)
        if sign in ("beside", "among") and len(b.axes) == 2 > len(a.axes) and not a.lie:
            self.names.habits.add("rows")
        lie = "column" if b.lie == "column" else a.lie
        return build.closed(replace(build.contracted(a, b), lie=lie))

    def meanings(self, sign: str, a: Term, b: Term) -> dict[str, int]:
        """List what a product of two arrays may be, and how unusual each is."""
        vectors = len(a.axes) == len(b.axes) == 1
        chains, same = a.axes[-1] == b.axes[0], a.axes == b.axes
        row, onto_row = a.lie == "row", b.lie == "row"
        outer = vectors and onto_row and not row
        if sign == "⊗":
            if not vectors:
                raise ShapeError("⊗ is the outer product of two vectors")
            return {"outer": 0}
        if sign in ("*", "⊙"):
            proper = chains and (row or len(a.axes) == 2) and not onto_row
            if sign == "⊙" or self.star is None or not (proper or outer):
                return {"entrywise": 0}
            cost = UNUSUAL if vectors else self.star
            return {"outer" if outer else "contract": 0, "entrywise": cost}
        if outer and sign in ("@", "·"):  # NumPy's is a number, and a book's a matrix.
            return {"contract": 0, "outer": 0} if same else {"outer": 0}
        if outer:
            return {"outer": 0, "contract": UNUSUAL}
        if sign == "@":
            return {"contract": 0}
        if vectors and row and not same and "rows" in self.names.habits:
            return {"outer": 0}
        if not chains and not same:
            fix = "; an outer product is u v^T" * vectors
            raise ShapeError(
                f"shape mismatch: {describe(a.axes)} cannot multiply "
                f"{describe(b.axes)}{fix}"
            )
        if not chains:
            return {"entrywise": UNUSUAL}
        if sign == "·":
            loose = vectors and not row
            return {"contract": 0, **({"entrywise": LAST_RESORT} if loose else {})}
        if not vectors or (row and not onto_row):
            return {"contract": 0}
        return {**({"contract": 0} if sign == "beside" else {}), "entrywise": 0}

    def with_ones(
        self, at: Node, sign: str, left: tuple[Node, Term], right: tuple[Node, Term]
    ) -> Term | None:
        """Read a 1 beside an array as a vector of ones: in 1^T x, A·1 or b 1^T."""
        for side, ((node, _), (_, other)) in enumerate([(left, right), (right, left)]):
            turned = is_transposed(node)
            one = node.args[0] if turned else node
            if (one.kind, one.text) != ("number", "1") or not other.axes:
                continue
            if len(other.axes) == 1 and turned == bool(side) == (other.lie != "row"):
                return replace(other, lie="column" if side else "row")
            options = {
                0: Option(0, "1* for a number"),
                1: Option(LAST_RESORT, "ones(n)"),
            }
            if not (turned or sign == "@" or self.choose(at, options)):
                return None
            build, axis = self.build(at), other.axes[-side]
            ones = plain(build.sized("ones", axis), (axis,))
            return build.contracted(*((other, ones) if side else (ones, other)))
        return None

    def divided(self, node: Node) -> Term:
        above, below = node.args
        if below.kind == "beside" and not below.bracketed:
            return self.term(self.after_slash(node))
        a, b, build = self.term(above), self.term(below), self.build(node)

        def over(x: Node, y: Node) -> Node:
            return node.becomes("/", x, y)

        if len({**a.sizes, **b.sizes}) > 2:
            one = plain(build.number(1))
            return build.times(a, build.entrywise(over, [one, b]))
        return self.entrywise(node, over, a, b)

    def after_slash(self, node: Node) -> Node:
        """Read 1/2 (a + b) as a half of something, and refuse a/bc."""
        above, (first, second, *rest) = node.args[0], node.args[1].args
        inner = second
        while inner.kind in ("**", "T", "prime", "index") and not inner.bracketed:
            inner = inner.args[0]
        large = inner.kind in ("sum", "bars") and first.kind != "bars"
        is_number = (above.args[0] if above.kind == "neg" else above).kind == "number"
        is_array = bool(self.names.shapes.get(inner.text)) and inner.kind == "name"
        enclosed = inner.bracketed or inner.kind in ("call", "derivative", "slope")
        if node.args[1].text[0] == " ":
            clear = is_number or is_array or (enclosed and first.kind == "name")
        else:
            clear = is_number and first.kind == "number" and (enclosed or is_array)
        if not (large or clear):
            top, factors = self.formula.quote(above), self.formula.quote(node.args[1])
            head = (
                self.formula.quote(first) if first.end <= second.start else first.text
            )
            tail = factors.removeprefix(head).strip()
            raise self.formula.error(
                f"this has two readings; write {top}/({factors}) or "
                f"({top}/{head}) {tail}",
                node,
            )
        quotient = Node("/", "", (above, first), node.start, first.end, True)
        return node.becomes("beside", quotient, second, *rest)
