"""`train --by`: where the table of fits goes, and what is said about it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.cli.progress import Bar
from derive.errors import CheckError
from derive.workbench import files
from derive.workbench.groups import OUTCOME, fit_groups
from derive.workbench.wording import counted

if TYPE_CHECKING:
    from derive.workbench import Job, Request

# How an earlier table begins, as CSV or as JSON.
_EARLIER = rf'.*,{",".join(OUTCOME)}\n|\[\n.*"converged": '


def train_by(
    job: Job,
    request: Request | None,
    options: Mapping[str, Any],
    out: Path | None,
    as_json: bool,
    bar: Bar,
) -> None:
    """Fit each group, and write the table to `out` or to standard output."""
    if out:
        as_json |= out.suffix.lower() == ".json"
        form = "JSON" if as_json else "CSV"
        files.check_text_output(out, job.sources, form, _EARLIER)
    bar.say(f"{job}\n", err=not out)

    def show(done: int, count: int) -> None:
        bar.task, bar.share = f"fitted {done:,} of {count:,} groups", done / count

    bar.task = "fitting"
    table = fit_groups(job, request, **options, progress=show)
    bar.task, bar.share = "writing", None
    parts = table.json() if as_json else table.csv()
    if out:
        files.write_whole(out, map(str.encode, parts))
    else:
        for part in parts:
            bar.say(part.removesuffix("\n"), err=False)
    converged = int(table.converged.sum())
    if not converged:
        raise CheckError("No group converged; the message of each says why.")
    account = f"{converged:,} of {counted(len(table), 'group')} converged"
    account += "; the message of each other says why not" * (converged < len(table))
    bar.say(account + f"\nwrote {out}" * bool(out), err=not out)
