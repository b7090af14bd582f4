"""A Derivation → one file that a student can read, and that needs only NumPy."""

from derive.emit.standalone.module import standalone_source

__all__ = ["standalone_source"]
