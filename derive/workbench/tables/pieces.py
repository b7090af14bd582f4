"""A text file in pieces that can be parsed apart, with each record on one line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from derive.errors import InputError

# In characters. Pieces of this size keep pyarrow's buffers small and reused: one call
# for a whole file takes up to twice as long, mostly in page faults.
PIECE = 2_000_000
LONGEST_QUOTE = 131_072  # Python's own limit for a field
_UNIT_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Piece:
    """Whole lines of a file, the first of which has the number `line`."""

    line: int
    text: str

    def records(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not empty, with its number."""
        numbered = enumerate(self.text.split("\n"), self.line)
        return (record for record in numbered if record[1])


class Dialect:
    """Brings text to the plain form that the parser takes, with its `delimiter`."""

    def __init__(self, written: str) -> None:
        self.written = written
        self.delimiter = written if written.isascii() else _UNIT_SEPARATOR
        mark = re.escape(self.delimiter)
        # A quote opens a field only at its start: 5" is five inches.
        opens = rf"(?<![^{mark}\n])"
        self._padding = re.compile(rf'{opens} +"')
        self._closed = re.compile(
            rf'(?:[^"]++|{opens}"(?:[^"\n]++|"")*+"|(?<=[^{mark}\n])")*+'
        )
        quoted = rf'"(?:[^"]++|"")*+"(?:(?!{mark}) )*+'
        field = rf'(?:{quoted}|(?!")[^{mark}\n]*+)'
        self._record = re.compile(rf"{field}(?:{mark}{field})*+\n")

    def plain(self, text: str) -> str:
        """Drop the spaces that align columns or stand before an opening quote."""
        if self.written == " ":
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        text = text.replace(self.written, self.delimiter)
        return self._padding.sub('"', text) if '"' in text and ' "' in text else text

    def open_quote(self, text: str, start: int = 0) -> int | None:
        """Return the place of the first quote that its line leaves open, if any."""
        if text.find('"', start) < 0:
            return None
        closed = self._closed.match(text, start)
        return closed.end() if closed and closed.end() < len(text) else None

    def unfolded(self, text: str) -> tuple[str, str]:
        """Return the whole records, one to a line, and the text of an unfinished one.

        Empty lines follow a record that took several, so that line numbers stay.
        """
        done, start = [], 0
        while (quote := self.open_quote(text, start)) is not None:
            begins = text.rfind("\n", 0, quote) + 1
            done.append(text[start:begins])
            if not (record := self._record.match(text, begins)):
                return "".join(done), text[begins:]
            done.append(
                record[0][:-1].replace("\n", " ") + "\n" * record[0].count("\n")
            )
            start = record.end()
        return "".join([*done, text[start:]]), ""


def pieces(
    file: TextIO, dialect: Dialect, line: int, size: int, lines: int = 1
) -> Iterator[Piece]:
    """Yield a file from a line on, in pieces of `size` characters and more `lines`."""
    for _ in islice(file, line - 1):
        pass
    rest = ""
    while len(rest) <= LONGEST_QUOTE:
        if not (text := file.read(size) + "".join(islice(file, lines))):
            break
        text += "" if text.endswith("\n") else "\n"
        text, rest = dialect.unfolded(rest + dialect.plain(text))
        yield Piece(line, text)
        line += text.count("\n")
    if rest:  # It would swallow the rows below it unnoticed.
        raise InputError(
            f"line {line} has a quote that is not closed. Correct the line."
        )
