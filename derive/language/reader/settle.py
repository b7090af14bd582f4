"""The tree of a formula as it was typed → a tree of plain operations."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import sympy

from derive.language import functions as f
from derive.language import limits
from derive.language import operations as op
from derive.language.expressions import read
from derive.language.quantities import Value
from derive.language.reader import calls
from derive.language.reader.choices import LAST_RESORT, UNUSUAL, Option
from derive.language.reader.rows import Rows, row_letters
from derive.language.reader.subscripts import Subscripts
from derive.language.reader.terms import Axis, Key, Lie, Term, plain, sizes_of
from derive.language.syntax import Formula, Node


class Settler(Subscripts):
    def whole(self) -> tuple[Term, bool | None]:
        """Read the formula, and say whether any sum over rows in it is a mean."""
        tree, is_mean = Rows(self, row_letters(self, self.typed)).dropped(self.typed)
        return self.term(tree), is_mean

    def array(self, term: Term, sizes: Mapping[Key, Axis]) -> Node:
        """Write the whole formula as one array, whose axes have these keys."""
        for key, axis in term.sizes.items():
            if key not in sizes and isinstance(key, str):
                message = f"the index {key} needs a sum, or a place on the left side"
                raise self.formula.error(message, self.typed)
            if sizes.get(key) != axis:
                message = "the subscripts and shapes of the two sides do not match"
                raise self.formula.error(message, self.typed)
        try:
            return self.build(self.typed).tree(term, sizes)
        except op.ShapeError as error:
            raise self.formula.error(str(error), self.typed) from None

    def term(self, node: Node) -> Term:
        self.choices.work += 1
        self.open.append(node)
        try:
            term = self.meaning(node)
            sizes_of(term.parts)  # It refuses an index that runs over two axes.
        except op.ShapeError as error:
            raise self.formula.error(str(error), node) from None
        self.open.pop()
        trees = [part.tree for part in term.parts]
        if (
            sum(t.size for t in trees) > limits.OPERATIONS
            or trees[0].depth > limits.DEPTH
        ):
            raise self.formula.error(
                f"a formula may have {limits.OPERATIONS} operations, {limits.DEPTH} "
                "deep, at most",
                node,
            )
        return term

    def meaning(self, node: Node) -> Term:
        readers = {
            "name": self.name, "+": self.added, "/": self.divided, "**": self.power,
            "beside": self.beside, "index": self.indexed, "sum": self.sum,
            "bars": self.barred, "call": self.call, "slope": self.slope,
            "derivative": self.derivative, "applied": self.applied,
            **dict.fromkeys(("*", "@", "·", "⊗"), self.product),
        }  # fmt: skip
        if node.kind in readers:
            return readers[node.kind](node)
        if node.kind == "number":
            return plain(node)
        if node.kind == "euler":
            return plain(self.build(node).call("exp", self.build(node).number(1)))
        if node.kind == "keyword":
            raise op.ShapeError("this function takes no such keyword")
        if same := self.compared(node):
            return same
        terms = [self.term(arg) for arg in node.args]
        if node.kind == "prime" and not terms[0].axes and "*" not in self.signs:
            raise op.ShapeError("a prime marks a transpose, or a function as in σ'(z)")
        if node.kind in ("T", "prime"):
            return self.turned(node, terms[0])
        if node.kind == "neg" and terms[0].indices:
            first, *rest = terms[0].parts
            first = replace(first, tree=node.becomes("neg", first.tree))
            return replace(terms[0], parts=(first, *rest))
        return self.entrywise(node, partial(node.becomes, node.kind), *terms)

    def name(self, node: Node) -> Term:
        names = self.names
        if node.text in self.bound and node.text not in (*names.shapes, *names.axes):
            raise op.ShapeError(f"the index {node.text} may stand only in a subscript")
        if node.text in names.shapes or node.text in ("pi", *names.axes):
            return plain(node, names.shapes.get(node.text, ()))
        if node.text == "I" and names.axes:
            options = {} if names.closed else {"": Option(0, "I under [data]")}
            cost = 0 if names.closed else UNUSUAL if names.books else LAST_RESORT
            for each in names.axes:
                options[str(each)] = Option(cost, f"eye({each})")
            if chosen := self.choose(node, options):
                [axis] = (each for each in names.axes if str(each) == chosen)
                return plain(self.build(node).sized("eye", axis), (axis, axis))
        return self.unknown(node)

    def unknown(self, node: Node) -> Term:
        """Read a name that nothing declares: in a spec, it is a data column."""
        if not self.names.closed:
            self.names.shapes[node.text] = ()
            if len(self.names.shapes) > limits.NAMES:
                raise op.ShapeError(f"a spec may have {limits.NAMES} names at most")
            return plain(node)
        if node.text == "e":
            return self.term(node.becomes("euler"))
        known = [name for name in self.names.shapes if name.isidentifier()]
        close = difflib.get_close_matches(node.text, known, 1)
        fix = (
            f"did you mean {close[0]}?"
            if close
            else f"the names are {', '.join(known)}"
        )
        raise op.ShapeError(f"unknown name {node.text!r}; {fix}")

    def derivative(self, node: Node) -> Term:
        raise op.ShapeError("a derivative may stand only in a claim")

    def applied(self, node: Node) -> Term:
        """Read ŷ(x) or h_θ(x) as the name alone."""
        name, *args = node.args
        while name.kind == "index" and not any(map(self.is_letter, name.args[1:])):
            name = name.args[0]
        for arg in args:
            if arg.text not in self.names.shapes:
                self.term(self.array_named(arg))
        return self.term(name)

    def slope(self, node: Node) -> Term:
        word = node.text.rstrip("'")
        function = f.BY_SPELLING.get(word)
        primed = (function.__name__ if function else word) + node.text[len(word) :]
        if primed not in calls.SLOPES or len(node.args) != 1:
            known = ", ".join(name for name in calls.SLOPES if "''" not in name)
            raise op.ShapeError(f"write this derivative out, or use one of {known}")
        make = partial(calls.written_out, calls.SLOPES[primed], node)
        return self.entrywise(node, make, self.term(node.args[0]))

    def barred(self, node: Node) -> Term:
        inner, *order = node.args
        term, build = self.term(inner), self.build(node)
        typed, function = self.formula.quote(inner), "norm"
        if not term.axes:
            function = "abs"
        elif node.text == "|" and not order:
            options = {"abs": Option(UNUSUAL, f"abs({typed}) for each entry")}
            if len(set(term.axes)) == 1:
                is_summed = any("sum" in (n.kind, n.text) for n in self.open)
                size = "norm" if len(term.axes) == 1 else "det"
                cost = UNUSUAL * ("abs" in self.names.habits or is_summed)
                options = {size: Option(cost, f"{size}({typed})"), **options}
            function = self.choose(node, options)
        order = [each for each in order if each.text not in ("F", "fro")]
        if order and order[0].kind != "number":
            raise op.ShapeError("the order of a norm must be a number, or F")
        orders = [plain(each) for each in order if function == "norm"]
        if [each.text for each in order] == ["1"]:
            self.names.habits.add("abs")
        if len(term.axes) == 1 and [each.text for each in order] == ["2"]:
            orders = []
        return self.called(build.call(function, inner), [term, *orders])

    def call(self, node: Node) -> Term:
        keywords = {a.text: a.args[0] for a in node.args if a.kind == "keyword"}
        args = [arg for arg in node.args if arg.kind != "keyword"]
        if node.text in ("row", "column") and len(args) == 1:
            lie: Lie = "row" if node.text == "row" else "column"
            return replace(self.term(args[0]), lie=lie)
        if keywords and node.text not in op.BY_SPELLING:
            raise op.ShapeError(f"{node.text} takes no keywords")
        args += [keywords["axis"]] if "axis" in keywords else []
        calls.check_call(self.formula, node, len(args))
        if f.OPERATOR_SPELLINGS.get(node.text) == "@":
            return self.product(node.becomes("@", *args))
        if node.text in calls.OF_ARRAYS:
            return self.term(calls.written_out(calls.OF_ARRAYS[node.text], node, *args))
        if node.text == "transpose":
            return self.turned(node, self.term(args[0]))
        term = self.called(node, [self.term(arg) for arg in args])
        if "keepdims" in keywords and keywords["keepdims"].text in ("True", "1"):
            along_rows = args[-1].text != "0"
            return self.build(node).closed(
                replace(term, lie="column" if along_rows else "row")
            )
        return term

    def called(self, node: Node, terms: list[Term]) -> Term:
        name, build, first = node.text, self.build(node), terms[0]
        if name not in op.BY_SPELLING:
            if f.BY_SPELLING.get(name) is f.absolute and first.axes:
                self.names.habits.add("abs")
            make = partial(build.call, name)
            if name in calls.WRITTEN_OUT and name not in f.BY_SPELLING:
                make = partial(calls.written_out, calls.WRITTEN_OUT[name], node)
            return self.entrywise(node, make, *terms)
        if any(term.indices for term in terms):
            return self.with_indices(node, terms)
        trees = [build.tree(term) for term in terms]
        values = [
            Value(sympy.Symbol("u"), term.axes) if term.axes else self.scalar(tree)
            for term, tree in zip(terms, trees, strict=True)
        ]
        axes = op.build(name, *values).axes
        lie = first.lie if len(axes) == 1 and axes == first.axes else ""
        return plain(build.call(name, *trees), axes, lie)

    def scalar(self, tree: Node) -> Value:
        """Return a number that an operation may need to know, such as an axis."""

        def named(node: Node) -> Value:
            if node.text in self.names.axes and not self.names.shapes.get(node.text):
                return Value(op.length(node.text))
            return Value(sympy.Symbol(node.text), self.names.shapes.get(node.text, ()))

        return read(Formula(self.formula.where, self.formula.text, tree), named)

    def with_indices(self, node: Node, terms: list[Term]) -> Term:
        """Read sum(w_i x_i), which adds over its index, or the length of a row w_j."""
        (term, *others), build = terms, self.build(node)
        if node.text == "norm" and not others and len(term.axes) == 1:
            squares = build.entrywise(partial(build.call, "square"), [term])
            total = build.summed(squares.rekeyed({-1: ""}), "")
            return build.entrywise(partial(build.call, "sqrt"), [total])
        free = [index for index in term.indices if index not in self.bound]
        if node.text != "sum" or others or not (free or term.axes):
            raise op.ShapeError(f"{node.text} takes whole vectors, with no subscripts")
        for index in free or [""]:
            term = build.summed(term if free else term.rekeyed({-1: ""}), index)
        return term
