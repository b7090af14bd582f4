"""A fit as a JSON file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.workbench.classes import Classes
from derive.workbench.files import PathLike, check_text_output, write_whole

FORMAT, VERSION = "derive-gd fit", 1


@dataclass(frozen=True)
class SavedFit:
    """All that a prediction needs.

    Attributes:
        columns: The file's columns for each name of the formula.
        positions: All the columns of a file that had no header; otherwise none.
    """

    model: str
    spec: Mapping[str, Any]
    constants: Mapping[str, float]
    columns: Mapping[str, Sequence[str]]
    positions: Sequence[str]
    classes: Mapping[str, Classes]
    params: Mapping[str, Any]


def check_save(path: PathLike, keep: Iterable[PathLike]) -> None:
    """Refuse a path for a fit, before the work that leads to it."""
    check_text_output(path, keep, "JSON", rf'{{\s*"format":\s*"{FORMAT}"')


def save(
    path: PathLike, fit: SavedFit, results: Mapping[str, Any], keep: Iterable[PathLike]
) -> None:
    """Write a fit, with `results` that are only for people and other programs."""
    content = {"format": FORMAT, "version": VERSION, **asdict(fit), **results}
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
    if content.get("version") != VERSION:
        raise InputError(
            f"{path} is in version {content.get('version')!r} of the format, and this "
            f"derive-gd reads version {VERSION}. Upgrade it, or train again."
        )
    for field in fields(SavedFit):
        kind = {"model": str, "positions": list}.get(field.name, dict)
        if not isinstance(content.get(field.name), kind):
            raise damaged(path, field.name)
    if not all(_is_list(names, str) for names in content["columns"].values()):
        raise damaged(path, "columns")
    if not all(map(_is_finite, content["params"].values())):
        raise damaged(path, "params")
    try:
        classes = {name: _classes(**each) for name, each in content["classes"].items()}
    except (TypeError, ValueError) as error:
        raise damaged(path, "classes") from error
    kept = {field.name: content[field.name] for field in fields(SavedFit)}
    kept["classes"] = classes
    return SavedFit(**kept)


def damaged(path: PathLike, key: str) -> InputError:
    return InputError(f"{path} is damaged: {key!r} is absent or wrong. Train again.")


def _classes(labels: Any, codes: Any, cut: Any) -> Classes:
    texts_or_numbers = _is_list(labels, str) or _is_list(labels, int | float)
    coded = codes is None or (
        _is_list(codes, int | float) and len(codes) == len(labels)
    )
    if not (texts_or_numbers and coded and (cut is None or len(labels) == 2)):
        raise ValueError
    return Classes(labels, codes, None if cut is None else float(cut))


def _is_finite(value: Any) -> bool:
    try:
        return bool(np.isfinite(value).all())
    except (TypeError, ValueError):
        return False


def _is_list(value: Any, kind: Any) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(item, kind) for item in items)
