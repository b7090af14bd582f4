"""The records that pass between the stages of reading a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError
from derive.workbench.tables.cells import Cell, as_text
from derive.workbench.tables.column import Cells


@dataclass(frozen=True)
class ReadOptions:
    """One field for each flag that settles an ambiguity. None means: find out."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None  # lines above the table
    footer: int | None = None  # rows at its end that are not data
    sheet: str | None = None
    missing: Sequence[str] = ()  # further spellings of a missing value
    stream: bool | None = None  # Parquet from disk in each pass; else, if it is large

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        for flag, count in (("--skip", self.skip), ("--footer", self.footer)):
            if count is not None and count < 0:
                raise InputError(f"{flag} is a count, 0 or more, not {count}.")


class Row(NamedTuple):
    """The cells of one record, and the line of the file on which it starts."""

    line: int
    cells: Sequence[Cell]

    @property
    def texts(self) -> list[str]:
        return [as_text(cell) for cell in self.cells]

    @property
    def is_blank(self) -> bool:
        return all(isinstance(cell, str) and not cell.strip() for cell in self.cells)

    @property
    def is_comment(self) -> bool:
        return str(self.cells[0])[:2] in ("# ", "#")

    @property
    def excerpt(self) -> str:
        """The start of the row, quoted for a message."""
        text = ", ".join(filter(None, self.texts))
        return repr(text if len(text) <= 50 else text[:47] + "...")


@dataclass(frozen=True)
class Grid:
    """A file's body, cut into columns."""

    names: Sequence[str] | None
    columns: Sequence[Cells]
    lines: Sequence[int] | NDArray[np.intp]  # of each row, in the file
    notes: Sequence[str]
    unit: str  # what messages call a line
    index: Sequence[str] = ()  # the columns that the file itself says only name rows


@dataclass(frozen=True)
class Part:
    """A Parquet file, or some of its row groups.

    Attributes:
        keys: The columns that the folders above it give, as in `year=2024/`.
        first: The number of the file's rows that come before these.
        rows, columns: The only ones to read.
    """

    path: Path
    keys: Mapping[str, str] = field(default_factory=dict)
    groups: Sequence[int] | None = None
    first: int = 0
    rows: Sequence[int] | None = None
    columns: Sequence[str] | None = None

    def __fspath__(self) -> str:
        return str(self.path)
