"""`train --by`: where the table of fits goes, and what is said about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.cli.progress import Bar
from derive.errors import CheckError
from derive.workbench import files, groups
from derive.workbench.wording import counted

if TYPE_CHECKING:
    from derive.workbench import Job

# The first line of an earlier table, in either form.
_EARLIER = r'.*,rows,loss,converged,message\n|\[\n.*"converged": '


def train_by(
    job: Job, options: Mapping[str, Any], out: Path | None, as_json: bool, bar: Bar
) -> None:
    """Fit each group, and write the table to `out` or to standard output."""
    if out:
        as_json |= out.suffix.lower() == ".json"
        files.check_text_output(
            out, job.sources, "JSON" if as_json else "CSV", _EARLIER
        )
    bar.say(f"{job}\n", err=not out)
    table = groups.Groups(job, job.options(options))
    done = converged = 0

    def watched() -> Iterator[groups.Batch]:
        nonlocal done, converged
        for batch in table:
            done += len(batch)
            converged += sum(row[-2] for row in batch)
            bar.share = done / len(table)
            yield batch

    bar.task, bar.share = f"fitting {counted(len(table), 'group')}", 0.0
    parts = (groups.as_json if as_json else groups.as_csv)(table.headings, watched())
    if out:
        files.write_whole(out, (part.encode() for part in parts))
    else:
        for part in parts:
            bar.say(part.removesuffix("\n"), err=False)
    account = f"{converged:,} of {counted(done, 'group')} converged"
    account += "; the message of each other says why not" * (converged < done)
    if not converged:
        raise CheckError("No group converged; the message of each says why.")
    bar.say(account + f"\nwrote {out}" * bool(out), err=not out)
