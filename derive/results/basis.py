"""What a fit assumed and saw, in a form that a saved fit can hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np

from derive.results.bands import Bands
from derive.results.evidence import Array, Evidence
from derive.results.statistics import Statistics
from derive.runtime import runtime


@dataclass(frozen=True)
class Basis:
    """What bands and comparisons need, besides the estimates and their statistics.

    Attributes:
        errors: As in `Statistics`.
        loss: Its name or its formula.
        target, weights: Checksums that do not depend on the order of the rows.
        parameters: How many the data determine.
        held: The entries that are fixed or on a bound.
        df: The degrees of freedom of t; None for the normal distribution.
        dispersion: As in `Bands`.
        sandwich: The standard errors are measured from the rows.
    """

    errors: str
    loss: str
    target: str
    weights: str
    parameters: int | None
    held: list[int]
    df: float | None
    probability: bool
    dispersion: float | None
    sandwich: bool

    def bands(self, x: Array, covariance: Array, flat: Array | None) -> Bands:
        covariance = np.array(covariance, float)
        covariance[self.held] = covariance[:, self.held] = 0
        noise = self.errors, self.probability, self.dispersion
        return Bands(x, covariance, self.df or inf, *noise, flat)


def basis_of(evidence: Evidence, statistics: Statistics) -> Basis:
    model, settings = evidence.model, evidence.settings
    target, weights = evidence.objective.rows.reduce(partial(_checksums, model))
    return Basis(
        errors=statistics.errors,
        loss=model.family or evidence.spec["loss"],
        target=f"{evidence.fit.rows}:{target:016x}",
        weights=f"{weights:016x}",
        parameters=evidence.rank,
        held=np.flatnonzero(evidence.held).tolist(),
        df=None if evidence.df == inf else float(evidence.df),
        probability=model.probability or model.family == "binomial",
        dispersion=_dispersion(model, statistics.errors, statistics.figures),
        sandwich=settings.stderr == "robust" or settings.cluster is not None,
    )


def _dispersion(
    model: runtime.Model[Any], errors: str, figures: Mapping[str, float]
) -> float | None:
    if errors == "gamma":
        return figures.get("dispersion")
    if model.family not in ("mse", "half_mse"):  # The residual may not be y - yhat.
        return None
    if "residual_sd" in figures:
        return figures["residual_sd"] ** 2
    return 1.0 if errors == "sigma" else None


def _checksums(model: runtime.Model[Any], block: runtime.Block) -> Array:
    """Sum hashes of y or else of what only the loss reads, and of the weights."""
    pairs = list(zip(model.data, block.data, strict=True))
    targets = [data for column, data in pairs if column.name == "y"]
    targets = targets or [data for column, data in pairs if not column.predicts]
    hashes = np.zeros(len(block.weight), np.uint64)
    for data in targets or block.data:
        if data.ndim == 2:  # A class counts as its number.
            data = np.arange(1.0, data.shape[0] + 1) @ data - 1
        hashes += _hashed(data).reshape(-1, len(hashes)).sum(axis=0)
    return np.array([hashes.sum(), (hashes * _hashed(block.weight)).sum()])


def _hashed(numbers: Array) -> Array:
    """Mix the bits of each number, with the finaliser of SplitMix64."""
    bits = (numbers + 0.0).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits)
