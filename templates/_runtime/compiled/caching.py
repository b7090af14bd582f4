"""Compiling a loop when it is first called, and keeping it on disk.

Numba files compiled code under the path and the name of the function's module, and
does not notice a change in what the function calls. Ours are filed under a digest of
their code and of this package, so one entry serves a trainer in memory and in any
folder, and none is ever stale.
"""

import hashlib
import os
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from .vectors import numba, types


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


# Comments are left out, since the copy in a folder has one more.
_SUPPORT = _digest(
    sorted(
        [line for line in file.read_text("utf-8").splitlines() if line[:1] != "#"]
        for file in resources.files(__package__).iterdir()
        if file.name.endswith(".py")
    )
)


def _anonymous(function: Any, file: Path | None = None) -> Any:
    """Copy a function so that its compiled code refers to no module of ours."""
    code = function.__code__
    if file is not None:
        code = code.replace(co_filename=str(file), co_firstlineno=1)
    copy = FunctionType(code, function.__globals__)
    copy.__module__, copy.__qualname__ = "numba", _name(function)
    return copy


def _name(function: Any) -> str:
    code = function.__code__
    named = map(function.__globals__.get, code.co_names)
    series = [value for value in named if isinstance(value, tuple)]
    parts = code.co_code, code.co_consts, code.co_names, code.co_argcount
    return f"{function.__name__}_{_digest((parts, series, _SUPPORT))}"


def helper(*, reordered: bool = False, inlined: bool = False) -> Callable[[Any], Any]:
    """Compile a function that loops call. Only `reordered` lets a sum be regrouped."""
    liberties = {"reassoc", "contract"} if reordered else False
    compiled = numba.njit(
        fastmath=liberties,
        forceinline=inlined,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,  # It allocates nothing, so it need not count references.
    )
    return lambda function: compiled(_anonymous(function))


def _entry(name: str) -> Path | None:
    """Make the empty file beside which Numba keeps a loop, if that is allowed."""
    try:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("DERIVE_GD_CACHE") or Path(home, "derive-gd"))
        folder.mkdir(parents=True, exist_ok=True)
        file = folder.resolve() / f"{name}.py"
        file.open("a").close()
    except (OSError, RuntimeError):  # read-only, or a user without a home
        return None
    return file


def compiled_for(function: Any, args: list[Any], packed: int) -> Any:
    """Compile the one version that serves all arguments with these numbers of axes."""

    def kind(place: int, arg: Any) -> Any:
        if not np.ndim(arg):
            return types.float64
        layout = "C" if place < packed else "A"
        element = types.intp if arg.dtype.kind == "i" else types.float64
        return types.Array(element, arg.ndim, layout, readonly=True, aligned=False)

    file = _entry(_name(function))
    dispatcher = numba.njit(
        [tuple(kind(*each) for each in enumerate(args))],
        nogil=True,
        cache=file is not None,
        error_model="numpy",
        no_cfunc_wrapper=True,
    )(_anonymous(function, file))
    # The runtime has made sure of the types, which the dispatcher would test again.
    return dispatcher.get_overload(dispatcher.signatures[0])
