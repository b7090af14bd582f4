"""The trainers' runtime, as the tool itself imports it.

The repository's `templates/` is installed as `derive.templates`, a mapping that type
checkers cannot follow.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from templates._runtime import interface as runtime
else:
    from derive.templates._runtime import interface as runtime

__all__ = ["runtime"]
