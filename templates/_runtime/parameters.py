"""The base of each module's `Params`, and how a module's objects are pickled."""

import dis
import inspect
import keyword
import sys
import unicodedata
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

# Fitted parameters keep their `Naming` under this key, which no field can have.
NAMING = "fitted classes"

# For each column of a frame: None if it is a number, or else its categories, of which
# the first is the reference and each other has a feature of its own.
Coding: TypeAlias = Mapping[Any, tuple[Any, ...] | None]


@dataclass(frozen=True)
class Naming:
    """What the entries of each piece of data stood for, so that new data can match.

    Attributes:
        labels: The labels of a column of labels, in the order of their entries.
        codings: How the columns of a frame became features.
    """

    labels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    codings: Mapping[str, Coding] = field(default_factory=dict)


def feature_names(coding: Coding) -> list[str]:
    """Return a name for each feature, such as `gpa`, `rank=2` and `rank=3`."""
    return [
        f"{heading}{suffix}"
        for heading, levels in coding.items()
        for suffix in ([""] if levels is None else [f"={each}" for each in levels[1:]])
    ]


def identifier(name: object) -> str:
    """Return a user's name as Python spells it: `lambda` is `lambda_`."""
    text = unicodedata.normalize("NFKC", str(name))
    return text + "_" if keyword.iskeyword(text) else text


def spoken(name: str) -> str:
    """Return an identifier as the user wrote it."""
    return name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name


class Parameters:
    """Immutable values by name: floats, and arrays that are read-only."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            value = np.array(vars(self)[name], dtype=np.float64)
            value.flags.writeable = False
            vars(self)[name] = value if value.ndim else float(value)

    def __iter__(self) -> Iterator[str]:
        # A loop gets the names, as from a dict. So would `dw, db = gradient(...)`,
        # which only the caller's current instruction tells from a loop.
        caller = getattr(inspect.currentframe(), "f_back", None)
        if caller and "UNPACK" in dis.opname[caller.f_code.co_code[caller.f_lasti]]:
            raise TypeError(
                "unpacking Params would give their names; write "
                f"{', '.join(self)} = params.values(), or read each by its name"
            )
        return iter(self.__dataclass_fields__)

    def __len__(self) -> int:
        return len(self.__dataclass_fields__)

    def __contains__(self, name: object) -> bool:
        return identifier(name) in self.__dataclass_fields__

    def __getitem__(self, name: str) -> Any:
        if name in self:
            return vars(self)[identifier(name)]
        if "[" not in str(name):
            raise KeyError(name)
        return self._entries()[name]

    def _entries(self) -> dict[str, float]:
        """Return each entry under its name, such as `w[gpa]` or `Vm[treated]`."""
        from .data.inputs import entries_of  # which imports this module

        return entries_of(find(home(type(self).__module__), "_MODEL"), vars(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameters):
            return NotImplemented
        return list(self) == list(other) and all(
            np.array_equal(self[name], other[name]) for name in self
        )

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        return _restore, (home(kind.__module__), kind.__name__, vars(self))

    if TYPE_CHECKING:

        def keys(self) -> KeysView[str]: ...
        def values(self) -> ValuesView[Any]: ...
        def items(self) -> ItemsView[str, Any]: ...
        def entries(self) -> dict[str, float]: ...

    else:

        def __getattr__(self, name):
            # As methods, these would become the defaults of fields of the same name.
            if name in self:
                return self[name]
            if name == "entries":
                return self._entries
            if name in ("keys", "values", "items"):
                return getattr({key: self[key] for key in self}, name)
            raise AttributeError(f"no parameter {name!r}; there are {', '.join(self)}")


ParamsLike: TypeAlias = Parameters | Mapping[str, Any]


def home(module: str) -> ModuleType | str:
    """Return what to pickle so that another process finds a generated module."""
    loaded = sys.modules.get(module)
    if loaded is not None and type(loaded).__reduce__ is not ModuleType.__reduce__:
        return loaded  # built in memory: it rebuilds itself from its source
    return module


def find(module: ModuleType | str, name: str) -> Any:
    """Return an attribute of the module that `home` stood for."""
    return getattr(import_module(module) if isinstance(module, str) else module, name)


def _restore(module: ModuleType | str, name: str, fields: dict[str, Any]) -> Parameters:
    params: Parameters = object.__new__(find(module, name))
    vars(params).update(fields)
    params.__post_init__()
    return params
