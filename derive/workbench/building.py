"""Build a trainer while its data file is being read."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import derive
from derive.errors import InputError
from derive.workbench.tables import Data, ReadOptions, Table, read_table
from derive.workbench.wording import listed

if TYPE_CHECKING:
    from derive.emit.loading import Trainer
    from derive.language import Problem, Source


def build_and_read(
    spec: Source, keys: Mapping[str, Any], data: Data, read: ReadOptions | None
) -> tuple[Problem, Trainer, Table]:
    """Return a spec's problem and checked trainer, and a file's table."""
    with ThreadPoolExecutor(1) as pool:
        table = pool.submit(read_table, data, read)  # pyarrow releases the GIL.
        from derive.cache import cached_problem
        from derive.language import load

        problem = cached_problem(load(spec, **keys))
        if table.done():
            table.result()  # A wrong path need not wait for the derivation.
        return problem, derive.build(problem.spec), table.result()


def constants_of(problem: Problem, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return values for a spec's constants, as keywords of its trainer."""
    from derive.language.syntax import normal_name

    known = {constant.name: constant.identifier for constant in problem.constants}
    for name in given:
        if normal_name(name) not in known:
            has = listed(known) or "none"
            raise InputError(f"The spec has no constant {name!r}; it has {has}.")
    return {known[normal_name(name)]: value for name, value in given.items()}
