"""What a fit assumed and saw, in a form that a saved fit can hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from operator import and_
from typing import Any

import numpy as np

from derive.results.bands import Bands
from derive.results.evidence import Array, Evidence, rows_of
from derive.results.families import PROBED
from derive.results.statistics import Statistics
from derive.runtime import runtime

SQUARES, LOGARITHMS = "mse", "(log(y) - log(yhat))^2"


@dataclass(frozen=True)
class Basis:
    """What bands and comparisons need, besides the estimates and their statistics.

    Attributes:
        errors: As in `Statistics`.
        loss: Its name or its formula.
        targets, weights: Checksums that do not depend on the order of the rows.
        parameters: How many the data determine.
        held: The entries that are fixed or on a bound.
        df: The degrees of freedom of t; None for the normal distribution.
        dispersion: As in `Bands`.
        sandwich: The standard errors are measured from the rows.
    """

    errors: str
    loss: str
    rows: int
    targets: dict[str, str]
    weights: str
    parameters: int | None
    held: list[int]
    df: float | None
    probability: bool
    dispersion: float | None
    sandwich: bool

    def bands(self, x: Array, root: Array, flat: Array | None) -> Bands:
        noise = self.errors, self.probability, self.dispersion
        return Bands(x, root, self.df or inf, *noise, self.loss == LOGARITHMS, flat)


@np.errstate(all="ignore")
def basis_of(evidence: Evidence, statistics: Statistics) -> Basis:
    model, settings = evidence.model, evidence.settings
    loss = _loss_of(evidence)
    *targets, weights = evidence.objective.rows.reduce(partial(_checksums, model))
    return Basis(
        errors=statistics.errors,
        loss=loss,
        rows=evidence.fit.rows,
        targets={
            name: f"{each:016x}"
            for name, each in zip(_targets(model), targets, strict=True)
        },
        weights=f"{weights:016x}",
        parameters=evidence.rank,
        held=np.flatnonzero(evidence.held).tolist(),
        df=None if evidence.df == inf else float(evidence.df),
        probability=model.probability or model.family == "binomial",
        dispersion=_dispersion(loss, statistics.errors, statistics.figures),
        sandwich=settings.stderr == "robust" or settings.cluster is not None,
    )


def _loss_of(evidence: Evidence) -> str:
    """Name the loss, so that a squared error is the same however it was typed."""
    model, point = evidence.model, evidence.objective.at(evidence.x)

    def agrees(block: runtime.Block) -> Array:
        y, yhat, *_ = rows_of(point, block)
        typed = abs(point.run("residuals", block)[0])
        usual = abs(y - yhat), abs(np.log(y / yhat))
        return np.array([np.allclose(typed, r, atol=1e-9 * typed.max()) for r in usual])

    if model.family in ("mse", "half_mse"):
        return SQUARES
    if model.residuals and not model.likelihood and evidence.has_plain_target:
        rows = evidence.objective.rows.sample(PROBED)
        for name in np.array([SQUARES, LOGARITHMS])[rows.reduce(agrees, and_)]:
            return str(name)
    return str(model.family or evidence.spec["loss"])


def _dispersion(loss: str, errors: str, figures: Mapping[str, float]) -> float | None:
    if errors == "gamma":
        return figures.get("dispersion")
    if loss not in (SQUARES, LOGARITHMS):
        return None
    if "rss" in figures and figures["df"] > 0:
        return figures["rss"] / figures["df"]
    return 1.0 if errors == "sigma" else None


def _targets(model: runtime.Model[Any]) -> list[str]:
    """Name y, or else the data that only the loss reads, or else all the data."""
    names = [column.name for column in model.data]
    alone = [column.name for column in model.data if not column.predicts]
    return ["y"] if "y" in names else alone or names


def _checksums(model: runtime.Model[Any], block: runtime.Block) -> Array:
    """Sum hashes of each target, and of the weights together with any y."""
    named = dict(zip((column.name for column in model.data), block.data, strict=True))
    hashes = {}
    for name in _targets(model):
        data = named[name]
        if data.ndim == 2:  # A class counts as its number.
            data = np.arange(1.0, data.shape[0] + 1) @ data - 1
        hashes[name] = _hashed(data).reshape(-1, len(block.weight)).sum(axis=0)
    weights = _hashed(block.weight) * hashes.get("y", np.uint64(1))
    return np.array([each.sum() for each in (*hashes.values(), weights)])


def _hashed(numbers: Array) -> Array:
    """Mix the bits of each number, with the finaliser of SplitMix64."""
    bits = (numbers + 0.0).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits)
