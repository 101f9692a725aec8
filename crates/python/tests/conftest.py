import contextlib
import logging
import os
import signal
import time

import pytest
import tuidao
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.datasets import load_diabetes, load_iris

# A shell starts a background job with Ctrl-C ignored, and the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

ALL_ESTIMATORS = [
    value
    for value in map(vars(tuidao).get, tuidao.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]
# Those that fit on rows and targets alone.
ESTIMATORS = [cls for cls in ALL_ESTIMATORS if cls is not tuidao.BoostingRanker]


def small(cls):
    """An estimator with settings that keep the tests quick and repeatable."""
    wanted = {"n_estimators": 5, "n_clusters": 3, "random_state": 0}
    estimator = cls()
    return estimator.set_params(**{k: v for k, v in wanted.items() if k in estimator.get_params()})


def outputs(estimator, X):
    name = "predict_proba" if is_classifier(estimator) else "predict"
    return getattr(estimator, name if hasattr(estimator, name) else "transform")(X)


@pytest.fixture(params=ESTIMATORS, ids=lambda cls: cls.__name__)
def case(request):
    """Each estimator, with a frame and a target that suit it."""
    estimator = small(request.param)
    if is_regressor(estimator):
        X, y = load_diabetes(return_X_y=True, as_frame=True)
        return estimator, X.iloc[:, :4], y.to_numpy()
    iris = load_iris(as_frame=True)
    return estimator, iris.data, iris.target_names[iris.target]


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes of one thread each, on loopback."""
    import dask
    from distributed import LocalCluster

    settings = {
        # A task on a worker that a test kills is not to blame.
        "distributed.scheduler.allowed-failures": 20,
        # This long after a kill, the cluster retires the worker for good if it is away. A later
        # test may just have killed it again.
        "distributed.deploy.lost-worker-timeout": "1d",
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    """A client of the cluster, with both workers up."""
    with cluster.get_client() as client:
        client.wait_for_workers(2, timeout=600)
        # A nanny does not replace a worker that dies before it has heard of its start.
        nannies = cluster.workers.values()
        eventually(lambda: all(nanny.process.status.name == "running" for nanny in nannies))
        yield client


def eventually(condition):
    """Wait for something that the cluster does in the background."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("it never happened")


def is_idle(client):
    """Whether no worker runs or holds anything of a fit."""

    def keys(dask_worker):
        return [key for key in dask_worker.state.tasks if "tuidao" in str(key)]

    return not any(client.run(keys).values())


@pytest.fixture
def kill_worker(client, tmp_path):
    """After `kill_worker(step, nth)`, the first worker to start its nth such task dies.

    The steps are the names given to `tuidao.dask._cluster.task`: "map" is a partition's share of
    a pass. The test fails unless a worker died.
    """
    from distributed import WorkerPlugin

    mark = tmp_path / "killed"

    class Killer(WorkerPlugin):
        def __init__(self, step, nth):
            self.prefix, self.left = f"tuidao-{step}-", nth

        def transition(self, key, start, finish, **_):
            if finish == "executing" and str(key).startswith(self.prefix):
                self.left -= 1
                if self.left == 0:
                    with contextlib.suppress(FileExistsError):
                        mark.touch(exist_ok=False)
                        os._exit(1)

    yield lambda step="map", nth=1: client.register_plugin(Killer(step, nth), name="killer")
    client.wait_for_workers(2, timeout=600)
    client.unregister_worker_plugin("killer")
    assert mark.exists(), "no worker was killed"
