"""What a proof can say about a condition without splitting on it."""

from collections.abc import Sequence

from derive.calculus.stable import is_positive
from derive.language.quantities import Expr, Quantity, quantities
from derive.proof.cases import Question, Setting, Split
from derive.proof.indices import indicator
from derive.proof.polynomials import Generator, Number
from derive.proof.ratios import Field, Ratio


def least_sign(expr: Expr, setting: Setting) -> int:
    """Read a sign from a form such as 1 + r², which multiplying out would hide."""

    def least(form: Expr) -> int:
        return int(is_positive(form)) if is_positive(form, or_zero=True) else -1

    bounded = [q for q in quantities(expr) if q.low >= 0 or q in setting.positive]
    positive = {q: Quantity(q.name, low=1) for q in bounded if q in setting.positive}
    sign = least(expr.xreplace(positive))
    if sign > least(expr.xreplace({q: Quantity(q.name) for q in bounded})):
        setting.ranges.update(bounded)
    return sign


def indicator_of(field: Field, path: Sequence[tuple[Split, Number]]) -> Ratio:
    """Return 1 in the case that a path of answers leads to, and otherwise 0.

    A question's last answer is written as 1 less the indicators of the others, so a
    term that is the same in every case adds up to itself.
    """

    def of(question: Question, answer: Number) -> Ratio:
        if not isinstance(question, Generator):
            return indicator(field.of(question), int(answer))
        value = field.power(question)
        return value if question.kind == "delta" else indicator(value - answer, 0)

    product = field.number(1)
    for split, answer in path:
        others = (of(split.question, other) for other in split.answers[:-1])
        last = answer == split.answers[-1]
        rest = field.number(1) - sum(others, field.number(0))
        product *= rest if last else of(split.question, answer)
    return product
