"""Estimators that are fitted by map and reduce over summaries of the partitions.

The solver is the one of the single-machine fit, and runs in the client's process. For each pass it
sends a request; every partition responds with a summary, and the workers merge those into one.
"""

import functools
import math
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

import tuidao
from tuidao import _tuidao
from tuidao._job import Job
from tuidao._tuidao import Model
from tuidao.dask._base import Distributed, on_worker
from tuidao.dask._blocks import Data, aligned, is_lazy
from tuidao.dask._cluster import compute, in_partition, task
from tuidao.dask._partitions import Partition, Partitions
from tuidao.dask._supervised import Supervised

K = TypeVar("K", bound="KMeans")


class MapReduce(Distributed):
    """An estimator whose solver asks the workers for summaries."""

    # Whether the fit makes so many passes that the workers should keep their rows.
    _persists_rows: ClassVar[bool] = False

    def _solve_partitions(self, data: Partitions) -> Model:
        with data.persisted() if self._persists_rows else nullcontext(data) as rows:
            exchange = functools.partial(rows.aggregate, _respond, _merge)
            return self._solve(replace(data.job, params=data.job.params | {"exchange": exchange}))

    def _job(self, X: Data, y: Data | None, sample_weight: Data | None, **extra: Any) -> Job:
        # `summary` and `elbow` come here with their rows, and NumPy would gather those.
        if is_lazy(X):
            raise ValueError(
                f"{type(self).__name__}'s summary or elbow is not distributed; "
                "give it rows that are in memory"
            )
        return super()._job(X, y, sample_weight, **extra)


def _respond(partition: Partition, request: bytes) -> bytes:
    return _tuidao.answer(partition, request)


def _merge(earlier: bytes, later: bytes) -> bytes:
    return _tuidao.merge_answers(earlier, later)


class _Transformer(MapReduce):
    # scikit-learn wraps its own for `set_output`, which would compute the lazy result.
    def fit_transform(self, X: Data, y: Data | None = None, **params: Data) -> Data:
        """Fit, and transform `X`."""
        return self.fit(X, y, **params).transform(X)


class StandardScaler(_Transformer, tuidao.StandardScaler):
    """`tuidao.StandardScaler`, in one pass."""


class PCA(_Transformer, tuidao.PCA):
    """`tuidao.PCA`, in one pass."""

    def score(self, X: Data, y: Data | None = None) -> float:
        """The mean of `score_samples`."""
        if not is_lazy(X):
            return super().score(X)
        each: Any = self.score_samples(X)
        return float(compute([each.mean()])[0])


class LinearRegression(MapReduce, Supervised, tuidao.LinearRegression):
    """`tuidao.LinearRegression`, in one pass, or a few if the columns are nearly collinear."""


class Ridge(MapReduce, Supervised, tuidao.Ridge):
    """`tuidao.Ridge`, in one pass, or a few if the columns are nearly collinear."""


class Lasso(MapReduce, Supervised, tuidao.Lasso):
    """`tuidao.Lasso`, in one pass."""


class ElasticNet(MapReduce, Supervised, tuidao.ElasticNet):
    """`tuidao.ElasticNet`, in one pass."""


class LogisticRegression(MapReduce, Supervised, tuidao.LogisticRegression):
    """`tuidao.LogisticRegression`, in about two passes for each iteration."""

    _persists_rows = True


class KMeans(_Transformer, tuidao.KMeans):
    """`tuidao.KMeans`, in one pass for each iteration.

    Seeding and the search run in the client's process, on a sample of about 128 rows for each
    cluster, or 8,192. `labels_` is a lazy array, and is left out of a pickle.
    """

    _persists_rows = True

    def score(self, X: Data, y: Data | None = None, sample_weight: Data | None = None) -> float:
        """Minus the inertia of `X` about the centres."""
        if not is_lazy(X):
            return super().score(X, y, sample_weight)
        model, blocks = self._broadcast(), aligned(X, None, sample_weight)
        scores = compute([task("score", _score, model, b.number, b.x, b.weights) for b in blocks])
        if all(score is None for score in scores):
            raise ValueError("every sample weight is zero; give some row a weight above 0")
        return math.fsum(score or 0.0 for score in scores)

    def _fit(self: K, X: Data, y: Data | None, sample_weight: Data | None, **extra: Any) -> K:
        super()._fit(X, y, sample_weight, **extra)
        if is_lazy(X):
            self.labels_ = self.predict(X)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not is_lazy(value)}


def _score(
    model: tuidao.KMeans, number: int, X: ArrayLike, weights: ArrayLike | None
) -> float | None:
    """The partition's score, unless all its weights are 0."""
    with in_partition(number):
        has_weight = weights is None or np.any(weights)
        return on_worker(model).score(X, None, weights) if has_weight else None
