"""The user's own gradient function → a report on whether it is the derived one."""

from derive.user_code.calling import Code, function_of
from derive.user_code.comparison import check_code

__all__ = ["Code", "check_code", "function_of"]
