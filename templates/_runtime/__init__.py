"""What every generated trainer shares: input checks, row blocks and solvers."""

from .evaluate import gradient, hessian, loss, loss_and_gradient, predict
from .fitting import fit
from .model import Array, Column, Model, Parameter, Port, Rounded
from .options import FitOptions, Progress
from .parameters import Parameters, ParamsLike
from .result import Fit, FitError, History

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
