"""A module's public functions."""

from derive.emit.layout import (
    Function,
    Group,
    Piece,
    laid_out,
    literal,
    signature,
    tuple_of,
)
from derive.language import Problem
from derive.language.declarations import Variable

_WEIGHT = "sample_weight: ArrayLike | None = None"
_RETURNS = {
    "loss": "float",
    "gradient": "Params",
    "loss_and_gradient": "tuple[float, Params]",
    "hessian": "Array",
}


def public_functions(problem: Problem) -> dict[str, Function]:
    constants = tuple_of([each.identifier for each in problem.constants])
    settable = [
        f"{each.identifier}: {type(each.value).__name__} = {literal(each.value)}"
        for each in problem.constants
    ]

    def function(
        name: str, returns: str, keywords: list[str], last: list[str]
    ) -> Function:
        columns = problem.inputs if name == "predict" else problem.data
        by_name = [each for each in columns if not _is_positional(each, problem)]
        first = [] if name == "fit" else ["params: ParamsLike"]
        first += [f"{c.identifier}: ArrayLike" for c in columns if c not in by_name]
        keywords = [f"{c.identifier}: ArrayLike" for c in by_name] + settable + keywords
        rest = ["**options: Unpack[FitOptions]"] if name == "fit" else []
        arguments = first + ["*"] * bool(keywords) + keywords + rest
        passed: list[Piece] = ["_MODEL"] if name == "fit" else ["_MODEL", "params"]
        passed += [tuple_of([c.identifier for c in columns]), constants, *last]
        call = laid_out(Group(f"return _runtime.{name}(", passed), 4)
        return Function(signature(name, arguments, returns), call)

    return {
        "predict": function("predict", "Array", [], []),
        "fit": function("fit", "Fit[Params]", [], ["options"]),
        **{
            name: function(name, returns, [_WEIGHT], ["sample_weight"])
            for name, returns in _RETURNS.items()
        },
    }


def _is_positional(column: Variable, problem: Problem) -> bool:
    """Undeclared inputs have no order of their own, so they could be swapped unseen."""
    inputs = [each for each in problem.inputs if each.name != "y"]
    return column.declared or column.name == "y" or inputs == [column]
