"""What a superscript means: a power, a transpose, an inverse or an exponential."""

from derive.language.operations import ShapeError
from derive.language.reader.choices import UNUSUAL, Option
from derive.language.reader.parser import is_raised_t
from derive.language.reader.products import Products
from derive.language.reader.terms import Term, plain
from derive.language.syntax import Node


class Powers(Products):
    def power(self, node: Node) -> Term:
        base, exponent = node.args
        if base.kind == "euler" or self.is_free(base, "e"):
            return self.term(node.becomes("call", exponent, text="exp"))
        a, build = self.term(base), self.build(node)
        if is_raised_t(node) and self.transposes(node, a):
            return self.turned(node, a)
        negative = exponent.kind == "neg" or exponent.text.startswith("-")
        count = (exponent.args[0] if exponent.kind == "neg" else exponent).text
        count, square = count.lstrip("-"), len(a.axes) == 2 and len(set(a.axes)) == 1
        if square and count.isdigit() and self.is_matrix_power(node, negative):
            tree = build.call("inv", build.tree(a)) if negative else build.tree(a)
            if count != "1":
                tree = build.call(
                    "matrix_power", tree, node.becomes("number", text=count)
                )
            return plain(tree, a.axes)
        b = self.term(exponent)
        return self.entrywise(node, lambda x, y: node.becomes("**", x, y), a, b)

    def transposes(self, node: Node, base: Term) -> bool:
        """Say whether ^T is a transpose, where T may also be a temperature."""
        names, multiplied = self.names, id(node) in self.factors
        typed = self.formula.quote(node.args[0])
        if "T" in names.shapes:
            power = Option(UNUSUAL * multiplied, f"pow({typed}, T)")
            options = {True: Option(0, f"{typed}ᵀ"), False: power}
            return bool(base.axes) and names.books and self.choose(node, options)
        if names.closed or len(base.axes) == 2 or node.args[0].kind == "number":
            return names.closed or bool(base.axes) or (multiplied and typed == "1")
        around = self.open[-2:][0]
        if not base.axes and around.kind == "beside" and around.args[-1] is not node:
            raise ShapeError(
                f"{typed} is a number: to transpose it, declare its shape; for a "
                "power, declare T under [data]"
            )
        return bool(base.axes) and multiplied

    def is_matrix_power(self, node: Node, negative: bool) -> bool:
        """Say whether a whole power of a square matrix is a product of matrices."""
        base, exponent = map(self.formula.quote, node.args)
        options = {
            True: Option(0, f"matrix_power({base}, {exponent}) for a product"),
            False: Option(0, f"pow({base}, {exponent}) for a power of each entry"),
        }
        if node.text == ".^" or (node.text == "**" and not negative):
            return False
        if negative:
            return node.text == "^" or self.choose(node, options)
        around = {each.text or each.kind for each in self.open}
        if around & {"tr", "Tr", "trace", "det", "logdet"} or self.star == UNUSUAL:
            self.names.habits.add("power")
            return True
        if "power" in self.names.habits:
            return True
        is_plain = around & {"sum", "mean"} or not self.signs & {"beside", "^T"}
        return not is_plain and self.choose(node, options)
