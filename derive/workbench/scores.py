"""How well predictions match their targets: R², accuracy, log loss and AUC."""

from collections.abc import Mapping

import numpy as np

from derive.workbench.classes import Array, Classes

TITLES = {"accuracy": "accuracy", "log_loss": "log loss", "auc": "AUC", "r2": "R²"}
LEAST = np.finfo(
    float
).eps  # probability, as in scikit-learn, so that log loss is finite


@np.errstate(all="ignore")
def scores(
    y: Array | None,
    yhat: Array,
    classes: Classes | None,
    weights: Array | None,
    *,
    probability: bool = False,
) -> dict[str, float]:
    """Return the scores that apply, weighted as the loss is."""
    if y is None:
        return {}
    predicted = classes.predicted(yhat) if classes else None
    if classes and predicted is not None:
        observed = classes.observed(np.asarray(y))
        found: dict[str, float] = {
            "accuracy": np.average(predicted == observed, weights=weights)
        }
        if probability:
            chances = _chances(yhat, len(classes.labels))[range(len(y)), observed]
            found["log_loss"] = np.average(
                -np.log(chances.clip(LEAST)), weights=weights
            )
        if len(classes.labels) == 2:
            score = _chances(yhat, 2)[:, 1]
            false, true = roc_curve(observed == 1, score, weights)
            found["auc"] = np.diff(false) @ (true[1:] + true[:-1]) / 2
    else:
        found = {"r2": _r2(y, yhat, weights)} if y.shape == yhat.shape else {}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def _chances(yhat: Array, classes: int) -> Array:
    """Return a column for each class. Ordered classes come as cumulative chances."""
    if yhat.ndim == 1:
        return np.column_stack([1 - yhat, yhat])
    return yhat if yhat.shape[1] == classes else np.diff(yhat, prepend=0, append=1)


def _r2(y: Array, yhat: Array, weights: Array | None) -> float:
    spread = y - np.average(y, axis=0, weights=weights)
    scale = np.abs(spread).max()  # so that squares neither overflow nor underflow
    left, total = (
        np.average((each / scale) ** 2, axis=0, weights=weights).sum()
        for each in (y - yhat, spread)
    )
    return float(1 - left / total) if np.ptp(y, axis=0).any() else np.nan


def roc_curve(
    positive: Array, score: Array, weights: Array | None
) -> tuple[Array, Array]:
    """Return the rates of false and of true positives, at each cut between scores."""
    order = np.argsort(-score)
    cuts = np.append(np.diff(score[order]) != 0, True)
    false, true = (
        np.cumsum((side if weights is None else side * weights)[order])[cuts]
        for side in (~positive, positive)
    )
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def describe_scores(loss: float, found: Mapping[str, float]) -> str:
    # The loss of most classifiers is the log loss.
    same = np.isclose(found.get("log_loss", np.nan), loss, rtol=1e-9)
    shown = {name: v for name, v in found.items() if not (same and name == "log_loss")}
    figures = [f"{TITLES[name]} {value:.6g}" for name, value in shown.items()]
    return ", ".join([f"{'log ' * bool(same)}loss {loss:.10g}", *figures])
