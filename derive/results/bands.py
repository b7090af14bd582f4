"""Confidence and prediction bands around a fitted curve, by the delta method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import special

from derive.errors import InputError
from derive.results.anchoring import DRIFT
from derive.results.distributions import check_level, reach
from derive.results.evidence import Array, Evidence, rows_of

Kind: TypeAlias = Literal["confidence", "prediction"]
STEP = 1e-3  # standard errors; a central difference is then right to about 6 digits
ROUNDING = 1e-14  # of a prediction
SURVEYED = 5000  # rows, whose weights stand for those of new ones
POSITIVE = ("poisson", "gamma", "tweedie")


@dataclass(frozen=True)
class Bands:
    """What a band needs of a fit. A saved fit holds it all.

    Attributes:
        root: R such that the covariance is R'R. Each row is one standard error long.
        df: The degrees of freedom of t.
        errors: As in `Statistics`.
        probability: The prediction is one.
        dispersion: The variance of y at a weight and a mean of 1, if that is known.
        logarithmic: The errors are those of log(y).
        flat: As in `Evidence`. A prediction that changes along them has no band.
        usual: Gives a weight for each prediction, where new rows bring none.
    """

    x: Array
    root: Array
    df: float
    errors: str
    probability: bool
    dispersion: float | None
    logarithmic: bool = False
    flat: Array | None = None
    usual: Callable[[Array], Any] = np.ones_like

    @np.errstate(all="ignore")
    def around(
        self,
        predict: Callable[[Array], Array],
        kind: str,
        level: float,
        weight: Any = None,
    ) -> tuple[Array, Array]:
        """Return the band of a function of the flat parameters.

        Args:
            weight: The precision of each new row, which is 1/sigma² for error bars.
        """
        check_level(level)
        if kind not in ("confidence", "prediction"):
            raise InputError(f"a band is 'confidence' or 'prediction', not {kind!r}")
        if self.logarithmic:
            logs = replace(
                self,
                logarithmic=False,
                probability=False,
                usual=lambda logs: self.usual(np.exp(logs)),
            )
            low, high = logs.around(lambda x: np.log(predict(x)), kind, level, weight)
            return np.exp(low), np.exp(high)
        yhat, variance = predict(self.x), self._variance(predict, self.root)
        if kind == "prediction":
            low, high = self._for_new_rows(yhat, variance, level, weight)
        else:
            low, high = self._for_the_curve(yhat, variance, level)
        drift = self._variance(predict, () if self.flat is None else self.flat)
        unknown = drift > DRIFT * variance + (ROUNDING * yhat / STEP) ** 2
        return np.where(unknown, np.nan, low), np.where(unknown, np.nan, high)

    def _variance(
        self, predict: Callable[[Array], Array], axes: Iterable[Array]
    ) -> Any:
        """Add up the prediction's variance along some axes."""
        x = self.x
        changes = (predict(x + STEP * each) - predict(x - STEP * each) for each in axes)
        return sum((change / (2 * STEP)) ** 2 for change in changes)

    def _for_the_curve(
        self, yhat: Array, variance: Array, level: float
    ) -> tuple[Array, Array]:
        half = reach(level, self.df) * np.sqrt(variance)
        # On the scale of the link, as for a GLM, a band stays within what is possible.
        if self.probability:
            half = np.nan_to_num(half / (yhat * (1 - yhat)))
            logit = special.logit(yhat)
            return special.expit(logit - half), special.expit(logit + half)
        if self.errors in POSITIVE:
            factor = np.exp(np.nan_to_num(half / yhat))
            return yhat / factor, yhat * factor
        return yhat - half, yhat + half

    def _for_new_rows(
        self, yhat: Array, variance: Array, level: float, weight: Any
    ) -> tuple[Array, Array]:
        tails = (1 - level) / 2, (1 + level) / 2
        if self.errors == "poisson":
            # A Poisson count whose mean is uncertain is negative binomial.
            extra = np.maximum(variance / yhat, 1e-9)
            low, high = (
                special.nbdtrik(p, yhat / extra, 1 / (1 + extra)) for p in tails
            )
            return np.ceil(low) * (yhat > 0), np.ceil(high) * (yhat > 0)
        if self.dispersion is None:
            raise InputError(
                "a prediction band needs the squared error of y or of log(y), or the "
                "loss poisson or gamma, with no penalty; otherwise ask for a "
                "confidence band"
            )
        weight = np.asarray(self.usual(yhat) if weight is None else weight, float)
        if weight.shape not in ((), (1,), np.shape(yhat)) or (weight < 0).any():
            raise InputError(
                "give the new rows one weight or sigma for all, or one each, and none "
                "below 0"
            )
        noise = self.dispersion / weight
        if self.errors == "gamma":
            shape = 1 / (noise + variance / yhat**2)
            low, high = (yhat * special.gammaincinv(shape, p) / shape for p in tails)
            return low, high
        half = reach(level, self.df) * np.sqrt(variance + noise)
        return yhat - half, yhat + half


def root_of(covariance: Array, held: Any) -> Array:
    """Return a root of a covariance in which the `held` entries do not vary."""
    covariance = np.array(covariance, float)
    covariance[held] = covariance[:, held] = 0
    if not np.isfinite(covariance).all():
        raise InputError(
            "a band needs a standard error for each parameter, and this fit lacks "
            "some; ask for them, and fix any parameter that is not identified"
        )
    errors = np.sqrt(covariance.diagonal())
    sizes = np.where(errors > 0, errors, 1)
    values, vectors = np.linalg.eigh(covariance / sizes / sizes[:, None])
    return np.asarray(errors * (vectors * np.sqrt(values.clip(0))).T)


@np.errstate(all="ignore")
def precision_of(sigma: Any) -> Array:
    """Return the weights that error bars stand for. A negative one stays negative."""
    return np.asarray(np.copysign(np.asarray(sigma, float) ** -2, sigma))


def usual_weight(evidence: Evidence, yhat: Array) -> Any:
    """Interpolate the variance of y between the fitted rows, by their predictions."""
    objective = evidence.objective
    if not objective.rows.weighted:
        return 1.0
    table = objective.rows.sample(SURVEYED)
    rows = rows_of(objective.at(evidence.x), table.take(range(table.length)))
    counted = rows.weight > 0
    heights, which = np.unique(rows.yhat[counted], return_inverse=True)
    variances = np.bincount(which, 1 / rows.weight[counted]) / np.bincount(which)
    return 1 / np.interp(yhat, heights, variances)
