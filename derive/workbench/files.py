"""Output files: checked before the work begins, and written whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from derive.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

OPENING = 1 << 16  # characters, which hold the first lines of any output
_BINARY = {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq"}
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def check_output(path: PathLike, keep: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the files to `keep`."""
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target.parent):
        raise InputError(f"{path}: there is no folder {Path(path).parent}.")
    if os.path.exists(target) and not target.is_file():
        raise InputError(f"{path} is not a plain file. Choose another name.")
    for other in keep:
        both = os.path.exists(target) and os.path.exists(other)
        if Path(os.path.realpath(other)) == target or (both and target.samefile(other)):
            raise InputError(
                f"Writing {path} would replace {other}. Choose another name."
            )


def check_text_output(
    path: PathLike, keep: Iterable[PathLike], form: str, opening: str
) -> None:
    """Also refuse to replace anything but earlier output, which begins as `opening`."""
    check_output(path, keep)
    if Path(path).suffix.lower() in _BINARY:
        raise InputError(f"{path} would hold {form}. End its name in .{form.lower()}.")
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            start = file.read(OPENING)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    if start and not re.match(opening, start):
        raise InputError(
            f"{path} exists, and is not earlier output of this command. "
            "Choose another name, or delete it first."
        )


def write_whole(path: PathLike, content: bytes | Iterable[bytes]) -> None:
    """Write a file in one step, so that a failure leaves the earlier one as it was."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".derive-{os.urandom(6).hex()}.tmp")
    try:
        try:
            with draft.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error


def inert(label: Any) -> Any:
    """Mark as text a label that a spreadsheet would run as a formula."""
    if not isinstance(label, str) or not label.startswith(_FORMULA_SIGNS):
        return label
    return label if label[1:].isdigit() and label[0] == "-" else f"'{label}"
