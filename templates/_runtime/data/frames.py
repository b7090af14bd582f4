"""Data frames: columns matched by name, rows by index, and categorical features.

Nothing here imports pandas. A frame is whatever has headings and a column for each.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..model import Array
from ..parameters import Coding
from .columns import as_numbers
from .features import Features, expanded
from .labels import Encoded, Factor, factorize, is_categorical, is_pandas_text, listed


def headings_of(given: Any) -> list[Any] | None:
    """Return the names of a frame's columns, or None for anything else."""
    for attribute in ("column_names", "columns"):  # Arrow's `columns` are the data
        if hasattr(type(given), attribute):
            return list(getattr(given, attribute))
    return None


def index_of(given: Any) -> Any:
    """Return a pandas object's index, or None."""
    return given.index if hasattr(type(given), "iloc") else None


def has_own_index(given: Any) -> bool:
    """Tell a pandas object whose index says more than 0, 1, 2, ..."""
    index = index_of(given)
    return index is not None and index.tolist() != list(range(len(index)))


def check_aligned(data: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose rows would be paired otherwise by their indexes."""
    indexed = [
        (n, i) for n, given in data.items() if (i := index_of(given)) is not None
    ]
    for name, index in indexed[1:]:
        first, usual = indexed[0]
        if len(index) == len(usual) and not index.equals(usual):
            raise ValueError(
                f"{name} and {first} have different indexes, so their rows may not "
                f"belong together; match them with {name}.loc[{first}.index], or pass "
                f"{name}.to_numpy() to pair the rows by position"
            )


def features_of(
    given: Any, name: str, fitted: Coding | None, *, predicting: bool = False
) -> tuple[Any, Coding | None]:
    """Return a frame as features, coded as in a fit if there was one, and the coding.

    A series is one row if it is indexed by headings, or else one column if it holds
    categories. All else is left as it is. Only a prediction ignores further columns.
    """
    if isinstance(given, Encoded | Features):
        return given, given.meaning
    if fitted and _is_row(given, fitted):
        given = given.to_frame().T.infer_objects()
    elif _is_series(given) and (
        any(fitted.values()) if fitted else _holds_categories(given)
    ):
        given = given.to_frame(next(iter(fitted or [given.name or name])))
    headings = headings_of(given)
    if not headings:
        return given, None
    if len(set(headings)) < len(headings):
        twice = next(each for each in headings if headings.count(each) > 1)
        raise ValueError(f"{name} has two columns named {twice!r}; rename one")
    if lacking := [each for each in fitted or () if each not in headings]:
        raise ValueError(
            f"{name} lacks the fitted columns {listed(lacking)}; it has "
            f"{listed(headings)}. Rename them, or pass an array in the fit's order"
        )
    if fitted and not predicting and len(headings) > len(fitted):
        raise ValueError(
            f"{name} has columns that the parameters do not: "
            f"{listed([each for each in headings if each not in fitted])}; drop them"
        )
    numeric = all(
        getattr(t, "kind", "O") in "fiub" for t in getattr(given, "dtypes", "O")
    )
    if numeric and (
        not fitted or list(fitted.items()) == [(h, None) for h in headings]
    ):
        return given, dict.fromkeys(headings)  # in one piece, and often with no copy
    columns = {h: _column(given, name, h, fitted) for h in fitted or headings}
    for heading, levels in ({} if fitted else _coding(columns)).items():
        if levels and len(levels) == len(given) > 2:
            raise ValueError(
                f"{name}'s column {heading!r} only names the rows, so it is no "
                "feature; drop it, or make it the index"
            )
    features = expanded(columns, name, fitted or _coding(columns))
    return features, features.meaning


def _is_series(given: Any) -> bool:
    return index_of(given) is not None and given.ndim == 1


def _is_row(given: Any, fitted: Coding) -> bool:
    """Tell a series that is indexed by a fit's headings, or can only be a row."""
    if not _is_series(given) or not has_own_index(given):
        return False
    return len(fitted) > 1 or given.index.tolist() == list(fitted)


def coding_of(frame: Any, name: str) -> Coding:
    """Return how a frame would become features, without making them."""
    columns = {h: _column(frame, name, h, None) for h in headings_of(frame) or ()}
    return _coding(columns)


def _coding(columns: Mapping[Any, Array | Factor]) -> Coding:
    return {h: c[0] if isinstance(c, tuple) else None for h, c in columns.items()}


def _column(
    frame: Any, name: str, heading: Any, fitted: Coding | None
) -> Array | Factor:
    """Return a column's numbers, or its categories."""
    given, name = frame[heading], f"{name}'s column {heading!r}"
    categorical = bool(fitted[heading]) if fitted else _holds_categories(given)
    if categorical:
        return factorize(given, name, keep_order=True)
    return as_numbers(given, name)


def _holds_categories(given: Any) -> bool:
    """Tell categories and words from numbers, even those held as text with a stray."""
    if is_categorical(given):
        return True
    values = np.asarray(given.unique() if is_pandas_text(given) else given)
    if values.dtype.kind not in "OUT":
        return False
    cells = set(values.tolist())
    texts = [cell for cell in cells if isinstance(cell, str)]
    words = [text for text in texts if not _is_number(text)]
    numbers = any(isinstance(c, int | float) and c == c for c in cells)
    return 2 * len(words) > len(texts) and not numbers


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
