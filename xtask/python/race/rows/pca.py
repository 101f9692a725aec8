"""Principal components.

Results: `components` (k × p) and `explained_variance` (k, with divisor n − 1).
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric
from race.row import Arrays, Input, Row


def fitted(race: Race, estimator: Any, **extra: Any) -> Arrays:
    model = race.time(lambda: estimator(**race.settings, **extra).fit(race["x"]))
    return {"components": model.components_, "explained_variance": model.explained_variance_}


def pca_sklearn(race: Race, solver: str = "covariance_eigh") -> Arrays:
    from sklearn.decomposition import PCA

    return fitted(race, PCA, svd_solver=solver, random_state=0)


def pca_onedal(race: Race, solver: str = "covariance_eigh") -> Arrays:
    from sklearnex.decomposition import PCA

    return fitted(race, PCA, svd_solver=solver, n_jobs=race.threads)


def quality(race: Race, result: Arrays) -> list[Metric]:
    """The share of variance in the components' span, and the worst ‖Cv − λv‖ / λ."""
    k = race.settings["n_components"]
    x = race["x"] - race["x"].mean(axis=0, dtype=np.float64)
    v = result["components"].astype(np.float64).reshape(k, x.shape[1]).T
    v /= np.linalg.norm(v, axis=0)
    variance = result["explained_variance"].reshape(k)
    basis = np.linalg.svd(v, full_matrices=False)
    share = (np.linalg.norm(x @ basis[0][:, basis[1] > 0.5]) / np.linalg.norm(x)) ** 2
    stretched = x.T @ (x @ v) / (len(x) - 1)
    residual = np.linalg.norm(stretched - v * variance, axis=0) / np.abs(variance)
    return [
        Metric("explained variance", float(share), ".6f", higher_is_better=True, slack=1e-5),
        Metric("residual", float(residual.max()), ".1e", limit=1e-2),
    ]


PEERS = {"sklearn": pca_sklearn, "onedal": pca_onedal}

ROWS = [
    Row(
        name="pca",
        work="fashion, 50 components",
        inputs={"x": Input("fashion_X")},
        settings={"n_components": 50},
        peers=PEERS,
        fastest="sklearn",
        target=(2, 1.5),
        quality=quality,
    ),
    Row(
        name="pca-tall",
        work="tall, all 50 components",
        inputs={"x": Input("tall_X")},
        settings={"n_components": 50},
        peers=PEERS,
        fastest="sklearn",
        target=2,
        quality=quality,
    ),
    Row(
        name="pca-wide",
        work="wide, 50 components",
        inputs={"x": Input("wide_X")},
        settings={"n_components": 50},
        peers={
            "sklearn": partial(pca_sklearn, solver="randomized"),
            "onedal": partial(pca_onedal, solver="auto"),
        },
        fastest="sklearn",
        target=(2, 1.5),
        quality=quality,
        quick_divisor=4,
    ),
]
