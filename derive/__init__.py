"""Write a model and its error as maths; get a proved gradient and a fast trainer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from derive.errors import CheckError, DeriveError, InputError

if TYPE_CHECKING:
    from derive.cache import build
    from derive.explaining import explain
    from derive.generation import generate
    from derive.results import compare, summary
    from derive.verification import verify

__all__ = [
    "CheckError",
    "DeriveError",
    "InputError",
    "build",
    "compare",
    "explain",
    "generate",
    "summary",
    "verify",
]
_HOMES = {
    "build": "cache",
    "compare": "results",
    "explain": "explaining",
    "generate": "generation",
    "summary": "results",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `derive-gd --help` does not wait for SymPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(import_module(f"derive.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
