"""What every generated trainer shares: input checks, row blocks and solvers."""

from importlib import import_module
from typing import TYPE_CHECKING

from .model import Array, Broadcasting, Column, Model, Parameter, Port, Role, Rounded
from .options import FitOptions, Progress
from .parameters import Parameters, ParamsLike
from .result import Fit, FitError, History

if TYPE_CHECKING:
    from .evaluate import gradient, hessian, loss, loss_and_gradient, predict
    from .fitting import fit
else:

    def __getattr__(name):
        # Each part loads when it is first used: to predict needs none of the solvers.
        if name in __all__:
            home = import_module(".fitting" if name == "fit" else ".evaluate", __name__)
            return globals().setdefault(name, getattr(home, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Array",
    "Broadcasting",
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
    "Role",
    "Rounded",
    "fit",
    "gradient",
    "hessian",
    "loss",
    "loss_and_gradient",
    "predict",
]
