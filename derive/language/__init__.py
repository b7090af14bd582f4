"""Formulas and specs → a Problem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from derive.language.spec import Source, Spec, builtin_names, load

if TYPE_CHECKING:
    from derive.language.problem import Problem, Step, problem_of

__all__ = ["Problem", "Source", "Spec", "Step", "builtin_names", "load", "problem_of"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that loading a spec does not wait for SymPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.problem"), name)
