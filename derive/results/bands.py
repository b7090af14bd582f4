"""Confidence and prediction bands around a fitted curve, by the delta method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import special

from derive.errors import InputError
from derive.results.distributions import check_level, reach
from derive.results.evidence import Array

Kind: TypeAlias = Literal["confidence", "prediction"]
STEP = 1e-3  # standard errors; a central difference is then right to about 6 digits
POSITIVE = ("poisson", "gamma", "tweedie")


@dataclass(frozen=True)
class Bands:
    """What a band needs of a fit. A saved fit holds it all.

    Attributes:
        covariance: With zeros for the entries that are fixed or on a bound.
        df: The degrees of freedom of t.
        errors: As in `Statistics`.
        probability: The prediction is one.
        dispersion: The variance of y at a weight and a mean of 1, if that is known.
    """

    x: Array
    covariance: Array
    df: float
    errors: str
    probability: bool
    dispersion: float | None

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
        if not np.isfinite(self.covariance).all():
            raise InputError(
                "a band needs a standard error for each parameter, and this fit lacks "
                "some; fix any parameter that the data does not determine"
            )
        yhat, variance = predict(self.x), self._variance(predict)
        if kind == "prediction":
            return self._for_new_rows(yhat, variance, level, weight)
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

    def _variance(self, predict: Callable[[Array], Array]) -> Any:
        """Add up the prediction's variance along each axis of the covariance."""
        errors = np.sqrt(self.covariance.diagonal())
        sizes = np.where(errors > 0, errors, 1)
        values, vectors = np.linalg.eigh(self.covariance / sizes / sizes[:, None])
        steps = STEP * errors * (vectors * np.sqrt(values.clip(0))).T
        changes = (predict(self.x + step) - predict(self.x - step) for step in steps)
        return sum((change / (2 * STEP)) ** 2 for change in changes)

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
                "a prediction band needs the loss mse, poisson or gamma; with another, "
                "ask for a confidence band"
            )
        if weight is None and self.errors == "sigma":
            raise InputError("a prediction band needs sigma, the new rows' error bars")
        noise = self.dispersion / (1.0 if weight is None else weight)
        if self.errors == "gamma":
            shape = 1 / (noise + variance / yhat**2)
            low, high = (yhat * special.gammaincinv(shape, p) / shape for p in tails)
            return low, high
        half = reach(level, self.df) * np.sqrt(variance + noise)
        return yhat - half, yhat + half
