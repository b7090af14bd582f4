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
from derive.errors import InputError
from derive.language import Problem, Source, Spec, builtin_names, load, problem_of
from derive.proof import derived, judge
from derive.proof.report import readings
from derive.report import Findings, Report
from derive.user_code import Code, check_code, function_of


def verify(
    *specs: Source,
    claim: str | Sequence[str] = (),
    code: Code | None = None,
    out: str | os.PathLike[str] = "generated",
    **keys: Any,
) -> Report:
    """Prove or refute claims, and check your gradient code and the trainer.

    Args:
        *specs: Built-ins' names, or paths of specs or of generated modules. With none
            and no keys, every built-in.
        claim: Further claims, such as "dE/db = yhat - y".
        code: Your own function for the gradient of the mean loss, or "file.py:name".
            Its arguments are matched by name to parameters, data and constants, with
            rows on the first axis. It returns a dict, or a tuple in declared order.
        out: A module here that carries the same spec is checked, not a fresh one.
        **keys: Keys of a spec, such as `model`, `loss` and `params`.
    """
    keys = {key: value for key, value in keys.items() if value is not None}
    extra = [claim] if isinstance(claim, str) else claim
    sources: Sequence[Source] = specs or ([None] if keys else builtin_names())
    if code is not None and len(sources) > 1:
        raise InputError("code is checked against one spec; name it, or give its loss")
    function = None if code is None else function_of(code)
    models = []
    for source in sources:
        spec, path = _locate(source, keys, Folder(Path(out)))
        problem = problem_of(spec)
        findings = Findings(
            f"{spec.name} ({path})" if path else spec.name,
            claims=tuple(judge(problem, extra)),
            code=() if function is None else tuple(check_code(problem, function)),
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
        return _fresh_checks(problem) if problem.data else []
    source = read_source(path)
    require_libraries(carried_by(path, source).target)
    try:
        module = from_disk(path, source)
    except Exception as error:  # An edited module may fail in any way.
        detail = f"{type(error).__name__}: {error}"
        return [Check(problem.name, "import", ok=False, error=None, detail=detail)]
    return check_module(problem, module, edges=True)


def _fresh_checks(problem: Problem) -> list[Check]:
    try:
        trainer = trainer_of(problem.spec)
    except InputError:
        raise
    except Exception as error:  # The verdicts stand without a trainer.
        detail = f"it could not be made: {type(error).__name__}: {error}"
        return [Check(problem.name, "trainer", ok=False, error=None, detail=detail)]
    return check_module(problem, trainer, edges=True)
