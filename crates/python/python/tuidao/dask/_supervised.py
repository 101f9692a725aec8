"""Accuracy and R² on a cluster: each partition gives mergeable sums, from Rust's metrics."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_array, column_or_1d

from tuidao._classifier import Classifier
from tuidao._estimator import Regressor, row_weights
from tuidao._tuidao import Score
from tuidao.dask._base import Distributed, on_worker
from tuidao.dask._blocks import Data, aligned, is_lazy
from tuidao.dask._cluster import compute, in_partition, task, tree_reduce


class Supervised(Distributed):
    """A distributed classifier or regressor."""

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor, averaged over its targets."""
        if not is_lazy(X):
            return self.to_local().score(X, y, sample_weight)
        model = self._broadcast()
        scores = [
            task("score", _scores, model, block.number, block.x, block.y, block.weights)
            for block in aligned(X, y, sample_weight)
        ]
        return float(
            np.mean([score.value() for score in compute([tree_reduce(scores, _merge)])[0]])
        )


def _scores(
    model: Classifier | Regressor,
    number: int,
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None,
) -> list[Score]:
    """The partition's score for each target."""
    with in_partition(number):
        predicted = on_worker(model).predict(X)
        n_rows, metric = len(predicted), "accuracy" if is_classifier(model) else "r2"
        if is_classifier(model):
            labels = unique_labels(y, predicted)
            y, predicted = labels.searchsorted(column_or_1d(y)), labels.searchsorted(predicted)
        targets = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        targets, outputs = (
            np.array(values.reshape(n_rows, -1).T, np.float64, order="C")
            for values in (targets, predicted)
        )
        if len(targets) != len(outputs):
            raise ValueError(f"y has {len(targets)} targets, but the model has {len(outputs)}")
        checked = row_weights(weights, n_rows)
        return [Score(metric, *pair, checked) for pair in zip(targets, outputs, strict=True)]


def _merge(earlier: list[Score], later: list[Score]) -> list[Score]:
    return [first.merged(second) for first, second in zip(earlier, later, strict=True)]
