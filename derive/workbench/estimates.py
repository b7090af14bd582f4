"""A fit's figures in the terms of the file: estimates and scores."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive.workbench.classes import Array, Classes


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
