"""The results of an [example], in the order in which a textbook gives them."""

from collections.abc import Iterator

from derive.notation import Notation, size
from derive.proof.example import Example, Result

_SHOWN, _SIZE = 5, 400
Section = tuple[str, list[Result]]


def sections(example: Example) -> Iterator[Section]:
    """Yield sentences, each with the results that it introduces."""
    name, rows, text = example.name, example.rows, Notation(example.problem).text
    formulas = [each for each in example.formulas() if size(each.value) <= _SIZE]
    if example.where == "example":
        columns = ", ".join(
            f"{n} = {_tuple(c.tolist())}" for n, c in rows.columns.items()
        )
        yield f"With {columns}, the cost J is the mean of E over the rows", formulas
    elif name != "J":
        error = text(example.problem.error.formula.tree)
        yield f"With the error {error} in place of E, the cost is L", formulas
    if example.where == "example" or name != "J":
        for point in example.stationary():
            least = example.cost.curvature is not None
            yield (
                f"The gradient is 0 at {'the minimum' if least else 'this point'}",
                point,
            )
        if rates := example.rates():
            yield "Descent is monotone at small rates; the limits are", rates
    if not example.steps:
        return
    yield "At the start", example.after(0) + example.at_start()
    last = len(example.path) - 1
    shown = dict.fromkeys(
        [*range(1, min(last, _SHOWN if last <= _SHOWN else 1) + 1), last]
    )
    steps = [result for step in shown if step for result in example.after(step)]
    rate = f"{float(example.rate):g}"
    yield f"Descent at the rate {rate} gives", example.closed_form() + steps
    if last < example.steps:
        yield f"Step {last + 1} is not defined, or is beyond the range of a float", []


def _tuple(value: object) -> str:
    return (
        f"({', '.join(map(_tuple, value))})" if isinstance(value, list) else str(value)
    )
