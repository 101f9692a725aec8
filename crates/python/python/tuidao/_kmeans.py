"""K-Means, on all rows or in mini-batches."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from tuidao import _parameters, _sparse, _tuidao
from tuidao._clustering import Clusterer
from tuidao._estimator import row_weights
from tuidao._job import Floats, Job, Sparse
from tuidao._parameters import method
from tuidao._tuidao import Model


class Elbow(NamedTuple):
    """The inertia for each k, and the k at the knee of that curve, if it has one."""

    n_clusters: list[int]
    inertias: Floats
    knee: int | None


@dataclass(repr=False, eq=False)
class _BaseKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    search: bool = True
    random_state: Any = None

    def transform(self, X: ArrayLike) -> Floats:
        """The distance from each row to each centre."""
        return self._apply(_tuidao.kmeans_distances, X)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the centres."""
        table = self._table(X)
        weights = row_weights(sample_weight, len(table.values))
        return _tuidao.kmeans_score(self._fitted(), table, self._runner(), weights)

    def _settings(self) -> dict[str, Any]:
        if callable(self.init):
            raise ValueError("init cannot be a function; call it, and give the centres it returns")
        return super()._settings()

    def _attributes(self, model: Model) -> dict[str, Any]:
        return _tuidao.kmeans_attributes(model)


@dataclass(repr=False, eq=False, kw_only=True)
class KMeans(_BaseKMeans):
    """K-Means, which by default searches past the local optimum of Lloyd's iterations.

    Parameters
    ----------
    n_clusters
        k.
    init
        "k-means++", "random", or an array of centres, from which plain Lloyd runs once.
    n_init
        How many seedings to fit from. "auto" is 10 for "random", and else 1.
    n_local_trials
        How many candidates k-means++ tries for each centre; by default 2 + ln k.
    search
        Whether to search for a better optimum. False runs plain Lloyd.
    max_iter
        A budget for the iterations on all rows. If it is below 25 and plain Lloyd spends it, no
        search follows.
    tol
        As in scikit-learn. None stops when a step gains under 1e-8 of the inertia.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in scikit-learn.
    cluster_weights_
        The total weight of each cluster.
    """

    n_local_trials: int | None = None
    max_iter: int | None = None
    tol: float | None = None
    copy_x: bool = method(True)
    algorithm: str = method("lloyd", "elkan")

    _kinds = ("k-means",)

    def elbow(
        self,
        X: ArrayLike,
        n_clusters: Iterable[int] = range(1, 11),
        sample_weight: ArrayLike | None = None,
    ) -> Elbow:
        """Fit each of `n_clusters` with these settings, and find the knee. `self` is unchanged."""
        job = replace(self)._job(X, None, sample_weight, ks=list(n_clusters))
        return Elbow(**_tuidao.kmeans_elbow(job))

    def _solve(self, job: Job) -> Model:
        model = _tuidao.fit_kmeans(job)
        found = np.count_nonzero(self._attributes(model)["cluster_weights_"])
        if found < self.n_clusters:
            message = f"only {found} of {self.n_clusters} clusters have rows; X may have duplicates"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return model


@dataclass(repr=False, eq=False, kw_only=True)
class MiniBatchKMeans(_BaseKMeans):
    """K-Means from small batches: drawn by `fit`, or handed over by `partial_fit`.

    Parameters
    ----------
    n_clusters, init, n_init, search
        Of the `KMeans` fit of a first sample, from which the batches go on.
    batch_size, init_size
        The rows in each batch, and in the first sample.
    max_iter, tol, max_no_improvement
        As in scikit-learn.
    reassignment_ratio
        A centre with less than this share of the heaviest one's weight moves to a random row.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_steps_
        As in scikit-learn.
    cluster_weights_
        The total weight of each cluster.
    """

    batch_size: int = 1024
    init_size: int | None = None
    max_iter: int | None = 100
    tol: float = 0.0
    max_no_improvement: int | None = 10
    reassignment_ratio: float = 0.0
    compute_labels: bool = method(True)

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> "MiniBatchKMeans":
        """Update the centres with one batch. `labels_` and `inertia_` are then of that batch."""
        model = getattr(self, "_model", None)
        with self._undone_on_error():
            if model is None:
                job = self._job(X, y, sample_weight)
            else:
                table = self._table(X)
                weights = row_weights(sample_weight, len(table.values))
                params = _parameters.checked(self)
                job = Job(table, None, [], weights, params, self._runner(), self._settings())
            self._adopt(_tuidao.update_mini_batch(job, model))
        return self

    def _solve(self, job: Job) -> Model:
        return _tuidao.fit_mini_batch(job)


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The rows that greedy k-means++ picks as first centres, and their indices."""
    settings = KMeans(
        n_clusters, n_local_trials=n_local_trials, random_state=random_state, n_jobs=n_jobs
    )
    job = settings._job(X, None, sample_weight)
    rows = np.array(_tuidao.kmeans_seed_rows(job), dtype=np.intp)
    values = job.x.values
    if isinstance(values, Sparse):
        return _sparse.as_scipy(values)[rows].toarray(), rows
    if not isinstance(values, np.ndarray):
        schema = _tuidao.infer_schema(_tuidao.summarise_frame(job.x, job.runner))
        values = _tuidao.read_by_schema(schema, job.x, job.runner)
    return values[rows], rows
