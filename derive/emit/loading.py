"""Source → an imported trainer, and the spec that a module carries."""

import ast
import hashlib
import linecache
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.emit.stamp import predates_versions, tool_digest
from derive.emit.target import Target, target_named
from derive.errors import InputError
from derive.language.spec import Spec, load


class Trainer(ModuleType):
    """A generated module that lives in memory. It pickles as its source."""

    _recipe: tuple[str, str]

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (*self._recipe, tool_digest())

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def unpickled(name: str, source: str, digest: str) -> Trainer:
    """Import a pickled module, or make it anew if another version of the tool made it.

    A module's kernels suit only the runtime of its own version, but its spec lasts.
    """
    if digest == tool_digest():
        return in_memory(name, source)

    from derive.cache import build

    carried = carried_by(Path(f"{name}.py"), source)
    return build(carried.spec, target=carried.target)


def in_memory(name: str, source: str) -> Trainer:
    """Import a module against the runtime that is installed with the tool."""
    if predates_versions(source):  # The pickles of the first release come here.
        return unpickled(name, source, digest="")
    qualified = f"derive.templates.{name}_{_key(source)}"
    loaded = sys.modules.get(qualified)
    if not isinstance(loaded, Trainer):
        loaded = Trainer(qualified)
        loaded._recipe = name, source
        filename = f"<derive-gd {qualified}>"
        # Tracebacks and `inspect.getsource` find the text here.
        linecache.cache[filename] = len(source), None, source.splitlines(True), filename
        _execute(loaded, source, filename)
    return loaded


def from_disk(path: Path, source: str) -> ModuleType:
    """Import a module against the runtime beside it, whatever its folder is called."""
    package = ModuleType(f"_derive_folder_{_key(str(path.resolve()) + source)}")
    package.__path__ = [str(path.parent)]
    sys.modules[package.__name__] = package
    module = ModuleType(f"{package.__name__}.{path.stem}")
    _execute(module, source, str(path))
    return module


def _execute(module: ModuleType, source: str, filename: str) -> None:
    module.__package__ = module.__name__.rpartition(".")[0]
    module.__file__ = filename
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise


@dataclass(frozen=True)
class Carried:
    """What a module says of itself."""

    spec: Spec
    origin: str
    target: Target = "numpy"


def carried_by(path: Path, source: str) -> Carried:
    """Read a module's spec without running the module."""
    try:
        values = {
            node.target.id: ast.literal_eval(node.value)
            for node in ast.parse(source).body
            if isinstance(node, ast.AnnAssign)
            and isinstance(node.target, ast.Name)
            and node.target.id in ("SPEC", "_ORIGIN", "_TARGET")
            and node.value
        }
        table, origin = dict(values["SPEC"]), str(values["_ORIGIN"])
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a module that derive-gd generated") from None
    if predates_versions(source):
        from derive.language.upgrade import upgraded

        table = upgraded(table)
    named = values.get("_TARGET", "numpy")
    target: Target = "standalone" if named == "standalone" else target_named(named)
    return Carried(load(table, name=path.stem), origin, target)
