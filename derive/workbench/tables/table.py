"""A table that has been read: named columns, each of which knows its lines."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derive.errors import InputError
from derive.workbench.tables.cells import as_text
from derive.workbench.tables.column import Column
from derive.workbench.wording import listed


@dataclass(frozen=True)
class Table:
    """The columns of a file. Without a header they are named 0, 1, 2, ..."""

    columns: Sequence[Column]
    rows: int
    has_header: bool
    notes: Sequence[str]  # what was skipped or assumed; show these to the user
    where: Callable[[int], str] = field(repr=False)  # a row's "data.csv, line 12"
    name: str = ""  # of the file or files, for a report
    index: Sequence[Column] = ()  # These name the rows, so only `find` gives them.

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
            for column in (*self.columns, *self.index):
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
