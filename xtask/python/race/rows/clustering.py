"""K-Means, its seeding, and DBSCAN.

Results: `centres` (k × p) for K-Means; `labels` for DBSCAN, with −1 for noise.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import hashlib
import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, minimised
from race.row import Arrays, Input, Row


def lloyd(race: Race, estimator: Any, **extra: Any) -> Arrays:
    x = race["x"]
    start = x[: race.settings["n_clusters"]].copy()
    options = {**race.settings, "init": start, "n_init": 1, "tol": 0, **extra}
    return {"centres": race.time(lambda: estimator(**options).fit(x)).cluster_centers_}


def kmeans_sklearn(race: Race) -> Arrays:
    from sklearn.cluster import KMeans

    return lloyd(race, KMeans)


def kmeans_onedal(race: Race) -> Arrays:
    from sklearnex.cluster import KMeans

    return lloyd(race, KMeans, n_jobs=race.threads)


def kmeans_faiss(race: Race) -> Arrays:
    import faiss

    faiss.omp_set_num_threads(race.threads)
    x, k, rounds = race["x"], race.settings["n_clusters"], race.settings["max_iter"]

    def fit() -> np.ndarray:
        # By default faiss trains on a sample of 256 rows a centre.
        model = faiss.Kmeans(x.shape[1], k, niter=rounds, max_points_per_centroid=len(x))
        model.train(x, init_centroids=x[:k])
        return model.centroids

    return {"centres": race.time(fit)}


def default_sklearn(race: Race) -> Arrays:
    from sklearn.cluster import KMeans

    model = race.time(lambda: KMeans(**race.settings, random_state=0).fit(race["x"]))
    return {"centres": model.cluster_centers_}


def seeding_sklearn(race: Race) -> Arrays:
    from sklearn.cluster import kmeans_plusplus

    centres, _ = race.time(lambda: kmeans_plusplus(race["x"], **race.settings, random_state=0))
    return {"centres": centres}


def seeding_onedal(race: Race) -> Arrays:
    import daal4py

    daal4py.daalinit(race.threads)
    k, trials = race.settings["n_clusters"], race.settings["n_local_trials"]
    seeder = partial(daal4py.kmeans_init, k, fptype="float", method="plusPlusDense", nTrials=trials)
    return {"centres": race.time(lambda: seeder().compute(race["x"])).centroids}


def inertia(race: Race, result: Arrays, slack: float) -> list[Metric]:
    """Σ min‖x − c‖², in f64 whatever the contender used."""
    x = race["x"]
    centres = result["centres"].astype(np.float64).reshape(race.settings["n_clusters"], x.shape[1])
    norms, total = (centres**2).sum(axis=1), 0.0
    for start in range(0, len(x), 4096):
        block = x[start : start + 4096].astype(np.float64)
        total += (norms - 2 * (block @ centres.T)).min(axis=1).sum() + (block**2).sum()
    return [minimised("inertia", total, slack)]


def dbscan_sklearn(race: Race) -> Arrays:
    from sklearn.cluster import DBSCAN

    options = {**race.settings, "n_jobs": race.threads}
    return {"labels": race.time(lambda: DBSCAN(**options).fit(race["x"])).labels_}


def dbscan_onedal(race: Race) -> Arrays:
    from sklearnex.cluster import DBSCAN

    options = {**race.settings, "n_jobs": race.threads}
    return {"labels": race.time(lambda: DBSCAN(**options).fit(race["x"])).labels_}


def dbscan_dbscan(race: Race) -> Arrays:
    from dbscan import DBSCAN

    labels, _ = race.time(lambda: DBSCAN(race["x"], **race.settings))
    return {"labels": labels}


def reference_labels(race: Race) -> np.ndarray:
    """scikit-learn's labels, kept beside the data because they take seconds to compute."""
    part = race.job["inputs"]["x"]
    source = Path(part["path"])
    key = json.dumps([part, source.stat().st_mtime_ns, race.settings], sort_keys=True)
    path = source.with_name(f"labels-{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy")
    if not path.exists():
        from sklearn.cluster import DBSCAN

        partial_path = path.with_suffix(f".{os.getpid()}.npy")
        np.save(partial_path, DBSCAN(**race.settings).fit(race["x"]).labels_)
        partial_path.replace(path)
    return np.load(path)


def dbscan_quality(race: Race, result: Arrays) -> list[Metric]:
    """Rows labelled unlike scikit-learn: as they stand, and once the clusters are matched up."""
    expected = reference_labels(race)
    labels = result["labels"].astype(np.int64).reshape(expected.shape)
    # Rename each cluster to the reference cluster that it overlaps most, one to one.
    both = (labels >= 0) & (expected >= 0)
    width = int(expected.max()) + 2
    pairs, overlap = np.unique(labels[both] * width + expected[both], return_counts=True)
    agree, used_own, used_reference = np.count_nonzero((labels < 0) & (expected < 0)), set(), set()
    for index in np.argsort(-overlap):
        own, reference = divmod(int(pairs[index]), width)
        if own not in used_own and reference not in used_reference:
            agree += overlap[index]
            used_own.add(own)
            used_reference.add(reference)
    return [
        Metric("clusters", len(np.unique(labels[labels >= 0])), ".0f"),
        Metric("labels unlike sklearn's", float(np.sum(labels != expected)), ".0f"),
        Metric("after renaming", float(len(labels) - agree), ".0f", limit=0),
    ]


def default_row(name: str, data_set: str, k: int) -> Row:
    """Each library's own way to k clusters: the inertia counts as much as the time."""
    return Row(
        name=name,
        work=f"{data_set}, k = {k}, default settings",
        inputs={"x": Input(f"{data_set}_X")},
        settings={"n_clusters": k},
        peers={"sklearn": default_sklearn},
        fastest="sklearn",
        target=(2, 1.5),
        quality=partial(inertia, slack=1e-5),
    )


LLOYD = {"n_clusters": 64, "max_iter": 20}
LLOYD_PEERS = {"sklearn": kmeans_sklearn, "onedal": kmeans_onedal, "faiss": kmeans_faiss}

ROWS = [
    Row(
        name="kmeans",
        work="blobs, k = 64, 20 iterations from the first 64 rows",
        inputs={"x": Input("blobs_X")},
        settings=LLOYD,
        peers=LLOYD_PEERS,
        fastest="sklearn",
        target=3,
        quality=partial(inertia, slack=5e-3),
    ),
    Row(
        name="kmeans-wide",
        work="fashion, k = 64, 20 iterations from the first 64 rows",
        inputs={"x": Input("fashion_X")},
        settings=LLOYD,
        peers=LLOYD_PEERS,
        fastest="sklearn",
        target=(2, 1.5),
        quality=partial(inertia, slack=5e-3),
    ),
    Row(
        name="kmeans-seeding",
        work="blobs, greedy k-means++, k = 64, 6 trials",
        inputs={"x": Input("blobs_X")},
        settings={"n_clusters": 64, "n_local_trials": 6},
        peers={"onedal": seeding_onedal, "sklearn": seeding_sklearn},
        fastest="onedal",
        target=(2, 1.5),
        # Seeding is random, and its inertia moves by a few percent with the seed.
        quality=partial(inertia, slack=0.05),
    ),
    default_row("kmeans-default", "blobs", 64),
    default_row("kmeans-default-wide", "fashion", 64),
    default_row("kmeans-default-grid", "grid", 100),
    Row(
        name="dbscan",
        work="cities, ε = 0.3, 10 points",
        inputs={"x": Input("cities_X")},
        settings={"eps": 0.3, "min_samples": 10},
        peers={"dbscan": dbscan_dbscan, "sklearn": dbscan_sklearn},
        fastest="dbscan",
        target=2,
        quality=dbscan_quality,
        quick_divisor=4,
    ),
    Row(
        name="dbscan-3d",
        work="blobs3, ε = 0.3, 10 points",
        inputs={"x": Input("blobs3_X")},
        settings={"eps": 0.3, "min_samples": 10},
        peers={"dbscan": dbscan_dbscan, "sklearn": dbscan_sklearn},
        fastest="dbscan",
        target=2,
        quality=dbscan_quality,
        quick_divisor=4,
    ),
    Row(
        name="dbscan-16d",
        work="blobs16, ε = 3.5, 10 points",
        inputs={"x": Input("blobs16_X")},
        settings={"eps": 3.5, "min_samples": 10},
        peers={"onedal": dbscan_onedal, "sklearn": dbscan_sklearn},
        fastest="onedal",
        target=3,
        quality=dbscan_quality,
        quick_divisor=4,
    ),
]
