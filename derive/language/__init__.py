"""Formulas and specs → a Problem."""

from derive.language.problem import Problem, Step, problem_of
from derive.language.spec import Source, Spec, builtin_names, load

__all__ = ["Problem", "Source", "Spec", "Step", "builtin_names", "load", "problem_of"]
