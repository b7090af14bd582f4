"""A module → a report on whether it computes the formula as it was typed.

Nothing here uses the calculus or the printer that made the module.
"""

from derive.check.report import Check
from derive.check.suite import check_module

__all__ = ["Check", "check_module"]
