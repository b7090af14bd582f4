"""The part of the parser that reads sums over an index, and derivatives."""

from abc import ABC, abstractmethod

from derive.language.reader.cursor import CLOSERS, Cursor
from derive.language.reader.tokens import Token
from derive.language.syntax import Node, Span

_ENDS_TERM = ("+", "-", ",", "=", "end")


class Calculus(Cursor, ABC):
    CONDITION = 3  # Above this binding, an expression stops before an `and`.

    @abstractmethod
    def expression(self, floor: int = 0) -> Node: ...
    @abstractmethod
    def term(self) -> Node: ...
    @abstractmethod
    def run(self, of: str = "") -> Node: ...
    @abstractmethod
    def power(self) -> Node: ...
    @abstractmethod
    def atom(self) -> Node: ...
    @abstractmethod
    def lowered(self, value: Node) -> Node: ...
    @abstractmethod
    def subscripts(self) -> list[Node]: ...

    def starts_sum(self) -> bool:
        token, after = self.next, self.peek(1).kind
        if token.text not in ("Σ", "sum") or token.kind == "∑":
            return token.kind == "∑"
        goes_on = after in ("_", "name") or (token.text == "Σ" and after in CLOSERS)
        return goes_on and not self.names.known(token.text)

    def sum(self) -> Node:
        """Read a sum. It takes in each further term that holds its index."""
        sign, ranges = self.pop(), []
        pasted = {*self.names.indices, *"ijk"} - self.names.ranks.keys()
        if self.next.text in pasted and self.next.start == sign.end:  # As in ∑i.
            ranges = self.subscripts()
        while mark := self.take("_", "**"):
            if mark.kind == "_":
                ranges += self.subscripts()
            else:
                ranges.append(self.node("upto", mark, self.limit()))
        letters = {
            (part.args or [part])[0].text for part in ranges if part.kind != "upto"
        }
        terms = [self.term()]
        while self.next.kind in ("+", "-") and self.holds(letters - self.names.indices):
            joint, term = self.pop(), self.term()
            terms.append(term if joint.kind == "+" else self.node("neg", joint, term))
        body = self.node("+", terms[0], *terms) if terms[1:] else terms[0]
        return self.node("sum", sign, body, *ranges)

    def limit(self) -> Node:
        token = self.next
        return (
            self.node("name", token, text=self.pop().text)
            if token.kind == "name"
            else self.atom()
        )

    def holds(self, letters: set[str]) -> bool:
        """Say whether the next term has one of these subscripts, outside any sum."""
        for number, (token, depth) in enumerate(self.ahead()):
            if token.kind == "∑" or token.text in ("sum", "Σ"):
                return False
            if number and not depth and token.kind in _ENDS_TERM:
                return False
            found = set(token.text) if token.kind == "letters" else {token.text}
            if found & letters and token.text not in self.names.ranks:
                return True
        return False

    def derivative(self) -> Node:
        """Read ∂E/∂w, ∂²E/∂w∂b, ∂/∂w E or ∂_w E; or dw, which is ∂E/∂w."""
        if self.peek(1).kind == "_":
            return self.gradient()
        sign = self.pop()
        order = self.order()
        if not self.is_quotient():
            by = self.atom()
            while self.next.kind == "_":
                by = self.lowered(by)
            return self.node("derivative", sign, self.nothing(sign), by)
        of = None if self.next.kind == "/" else self.run()
        self.expect("/")
        bracket = self.take("(")
        below = self.denominator(order)
        if bracket:
            self.expect(")")
        return self.node("derivative", sign, of or self.operand(), *below)

    def stacked_derivative(self, start: Span) -> Node | None:
        """Read the two braces of a fraction, if each starts with ∂."""
        if (self.next.kind, self.peek(1).kind) != ("{", "∂"):
            return None
        ends = (i for i, (_, depth) in enumerate(self.ahead()) if i and not depth)
        if self.peek(next(ends, 0) + 2).kind != "∂":
            return None
        self.place += 2
        order = self.order()
        of = None if self.next.kind == "}" else self.expression()
        self.expect("}")
        self.expect("{")
        by = self.denominator(order)
        self.expect("}")
        return self.node("derivative", start, of or self.operand(), *by)

    def gradient(self) -> Node:
        """Read ∇_w E, ∇²_w E, ∇w E, ∇E(w) or ∇E."""
        sign = self.pop()
        order = 2 if self.take("∇") else self.order()
        if self.take("_"):
            by = self.variable()
        elif self.next.kind == "name" and self.next.text not in self.names.applied:
            by = self.atom() if self.peek(1).kind == "name" else self.nothing(sign)
        else:
            by = self.nothing(sign)
        order = max(order, self.order())
        return self.node("derivative", sign, self.operand(), *[by] * order)

    def variable(self) -> Node:
        """Read the subscript of ∇."""
        if self.next.kind == "name" and self.peek(1).kind != "_":
            return self.limit()
        return self.power() if self.next.kind == "name" else self.atom()

    def operand(self) -> Node:
        """Read what an operator differentiates: a name, or else the whole term."""
        return self.power() if self.next.text in self.names.applied else self.term()

    def order(self) -> int:
        two = self.take_all("raised") or self.take_all("**", "number")
        digit = self.tokens[self.place - 1]
        if not two and self.take_all("**", "{", "number", "}"):
            two, digit = True, self.tokens[self.place - 2]
        elif not two and self.next.text == "2" and self.peek(1).kind == "name":
            two, digit = True, self.pop()
        if two and digit.text != "2":
            raise self.formula.error("a derivative may be a first or a second", digit)
        return 1 + two

    def is_quotient(self) -> bool:
        for number, (token, depth) in enumerate(self.ahead()):
            if not depth and token.kind == "/":
                after = self.peek(number + 1 + (self.peek(number + 1).kind == "("))
                return after.kind == "∂"
            if not depth and token.kind in (*_ENDS_TERM, "∂", "*"):
                break
        return False

    def denominator(self, order: int) -> list[Node]:
        by: list[Node] = []
        while len(by) < order and self.take("∂"):
            part = self.power()
            alone = order == 2 and not by and self.next.kind != "∂"
            if alone and part.kind == "**" and part.args[1].text == "2":
                by.append(part := part.args[0])
            elif alone and part.text[-1:] == "2" and self.names.known(part.text[:-1]):
                by.append(part := part.becomes("name", text=part.text[:-1]))
            by.append(part)
        if len(by) != order:
            message = "a second derivative is like d2E/dw db or d2E/db2"
            raise self.formula.error(message, self.next)
        return by

    def applied(self, value: Node) -> Node | None:
        """Read the bracket of J(θ) or h_θ(x), which says what a name depends on."""
        name = value
        while name.kind in ("index", "prime"):
            name = name.args[0]
        if name.kind != "name" or name.text not in self.names.applied:
            return None
        if self.next.kind != "(" or value.bracketed:
            return None
        inside: list[Token] = []
        for token, depth in self.ahead():
            if inside and not depth:
                break
            inside.append(token)
        allowed = ("name", "letters", ",", ";", "|", "_", "**", *"(){}")
        if any(token.kind not in allowed for token in inside):
            return None
        self.place += len(inside) + 1
        words = [t for t in inside if t.kind in ("name", "letters")]
        args = [Node("name", t.text, (), t.start, t.end) for t in words]
        return self.node("applied", value, value, *args)

    def nothing(self, at: Span) -> Node:
        return Node("name", "", (), at.start, at.end)
