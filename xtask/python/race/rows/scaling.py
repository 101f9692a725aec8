"""Fits on a Dask cluster of one-thread worker processes, one for each thread of the race.

The rows are on the workers before the clock starts. Result: `proba`, as in `boosting.py`.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from race.contender import Race
from race.row import Arrays, Row
from race.rows import boosting

PARTITIONS_PER_WORKER = 4


def on_cluster(race: Race, fit: Callable[[Any, Any, Any, dict[str, Any]], Any]) -> Any:
    """Time `fit(client, x, y, settings)`, and return its model."""
    import dask.array as da
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=race.threads,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        workers = list(client.nthreads()) * PARTITIONS_PER_WORKER

        def dealt(values: np.ndarray) -> Any:
            blocks = np.array_split(values, len(workers))
            return da.concatenate(
                [
                    da.from_delayed(client.scatter(block, worker), block.shape, block.dtype)
                    for block, worker in zip(blocks, workers, strict=True)
                ]
            )

        x, y = dealt(race["x"]), dealt(race["y"])
        # Each worker imports the library before the clock starts.
        fit(client, x, y, race.settings | {"n_estimators": 1})
        model = race.time(lambda: fit(client, x, y, dict(race.settings)))
    # The work was done in other processes.
    race.peak_bytes = None
    return model


def fit_tuidao(race: Race) -> Arrays:
    from tuidao.dask import BoostingClassifier

    model = on_cluster(race, lambda _, x, y, settings: BoostingClassifier(**settings).fit(x, y))
    return {"proba": model.predict_proba(race["xt"])[:, 1]}


def fit_xgboost(race: Race) -> Arrays:
    from xgboost import dask

    def fit(client: Any, x: Any, y: Any, settings: dict[str, Any]) -> Any:
        rounds = settings.pop("n_estimators")
        data = dask.DaskQuantileDMatrix(client, x, y, max_bin=settings["max_bin"])
        params = settings | {"objective": "binary:logistic"}
        return dask.train(client, params, data, rounds)["booster"]

    return {"proba": on_cluster(race, fit).inplace_predict(race["xt"])}


ROWS: list[Row] = [
    replace(
        next(row for row in boosting.ROWS if row.name == "boosting-tall"),
        name="boosting-dask",
        work="as boosting-tall, on a Dask cluster with a worker process for each thread",
        peers={"xgboost-dask": fit_xgboost},
        fastest="xgboost-dask",
        target=(1.5, 1.3),
        through_python=fit_tuidao,
    )
]
