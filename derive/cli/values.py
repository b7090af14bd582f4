"""The values of flags that hold several settings, such as --start a=1,k=0.5."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from derive.errors import InputError

Texts = Sequence[str] | None  # one for each time that the flag is given
_NAME = r"[^\W\d]\w*(?:\[[^\]]*\])?"  # or one entry, such as w[rank=2]
_OUTSIDE = r"(?![^\[]*\])"  # of brackets


def settings(flag: str, texts: Texts, form: str) -> dict[str, str]:
    """Cut NAME=VALUE,NAME=VALUE into names and values. A value may hold commas."""
    found: dict[str, str] = {}
    for item in _items(texts, rf",\s*(?={_NAME}\s*=){_OUTSIDE}"):
        name, value = _name_and_value(item)
        if not name or not value:
            raise InputError(f"{flag} takes {form}, not {item!r}.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name} twice.")
    return found


def _name_and_value(item: str) -> tuple[str, str]:
    name, value, *_ = *re.split(f"={_OUTSIDE}", item, maxsplit=1), ""
    return name.strip(), value.strip()


def formulas(texts: Texts) -> dict[str, str]:
    """Read half_life = log(2)/k, once for each flag: a formula may hold commas."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, formula = _name_and_value(text)
        if not name or not formula:
            raise InputError(f"--derive takes 'NAME = FORMULA', not {text!r}.")
        if found.setdefault(name, formula) != formula:
            raise InputError(f"--derive gives {name} twice.")
    return found


def references(texts: Texts) -> dict[str, str]:
    """Read sex=male,rank=4. A label may hold commas."""
    found = {}
    for item in _items(texts, r",(?=[^,=<>]+=)"):
        column, _, label = (part.strip() for part in item.partition("="))
        if not column or not label:
            raise InputError(f"--reference takes COLUMN=LABEL, not {item!r}.")
        found[column] = label
    return found


def numbers(flag: str, texts: Texts) -> dict[str, Any]:
    """Read a=1,w=0.5,2 or W=[[1,2],[3,4]]."""
    given = settings(flag, texts, "NAME=NUMBER, as in a=1,k=0.5")
    return {name: _numbers(flag, text) for name, text in given.items()}


def constants(texts: Texts) -> dict[str, float]:
    given = settings("--constant", texts, "NAME=NUMBER, as in q=0.9")
    return {name: _number("--constant", text) for name, text in given.items()}


def bounds(texts: Texts) -> dict[str, tuple[Any, Any]]:
    """Read k=0:10,c=0: where an empty side has no bound."""
    form, found = "NAME=LOW:HIGH, as in k=0:10 or k=0:", {}
    for name, text in settings("--bounds", texts, form).items():
        if text.count(":") != 1:
            raise InputError(f"--bounds takes {form}, not {f'{name}={text}'!r}.")
        low, high = (
            _numbers("--bounds", side) if side.strip() else None
            for side in text.split(":")
        )
        found[name] = low, high
    return found


def start_and_fixed(start: Texts, fixed: Texts) -> dict[str, Any]:
    """Return `fit`'s two options. A bare name is fixed at its start."""
    starts = numbers("--start", start)
    items = list(_items(fixed, rf",\s*(?={_NAME}){_OUTSIDE}"))
    values = numbers(
        "--fixed", [item for item in items if re.search(f"={_OUTSIDE}", item)]
    )
    bare = [item.strip() for item in items if not re.search(f"={_OUTSIDE}", item)]
    if bare:
        return {"start": starts | values or None, "fixed": [*bare, *values]}
    return {"start": starts or None, "fixed": values or None}


def labels(texts: Texts) -> dict[str, float]:
    """Read no=0,yes=1. A label may hold commas and signs."""
    found = {}
    for item in _items(texts, r"(?<=\d),(?=.*=)"):
        label, _, code = item.rpartition("=")
        if not label.strip():
            raise InputError(f"--labels takes LABEL=NUMBER,..., not {item!r}.")
        found[label.strip()] = _number("--labels", code)
    return found


def columns(texts: Texts, **named: Texts) -> dict[str, Sequence[str]]:
    """Read --column t=Time, together with the flags that stand for one name."""
    given = settings("--column", texts, "NAME=COLUMN, as in t=Time or x=age,weight")
    found: dict[str, Sequence[str]] = {name: [text] for name, text in given.items()}
    for name, column in named.items():
        if column and found.setdefault(name, column) != column:
            raise InputError(f"--{name} and --column both give {name}.")
    return found


def names(text: str | None) -> list[str]:
    """Cut a list at the commas that are not in brackets: W[0, 1],b."""
    return [name.strip() for name in _items([text] if text else (), f",{_OUTSIDE}")]


def _items(texts: Texts, separator: str) -> Iterator[str]:
    for text in texts or ():
        yield from re.split(separator, text)


def _numbers(flag: str, text: str) -> Any:
    if "," not in text and "[" not in text:
        return _number(flag, text, finite=False)
    if not text.lstrip().startswith("[["):
        return [
            _number(flag, each, finite=False) for each in text.strip("[] ").split(",")
        ]
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{flag}: write a matrix as [[1,2],[3,4]].") from None


def _number(flag: str, text: str, *, finite: bool = True) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number) or (finite and math.isinf(number)):
        raise InputError(f"{flag}: {text.strip()!r} is not a number.")
    return number
