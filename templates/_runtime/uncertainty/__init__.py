"""Standard errors, and what the options say about the observations."""

from typing import Any

import numpy as np

from ..derivatives.objective import Objective
from ..options import Settings
from ..result import Record
from .covariance import Minimum, covariance_of, within_reach
from .observations import observed
from .sandwich import LARGEST_COVARIANCE

__all__ = [
    "LARGEST_COVARIANCE",
    "covariance_of",
    "observed",
    "recorded",
    "within_reach",
]


def recorded(
    objective: Objective, outcome: Minimum, settings: Settings
) -> dict[str, Any]:
    """Return the fields of a `Fit` that hold its standard errors and its record."""
    fields: dict[str, Any] = {}
    region, found, options = objective.region, None, dict(settings.remembered or {})
    if settings.stderr:
        found = covariance_of(objective, outcome, settings)
        errors = objective.layout.params(np.sqrt(found.variances))
        fields |= {"stderr": errors, "stderr_kind": found.kind}
        fields["covariance"] = found.covariance
    else:  # A fit that is only for predicting should stay small.
        options.pop("sample_weight", None)
    fields["_record"] = Record(
        options,
        None if region is None else (region.low, region.high, region.l1),
        objective.l2,
        outcome.involved,
        outcome.smooth,
        found,
    )
    return fields
