"""Generalised linear models on a cluster, with their score D²."""

from typing import Any

import numpy as np
from sklearn.metrics import mean_tweedie_deviance
from sklearn.utils.validation import column_or_1d

import tuidao
from tuidao._estimator import row_weights
from tuidao._glm import Glm
from tuidao._job import Floats
from tuidao.dask._base import on_worker
from tuidao.dask._blocks import Data, aligned, is_lazy
from tuidao.dask._cluster import compute, in_partition, task
from tuidao.dask._merged import MapReduce


class _Glm(MapReduce):
    _persists_rows = True

    def score(
        self, X: Data, y: Data, sample_weight: Data | None = None, *, offset: Data | None = None
    ) -> float:
        """D², the share by which the deviance is below that of the mean of `y`."""
        if not is_lazy(X):
            return self.to_local().score(X, y, sample_weight, offset=offset)
        model, blocks = self._broadcast(), aligned(X, y, sample_weight, offset)
        parts = [
            task("score", _sums, model, b.number, b.x, b.y, b.weights, b.offsets) for b in blocks
        ]
        sums = np.array([row for row in compute(parts) if row[0] > 0])
        if not len(sums):
            raise ValueError("every sample weight is zero; give some row a weight above 0")
        # A partition's deviance about the mean of all is that about its own, plus that of its mean.
        weights, means, within, deviances = sums.T
        overall = np.full_like(means, np.average(means, weights=weights))
        between = _deviance(means, overall, weights, vars(self)["_power"])
        return float(1 - deviances.sum() / (within.sum() + between))


def _deviance(y: Floats, predicted: Floats, weights: Floats, power: float) -> float:
    return weights.sum() * mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)


def _sums(model: Glm, number: int, X: Any, y: Any, weights: Any, offset: Any) -> list[float]:
    """The partition's weight and mean, and its deviances about that mean and the predictions."""
    with in_partition(number):
        y, power = column_or_1d(y, dtype=np.float64), vars(model)["_power"]
        weights = row_weights(1.0 if weights is None else weights, len(y))
        if not weights.any():
            return [0.0]
        mean, predicted = np.average(y, weights=weights), on_worker(model).predict(X, offset=offset)
        within = (
            _deviance(y, np.full_like(y, mean), weights, power) if np.ptp(y[weights > 0]) else 0.0
        )
        return [weights.sum(), mean, within, _deviance(y, predicted, weights, power)]


class PoissonRegressor(_Glm, tuidao.PoissonRegressor):
    """`tuidao.PoissonRegressor`, in about two passes for each iteration."""


class GammaRegressor(_Glm, tuidao.GammaRegressor):
    """`tuidao.GammaRegressor`, in about two passes for each iteration."""


class TweedieRegressor(_Glm, tuidao.TweedieRegressor):
    """`tuidao.TweedieRegressor`, in about two passes for each iteration."""
