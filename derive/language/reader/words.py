"""Words → names. `θx`, `Wx` and `dw_i` are each several, unless the spec says not."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.language import limits
from derive.language.reader.spelling import LOWERED, respelt
from derive.language.reader.tokens import Token, tokens
from derive.language.reader.vocabulary import Vocabulary, loose
from derive.language.syntax import Formula

Piece = tuple[str, str]  # The kind of a token, and its text.
_NEW = r"[^\W\d_](_?\d+)?"  # A data column within a word: a letter, as in x or x_1.
_SUMMED = re.compile(
    rf"(?:[∑Σ]|\bsum)\u200b*(?:[_{LOWERED}]\{{?\s*([a-z])(?:[\s,]*([a-z])\b)?|([a-z])\b)"
)
_QUOTIENT = re.compile(r"(?<![a-z])d.{0,60}?(/|\}\s*\{)[\s(\u200b]*d|(?<![a-z])d\s*/")


def named_tokens(formula: Formula, vocabulary: Vocabulary) -> list[Token]:
    """List a formula's tokens, with one for each name in a word."""
    text = respelt(formula.text).text
    summed = re.findall(_SUMMED, unicodedata.normalize("NFKC", text))
    indices = vocabulary.indices.union(*summed) - {""}
    differences = vocabulary.closed and bool(vocabulary.left or _QUOTIENT.search(text))
    words = _Words(formula, replace(vocabulary, indices=indices), differences)
    return list(words.of(tokens(formula)))


@dataclass(frozen=True)
class _Words:
    formula: Formula
    names: Vocabulary
    differences: bool  # The formula holds a quotient such as dE/dw.

    def of(self, typed: Sequence[Token]) -> Iterator[Token]:
        place = 0
        while place < len(typed):
            marks = [token.kind for token in typed[max(0, place - 2) : place]]
            before = "" if marks in (["∇", "_"], ["∂", "_"]) else "".join(marks[-1:])
            if before == "**" and self.may_be_transposed(typed[place - 2]):
                before = "^"
            token, place = typed[place], place + 1
            if token.kind != "name":
                yield token
                continue
            if label := self.label(token.text, typed[place : place + 6]):
                base, mark, below = token.text.partition("_")
                word, place = base + label[0] + mark + below, place + label[1]
                token = token._replace(text=word, end=typed[place - 1].end)
            pieces = self.pieces(token, before, typed[place])
            for number, (kind, text) in enumerate(pieces):
                spaced = token.spaced and not number
                kind = "name" if kind in ("new", "word") else kind
                yield token._replace(kind=kind, text=text, spaced=spaced)

    def may_be_transposed(self, base: Token) -> bool:
        """Say whether the T of w^Tx may be a transpose, and not part of a name."""
        names = self.names
        is_weights = loose(base.text) in ("w", "theta", "beta")
        is_array = names.books or names.rank(base.text) or is_weights
        return bool(is_array) and self.formula.text[base.end : base.end + 2] != "**"

    def label(self, word: str, after: Sequence[Token]) -> tuple[str, int] | None:
        """Find the number of a layer, as in W^{[1]}, and count the tokens of it."""
        kinds = {"number": "n", "name": "n", "**": "^", "raised": "r"}
        shape = "".join(kinds.get(token.kind, token.kind[0]) for token in after)
        match = re.match(r"\^(\{?[\[(]n[\])]\}?|\{n\}|n)|r", shape)
        if not (self.names.books and match) or match[0].count("{") > match[0].count(
            "}"
        ):
            return None
        count = match.end() - (match[0].count("}") > match[0].count("{"))
        label = next(t.text for t in after if t.kind in ("number", "name", "raised"))
        base = word.partition("_")[0]
        number = label.partition("_")[0]  # A subscript may follow, as in a^L_j.
        if not self.ends_in_name(base + number, len(number)):
            return None
        marked = "[" in match[0] or "{(" in match[0] or number in ("L", "l")
        # Where the word names something as it stands, as x_1 may, this is its power.
        below = word.partition("_")[2]
        is_whole = below.isdigit() or (below and self.names.known(word))
        is_power = is_whole or self.ends_in_name(base, 0)
        return (label, count) if marked or not is_power else None

    def ends_in_name(self, word: str, beyond: int) -> bool:
        names = self.names
        known = {*names.ranks, *(names.applied if beyond else ())}
        ends = [word[i:] for i in range(min(len(word) - beyond, limits.NAME_LENGTH))]
        return any(names.known(end) in known or names.rank(end) for end in ends)

    def pieces(self, token: Token, before: str, after: Token) -> list[Piece]:
        names, word = self.names, token.text
        whole = [("name", word.replace(LOWERED, ""))]
        if len(word) > limits.NAME_LENGTH or before == "_":
            return whole
        if word == "d" and self.is_sign(before, after):
            return [("∂", word)]
        if token.command and not names.function(word.partition("_")[0]):
            return whole
        if word == "pi" and "i" in names.indices and names.rank("p"):
            return self.cut("p_i", after)  # As a PDF gives it.
        if known := names.known(word):
            derivative = names.left and word[0] == "d" and before in ("", "/")
            return (derivative and self.cut(word, after, True)) or [("name", known)]
        rest = self.cut(word[1:], after) if word[0] == "T" else []
        if before == "^" and rest:
            return [("name", "T"), *rest]
        pasted = before == ")" and names.closed and "T" not in names.ranks
        if pasted and (rest or word == "T"):  # A PDF gives (Ax)T for (Ax)ᵀ.
            return [("transpose", "T"), *rest]
        if not names.books or word in ("for", "otherwise") or names.function(word):
            return whole
        if names.closed and (pieces := self.as_in_code(word)):
            return pieces
        if pieces := self.cut(word, after):
            return pieces if names.closed or self.is_meant(pieces, token) else whole
        if self.differences and word[0] == "d" and before == "/":
            return [("∂", "d"), ("name", word[1:])]
        return whole

    def is_sign(self, before: str, after: Token) -> bool:
        """Say whether a lone d is that of a derivative, where it may be a name too."""
        goes_on = after.kind in ("name", "(", "{", "}", "/", "**", "raised")
        if not (self.differences and goes_on) or before == "∂":
            return False
        touches = after.kind == "name" and not after.spaced
        return self.names.left or touches or not self.names.known("d")

    def as_in_code(self, word: str) -> list[Piece]:
        """Read what programs call a derivative: dE_dw, dLdw, grad_w or w_grad."""
        known, d = self.names.known, ("∂", "d")
        if match := re.fullmatch(r"(?:grad|nabla)_?(.+)|(.+?)_?grad", word):
            by = known(match[1] or match[2])
            return [d, ("name", by)] if by else []
        match = re.fullmatch(r"d(.+?)_?d(.+)", word)
        of, by = map(known, match.groups() if match else ("", ""))
        if of in self.names.applied and by:
            return [
                ("(", "("),
                d,
                ("name", of),
                ("/", "/"),
                d,
                ("name", by),
                (")", ")"),
            ]
        return []

    def cut(self, word: str, after: Token, derivative: bool = False) -> list[Piece]:
        """Cut a word into the fewest pieces, with one new letter at most."""
        best: dict[int, list[list[Piece]]] = {len(word): [[]]}
        for start in reversed(range(len(word))):
            ways = [
                [*pieces, *rest]
                for pieces, end in self.starts(word, start, after)
                for rest in best.get(end, ())
                if start or not derivative or pieces[0][0] == "∂"
            ]
            ways = [way for way in ways if _cost(way)[0] <= 1 and _is_sound(way)]
            best[start] = sorted(ways, key=_cost)[:2]
        first, *others = best.get(0) or [[]]
        if others and _cost(others[0]) == _cost(first) and others[0] != first:
            both = " or ".join(_spaced(way) for way in (first, others[0]))
            at = Token("", "", max(0, after.start - len(word)), after.start)
            raise self.formula.error(f"{word} has two readings; write {both}", at)
        return first

    def starts(
        self, word: str, start: int, after: Token
    ) -> Iterator[tuple[list[Piece], int]]:
        """List what may stand at a place in a word, and where it ends."""
        names, rest = self.names, word[start:]
        for end in range(1, len(rest) + 1):
            head, tail = rest[:end], rest[end:]
            if tail and unicodedata.combining(tail[0]):
                continue
            kind, name = "name", names.known(head)
            if not name and head in ("sum", "Σ"):
                kind, name = "∑", head
            elif not name and names.function(head):
                called = after.kind not in ("end", "+", "-", "*", "/", ")", "}", ",")
                joined = names.closed or not tail[:1].isascii() or tail[:1] == "_"
                if joined if tail else called:
                    yield [("name", head)], start + end
            elif not name and names.rank(head) == 2 and (tail or after.kind == "**"):
                name = head
            elif not (name or names.closed) and re.fullmatch(_NEW, head):
                kind, name = "new", head
            if name in names.applied and name not in names.ranks and tail:
                # What the error is called is no factor; LCE is L_CE, pasted.
                is_tag = names.left and tail.isupper() and not names.known(rest)
                yield from [([(kind, name)], len(word))] * is_tag
            elif name:
                yield [(kind, name)], start + end
            if name:
                for pieces, length in self.subscripts(name, tail, after):
                    yield [(kind, name), *pieces], start + end + length
        yield from self.marks(word, start)

    def marks(self, word: str, start: int) -> Iterator[tuple[list[Piece], int]]:
        """List the letters that are signs: the d of dw, and the T of a pasted XTX."""
        names, rest = self.names, word[start:]
        is_free = "d" not in names.ranks or self.differences
        if names.closed and is_free and rest[0] == "d" and (not start or names.left):
            yield from [([("∂", "d")], start + 1)] * bool(rest[1:])
            if word[:2] == "d2" and not start and self.differences:
                yield [("∂", "d"), ("raised", "2")], start + 2
        if start and rest == "2" and names.left:
            yield [("raised", "2")], start + 1
        if rest[0] == "T" and "T" not in names.ranks and start:
            if any(names.rank(word[i:start]) for i in range(start)):
                yield [("transpose", "T")], start + 1
        elif rest[0] == "_" and start and names.function(word[:start]):
            yield [("_", "_")], start + 1
            if rest[1:].isdigit():
                yield [("_", "_"), ("number", rest[1:])], len(word)

    def subscripts(
        self, name: str, tail: str, after: Token
    ) -> Iterator[tuple[list[Piece], int]]:
        """List the subscripts with which the rest of a word may start."""
        names, marked = self.names, tail[:1] in ("_", LOWERED)
        if tail == "_":
            yield [("_", "_")], 1
        run = re.split(f"[_{LOWERED}]", tail[marked:])[0]
        rank = 2 if loose(name) in ("delta", "I") else names.rank(name)
        is_array = bool(rank) or name in ("y", "yhat")
        free = names.closed and (marked or (names.left and rank))
        is_tag = name in names.applied and not set(run) <= names.indices
        if name in names.ranks:
            is_tag &= after.kind == "(" and (len(run) > 1 or run.isupper())
        if marked and run and (free or rank) and (names.known(run) or run == "y"):
            yield [("_", "_"), ("name", names.known(run) or run)], len(run) + 1
        elif marked and is_tag and len(run) > (name not in names.ranks):
            yield [], len(run) + 1  # It only adorns the name, as in L_CE or h_W(x).
        elif marked and run.isdigit() and names.closed:
            yield [("_", "_"), ("word", run)], len(run) + 1
        for count in (1, 2):
            letters = run[:count]
            if (
                len(letters) == count
                and all(
                    letter in names.indices
                    or (marked and is_array and letter in names.subscripts)
                    or (free and letter.islower() and place < max(1, rank) + marked)
                    for place, letter in enumerate(letters)
                )
                and (marked or rank or name in ("sum", "Σ", "y", "yhat"))
            ):
                kind = "word" if letters[-1] in names.ranks else "letters"
                kind = "letters" if letters[-1] in names.indices else kind
                yield [("_", "_"), (kind, letters)], count + marked

    def is_meant(self, pieces: list[Piece], token: Token) -> bool:
        """Say whether a word of a spec is these pieces, and no data column."""
        names = self.names
        found = [text for kind, text in pieces if kind == "name"]
        if any(name in names.unused for name in found) or pieces[0][0] == "∑":
            return True
        if any(kind == "_" for kind, _ in pieces):
            return True
        if _cost(pieces)[0] and (len(token.text) > 2 or not found):
            return False
        if len(pieces) == 1 or "\\" in self.formula.text:
            return True
        for name in found:
            if names.rank(name) or names.function(name) or not token.text.isascii():
                return True
        raise self.formula.error(
            f"{token.text} has two readings; write {_spaced(pieces)} for the product, "
            f"or declare {token.text} under [data] for a column",
            token,
        )


def _cost(pieces: list[Piece]) -> tuple[int, ...]:
    """Prefer no new letters, then few pieces, then derivatives and subscripts."""
    kinds = [kind for kind, _ in pieces]
    doubtful = kinds.count("word")
    counted = len(kinds) - kinds.count("_") + 2 * doubtful
    return kinds.count("new"), counted, -kinds.count("∂"), -kinds.count("letters")


def _is_sound(pieces: list[Piece]) -> bool:
    return [kind for kind, _ in pieces[:2]] != ["∂", "∂"]


def _spaced(pieces: list[Piece]) -> str:
    return " ".join(text for _, text in pieces).replace(" _ ", "_")
