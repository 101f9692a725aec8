"""Boosting on rows that stay on their workers.

This process leads the same fit as on one machine. It sends bin edges, splits and leaf values,
and merges the histograms with which the workers answer.
"""

import contextlib
from dataclasses import replace
from typing import Any

import dask.array as da
import dask.dataframe as dd
import pandas as pd
from scipy.sparse import csr_array, issparse

import tuidao
from tuidao import _columns, _frames, _tuidao
from tuidao._booster import Booster, FitOptions
from tuidao._job import Job, Runner
from tuidao._tuidao import Model
from tuidao.dask._actors import ActorPool
from tuidao.dask._blocks import aligned, columns_of, is_lazy
from tuidao.dask._cluster import task_runner
from tuidao.dask._partitions import Partition, Partitions
from tuidao.dask._supervised import Supervised


class _WorkerState:
    """The actor that holds one worker's rows."""

    def __init__(
        self, setup: tuple[Job, Model | None, list[int]], indices: list[int], rows: list[Partition]
    ) -> None:
        job, start, sets = setup
        self._runner = Runner(task_runner(job.runner.n_jobs).n_jobs)
        numbered = [
            (sets[index], partition) for index, partition in zip(indices, rows, strict=True)
        ]
        self._worker = _tuidao.BoostingWorker(replace(job, runner=self._runner), start, numbered)
        self._features = [partition.x for partition in rows]

    def answer(self, commands: bytes, request: bytes) -> Any:
        answer = self._worker.answer(commands, request, self._features, self._runner)
        if not self._worker.needs_features:
            self._features = []
        return answer


class _Booster(Supervised, Booster):
    def _fit_rounds(self, X: Any, y: Any, weights: Any, options: FitOptions) -> Model:
        if not is_lazy(X):
            return super()._fit_rounds(X, y, weights, options)
        if options.groups is not None:
            raise ValueError("groups is not supported on a cluster; give an eval_set")
        start = options.start.to_local() if hasattr(options.start, "to_local") else options.start
        extra = {"n_eval_sets": len(options.eval_sets), "row_offsets": options.offsets}
        data = Partitions.of(self, X, y, weights, start, **extra)
        job, model = data.job, self._prepare(data.job, options)
        _tuidao.check_boosting(job, model)

        sources = [Partitions.read(self, job, data.blocks, start)]
        for number, (rows, targets, row_weights, offsets, _) in enumerate(options.eval_sets):
            where = f"in validation set {number}: "
            try:
                rows = _lazy(rows)
                if start is None:
                    _columns.check(self, rows._meta, *columns_of(rows))
                blocks = aligned(rows, targets, row_weights, offsets)
                sources.append(Partitions.read(self, job, blocks, start, where))
            except ValueError as error:
                raise ValueError(f"{where}{error}") from error
        partitions = [lazy for source in sources for lazy in source.lazy]
        numbers = [number for number, source in enumerate(sources) for _ in source.lazy]
        # Callbacks run in this process.
        params = job.params | {"callbacks": None, "round_function": None}
        setup = replace(job, params=params, runner=Runner(job.runner.n_jobs)), model, numbers
        with contextlib.closing(ActorPool(_WorkerState, setup, partitions)) as pool:
            return _tuidao.lead_boosting(job, model, pool.ask)


def _lazy(X: Any) -> Any:
    if is_lazy(X):
        return X
    if isinstance(X, pd.DataFrame):
        return dd.from_pandas(X, npartitions=1, sort=False)
    if issparse(X):
        return da.from_array(csr_array(X), chunks=-1, asarray=False)
    return da.from_array(_frames.as_array(X), chunks=-1)


class BoostingClassifier(_Booster, tuidao.BoostingClassifier):
    """`tuidao.BoostingClassifier` on a cluster. Rows stay on their workers.

    A function in `objective` is called with one partition at a time. `validation_fraction` and
    `groups` are refused; give an `eval_set`. Without `n_estimators`, a sample of the rows comes to
    this process for the search.
    """


class BoostingRegressor(_Booster, tuidao.BoostingRegressor):
    """`tuidao.BoostingRegressor` on a cluster. Rows stay on their workers.

    A function in `objective` is called with one partition at a time. `validation_fraction` and
    `groups` are refused; give an `eval_set`. Without `n_estimators`, a sample of the rows comes to
    this process for the search.
    """
