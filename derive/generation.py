"""`generate`: bring a folder of trainers up to date."""

import keyword
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from derive.cache import cached_source
from derive.calculus import Derivation
from derive.emit.folder import Folder, from_another_spec, hand_written
from derive.emit.loading import Carried
from derive.emit.module import source_of
from derive.emit.target import Target, target_named
from derive.errors import InputError
from derive.language import Source, builtin_names, load, problem_of


@dataclass(frozen=True)
class Generated:
    """What `generate` did.

    Attributes:
        modules: The path of each trainer, with the names taken for data columns.
        changed: The files that were written or removed; with `check`, that would be.
    """

    modules: dict[Path, tuple[str, ...]]
    changed: tuple[Path, ...]


def generate(
    *specs: Source,
    out: str | os.PathLike[str] = "generated",
    target: str | None = None,
    standalone: bool = False,
    check: bool = False,
    force: bool = False,
    **keys: Any,
) -> Generated:
    """Derive, check and write trainers: all of them, or none.

    Args:
        *specs: Built-ins' names or paths. With none and no keys, every built-in.
        target: "numpy" or "numba". With none, a module that is there keeps its own.
        standalone: Make each trainer one file, with a plain loop of descent.
        check: Write nothing; only say what is stale.
        force: Replace files that were edited, or came from elsewhere.
        **keys: Keys of a spec, such as `name`, `model`, `loss` and `params`.
    """
    folder = Folder(Path(out))
    present = folder.modules()
    wanted = _wanted(folder, specs, keys)
    _check_case(wanted, present)
    risks = {
        folder.module(name): "was generated from another spec"
        for name, new in wanted.items()
        if name in present and from_another_spec(present[name], new)
    }
    for name, old in present.items():
        if new := wanted.get(name):
            origin = old.origin if new.spec == old.spec else new.origin
            wanted[name] = Carried(new.spec, origin, old.target)
    if chosen := _chosen_target(target, standalone):
        wanted = {name: replace(each, target=chosen) for name, each in wanted.items()}
    compiled = any(each.target == "numba" for each in (present | wanted).values())
    alone = all(each.target == "standalone" for each in wanted.values())
    changes = {} if alone else folder.changes(folder.runtime(compiled=compiled))
    if changes:  # The other trainers here run on the same runtime.
        sharing = {n: old for n, old in present.items() if old.target != "standalone"}
        wanted = sharing | wanted

    modules = {}
    for name, each in wanted.items():
        problem = problem_of(each.spec)
        source = (
            source_of(Derivation(problem), each.origin, each.target)
            if check
            else cached_source(each.spec, each.origin, each.target)
        )
        changes |= folder.changes({folder.module(name): source})
        taken = [column.name for column in problem.data if not column.declared]
        modules[folder.module(name)] = tuple(taken)
    if not check:
        for path in () if force else changes:
            if risk := hand_written(path) or risks.get(path):
                raise InputError(
                    f"{path} {risk}; move it, or pass --force to replace it"
                )
        folder.write(changes)
    return Generated(modules, tuple(changes))


def _chosen_target(target: str | None, standalone: bool) -> Target | None:
    chosen = None if target is None else target_named(target)
    if standalone and chosen == "numba":
        raise InputError("a standalone trainer uses only NumPy; leave out the target")
    return "standalone" if standalone else chosen


def _check_case(wanted: Collection[str], present: Collection[str]) -> None:
    """On macOS and Windows, one of two such modules would replace the other."""
    for name, other in product(wanted, [*wanted, *present]):
        if name != other and name.casefold() == other.casefold():
            raise InputError(
                f"the trainers {name!r} and {other!r} differ only in case; rename one"
            )


def _wanted(
    folder: Folder, sources: tuple[Source, ...], keys: dict[str, Any]
) -> dict[str, Carried]:
    keys = {key: value for key, value in keys.items() if value is not None}
    overridden = bool(keys.keys() - {"name"})
    wanted: dict[str, Carried] = {}
    for source in sources or ([None] if keys else builtin_names()):
        new = Carried(
            load(source, **keys), folder.origin(source, overridden=overridden)
        )
        name = new.spec.name
        if not name.isidentifier() or name[0] == "_" or keyword.iskeyword(name):
            raise InputError(f"Python cannot import a trainer as {name!r}; give --name")
        if wanted.setdefault(name, new).spec != new.spec:
            raise InputError(f"two specs have the name {name!r}; rename one")
    return wanted
