"""The base of each module's `Params`, and how a module's objects are pickled."""

import keyword
import sys
import unicodedata
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

# Fitted parameters remember the order of their classes, so that labels keep their
# meaning on rows that lack one. No field can have this name.
CLASSES = "fitted classes"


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
        for name in self:
            value = np.array(vars(self)[name], dtype=np.float64)
            value.flags.writeable = False
            vars(self)[name] = value if value.ndim else float(value)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dataclass_fields__)

    def __len__(self) -> int:
        return len(self.__dataclass_fields__)

    def __contains__(self, name: object) -> bool:
        return identifier(name) in self.__dataclass_fields__

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return vars(self)[identifier(name)]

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

    else:

        def __getattr__(self, name):
            # As methods, these would become the defaults of fields of the same name.
            if name in self:
                return self[name]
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
