"""Standard errors, and what the options say about the observations."""

from .covariance import Uncertainty, covariance_of
from .observations import observed

__all__ = ["Uncertainty", "covariance_of", "observed"]
