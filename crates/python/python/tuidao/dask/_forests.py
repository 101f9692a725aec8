"""Forests whose trees are spread over the workers, each of which holds all the data.

A tree depends on the seed and its number alone, so the joined parts are the single-machine forest.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import tuidao
from tuidao._job import Job
from tuidao._tuidao import Model
from tuidao.dask._cluster import client, task, task_runner
from tuidao.dask._partitions import Partition, Partitions
from tuidao.dask._supervised import Supervised

# As in Rust, which sees only a part of the trees at a time.
_MAX_TREES = 1_000_000


class _Forest(Supervised):
    def _solve_partitions(self, data: Partitions) -> Model:
        params, cluster, n_jobs = data.job.params | {"first_tree": 0}, client(), self.n_jobs
        n_trees = params["n_estimators"]
        if not (isinstance(n_trees, int | np.integer) and 1 <= n_trees <= _MAX_TREES):
            raise ValueError(f"n_estimators must be from 1 to a million, but is {n_trees!r}")
        if params["oob_score"] and not params["bootstrap"]:
            raise ValueError("oob_score needs bootstrap to be on")
        grow = type(self.to_local())._grow
        cluster.wait_for_workers(1)
        threads = cluster.nthreads()
        before = [0, *itertools.accumulate(threads.values())]
        shares = itertools.pairwise(int(n_trees) * count // before[-1] for count in before)

        futures = [cluster.compute(task("gather", _gathered, data.lazy))]
        try:
            for worker, (first, end) in zip(threads, shares, strict=True):
                own = params | {"first_tree": first, "n_estimators": end - first}
                part = task("trees", _run, grow, futures[0], own | {"oob_score": False}, n_jobs)
                if first < end:
                    futures.append(cluster.compute(part, workers=worker, allow_other_workers=True))
            whole = task("forest", _run, grow, futures[0], params, n_jobs, *futures[1:])
            futures.append(cluster.compute(whole))
            return futures[-1].result()
        finally:
            cluster.cancel(futures)


def _gathered(partitions: list[Partition]) -> Job:
    """One job of all rows."""

    def joined(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays)

    return replace(
        partitions[0],
        x=replace(partitions[0].x, values=joined([own.x.values for own in partitions])),
        y=joined([own.y for own in partitions]),
        weights=joined([own.weights for own in partitions]),
    )


def _run(
    grow: Callable[..., Model], job: Job, params: dict[str, Any], n_jobs: int | None, *parts: Model
) -> Model:
    return grow(replace(job, params=params, runner=task_runner(n_jobs)), parts)


class RandomForestClassifier(_Forest, tuidao.RandomForestClassifier):
    """`tuidao.RandomForestClassifier` on a cluster. Each worker holds all rows."""


class RandomForestRegressor(_Forest, tuidao.RandomForestRegressor):
    """`tuidao.RandomForestRegressor` on a cluster. Each worker holds all rows."""


class ExtraTreesClassifier(_Forest, tuidao.ExtraTreesClassifier):
    """`tuidao.ExtraTreesClassifier` on a cluster. Each worker holds all rows."""


class ExtraTreesRegressor(_Forest, tuidao.ExtraTreesRegressor):
    """`tuidao.ExtraTreesRegressor` on a cluster. Each worker holds all rows."""
