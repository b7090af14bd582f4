"""Checked trainers, kept in the user's cache so that a spec is derived only once.

Nothing here imports SymPy until it has to derive, since that import takes longer than
most fits.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from derive.emit.loading import Trainer, in_memory
from derive.emit.stamp import provenance, stamped, tool_digest
from derive.emit.target import Target, require_libraries, target_named
from derive.language.spec import Source, Spec, load
from derive.outline import Outline, outline_text

if TYPE_CHECKING:
    from derive.language import Problem

KEPT = 1000  # entries, of 20 kB or so at most; those written longest ago make room


def build(spec: Source = None, /, *, target: Target = "numpy", **keys: Any) -> Trainer:
    """Return a checked trainer, without writing a file outside the user's cache.

    Args:
        spec: A built-in's name, the path of a TOML file, or a dict of a spec's keys.
        target: "numba" compiles the loops over rows.
        **keys: Keys of a spec, such as `model`, `loss` and `params`.
    """
    loaded = load(spec, **keys)
    return in_memory(loaded.name, cached_source(loaded, "", target_named(target)))


def cached_source(spec: Spec, origin: str, target: Target) -> str:
    """Return a checked module's source."""
    require_libraries(target)

    def derived() -> str:
        from derive.driver import checked_source

        return checked_source(spec, origin, target)

    return _cached([vars(spec), origin, target], derived)


def cached_problem(spec: Spec) -> "Problem":
    """Return what serves as a spec's problem, without SymPy if it was read before."""

    def read() -> str:
        from derive.language import problem_of

        return stamped(outline_text(problem_of(spec)))

    return cast("Problem", Outline(spec, _cached([vars(spec)], read)))


def cached_answer(spec: Spec, question: list[Any], answer: Callable[[], bool]) -> bool:
    """Return a fact about a spec's formulas, without SymPy if it was asked before."""
    text = _cached([vars(spec), "answer", question], lambda: stamped(f"{answer()}\n"))
    return "True" in text.splitlines()


def _cached(key: list[Any], make: Callable[[], str]) -> str:
    """Return a stamped text. A cache that cannot be used is passed over."""
    name = hashlib.sha256(json.dumps([tool_digest(), *key]).encode()).hexdigest()[:32]
    with suppress(OSError, RuntimeError, UnicodeError):
        text = (_folder() / name).read_text("utf-8")
        if provenance(text) == "generated":  # Its fingerprint shows any damage.
            return text
    text = make()
    with suppress(OSError, RuntimeError):
        _keep(_folder() / name, text)
    return text


def _folder() -> Path:
    """Raises RuntimeError for a user who has no home."""
    if chosen := os.environ.get("DERIVE_GD_CACHE"):
        return Path(chosen, "trainers")
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "derive-gd", "trainers")


def _keep(path: Path, source: str) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(uuid.uuid4().hex)
    try:
        draft.write_text(source, "utf-8", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    entries = list(path.parent.glob("[0-9a-f]" * 32))
    if len(entries) > KEPT:
        for entry in sorted(entries, key=os.path.getmtime)[:-KEPT]:
            entry.unlink()
