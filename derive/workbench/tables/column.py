"""One column of a file: its cells, and their use as numbers or as labels."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables.cells import (
    UNSAVED,
    Cell,
    Notation,
    as_text,
    is_failure,
    marks,
    resembles_number,
)

Kind = Literal["number", "text", "empty"]

EXACT = 2.0**53  # From here on, two whole numbers can be one float.
_BAND = re.compile(r"\s*([<>≤≥].*|.*\+\s*)")  # <25, 65+


@dataclass(frozen=True)
class Cells:
    """A column's numbers, and apart from them, the cells that hold something else.

    Attributes:
        values: NaN wherever there is no number.
        stray_rows: The rows, in order, that hold neither a number nor a missing value.
        strays: What they hold.
        labels: Gives each cell as text, "" where missing. It may read the file again.
        categorical: The file's own types say that the cells are labels.
        order: Of the labels, where the file gives them one.
    """

    values: NDArray[np.float64]
    stray_rows: NDArray[np.intp]
    strays: NDArray[np.object_]
    labels: Callable[[], NDArray[np.object_]]
    notation: Notation
    categorical: bool = False
    order: Sequence[str] = ()

    @staticmethod
    def of_numbers(values: NDArray[np.float64], notation: Notation) -> Cells:
        def labels() -> NDArray[np.object_]:
            distinct, codes = np.unique(values, return_inverse=True)
            return _spread(map(as_text, distinct.tolist()), codes)

        return Cells(
            values, np.empty(0, np.intp), np.empty(0, object), labels, notation
        )

    @staticmethod
    def of_codes(
        distinct: Sequence[Cell], codes: NDArray[Any], notation: Notation
    ) -> Cells:
        """Interpret cells that are given by their places among the distinct ones."""

        def labels() -> NDArray[np.object_]:
            return _spread(map(notation.label, distinct), codes)

        numbers = list(map(notation.number, distinct))
        rows = np.flatnonzero(np.array([n is None for n in numbers], bool)[codes])
        strays = _spread(distinct, codes[rows])
        return Cells(np.array(numbers, float)[codes], rows, strays, labels, notation)

    @staticmethod
    def of(cells: Sequence[Cell], notation: Notation) -> Cells:
        places: dict[Cell, int] = {}
        codes = [places.setdefault(cell, len(places)) for cell in cells]
        return Cells.of_codes(list(places), np.array(codes, np.intp), notation)

    @staticmethod
    def joined(parts: Sequence[Cells]) -> Cells:
        """Return several runs of cells, one after another."""
        firsts = np.cumsum([0, *(len(part.values) for part in parts)])
        readers = [part.labels for part in parts]
        return Cells(
            np.concatenate([part.values for part in parts]),
            np.concatenate(
                [part.stray_rows + firsts[i] for i, part in enumerate(parts)]
            ),
            np.concatenate([part.strays for part in parts]),
            lambda: np.concatenate([read() for read in readers]),
            next((part for part in parts if part.strays.size), parts[0]).notation,
            any(part.categorical for part in parts),
            parts[0].order if len({tuple(part.order) for part in parts}) == 1 else (),
        )

    def take(self, rows: NDArray[np.intp] | slice) -> Cells:
        """Return the cells of some rows."""
        place = np.full(len(self.values), -1)
        place[self.stray_rows] = range(len(self.strays))
        place = place[rows]
        return replace(
            self,
            values=self.values[rows],
            stray_rows=np.flatnonzero(place >= 0),
            strays=self.strays[place[place >= 0]],
            labels=lambda: self.labels()[rows],
        )


def _spread(distinct: Iterable[Cell], codes: NDArray[Any]) -> NDArray[np.object_]:
    """Return the cell that each code stands for."""
    cells: NDArray[np.object_] = np.array(list(distinct), object)[codes]
    return cells


class Column:
    """One column, to be used as numbers or as class labels.

    `kind` is "number" even if a few cells are not numbers. Such a column must not be
    left out like text: it is `numbers` that refuses it, naming the cell.
    """

    def __init__(self, name: str, cells: Cells, where: Callable[[int], str]) -> None:
        self.name, self.cells, self._where = name, cells, where
        self.order = cells.order
        self.values = cells.values  # NaN wherever there is no number
        if sentinels := cells.notation.sentinels():
            self.values = np.where(np.isin(self.values, sentinels), np.nan, self.values)

    @cached_property
    def kind(self) -> Kind:
        if not self.cells.strays.size and np.isnan(self.values).all():
            return "empty"
        return "text" if self.cells.categorical or self._mostly_words() else "number"

    def _mostly_words(self) -> bool:
        if not self.cells.strays.size:
            return False
        numbers = self.values[~np.isnan(self.values)]
        counts = Counter(self.cells.strays.tolist())
        # <25 is a measurement beside numbers, and otherwise the name of a band.
        words = [
            count
            for cell, count in counts.items()
            if not resembles_number(cell)
            or (not numbers.size and _BAND.fullmatch(cell))
        ]
        if 2 * sum(words) <= numbers.size + len(self.cells.strays):
            return False
        # Distinct values count too, so that a frequent "n.d." does not make it text.
        return 2 * len(words) > len(np.unique(numbers)) + len(counts)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which rows have no value. A stray word is an error, not a missing value."""
        if self.kind == "text":
            return np.asarray(self._texts == "")
        missing = np.isnan(self.values)
        missing[self.cells.stray_rows] = False
        return missing

    def numbers(self) -> NDArray[np.float64]:
        """Return the values, NaN where missing. Any other cell is an error."""
        if self.cells.strays.size:
            row, cell = int(self.cells.stray_rows[0]), self.cells.strays[0]
            raise self._error(row, self._diagnose(cell))
        infinite = np.isinf(self.values)
        if infinite.any():
            raise self._error(
                int(infinite.argmax()), "the value is infinite. Correct it."
            )
        return self.values

    def labels(self) -> NDArray[np.object_]:
        """Return the cells as text, "" where missing. Two spellings are an error."""
        labels = self._texts
        seen: dict[str, str] = {}
        for label, _ in Counter(labels.tolist()).most_common():
            if is_failure(label):
                raise self._error(
                    int((labels == label).argmax()), self._diagnose(label)
                )
            key = unicodedata.normalize("NFKC", label).casefold()
            usual = seen.setdefault(key.rstrip(".") or key, label)
            if usual != label:
                raise self._error(
                    int((labels == label).argmax()),
                    f"{label!r} is almost the label {usual!r}. Spell them alike if "
                    "they are one class, or rename one if they are two.",
                )
        return labels

    def texts(self) -> NDArray[np.object_]:
        """Return what `labels` does, without judging the spellings."""
        return self._texts

    @cached_property
    def _texts(self) -> NDArray[np.object_]:
        cells = self.cells
        if cells.categorical or cells.strays.size or (abs(self.values) >= EXACT).any():
            return cells.labels()
        return Cells.of_numbers(self.values, cells.notation).labels()

    def _diagnose(self, cell: str) -> str:
        if cell == UNSAVED:
            return (
                "a formula has no saved value. Open the workbook in a spreadsheet, "
                "which computes it, and save it again."
            )
        if is_failure(cell.strip()):
            return (
                f"{cell!r} is a formula's error. Correct the formula, or if it stands "
                f"for a missing value, pass --missing {as_text(cell)!r}."
            )
        return f"{cell!r} {self._not_a_number(cell)}"

    def _not_a_number(self, cell: str) -> str:
        if len(marks(cell)) == 2:
            return (
                "may hold a decimal mark or a thousands mark. "
                "Pass --decimal '.' or --decimal ','."
            )
        if marks(cell):
            mark = self.cells.notation.decimal
            return (
                f"does not have the file's decimal mark, {mark!r}. "
                f"Correct it, or pass --decimal {marks(cell)[0]!r}."
            )
        if resembles_number(cell):
            return "is not a plain number. Write it without units or other signs."
        if self.kind == "text":
            return "is text, as is most of the column, but numbers are needed."
        return (
            "is not a number. Correct it, or if it stands for a missing value, "
            f"pass --missing {as_text(cell)!r}."
        )

    def _error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self._where(row)}, column {self.name}: {problem}")
