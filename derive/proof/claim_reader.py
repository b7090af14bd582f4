"""What a claim may hold beyond a spec's notation: derivatives, the error, the rate."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from derive.errors import InputError
from derive.language import Problem, limits
from derive.language.operations import ShapeError
from derive.language.quantities import Expr, Quantity, Value, quantities, standing_for
from derive.language.reader.choices import UNUSUAL, Choices, Option
from derive.language.reader.context import Names
from derive.language.reader.parser import is_transposed
from derive.language.reader.settle import Settler
from derive.language.reader.steps import vocabulary_of
from derive.language.reader.subscripts import subscripted
from derive.language.reader.terms import Term, plain
from derive.language.reader.vocabulary import AS_IN_CODE, Vocabulary, loose
from derive.language.syntax import Formula, Node
from derive.notation import derivative_label
from derive.proof.derivatives import LEARNING_RATE, derivative
from derive.proof.links import link

_WORDS = ("loss", "cost", "error")
_ERRORS = (*"ELJCl", *_WORDS, *map(str.title, _WORDS), "NLL", "MSE", "CE")
_ORDERS = {"g": 1, "H": 2, "Hessian": 2}  # Left sides for the gradient and the Hessian.
_OTHER_ARGUMENTS = "this cannot be given other arguments; write its formula out"
_RATES = ("α", "η", "ε", "γ", "lr")


@dataclass(frozen=True)
class Derivative:
    """`of` is None if a formula is differentiated, and no name."""

    symbol: Quantity
    expr: Expr
    of: Quantity | None
    by: tuple[Quantity, ...]


@dataclass(frozen=True)
class Glossary:
    """The words of one claim, its derivatives so far, and what they call the error."""

    problem: Problem
    derivatives: dict[str, Derivative] = field(default_factory=dict)
    called: set[str] = field(default_factory=set)

    @cached_property
    def errors(self) -> list[str]:
        """What the error may be called."""
        problem = self.problem
        own = [word for word, name in problem.aliases.items() if name != "yhat"]
        is_whole = problem.bare or problem.error.expr == problem.yhat.symbol
        words = [*own, *_ERRORS, *("f", "F", "g") * is_whole]
        return [word for word in words if word not in problem.aliases or word in own]

    @cached_property
    def rates(self) -> list[str]:
        """What the learning rate may be called: no name that a formula uses."""
        used = {q for step in self.problem.steps for q in quantities(step.expr)}
        idle = {each.symbol for each in self.problem.constants} - used
        taken = {loose(q.name) for q in self.problem.symbols.values() if q not in idle}
        return [word for word in _RATES if loose(word) not in taken]

    def left_vocabulary(self) -> Vocabulary:
        words = self.vocabulary(with_rate=False)
        orders = {k: v for k, v in _ORDERS.items() if k not in words.ranks}
        ranks, applied = {**orders, **words.ranks}, {*orders, *words.applied}
        return replace(words, ranks=ranks, applied=applied, left=True)

    def vocabulary(self, *, with_rate: bool) -> Vocabulary:
        problem, words = self.problem, vocabulary_of(self.problem.names(LEARNING_RATE))
        steps = {step.symbol.name: len(step.symbol.axes) for step in problem.steps[:-1]}
        rates = dict.fromkeys(self.rates * with_rate, LEARNING_RATE.name)
        deltas = {
            f"δ{name[1:]}": rank for name, rank in steps.items() if name[0] == "z"
        }
        ranks = {
            k: v for k, v in words.ranks.items() if loose(k) not in map(loose, rates)
        }
        free = [word for word in (*self.errors, "h", "f") if word not in ranks]
        return replace(
            words,
            ranks={**deltas, **ranks},
            aliases={
                **{k: v for k, v in AS_IN_CODE.items() if v in ranks},
                **words.aliases,
                **{word: word for word in free},
                **{k: v for k, v in problem.aliases.items() if v == "yhat"},
                **rates,
            },
            applied={*steps, *free},
        )

    @property
    def given(self) -> dict[Quantity, Expr]:
        return {each.symbol: each.expr for each in self.derivatives.values()}


class ClaimReader(Settler):
    def __init__(
        self, formula: Formula, typed: Node, choices: Choices, glossary: Glossary
    ) -> None:
        names: Names = glossary.problem.names(LEARNING_RATE)
        names.fixed.add(LEARNING_RATE.name)
        super().__init__(formula, typed, names, choices)
        self.glossary, self.problem = glossary, glossary.problem

    def rank(self, name: str) -> int:
        if name in self.names.shapes:
            return super().rank(name)
        return _ORDERS.get(name) or super().rank(name.replace("δ", "z"))

    def unknown(self, node: Node) -> Term:
        if self.is_left and node.text in _ORDERS:
            blanks = [node.becomes("name")] * (1 + _ORDERS[node.text])
            return self.derivative(node.becomes("derivative", *blanks))
        step = self.problem.symbols.get(f"z{node.text[1:]}")
        if node.text.startswith("δ") and step:  # As backpropagation is taught.
            error, by = (node.becomes("name", text=text) for text in ("", step.name))
            return self.derivative(node.becomes("derivative", error, by))
        if node.text in (
            self.glossary.errors if self.is_left else self.glossary.called
        ):
            return self.term(self.problem.error.formula.tree)
        return super().unknown(node)

    def applied(self, node: Node) -> Term:
        name, *args = node.args
        if name.kind == "prime":  # J'(θ) or J''(θ).
            twice = name.args[0].kind == "prime"
            of = name.args[0].args[0] if twice else name.args[0]
            of = node.becomes("applied", of, *args)
            by = self.variable(of, node.becomes("name"))
            return self.derivative(node.becomes("derivative", of, *[by] * (1 + twice)))
        order = [each.name for each in self.problem.parameters]
        given = [arg.text for arg in args if arg.text in order]
        if self.is_left and given != [each for each in order if each in given]:
            raise ShapeError(_OTHER_ARGUMENTS)
        return super().applied(replace(node, args=(self.applied_name(node), *args)))

    def beside(self, node: Node) -> Term:
        first, second, *_ = node.args
        is_error = first.text in self.glossary.errors and self.is_free(
            first, first.text
        )
        if self.is_left and is_error and second.bracketed:
            raise ShapeError(_OTHER_ARGUMENTS)
        return super().beside(node)

    def applied_name(self, node: Node) -> Node:
        """Take h_θ(x) and f(x) for the prediction, and f(w) for the error."""
        base, _ = subscripted(node.args[0])
        if not self.is_free(base, "h", "f") or base.text in self.glossary.errors:
            return node.args[0]
        if base.text == "f" and all(a.text in self.names.fixed for a in node.args[1:]):
            return base.becomes("name", text="")
        return base.becomes("name", text="yhat")

    def slope(self, node: Node) -> Term:
        """Take the g of g'(z) for the function that a step applies to z."""
        word = node.text.rstrip("'")
        if word in ("f", "g", "h", "φ", "phi"):
            argument = subscripted(node.args[0])[0].form
            parts = (p for step in self.problem.steps for p in step.formula.tree.walk())
            calls = (part for part in parts if part.kind == "call" and part.args)
            found = {call.text for call in calls if call.args[0].form == argument}
            base, indices = subscripted(node.args[0])
            users = [
                step.symbol.name
                for step in self.problem.steps
                if [q.name for q in quantities(step.expr)] == [base.text]
            ]
            if len(users) == 1 and node.text == f"{word}'" and self.rank(base.text) < 2:
                of = node.becomes("name", text=users[0])
                of = node.becomes("index", of, *indices, text="_") if indices else of
                return self.derivative(node.becomes("derivative", of, node.args[0]))
            if len(found) == 1:
                node = replace(node, text=found.pop() + node.text[len(word) :])
        return super().slope(node)

    def derivative(self, node: Node) -> Term:
        top, *below = node.args
        if len(below) == 1 and is_transposed(below[0]):  # ∂f/∂xᵀ is a row.
            term = self.derivative(replace(node, args=(top, below[0].args[0])))
            is_jacobian = len(self.symbol(below[0].args[0]).axes) < len(term.axes)
            return term if is_jacobian else self.turned(node, term)
        below = [each.args[0] if is_transposed(each) else each for each in below]
        below = [self.variable(top, each) for each in below]
        if len(below) == 1 and (inner := self.sole_variable(below[0])):
            # By σ² or log σ: the chain rule, through the one variable in it.
            pair = [replace(node, args=(each, inner)) for each in (top, below[0])]
            return self.term(node.becomes("/", *pair))
        by = tuple(self.symbol(subscripted(each)[0]) for each in below)
        of, value, indices = self.differentiated(top)
        axes = value.axes + tuple(axis for each in by for axis in each.axes)
        if len(axes) > limits.AXES:
            raise ShapeError(
                f"this derivative has more than {limits.AXES} axes, so no formula can "
                "state it; make a claim about one that is a number, vector or matrix"
            )
        title = of.name if of else f"({self.formula.quote(top).strip()})"
        label = derivative_label(title, [each.name for each in by])
        if label not in self.glossary.derivatives:
            expr, shape = value.expr, value.axes
            for each in by:
                try:
                    expr = derivative(self.problem, expr, shape, each)
                except InputError as error:
                    raise ShapeError(str(error)) from None
                shape += each.axes
            symbol = standing_for(expr, label, axes)
            self.glossary.derivatives[label] = Derivative(symbol, expr, of, by)
        term = plain(node.becomes("name", text=label), axes)
        shapes = [value.axes, *(each.axes for each in by)]
        groups = [indices, *(subscripted(each)[1] for each in below)]
        if any(
            len(group) > len(axes) for group, axes in zip(groups, shapes, strict=True)
        ):
            raise ShapeError(
                "this has a subscript on a number; declare a shape, as in w[n]"
            )
        if indices := [index for group in groups for index in group]:
            first = next(g for g, axes in zip(groups, shapes, strict=True) if axes)
            return self.gathered(node, term, indices, last=not first)
        return self.diagonal_if_meant(node, term, of, by)

    def diagonal_if_meant(
        self, node: Node, term: Term, of: Quantity | None, by: tuple[Quantity, ...]
    ) -> Term:
        """In a chain, ∂h/∂z may stand for a vector if h works entry by entry."""
        step = next((s for s in self.problem.steps if s.symbol == of), None)
        if self.is_left or not (step and len(by) == 1 == len(step.symbol.axes)):
            return term
        if not link(step, by[0]):
            return term
        typed, build = self.formula.quote(node), self.build(node)
        options = {True: Option(0, f"diag({typed})"), False: Option(UNUSUAL, typed)}
        if self.choose(node, options):
            return plain(build.call("diagonal", build.tree(term)), term.axes[:1])
        return term

    def variable(self, top: Node, by: Node) -> Node:
        """Find the variable that ∇E(w) or ∇E leaves out."""
        if by.kind != "name" or by.text:
            return by
        names = [each.name for each in self.problem.parameters]
        given = [arg.text for arg in top.args[1:] if top.kind == "applied"]
        names = [name for name in names if name in given] or names
        if len(names) > 1:
            raise ShapeError(f"say by which parameter, as in ∇_{names[0]} E")
        return by.becomes("name", text=names[0])

    def sole_variable(self, by: Node) -> Node | None:
        """Find the σ of σ² or log σ, if it is a number and the only name there."""
        names = {node.text: node for node in by.walk() if node.kind == "name"}
        if by.kind not in ("**", "call") or len(names) != 1:
            return None
        [(name, node)] = names.items()
        return node if name in self.problem.symbols and not self.rank(name) else None

    def symbol(self, node: Node) -> Quantity:
        node = self.array_named(node)
        if node.kind != "name":
            raise self.formula.error("a derivative is by a name, as in dE/dw", node)
        if node.text not in self.problem.symbols:
            try:
                Settler.unknown(self, node.becomes("name", text=node.text))
            except ShapeError as error:
                raise self.formula.error(str(error), node) from None
            raise self.formula.error("a derivative is by a name of the spec", node)
        return self.problem.symbols[node.text]

    def differentiated(self, top: Node) -> tuple[Quantity | None, Value, list[Node]]:
        """Return the step or the error that is meant, its value, and its subscripts."""
        problem = self.problem
        if top.kind == "applied":
            top = self.applied_name(top)
        base, indices = subscripted(top)
        symbol = problem.symbols.get(base.text) if base.kind == "name" else None
        is_step = symbol is not None and symbol.role == "step"
        is_error = base.kind == "name" and base.text in ("", *self.glossary.errors)
        if is_error and (base.text == "E" or not is_step):
            self.glossary.called.add(base.text)
            return problem.error.symbol, Value(problem.error.symbol), []
        if symbol and is_step:
            indices = [index for index in indices if index.text not in self.names.fixed]
            return symbol, Value(symbol, symbol.axes), indices
        if symbol:
            raise ShapeError(
                f"{symbol.name} depends on nothing; differentiate E, yhat or a step"
            )
        term, given = self.term(top), self.glossary.given
        if term.indices:
            raise ShapeError("give what is differentiated a name, under [define]")
        value = problem.value(self.build(top).tree(term), LEARNING_RATE, *given)
        value = Value(value.expr.xreplace(given), value.axes)
        is_error = problem.inline(value.expr) == problem.error.inlined
        return problem.error.symbol if is_error else None, value, []
