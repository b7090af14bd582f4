"""What the scikit-learn regressor and classifier share: arguments, and the fit."""

# The library is asked for first, so that its absence gets a remedy.
# ruff: noqa: E402

import warnings
from collections.abc import Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from derive.emit.loading import Trainer
from derive.errors import InputError
from derive.extras import require
from derive.integrations.coefficients import linear_terms
from derive.integrations.columns import Places, holds_labels, places_of, taken
from derive.integrations.trainers import (
    ModelSource,
    model_of,
    split_keywords,
    trainer_for,
)
from derive.runtime import runtime

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[Any]
_ARGUMENTS = ("spec", "l1", "l2", "columns", "random_state")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose further keywords behave as its named arguments do."""

    _DEFAULT: ClassVar[str]
    _fitted_trainer: Trainer | None = None
    _keywords: dict[str, Any]

    def __init__(
        self,
        spec: ModelSource = None,
        *,
        l1: float | None = None,
        l2: float | None = None,
        columns: Mapping[str, Any] | None = None,
        random_state: Any = None,
        **keywords: Any,
    ) -> None:
        self.spec = _copyable(spec)
        self.l1, self.l2 = l1, l2
        self.columns, self.random_state = columns, random_state
        self._keywords = keywords

    def __getattr__(self, name: str) -> Any:
        """Give a further keyword as an attribute, like any other argument."""
        if name in vars(self).get("_keywords", ()):
            return self._keywords[name]
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        keywords = vars(self).get("_keywords", {})
        fitted_or_private = name.startswith("_") or name.endswith("_")
        own = fitted_or_private or name in _ARGUMENTS or hasattr(type(self), name)
        if own and name not in keywords:
            super().__setattr__(name, value)
        else:
            self._keywords = {**keywords, name: value}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments, with any further keywords that were given."""
        return {**super().get_params(deep), **self._keywords}

    def set_params(self, **params: Any) -> Self:
        """Set arguments or further keywords, whose names `fit` checks."""
        for name, value in params.items():
            if name in _ARGUMENTS:
                setattr(self, name, _copyable(value))
            else:
                self._keywords = {**self._keywords, name: value}
        return self

    def __sklearn_tags__(self) -> Any:
        tags, inputs = super().__sklearn_tags__(), self._data()[:-1]
        tags.input_tags.sparse = any(column.sparse for column in inputs)
        tags.input_tags.positive_only = all(column.low >= 0 for column in inputs)
        return tags

    @property
    def coef_(self) -> Any:
        """The weights on the columns of X, where the model is one of `w @ x + b`."""
        return linear_terms(self.fit_, self._trainer())[0]

    @property
    def intercept_(self) -> Any:
        """What is added to `X @ coef_.T`."""
        return linear_terms(self.fit_, self._trainer())[1]

    def _trainer(self) -> Trainer:
        """Return the trainer. Once fitted it is kept, since a spec's file may go."""
        if self._fitted_trainer is not None:
            return self._fitted_trainer
        keys, _ = split_keywords(self._keywords)
        named = self.spec is not None or keys.keys() & {"model", "params", "parameters"}
        if keys.keys() & {"model", "loss"}:  # The spec's claims are of other formulas.
            keys = {"claims": {}, "example": {}} | keys
        return trainer_for(self.spec if named else self._DEFAULT, **keys)

    def _data(self) -> tuple["runtime.Column", ...]:
        data = model_of(self._trainer()).data
        if len(data) < 2 or data[-1].name != "y":
            raise InputError("an estimator needs a spec with an input and a target y")
        return data

    def _validated(self, *data: Any, **how: Any) -> Any:
        X, *y = data
        if holds_labels(self._data()[:-1], X):  # The trainer checks such columns.
            validate_data(self, X, skip_check_array=True, reset=bool(y))
            return (X, check_array(y[0], ensure_2d=False, dtype=None)) if y else X
        sparse = "csr" if self.__sklearn_tags__().input_tags.sparse else False
        return validate_data(self, *data, accept_sparse=sparse, **how)

    def _fit(self, X: Any, y: Array, sample_weight: Any) -> Self:
        trainer, (_, options) = self._trainer(), split_keywords(self._keywords)
        model = model_of(trainer)
        known = (*model.constants, *runtime.FitOptions.__annotations__)
        for name in options.keys() - known:
            raise InputError(
                f"{name} is neither an option of fit nor a constant of this model, "
                f"which has {', '.join(model.constants) or 'none'}"
            )
        options |= {"l1": self.l1, "l2": self.l2}
        if sample_weight is not None:
            options["sample_weight"] = sample_weight
        if self.random_state is not None:
            options["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        headings = list(getattr(self, "feature_names_in_", ()))
        places = places_of(model.data[:-1], X.shape[1], headings, self.columns or {})
        self.fit_ = _fitted(trainer, {**taken(X, places), "y": y}, options)
        self.params_, self.n_iter_ = self.fit_.params, self.fit_.iterations
        self._fitted_trainer = trainer
        read = [column.name for column in model.data if column.predicts]
        self._places: Places = {n: at for n, at in places.items() if n in read}
        return self

    def _predictions(self, X: Any) -> Array:
        check_is_fitted(self, "fit_")
        X = self._validated(X, reset=False)
        found: Array = self.fit_.predict(**taken(X, self._places))
        return found if self._places else np.repeat(found[None], X.shape[0], axis=0)


def _copyable(value: Any) -> Any:
    """Replace a generated module, which can be neither cloned nor pickled."""
    return trainer_for(value) if isinstance(value, ModuleType) else value


def _fitted(trainer: Trainer, data: Mapping[str, Any], options: dict[str, Any]) -> Any:
    """Fit, and as scikit-learn does, warn of a fit that ends short of a minimum.

    Where there is none, as for separable classes, the last state is arbitrary. If the
    user has left the penalty open, scikit-learn's own default then settles it.
    """
    try:
        return trainer.fit(**data, **options)
    except runtime.FitError as error:
        if error.fit is None or error.fit.method in runtime.DESCENTS:
            raise  # it never began, or it diverged
        fit, message = error.fit, str(error)
    model = model_of(trainer)
    chosen = {
        k for k, v in (*options.items(), *model.defaults.items()) if v is not None
    }
    left_open = not chosen & {"l1", "l2", "max_iterations"}
    if left_open and any(parameter.penalised for parameter in model.parameters):
        l2 = 1 / float(np.sum(options.get("sample_weight", len(data["y"]))))
        with suppress(runtime.FitError):
            fit = trainer.fit(**data, **{**options, "l2": l2})
            message += f"\nIt was fitted with l2={l2:.3g}, scikit-learn's C=1, instead."
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return fit
