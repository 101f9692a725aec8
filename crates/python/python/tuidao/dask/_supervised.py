"""Accuracy and R² from a summary of each partition.

R² = 1 − Σw(y − ŷ)² / Σw(y − ȳ)². Each partition gives the second sum around its own mean, and two
of them join as  S = S₁ + S₂ + (ȳ₂ − ȳ₁)² W₁W₂ / (W₁ + W₂),  so an offset in y costs no accuracy.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_array

from tuidao._estimator import row_weights
from tuidao.dask._base import Distributed, on_worker
from tuidao.dask._blocks import aligned, is_lazy
from tuidao.dask._cluster import compute, in_partition, task, tree_reduce


class _Sums(NamedTuple):
    weight: float = 0.0
    # The weight of the wrong labels, or each target's squared error.
    error: Any = 0.0
    mean: Any = 0.0
    spread: Any = 0.0


class Supervised(Distributed):
    """A distributed classifier or regressor."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor."""
        if not is_lazy(X):
            return self.to_local().score(X, y, sample_weight)
        model = self._broadcast()
        own = [
            task("score", _sums, model, b.number, b.x, b.y, b.weights)
            for b in aligned(X, y, sample_weight)
        ]
        weight, error, _, spread = compute([tree_reduce(own, _merge)])[0]
        if weight == 0:
            raise ValueError("every sample weight is zero; give some row a weight above 0")
        if is_classifier(self):
            return float(1 - error / weight)
        # As in scikit-learn, a constant target scores 1 if it is met and else 0.
        pairs = zip(error, spread, strict=True)
        return float(np.mean([1 - e / s if s else e == 0 for e, s in pairs]))


def _sums(model: Any, number: int, X: Any, y: Any, weights: Any) -> _Sums:
    with in_partition(number):
        w: Any = row_weights(1.0 if weights is None else weights, len(X))
        if not (np.isfinite(w) & (w >= 0)).all():
            raise ValueError("sample_weight must be finite and not negative")
        if not w.any():
            return _Sums()
        predicted = on_worker(model).predict(X)
        if is_classifier(model):
            return _Sums(w.sum(), w.sum() * (1 - accuracy_score(y, predicted, sample_weight=w)))
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y").reshape(len(X), -1)
        predicted = predicted.reshape(len(X), -1)
        if y.shape != predicted.shape:
            raise ValueError(f"y has {y.shape[1]} targets, but the model has {predicted.shape[1]}")
        origin = y[w.argmax()]
        mean = origin + np.average(y - origin, axis=0, weights=w)
        return _Sums(w.sum(), w @ (y - predicted) ** 2, mean, w @ (y - mean) ** 2)


def _merge(a: _Sums, b: _Sums) -> _Sums:
    if not (a.weight and b.weight):
        return a if a.weight else b
    weight, gap = a.weight + b.weight, b.mean - a.mean
    spread = a.spread + b.spread + gap**2 * a.weight * (b.weight / weight)
    return _Sums(weight, a.error + b.error, a.mean + gap * (b.weight / weight), spread)
