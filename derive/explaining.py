"""`explain`: show the working behind a spec's gradient."""

from typing import Any

from derive.calculus import Derivation
from derive.explanation import Explanation, explanation_of
from derive.language import Source, load, problem_of


def explain(spec: Source = None, /, **keys: Any) -> Explanation:
    """Return the derivation: as text, as Markdown, as LaTeX or for a notebook."""
    return explanation_of(Derivation(problem_of(load(spec, **keys))))
