"""The one table of operations on vectors and matrices. A new operation is one entry.

Each is a class, as a pointwise function is: `isinstance(expr, matmul)` recognises a
product, and `matmul.on(a, b)` makes one.
"""

from derive.language.operations.entry import (
    BY_SPELLING,
    TABLE,
    ShapeError,
    build,
    rank_of,
    recognised,
)
from derive.language.operations.matrices import (
    det,
    diag,
    diagonal,
    eye,
    identity,
    inverse,
    logdet,
    trace,
)
from derive.language.operations.products import (
    matmul,
    outer,
    total,
    transpose,
    transposed,
)
from derive.language.operations.softmax import log_softmax, logsumexp, softmax
from derive.language.operations.sums import length, sum, summed_to
from derive.language.operations.symmetry import covariances, definite, symmetric_part

__all__ = [
    "BY_SPELLING",
    "TABLE",
    "ShapeError",
    "build",
    "covariances",
    "definite",
    "det",
    "diag",
    "diagonal",
    "eye",
    "identity",
    "inverse",
    "length",
    "log_softmax",
    "logdet",
    "logsumexp",
    "matmul",
    "outer",
    "rank_of",
    "recognised",
    "softmax",
    "sum",
    "summed_to",
    "symmetric_part",
    "total",
    "trace",
    "transpose",
    "transposed",
]
