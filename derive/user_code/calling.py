"""Find the user's function, call it with the names it asks for, and read its result."""

import inspect
import io
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from derive.check.space import Array
from derive.emit.folder import read_source
from derive.emit.loading import from_disk
from derive.errors import InputError
from derive.language import Problem
from derive.language.declarations import identifier
from derive.language.reader.vocabulary import AS_IN_CODE, loose

Function: TypeAlias = Callable[..., Any]
Code: TypeAlias = Function | str | os.PathLike[str]
_KEYS = ("{}", "d{}", "d_{}", "dE_d{}", "dE/d{}", "grad_{}")


class CodeError(Exception):
    """The function raised an error, or returned something that is not a gradient."""


def function_of(code: Code) -> Function:
    """Take a function as it is, or from "file.py:name"; by default, `gradient`."""
    if callable(code):
        return code
    if not isinstance(code, str | os.PathLike):
        raise InputError('code must be a function, or like "homework.py:gradient"')
    file, _, name = os.fspath(code).rpartition(":")
    if not (file and name.isidentifier()):
        file, name = os.fspath(code), "gradient"
    path = Path(file)
    source, folder = read_source(path), str(path.resolve().parent)
    sys.path.insert(0, folder)  # As for a script, so that it finds its neighbours.
    try:
        with redirect_stdout(io.StringIO()):
            names = vars(from_disk(path, source))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot run {path}: {raised(error, str(path))}") from None
    finally:
        sys.path.remove(folder)
    if not callable(function := names.get(name)):
        own = [n for n, v in names.items() if file_of(v) == str(path)]
        known = f"it has {', '.join(own)}" if own else "it defines none"
        raise InputError(f"{path} has no function {name!r}; {known}")
    return function  # type: ignore[no-any-return]


def file_of(function: object) -> str | None:
    return function.__code__.co_filename if inspect.isfunction(function) else None


def raised(error: BaseException, file: str | None) -> str:
    """Name an error, and the last line of the user's file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    place = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{place}: {str(error).strip()}"


def _plain(name: str) -> str:
    """Spell alike what people take for one name: θ and theta, x and X, y and y_true."""
    return loose(AS_IN_CODE.get(name, name)).casefold()


class Caller:
    """Calls a function with a problem's values.

    Attributes:
        wanted: The problem's name for each argument that is passed.
    """

    def __init__(self, problem: Problem, function: Function) -> None:
        self.problem, self.function = problem, function
        self.name = getattr(function, "__name__", "the function")
        try:
            self._signature = inspect.signature(function)
        except ValueError:
            raise InputError(f"the arguments of {self.name} have no names") from None
        self.wanted = self._matched()

    def _matched(self) -> dict[str, str]:
        known = {identifier(name): name for name in self.problem.symbols}
        known = {"params": "params"} | known
        wanted: dict[str, str] = {}
        for name, argument in self._signature.parameters.items():
            alike = [each for each in known if _plain(each) == _plain(name)]
            if argument.kind is argument.VAR_KEYWORD:
                others, taken = self.problem.variables, set(wanted.values())
                wanted |= {v.identifier: v.name for v in others if v.name not in taken}
            elif argument.kind is argument.VAR_POSITIONAL:
                continue
            elif name in known or len(alike) == 1:
                wanted[name] = known[name if name in known else alike[0]]
            elif argument.default is argument.empty:
                names = ", ".join(each.identifier for each in self.problem.variables)
                raise InputError(
                    f"{self.name} has an argument {name!r}, which the spec does not "
                    f"name; call its arguments {names}, or params for a dict of the "
                    "parameters"
                )
        return wanted

    def __call__(self, value_of: Callable[[str], Any]) -> dict[str, Array]:
        """Return the gradient by each parameter's name, in any shape."""
        parameters = self.problem.parameters
        call = self._signature.bind_partial()
        for argument, name in self.wanted.items():
            if name in self.problem.symbols:
                call.arguments[argument] = value_of(name)
            else:
                call.arguments[argument] = {
                    each.identifier: value_of(each.name) for each in parameters
                }
        further = {
            name: call.arguments.pop(name)
            for name in self.wanted.keys() - self._signature.parameters.keys()
        }
        try:
            with redirect_stdout(io.StringIO()):
                result = self.function(*call.args, **call.kwargs, **further)
        except (Exception, SystemExit) as error:
            cause = raised(error, file_of(self.function))
            raise CodeError(f"{self.name} raised {cause}") from None
        parts = zip(parameters, self._parts(result), strict=True)
        return {each.name: self._numbers(part, each.name) for each, part in parts}

    def _parts(self, result: Any) -> list[Any]:
        names = [each.identifier for each in self.problem.parameters]
        if isinstance(result, tuple) and len(result) == 2:  # A loss may stand beside.
            result = next(
                (part for part in result if isinstance(part, Mapping)), result
            )
        if isinstance(result, Mapping):
            return [self._under(result, name) for name in names]
        if len(names) == 1 and not isinstance(result, tuple):
            return [result]
        is_sequence = isinstance(result, tuple | list) or np.ndim(result)
        if is_sequence and len(result) == len(names):
            return list(result)
        found = f"{len(result)} values" if is_sequence else f"{result!r:.40}"
        raise CodeError(
            f"{self.name} returned {found}; it should return the derivatives by "
            f"{', '.join(names)}, as a dict or as a tuple in that order"
        )

    def _under(self, result: Mapping[Any, Any], name: str) -> Any:
        spelt = {loose(str(key)): value for key, value in result.items()} | {**result}
        keys = (form.format(word) for word in (name, loose(name)) for form in _KEYS)
        if (key := next((key for key in keys if key in spelt), None)) is None:
            raise CodeError(f"{self.name} returned a dict with no key {name!r}")
        return spelt[key]

    def _numbers(self, part: Any, name: str) -> Array:
        try:
            array = np.array(part)
        except (TypeError, ValueError, RuntimeError):  # As a tensor with a graph does.
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise CodeError(
                f"{self.name} returned {part!r:.40} for {name}, and not real numbers"
            )
        return array if array.dtype.kind == "f" else array.astype(float)
