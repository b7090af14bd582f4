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
from functools import cached_property
from math import inf
from typing import Any, Generic, TypeAlias, TypeVar

from numpy.typing import NDArray

from .parameters import Parameters, find, home, spoken

Array: TypeAlias = NDArray[Any]
Kernel: TypeAlias = Callable[..., Any]
P = TypeVar("P", bound=Parameters)


@dataclass(frozen=True)
class Parameter:
    """One parameter. A size is a number, a constant's name or an axis of the data."""

    name: str
    shape: tuple[str | int, ...] = ()
    low: float = -inf
    high: float = inf
    start: Any = None
    penalised: bool = False  # it multiplies features, so `l1` and `l2` apply
    random: bool = False  # equal entries would stay equal, as in a hidden layer
    linear: bool = False  # the residual is linear in all such parameters together


@dataclass(frozen=True)
class Column:
    """One piece of data, with the shape of a single row."""

    name: str
    shape: tuple[str | int, ...] = ()
    low: float = -inf
    high: float = inf
    values: tuple[float, ...] = ()
    one_hot: bool = False
    predicts: bool = True  # the prediction reads it, and not only the loss
    sparse: bool = False  # it is only ever multiplied with `@`, so it may be sparse

    @cached_property
    def spoken(self) -> str:
        """The name as the user wrote it."""
        return spoken(self.name)

    @cached_property
    def shows(self) -> bool:
        """Whether any value that it may not hold would make the gradient not finite."""
        free = (self.low, self.high) == (-inf, inf) and not self.values
        return self.sparse and free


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
        quadratic: The Hessian does not depend on the parameters.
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
    quadratic: bool = False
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

    @cached_property
    def recent(self) -> list[Any]:
        """One place, for the shortcut that the last call left."""
        return [None]

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (home(self.module), "_MODEL")


@dataclass(frozen=True)
class Rounded:
    """The kernels of a model whose kinks are rounded off. The ports are the same."""

    sums: Kernel
    curvature: Kernel
