"""The distributions that the named losses stand for, with all their constants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from derive.results.evidence import Array, Evidence, Rows, rows_of
from derive.runtime import runtime

PROBED = 50  # rows that suffice to recognise a loss


@dataclass(frozen=True)
class Family:
    """An exponential family, as functions of `Rows` that give a number for each.

    Attributes:
        variance: Of y, without the dispersion.
        log_density: Takes the dispersion too. None where it has no closed form.
        dispersed: The dispersion is estimated; otherwise it is 1.
    """

    name: str
    variance: Callable[[Rows], Array]
    deviance: Callable[[Rows], Array]
    log_density: Callable[[Rows, float], Array] | None
    dispersed: bool = False


def log_choose(n: Any, k: Any) -> Array:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _divergence(y: Any, mean: Any) -> Array:
    return np.asarray(xlogy(y, y) - xlogy(y, mean))


def _binomial_deviance(rows: Rows) -> Array:
    y, p, _, n = rows
    return np.asarray(2 * (_divergence(y, n * p) + _divergence(n - y, n * (1 - p))))


def _binomial_density(rows: Rows, _: float) -> Array:
    y, p, _weight, n = rows
    return np.asarray(log_choose(n, y) + xlogy(y, p) + xlogy(n - y, 1 - p))


def _gamma_density(rows: Rows, dispersion: float) -> Array:
    shape = 1 / dispersion
    z = shape * rows.y / rows.yhat
    return np.asarray(shape * np.log(z) - z - np.log(rows.y) - gammaln(shape))


def _tweedie_deviance(power: float, rows: Rows) -> Array:
    y, mean, one, two = rows.y, rows.yhat, 1 - power, 2 - power
    return np.asarray(
        2 * (y**two / (one * two) - y * mean**one / one + mean**two / two)
    )


POISSON = Family(
    "poisson",
    variance=lambda r: r.yhat,
    deviance=lambda r: 2 * (_divergence(r.y, r.yhat) - r.y + r.yhat),
    log_density=lambda r, _: xlogy(r.y, r.yhat) - r.yhat - gammaln(r.y + 1),
)
BINOMIAL = Family(
    "binomial",
    variance=lambda r: r.trials * r.yhat * (1 - r.yhat),
    deviance=_binomial_deviance,
    log_density=_binomial_density,
)
GAMMA = Family(
    "gamma",
    variance=lambda r: r.yhat**2,
    deviance=lambda r: 2 * (r.y / r.yhat - 1 - np.log(r.y / r.yhat)),
    log_density=_gamma_density,
    dispersed=True,
)
_NAMED = {family.name: family for family in (POISSON, BINOMIAL, GAMMA)}


def family_of(evidence: Evidence) -> Family | None:
    """Return the family of a named loss, or of Poisson's likelihood however typed."""
    model = evidence.model
    if not evidence.has_plain_target:
        return None
    if model.family == "tweedie":
        power = evidence.fit.constants["variance_power"]
        deviance = partial(_tweedie_deviance, power)
        return Family("tweedie", lambda r: r.yhat**power, deviance, None, True)
    if model.likelihood and not model.family and _is_poisson(evidence):
        return POISSON
    return _NAMED.get(model.family)


def _is_poisson(evidence: Evidence) -> bool:
    """Tell whether each row's error changes with the parameters as Poisson's does."""
    objective, x = evidence.objective, evidence.x

    def agrees(block: runtime.Block) -> bool:
        here, there = (objective.at(at) for at in (x, 0.999 * x))
        typed = there.run("errors", block) - here.run("errors", block)
        first, second = (POISSON.deviance(rows_of(p, block)) for p in (here, there))
        change = (second - first) / 2
        return bool(abs(typed - change).max() < 1e-6 * abs(change).max())

    return bool(objective.rows.sample(PROBED).reduce(agrees, np.logical_and))
