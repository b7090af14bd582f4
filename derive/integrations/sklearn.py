"""A scikit-learn regressor and classifier from a spec."""

# `estimator` is imported first, so that the library's absence gets a remedy.

from typing import Any, Self

import numpy as np

from derive.errors import InputError
from derive.integrations.estimator import Array, Estimator
from derive.integrations.trainers import model_of

# isort: split
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Fits a spec's model to numbers.

    Args:
        spec: A built-in's name, a path, a dict or a trainer; `linear` by default.
        l1, l2: The penalties of the trainer's `fit`.
        columns: For a spec with several inputs, the column or columns of X that each
            takes, by position or by heading.
        random_state: Gives the trainer's `seed`.
        **keywords: The spec's constants, other options of `fit`, or keys of a spec.
    """

    _DEFAULT = "linear"

    def __sklearn_tags__(self) -> Any:
        tags, target = super().__sklearn_tags__(), self._data()[-1]
        tags.target_tags.positive_only = target.low >= 0
        tags.target_tags.multi_output = bool(target.shape)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the parameters with the least loss."""
        self._fitted_trainer = None
        several = bool(self._data()[-1].shape)
        X, y = self._validated(X, y, y_numeric=True, multi_output=several)
        self._flat = y.ndim == 1
        return self._fit(X, y[:, None] if several and self._flat else y, sample_weight)

    def predict(self, X: Any) -> Array:
        """Return the model's prediction for each row."""
        found = self._predictions(X)
        return found.reshape(len(found)) if self._flat else found


def _has_probabilities(classifier: "Classifier") -> bool:
    model = model_of(classifier._trainer())
    return model.probability or model.data[-1].ordinal


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Fits a spec's model to labels. The arguments are `Regressor`'s.

    A spec whose y is `one_hot`, such as the default `softmax`, takes any number of
    classes. One whose y has two `values`, or a `min` and a `max`, takes two.
    """

    _DEFAULT = "softmax"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._has_many_classes()
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the parameters with the least loss."""
        self._fitted_trainer = None
        X, y = self._validated(X, y)
        if self._data()[-1].ordinal and y.dtype.kind not in "fiub":
            raise InputError("y must be numbers, which say in what order classes come")
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; a classifier needs two")
        if self._has_many_classes():
            return self._fit(X, numbers, sample_weight)
        if len(self.classes_) > 2:
            raise InputError(
                "Only binary classification is supported. For more classes, use a spec "
                "whose y is one_hot, such as softmax, or OneVsRestClassifier"
            )
        self._codes = self._two_codes()
        return self._fit(X, self._codes[numbers], sample_weight)

    def predict(self, X: Any) -> Array:
        """Return the class of each row."""
        scores = self._scores(X)
        numbers = scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)
        return np.asarray(self.classes_[numbers])

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, in the order of `classes_`."""
        found = self._predictions(X)
        return found if found.ndim > 1 else np.column_stack([1 - found, found])

    @available_if(lambda self: not _has_probabilities(self))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Return each class's score; of two, one that is positive for the second."""
        return self._scores(X)

    def _has_many_classes(self) -> bool:
        return self._data()[-1].one_hot or self._data()[-1].ordinal

    def _predictions(self, X: Any) -> Array:
        found = super()._predictions(X)
        # An ordinal model gives the probability of each class or a lower one.
        ordinal = self._data()[-1].ordinal
        return np.diff(found, prepend=0, append=1) if ordinal else found

    def _scores(self, X: Any) -> Array:
        found = self._predictions(X)
        if found.ndim > 1:
            return found[:, 1] - found[:, 0] if found.shape[1] == 2 else found
        middle = 0.5 if _has_probabilities(self) else self._codes.mean()
        return np.asarray(found - middle)

    def _two_codes(self) -> Array:
        """Return the values of y that stand for the two classes."""
        target = self._data()[-1]
        codes = np.sort(target.values or (target.low, target.high))
        if not target.shape and len(codes) == 2 and np.isfinite(codes).all():
            return codes
        if not (target.shape or target.values) and _has_probabilities(self):
            return np.array([0.0, 1.0])
        raise InputError(
            "the spec does not say how classes are coded; declare y with "
            "values = [0, 1], values = [-1, 1] or one_hot = true"
        )
