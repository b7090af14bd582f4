"""A Derivation → its working, step by step, as text, Markdown or LaTeX."""

from derive.calculus import Derivation
from derive.explanation import sections
from derive.explanation.chain import chain_rule
from derive.explanation.document import Explanation
from derive.explanation.stable import stable_forms
from derive.explanation.writer import Writer
from derive.notation import with_predictors_named

__all__ = ["Explanation", "explanation_of"]


def explanation_of(derivation: Derivation) -> Explanation:
    problem = derivation.problem
    writer = Writer(with_predictors_named(problem))
    defined: set[object] = set()  # The functions that the page has defined so far.
    blocks = (
        *sections.model(writer, defined),
        *chain_rule(writer),
        *sections.result(writer),
        *(stable_forms(writer, derivation, defined) if problem.data else ()),
        *sections.example(writer, problem),
    )
    return Explanation(f"The gradient of {problem.name}", blocks)
