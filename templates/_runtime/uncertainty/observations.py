"""The options that describe the rows: `sigma`, `cluster` and `drop_missing`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.blocks import is_sparse
from ..data.columns import as_array, as_numbers
from ..data.frames import check_aligned
from ..data.labels import factorize
from ..model import Array, Model
from ..options import Settings

BY_ROW = ("sample_weight", "sigma", "cluster")


def observed(
    model: Model[Any], data: Sequence[Any], settings: Settings
) -> Sequence[Any]:
    """Return the data to read, and complete the settings for its rows.

    `sigma` becomes an array, with `sample_weight` its precisions, and `cluster` codes.
    """
    if settings.sigma is not None or settings.cluster is not None:
        named = dict(zip((column.spoken for column in model.data), data, strict=True))
        check_aligned({"sigma": settings.sigma, "cluster": settings.cluster} | named)
    if settings.drop_missing:
        data = _complete_rows(data, settings)
    if settings.sigma is not None:
        if model.residuals is None or model.likelihood:
            raise ValueError(
                "sigma needs a squared error, such as mse; for another loss, divide "
                "the residual by the error bar in the formula"
            )
        if settings.sample_weight is not None:
            raise ValueError("sigma sets the rows' weights; give no others with it")
        settings.sigma = _error_bars(settings.sigma, _length(data[-1]))
        settings.sample_weight = settings.sigma**-2.0
    if settings.cluster is not None:
        labels = _by_row(as_array(settings.cluster, "cluster"), "cluster", data[-1])
        settings.cluster = factorize(labels, "cluster")[1]
    if model.family == "binomial":
        _check_trials(model, data)
    return data


def _length(given: Any) -> int:
    shape = given.shape if hasattr(given, "shape") else np.shape(given)
    return int(shape[0]) if shape else 1


def _by_row(values: Array, name: str, beside: Any) -> Array:
    rows = beside if isinstance(beside, int) else _length(beside)
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} has shape {values.shape}; give one for each of the {rows} rows"
        )
    return values.reshape(-1)


def _error_bars(given: Any, rows: int) -> Array:
    sigma = as_numbers(given, "sigma").astype(np.float64)
    sigma = _by_row(sigma if sigma.ndim else np.full(rows, sigma), "sigma", rows)
    if not (fine := (sigma > 1e-150) & (sigma < 1e150)).all():
        row = fine.argmin()
        raise ValueError(
            f"sigma is {sigma[row]:g} in row {row}; an error bar is a number above 0, "
            "from 1e-150 to 1e150"
        )
    return sigma


def _check_trials(model: Model[Any], data: Sequence[Any]) -> None:
    named = {column.name: given for column, given in zip(model.data, data, strict=True)}
    if "trials" in named:
        y, trials = (as_numbers(named[name], name).ravel() for name in ("y", "trials"))
        if y.shape == trials.shape and (y > trials).any():
            row = (y > trials).argmax()
            raise ValueError(
                f"y is {y[row]:g} in row {row}, which has only {trials[row]:g} trials"
            )


def _complete_rows(data: Sequence[Any], settings: Settings) -> Sequence[Any]:
    """Leave out of the data and the options each row that lacks a value."""
    options = {n: getattr(settings, n) for n in BY_ROW if np.ndim(getattr(settings, n))}
    gaps = [_gaps(given) for given in (*data, *options.values())]
    if len(set(map(len, gaps))) > 1:
        return data  # Reading them says which lengths differ.
    kept = np.flatnonzero(~np.logical_or.reduce(gaps))
    if not kept.size:
        raise ValueError("every row lacks a value, so drop_missing leaves none")
    for name, given in options.items():
        setattr(settings, name, _taken(given, kept))
    return [_taken(given, kept) for given in data]


def _gaps(given: Any) -> Array:
    """Return which rows hold NaN, None or a masked value."""
    if is_sparse(given):
        return np.asarray(np.isnan(abs(given) @ np.ones(given.shape[1])))
    if hasattr(given, "isna"):
        lacking = np.asarray(given.isna())
    else:
        values = np.ma.asarray(given)
        lacking = np.ma.filled(values != values, True)
        if values.dtype == object:
            lacking |= np.equal(values.data, np.array(None))
    return np.asarray(np.atleast_1d(lacking).reshape(_length(given), -1).any(axis=1))


def _taken(given: Any, rows: Array) -> Any:
    if hasattr(given, "iloc"):
        return given.iloc[rows]
    if is_sparse(given):
        return given.tocsr()[rows]
    return (given if hasattr(given, "shape") else np.array(given, object))[rows]
