"""What the two ways of inverting a Hessian have in common."""

from typing import Any, NamedTuple, Protocol

from ..model import Array, Model

LARGEST_COVARIANCE = 4000  # parameters; the matrix is then 128 MB, and takes seconds
DISPERSED = ("gamma", "tweedie")  # families whose variance has a factor to estimate


class NoFigure(Exception):
    """Gives the reason for no standard errors."""


class Spread(NamedTuple):
    """The diagonal of a symmetric matrix, and the whole unless it is too large.

    `root` is as in `Uncertainty`.
    """

    variances: Array
    matrix: Array | None
    root: Array | None = None

    @classmethod
    def of(cls, matrix: Array, root: Array | None = None) -> "Spread":
        return cls(matrix.diagonal().copy(), matrix, root)


class Bread(Protocol):
    """The inverse of the mean objective's curvature, to put on both sides of a matrix.

    Attributes:
        rank: The number of directions in which the objective curves.
        redundant: The entries that can move without its curving.
        df: The degrees of freedom of the curvature, if it rests on few rows.
    """

    rank: int
    redundant: Array
    df: float

    def unpenalised_step(self) -> Array:
        """Return Newton's step towards the minimum without `l2`."""

    def stated(self, at: Array) -> Spread:
        """Return the sandwich of the loss's own curvature at a point."""

    def measured(self) -> Spread:
        """Return the sandwich of the rows' gradients (White, 1980)."""

    def clustered(self, codes: Array, wanted: Array) -> tuple[Spread, int]:
        """Return that of the clusters (Liang and Zeger, 1986), and their number."""


def is_squares(model: Model[Any]) -> bool:
    return model.residuals is not None and not model.likelihood


def is_dispersed(model: Model[Any]) -> bool:
    return model.family in DISPERSED
