"""A refuted claim → the name of its slip."""

from derive.proof.diagnosis.edits import diagnose

__all__ = ["diagnose"]
