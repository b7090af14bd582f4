"""The former name of `sampling`."""

from derive.check.sampling import Sampler as Search

__all__ = ["Search"]
