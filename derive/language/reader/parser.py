"""Tokens → the tree of a formula as it was typed.

Beside the kinds of a settled tree, this one may hold:

- "beside": factors with no sign between them. `text` has a space or a dot for each gap.
- "index": a value and its subscripts. `text` is "[", "_", or "^" for x^{(i)}.
- "prime", "euler", "⊗", and "keyword" for the `axis=1` of a call.
- "bars": a value, and the order of its norm. `text` is "|" or "‖".
- "sum": a body, and then indices, conditions and an "upto" for its limit.
- "derivative": what is differentiated, and by what; "" for either if it is left out.
- "slope": a function with primes, on its argument.
- "applied": a name and those in its bracket, as in J(θ).

An operator's `text` is its sign as typed.
"""

from dataclasses import replace

from derive.language.reader.cursor import CLOSERS
from derive.language.reader.operands import Operands
from derive.language.reader.vocabulary import Vocabulary
from derive.language.syntax import COMPARISONS, Formula, Node

_BINDING = {
    "or": 2, "and": 3, **dict.fromkeys(COMPARISONS, 5),
    "+": 6, "-": 6, "*": 7, "/": 7, "@": 7, "·": 7, "⊗": 7,
}  # fmt: skip
_IF, _NOT = 1, 4
_CONDITIONS = (*COMPARISONS, "and", "or", "not")


def parse(formula: Formula, names: Vocabulary | None = None) -> Node:
    parser = _Parser(formula, names or Vocabulary())
    tree = parser.expression()
    parser.expect("end", "this has nothing to belong to; check the brackets")
    return tree


def is_condition(node: Node) -> bool:
    return node.kind in _CONDITIONS


def is_raised_t(node: Node) -> bool:
    if node.kind != "**" or node.text != "^":
        return False
    exponent = node.args[1]
    return (exponent.kind, exponent.text) == ("name", "T") and not exponent.bracketed


def is_transposed(node: Node) -> bool:
    return node.kind in ("T", "prime") or is_raised_t(node)


class _Parser(Operands):
    """Precedence climbing, with Python's precedences and `^` as a power.

    Factors side by side bind more tightly than a sign between factors does.
    """

    def expression(self, floor: int = 0) -> Node:
        with self.nested():
            left = self.signed()
            while _BINDING.get(kind := self.operator(left), 0) > floor:
                if kind in ("+", "-"):
                    left = self.terms(left)
                elif kind in COMPARISONS:
                    left = self.comparisons(left)
                else:
                    sign = self.pop()
                    right = self.expression(_BINDING[kind])
                    left = self.node(kind, left, left, right, text=sign.text)
            if not floor and not self.in_cases and self.take("if"):
                condition = self.expression(_IF)
                self.expect("else", "write 'a if condition else b'")
                otherwise = self.expression()
                left = self.node("call", left, condition, left, otherwise, text="where")
        return left

    def term(self) -> Node:
        return self.expression(_BINDING["+"])

    def operator(self, left: Node) -> str:
        kind = self.next.kind
        if kind == "=" and self.brackets:
            return "=="
        return "or" if kind == "|" and self.is_or(left) else kind

    def is_or(self, left: Node) -> bool:
        if self.bars:
            return False
        after = self.peek(1)
        if is_condition(left) or (self.next.spaced and after.spaced):
            return True
        return sum(token.kind == "|" for token, _ in self.ahead()) < 2

    def terms(self, first: Node) -> Node:
        terms = [first]
        while sign := self.take("+", "-"):
            term = self.term()
            terms.append(term if sign.kind == "+" else self.node("neg", sign, term))
        return self.node("+", first, *terms)

    def comparisons(self, left: Node) -> Node:
        kind = self.operator(left)
        self.pop()
        right = self.expression(_BINDING[kind])
        first = self.node(kind, left, left, right)
        if self.next.kind not in COMPARISONS:
            return first
        kind = self.pop().kind
        if right.depth > 3:  # The middle stands twice in the tree.
            message = "compare this on each side separately, joined by 'and'"
            raise self.formula.error(message, right)
        second = self.node(kind, right, right, self.expression(_BINDING[kind]))
        if self.next.kind in COMPARISONS:
            raise self.formula.error("join further comparisons by 'and'", self.next)
        return self.node("and", first, first, second)

    def signed(self) -> Node:
        if sign := self.take("not"):
            return self.node("not", sign, self.expression(_NOT))
        if sign := self.take("+", "-"):
            value = self.expression(_BINDING["*"])
            return value if sign.kind == "+" else self.node("neg", sign, value)
        return self.run()

    def run(self, of: str = "") -> Node:
        """Read factors that stand side by side; `of` is a function with no bracket."""
        factors, gaps = [self.power()], ""
        while self.starts_factor(factors[-1]):
            if of and self.ends_argument(of, factors[-1]):
                break
            gaps += " " if self.next.spaced else "."
            factors.append(self.power())
            self.limit_depth(len(factors), factors[-1])
        last = factors[-1]
        is_label = gaps[-1:] == " " and last.kind == "number" and last.bracketed
        if is_label and self.next.kind == "end":
            message = (
                "this may be an equation's number; remove it, or write * before it"
            )
            raise self.formula.error(message, last)
        return (
            self.node("beside", factors[0], *factors, text=gaps) if gaps else factors[0]
        )

    def ends_argument(self, function: str, last: Node) -> bool:
        """Say where the argument ends in sin ωt, log|A| B or sin x cos x."""
        if self.next.kind == "∑" or self.starts_call() or last.kind == "bars":
            return True
        goes_on = last.kind == "number" or last.text in ("ω", "omega", "pi")
        apart = self.next.spaced and not goes_on
        if function.lower() not in ("tr", "trace") and (
            apart or self.next.kind in "(["
        ):
            raise self.formula.error(
                f"this has two readings; write {function}(a b) if this factor is part "
                f"of the argument, or {function}(a) b if it is not",
                self.next,
            )
        return False

    def starts_factor(self, last: Node) -> bool:
        token = self.next
        if token.kind in ("|", "‖"):
            return not self.bars and (token.kind == "‖" or not self.is_or(last))
        if token.kind == "number":  # In `x 2` or `(x)2`, a power has lost its sign.
            goes_on = self.peek(1).kind in (*CLOSERS, "name", "_", "**")
            return (
                goes_on
                and last.kind != "number"
                and (token.spaced or token.text == "1")
            )
        imaginary = last.kind == "number" and token.text == "j" and not token.spaced
        if imaginary and "j" not in self.names.ranks:
            raise self.formula.error("a formula has no complex numbers", token)
        if token.text in ("for", "otherwise") and self.in_cases:
            return False
        return token.kind in (*CLOSERS, "name", "euler", "∂", "∇", "∑", "√", "⁄")

    def power(self) -> Node:
        """Read a factor, with all that stands above, below and after it."""
        value = self.atom()
        while True:
            if self.take("transpose", "⊤"):
                mark = self.tokens[self.place - 1].text
                value = self.node("T", value, value, text=mark)
            elif self.take("'"):
                value = self.node("prime", value, value)
            elif self.take("!"):
                value = self.node("call", value, value, text="factorial")
            elif self.next.kind in ("raised", "**"):
                value = self.raised(value)
            elif self.next.kind == "_":
                value = self.lowered(value)
            elif self.next.kind == "method":
                value = self.method(value)
            elif indexed := self.indexed(value):
                value = indexed
            elif applied := self.applied(value):
                value = applied
            else:
                return value

    def raised(self, base: Node) -> Node:
        sign = self.pop()
        if sign.kind == "raised":
            exponent = self.node("number", sign, text=sign.text)
            return self.node("**", base, base, exponent, text="^")
        if mark := self.transposition():
            if mark.startswith("-"):
                minus = self.node("number", sign, text="-1")
                base = self.node("**", base, base, minus, text="^")
            kind = "T" if "⊤" in mark or mark.startswith("-") else "**"
            letter = [self.node("name", sign, text="T")] * (kind == "**")
            return self.node(kind, base, base, *letter, text="^")
        if row := self.row_number():
            return self.node("index", base, base, row, text="^")
        if self.next.kind == "{":
            exponent = self.atom()
        else:
            exponent = self.exponent()
            self.check_reach(base, exponent)
        return self.node("**", base, base, exponent, text=sign.text)

    def transposition(self) -> str:
        """Take the T or ⊤ of a superscript, and a minus before it."""
        for length in (1, 2, 3, 4):
            mark = "".join(self.peek(i).text for i in range(length)).replace("−", "-")
            inverse = mark in ("{-T}", "-T") and self.names.books
            inverse &= "T" not in self.names.ranks and self.rank_before() == 2
            if inverse or mark in ("⊤", "{⊤}", "{-⊤}", "-⊤", "{T}"):
                self.place += length
                return mark.strip("{}")
            if mark == "T" and self.peek(1).kind != "**":
                return self.pop().text
        return ""

    def rank_before(self) -> int:
        base = self.tokens[self.place - 2]
        return 2 if base.kind == ")" else self.names.rank(base.text)

    def row_number(self) -> Node | None:
        """Take the (i) of x^{(i)}, unless the spec has an i."""
        braces = int(self.next.kind == "{")
        first, letter, last = (self.peek(braces + i) for i in range(3))
        if (first.kind, letter.kind, last.kind) != ("(", "name", ")"):
            return None
        if not self.names.books or letter.text in self.names.ranks:
            return None
        if braces and self.peek(4).kind != "}":
            return None
        if letter.text not in ("i", "n") and not (braces or self.names.closed):
            return None
        self.place += 3 + 2 * braces
        return Node("name", letter.text, (), letter.start, letter.end)

    def exponent(self) -> Node:
        with self.nested():
            if sign := self.take("+", "-"):
                value = self.exponent()
                return value if sign.kind == "+" else self.node("neg", sign, value)
            if self.next.kind != "number" and self.next.kind != "(":
                return self.power()
            value = self.atom()  # What is below a number belongs to the base: x^2_i.
            while self.next.kind in ("raised", "**"):
                value = self.raised(value)
            return value

    def check_reach(self, base: Node, exponent: Node) -> None:
        """Refuse e^-kt, whose exponent may end after k or after t."""
        whole = exponent.args[0] if exponent.kind == "neg" else exponent
        short = whole.kind == "number" and base.text != "e"
        follows = self.next.kind in ("name", "(") and not self.next.spaced
        if follows and not (short or whole.bracketed):
            typed, after = self.formula.quote(exponent), self.next.text
            typed = (
                typed.removesuffix(after) if self.next.start < exponent.end else typed
            )
            after += "…)" * (after == "(")
            stem = self.formula.quote(base)
            raise self.formula.error(
                f"this has two readings; write {stem}^({typed} {after}) or "
                f"{stem}^({typed}) {after}",
                replace(exponent, end=self.next.end),
            )
