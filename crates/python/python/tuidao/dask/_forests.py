"""Forests whose trees are spread over the workers, each of which holds all the data.

A tree depends on the seed and its number alone, so the joined parts are the single-machine forest.
"""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import distributed
import numpy as np

import tuidao
from tuidao._job import Job
from tuidao._tuidao import Model
from tuidao.dask._cluster import client, shared, task, task_runner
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
        ends = [int(n_trees) * count // before[-1] for count in before]

        def attempt(placed: bool) -> Model | None:
            futures = [cluster.compute(task("gather", _gathered, data.lazy))]
            try:
                for worker, (first, end) in zip(threads, itertools.pairwise(ends), strict=True):
                    own = {"first_tree": first, "n_estimators": end - first, "oob_score": False}
                    part = task("trees", _run, grow, futures[0], shared(params | own), n_jobs)
                    place = {"workers": worker, "allow_other_workers": True} if placed else {}
                    futures += [cluster.compute(part, **place)] if first < end else []
                whole = task("forest", _run, grow, futures[0], shared(params), n_jobs, *futures[1:])
                futures.append(cluster.compute(whole))
                while not placed or threads.keys() & cluster.nthreads():
                    with contextlib.suppress(distributed.TimeoutError):
                        distributed.wait(futures[-1], timeout=1)
                    if futures[-1].done():
                        return futures[-1].result()
                return None
            finally:
                cluster.cancel(futures)

        # After a moment with no workers at all, Dask never starts a task that was given a place.
        return cast(Model, attempt(placed=True) or attempt(placed=False))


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
