"""What one cell holds: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

Cell = str | float  # a spreadsheet's numbers arrive as numbers

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
)
# These can be class labels, so they mean "missing" only among numbers.
NO_NUMBER = frozenset(["-", "--", "–", "—", ".", "..", "***", "None", "na", "NAN"])

UNSAVED = "#UNSAVED!"  # stands for a workbook's formula that has no saved value

_OTHER = {".": ",", ",": "."}
_NAMED = {"true": 1.0, "false": 0.0}
# As C prints them, and as pyarrow reads them.
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_NAN = re.compile(r"[+-]?nan(\(\w*\))?", re.IGNORECASE)
_FAILURE = re.compile(r"#(DIV/0|[A-Z_]+)[!?]")  # a spreadsheet's #DIV/0! or #NAME?
# A terminal's escape sequence, or a control code that is not white space.
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_EXPONENT = r"([eE][+-]?\d+)?"
_PLAIN = {
    mark: re.compile(rf"[+-]?(\d+([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}")
    for mark in _OTHER
}
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?"
    )
    for mark, other in _OTHER.items()
}
# A number in an unknown notation or with signs around it: 12%, $5, (3.2), <0.1, 1D-3.
_DECORATED = re.compile(
    r"[^\w#]*(\d*[.,]?\d+|\d{1,3}([., ]\d{2,3})*[., ]\d{3}([.,]\d+)?)"
    r"([dDeE][+-]\d+)?\W*"
)


def _parse(text: str, mark: str) -> float | None:
    if _PLAIN[mark].fullmatch(text):
        return float(text.replace(mark, "."))
    if grouped := _GROUPED[mark].fullmatch(text):
        return float(text.replace(grouped[1], "").replace(mark, "."))
    return None


def _to_ascii(text: str) -> str:
    """Fold full-width digits, no-break spaces and the minus sign, but not 10²."""
    if text.isascii():
        return text.strip()
    return "".join(
        c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c)
        for c in text.replace("−", "-")
    ).strip()


def marks(cell: Cell) -> list[str]:
    """Return the decimal marks under which a cell is a number."""
    if not isinstance(cell, str):
        return list(_OTHER)
    text = _to_ascii(cell)
    return [mark for mark in _OTHER if _parse(text, mark) is not None]


def resembles_number(cell: Cell) -> bool:
    """Tell whether a person would take the cell for a number."""
    text = str(cell).strip()
    return bool(marks(cell) or _DECORATED.fullmatch(text) or is_failure(text))


def is_failure(text: str) -> bool:
    """Tell whether a cell shows that a spreadsheet's formula gave no value."""
    return bool(_FAILURE.fullmatch(text))


def as_text(cell: Cell) -> str:
    """Return a cell as a name or a label, without stray spaces or control codes."""
    if not isinstance(cell, str):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return " ".join(_CONTROL.sub("", unicodedata.normalize("NFC", cell)).split())


@dataclass(frozen=True)
class Notation:
    """How one file writes numbers and missing values."""

    decimal: str = "."
    certain: bool = True  # if not, the other mark is not trusted to group thousands
    missing: frozenset[str] = frozenset()  # the user's own spellings
    typed: bool = False  # The file has nulls, so that a text such as "NA" is a text.

    def number(self, cell: Cell) -> float | None:
        """Return the cell's value, NaN if it is missing, or None for anything else."""
        if not isinstance(cell, str):
            return cell
        text = _to_ascii(cell)
        if self._is_missing(text) or (text in NO_NUMBER and not self.typed):
            return math.nan
        if not self.certain and _OTHER[self.decimal] in text and len(marks(text)) > 1:
            return None
        value = _parse(text, self.decimal)
        if value is not None:
            return value
        if _NAN.fullmatch(text) and not self.typed:
            return math.nan
        return float(text) if _INFINITY.fullmatch(text) else _NAMED.get(text.lower())

    def sentinels(self) -> list[float]:
        """Return the numbers that the user says are missing: -999 covers -999.0."""
        values = (_parse(text, self.decimal) for text in self.missing)
        return [value for value in values if value is not None]

    def label(self, cell: Cell) -> str:
        """Return the cell as a class label, which is empty if it is missing."""
        text = as_text(cell)
        return "" if self._is_missing(text) else text

    def _is_missing(self, text: str) -> bool:
        return not text or text in self.missing or (text in MISSING and not self.typed)

    def kind(self, cell: Cell) -> str:
        """Return "n" for what resembles a number, "w" for a word, "-" for missing."""
        value = self.number(cell)
        if value is None:
            return "n" if resembles_number(cell) else "w"
        return "-" if math.isnan(value) else "n"


def find_decimal(cells: Iterable[Cell], usual: str) -> tuple[str, bool]:
    """Return the decimal mark that the cells show, and whether they all agree.

    1,234 and 1.234 are numbers under both marks, so they have no vote.
    """
    votes = Counter(found[0] for found in map(marks, cells) if len(found) == 1)
    other = _OTHER[usual]
    return other if votes[other] > votes[usual] else usual, len(votes) == 1
