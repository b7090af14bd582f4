"""Layouts of a generated module, and the runtime that is copied beside it."""
