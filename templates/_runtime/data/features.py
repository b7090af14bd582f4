"""Quantities and categories side by side, as the features of a vector such as x.

This is treatment coding: each category but the first is a feature that is 0 or 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model import Array
from ..parameters import Coding, feature_names
from .columns import check_finite
from .labels import Encoded, Factor, placed

# Each category is a dense column of every block, where `a[g]` would need none.
MOST_CATEGORIES = 1000
WRITTEN_OUT = 1 << 22  # numbers; more features are made anew for each block of rows


@dataclass(frozen=True, eq=False)
class Features:
    """A ``(rows, features)`` matrix that holds one code for a row's category.

    Attributes:
        columns: The numbers, or the codes, of each column of `meaning`.
    """

    columns: list[Array]
    meaning: Coding
    shape: tuple[int, int]

    ndim, dtype = 2, np.dtype(np.float64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Encoded:
        """Write out some rows."""
        columns = [column[rows] for column in self.columns]
        matrix, at = np.empty((self.shape[1], len(columns[0]))), 0
        for column, levels in zip(columns, self.meaning.values(), strict=True):
            part = column == np.arange(1, len(levels))[:, None] if levels else [column]
            matrix[at : at + len(part)] = part
            at += len(part)
        return Encoded(matrix.T, self.meaning)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype)


def expanded(columns: Mapping[Any, Array | Factor], name: str, coding: Coding) -> Any:
    """Return columns as a matrix that knows its coding: `Encoded`, or `Features`."""
    coded = []
    for heading, levels in coding.items():
        column, spoken = columns[heading], f"{name}'s column {heading!r}"
        if not isinstance(column, tuple):
            check_finite(column, spoken)
        elif len(levels or ()) > MOST_CATEGORIES:
            raise ValueError(
                f"{spoken} has {len(levels or ()):,} categories, and a feature may "
                f"have {MOST_CATEGORIES:,}; leave it out of {name}, and give each "
                "label a parameter in the formula, as in w @ x + a[group]"
            )
        else:
            column = placed(column, tuple(levels or ()), spoken)
        coded.append(column)
    rows, width = len(coded[0]), len(feature_names(coding))
    features = Features(coded, coding, (rows, width))
    wide = width > len(coded) and rows * width > WRITTEN_OUT
    return features if wide else features[:]
