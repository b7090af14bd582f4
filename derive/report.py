"""What `verify` found: the verdict on each claim, and the result of each check."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from derive.check import Check
from derive.errors import printable
from derive.proof import Verdict

Row: TypeAlias = tuple[str, Sequence[str]]  # A word for the margin, and its lines.
_MARGIN = 9
_GREEN, _RED, _AMBER = "#1a7f37", "#cf222e", "#9a6700"
_COLOURS = {
    "proved": _GREEN, "ok": _GREEN, "refuted": _RED, "FAILED": _RED,
    "unproved": _AMBER, "warning": _AMBER,
}  # fmt: skip


@dataclass(frozen=True)
class Findings:
    """The results for one model.

    Attributes:
        subject: The model's name, and the file that was checked, if one was.
        derived: Its gradient and its worked example, a line each.
        checks: Of the trainer, against finite differences.
        code: Of the user's own function, against the derived gradient.
        readings: The spec's formulas as they were understood.
        fresh: The trainer was made for this report, so its faults are ours.
    """

    subject: str
    derived: tuple[str, ...] = ()
    claims: tuple[Verdict, ...] = ()
    checks: tuple[Check, ...] = ()
    code: tuple[Check, ...] = ()
    readings: tuple[str, ...] = ()
    fresh: bool = False

    @property
    def ok(self) -> bool:
        return not self.status

    @property
    def status(self) -> int:
        failed = self.failures()
        if failed.claims or failed.code or (failed.checks and not self.fresh):
            return 1
        if any(check.check == "points" for check in failed.checks):
            return 2  # The spec is too large to check, or is defined nowhere.
        return 3 if failed.checks else 0

    def failures(self) -> "Findings":
        claims = tuple(claim for claim in self.claims if claim.verdict == "refuted")
        checks, code = (
            tuple(check for check in each if not check.ok)
            for each in (self.checks, self.code)
        )
        readings = self.readings if claims else ()
        return Findings(self.subject, (), claims, checks, code, readings)

    def rows(self) -> Iterator[Row]:
        """Yield what the user asked about, then what went wrong, then the rest."""
        asked = [claim for claim in self.claims if claim.asked]
        yield from map(_claim_row, asked)
        yield from map(_code_row, self.code)
        for claim in sorted(self.claims, key=lambda each: each.verdict == "proved"):
            if claim.verdict == "proved" and (asked or self.code) and not claim.asked:
                yield "proved", [claim.reading or claim.claim]
            elif not claim.asked:
                yield _claim_row(claim)
        yield "read as", self.readings
        yield "derived", self.derived
        yield from _trainer_rows(self.checks)
        if self.status == 3:
            yield "", ["This is a fault in derive-gd, and not in your formulas."]

    def lines(self) -> Iterator[tuple[str, str]]:
        """Yield each line of the rows, with the word for its margin."""
        for word, texts in self.rows():
            lines = (line for text in texts for line in text.splitlines())
            for i, line in enumerate(lines):
                yield "" if i else word, printable(line)

    def __str__(self) -> str:
        lines = (f"  {word:<{_MARGIN}}{line}" for word, line in self.lines())
        return "\n".join([printable(self.subject), *lines])

    def html(self) -> str:
        lines = (
            f'  <b style="color: {_COLOURS.get(word, "inherit")}">{word:<{_MARGIN}}</b>'
            + html.escape(line)
            for word, line in self.lines()
        )
        title = f"<b>{html.escape(printable(self.subject))}</b>"
        # MathJax leaves a <pre> alone, so a claim typed in LaTeX stays as typed.
        return "<pre>" + "\n".join([title, *lines]) + "</pre>"


def _claim_row(claim: Verdict) -> Row:
    if not claim.reading:
        return claim.verdict, [claim.claim, claim.detail]
    if claim.detail.startswith(f"{claim.reading}, for any"):
        return claim.verdict, [claim.claim, f"Read as {claim.detail}"]
    detail = claim.detail.splitlines()
    others = (line for line in detail if line != claim.reading)
    return claim.verdict, [claim.claim, f"Read as {claim.reading}", *others]


def _code_row(check: Check) -> Row:
    word = "warning" if "\n" in check.detail else "ok"
    return word if check.ok else "FAILED", [f"{check.check}: {check.detail}"]


def _trainer_rows(checks: Sequence[Check]) -> Iterator[Row]:
    """Give each failed check a row, and those that passed one line together."""
    for check in checks:
        if not check.ok:
            yield "FAILED", [f"{check.check}: {check.detail}"]
    passed = [check for check in checks if check.ok and check.check != "accuracy"]
    if not passed:
        return
    worst = max(check.error or 0 for check in passed)
    within = f"to {worst:.0e}" if worst else "exactly"
    line = f"the trainer matches finite differences {within}"
    if not all(check.ok for check in checks):
        line = f"{', '.join(check.check for check in passed)}: they match {within}"
    accuracy = [c.detail for c in checks if c.ok and c.check == "accuracy"]
    yield "ok", ["; ".join([line, *accuracy])]


@dataclass(frozen=True, repr=False)
class Report:
    """The findings for each model. It is true if nothing was refuted or failed."""

    models: tuple[Findings, ...]

    @property
    def ok(self) -> bool:
        return all(model.ok for model in self.models)

    @property
    def status(self) -> int:
        """The command's exit status. A refutation comes before a fault of ours."""
        return min((model.status for model in self.models if not model.ok), default=0)

    @property
    def claims(self) -> list[Verdict]:
        return [claim for model in self.models for claim in model.claims]

    @property
    def checks(self) -> list[Check]:
        return [check for model in self.models for check in model.code + model.checks]

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "claims": [asdict(claim) for claim in self.claims],
            "checks": [asdict(check) for check in self.checks],
            "derived": {model.subject: list(model.derived) for model in self.models},
            "readings": {model.subject: list(model.readings) for model in self.models},
        }

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.models))

    def _repr_html_(self) -> str:
        return "\n".join(model.html() for model in self.models)
