"""Forests whose trees are spread over the workers, each of which holds all the data.

A tree depends on the seed and its number alone, so the joined parts are the single-machine forest.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import distributed
import numpy as np
from scipy.sparse import csr_array, vstack

import tuidao
from tuidao import _sparse
from tuidao._job import Job, Sparse
from tuidao._tuidao import Model
from tuidao.dask._cluster import client, shared, task, task_runner
from tuidao.dask._partitions import Partition, Partitions
from tuidao.dask._supervised import Supervised

# As in Rust, which sees only a part of the trees at a time.
_MAX_TREES = 1_000_000


class _Forest(Supervised):
    def _solve_partitions(self, data: Partitions) -> Model:
        n_trees, params = data.job.params["n_estimators"], data.job.params
        if not (isinstance(n_trees, int | np.integer) and 1 <= n_trees <= _MAX_TREES):
            raise ValueError(f"n_estimators must be from 1 to a million, but is {n_trees!r}")
        if params["oob_score"] and not params["bootstrap"]:
            raise ValueError("oob_score needs bootstrap to be on")
        client().wait_for_workers(1)
        threads = client().nthreads()
        before = [0, *itertools.accumulate(threads.values())]
        ends = itertools.pairwise(int(n_trees) * count // before[-1] for count in before)
        shares = {worker: range(*pair) for worker, pair in zip(threads, ends, strict=True)}
        # After a moment with no workers at all, Dask never starts a task that was given a place.
        model = self._grow_shares(data, shares, placed=True)
        return model or cast(Model, self._grow_shares(data, shares, placed=False))

    def _grow_shares(
        self, data: Partitions, shares: dict[str, range], placed: bool
    ) -> Model | None:
        """The forest; or `None` if each share is `placed` on its worker, and all those are lost."""
        cluster, settings, show = client(), data.job.settings, data.job.runner.show
        run = functools.partial(_run, type(self.to_local())._grow, self.n_jobs)
        rows, parts, whole = cluster.compute(task("gather", _gathered, data.lazy)), {}, []
        try:
            for worker, trees in ((worker, trees) for worker, trees in shares.items() if trees):
                part_settings = {
                    "first_tree": trees.start,
                    "n_estimators": len(trees),
                    "oob_score": False,
                }
                place = {"workers": worker, "allow_other_workers": True} if placed else {}
                part = task("trees", run, rows, shared(settings | part_settings))
                parts[cluster.compute(part, **place)] = len(trees)
            joined = task("forest", run, rows, shared(settings), *parts)
            whole.append(cluster.compute(joined))
            shown = 0
            while not whole[0].done():
                if placed and not shares.keys() & cluster.nthreads():
                    return None
                with contextlib.suppress(distributed.TimeoutError):
                    distributed.wait(whole, timeout=1)
                done = sum(count for part, count in parts.items() if part.status == "finished")
                if show and done != shown:
                    show("trees", shown := done, sum(parts.values()))
            return whole[0].result()
        finally:
            cluster.cancel([rows, *parts, *whole])


def _gathered(partitions: list[Partition]) -> Job:
    """One job of all rows."""

    def joined(arrays: list[Any]) -> Any:
        if any(isinstance(array, Sparse) for array in arrays):
            parts = [_sparse.as_scipy(a) if isinstance(a, Sparse) else csr_array(a) for a in arrays]
            return _sparse.from_scipy(vstack(parts, format="csr"))
        return None if arrays[0] is None else np.concatenate(arrays)

    return replace(
        partitions[0],
        x=replace(partitions[0].x, values=joined([part.x.values for part in partitions])),
        y=joined([part.y for part in partitions]),
        weights=joined([part.weights for part in partitions]),
    )


def _run(
    grow: Callable[..., Model],
    n_jobs: int | None,
    job: Job,
    settings: dict[str, Any],
    *parts: Model,
) -> Model:
    params = {"oob_score": settings["oob_score"]}
    return grow(replace(job, params=params, settings=settings, runner=task_runner(n_jobs)), parts)


class RandomForestClassifier(_Forest, tuidao.RandomForestClassifier):
    """`tuidao.RandomForestClassifier` on a cluster. Each worker holds all rows."""


class RandomForestRegressor(_Forest, tuidao.RandomForestRegressor):
    """`tuidao.RandomForestRegressor` on a cluster. Each worker holds all rows."""


class ExtraTreesClassifier(_Forest, tuidao.ExtraTreesClassifier):
    """`tuidao.ExtraTreesClassifier` on a cluster. Each worker holds all rows."""


class ExtraTreesRegressor(_Forest, tuidao.ExtraTreesRegressor):
    """`tuidao.ExtraTreesRegressor` on a cluster. Each worker holds all rows."""
