"""Boosting on rows that stay on their workers.

This process leads the same fit as on one machine. It announces bin edges, splits and leaf values,
and merges the histograms with which the workers answer.
"""

import contextlib
import copy
from dataclasses import replace
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

import tuidao
from tuidao import _tuidao
from tuidao._booster import Booster, EvalSet
from tuidao._job import Job, Runner
from tuidao._tuidao import Model
from tuidao.dask._blocks import aligned, is_lazy, stand_in
from tuidao.dask._cluster import task_runner
from tuidao.dask._crew import Crew
from tuidao.dask._partitions import Partition, Partitions
from tuidao.dask._supervised import Supervised


class _Shards:
    """The actor that holds one worker's rows."""

    def __init__(
        self, setup: tuple[Job, Model | None, list[int]], indices: list[int], rows: list[Partition]
    ) -> None:
        job, start, sets = setup
        self._runner = Runner(task_runner(job.runner.n_jobs).n_jobs)
        own = [(sets[index], partition) for index, partition in zip(indices, rows, strict=True)]
        self._worker = _tuidao.BoostingWorker(replace(job, runner=self._runner), start, own)
        self._features = [partition.x for partition in rows]

    def answer(self, orders: bytes, question: bytes) -> Any:
        answer = self._worker.answer(orders, question, self._features, self._runner)
        if not self._worker.needs_features:
            self._features = []
        return answer


class _Booster(Supervised, Booster):
    def _fit_rounds(
        self, X: Any, y: Any, weights: Any, sets: list[EvalSet], start: Any, verbose: int
    ) -> Model:
        if not is_lazy(X):
            return super()._fit_rounds(X, y, weights, sets, start, verbose)
        known = {} if start is None else {"levels": start._levels}
        data = Partitions.of(self, X, y, weights, n_eval_sets=len(sets), **known)
        job, model = data.job, None if start is None else start._fitted()
        if start is not None:
            self._follow(start, job)
        self._complete(job)
        _tuidao.check_boosting(job, model)

        sources = [Partitions.read(self, job, data.blocks)]
        for number, (rows, targets, own) in enumerate(sets):
            where = f"in validation set {number}, "
            try:
                rows = _lazy(rows)
                validate_data(self, stand_in(rows, 1), reset=False)
                sources.append(Partitions.read(self, job, aligned(rows, targets, own), where))
            except ValueError as error:
                raise ValueError(f"{where}{error}") from error
        partitions = [lazy for source in sources for lazy in source.lazy]
        numbers = [number for number, source in enumerate(sources) for _ in source.lazy]
        setup = replace(job, runner=Runner(self.n_jobs)), model, numbers
        if verbose:
            job.runner = copy.copy(self).set_params(verbose=1)._runner()
        with contextlib.closing(Crew(_Shards, setup, partitions)) as crew:
            return _tuidao.lead_boosting(job, model, crew.ask)


def _lazy(X: Any) -> Any:
    if is_lazy(X):
        return X
    if isinstance(X, pd.DataFrame):
        return dd.from_pandas(X, npartitions=1, sort=False)
    return da.from_array(np.asarray(X), chunks=-1)


class BoostingClassifier(_Booster, tuidao.BoostingClassifier):
    """`tuidao.BoostingClassifier` on a cluster. Rows stay on their workers.

    A function in `objective` is called with one partition at a time.
    """


class BoostingRegressor(_Booster, tuidao.BoostingRegressor):
    """`tuidao.BoostingRegressor` on a cluster. Rows stay on their workers.

    A function in `objective` is called with one partition at a time.
    """
