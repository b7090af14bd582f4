"""What a saved fit holds for bands and comparisons."""

from collections.abc import Mapping
from types import UnionType
from typing import get_origin, get_type_hints

import numpy as np

from derive.errors import InputError
from derive.results.bands import Bands, root_of
from derive.results.basis import Basis
from derive.workbench.classes import Array
from derive.workbench.files import PathLike
from derive.workbench.saved import SavedFit, damaged, load_fit


def load_results(path: PathLike) -> tuple[Mapping[str, float], Basis]:
    """Return a saved fit's statistics, and what it assumed."""
    saved = load_fit(path)
    basis, statistics = _basis(path, saved), saved.results.get("statistics")
    if not isinstance(statistics, dict) or not all(
        isinstance(value, int | float) for value in statistics.values()
    ):
        raise damaged(path, "statistics")
    return statistics, basis


def bands_of(path: PathLike, saved: SavedFit, x: Array) -> Bands:
    """Return the bands of a saved fit, whose flat parameters are x."""
    basis, results = _basis(path, saved), saved.results
    if results.get("covariance") is None:
        raise InputError(f"{path} has too many parameters to hold their covariance.")

    def matrix(key: str) -> Array:
        try:
            return np.array(results.get(key, []), float).reshape(-1, len(x))
        except (TypeError, ValueError) as error:
            raise damaged(path, key) from error

    root, covariance = matrix("covariance_root"), matrix("covariance")
    if len(covariance) != len(x) or any(i not in range(len(x)) for i in basis.held):
        raise damaged(path, "covariance")
    root = root if len(root) else root_of(covariance, basis.held)
    return basis.bands(x, root, matrix("flat_directions"))


def _basis(path: PathLike, saved: SavedFit) -> Basis:
    if "basis" not in saved.results:
        raise InputError(
            f"{path} was saved by an earlier derive-gd, without its statistics. "
            "Train again."
        )
    given, kinds = saved.results["basis"], get_type_hints(Basis)
    for name, kind in kinds.items():
        kind = kind if isinstance(kind, UnionType) else get_origin(kind) or kind
        if not isinstance(given, dict) or not isinstance(given.get(name, ()), kind):
            raise damaged(path, "basis")
    return Basis(**{name: given[name] for name in kinds})
