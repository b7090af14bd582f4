"""A Problem → a Derivation: stages, the chain rule, stable forms and structure."""

from derive.calculus.derivation import Derivation

__all__ = ["Derivation"]
