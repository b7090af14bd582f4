"""The statistics of a fit as R defines them, and whether its scatter is as stated."""

from dataclasses import dataclass, field
from functools import partial
from math import isfinite, log, pi, sqrt
from typing import Any

import numpy as np
from scipy.special import chdtr, xlogy

from derive.results.evidence import Array, Evidence, Rows
from derive.results.families import Family, family_of, log_choose
from derive.runtime import runtime

RARE = 0.005  # a chance, on either side, below which the scatter contradicts the model
SLIGHT = 1.1  # a ratio of variances that moves no standard error by more than 5%


@dataclass(frozen=True)
class Statistics:
    """The figures that apply to a fit.

    Attributes:
        errors: The distribution that the loss assumes: "normal", "sigma" for known
            error bars, a family's name, "likelihood" for another, or "" for none.
        misfit: Says so if the scatter contradicts that distribution.
    """

    errors: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    misfit: str = ""


@np.errstate(all="ignore")
def statistics_of(evidence: Evidence) -> Statistics:
    """Return the statistics. Most need a minimum, and no penalty."""
    model, rank, rows = evidence.model, evidence.rank, evidence.rows
    if rank is None:  # A large softmax has a likelihood all the same.
        whole = model.classifies and evidence.fit.converged and not evidence.penalised
        return Statistics(
            "", _of_likelihood(evidence) if whole and model.likelihood else {}
        )
    figures: dict[str, float] = {"df": rows - rank}
    errors, misfit, scales = "", "", 0
    if family := family_of(evidence):
        errors, scales = family.name, family.dispersed
        misfit = _of_family(evidence, family, figures)
    elif model.likelihood and model.family in ("", "cross_entropy"):
        errors, figures = "likelihood", figures | _of_likelihood(evidence)
    elif model.residuals is not None and evidence.settings.sigma is not None:
        errors, misfit = "sigma", _of_known_squares(evidence, figures)
    elif model.residuals is not None:
        errors, scales = "normal", 1
        _of_squares(evidence, figures)
    if "log_likelihood" in figures:
        for name, price in (("aic", 2), ("bic", log(rows))):
            figures[name] = price * (rank + scales) - 2 * figures["log_likelihood"]
    finite = {name: value for name, value in figures.items() if isfinite(value)}
    plain = {name: np.asarray(value).item() for name, value in finite.items()}
    return Statistics(errors, plain, misfit)


def _summed_loss(evidence: Evidence) -> float:
    return evidence.fit.loss * evidence.objective.rows.total


def _of_likelihood(evidence: Evidence) -> dict[str, float]:
    """Return the log-likelihood as it was typed, and a classifier's deviance."""
    model, found = evidence.model, -_summed_loss(evidence)
    if not model.classifies:
        return {"log_likelihood": found}
    saturated = ways = 0.0
    if evidence.has_plain_target and not model.data[-1].values:
        saturated, ways = evidence.total(_of_shares).tolist()
    ways *= evidence.objective.rows.weighted
    return {"deviance": 2 * (saturated - found), "log_likelihood": found + ways}


def _of_shares(rows: Rows) -> Array:
    """Sum two constants that are 0 unless y is a share of `weight` trials."""
    y, trials = rows.y, rows.weight
    saturated = (xlogy(y, y) + xlogy(1 - y, 1 - y)) @ trials
    return np.array([saturated, log_choose(trials, trials * y).sum()])


def _of_squares(evidence: Evidence, figures: dict[str, float]) -> None:
    rows = evidence.rows
    rss = figures["rss"] = _summed_loss(evidence) / evidence.model.residual_scale
    if figures["df"] > 0 and rss > 0:
        figures["residual_sd"] = sqrt(rss / figures["df"])
        spread = rows / 2 * (log(2 * pi * rss / rows) + 1)
        figures["log_likelihood"] = _log_precision(evidence) - spread


def _of_known_squares(evidence: Evidence, figures: dict[str, float]) -> str:
    chi2 = figures["chi2"] = _summed_loss(evidence) / evidence.model.residual_scale
    spread = (evidence.rows * log(2 * pi) + chi2) / 2
    figures["log_likelihood"] = _log_precision(evidence) - spread
    df = figures["df"]
    if df <= 0 or not (side := _contradiction(chi2 / df, df)):
        return ""
    return (
        f"The scatter is {side} than the error bars allow: χ² is {chi2 / df:.3g} "
        f"times its degrees of freedom. {_consequence(evidence, chi2 / df)}"
    )


def _log_precision(evidence: Evidence) -> float:
    """Sum log |∂r/∂y| for the weighted residuals r, which makes a density of y.

    So the AIC of a fit to log(y) can be compared with that of a fit to y.
    """
    objective = evidence.objective
    point = objective.at(evidence.x) if evidence.model.family == "" else None
    return float(objective.rows.reduce(partial(_log_slopes, point)))


def _log_slopes(point: Any, block: runtime.Block) -> float:
    slopes: Any = np.sqrt(block.weight)
    if point and runtime.by_row.has_quantity(point.layout.model):
        y = block.data[-1]
        step = 1e-6 * np.where(y == 0, abs(y).mean(), abs(y))
        above, below = (
            point.run("residuals", runtime.by_row.with_target(block, y + each))[0]
            for each in (step, -step)
        )
        slopes = slopes * abs(above - below) / (2 * step)
    return float(np.log(slopes[slopes != 0]).sum())


def _of_family(evidence: Evidence, family: Family, figures: dict[str, float]) -> str:
    def sums(rows: Rows) -> Array:
        variance = family.variance(rows)
        known = variance > 0  # A row that is certain says nothing about the scatter.
        squares = np.where(known, (rows.y - rows.trials * rows.yhat) ** 2 / variance, 0)
        # The variance of a row's share of Pearson's statistic is 2 plus the kurtosis.
        kurtosis = 1 / variance - 6 / rows.trials * (family.name == "binomial")
        parts = family.deviance(rows), squares, np.where(known, 2 + kurtosis, 0)
        return np.asarray(np.array(parts) @ rows.weight)

    deviance, pearson, noise = evidence.total(sums)
    df, count = figures["df"], evidence.objective.rows.total
    figures["deviance"] = deviance
    if density := family.log_density:
        dispersion = deviance / count  # as in R's logLik, though not the likeliest
        figures["log_likelihood"] = evidence.total(
            lambda rows: density(rows, dispersion) @ rows.weight
        )
    if family.dispersed and df > 0:
        figures["dispersion"] = pearson / df
    if family.dispersed or df <= 0:
        return ""
    spare = count * df / evidence.rows  # Weights count rows.
    # Satterthwaite's degrees of freedom are fewer where the counts are small.
    ratio, effective = pearson / spare, min(2 * count * spare / noise, spare)
    if not (side := _contradiction(ratio, effective)):
        return ""
    return (
        f"The scatter is {side} than a {family.name.replace('p', 'P')} distribution "
        f"allows: the deviance is {deviance / spare:.3g} times its degrees of freedom, "
        f"and Pearson's χ² {ratio:.3g} times. {_consequence(evidence, ratio)}"
    )


def _contradiction(ratio: float, df: float) -> str:
    """Return the side on which χ² over its degrees of freedom is too far from 1."""
    below = chdtr(df, ratio * df)
    if ratio > SLIGHT and below > 1 - RARE:
        return "larger"
    return "smaller" if ratio < 1 / SLIGHT and below < RARE else ""


def _consequence(evidence: Evidence, ratio: float) -> str:
    settings = evidence.settings
    if settings.stderr == "robust" or settings.cluster is not None:
        return "The standard errors allow for that, and the AIC does not."
    if ratio < 1:
        return "The standard errors are probably too large."
    return (
        f"Either the model misses something, or the standard errors are about "
        f"{sqrt(ratio):.2g} times too small; robust errors allow for that."
    )
