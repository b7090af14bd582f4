"""Pictures of a fit: the data, the residuals, the loss and the error surface."""

from derive.workbench.plots.figure import check_picture, draw, glyph_note
from derive.workbench.plots.fits import plot
from derive.workbench.plots.scene import Scene
from derive.workbench.plots.style import Look

__all__ = ["Look", "Scene", "check_picture", "draw", "glyph_note", "plot"]
