"""What a module runs on: the runtime with NumPy or with Numba, or NumPy alone."""

from typing import Literal, TypeAlias

from derive.errors import InputError
from derive.extras import require

Target: TypeAlias = Literal["numpy", "numba", "standalone"]
TARGETS: tuple[Target, ...] = ("numpy", "numba")


def target_named(name: object) -> Target:
    """Read a choice among the targets that have the runtime."""
    if name not in TARGETS:
        raise InputError(f"there is no target {name!r}; choose {' or '.join(TARGETS)}")
    return TARGETS[TARGETS.index(name)]


def require_libraries(target: Target) -> None:
    """Say how to install what a module needs, before its import fails for it."""
    if target == "numba":
        require("numba", "numba")
