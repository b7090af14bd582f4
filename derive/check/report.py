"""The result of a check, and how its numbers are written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_SHOWN_ENTRIES = 12
_SHOWN_NAMES = 16


@dataclass(frozen=True)
class Check:
    """What one check found.

    Attributes:
        check: What was compared, such as "loss", "dE/dw" or "accuracy".
        error: The worst relative error, where there is a finite one.
        detail: A few plain lines: how much was compared, and where it went wrong.
    """

    model: str
    check: str
    ok: bool
    error: float | None
    detail: str


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def indexed(name: str, entry: int, shape: tuple[int, ...]) -> str:
    """Name one entry of an array, such as `W[2, 0]`."""
    index = ", ".join(map(str, np.unravel_index(entry, shape)))
    return f"{name}[{index}]" if shape else name


def written(values: Mapping[str, Any]) -> str:
    """Write named numbers and arrays on one line."""
    pairs = [f"{name} = {_array(np.asarray(v))}" for name, v in values.items()]
    more = ["..."] if len(pairs) > _SHOWN_NAMES else []
    return ", ".join(pairs[:_SHOWN_NAMES] + more)


def raised(error: Exception) -> str:
    return f"the module raised {type(error).__name__}: {error}"


def _array(value: Any) -> str:
    if not value.ndim:
        return f"{value:.6g}"
    shown = max(1, _SHOWN_ENTRIES * len(value) // value.size)
    more = ["..."] if len(value) > shown else []
    return f"[{', '.join([*map(_array, value[:shown]), *more])}]"
