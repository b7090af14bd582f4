"""From a data file to estimates, a saved fit, predictions and pictures.

Importing this loads neither SymPy nor matplotlib, so that a file can be read while
they load.
"""

from derive.workbench.plots import Look, plot
from derive.workbench.prediction import Predictions, predict
from derive.workbench.roles import Choices
from derive.workbench.tables import ReadOptions
from derive.workbench.trained import FailedFit, Request, Trained
from derive.workbench.training import Job, prepare, train

__all__ = [
    "Choices",
    "FailedFit",
    "Job",
    "Look",
    "Predictions",
    "ReadOptions",
    "Request",
    "Trained",
    "plot",
    "predict",
    "prepare",
    "train",
]
