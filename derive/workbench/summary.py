"""What `train` prints: the parts that columns played, and the table of estimates."""

import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from derive.workbench.dataset import Dataset
from derive.workbench.estimates import flat
from derive.workbench.wording import counted

PRINTED = 200  # estimates; a longer table loses its middle
SCORES = {"accuracy": "accuracy", "r2": "R²"}


def describe_data(name: str, dataset: Dataset) -> str:
    """Say which rows and columns are used, and which are not."""
    head = f"{name}: {counted(dataset.selection.rows, 'row')}"
    if not dataset.selection.table.has_header:
        head += ", and no header: the columns are numbered from 0"
    body = "\n".join([*_aligned(dataset.parts(), "<<"), *dataset.selection.notes])
    return f"{head}\n{textwrap.indent(body, '  ')}"


def formulas(spec: Mapping[str, Any]) -> list[str]:
    """Return the model, and the named steps without which it cannot be read."""
    steps = {"yhat": spec["model"], **spec.get("define", {})}
    return [f"{name} = {' '.join(str(text).split())}" for name, text in steps.items()]


def describe_estimates(fit: Any, names: Mapping[str, str], fixed: Sequence[str]) -> str:
    """Lay out the estimates, each with its standard error or the reason for none."""
    estimates = flat(fit.params)
    errors = estimates * math.nan if fit.stderr is None else flat(fit.stderr)
    remarks = dict.fromkeys(fit.redundant, "not identified")
    remarks |= dict.fromkeys(fit.at_bounds, "on a bound")
    remarks |= dict.fromkeys(fixed, "fixed")
    rows = []
    for (entry, name), value, error in zip(
        names.items(), estimates, errors, strict=True
    ):
        remark = remarks.get(name) or remarks.get(entry.partition("[")[0], "")
        shown = "-" if math.isnan(error) else f"{error:.6g}"
        rows.append([name, f"{value:.8g}", shown, remark])
    if len(rows) > PRINTED:
        gap = ["...", "", "", f"{len(rows) - PRINTED} more; --json gives all"]
        rows[PRINTED // 2 : -PRINTED // 2] = [gap]
    return "\n".join(_aligned([["", "estimate", "stderr", ""], *rows], "<>><"))


def describe_scores(loss: float, scores: Mapping[str, float]) -> str:
    figures = [f"{SCORES[name]} {value:.6g}" for name, value in scores.items()]
    return ", ".join([f"loss {loss:.10g}", *figures])


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            f"{cell:{side}{width - _width(cell) + len(cell)}}"
            for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    """Count a terminal's cells, of which a Korean letter takes two."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
