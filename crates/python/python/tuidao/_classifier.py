"""What classifiers share: turning any sortable labels into those that Rust stores, and back."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from tuidao._estimator import E, Estimator
from tuidao._job import Floats, Job, Label, storable
from tuidao._parameters import plain
from tuidao._tuidao import Model


class Classifier(ClassifierMixin, Estimator):
    """An estimator that predicts a class."""

    def fit(self: E, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> E:
        """Fit the model. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable label for each row."""
        return self._predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._apply(Model.outputs, X)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The logarithm of `predict_proba`."""
        return logarithm(self.predict_proba(X))

    def _predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        if offset is None:
            best = self._apply(Model.likeliest, X)
        else:
            best = self._outputs(X, offset).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `tuidao.load` and the Rust crates read."""
        if self._fitted().labels != [storable(label) for label in self.classes_]:
            raise ValueError(
                "a model file holds labels that are all booleans, integers or strings; "
                "convert y, or use pickle"
            )
        super().save(path)

    def _target(self, y: Any) -> tuple[NDArray[Any] | None, list[Label]]:
        self._seen, indices, self._labels = class_indices(validate_data(self, y=y))
        return indices, self._labels

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None, **extra: Any) -> Job:
        job = super()._job(X, y, sample_weight, **extra)
        if isinstance(job.settings.get("class_weight"), dict):
            known = dict(zip(self._seen, self._labels, strict=True))
            job.settings["class_weight"] = {
                known.get(label, self._absent(label)): plain(weight)
                for label, weight in job.params["class_weight"].items()
            }
        return job

    def _absent(self, label: Any) -> Label:
        """A name for a label that y lacks. No class has it, so that Rust can judge it."""
        stored = storable(label)
        is_taken = str(stored) in map(str, self._labels)
        return f"<{label!r}>" if stored is None or is_taken else stored

    def _adopt(self, model: Model) -> None:
        if hasattr(self, "_seen"):
            # A label that only rows of weight 0 have is no class.
            kept = set(model.labels)
            self.classes_ = self._seen[[label in kept for label in self._labels]]
        else:
            self.classes_ = np.array(model.labels)
        super()._adopt(model)


def logarithm(probabilities: Floats) -> Floats:
    """The logarithms, with minus infinity for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def class_indices(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint32], list[Label]]:
    """The distinct labels, each row's index among them, and the labels as Rust stores them."""
    try:
        seen, indices = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"y has missing labels, or ones that cannot be sorted: {error}") from None
    if any(isinstance(label, float | np.floating) for label in seen):
        check_classification_targets(y.astype(np.float64))
    labels: list[Any] = [storable(label) for label in seen]
    if None in labels or len({type(label) for label in labels}) > 1:
        labels = list(range(len(seen)))
    return seen, indices.astype(np.uint32), labels
