"""Optional libraries, imported when they are first needed."""

import importlib
from types import ModuleType

from derive.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name or module}, which is not installed. "
            f'In your clone of derive-gd, run: pip install ".[{extra}]"'
        ) from error
