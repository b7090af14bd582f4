"""What a generated module tells the runtime: its variables, kernels and structure.

Every kernel takes its arguments by position, in declared order: the parameters, then
the data, then the constants. Rows are the *last* axis of a kernel's data, so a matrix
of features arrives as ``(features, rows)``, `w @ x` reads as it does in the formula,
and a sum over classes runs over whole contiguous rows. Scalar parameters and
constants arrive as ``np.float64``.

Kernels compute both sides of a `where`, so they are called with NumPy's warnings off.
They never change their arguments, and may return one of them. A per-row result need
only *broadcast* to its shape: a constant derivative is a plain number.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from numpy.typing import NDArray

from .data.caching import cached_property
from .parameters import Parameters, find, home, spoken

Array: TypeAlias = NDArray[Any]
Kernel: TypeAlias = Callable[..., Any]
P = TypeVar("P", bound=Parameters)
Kind: TypeAlias = Literal[
    "weight", "frequency", "phase", "threshold", "location", "rate", "width",
    "fraction", "offset", "level", "number",
]  # fmt: skip


@dataclass(frozen=True)
class Parameter:
    """One parameter. A size is a number, a constant's name or an axis of the data."""

    name: str
    shape: tuple[str | int, ...] = ()
    low: float = -inf
    high: float = inf
    start: Any = None
    penalised: bool = False  # it multiplies features, so `l1` and `l2` apply
    random: bool = False  # a network's weight: equal entries would stay equal
    # The residual, or if there is none the prediction of a regression, is linear in
    # all such parameters together.
    linear: bool = False
    jumps: bool = False  # it acts only through a jump, so its gradient is 0
    symmetric: bool = False  # a matrix that equals its transpose
    identity: bool = False  # a matrix that is inverted or symmetric, so it starts at I


@dataclass(frozen=True)
class Column:
    """One piece of data, with the shape of a single row."""

    name: str
    shape: tuple[str | int, ...] = ()
    low: float = -inf
    high: float = inf
    values: tuple[float, ...] = ()
    one_hot: bool = False
    # Labels in order, which kernels see as +1 at the cut point above a row's class
    # and -1 at the one below.
    ordinal: bool = False
    predicts: bool = True  # the prediction reads it, and not only the loss
    sparse: bool = False  # it is only ever multiplied with `@`, so it may be sparse

    @cached_property
    def spoken(self) -> str:
        """The name as the user wrote it."""
        return spoken(self.name)

    @cached_property
    def plain_axes(self) -> int | None:
        """The axes of an array that needs no conversion. Labels always need one."""
        return None if self.one_hot or self.ordinal else 1 + len(self.shape)


@dataclass(frozen=True)
class Port:
    """A quantity that is linear in parameters, through which they reach the error.

    A port is a linear predictor such as `W @ x + b`, or a parameter used directly.
    With the port flattened to K entries, each of its `terms` names a parameter that,
    reshaped to (K, m), multiplies m rows of the design. A parameter listed in
    `transposed` is transposed first. A parameter may stand in several ports.
    """

    terms: tuple[str, ...]
    shape: tuple[str | int, ...] = ()
    transposed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Role:
    """What a parameter θ does in the formula, which tells where to look for it.

    A role speaks of g, which is θ**power, exp(power*θ) or log(θ) as `link` says, and
    of an input u, which `role_inputs` computes by row from the data and from the
    parameters of earlier roles.

    - weight: θ @ u is a linear predictor.
    - frequency, phase: g*u is an angle, that changes from row to row or does not.
    - threshold, location: something happens where u is g, abruptly or smoothly.
    - rate, width: g*u is of order 1. A width has a negative power.
    - fraction: g lies between 0 and u.
    - offset: the formula is singular where u is g, so g lies beyond the range of u.
    - level: the prediction is as large as its target where u is g.
    - number: nothing is known.

    Attributes:
        column: The data that u is a function of, if it is one number a row.
        logarithmic: It keeps its sign, and is best moved by factors.
        depth: More than that of any parameter that u is a function of.
    """

    parameter: str
    kind: Kind
    column: str | None = None
    power: float = 1.0
    link: Literal["", "exp", "log"] = ""
    logarithmic: bool = False
    depth: int = 0


@dataclass(frozen=True)
class Model(Generic[P]):
    """A derived model.

    Attributes:
        module: The `__name__` of the generated module.
        params: Its `Params` class, with a field for each of `parameters`.
        data: The inputs, then the target `y` if the loss has one.
        constants: Default values by name. Those that are sizes are integers.
        public_predict: The module's own `predict`.
        predict: The prediction by row. Takes only the data that `predicts`.
        errors: The error by row.
        sums: Takes an array of row weights last. Returns the weighted sum of the
            errors, then the weighted sum of the gradient by each parameter.
        design: Takes no parameters. Returns, for each port and each of its terms,
            a number, a ``(rows,)`` array or an ``(m, rows)`` array.
        curvature: Returns ``(errors, slopes, hessian_vector)``. `slopes` holds the
            error's derivative by each port, by row. `hessian_vector` takes a direction
            for each port (a number, or an array that broadcasts to ``shape + (rows,)``)
            and returns the derivative of `slopes` in that direction, by row.
        residuals: Where the error is `residual_scale * r**2` for one number r a
            row, returns ``(r, slopes)``, with r's derivative by each port.
        kinks: Where the gradient jumps, returns one array for each kink, which is
            zero on the kink.
        rounded: With `kinks`: the same model with each kink rounded off, so that
            abs(u) is sqrt(u**2 + width**2). It has one more constant for each kink,
            last: the width.
        descend: One pass of SGD by row. Takes last the row weights, an integer
            array of the rows to visit and the rate; returns the new parameters.
            It may raise `ArithmeticError` or `ValueError` where arrays give NaN.
        broadcasting: Present if the model has no vectors but those in a plain `w @ x`.
            Its kernels then take many problems at once, as parameters of shape
            ``(problems,)`` and data of shape ``(rows, problems)`` or ``(rows, 1)``, and
            vectors as object arrays of those; but for `sums` and `descend`.
        roles: In the order in which a search for a start should choose values.
        role_inputs: Returns the input of each role, by row.
        terms: The parameters that belong to each term of a sum of curves, and to no
            other. Where they are vectors, each entry is a term.
        ascending: Pairs (a, b) whose difference b - a is a factor or a divisor. Of
            solutions that fit alike, users expect the one in which it is positive.
        quadratic: The Hessian does not depend on the parameters.
        regression: The loss compares the prediction with y, one number each.
        monotone: The prediction has no wave, peak, kink or jump in it.
        probability: The prediction is a probability, or those of all the classes.
        family: The loss's name, if it was given by one, such as "gamma".
        likelihood: The error is a negative log-likelihood.
        compiled: `predict`, `errors` and `sums` release the GIL throughout.
        defaults: The spec's defaults for the options of `fit`.
    """

    module: str
    params: type[P]
    parameters: tuple[Parameter, ...]
    data: tuple[Column, ...]
    ports: tuple[Port, ...]
    public_predict: Kernel
    predict: Kernel
    errors: Kernel
    sums: Kernel
    design: Kernel
    curvature: Kernel
    constants: Mapping[str, float] = field(default_factory=dict)
    residuals: Kernel | None = None
    residual_scale: float = 1.0
    kinks: Kernel | None = None
    rounded: "Rounded | None" = None
    descend: Kernel | None = None
    broadcasting: "Broadcasting | None" = None
    roles: tuple[Role, ...] = ()
    role_inputs: Kernel | None = None
    terms: tuple[tuple[str, ...], ...] = ()
    ascending: tuple[tuple[str, str], ...] = ()
    quadratic: bool = False
    regression: bool = False
    monotone: bool = False
    probability: bool = False
    family: str = ""
    likelihood: bool = False
    compiled: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def classifies(self) -> bool:
        """Whether the target is a class, or the probability of one."""
        return any(
            column.one_hot or column.values or (column.low, column.high) == (0, 1)
            for column in self.data
            if not column.predicts
        )

    @cached_property
    def layouts(self) -> dict[Any, Any]:
        """The runtime's cache of what it has worked out for each set of sizes."""
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (home(self.module), "_MODEL")


@dataclass(frozen=True)
class Rounded:
    """The kernels of a model whose kinks are rounded off. The ports are the same."""

    sums: Kernel
    curvature: Kernel


@dataclass(frozen=True)
class Broadcasting:
    """Two kernels as they are on NumPy: compiled ones take one problem at a time."""

    predict: Kernel
    errors: Kernel
