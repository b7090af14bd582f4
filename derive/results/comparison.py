"""`compare`: which of two fits the same data prefer."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from scipy.special import chdtrc, fdtrc

from derive.errors import InputError
from derive.results.basis import Basis
from derive.results.report import aligned, wrapped
from derive.results.summaries import Summary

COUNTS = {"poisson", "binomial"}
QUANTITIES = {"normal", "sigma", "gamma", "tweedie"}
# Where a scale is estimated, the F test compares this statistic.
SCALED = {"normal": "rss", "gamma": "deviance", "tweedie": "deviance"}
ROUNDING = 1e-6  # of a test statistic that should be 0


class _Candidate(NamedTuple):
    name: str
    statistics: Mapping[str, float]
    basis: Basis


@dataclass(frozen=True)
class Comparison:
    """Two fits side by side. Print it for a report.

    Attributes:
        fits: For each, its name, its number of parameters and its statistics.
        delta_aic: The AIC of the second less that of the first.
        test: "F" or "likelihood ratio", of the fit with fewer parameters against the
            other. None where neither applies, and `notes` says why.
        df: The test's degrees of freedom: two for F, and one for χ².
    """

    fits: list[dict[str, Any]]
    delta_aic: float | None
    notes: list[str]
    test: str | None = None
    statistic: float | None = None
    df: list[int] | None = None
    p: float | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        titles = {"parameters": "parameters", "df": "df", "rss": "RSS", "chi2": "χ²"}
        titles |= {"deviance": "deviance", "log_likelihood": "log-likelihood"}
        titles |= {"aic": "AIC", "bic": "BIC"}
        keys = [key for key in titles if all(key in fit for fit in self.fits)]
        rows = [[fit["name"], *(f"{fit[k]:.7g}" for k in keys)] for fit in self.fits]
        lines = aligned(
            [["", *map(titles.__getitem__, keys)], *rows], "<" + ">" * len(keys)
        )
        lines.append("")
        if self.test:
            symbol, df = "F" if self.test == "F" else "χ²", str(self.df)[1:-1]
            lines.append(
                f"{self.test} test: {symbol}({df}) = {self.statistic:.5g}, "
                f"p = {self.p:.4g}"
            )
        if self.delta_aic is not None and abs(self.delta_aic) < ROUNDING:
            lines.append("change in AIC: none")
        elif self.delta_aic is not None:
            better = self.fits[self.delta_aic < 0]["name"]
            lines.append(f"change in AIC: {self.delta_aic:+.4g}, in favour of {better}")
        return "\n".join([*lines, *map(wrapped, self.notes)])


def compare(
    first: Summary | str | os.PathLike[str], second: Summary | str | os.PathLike[str]
) -> Comparison:
    """Compare two fits of the same data. Each is a `Summary` or a saved fit's path."""
    a, b = _candidate(first, "first"), _candidate(second, "second")
    _check_comparable(a, b)
    fits = [
        {"name": c.name, "parameters": c.basis.parameters, **c.statistics}
        for c in (a, b)
    ]
    delta, notes = None, []
    if "aic" in a.statistics and "aic" in b.statistics:
        delta = b.statistics["aic"] - a.statistics["aic"]
    if a.basis.loss != b.basis.loss and "likelihood" in (
        a.basis.errors,
        b.basis.errors,
    ):
        notes.append("The losses differ, so a typed one must include every constant.")
    small, large = sorted((a, b), key=lambda c: c.basis.parameters or 0)
    if reason := _no_test(small, large):
        return Comparison(fits, delta, [f"There is no test, since {reason}.", *notes])
    test, statistic, df, p = _test(small, large)
    if statistic < -ROUNDING:
        note = f"There is no test: {large.name} has more parameters and fits worse."
        return Comparison(fits, delta, [note, *notes])
    notes.insert(
        0,
        f"The test holds if {small.name} is a special case of {large.name}; a small p "
        "then says that the extra parameters are needed.",
    )
    return Comparison(fits, delta, notes, test, max(statistic, 0.0), df, p)


def _candidate(given: Any, name: str) -> _Candidate:
    if isinstance(given, Summary):
        found = _Candidate(name, given.statistics, given.basis)
    elif isinstance(given, str | os.PathLike):
        from derive.workbench.saved_results import load_results

        found = _Candidate(str(given), *load_results(given))
    else:
        raise InputError("compare takes what derive.summary returns, or saved fits")
    if not found.basis.errors:
        raise InputError(
            f"{found.name} cannot be compared: that takes a converged fit of a squared "
            "error or a likelihood, with no penalty and a known number of parameters"
        )
    return found


def _check_comparable(a: _Candidate, b: _Candidate) -> None:
    kinds, both = {a.basis.errors, b.basis.errors}, f"{a.name} and {b.name}"
    # A loss without y reads covariates too, and those may differ between the fits.
    ours, theirs, rows = a.basis.targets, b.basis.targets, [a.basis.rows, b.basis.rows]
    agree = all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    if not (agree and {*ours.values()} & {*theirs.values()} and rows[0] == rows[1]):
        why = "their targets differ"
        why = why if rows[0] == rows[1] else f"they have {rows[0]} and {rows[1]} rows"
        raise InputError(f"{both} are fits of different data: {why}.")
    if a.basis.weights != b.basis.weights and not kinds <= {"normal", "sigma"}:
        raise InputError(f"{both} are fits of different data: their weights differ.")
    if kinds & COUNTS and kinds & QUANTITIES:
        raise InputError(
            f"{both} cannot be compared: one has the probability of a count, and the "
            "other the density of a quantity."
        )


def _no_test(small: _Candidate, large: _Candidate) -> str:
    """Return why one fit cannot be tested against the other, if it cannot."""
    a, b = small.basis, large.basis
    if a.parameters == b.parameters:
        return "the fits have equally many parameters"
    if a.sandwich or b.sandwich:
        return "a test would assume what robust or clustered errors deny"
    if a.weights != b.weights:
        return "the weights differ"
    same = (a.errors, a.loss) == (b.errors, b.loss)
    if {a.errors, b.errors} & QUANTITIES and not same:
        return "the losses differ"
    if b.errors in SCALED and not large.statistics.keys() & {
        "residual_sd",
        "dispersion",
    }:
        return f"{large.name} leaves no residuals"
    return ""


def _test(small: _Candidate, large: _Candidate) -> tuple[str, float, list[int], float]:
    """Return the test that R's `anova` makes."""
    fewer, more = small.statistics, large.statistics
    extra = int(fewer["df"] - more["df"])
    if key := SCALED.get(large.basis.errors):
        scale = more.get("dispersion") or more["residual_sd"] ** 2
        f, df = (fewer[key] - more[key]) / extra / scale, int(more["df"])
        return "F", f, [extra, df], float(fdtrc(extra, df, max(f, 0)))
    ratio = 2 * (more["log_likelihood"] - fewer["log_likelihood"])
    return "likelihood ratio", ratio, [extra], float(chdtrc(extra, max(ratio, 0)))
