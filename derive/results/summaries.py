"""`summary`: a fit and its data → a table, statistics and bands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from math import inf, isnan, nan, sqrt
from typing import Any, Literal, TypeAlias

import numpy as np

from derive.errors import InputError
from derive.results import report
from derive.results.anchoring import DRIFT
from derive.results.bands import Bands, Kind, precision_of, root_of, usual_weight
from derive.results.basis import Basis, basis_of
from derive.results.derived import Derived, derived_of
from derive.results.distributions import check_level, reach, two_sided
from derive.results.evidence import Array, Evidence, evidence_of
from derive.results.profile import Profile
from derive.results.statistics import Statistics, statistics_of
from derive.runtime import runtime

Interval: TypeAlias = Literal["wald", "profile"]
Row: TypeAlias = dict[str, Any]
MOST_IN_COVARIANCE = 1000  # parameters whose matrix is written as JSON: 30 MB
MOST_PROFILED = 200  # parameters; each costs about ten Hessians


def summary(
    fit: Any,
    /,
    *data: Any,
    level: float = 0.95,
    interval: Interval = "wald",
    derived: Mapping[str, str] | None = None,
    **named: Any,
) -> "Summary":
    """Return the intervals and statistics of a trainer's fit.

    Args:
        *data, **named: The data, as it was given to `fit`.
        level: The coverage of intervals and bands.
        interval: "profile" follows the loss, where "wald" takes it for a parabola.
        derived: Formulas of the parameters by name, as {"half_life": "log(2)/k"}.
    """
    # A name of the spec wins over an option.
    own = {column.name for column in fit._layout.model.data[len(data) :]}
    if "level" in own - named.keys():
        named["level"], level = level, 0.95
    if "interval" in own - named.keys():
        named["interval"], interval = interval, "wald"
    evidence = evidence_of(fit, data, named)
    if evidence.mismatch:
        raise InputError(evidence.mismatch)
    return summarise(evidence, level, interval, derived or {})


def check_request(level: float, interval: str) -> None:
    check_level(level)
    if interval not in ("wald", "profile"):
        raise InputError(f"an interval is 'wald' or 'profile', not {interval!r}")


@np.errstate(all="ignore")
def summarise(
    evidence: Evidence, level: float, interval: Interval, derived: Mapping[str, str]
) -> "Summary":
    check_request(level, interval)
    quantities = derived_of(evidence, derived)
    estimates = np.append(evidence.x, [q.value(evidence.x) for q in quantities])
    errors = np.append(evidence.stderr, [_stderr(evidence, q) for q in quantities])
    df = evidence.counted.df
    half = reach(level, df)
    ends = estimates[:, None] + np.outer(errors, [-half, half])
    if interval == "profile":
        size, known = len(evidence.x), np.flatnonzero(errors > 0)
        if size > MOST_PROFILED:
            raise InputError(
                f"profile intervals are found for at most {MOST_PROFILED} parameters, "
                f"and this fit has {size}; use Wald intervals"
            )
        profile = Profile(evidence.anchored, half)
        for i in known[known < size]:
            ends[i] = profile.of_entry(int(i))
        for i in known[known >= size]:
            ends[i] = profile.of_derived(quantities[i - size])
    chances = two_sided(estimates / errors, df)
    figures = np.column_stack([estimates, errors, ends, chances])
    names = [quantity.name for quantity in quantities]
    return Summary(level, interval, evidence, figures, names)


def _stderr(evidence: Evidence, quantity: Derived) -> float:
    """Return a derived quantity's standard error, by the delta method."""
    gradient = quantity.gradient(evidence.x)
    if np.isnan(evidence.stderr[(gradient != 0) & ~evidence.held]).any():
        evidence = evidence.anchored
    error = _along(evidence, gradient)
    drift = 0 if evidence.flat is None else np.sum((evidence.flat @ gradient) ** 2)
    return nan if drift > DRIFT * error**2 else error


def _along(evidence: Evidence, gradient: Array) -> float:
    used = (gradient != 0) & ~evidence.held
    if used.sum() == 1:  # That needs no matrix, which a huge model lacks.
        return float(abs(gradient[used] @ evidence.stderr[used]))
    if evidence.root is not None and used.any():
        return float(np.linalg.norm(evidence.root[:, used] @ gradient[used]))
    variance = gradient[used] @ evidence.covariance[np.ix_(used, used)] @ gradient[used]
    return sqrt(variance) if used.any() and variance >= 0 else nan


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """The results of a fit. Print it for a report."""

    level: float
    interval: Interval
    evidence: Evidence
    _figures: Array
    _derived: Sequence[str]

    @cached_property
    def table(self) -> list[Row]:
        """A record for each entry of a parameter, then each derived quantity.

        Its keys are name, estimate, stderr, low, high and p. A figure that does not
        exist is None, and the open end of a profile interval is infinite.
        """
        return self._rows(range(len(self._figures)))

    @property
    def statistics(self) -> dict[str, float]:
        """Those that apply of df, rss, chi2, deviance, aic and so on, as in R."""
        return self._statistics.figures

    @property
    def covariance(self) -> Array:
        """Of the parameters, in the table's order; NaN where there is none."""
        return self.evidence.covariance

    @property
    def stderr_kind(self) -> str:
        """How the standard errors were found, or why there are none."""
        if self.evidence.uncertainty:
            return self.evidence.uncertainty.kind
        return report.without_errors(self.evidence)

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the table."""
        found = [self._statistics.misfit] if self._statistics.misfit else []
        errors, ends = self._figures[:, 1:2], self._figures[:, 2:4]
        lacking = np.isnan(errors) & bool(self.evidence.fit.redundant)
        lacking[: len(self.evidence.x)] = False
        for text, cells in (
            ("Redundant parameters leave no standard error", lacking),
            ("The data leave the interval open", np.isinf(ends)),
            ("The profile found no end", np.isnan(ends) & (errors > 0)),
        ):
            rows = self._rows(np.flatnonzero(cells.any(axis=1)))
            found += [f"{text} for {', '.join(r['name'] for r in rows)}."] * bool(rows)
        return found

    @cached_property
    def basis(self) -> Basis:
        return basis_of(self.evidence.counted, self._statistics)

    @cached_property
    def bands(self) -> Bands:
        if len(self.covariance) > runtime.LARGEST_COVARIANCE:
            raise InputError("a band needs the covariance, which is too large to form")
        anchored = self.evidence.anchored
        root = anchored.root
        root = root_of(anchored.covariance, anchored.held) if root is None else root
        bands = self.basis.bands(anchored.x, root, anchored.flat)
        return replace(bands, usual=partial(usual_weight, anchored))

    def band(
        self, *data: Any, kind: Kind = "confidence", **named: Any
    ) -> tuple[Array, Array]:
        """Return the low and high limits at new inputs, given as to `fit.predict`.

        A confidence band holds the true curve, and a prediction band a new row. For
        the latter, `sigma` or `sample_weight` gives the precision of the new rows.
        Without it, they are as precise as the fitted rows that predict the same.
        """
        fit, layout = self.evidence.fit, self.evidence.problem.layout
        weight = named.pop("sample_weight", None)
        if "sigma" in named and "sigma" not in (c.name for c in layout.model.data):
            weight = precision_of(named.pop("sigma"))

        def predict(x: Array) -> Array:
            return replace(fit, params=layout.params(x)).predict(*data, **named)

        return self.bands.around(predict, kind, self.level, weight)

    def as_dict(self) -> dict[str, Any]:
        """Return the results as JSON can hold them: an open end is None."""
        covariance = None
        if len(self.covariance) <= MOST_IN_COVARIANCE:
            known = np.isfinite(self.covariance)
            covariance = np.where(known, self.covariance, np.array(None)).tolist()
        return {
            "table": [
                {
                    key: None if cell in (inf, -inf) else cell
                    for key, cell in row.items()
                }
                for row in self.table
            ],
            "level": self.level,
            "interval": self.interval,
            "statistics": self.statistics,
            "covariance": covariance,
            "warnings": self.warnings,
            "basis": asdict(self.basis),
        }

    def report(self, scores: Sequence[str] = ()) -> str:
        """Return the table and the lines below it, with further lines of `scores`."""
        evidence = self.evidence
        shown = report.shown_rows(len(evidence.x), len(self._derived))
        table = report.table(evidence, self._rows(shown), self.level)
        method = report.intervals(self.interval, evidence.counted.df)
        method += "; p tests the value 0" * bool(self._derived)  # not 1, as for a ratio
        has_intervals = not np.isnan(self._figures[:, 2]).all()
        lines = [*report.statistics(self.statistics), *scores]
        lines += [f"standard errors: {self.stderr_kind}", *[method] * has_intervals]
        lines += report.correlations(evidence, shown)
        return "\n".join([table, "", *lines, *map(report.wrapped, self.warnings)])

    def __repr__(self) -> str:
        return f"{self.evidence.fit.message}\n\n{self.report()}"

    @cached_property
    def _statistics(self) -> Statistics:
        return statistics_of(self.evidence.counted)

    def _rows(self, which: Iterable[int]) -> list[Row]:
        layout = self.evidence.problem.layout
        keys = "estimate", "stderr", "low", "high", "p"
        rows = []
        for i in which:
            name = (
                layout.label(i) if i < layout.size else self._derived[i - layout.size]
            )
            cells = [None if isnan(n) else n for n in self._figures[i].tolist()]
            rows.append({"name": name, **dict(zip(keys, cells, strict=True))})
        return rows
