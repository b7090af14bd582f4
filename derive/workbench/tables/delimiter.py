"""Which character separates the fields of a text file."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from derive.errors import InputError
from derive.workbench.tables.cells import resembles_number
from derive.workbench.tables.parser import split
from derive.workbench.tables.pieces import Dialect
from derive.workbench.tables.records import ReadOptions, Row

_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": " "}
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's first line
# In a tie the earlier wins: 0,5;1,5 shows two numbers under both ; and ,
_USUAL = "\t;|,"


def delimiter_of(file: TextIO, options: ReadOptions) -> tuple[str, int]:
    """Return the delimiter, and the first line that does not merely declare it."""
    top = file.readline()
    declared = _DECLARATION.fullmatch(top)
    first = 2 if declared else 1
    if options.delimiter is not None:
        given = _SPELLINGS.get(options.delimiter, options.delimiter)
        if len(given) != 1 or given in '"\r\n':
            raise InputError(
                f"--delimiter is one character, 'tab' or 'space', not {given!r}."
            )
        return given, first
    if declared:
        return declared[1], first
    below = itertools.islice(itertools.chain([top], file), options.skip or 0, None)
    content = (line for line in below if line.strip() and not line.startswith("# "))
    # The start of a line says enough.
    return _best(
        [line[:1000].rstrip("\n") for line in itertools.islice(content, 100)]
    ), 1


def refuse_quoted_rows(head: Sequence[Row]) -> None:
    """Refuse a table that a spreadsheet took for one column and saved again."""
    if len(head) < 2 or any(len(row.cells) > 1 for row in head):
        return
    lines = [str(row.cells[0]) for row in head if row.cells[0]]
    for delimiter in _USUAL:
        # "Mass, kg" may name one column with decimal commas.
        named = not resembles_number(lines[0]) and ", " not in lines[0]
        numbers, alike = _score(lines, delimiter)
        if numbers > 0 and alike == len(lines) and named:
            raise InputError(
                f"each row is one field in quotes, as line {head[0].line} "
                f"({head[0].excerpt}) is. Remove the quotes around the rows, or in a "
                "spreadsheet, use Text to Columns before saving."
            )


def _best(lines: Sequence[str]) -> str:
    scores = {delimiter: _score(lines, delimiter) for delimiter in _USUAL}
    best = max(scores, key=scores.__getitem__)
    # Spaces occur in any text, so they are tried last. Failing that, it is one column.
    return " " if scores[best][0] <= 0 < _score(lines, " ")[0] else best


def _score(lines: Sequence[str], delimiter: str) -> tuple[int, int]:
    """Count the numbers that a delimiter sets apart, and its rows of one width."""
    dialect = Dialect(delimiter)
    whole = [line[: dialect.open_quote(line)] for line in map(dialect.plain, lines)]
    rows = split([line for line in whole if line], delimiter)
    several = [row for row in rows if len(row) > 1]
    apart = sum(resembles_number(cell) for row in several for cell in row)
    alone = sum(resembles_number(row[0]) for row in rows if len(row) == 1)
    return apart - alone, max(Counter(map(len, several)).values(), default=0)
