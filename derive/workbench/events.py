"""Levels with no events, which leave a fit of counts or of classes no minimum."""

import numpy as np

from derive.runtime import runtime
from derive.workbench.dataset import Dataset
from derive.workbench.features import labels_of
from derive.workbench.wording import listed


def idle_references(dataset: Dataset) -> str:
    """Say which references have no events, since no parameter bears their names."""
    y = dataset.arrays.get("y")
    if y is None or y.ndim != 1 or isinstance(y, runtime.Encoded) or not np.ptp(y):
        return ""
    found = []
    for column in dataset.roles.categorical:
        reference = dataset.fitted.categories[column.name][0]
        own = y[dataset.selection.of(labels_of(column)) == reference]
        if not own.any() or ("y" in dataset.classes and not np.ptp(own)):
            found.append(f"{column.name}={reference}")
    if not found:
        return ""
    return (
        f". Every row of the reference {listed(found)} has the same y; choose another "
        "with --reference to get the other estimates"
    )
