"""Messages in the terms of a file and a command line."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from derive.errors import DeriveError, InputError

LISTED = 40

_OPTION = r"learning_rate|batch_size|max_iterations|method|l1|l2"
_FLAGS = (
    (r"fixed=\{'(\w+)': ([\d.]+)\}", r"--fixed \1=\2"),
    (rf"\b({_OPTION})='?([\w.+-]*\w)'?", r"--\1 \2"),
    (rf"^({_OPTION}|epochs|momentum|seed|tolerance) (must|has no|applies)", r"--\1 \2"),
    (r"\bgive another start\b", "give another --start"),
    (r"\bor (add )?bounds\b", r"or \1--bounds"),
    (r"(?:--)?\b(learning|batch|max)_(rate|size|iterations)\b", r"--\1-\2"),
    (r"^sample_weight\b", "the weight"),
)


def listed(names: Iterable[object], most: int = LISTED) -> str:
    """Return the first few names, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def reworded(message: str, where: Callable[[int], str]) -> str:
    """Turn a trainer's keywords into flags, and its rows into the lines of a file."""
    for pattern, flag in _FLAGS:
        message = re.sub(pattern, flag, message)
    return re.sub(r"in row (\d+)", lambda row: f"in {where(int(row[1]))}", message)


@contextmanager
def as_input_errors(reword: Callable[[str], str]) -> Iterator[None]:
    """Raise what a trainer refuses as the tool's own error."""
    try:
        yield
    except DeriveError:
        raise
    except ValueError as error:
        raise InputError(reword(str(error))) from error
