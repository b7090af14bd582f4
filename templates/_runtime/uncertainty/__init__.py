"""Standard errors, and what the options say about the observations."""

from typing import Any

from ..options import Settings
from . import covariance
from .covariance import Uncertainty
from .observations import observed

__all__ = ["Uncertainty", "covariance_of", "observed"]


def covariance_of(objective: Any, outcome: Any, settings: Any = None) -> Any:
    found = covariance.covariance_of(objective, outcome, settings or Settings())
    return found if settings else (found.covariance, found.kind)
