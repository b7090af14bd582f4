"""A table that has been read: named columns, each of which knows its lines."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables.cells import Notation, as_text, marks, resembles_number
from derive.workbench.wording import listed

Kind = Literal["number", "text", "empty"]


class Column:
    """One column, to be used as numbers or as class labels.

    `kind` is "number" even if a few cells are not numbers. Such a column must not be
    left out like text: it is `numbers` that refuses it, naming the cell.
    """

    def __init__(
        self,
        name: str,
        cells: NDArray[Any],
        notation: Notation,
        where: Callable[[int], str],
    ) -> None:
        self.name = name
        self._cells, self._notation, self._where = cells, notation, where
        self.kind: Kind = "number"
        self.values: NDArray[np.float64] = cells  # NaN wherever there is no number
        self._stray: int | None = None
        if cells.dtype == object:
            self._interpret()
        if sentinels := notation.sentinels():
            self.values = np.where(np.isin(self.values, sentinels), np.nan, self.values)
        if self._stray is None and np.isnan(self.values).all():
            self.kind = "empty"

    def _interpret(self) -> None:
        cells = self._cells.tolist()
        counts = Counter(cells)
        value = {cell: self._notation.number(cell) for cell in counts}
        self.values = np.array([value[cell] for cell in cells], dtype=np.float64)
        strays = [cell for cell, number in value.items() if number is None]
        if not strays:
            return
        self._stray = cells.index(strays[0])
        words = {cell for cell in strays if not resembles_number(cell)}
        numbers = [
            cell
            for cell, number in value.items()
            if cell not in words and (number is None or not math.isnan(number))
        ]
        # Distinct values count too, so that a frequent "n.d." does not make it text.
        if len(numbers) < len(words) and (
            sum(counts[cell] for cell in numbers) < sum(counts[cell] for cell in words)
        ):
            self.kind = "text"

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which rows have no value. A stray word is an error, not a missing value."""
        if self.kind == "text":
            return np.asarray(self._texts() == "")
        missing = np.isnan(self.values)
        if self._stray is not None:
            number = self._notation.number
            missing[missing] = [number(c) is not None for c in self._cells[missing]]
        return missing

    def numbers(self) -> NDArray[np.float64]:
        """Return the values, NaN where missing. Any other cell is an error."""
        if self._stray is not None:
            cell = self._cells[self._stray]
            raise self._error(self._stray, f"{cell!r} {self._diagnose(cell)}")
        infinite = np.isinf(self.values)
        if infinite.any():
            raise self._error(
                int(infinite.argmax()), "the value is infinite. Correct it."
            )
        return self.values

    def labels(self) -> NDArray[np.object_]:
        """Return the cells as text, "" where missing. Two spellings are an error."""
        labels = self._texts()
        seen: dict[str, str] = {}
        for label, _ in Counter(labels.tolist()).most_common():
            key = unicodedata.normalize("NFKC", label).casefold()
            usual = seen.setdefault(key.rstrip(".") or key, label)
            if usual != label:
                raise self._error(
                    int((labels == label).argmax()),
                    f"{label!r} is almost the label {usual!r}. Spell them alike if "
                    "they are one class, or rename one if they are two.",
                )
        return labels

    def _texts(self) -> NDArray[np.object_]:
        cells = (self.values if self._stray is None else self._cells).tolist()
        label = {cell: self._notation.label(cell) for cell in set(cells)}
        return np.array([label[cell] for cell in cells], dtype=object)

    def _diagnose(self, cell: str) -> str:
        if len(marks(cell)) == 2:
            return (
                "may hold a decimal mark or a thousands mark. "
                "Pass --decimal '.' or --decimal ','."
            )
        if marks(cell):
            return (
                f"does not have the file's decimal mark, {self._notation.decimal!r}. "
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


@dataclass(frozen=True)
class Table:
    """The columns of a file. Without a header they are named 0, 1, 2, ..."""

    columns: Sequence[Column]
    rows: int
    has_header: bool
    notes: Sequence[str]  # what was skipped or assumed; show these to the user
    where: Callable[[int], str] = field(repr=False)  # a row's "data.csv, line 12"

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def contents(self) -> str:
        """What was read and what was not, for one who looks for a column in vain."""
        columns = (
            c.name if c.kind == "number" else f"{c.name} ({c.kind})"
            for c in self.columns
        )
        return " ".join([f"The columns: {listed(columns)}.", *self.notes])

    @cached_property
    def _indexes(self) -> list[tuple[Callable[[str], str], dict[str, list[Column]]]]:
        """The columns by name. The closest spelling is first, so t and T can be two."""
        indexes: list[tuple[Callable[[str], str], dict[str, list[Column]]]] = []
        for key in (as_text, _normal, _loose):
            indexes.append((key, {}))
            for column in self.columns:
                indexes[-1][1].setdefault(key(column.name), []).append(column)
        return indexes

    def find(self, name: str) -> Column | None:
        """Return the column of this name, up to case, spaces and Unicode form."""
        for key, index in self._indexes:
            found = index.get(key(name), [])
            if len(found) > 1:
                names = " and ".join(repr(column.name) for column in found)
                raise InputError(f"{name!r} matches the columns {names}. Rename one.")
            if found:
                return found[0]
        return None

    def __getitem__(self, name: str) -> Column:
        column = self.find(name)
        if column is None:
            raise InputError(f"There is no column {name!r}. {self.contents}")
        return column


def _normal(name: str) -> str:
    # numpy.savetxt puts "# " before the first name.
    return unicodedata.normalize("NFKC", as_text(name)).removeprefix("# ")


def _loose(name: str) -> str:
    # A formula cannot hold a space, so body_mass must find "Body mass".
    return _normal(name).casefold().replace(" ", "").replace("_", "")
