"""What K-Means and DBSCAN share, and the scores of a clustering."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_consistent_length, column_or_1d

from tuidao import _frames, _tuidao
from tuidao._estimator import E, Estimator
from tuidao._job import Floats, Runner
from tuidao._tuidao import Model


class Clusterer(ClusterMixin, Estimator):
    """An estimator that assigns rows to clusters."""

    def fit(self: E, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> E:
        """Cluster `X`; `y` is not used. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, y, sample_weight)

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Fit, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """The cluster of each row."""
        return self._apply(Model.outputs, X)[:, 0].astype(np.int32)


def silhouette_samples(
    X: ArrayLike, labels: ArrayLike, *, metric: str = "euclidean", n_jobs: int | None = None
) -> Floats:
    """For each row, (b − a)/max(a, b), with Euclidean distances and in linear memory.

    a is its mean distance to the rest of its cluster, and b that to the nearest other cluster.
    """
    _require_euclidean(metric)
    return _score("silhouettes", X, labels, n_jobs)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of `silhouette_samples`: near 1 for tight clusters that are far apart.

    With `sample_size`, it is that of the rows that scikit-learn would draw under `random_state`.
    """
    _require_euclidean(metric)
    if sample_size is not None:
        if not (isinstance(sample_size, int | np.integer) and sample_size > 0):
            raise ValueError(f"sample_size must be a positive integer, but is {sample_size!r}")
        check_consistent_length(X, labels)
        flat = column_or_1d(labels)
        rows = check_random_state(random_state).permutation(len(flat))[:sample_size]
        X, labels = _safe_indexing(X, rows), flat[rows]
    return _score("silhouette", X, labels, n_jobs).item()


def calinski_harabasz_score(X: ArrayLike, labels: ArrayLike, *, n_jobs: int | None = None) -> float:
    """The scatter between clusters over that within them. Higher is better."""
    return _score("calinski-harabasz", X, labels, n_jobs).item()


def davies_bouldin_score(X: ArrayLike, labels: ArrayLike, *, n_jobs: int | None = None) -> float:
    """How much each cluster overlaps the one most like it, on average. Lower is better."""
    return _score("davies-bouldin", X, labels, n_jobs).item()


def _require_euclidean(metric: object) -> None:
    if metric not in ("euclidean", "l2"):
        raise ValueError(f"metric={metric!r} is not supported by tuidao's silhouettes")


def _score(name: str, X: ArrayLike, labels: ArrayLike, n_jobs: int | None) -> Floats:
    _, codes = np.unique(column_or_1d(labels), return_inverse=True)
    table = _frames.table_of(X)
    return _tuidao.clustering_score(name, table, codes.astype(np.int32), Runner(n_jobs))
