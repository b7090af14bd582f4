"""Find the table in the first rows of a file: title, header, units, then data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive.errors import InputError
from derive.workbench.tables.cells import Notation, find_decimal
from derive.workbench.tables.header import locate
from derive.workbench.tables.records import ReadOptions, Row

HEAD_CELLS = 4_000  # enough to vote on, and about a hundredth of a second
HEAD_ROWS = 30  # however wide the table is


@dataclass(frozen=True)
class Layout:
    """Where the data start and how they are written."""

    names: Sequence[str] | None
    start: int  # the line of the first row of data
    width: int
    numeric: frozenset[int]  # the columns that hold numbers in the head
    notation: Notation
    notes: Sequence[str]


def take_head(rows: Iterator[Row], skip: int | None) -> list[Row]:
    """Consume and return the first rows that hold anything, below `skip` lines."""
    head, cells = [], 0
    for row in rows:
        if row.line > (skip or 0) and not row.is_blank:
            head.append(row)
            cells += len(row.cells)
            if cells >= HEAD_CELLS and len(head) >= HEAD_ROWS:
                break
    return head


def skipped(rows: Sequence[Row], what: str) -> list[str]:
    """Return the note that says which rows were skipped, if any were."""
    if not rows:
        return []
    lines = ", ".join(str(row.line) for row in rows[:10])
    more = f" and {len(rows) - 10} more" if len(rows) > 10 else ""
    plural = "s" if len(rows) > 1 else ""
    return [f"Skipped line{plural} {lines}{more} ({what}): {rows[0].excerpt}."]


def find_layout(head: Sequence[Row], options: ReadOptions, usual: str = ".") -> Layout:
    """Return the layout of `head`. `usual` is the decimal mark if no cell tells."""
    if not head:
        below = f" below the {options.skip} lines of --skip" if options.skip else ""
        raise InputError(f"the file is empty{below}.")
    missing = frozenset(text.strip() for text in options.missing)
    loose = Notation(missing=missing)
    kinds = ["".join(map(loose.kind, row.cells)) for row in head]
    width, numeric = _shape(
        [k for row, k in zip(head, kinds, strict=True) if not row.is_comment]
    )
    # From here on, only what a row holds in the numeric columns counts.
    kinds = ["".join(c for i, c in enumerate(k) if i in numeric) for k in kinds]

    header, first = locate(head, kinds, options)
    if first == len(head):
        raise InputError(f"there are no rows of data below line {head[-1].line}.")
    notes = skipped(head[: first if header is None else header], "above the table")
    names = None
    if header is not None:
        names = head[header].texts
        if names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes it
            del names[0]
        notes += skipped(head[header + 1 : first], "units, below the header")

    cells = [cell for row in head[first:] for cell in row.cells]
    mark, certain = (
        (options.decimal, True) if options.decimal else find_decimal(cells, usual)
    )
    if mark == "," and not certain and any("," in str(cell) for cell in cells):
        notes.append("Took the comma for the decimal mark; --decimal changes that.")
    notation = Notation(mark, certain, missing)
    if names is not None:
        # An empty field that ends every row, or only the header, is no column.
        named = max(i + 1 for i, name in enumerate(names) if name or not i)
        blank = all(Row(0, row.cells[named:]).is_blank for row in head[first:])
        width = width if blank and width >= named else len(names)
        names = [*names, *[""] * width][:width]
        numeric = frozenset(i for i in numeric if i < width)
    return Layout(names, head[first].line, width, numeric, notation, notes)


def _shape(kinds: Sequence[str]) -> tuple[int, frozenset[int]]:
    """Return the width of the rows with most numbers, and their numeric columns."""
    votes: Counter[int] = Counter()
    for row in kinds:
        votes[len(row)] += row.count("n")
    width = max(votes, key=lambda size: (votes[size], size), default=1)
    columns = zip(*(row for row in kinds if len(row) == width), strict=True)
    # The bar is low because in a short table the title and header are many of the rows.
    return width, frozenset(
        i
        for i, column in enumerate(columns)
        if "n" in column and 3 * column.count("n") >= column.count("w")
    )
