"""From a data file to estimates, a saved fit, predictions and pictures.

Importing this loads neither SymPy nor matplotlib, so that a file can be read while
they load.
"""

from derive.workbench.plots import plot
from derive.workbench.prediction import Predictions, predict
from derive.workbench.roles import Choices
from derive.workbench.tables import ReadOptions
from derive.workbench.training import Job, Trained, prepare, train

__all__ = [
    "Choices",
    "Job",
    "Predictions",
    "ReadOptions",
    "Trained",
    "plot",
    "predict",
    "prepare",
    "train",
]
