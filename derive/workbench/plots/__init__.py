"""Pictures of a fit: the data, the residuals, the loss and the error surface."""

from derive.workbench.plots.figure import check_picture, draw, glyph_note, plot
from derive.workbench.plots.scene import Scene

__all__ = ["Scene", "check_picture", "draw", "glyph_note", "plot"]
