"""`explain`: show the working behind a spec's gradient."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args, overload

from derive.errors import InputError

if TYPE_CHECKING:
    from derive.explanation import Explanation
    from derive.language import Source

Format: TypeAlias = Literal["text", "markdown", "latex"]


@overload
def explain(spec: Source = None, /, *, format: Format, **keys: Any) -> str: ...
@overload
def explain(spec: Source = None, /, **keys: Any) -> Explanation: ...
def explain(spec: Source = None, /, **keys: Any) -> Explanation | str:
    """Return the derivation for a notebook or a terminal, or as text in a `format`."""
    # The command's --help lists the formats, and must not wait for SymPy.
    from derive.calculus import Derivation
    from derive.explanation import explanation_of
    from derive.language import load, problem_of

    # A number is a spec's own key of that name, which gives its version.
    form = keys.pop("format") if isinstance(keys.get("format"), str) else None
    if form not in (None, *get_args(Format)):
        raise InputError(f"format is {' or '.join(get_args(Format))}, not {form!r}")
    explanation = explanation_of(Derivation(problem_of(load(spec, **keys))))
    return explanation if form is None else str(getattr(explanation, form)())
