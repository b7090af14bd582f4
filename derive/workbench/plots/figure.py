"""Panels → a figure, a file or an animation."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.extras import require
from derive.workbench.describing import formulas
from derive.workbench.files import PathLike, check_output, write_whole
from derive.workbench.plots import classifiers, data, density, descent, style
from derive.workbench.plots.scene import Scene
from derive.workbench.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = ("data", "residuals", "loss", "surface", "calibration", "roc")
FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".gif")
FRAMES, FRAME_MS, LAST_FRAME_MS = 30, 150, 1500
PANEL_INCHES = 4.4, 3.8
STACKED_INCHES = 5.5, 4.6  # a curve above its residuals, to be printed in one column
LETTERS_PER_INCH = 11  # of the title
DPI, GIF_DPI = 200, 80
# matplotlib's own font has no Korean, Chinese or Japanese.
FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "NanumGothic", "Malgun Gothic")
FONTS_OF_MACOS = ("Apple SD Gothic Neo", "Arial Unicode MS")
STILL = (
    "The fit began at its minimum, so the animation stands still. "
    "To see the way there, give every parameter a start."
)


def check_picture(
    file: PathLike | None, panels: Sequence[str], keep: Iterable[PathLike] = ()
) -> None:
    """Refuse a picture that could not be made, before the work that leads to it."""
    if file is not None:
        check_output(file, keep)
        if Path(file).suffix.lower() not in FORMATS:
            raise InputError(f"{file}: a picture's name ends in {listed(FORMATS)}.")
    for name in panels:
        if name not in PANELS:
            raise InputError(f"There is no panel {name!r}; there are {listed(PANELS)}.")
    require("matplotlib", "plot")


@np.errstate(all="ignore")
def draw(
    scene: Scene,
    file: PathLike | None,
    panels: Sequence[str] = (),
    over: Sequence[str] = (),
    keep: Iterable[PathLike] = (),
) -> Figure:
    """Return a figure of the fit as it ended, and write it if there is a `file`."""
    panels, over = ([v] if isinstance(v, str) else v for v in (panels, over))
    check_picture(file, panels, keep)
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names

    suffix = Path(file or "").suffix.lower()
    panels = panels or _suitable(scene, moving=suffix == ".gif" or bool(over))
    installed = set(get_font_names())
    fonts = [name for name in FONTS + FONTS_OF_MACOS if name in installed]
    settings: Any = {"font.family": [*matplotlib.rcParams["font.family"], *fonts]}
    with matplotlib.rc_context(settings):
        size = PANEL_INCHES[0] * len(panels), PANEL_INCHES[1]
        size = STACKED_INCHES if _stacked(scene, panels) else size
        figure = Figure(
            size, GIF_DPI if suffix == ".gif" else DPI, layout="constrained"
        )
        FigureCanvasAgg(figure)
        show = _compose(figure, scene, panels, over)
        content = io.BytesIO()
        if suffix == ".gif":
            if not scene.moves:
                warnings.warn(STILL, stacklevel=2)
            _animate(figure, show, len(scene.states), content)
        else:
            show(len(scene.states) - 1)
            if file is not None:
                figure.savefig(content, format=suffix[1:])
    if file is not None:
        write_whole(file, content.getvalue())
    return figure


@contextmanager
def glyph_note(say: Callable[[str], None]) -> Iterator[None]:
    """Turn matplotlib's warnings, of which it gives one a letter, into short notes."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    lacking = (
        "No installed font has all the letters of the names; install Noto Sans CJK."
    )
    texts = (str(warning.message) for warning in caught)
    for text in dict.fromkeys(lacking if "Glyph" in text else text for text in texts):
        say(text)


def _suitable(scene: Scene, *, moving: bool) -> list[str]:
    has_residuals = scene.y is not None and scene.observed is None
    has_residuals |= density.applies(scene)
    if "model" not in scene.evidence.spec and not has_residuals:
        return ["loss", "surface"]  # A loss alone predicts nothing to draw.
    if not (scene.descends or moving):
        if has_residuals:
            return ["data", "residuals"]
        two_classes = scene.observed is not None and scene.yhat.ndim == 1
        pictured = data.curves_in(scene) or data.has_boundary(scene)
        if two_classes and scene.evidence.model.probability and not pictured:
            return ["calibration", "roc"]
    second = "residuals" if has_residuals and not scene.moves else "loss"
    # Along a redundancy the surface is level, and only a path on it shows anything.
    level = scene.fit.redundant and not (scene.descends or moving)
    return ["data", second] if level else ["data", second, "surface"]


def _stacked(scene: Scene, panels: Sequence[str]) -> bool:
    """Tell whether the panels are a curve and its residuals, which share an axis."""
    curved = density.applies(scene) or (data.curves_in(scene) and scene.yhat.ndim == 1)
    return list(panels) == ["data", "residuals"] and bool(curved)


def _compose(
    figure: Figure, scene: Scene, panels: Sequence[str], over: Sequence[str]
) -> Callable[[int], None]:
    """Draw the panels, and return what moves them all to a state."""
    painters: dict[str, Callable[[style.Axes, Scene], style.Frame]] = {
        "data": data.data,
        "residuals": data.residuals,
        "loss": descent.loss,
        "surface": partial(descent.surface, over=over),
        "calibration": classifiers.calibration,
        "roc": classifiers.roc,
    }
    if stacked := _stacked(scene, panels):
        row = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    else:
        row = figure.subplots(1, len(panels), squeeze=False)[0]
    frames = []
    for name, axes in zip(panels, row, strict=True):
        frames.append(painters[name](axes, scene))
        if scene.look.xlabel is not None and name in ("data", "residuals"):
            axes.set_xlabel(style.plain(scene.look.xlabel))
        if scene.look.ylabel is not None and name == "data":
            axes.set_ylabel(style.plain(scene.look.ylabel))
        if stacked:
            axes.set_title("", loc="left")
            axes.label_outer()
    figure.align_ylabels()
    moving: list[Any] = []

    def show(index: int) -> None:
        while moving:
            moving.pop().remove()
        moving.extend(artist for frame in frames for artist in frame(index))
        title = _title(scene, index, int(LETTERS_PER_INCH * figure.get_figwidth()))
        colour = style.FAILED if scene.failed else "black"
        figure.suptitle(style.plain(title), fontsize="medium", color=colour)

    return show


def _title(scene: Scene, index: int, room: int) -> str:
    """Return the formula, and all that a reader must know about the picture."""
    title = scene.look.title
    if title is None:
        title = ",  ".join(formulas(scene.evidence.spec))
        title = title * (len(title) <= room)  # Half a formula says nothing.
    parts, rows = [title], scene.evidence.objective.rows.count
    if scene.table.length < rows and not density.applies(scene):
        parts.append(f"{scene.table.length:,} of {rows:,} rows")
    if scene.descends or index < len(scene.states) - 1:
        parts.append(f"{scene.unit} {scene.steps[index]}")
    title = ",  ".join(filter(None, parts))
    return f"FAILED: this is no minimum\n{title}".strip() if scene.failed else title


def _animate(
    figure: Figure, show: Callable[[int], None], states: int, out: io.BytesIO
) -> None:
    from PIL import Image  # matplotlib depends on it.

    canvas: Any = figure.canvas
    images = []
    for index in style.spaced(states, FRAMES):
        show(index)
        canvas.draw()
        figure.set_layout_engine("none")  # The panels must not shift between frames.
        pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        images.append(pixels.quantize(method=Image.Quantize.FASTOCTREE))
    pauses = [FRAME_MS] * (len(images) - 1) + [LAST_FRAME_MS]
    images[0].save(
        out, "GIF", save_all=True, append_images=images[1:], duration=pauses, loop=0
    )
