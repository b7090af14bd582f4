"""`fit_each`: a separate fit for each group of rows."""

from collections.abc import Callable

from ..options import FitOptions
from .result import Fits

__all__ = ["FitEachOptions", "Fits"]


class FitEachOptions(FitOptions, total=False):
    """Those of `fit`, and `progress(done, count)`, which is called as groups end."""

    progress: Callable[[int, int], object] | None
