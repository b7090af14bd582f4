"""Tell the header from the title above it and the data below it.

Each row comes with its kinds: one letter for each numeric column of the table, which
is "n" for a number, "w" for a word and "-" for a missing value.
"""

import re
import statistics
from collections.abc import Sequence

from derive.errors import InputError
from derive.workbench.tables.records import ReadOptions, Row

_UNIT = re.compile(r"[(\[].*[)\]]|-?")


def locate(
    head: Sequence[Row], kinds: Sequence[str], options: ReadOptions
) -> tuple[int | None, int]:
    """Return the indices in `head` of the header, if any, and the first data row."""
    numbered = [i for i, k in enumerate(kinds) if "n" in k and not head[i].is_comment]
    top = numbered[0] if numbered and options.skip is None else 0
    while top and _is_missing(head[top - 1], kinds[top - 1], head[top]):
        top -= 1
    if options.header is False:
        return None, top
    header: int | None
    if options.header and options.skip is not None:
        header = 0
    elif numbered:
        header = _by_words(head, kinds, numbered, options)
    else:
        header = max(range(len(head)), key=lambda i: sum(map(bool, head[i].texts)))
    if header is None and not options.header:
        _check_headerless(head, kinds, top)
        return None, top
    header = top if header is None else header
    first = header + 1
    while first < len(head) and _is_units(head[first], kinds[first]):
        first += 1
    return header, first


def _by_words(
    head: Sequence[Row], kinds: Sequence[str], numbered: list[int], options: ReadOptions
) -> int | None:
    """Return the row that best names the columns of the first ordinary data row."""
    # Lines such as "Samples,96" hold a number too, but fewer than a row of data does.
    usual = statistics.median_low(kinds[i].count("n") for i in numbered)
    data = next(
        (i for i in numbered if "w" not in kinds[i] and kinds[i].count("n") >= usual),
        numbered[0],
    )
    # The first rows may have remarks or results beside them, which need no names.
    values = statistics.median_low(sum(map(bool, head[i].texts)) for i in numbered)
    candidates = [
        i
        for i in range(data + 1)
        if "w" in kinds[i] and _fits(head[i], head[data], values)
    ]
    if not candidates:
        return None

    def worded(i: int) -> bool:
        return kinds[i].count("w") > kinds[i].count("n")

    def merit(i: int) -> tuple[bool, bool, int, int]:
        if head[i].is_comment:  # only the last comment can be a header
            return worded(i), False, 0, i
        # Titles, group names and units have fewer distinct words than a header has.
        names = {text for text in head[i].texts if not _UNIT.fullmatch(text)}
        empty_lines_above = head[i].line - i
        return worded(i), True, len(names), empty_lines_above

    best, *others = sorted(candidates, key=merit, reverse=True)
    if options.skip is not None:
        best = candidates[0]
    elif worded(best) and others and merit(others[0]) == merit(best):
        upper, lower = head[best], head[others[0]]
        raise InputError(
            f"the header could be line {upper.line} ({upper.excerpt}) or line "
            f"{lower.line} ({lower.excerpt}). Pass --skip {upper.line - 1} for the "
            f"first, with units below it, or --skip {lower.line - 1} for the second."
        )
    if not (options.header or worded(best)):
        raise _header_or_data(head[best])
    return best


def _fits(row: Row, data: Row, usual: int) -> bool:
    """Tell whether a row is as wide as the data, and names most of its values."""
    texts = row.texts
    if row.is_comment:
        return len(texts) - len(data.cells) in ((0, 1) if texts[0] == "#" else (0,))
    names, values = sum(map(bool, texts)), min(usual, sum(map(bool, data.texts)))
    unnamed_index = not texts[0] and names + 1 == values
    return (2 * names > values or unnamed_index) and not any(texts[len(data.cells) :])


def _is_missing(row: Row, kinds: str, below: Row) -> bool:
    """Tell whether a row is data with every number missing, and not a title."""
    whole = len(row.cells) == len(below.cells) and sum(map(bool, row.texts)) > 1
    return whole and set(kinds) == {"-"}


def _is_units(row: Row, kinds: str) -> bool:
    """Tell units from a first row of data that has a stray word, or only NA."""
    if "n" in kinds:
        return False
    texts = [text for text in row.texts if text]
    if all(map(_UNIT.fullmatch, texts)):
        return True
    return kinds.count("w") > 1 or (len(texts) == kinds.count("w") < len(row.cells))


def _check_headerless(head: Sequence[Row], kinds: Sequence[str], top: int) -> None:
    row = head[top]
    if "w" in kinds[top] or _counts_up(row, head[top + 1 :]):
        raise _header_or_data(row)
    above = head[top - 1]
    # One cell above two may be the name of a single column with decimal commas.
    title = sum(map(bool, above.texts)) == 1 and len(row.cells) > 2
    if top and above.line == row.line - 1 and not (above.is_comment or title):
        raise InputError(
            f"line {above.line} ({above.excerpt}) does not have one name for each "
            f"field of line {row.line}. If it is a title, pass --skip {above.line}; "
            "otherwise correct it, or check --delimiter (';' if commas are decimal)."
        )


def _counts_up(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row is 0, 1, 2, ... or a run of years, as some headers are."""
    run = [int(text) for text in row.texts if text.isdecimal() and len(text) <= 4]
    if len(run) < max(2, len(row.cells) - 1):
        return False
    if run != list(range(run[0], run[0] + len(run))):
        return False
    if run == [0, 1]:  # also an ordinary first point, unless the others are unlike it
        return not any(text.isdecimal() for other in below for text in other.texts)
    return run[0] == 0 or 1800 <= run[0] <= 2100


def _header_or_data(row: Row) -> InputError:
    return InputError(
        f"line {row.line} ({row.excerpt}) could be column names or data. "
        "Pass --header or --no-header."
    )
