"""A place in the tokens of a formula, and the limits on what is built from them."""

from collections.abc import Iterator
from contextlib import contextmanager

from derive.language import limits
from derive.language.reader.tokens import Token
from derive.language.reader.vocabulary import Vocabulary
from derive.language.reader.words import named_tokens
from derive.language.syntax import Formula, Node, Span

CLOSERS = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "⟦": "⟧"}


class Cursor:
    def __init__(self, formula: Formula, names: Vocabulary) -> None:
        self.formula, self.names = formula, names
        self.tokens = named_tokens(formula, names)
        self.place = self._nesting = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    def peek(self, ahead: int) -> Token:
        return self.tokens[min(self.place + ahead, len(self.tokens) - 1)]

    def pop(self) -> Token:
        token = self.next
        self.place += token.kind != "end"
        return token

    def take(self, *kinds: str) -> Token | None:
        return self.pop() if self.next.kind in kinds else None

    def take_all(self, *kinds: str) -> bool:
        found = all(self.peek(i).kind == kind for i, kind in enumerate(kinds))
        self.place += len(kinds) * found
        return found

    def expect(self, kind: str, message: str = "") -> Token:
        if self.next.kind == kind:
            return self.pop()
        if self.next.kind == "=" and self.names.closed:
            message = "a claim is one equation; give each link of a chain on its own"
        elif self.next.kind == "=":
            message = "a formula has one =, and its left side is a name; or write =="
        elif self.next.kind == "number":
            before = self.formula.text[: self.next.start].rstrip()[-12:]
            both = " or ".join(f"{before}{sign}{self.next.text}" for sign in "*^")
            message = f"an operator is missing; write {both}"
        raise self.formula.error(message or f"expected {kind!r} here", self.next)

    def ahead(self) -> Iterator[tuple[Token, int]]:
        """List the tokens up to the end of this bracket, and how deep each lies."""
        depth = 0
        for token in self.tokens[self.place : self.place + limits.LOOKAHEAD]:
            depth -= token.kind in CLOSERS.values()
            if depth < 0:
                return
            yield token, depth
            depth += token.kind in CLOSERS

    def node(self, kind: str, start: Span, *args: Node, text: str = "") -> Node:
        """Make a node that reaches from a start to the last token taken."""
        made = Node(kind, text, args, start.start, self.tokens[self.place - 1].end)
        self.limit_depth(made.depth, made)
        return made

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        self.limit_depth(self._nesting, self.next)
        yield
        self._nesting -= 1

    def limit_depth(self, depth: int, at: Span) -> None:
        if depth > limits.DEPTH:
            message = f"a formula may nest {limits.DEPTH} operations deep at most"
            raise self.formula.error(message, at)
