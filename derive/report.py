"""What `verify` found: the verdict on each claim, and the result of each check."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from derive.check import Check
from derive.proof import Verdict


@dataclass(frozen=True)
class Findings:
    """The results for one model.

    Attributes:
        subject: The model's name, and the file that was checked, if one was.
        derived: Its gradient and its worked example, a line each.
    """

    subject: str
    derived: tuple[str, ...] = ()
    claims: tuple[Verdict, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def ok(self) -> bool:
        refuted = any(claim.verdict == "refuted" for claim in self.claims)
        return not refuted and all(check.ok for check in self.checks)

    def failures(self) -> "Findings":
        claims = tuple(claim for claim in self.claims if claim.verdict == "refuted")
        checks = tuple(check for check in self.checks if not check.ok)
        return Findings(self.subject, (), claims, checks)

    def __str__(self) -> str:
        lines = [self.subject, *(f"  {line}" for line in self.derived)]
        for claim in self.claims:
            lines += [f"  {claim.verdict:<9}{claim.claim}", _indented(claim.detail)]
        for check in self.checks:
            first, _, rest = check.detail.partition("\n")
            if check.ok and check.error is not None and check.check != "accuracy":
                first += f", relative error {check.error:.0e}"
            lines += [f"  {'ok' if check.ok else 'FAILED':<9}{check.check}: {first}"]
            lines += [_indented(rest)]
        return "\n".join(filter(None, lines))


def _indented(text: str) -> str:
    return textwrap.indent(text, " " * 11)


@dataclass(frozen=True)
class Report:
    """The findings for each model. It is true if nothing was refuted or failed."""

    models: tuple[Findings, ...]

    @property
    def ok(self) -> bool:
        return all(model.ok for model in self.models)

    @property
    def claims(self) -> list[Verdict]:
        return [claim for model in self.models for claim in model.claims]

    @property
    def checks(self) -> list[Check]:
        return [check for model in self.models for check in model.checks]

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "claims": [asdict(claim) for claim in self.claims],
            "checks": [asdict(check) for check in self.checks],
            "derived": {model.subject: list(model.derived) for model in self.models},
        }

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.models))
