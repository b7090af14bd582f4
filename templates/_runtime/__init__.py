"""What every generated trainer shares: input checks, row blocks and solvers."""

from importlib import import_module
from typing import TYPE_CHECKING

from .grouped import FitEachOptions, Fits
from .model import Array, Broadcasting, Column, Model, Parameter, Port, Role, Rounded
from .options import FitOptions, Progress
from .parameters import Parameters, ParamsLike
from .result import Fit, FitError, History

if TYPE_CHECKING:
    from .evaluate import gradient, hessian, loss, loss_and_gradient, predict
    from .fitting import fit
    from .grouped.each import fit_each
else:

    def __getattr__(name):
        # Each part loads when it is first used: to predict needs none of the solvers.
        if name in __all__:
            homes = {"fit": ".fitting", "fit_each": ".grouped.each"}
            home = import_module(homes.get(name, ".evaluate"), __name__)
            return globals().setdefault(name, getattr(home, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Array",
    "Broadcasting",
    "Column",
    "Fit",
    "FitEachOptions",
    "FitError",
    "FitOptions",
    "Fits",
    "History",
    "Model",
    "Parameter",
    "Parameters",
    "ParamsLike",
    "Port",
    "Progress",
    "Role",
    "Rounded",
    "fit",
    "fit_each",
    "gradient",
    "hessian",
    "loss",
    "loss_and_gradient",
    "predict",
]
