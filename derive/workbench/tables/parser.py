"""The calls of pyarrow's CSV parser, which cuts every delimited file into cells.

Each takes text in which a record is one line, as `pieces` gives it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from derive.errors import InputError
from derive.workbench.tables.cells import MISSING, NO_NUMBER
from derive.workbench.tables.layout import Layout

MOST_COLUMNS = 200_000  # pyarrow takes about 10 kB for each
_MOST = 2**31 - 1  # pyarrow counts bytes and labels in 32 bits


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """Return the cells of some lines, none of them empty, whatever their widths."""
    if not lines:
        return []
    _, widths = _parse("\n".join(lines), delimiter, 1, csv.ConvertOptions())
    if (widest := max(widths.values(), default=1)) > MOST_COLUMNS:
        raise InputError(
            f"a line has {widest:,} fields, and {MOST_COLUMNS:,} are read at most. "
            "Put each row of data on a line of its own."
        )
    places = defaultdict(list)
    for place in range(len(lines)):
        places[widths.get(place, 1)].append(place)
    cells: dict[int, tuple[str, ...]] = {}
    for width, alike in places.items():
        types = {str(i): pa.string() for i in range(width)}
        text = "".join(lines[place] + "\n" for place in alike)
        table, _ = _parse(
            text, delimiter, width, csv.ConvertOptions(column_types=types)
        )
        rows = zip(*table.to_pydict().values(), strict=True)
        cells.update(zip(alike, rows, strict=True))
    return [[cell.lstrip(" ") for cell in cells[place]] for place in range(len(lines))]


def columns(text: str, delimiter: str, layout: Layout) -> tuple[list[Any], list[int]]:
    """Return the columns of the records of the usual width, and the others' places.

    A numeric column that holds only plain numbers and missing values comes as floats.
    Any other comes as a dictionary of its texts.
    """
    notation, words = layout.notation, set(range(layout.width)) - layout.numeric
    conversion = csv.ConvertOptions(
        column_types={str(i): pa.dictionary(pa.int32(), pa.string()) for i in words},
        null_values=list(MISSING | NO_NUMBER | notation.missing),
        decimal_point=notation.decimal,
        auto_dict_encode=True,
        auto_dict_max_cardinality=_MOST,
    )
    # Below a row of fractions, pyarrow can infer no integers, dates or booleans.
    fractions = delimiter.join([f'"0{notation.decimal}5"'] * layout.width)
    table, others = _parse(f"{fractions}\n{text}", delimiter, layout.width, conversion)
    return [each.chunk(0)[1:] for each in table.columns], [i - 1 for i in others]


def _parse(
    text: str, delimiter: str, width: int, conversion: Any
) -> tuple[Any, dict[int, int]]:
    """Return the records of one width, and by its place, the width of each other."""
    others = {}

    def set_aside(row: Any) -> str:
        others[row.number - 1] = row.actual_columns
        return "skip"

    content = text.encode()
    reading = csv.ReadOptions(
        column_names=[str(i) for i in range(width)],
        use_threads=False,  # With threads, a row does not know its number.
        block_size=min(len(content) + 1, _MOST),
    )
    parsing = csv.ParseOptions(delimiter=delimiter, invalid_row_handler=set_aside)
    return csv.read_csv(pa.BufferReader(content), reading, parsing, conversion), others


def to_numpy(array: Any, dtype: type[np.generic], null: float) -> NDArray[Any]:
    """Read an Arrow array through its buffers, since its own method imports pandas."""
    if not len(array):
        return np.empty(0, dtype)
    valid, data = array.buffers()
    within = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, dtype, within.stop)[within]
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
    return np.where(bits[within], values, null)
