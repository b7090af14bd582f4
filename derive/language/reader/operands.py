"""The part of the parser that reads one operand: a name, a call, a bracket or bars."""

import re
from dataclasses import replace

from derive.language.reader.calculus import Calculus
from derive.language.reader.cursor import CLOSERS
from derive.language.syntax import Node

_KEYWORDS = {
    "axis": "axis", "dim": "axis", "ord": "axis",
    "keepdims": "keepdims", "keepdim": "keepdims",
}  # fmt: skip
_ACTIVATIONS = ("f", "g", "h", "φ", "phi")
_INVERTIBLE = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_MINUS_ONE = (("number", "-1"), ("neg", "", ("number", "1")))
_STARTS = (*CLOSERS, "name", "number", "euler", "∑", "√", "⁄", "|", "‖")


class Operands(Calculus):
    """Attributes: `brackets` counts those that are open, and `bars` those within."""

    brackets = bars = 0
    in_cases = False

    def atom(self) -> Node:
        token = self.next
        if token.kind in ("number", "euler"):
            return self.node(self.pop().kind, token, text=token.text)
        if self.starts_sum():
            return self.sum()
        if token.kind == "name":
            return self.call() if self.starts_call() else self.name()
        if token.kind in ("(", "[", "{"):
            inner, *others = self.listed()
            if others:
                raise self.formula.error("a formula cannot hold a list", others[0])
            whole = self.node("", token)
            return replace(inner, start=whole.start, end=whole.end, bracketed=True)
        if token.kind == "⟨":
            return self.node("call", token, *self.listed(), text="dot")
        readers = {
            "|": self.barred, "‖": self.barred, "⁄": self.fraction, "√": self.root,
            "⟦": self.cases, "∂": self.derivative, "∇": self.gradient,
        }  # fmt: skip
        if token.kind not in readers:
            raise self.formula.error("expected a number, a name or '(' here", token)
        with self.nested():
            return readers[token.kind]()

    def name(self) -> Node:
        token = self.expect("name", "expected a name here")
        return self.node("name", token, text=token.text)

    def listed(self) -> list[Node]:
        """Read a bracket, and what commas part within it."""
        closer, outside = CLOSERS[self.pop().kind], (self.bars, self.in_cases)
        self.brackets, self.bars, self.in_cases = self.brackets + 1, 0, False
        items = [self.item()]
        while self.take(",", ";"):
            items.append(self.item())
        self.expect(closer)
        self.brackets, (self.bars, self.in_cases) = self.brackets - 1, outside
        return items

    def item(self) -> Node:
        word = self.next
        if word.text in _KEYWORDS and self.peek(1).kind == "=":
            self.place += 2
            value = self.expression()
            return self.node("keyword", word, value, text=_KEYWORDS[word.text])
        return self.expression()

    def starts_call(self) -> bool:
        """A declared name multiplies a bracket; any other word is taken to call it."""
        names, word, after = self.names, self.next.text, self.peek(1)
        if self.next.kind != "name":
            return False
        if self.next.command and names.functions:
            return True
        if after.kind == "'" and word in _ACTIVATIONS and not names.left:
            return names.closed and self.peek(2).kind in ("(", "'")
        if word in names.applied and word not in names.functions:
            return False
        if names.known(word) and word not in names.aliases:
            # Beside a letter of its own, a spec may still call σ or a function's word.
            called = word in names.functions and (len(word) > 1 or word in "σψ")
            called &= word not in ("gamma", "Phi") and not word[-1].isdigit()
            return after.kind in ("(", "'") and called
        if after.kind == "(" and not after.spaced and len(word) > 1:
            return True
        if not names.function(word):
            return word in _ACTIVATIONS[:3] and after.kind == "("
        if after.kind in ("(", "'"):
            return True
        # These are everyday names of data too, so they call nothing but a bracket.
        if re.fullmatch(r".\d?|gamma", names.function(word)):
            return after.kind in ("{", "[")
        scripted = after.kind in ("_", "**", "raised") and names.books
        if scripted and not (names.closed or word in _INVERTIBLE):
            scripted = any(self.peek(i).kind in ("(", "name") for i in (2, 3, 5))
        is_index = after.kind == "[" and not names.books
        return scripted or (after.kind in _STARTS and not is_index)

    def call(self) -> Node:
        token, base, exponent, primes = self.pop(), None, None, 0
        function = self.names.function(token.text) or token.text
        if token.command and function not in self.names.functions:
            raise self.formula.error(f"a formula cannot hold \\{function}", token)
        while self.next.kind in ("_", "**", "raised", "'"):
            mark = self.pop()
            if mark.kind == "raised":
                exponent = self.node("number", mark, text=mark.text)
            elif mark.kind == "_":
                base = self.atom()
            elif mark.kind == "**" and self.take("-"):
                exponent = self.node("neg", mark, self.atom())
            elif mark.kind == "**":
                exponent = self.atom()
            primes += mark.kind == "'"
        if exponent and exponent.form in _MINUS_ONE and function in _INVERTIBLE:
            function, exponent = f"a{function}", None
        with self.nested():
            args = self.arguments(function)
        if primes:
            value = self.node("slope", token, *args, text=function + "'" * primes)
        else:
            value = self.node("call", token, *args, text=function)
        if base and function != "log":
            raise self.formula.error(f"{function} takes no subscript", base)
        if base and base.text != "e":
            below = self.node("call", token, base, text="log")
            value = replace(self.node("/", token, value, below), bracketed=True)
        if exponent and (exponent.kind != "number" or exponent.text[0] == "-"):
            raise self.formula.error("write the inverse function's name", exponent)
        return self.node("**", token, value, exponent, text="^") if exponent else value

    def arguments(self, function: str) -> list[Node]:
        if self.next.kind in ("(", "[", "{"):
            return self.listed()
        argument = self.run(of=function)
        over = self.next.kind == "/" and not self.next.spaced
        if over and self.peek(1).kind in ("name", "number") and not self.peek(1).spaced:
            raise self.formula.error(
                "this may divide the function or its argument; put the argument in "
                "brackets",
                self.next,
            )
        return [argument]

    def method(self, value: Node) -> Node:
        word = self.pop().text
        name = {"t": "transpose", "mm": "matmul", "mv": "matmul"}.get(word, word)
        if name == "shape":
            [axis] = self.listed()[:1]
            if axis.text not in ("0", "1"):
                raise self.formula.error("an axis is 0 or 1", axis)
            value = self.node("T", value, value) if axis.text == "1" else value
            return self.node("call", value, value, text="len")
        if self.peek(1).kind == ")":
            self.place += 2
            return self.node("call", value, value, text=name)
        return self.node("call", value, value, *self.listed(), text=name)

    def lowered(self, value: Node) -> Node:
        self.pop()
        if self.take("+") or self.take_all("{", "+", "}"):
            return self.node("call", value, value, text="relu")
        return self.node("index", value, value, *self.subscripts(), text="_")

    def subscripts(self) -> list[Node]:
        if self.next.kind in ("{", "(", "["):
            return self.listed()
        token = self.pop()
        if token.kind not in ("name", "letters", "number"):
            raise self.formula.error("expected a subscript here", token)
        whole = token.kind == "number" or len(token.text) > 2
        whole |= token.kind == "name" and bool(self.names.known(token.text))
        return [
            self.node("number" if text[0].isdigit() else "name", token, text=text)
            for text in ([token.text] if whole else token.text)
        ]

    def indexed(self, value: Node) -> Node | None:
        """Read p[g] or v[:, None]. Any other square bracket is a factor."""
        if self.next.kind != "[" or self.next.spaced or value.kind == "number":
            return None
        inside = [token for token, depth in self.ahead() if depth or token.kind != "["]
        inside = inside[: next((i for i, t in enumerate(inside) if t.kind == "]"), 0)]
        typed = "".join(token.text for token in inside)
        if typed.replace("newaxis", "None") in (":,None", "None,:"):
            self.place += len(inside) + 2
            return self.node(
                "call", value, value, text=("row", "column")[typed[0] == ":"]
            )
        simple = all(token.kind in ("name", "number") for token in inside[::2])
        if not simple or any(token.kind != "," for token in inside[1::2]):
            return None
        alone = rf"(?:^|[-+/(])\s*\[{re.escape(typed)}\]"
        if re.search(
            alone, self.formula.text
        ):  # A concentration, as in V[S]/(K + [S]).
            return None
        return self.node("index", value, value, *self.listed(), text="[")

    def barred(self) -> Node:
        first = self.pop()
        double = first.kind == "|" and not self.next.spaced and self.take("|")
        self.bars += 1
        inner = self.expression()
        for _ in range(1 + bool(double)):
            self.expect(first.kind, "expected the closing bar here")
        self.bars -= 1
        bar, square = "‖" if double else first.kind, None
        if self.next.kind == "**" and "_" in (self.peek(2).kind, self.peek(4).kind):
            square = self.pop() and self.atom()
        order = self.subscripts() if self.take("_") else []
        value = self.node("bars", first, inner, *order[:1], text=bar)
        return self.node("**", first, value, square, text="^") if square else value

    def fraction(self) -> Node:
        start = self.pop()
        if derivative := self.stacked_derivative(start):
            return derivative
        above, below = self.atom(), self.atom()
        return replace(self.node("/", start, above, below), bracketed=True)

    def root(self) -> Node:
        sign = self.pop()
        if self.next.kind != "[":
            bare = self.next.kind not in CLOSERS
            inner = self.power() if bare else self.atom()
            if bare and self.next.kind == "name" and not self.next.spaced:
                message = "this has two readings; write √(a b) or √(a) b"
                raise self.formula.error(message, self.next)
            return self.node("call", sign, inner, text="sqrt")
        one = self.node("number", sign, text="1")
        exponent = self.node("/", sign, one, self.atom())
        return self.node("call", sign, self.atom(), exponent, text="pow")

    def cases(self) -> Node:
        """Read LaTeX's cases; the last is what holds otherwise."""
        start, rows = self.pop(), []
        self.brackets, self.in_cases = self.brackets + 1, True
        while self.next.kind != "⟧":
            value = self.expression(self.CONDITION)
            while self.take(",", "and", "if", "else") or self.take_word():
                pass
            ends = self.next.kind in ("⏎", "⟧")
            rows.append((value, None if ends else self.expression()))
            self.take(",")
            if not self.take("⏎"):
                break
        self.expect("⟧", "expected \\\\ or \\end{cases} here")
        self.brackets, self.in_cases = self.brackets - 1, False
        if len(rows) < 2 or any(condition is None for _, condition in rows[:-1]):
            raise self.formula.error("each case but the last needs a condition", start)
        result, last = rows.pop()
        if last and not (len(rows) == 1 and _are_opposite(rows[0][1], last)):
            if not self.names.closed:
                raise self.formula.error("write the last case as 'otherwise'", last)
            # A claim that holds with 0 for any case that it leaves out holds as it is.
            rows, result = [*rows, (result, last)], self.node("number", start, text="0")
        for value, condition in reversed(rows):
            assert condition
            result = self.node("call", start, condition, value, result, text="where")
        return result

    def take_word(self) -> bool:
        return self.next.text in ("for", "otherwise", "when") and bool(self.pop())


def _are_opposite(a: Node | None, b: Node) -> bool:
    """Say whether two conditions leave out nothing, or only where they meet."""
    assert a
    signs = {a.kind[0], b.kind[0]} in ({"<", ">"}, {"=", "!"})
    return signs and [x.form for x in a.args] == [x.form for x in b.args]
