"""The names of a parameter's entries, such as `w[gpa]` and `Vm[treated]`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ..model import Model
from ..parameters import Naming, feature_names
from .labels import listed


def axis_labels(model: Model[Any], naming: Naming) -> dict[str | int, tuple[Any, ...]]:
    """Return the labels of each axis on which all the data along it agrees."""
    found: dict[str | int, list[tuple[Any, ...]]] = defaultdict(list)
    for column in model.data:
        labels: Sequence[Any] = naming.labels.get(column.name, ())
        if column.ordinal:
            labels = [f"{low}|{high}" for low, high in pairwise(labels)]
        if column.name in naming.codings:
            labels = feature_names(naming.codings[column.name])
        if len(column.shape) == 1 and labels:
            found[column.shape[0]].append(tuple(labels))
    # Two axes of size 3 need not be the same axis.
    uses = Counter(axis for each in model.parameters for axis in each.shape)
    return {
        axis: first
        for axis, (first, *others) in found.items()
        if all(other == first for other in others)
        and (isinstance(axis, str) or uses[axis] < 2)
    }


def find_entry(name: str, axes: Sequence[Sequence[Any]], what: str) -> tuple[int, ...]:
    """Return the index that a name such as `W[setosa, width]` stands for.

    `W[setosa]` stands for a whole row.
    """
    parameter, _, inside = name.removesuffix("]").partition("[")
    if not axes:
        raise ValueError(f"{what} names {name}, but {parameter} is a single number")
    places = [{str(label): i for i, label in enumerate(axis)} for axis in axes]
    # A label may itself hold a comma, so try each.
    commas = [i for i, character in enumerate(inside) if character == ","]
    splits = [[inside[:i], inside[i + 1 :]] for i in commas if axes[1:]]
    for parts in [*splits, [inside]]:
        pairs = zip(places, parts, strict=False)
        index = [place.get(part, place.get(part.strip(), -1)) for place, part in pairs]
        if min(index) >= 0:
            return tuple(index)
    along = " by ".join(f"({listed(axis)})" for axis in axes)
    raise ValueError(
        f"{what} names {name}, which is no entry of {parameter}; its labels are {along}"
    )
