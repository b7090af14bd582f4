"""A fit as a JSON file."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Classes
from derive.workbench.dataset import Fitted
from derive.workbench.files import PathLike, check_text_output, write_whole

FORMAT, VERSION = "derive-gd fit", 2


@dataclass(frozen=True)
class SavedFit(Fitted):
    """All that a prediction needs.

    Attributes:
        results: The file's other keys, such as "covariance", as they were read.
    """

    model: str
    spec: Mapping[str, Any]
    constants: Mapping[str, float]
    params: Mapping[str, Any]
    results: Mapping[str, Any] = field(default_factory=dict)


def check_save(path: PathLike, keep: Iterable[PathLike]) -> None:
    """Refuse a path for a fit, before the work that leads to it."""
    check_text_output(path, keep, "JSON", rf'{{\s*"format":\s*"{FORMAT}"')


def save(
    path: PathLike, fit: SavedFit, results: Mapping[str, Any], keep: Iterable[PathLike]
) -> None:
    """Write a fit, with its `results` beside it."""
    content = {"format": FORMAT, "version": VERSION, **asdict(fit), **results}
    del content["results"]
    # JSON has no infinity. In a spec it is a bound, and the same as none.
    content["spec"] = json.loads(
        json.dumps(fit.spec),
        parse_constant=lambda _: None,
        object_hook=lambda table: {k: v for k, v in table.items() if v is not None},
    )
    text = json.dumps(content, indent=2, ensure_ascii=False)
    check_save(path, keep)
    write_whole(path, f"{text}\n".encode())


def load_fit(path: PathLike) -> SavedFit:
    foreign = InputError(f"{path} is not a fit that `derive-gd train --save` wrote.")
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise foreign from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise foreign
    if content.get("version") == 1:  # It had no categorical features.
        content |= {"version": 2, "categories": {}}
    if content.get("version") != VERSION:
        raise InputError(
            f"{path} is in version {content.get('version')!r} of the format, and this "
            f"derive-gd reads up to version {VERSION}. Upgrade it, or train again."
        )
    keys = [each.name for each in fields(SavedFit) if each.name != "results"]
    for key in keys:
        kind = {"model": str, "positions": list}.get(key, dict)
        if not isinstance(content.get(key), kind):
            raise damaged(path, key)
    if not all(map(_are_labels, content["categories"].values())):
        raise damaged(path, "categories")
    if not all(_is_list(names, str) for names in content["columns"].values()):
        raise damaged(path, "columns")
    if not all(map(_is_finite, content["params"].values())):
        raise damaged(path, "params")
    try:
        classes = {name: _classes(**each) for name, each in content["classes"].items()}
    except (TypeError, ValueError) as error:
        raise damaged(path, "classes") from error
    content["classes"] = classes
    kept = {key: content.pop(key) for key in keys}
    return SavedFit(**kept, results=content)


def damaged(path: PathLike, key: str) -> InputError:
    return InputError(f"{path} is damaged: {key!r} is absent or wrong. Train again.")


def _classes(labels: Any, codes: Any, cut: Any) -> Classes:
    coded = codes is None or (
        _is_list(codes, int | float) and len(codes) == len(labels)
    )
    if not (_are_labels(labels) and coded and (cut is None or len(labels) == 2)):
        raise ValueError
    return Classes(labels, codes, None if cut is None else float(cut))


def _are_labels(value: Any) -> bool:
    alike = _is_list(value, str) or _is_list(value, int | float)
    return alike and len(set(value)) == len(value)


def _is_finite(value: Any) -> bool:
    try:
        return bool(np.isfinite(value).all())
    except (TypeError, ValueError):
        return False


def _is_list(value: Any, kind: Any) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(item, kind) for item in items)
