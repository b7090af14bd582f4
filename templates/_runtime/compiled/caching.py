"""Compiling a loop when it is first called, and keeping it on disk.

Numba files compiled code under the path and the name of the function's module, and
does not notice a change in what the function calls. Ours are filed under a digest of
their code, of this package and of Numba's version, so one entry serves a trainer in
memory and in any folder, and none is ever stale.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import resources
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from .simd import numba, types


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
    return (
        f"{function.__name__}_{_digest((parts, series, _SUPPORT, numba.__version__))}"
    )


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


def _entry(name: str) -> Path:
    """Make the empty file beside which Numba keeps a loop."""
    chosen = os.environ.get("DERIVE_GD_CACHE")
    home = chosen or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(home, "" if chosen else "derive-gd", "compiled")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    file = folder.resolve() / f"{name}.py"
    if not file.exists():
        file.touch()
    return file


class _Saved:
    """The files that Numba keeps of a loop. It would run damaged ones unchecked."""

    def __init__(self, entry: Path, folder: str) -> None:
        self._checksum, self._folder = entry.with_suffix(".sum"), Path(folder)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"{self._checksum.stem}*.nb[ic]"))

    def _found(self) -> bytes:
        return hashlib.sha256(b"".join(map(Path.read_bytes, self._files()))).digest()

    def is_sealed(self) -> bool:
        return self._checksum.is_file() and self._checksum.read_bytes() == self._found()

    def seal(self) -> None:
        if not self.is_sealed():
            self._checksum.write_bytes(self._found())

    def remove(self) -> None:
        for file in self._files():
            file.unlink(missing_ok=True)


def compiled_for(function: Any, args: list[Any], packed: int) -> Any:
    """Compile the one version that serves all arguments with these numbers of axes."""

    def kind(place: int, arg: Any) -> Any:
        if not np.ndim(arg):
            return types.float64
        layout = "C" if place < packed else "A"
        element = types.intp if arg.dtype.kind == "i" else types.float64
        return types.Array(element, arg.ndim, layout, readonly=True, aligned=False)

    signature = tuple(kind(*each) for each in enumerate(args))
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    loop = jit()(_anonymous(function))
    # A disk that is full or read-only, or a user without a home, gets no cache.
    with suppress(OSError, RuntimeError):
        entry = _entry(_name(function))
        cached = jit(cache=True)(_anonymous(function, entry))
        saved = _Saved(entry, cached.stats.cache_path)
        if not saved.is_sealed():
            saved.remove()
        try:
            cached.compile(signature)
        finally:
            loop = cached if cached.signatures else loop
        saved.seal()
    # The runtime has made sure of the types, which the dispatcher would test again.
    return loop.compile(signature)
