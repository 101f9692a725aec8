"""Write scikit-learn's answers beside this file: python make.py."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn import cluster, datasets, metrics
from sklearn.neighbors import NearestNeighbors

WINE, CULTIVARS = datasets.load_wine(return_X_y=True)
WEIGHTS = 1.0 + np.arange(len(WINE)) % 3
# Two of the measurements, read as latitude and longitude in radians.
PLACES = np.c_[WINE[:, 10] - 1, WINE[:, 0]]


def lloyd(start: np.ndarray, **settings: Any) -> dict[str, Any]:
    model = cluster.KMeans(len(start), init=start, n_init=1, **settings)
    model.fit(WINE, sample_weight=WEIGHTS)
    return {
        "centres": model.cluster_centers_,
        "labels": model.labels_,
        "inertia": model.inertia_,
        "n_iter": model.n_iter_,
        "distances": model.transform(WINE[:2]),
        "score": model.score(WINE[:50]),
    }


def mini_batches() -> dict[str, Any]:
    model = cluster.MiniBatchKMeans(4, init=WINE[:4], n_init=1, reassignment_ratio=0)
    for first in range(5):
        model.partial_fit(WINE[first::5], sample_weight=WEIGHTS[first::5])
    return {"centres": model.cluster_centers_, "inertia": model.inertia_}


def dbscan(x: np.ndarray, metric: str, eps: float) -> dict[str, Any]:
    model = cluster.DBSCAN(eps, min_samples=9, metric=metric).fit(x, sample_weight=WEIGHTS)
    distances, _ = NearestNeighbors(n_neighbors=9, metric=metric).fit(x).kneighbors(x)
    return {
        "eps": eps,
        "labels": model.labels_,
        "core": model.core_sample_indices_,
        "k_distances": np.sort(distances[:, -1])[::10],
    }


if __name__ == "__main__":
    values = {
        "scikit-learn": sklearn.__version__,
        "lloyd": lloyd(WINE[:5], tol=0),
        "three_iterations": lloyd(WINE[:5], tol=0, max_iter=3),
        "loose": lloyd(WINE[:5], tol=0.5),
        "empty_cluster": lloyd(np.r_[WINE[:3], -WINE[:1]], tol=0),
        "mini_batches": mini_batches(),
        "euclidean": dbscan(WINE, "euclidean", 22.0),
        "manhattan": dbscan(WINE, "manhattan", 35.005),
        "cosine": dbscan(WINE, "cosine", 3e-5),
        "haversine": dbscan(PLACES, "haversine", 0.1234),
        "silhouettes": metrics.silhouette_samples(WINE, CULTIVARS),
        "calinski_harabasz": metrics.calinski_harabasz_score(WINE, CULTIVARS),
        "davies_bouldin": metrics.davies_bouldin_score(WINE, CULTIVARS),
    }
    lines = [f'"{k}": {json.dumps(v, default=lambda a: a.tolist())}' for k, v in values.items()]
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
