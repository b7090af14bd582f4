"""Random formulas from the whole grammar agree with the reference.

Set DERIVE_GD_FORMULAS to the number to draw. Numba then compiles them all, and
otherwise the few that between them use the most functions and operations.
"""

import os
from functools import cache
from itertools import count, islice
from random import Random

import pytest

from derive.calculus import Derivation
from derive.check import check_module
from derive.emit.loading import in_memory
from derive.emit.module import source_of
from derive.errors import InputError
from derive.language import load, problem_of
from derive.language.functions import BY_SPELLING, SHORTHANDS
from derive.language.syntax import COMPARISONS

SEEDS = range(int(os.environ.get("DERIVE_GD_FORMULAS", "80")))

# Names that Python, NumPy or a generated kernel might want for themselves.
NAMES = "a b c d k m u v w z lambda E gamma θ np weight error rows along rate".split()  # noqa: SIM905
AXES = ("n", "hidden", 2)
ARGUMENTS = {
    f.entry.spellings[0]: f.entry for f in BY_SPELLING.values() if f.entry.arity == 1
}
OF_POSITIVES = [
    n for n, entry in ARGUMENTS.items() if any(d.low > -2 for d in entry.domains)
]
OF_POSITIVES += ["sqrt", "log2", "log10"]
OF_REALS = [name for name in (*ARGUMENTS, *SHORTHANDS) if name not in OF_POSITIVES]
TARGET_RANGES = ({}, {}, {"min": 0}, {"min": 0, "max": 1}, {"values": [0, 1]})


class Grammar:
    """Draws one spec, declaring each name as a formula first needs it."""

    def __init__(self, random):
        self.random = random
        self.names = random.sample(NAMES, len(NAMES))
        self.tables = {"parameters": {}, "data": {}, "constants": {}, "define": {}}
        self.shapes = {}
        self.tensors = random.random() < 0.6

    def spec(self):
        pick, depth = self.random.choice, self.random.randint(1, 3)
        shape = self.shape(pick([0, 0, 0, 1, 1, 2]))
        model = f"{self.leaf(shape, 'parameters')}{pick(['*', ' + '])}"
        model = pick([model, ""]) + self.expression(shape, depth)
        y = {"shape": list(shape), **pick(TARGET_RANGES)}
        if len(shape) == 1 and self.random.random() < 0.3:
            y = {"shape": list(shape), "one_hot": True}
        self.tables["data"]["y"] = y
        self.shapes |= {"y": shape, "yhat": shape}
        loss = pick(
            [
                "(yhat - y)^2",
                "(yhat - y)^2",
                "abs(yhat - y)",
                "-y*log(sigmoid(yhat)) - (1 - y)*log(1 - sigmoid(yhat))",
                "exp(yhat) - y*yhat",
                f"{self.apply('yhat - y')}",
                f"{self.apply('yhat')}*y",
            ]
        )
        if self.random.random() < 0.3:
            loss = f"({loss}){pick(['*', ' + '])}{self.expression(shape, 2)}"
        loss = f"sum({loss})" if shape else loss
        if self.tables["parameters"] and self.random.random() < 0.3:
            name = pick(list(self.tables["parameters"]))
            penalty = pick(["{}^2", "abs({})", "log(1 + {}^2)"]).format(name)
            loss += f" + 0.1*{'sum' if self.shapes[name] else ''}({penalty})"
        if any("hidden" in shape for shape in self.shapes.values()):
            self.tables["constants"]["hidden"] = 16
        return load(model=model, loss=loss, **self.tables)

    def shape(self, rank):
        return tuple(self.random.choices(AXES, k=rank if self.tensors else 0))

    def leaf(self, shape, table=None):
        known = [name for name, axes in self.shapes.items() if axes == shape]
        if not table and known and self.random.random() < 0.4:
            return self.random.choice(known)
        tables = ["parameters", "parameters", "data", "data"]
        table = table or self.random.choice(tables + ["constants"] * (not shape))
        declared = {"shape": list(shape)}
        if self.random.random() < 0.15:
            declared["min"] = 0
        constant = self.random.choice([0.5, 1.0, 2.0])
        return self.declare(
            table, constant if table == "constants" else declared, shape
        )

    def declare(self, table, value, shape):
        name = self.names.pop() if self.names else f"p{len(self.shapes)}"
        self.tables[table][name], self.shapes[name] = value, shape
        return name

    def positive(self, text):
        """Mostly keep an argument in its domain; else leave that to the check."""
        forms = ["(1 + ({})^2)", "exp({})", "softplus({})", "sigmoid({})", "({})"]
        return self.random.choice(forms).format(text)

    def apply(self, text):
        name = self.random.choice(OF_REALS + OF_POSITIVES)
        return f"{name}({self.positive(text) if name in OF_POSITIVES else text})"

    def expression(self, shape, depth):
        if not depth:
            return self.leaf(shape)
        pick = self.random.choice

        def part(axes=shape):
            return self.expression(
                axes, self.random.randint(max(0, depth - 2), depth - 1)
            )

        def other():
            """Draw an operand that broadcasts to the shape."""
            if self.random.random() < 0.25:
                return pick(["0", "1", "1", "2", "0.5", "0.3", "pi"])
            return part(shape[self.random.randint(0, len(shape)) :])

        def either_way(form):
            return form.format(*self.random.sample([part(), other()], 2))

        def condition():
            test = f"{part()} {pick(COMPARISONS)} {other()}"
            forms = ["{}", "{}", "not {}", "{} and {} > 0", "{} or {} > 1"]
            form = pick(forms)
            return form.format(test, other() if form.count("{}") > 1 else "")

        rules = [
            lambda: either_way("({} + {})"),
            lambda: either_way("({} - {})"),
            lambda: either_way("({}*{})"),
            lambda: either_way("({}*{})"),
            lambda: f"({other()}/{self.positive(part())})",
            lambda: f"({part()})^{pick(['2', '3', '-1', '-2'])}",
            lambda: f"({self.positive(part())}^({pick([other, lambda: '1.5'])()}))",
            lambda: self.apply(part()),
            lambda: self.apply(part()),
            lambda: self.apply(f"-{part()}"),
            lambda: either_way(pick(["max", "min"]) + "({}, {})"),
            lambda: f"{pick(['abs', 'relu'])}({part()})",
            lambda: f"where({condition()}, {other()}, {other()})",
            lambda: f"(({condition()})*{other()})",
            lambda: self.declare("define", part(), shape),
        ]
        if self.tensors:
            rules += self.reshapings(shape, part) * 3
        return pick(rules)()

    def reshapings(self, shape, part):
        def definite(axis):
            vector = self.declare("define", part(axis), axis)
            return f"(diag(exp({part(axis)})) + outer({vector}, {vector}))"

        def indexed(axes):
            column = pick(["g", "h"])
            return f"{self.leaf(('levels', *axes), 'parameters')}[{column}]"

        pick = self.random.choice
        inner, cut = (
            self.shape(1),
            self.random.randint(len(shape) > 1, min(len(shape), 1)),
        )
        rules = [lambda: f"({part(shape[:cut] + inner)} @ {part(inner + shape[cut:])})"]
        by_rank = [
            [
                lambda: f"sum({part(self.shape(self.random.randint(1, 2)))})",
                lambda: f"logsumexp({part(inner)})",
                lambda: f"{pick(['mean', 'norm'])}({part(inner)})",
                lambda: f"{pick(['logdet', 'det', 'trace'])}({definite(inner)})",
                lambda: indexed(shape),
            ],
            [
                lambda: f"softmax({part()})",
                lambda: f"sum({part(shape + inner)}, 1)",
                lambda: f"logsumexp({part(inner + shape)}, 0)",
                lambda: f"solve({definite(shape)}, {part()})",
                lambda: indexed(shape),
            ],
            [
                lambda: f"outer({part(shape[:1])}, {part(shape[1:])})",
                lambda: f"({part(shape[::-1])}).T",
                lambda: f"softmax({part()})",
            ],
        ]
        return rules * 2 + by_rank[len(shape)]


def specs(seed):
    """Yield specs that read; a draw may, say, leave a parameter without effect."""
    for attempt in count():
        try:
            spec = Grammar(Random(f"{seed} {attempt}")).spec()
            yield spec, problem_of(spec)
        except InputError:
            continue


def checks_of(derivation, target):
    module = in_memory("drawn", source_of(derivation, "", target))
    return check_module(derivation.problem, module)


def drawn(seed):
    """Return a derivation, and the checks of its NumPy module."""
    for _, problem in islice(specs(seed), 5):
        checks = checks_of(derivation := Derivation(problem), "numpy")
        if checks[0].check != "points":  # A draw may be defined nowhere.
            break
    return derivation, checks


@cache
def constructs(seed):
    """Return the functions and operations that a seed's first draw uses."""
    _, problem = next(specs(seed))
    nodes = [node for step in problem.steps for node in step.formula.tree.walk()]
    return {node.text if node.kind == "call" else node.kind for node in nodes}


def covering(seeds):
    """Yield seeds, each the one that adds most to what those before it use."""
    left = set().union(*map(constructs, seeds))
    while left:
        yield (best := max(seeds, key=lambda seed: len(constructs(seed) & left)))
        left -= constructs(best)


# Numba takes a second or two to compile each formula.
COMPILED = list(islice(covering(SEEDS), 20))
if "DERIVE_GD_FORMULAS" in os.environ:
    COMPILED = SEEDS


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_formula_agrees_with_the_reference_on_each_target(seed):
    derivation, checks = drawn(seed)
    found = {"numpy": checks, "standalone": checks_of(derivation, "standalone")}
    if seed in COMPILED:
        found["numba"] = checks_of(derivation, "numba")
    failures = [(name, c) for name in found for c in found[name] if not c.ok]
    assert failures == [], derivation.problem.spec.table


def test_the_draws_cover_the_grammar():
    seen = set().union(*map(constructs, range(80)))
    assert {"@", "T", "where", "max", "abs", "**", "/"} <= seen
    assert {"sum", "logsumexp", "softmax", "outer", "diag"} <= seen
    assert len(seen & {*OF_REALS, *OF_POSITIVES}) >= 20
