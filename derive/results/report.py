"""A summary as text that fits on one screen."""

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from derive.results.evidence import Evidence
from derive.runtime import runtime

PRINTED = 30  # estimates; a longer table loses its middle
STRONG, CORRELATIONS = 0.9, 3  # the least size of those that are shown, and how many
WIDTH = 88
_FIT = {
    "residual_sd": "residual SD",
    "rss": "RSS",
    "chi2": "χ²",
    "deviance": "deviance",
    "dispersion": "dispersion",
}
_LIKELIHOOD = {"log_likelihood": "log-likelihood", "aic": "AIC", "bic": "BIC"}


def shown_rows(parameters: int, derived: int) -> list[int]:
    """Return the rows to print: all but the middle of a long list of parameters."""
    if parameters <= PRINTED:
        return list(range(parameters + derived))
    half = PRINTED // 2
    return [*range(half), *range(parameters - half, parameters + derived)]


def table(evidence: Evidence, rows: Sequence[Mapping[str, Any]], level: float) -> str:
    """Lay out the estimates, each with its interval or the reason for none."""
    fit = evidence.fit
    remarks = dict.fromkeys(fit.redundant, "not identified")
    remarks |= dict.fromkeys(fit.at_bounds, "on a bound")
    remarks |= dict.fromkeys(fit._fixed, "fixed")
    percent = f"{100 * level:g}%"
    lines = [["", "estimate", "stderr", f"{percent} low", f"{percent} high", "p", ""]]
    for row in rows:
        name, error = row["name"], row["stderr"]
        cells = [_cell(row["estimate"], 8), _cell(error, 6), "", "", ""]
        if error is not None:
            chance = "<1e-16" if (row["p"] or 0) < 1e-16 else _cell(row["p"], 2)
            ends = [_cell(row[end], _digits(row)) for end in ("low", "high")]
            cells[2:] = *ends, "-" if row["p"] is None else chance
        remark = remarks.get(name) or remarks.get(name.partition("[")[0], "")
        lines.append([name, *cells, remark])
    if all(row["stderr"] is None for row in rows):
        lines[0][3:6] = "", "", ""
    if (hidden := len(evidence.x) - PRINTED) > 0:
        more = f"{hidden} more; --json gives all"
        lines.insert(1 + PRINTED // 2, ["...", *[""] * 5, more])
    return "\n".join(aligned(lines, "<>>>>><"))


def _cell(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _digits(row: Mapping[str, Any]) -> int:
    """Return enough digits to tell the ends of a narrow interval apart."""
    ratio = abs(row["estimate"]) / row["stderr"] if row["stderr"] else 1
    return int(np.clip(np.log10(max(ratio, 1)) + 3, 5, 12))


def statistics(figures: Mapping[str, float]) -> list[str]:
    """Return a line about the residuals and one about the likelihood."""
    fit, likelihood = (
        [
            f"{text} {figures[key]:{form}}"
            for key, text in names.items()
            if key in figures
        ]
        for names, form in ((_FIT, ".6g"), (_LIKELIHOOD, ".2f"))
    )
    if "df" in figures:
        df = f"{figures['df']:,} degree{'s' * (figures['df'] != 1)} of freedom"
        fit[:1] = [" on ".join([*fit[:1], df])]
    return [", ".join(line) for line in (fit, likelihood) if line]


def intervals(kind: str, df: float) -> str:
    distribution = f"t with {df:,g} degree{'s' * (df != 1)} of freedom"
    if df == inf:
        distribution = "the normal distribution"
    return f"intervals: {kind.replace('wald', 'Wald')}, from {distribution}"


def without_errors(evidence: Evidence) -> str:
    if runtime.within_reach(evidence.objective):
        return "none were asked for"
    return f"none, since there are more than {runtime.LARGEST_COVARIANCE} parameters"


def correlations(evidence: Evidence, shown: Sequence[int]) -> list[str]:
    """Return a line with the strongest correlations among some rows, if any is."""
    errors = evidence.stderr
    known = np.intersect1d(np.flatnonzero(errors > 0), shown)
    matrix = evidence.covariance[np.ix_(known, known)] / errors[known]
    matrix = np.triu(matrix / errors[known, None], 1)
    pairs = np.argwhere(abs(matrix) >= STRONG)
    pairs = pairs[np.argsort(-abs(matrix[*pairs.T]), kind="stable")]
    label = evidence.problem.layout.label
    texts = [
        f"{label(known[i])} and {label(known[j])} {matrix[i, j]:.3f}"
        for i, j in pairs[:CORRELATIONS]
    ]
    if len(pairs) > CORRELATIONS:
        texts.append(f"and {len(pairs) - CORRELATIONS} more")
    return [wrapped(f"strong correlations: {', '.join(texts)}")] if texts else []


def wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Return rows of cells as lines. A column with nothing in it takes no room."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            f"{cell:{side}{width - _width(cell) + len(cell)}}"
            for cell, side, width in zip(row, sides, widths, strict=True)
            if width
        ).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    """Count a terminal's cells, of which a Korean letter takes two."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
