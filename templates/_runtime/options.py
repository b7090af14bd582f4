"""The options of `fit`, and their checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
from numpy.typing import ArrayLike

from .parameters import ParamsLike

Method: TypeAlias = Literal["auto", "gd", "sgd", "adam", "newton", "lbfgs"]
DESCENTS = ("gd", "sgd", "adam")


@dataclass(frozen=True)
class Progress:
    """What `callback` is given after each epoch or iteration, counted from 1."""

    iteration: int
    loss: float
    params: Any


class FitOptions(TypedDict, total=False):
    """The keyword arguments of `fit`. `None` leaves one at its default."""

    method: Method
    start: ParamsLike | None
    sample_weight: ArrayLike | None
    sigma: ArrayLike | None
    cluster: ArrayLike | None
    drop_missing: bool
    bounds: Mapping[str, tuple[Any, Any]] | None
    fixed: Mapping[str, Any] | list[str] | None
    l1: float
    l2: float
    stderr: bool | Literal["robust"]
    seed: int
    callback: Callable[[Progress], object] | None
    learning_rate: float | None
    epochs: int | None
    batch_size: int | None
    shuffle: bool
    momentum: float
    max_iterations: int | None
    tolerance: float | None


@dataclass
class Settings:
    """The options of one fit, checked and with their defaults filled in."""

    method: str = "auto"
    start: Any = None
    sample_weight: Any = None
    sigma: Any = None
    cluster: Any = None
    drop_missing: bool = False
    bounds: Any = None
    fixed: Any = None
    l1: float = 0.0
    l2: float = 0.0
    stderr: bool | str = False
    seed: int = 0
    callback: Callable[[Progress], object] | None = None
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    shuffle: bool = True
    momentum: float = 0.0
    max_iterations: int | None = None
    tolerance: float | None = None
    # The options, as given, that a summary of the fit needs again.
    remembered: Mapping[str, Any] | None = None


_NAMES = list(FitOptions.__annotations__)
_REMEMBERED = {"stderr", "sample_weight", "sigma", "cluster", "drop_missing"}
_WHOLE = int | np.integer
_REAL = _WHOLE | float | np.floating
_RULES: dict[str, tuple[Any, Callable[[Any], bool], str]] = {
    "method": (str, get_args(Method).__contains__, " or ".join(get_args(Method))),
    "l1": (_REAL, lambda v: 0 <= v < inf, "a number, 0 or more"),
    "l2": (_REAL, lambda v: 0 <= v < inf, "a number, 0 or more"),
    "stderr": (
        bool | np.bool | str,
        lambda v: v in (True, False, "robust"),
        'True, False or "robust"',
    ),
    "drop_missing": (bool | np.bool, lambda v: True, "True or False"),
    "shuffle": (bool | np.bool, lambda v: True, "True or False"),
    "seed": (_WHOLE, lambda v: v >= 0, "a whole number, 0 or more"),
    "callback": (object, callable, "a function"),
    "learning_rate": (_REAL, lambda v: 0 < v < inf, "a number above 0"),
    "epochs": (_WHOLE, lambda v: v > 0, "a whole number above 0"),
    "batch_size": (_WHOLE, lambda v: v > 0, "a whole number above 0"),
    "momentum": (_REAL, lambda v: 0 <= v < 1, "at least 0 and below 1"),
    "max_iterations": (_WHOLE, lambda v: v > 0, "a whole number above 0"),
    "tolerance": (_REAL, lambda v: 0 < v < 1, "between 0 and 1"),
}
_ONLY_FOR = {
    "learning_rate": DESCENTS,
    "epochs": DESCENTS,
    "momentum": DESCENTS,
    "batch_size": ("sgd", "adam"),
    "max_iterations": ("auto", "newton", "lbfgs"),
}


def settings_of(defaults: Mapping[str, Any], options: Mapping[str, Any]) -> Settings:
    """Check the options of a call, on top of the spec's defaults."""
    if not defaults and not options:
        return Settings()
    given = {name: value for name, value in options.items() if value is not None}
    chosen = {**defaults, **given}
    for name in (*defaults, *options):
        if name not in _NAMES:
            raise TypeError(f"fit has no option {name!r}; it has {', '.join(_NAMES)}")
        if name in _RULES and name in chosen:
            kind, holds, wanted = _RULES[name]
            if not (isinstance(chosen[name], kind) and holds(chosen[name])):
                raise ValueError(f"{name} must be {wanted}, not {chosen[name]!r}")
    kept = {name: chosen[name] for name in chosen if name in _REMEMBERED}
    settings = Settings(**chosen, remembered=kept)
    for name, methods in _ONLY_FOR.items():
        if given.get(name) and settings.method not in methods:
            raise ValueError(
                f"{name} has no meaning for method={settings.method!r}; "
                f"leave it out, or choose method {' or '.join(methods)}"
            )
    return settings
