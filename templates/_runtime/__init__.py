"""What every generated trainer shares: input checks, row blocks and solvers."""

from importlib import import_module
from typing import TYPE_CHECKING

from .evaluate import gradient, hessian, loss, loss_and_gradient, predict
from .model import Array, Column, Model, Parameter, Port, Rounded
from .options import FitOptions, Progress
from .parameters import Parameters, ParamsLike
from .result import Fit, FitError, History

if TYPE_CHECKING:
    from .fitting import fit
else:

    def __getattr__(name):
        # The solvers are most of the runtime, and a program that only predicts never
        # needs them.
        if not name.startswith("_"):
            globals()["fit"] = import_module(".fitting", __name__).fit
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]


__all__ = [
    "Array",
    "Column",
    "Fit",
    "FitError",
    "FitOptions",
    "History",
    "Model",
    "Parameter",
    "Parameters",
    "ParamsLike",
    "Port",
    "Progress",
    "Rounded",
    "fit",
    "gradient",
    "hessian",
    "loss",
    "loss_and_gradient",
    "predict",
]
