"""A file, a built-in's name or keyword arguments → a checked table of plain values."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from derive.errors import InputError
from derive.language import limits
from derive.language.listed import declarations_of, tables_of
from derive.language.syntax import normal_name

FORMAT = 1
_TEXTS = ("description", "model", "loss")
_TABLES = ("parameters", "data", "constants", "define", "claims", "fit", "example")
_ABOUT_FORMULAS = ("claims", "example", "likelihood")
KEYS = ("format", "name", *_TEXTS, "likelihood", "given", *_TABLES)


@dataclass(frozen=True)
class Spec:
    """A model's name, and its spec as JSON would hold it. Do not change `table`."""

    name: str
    table: Mapping[str, Any]


Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Spec | None


def builtin_names() -> list[str]:
    files = resources.files("derive.models").iterdir()
    return sorted(
        f.name.removesuffix(".toml") for f in files if f.name.endswith(".toml")
    )


def load(source: Source = None, /, **keys: Any) -> Spec:
    """Read a spec. Keyword arguments are keys of a spec, and replace the source's."""
    name, table = _open(source)
    keys = _plain({k: v for k, v in keys.items() if v is not None})
    changed = any(keys[k] != table.get(k) for k in keys.keys() & {"model", "loss"})
    if changed and isinstance(source, str) and source in builtin_names():
        # What a built-in says of its own formulas does not hold for others.
        table = {k: v for k, v in table.items() if k not in _ABOUT_FORMULAS}
    table = {**table, **keys}
    if "params" in table:
        table["parameters"] = table.pop("params")
    check_keys(table, KEYS, "the spec")
    version = table.pop("format", FORMAT)
    if expect(version, int, "format", f"the spec's version, {FORMAT}") != FORMAT:
        raise InputError("the spec is in a newer format; upgrade derive-gd")
    name = table.pop("name", name)
    for key in ("loss", "parameters"):
        if table.get(key) in (None, "", [], {}):
            # In TOML, a key belongs to the last [table] above it.
            holders = [t for t, v in table.items() if isinstance(v, dict) and key in v]
            fix = "give model, loss and parameters"
            fix = f"move it from [{holders[0]}] to the top" if holders else fix
            raise InputError(f"the spec needs {key!r}: {fix}")
    for key in _TEXTS:
        expect(table.get(key, ""), str, key, "text in quotes")
    expect(table.get("likelihood", False), bool, "likelihood", "true or false")
    listed = isinstance(table["parameters"], str | list)
    for key in _TABLES:
        if not (listed and key == "parameters"):
            expect(table.get(key, {}), dict, key, f"a table, [{key}]")
    if "given" in table:
        given = expect(table.pop("given"), str | list, "given", "like A[n,n],x[n]")
        table["data"] = {**table.get("data", {}), **tables_of(given, "data")}
    if listed:
        table |= declarations_of(table)
    # The name goes into code, and names a file.
    name = normal_name(expect(name, str, "name", "text"))
    return Spec(re.sub(r"\W", "_", name)[: limits.NAME_LENGTH], table)


def expect(value: Any, kind: Any, where: str, wanted: str) -> Any:
    """Return a value of the spec, if it is of the right type."""
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{where} must be {wanted}, not {repr(value)[:60]}")
    return value


def check_keys(table: Collection[str], known: Collection[str], where: str) -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key[:100], known, 1)
            fix = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            raise InputError(f"unknown key {key[:60]!r} in {where}; {fix}")


def _open(source: Source) -> tuple[str, dict[str, Any]]:
    if isinstance(source, Spec):
        return source.name, dict(source.table)
    if source is None or isinstance(source, Mapping):
        return "model", _plain(source or {})
    if isinstance(source, str) and source in builtin_names():
        text = (resources.files("derive.models") / f"{source}.toml").read_text("utf-8")
        return source, tomllib.loads(text)
    path = Path(expect(source, str | os.PathLike, "a spec", "a name, a path or a dict"))
    if path.suffix == ".py":
        raise InputError(f"{path} is Python; give the spec's TOML file")
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
        if len(content) > limits.SPEC_BYTES:
            raise ValueError(f"a spec may have {limits.SPEC_BYTES} bytes at most")
        return path.stem, _plain(tomllib.loads(content.decode("utf-8-sig")))
    except FileNotFoundError:
        raise InputError(
            f"{str(source)!r} is neither a file nor a built-in spec "
            f"({', '.join(builtin_names())})"
        ) from None
    except UnicodeError:
        raise InputError(f"{path}: a spec must be saved as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        fix = "; text goes in quotes" if "Invalid value" in str(error) else ""
        raise InputError(f"{path}: {error}{fix}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    """Copy a table into JSON's types, which a module and a saved fit can carry."""

    def convert(value: object) -> object:
        if hasattr(value, "free_symbols"):  # SymPy is imported only by its users.
            from derive.language.from_sympy import formula_text

            return formula_text(value)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(f"it cannot hold a {type(value).__name__}")

    try:
        text = json.dumps(table, default=convert, ensure_ascii=False)
        if len(text.encode()) > limits.SPEC_BYTES:
            raise ValueError(f"it may have {limits.SPEC_BYTES} bytes at most")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the spec is not usable: {error}") from None
    return dict(json.loads(text))
