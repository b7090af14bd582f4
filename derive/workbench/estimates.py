"""A fit's figures in the terms of the file: estimates by column, and scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Array, Classes

if TYPE_CHECKING:
    from derive.language import Problem

MOST_ENTRIES = 1_000_000  # Each is named, printed and saved as text.


def axis_labels(
    problem: Problem, along: Mapping[str, Sequence[object]]
) -> dict[str | int, list[str]]:
    """Label each axis of the data, from the columns or classes `along` each vector."""
    vectors = [v for v in problem.data if len(v.symbol.axes) == 1 and v.name in along]
    in_data = Counter(v.symbol.axes[0] for v in vectors)
    in_parameters = Counter(a for p in problem.parameters for a in p.symbol.axes)
    labels: dict[str | int, list[str]] = {}
    for variable in vectors:
        axis, names = variable.symbol.axes[0], along[variable.name]
        # Two axes of size 3 need not be the same axis.
        sure = in_data[axis] == 1 and (isinstance(axis, str) or in_parameters[axis] < 2)
        labels[axis] = list(map(str, names if sure else range(len(names))))
    return labels


def entry_names(
    problem: Problem,
    labels: Mapping[str | int, Sequence[str]],
    constants: Mapping[str, float],
) -> dict[str, str]:
    """Name each entry of the parameters, in order: {"w[2]": "w[age]", "b": "b"}."""
    sizes = {c.name: constants.get(c.identifier, c.value) for c in problem.constants}

    def size(axis: str | int) -> int:
        found = axis if isinstance(axis, int) else sizes.get(axis, 1)
        return int(min(MOST_ENTRIES + 1, found))

    names: dict[str, str] = {}
    for parameter in problem.parameters:
        axes = [labels.get(axis) or range(size(axis)) for axis in parameter.symbol.axes]
        if len(names) + prod(map(len, axes)) > MOST_ENTRIES:
            raise InputError(
                f"With {parameter.name}, the model has over {MOST_ENTRIES:,} "
                "parameters. Make it smaller, or call the trainer's fit from Python."
            )
        for entry in product(*map(enumerate, axes)):
            index, label = (", ".join(str(e[i]) for e in entry) for i in (0, 1))
            name = parameter.name
            names[f"{name}[{index}]" if entry else name] = (
                f"{name}[{label}]" if entry else name
            )
    return names


def flat(params: Any) -> Array:
    """Return the entries of a trainer's `Params`, in order."""
    return np.concatenate([np.ravel(params[name]) for name in params])


@np.errstate(all="ignore")
def scores(
    y: Array | None, yhat: Array, classes: Classes | None, weights: Array | None
) -> dict[str, float]:
    """Return the accuracy or R², weighted as the loss is, if either applies."""
    if y is None:
        return {}
    predicted = classes.predicted(yhat) if classes else None
    if classes and predicted is not None:
        right = predicted == classes.observed(y)
        return {"accuracy": float(np.average(right, weights=weights))}
    if y.shape != yhat.shape:
        return {}
    spread = y - np.average(y, axis=0, weights=weights)
    scale = np.abs(spread).max()  # so that squares neither overflow nor underflow
    left, total = (
        np.average((each / scale) ** 2, axis=0, weights=weights).sum()
        for each in (y - yhat, spread)
    )
    r2 = float(1 - left / total)
    return {"r2": r2} if np.isfinite(r2) and np.ptp(y, axis=0).any() else {}
