"""All that the tool uses of the runtime. It imports no other module of it by name."""

from .data.blocks import Block, Labels, Table, is_sparse
from .data.columns import as_array, as_numbers, check_values
from .data.conversion import converted
from .data.features import MOST_CATEGORIES, expanded
from .data.frames import coding_of, features_of
from .data.inputs import (
    Problem,
    naming_of,
    parameter_value,
    read,
    read_constants,
    read_weights,
)
from .data.labels import Encoded, factorize, placed
from .data.sizes import sizes_of
from .derivatives.design import apply, pull
from .derivatives.objective import Objective
from .derivatives.region import Region, holding, penalty_weights, region_of
from .derivatives.tasks import total, weighed
from .evaluate import LARGEST_HESSIAN, prepare
from .fitting import fit_problem, known_values
from .layout import Layout, by_name, layout_of
from .model import Column, Model
from .options import DESCENTS, FitOptions, Settings, settings_of
from .parameters import NAMING, Naming, ParamsLike, feature_names, identifier
from .result import UNRECORDED, Fit, FitError, Uncertainty
from .starts.start import Start
from .symmetry import folded, twins
from .uncertainty import (
    LARGEST_COVARIANCE,
    by_row,
    covariance_of,
    observed,
    within_reach,
)

__all__ = [
    "DESCENTS",
    "LARGEST_HESSIAN",
    "LARGEST_COVARIANCE",
    "within_reach",
    "MOST_CATEGORIES",
    "Encoded",
    "expanded",
    "factorize",
    "feature_names",
    "placed",
    "folded",
    "twins",
    "Block",
    "Column",
    "Fit",
    "FitError",
    "FitOptions",
    "Labels",
    "Layout",
    "Model",
    "Objective",
    "ParamsLike",
    "Problem",
    "Start",
    "Table",
    "apply",
    "as_array",
    "as_numbers",
    "by_name",
    "check_values",
    "NAMING",
    "Naming",
    "coding_of",
    "converted",
    "features_of",
    "naming_of",
    "sizes_of",
    "fit_problem",
    "holding",
    "identifier",
    "is_sparse",
    "known_values",
    "layout_of",
    "parameter_value",
    "penalty_weights",
    "prepare",
    "pull",
    "read",
    "read_constants",
    "read_weights",
    "region_of",
    "settings_of",
    "total",
    "weighed",
    "Region",
    "Settings",
    "UNRECORDED",
    "Uncertainty",
    "by_row",
    "observed",
    "covariance_of",
]
