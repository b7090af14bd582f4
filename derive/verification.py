"""`verify`: judge a spec's claims, and check its module against the formula."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from derive.check import Check, check_module
from derive.driver import trainer_of
from derive.emit.folder import Folder, read_source
from derive.emit.loading import carried_by, from_disk
from derive.emit.stamp import provenance
from derive.emit.target import require_libraries
from derive.language import Problem, Source, Spec, builtin_names, load, problem_of
from derive.proof import derived, judge
from derive.proof.report import readings
from derive.report import Findings, Report


def verify(
    *specs: Source,
    claim: str | Sequence[str] = (),
    out: str | os.PathLike[str] = "generated",
    **keys: Any,
) -> Report:
    """Prove or refute claims, and check trainers against finite differences.

    Args:
        *specs: Built-ins' names, or paths of specs or of generated modules. With none
            and no keys, every built-in.
        claim: Further claims, such as "dE/db = yhat - y".
        out: A module here that carries the same spec is checked, not a fresh one.
        **keys: Keys of a spec, such as `model`, `loss` and `params`.
    """
    keys = {key: value for key, value in keys.items() if value is not None}
    extra = [claim] if isinstance(claim, str) else claim
    models = []
    for source in specs or ([None] if keys else builtin_names()):
        spec, path = _locate(source, keys, Folder(Path(out)))
        problem = problem_of(spec)
        findings = Findings(
            f"{spec.name} ({path})" if path else spec.name,
            claims=tuple(judge(problem, extra)),
            readings=tuple(readings(problem)),
            derived=tuple(derived(problem)),
            checks=tuple(_checks(problem, path)),
            fresh=path is None,
        )
        models.append(findings)
    return Report(tuple(models))


def _locate(
    source: Source, keys: dict[str, Any], folder: Folder
) -> tuple[Spec, Path | None]:
    """Return a spec, and its module on disk if there is one."""
    if isinstance(source, str | os.PathLike) and Path(source).suffix == ".py":
        path = Path(source)
        return load(carried_by(path, read_source(path)).spec, **keys), path
    spec = load(source, **keys)
    path = folder.module(spec.name)
    text = read_source(path) if os.path.isfile(path) else ""
    ours = provenance(text) != "foreign" and carried_by(path, text).spec == spec
    return spec, path if ours else None


def _checks(problem: Problem, path: Path | None) -> list[Check]:
    if path is None:
        return check_module(problem, trainer_of(problem.spec), edges=True)
    source = read_source(path)
    require_libraries(carried_by(path, source).target)
    try:
        module = from_disk(path, source)
    except Exception as error:  # An edited module may fail in any way.
        detail = f"{type(error).__name__}: {error}"
        return [Check(problem.name, "import", ok=False, error=None, detail=detail)]
    return check_module(problem, module, edges=True)
