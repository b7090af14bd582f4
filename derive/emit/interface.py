"""A trainer's public functions."""

from collections.abc import Sequence

from derive.emit.layout import literal
from derive.emit.statements import Expression, Function, Return, call, code, several
from derive.language import Problem
from derive.language.declarations import Variable
from derive.runtime import runtime

_OF_THE_LOSS = {
    "loss": ("float", "Return the mean error over the rows."),
    "gradient": ("Params", "Return the derivative of the loss by each parameter."),
    "loss_and_gradient": (
        "tuple[float, Params]",
        "Return the loss and its gradient, from one pass over the rows.",
    ),
    "hessian": (
        "Array",
        "Return the second derivatives of the loss, over the flattened parameters.",
    ),
}
_FIT_EACH = """Fit each group of rows by itself. A group that fails stops no other.

`groups` has a label for each row. It is None if y is a stack, with a row for each
curve. The options are those of `fit`, and `progress`."""
OPTIONS = {
    "method": '"auto", "newton", "lbfgs", "gd", "sgd" or "adam".',
    "start": "Values to set out from, for some or all parameters.",
    "sample_weight": "One weight for each row.",
    "sigma": "The known standard deviation of y in each row.",
    "cluster": "A label for each row, for standard errors clustered by it.",
    "drop_missing": "Leave out the rows that lack a value.",
    "bounds": 'Limits by parameter, such as {"k": (0, None)}.',
    "fixed": "Values to hold parameters at, or names to hold at their start.",
    "l1": "The weight of a lasso penalty on the parameters that multiply features.",
    "l2": "The weight of a ridge penalty on those.",
    "stderr": 'True or "robust", to find standard errors and the covariance.',
    "seed": "For shuffling, and for any random start.",
    "callback": "Called with the progress after each step. True stops the fit.",
    "learning_rate": "For gd, sgd and adam.",
    "epochs": "For gd, sgd and adam.",
    "batch_size": "For sgd and adam.",
    "shuffle": "False visits the rows in order.",
    "momentum": "For gd and sgd; for adam, the decay of the mean gradient.",
    "max_iterations": "For auto, newton and lbfgs.",
    "tolerance": "How near to a minimum the fit must come.",
}


def public_functions(problem: Problem) -> list[Function]:
    def function(
        name: str, returns: str, doc: str, first: str = "", last: str = ""
    ) -> Function:
        """`first` and `last` are further arguments, around the data and constants."""
        columns = problem.inputs if name == "predict" else problem.data
        positional, by_name = data_arguments(problem, columns, "ArrayLike")
        keywords = by_name + constant_arguments(problem.constants)
        keywords += [last] * (last[:1] not in ("", "*"))
        arguments = [first] * bool(first) + positional + ["*"] * bool(keywords)
        arguments += keywords + [last] * last.startswith("*")
        passed: list[Expression | str] = [code("_MODEL"), *_names(first)]
        passed += [_tuple(columns), _tuple(problem.constants), *_names(last)]
        body = [Return(call(f"_runtime.{name}", *passed))]
        return Function(name, arguments, returns, body, doc)

    params, weight = "params: ParamsLike", "sample_weight: ArrayLike | None = None"
    options = "**options: Unpack[FitOptions]"
    groups = "groups"
    while groups in {each.identifier for each in problem.variables}:
        groups += "_"
    return [
        function("fit", "Fit[Params]", _fit_doc(), last=options),
        function(
            "fit_each",
            "_runtime.Fits[Params]",
            _FIT_EACH,
            f"{groups}: ArrayLike | None",
            "**options: Unpack[_runtime.FitEachOptions]",
        ),
        function("predict", "Array", "Return the prediction for each row.", params),
        *(function(n, *said, params, weight) for n, said in _OF_THE_LOSS.items()),
    ]


def data_arguments(
    problem: Problem, columns: Sequence[Variable], kind: str
) -> tuple[list[str], list[str]]:
    """Write the arguments for data: those by position, and those by name alone."""
    by_name = [each for each in columns if not is_positional(each, problem)]
    return (
        [f"{each.identifier}: {kind}" for each in columns if each not in by_name],
        [f"{each.identifier}: {kind}" for each in by_name],
    )


def constant_arguments(constants: Sequence[Variable]) -> list[str]:
    return [
        f"{each.identifier}: {type(each.value).__name__} = {literal(each.value)}"
        for each in constants
    ]


def is_positional(column: Variable, problem: Problem) -> bool:
    """Undeclared inputs have no order of their own, so they could be swapped unseen."""
    inputs = [each for each in problem.inputs if each.name != "y"]
    return column.declared or column.name == "y" or inputs == [column]


def _fit_doc() -> str:
    names = runtime.FitOptions.__annotations__
    return "\n".join(
        [
            "Find the parameters with the least loss, or raise `FitError`.",
            "",
            "Options:",
            *(f"    {name}: {OPTIONS.get(name, '')}".rstrip() for name in names),
        ]
    )


def _names(argument: str) -> list[str]:
    return [argument.lstrip("*").partition(":")[0]] * bool(argument)


def _tuple(variables: Sequence[Variable]) -> Expression:
    return several(each.identifier for each in variables)
