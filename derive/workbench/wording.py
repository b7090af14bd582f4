"""Messages in the terms of a file and a command line."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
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


def reworded(
    message: str, where: Callable[[int], str], entries: Mapping[str, str]
) -> str:
    """Turn a trainer's keywords into flags, rows into lines, and w[2] into w[age]."""
    for pattern, flag in _FLAGS:
        message = re.sub(pattern, flag, message)

    def place(match: re.Match[str]) -> str:
        if match["row"]:
            return f"in {where(int(match['row']))}"
        return entries.get(match[0], match[0])

    return re.sub(r"in row (?P<row>\d+)|\w+\[[\d, ]+\]", place, message)


@contextmanager
def as_input_errors(reword: Callable[[str], str]) -> Iterator[None]:
    """Raise what a trainer refuses as the tool's own error."""
    try:
        yield
    except DeriveError:
        raise
    except ValueError as error:
        raise InputError(reword(str(error))) from error
