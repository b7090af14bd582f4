"""Whether a column of a file is a quantity, a category, or no feature at all."""

import re
import unicodedata

import numpy as np

from derive.errors import InputError
from derive.runtime import runtime
from derive.workbench.classes import Array, Label, distinct
from derive.workbench.tables import Column
from derive.workbench.wording import listed

EXACT = 2**53  # Whole numbers up to here stay apart in float64.
FEWEST_NUMBERED = 8  # rows; fewer may well run 1, 2, 3 by design

# What R, pandas, databases and people call the column that tells the rows apart.
_IDENTIFIER = re.compile(
    r"(?i:|#|unnamed:? ?\d*|row.?(names?|no|num|number|id)?|index|idx|obs|no\.?|번호"
    r"|(.*[\W_])?id)|.*[a-z]I[dD]"
)
# A column that runs 1, 2, 3, ... under one of these names is a trend, or the input.
_QUANTITY = re.compile(
    r"(?i)[a-z]\d*|(.*[\W_])?(time|sec(ond)?|min(ute)?|hour|day|week|month|quarter|year"
    r"|period|trend|step|epoch|cycle|trial|age|dose)s?([\W_].*)?"
)
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d|\d\d?([-/.])\d\d?\2\d\d")


def labels_of(column: Column) -> Array:
    """Return a column that stands for groups: as numbers if it holds only those."""
    words = np.isnan(column.values) & ~column.missing
    if column.order or words.any() or (np.abs(column.values) >= EXACT).any():
        return column.labels()
    return column.numbers()


def is_identifier(column: Column) -> bool:
    """Tell a column such as `id` or `rownames`, whose whole numbers all differ."""
    if not _IDENTIFIER.fullmatch(column.name.strip()):
        return False
    values = column.values
    return not (values % 1).any() and len(np.unique(values)) == len(values)


def why_no_feature(column: Column, *, needed: bool) -> str | None:
    """Return why a vector should not take a column unasked, if there is a reason.

    Args:
        needed: The model has no other numbers, so 1, 2, 3, ... is its input.
    """
    if column.kind == "empty":
        return "empty"
    if column.kind == "number":
        counts = not needed and _counts_rows(column)
        return "it only numbers the rows" if counts or is_identifier(column) else None
    present = ~column.missing
    if 2 * present.sum() < len(present):
        return "text, mostly missing"
    texts = set(column.texts()[present].tolist())
    if all(map(_DATE.match, texts)):
        return "dates"
    labels = len(texts)
    if labels == 1:
        return "the same text in every row"
    if labels > 2 and 2 * labels > present.sum():
        return "it only names the rows"
    if labels > runtime.MOST_CATEGORIES:
        return f"over {runtime.MOST_CATEGORIES:,} labels: index a parameter, as in a[g]"
    return None


def _counts_rows(column: Column) -> bool:
    values = column.values
    if len(values) < FEWEST_NUMBERED or values[0] not in (0, 1):
        return False
    in_turn = (np.diff(values) == 1).all()
    return bool(in_turn) and not _QUANTITY.fullmatch(column.name.strip())


def categories_of(column: Column, cells: Array, reference: str | None) -> list[Label]:
    """Return the labels of a categorical feature in order, but the reference first."""
    labels = distinct(cells)
    if (present := set(labels)) <= set(column.order):
        labels = [label for label in column.order if label in present]
    if reference is None:
        return labels
    for label in labels:
        if _is_spelled(label, reference):
            return [label, *(other for other in labels if other != label)]
    raise InputError(
        f"{column.name} has no label {reference!r} to be the reference; it has "
        f"{listed(labels)}."
    )


def _is_spelled(label: Label, text: str) -> bool:
    if isinstance(label, str):
        return len({unicodedata.normalize("NFC", each) for each in (label, text)}) == 1
    try:
        return label == float(text)
    except ValueError:
        return False
