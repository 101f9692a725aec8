"""K-Means, DBSCAN and the scores, against scikit-learn."""

import subprocess
import sys

import numpy as np
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from test_running import UNDER_A_CAP

X, Y = load_wine(return_X_y=True)
WEIGHTS = 1.0 + np.arange(len(X)) % 3


@pytest.mark.parametrize("tol", [0, 0.5])
def test_lloyd_from_given_centres(tol):
    ours, theirs = (
        library.KMeans(5, init=X[:5].tolist(), n_init=1, tol=tol).fit(X, sample_weight=WEIGHTS)
        for library in (tuidao, cluster)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_allclose(ours.inertia_, theirs.inertia_)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_allclose(ours.score(X, sample_weight=WEIGHTS), -theirs.inertia_)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_the_search_beats_plain_lloyd():
    x, _ = make_blobs(3000, centers=60, cluster_std=0.3, random_state=0)
    searched, plain = (tuidao.KMeans(60, search=s, random_state=0).fit(x) for s in (True, False))
    assert searched.inertia_ < 0.99 * plain.inertia_
    assert searched.inertia_ <= cluster.KMeans(60, n_init=10, random_state=0).fit(x).inertia_


def test_a_spent_budget_and_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match="before it converged"):
        tuidao.KMeans(5, init=X[:5], max_iter=2).fit(X)
    with pytest.warns(ConvergenceWarning, match="2 of 3 clusters"):
        tuidao.KMeans(3).fit([[0], [0], [1], [1]])


def test_partial_fit():
    ours, theirs = (
        library.MiniBatchKMeans(4, init=X[:4], n_init=1, reassignment_ratio=0)
        for library in (tuidao, cluster)
    )
    for first in range(5):
        for model in (ours, theirs):
            model.partial_fit(X[first::5], sample_weight=WEIGHTS[first::5])
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_steps_ == 5


def test_seeding_and_the_elbow():
    x, y = make_blobs(400, n_features=5, centers=4, cluster_std=0.3, random_state=0)
    centres, rows = tuidao.kmeans_plusplus(x, 4, random_state=0)
    assert sorted(y[rows]) == [0, 1, 2, 3]
    assert_array_equal(centres, x[rows])

    settings = tuidao.KMeans(random_state=0)
    elbow = settings.elbow(x)
    assert (elbow.knee, elbow.n_clusters) == (4, list(range(1, 11)))
    assert_allclose(elbow.inertias[0], len(x) * x.var(axis=0).sum())
    assert not hasattr(settings, "n_features_in_")


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": 0.05},
        {"eps": 0.06, "metric": "cityblock"},
        {"eps": 0.06, "metric": "minkowski", "p": 1},
        {"eps": 1e-5, "metric": "cosine"},
        {"eps": 0.04, "metric": "haversine"},
    ],
)
def test_dbscan(settings):
    x, _ = make_moons(1500, noise=0.1, random_state=0)
    x, weights = x[:, ::-1], 1.0 + np.arange(len(x)) % 2
    ours, theirs = (
        library.DBSCAN(**settings).fit(x, sample_weight=weights) for library in (tuidao, cluster)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert_array_equal(ours.components_, theirs.components_)
    assert_array_equal(ours.predict(x), theirs.labels_)
    assert ours.n_clusters_ == theirs.labels_.max() + 1 > 1


def test_k_distances():
    curve = tuidao.DBSCAN(min_samples=7).k_distances(X)
    distances, _ = NearestNeighbors(n_neighbors=7).fit(X).kneighbors(X)
    assert_allclose(curve.distances, np.sort(distances[:, -1]))
    assert np.median(curve.distances) < curve.suggested_eps < curve.distances[-1]


@pytest.mark.parametrize(
    "name",
    ["silhouette_samples", "silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"],
)
def test_scores(name):
    labels = np.array(["b", "a", "c", "alone"])[np.r_[3, Y[1:]]]
    assert_allclose(getattr(tuidao, name)(X, labels), getattr(metrics, name)(X, labels), 1e-7)


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])
@pytest.mark.parametrize("values", [[0, 0, 5, 5, 9, 9], [-1, 1, -2, 2, 9, 11], [3] * 6])
def test_scores_that_divide_by_zero(name, values):
    x, labels = np.c_[values].astype(float), [0, 0, 1, 1, 2, 2]
    assert_allclose(getattr(tuidao, name)(x, labels), getattr(metrics, name)(x, labels))


def test_the_silhouette_of_a_sample():
    options = {"metric": "euclidean", "sample_size": 40, "random_state": 3}
    ours, theirs = (library.silhouette_score(X, Y, **options) for library in (tuidao, metrics))
    assert_allclose(ours, theirs)
    with pytest.raises(ValueError, match="metric='cosine'"):
        tuidao.silhouette_score(X, Y, metric="cosine")


def test_dbscan_with_weights_of_zero():
    x, _ = make_moons(600, noise=0.1, random_state=0)
    weights = np.arange(600.0) % 3
    ours, theirs = (lib.DBSCAN(0.07).fit(x, sample_weight=weights) for lib in (tuidao, cluster))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)

    kept = weights > 0
    left_out = tuidao.DBSCAN(0.07, core_needs_weight=True).fit_predict(x, sample_weight=weights)
    expected = cluster.DBSCAN(0.07).fit_predict(x[kept], sample_weight=weights[kept])
    assert_array_equal(left_out[kept], expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_short_budget_gives_lloyd_from_the_seeds():
    seeds, _ = tuidao.kmeans_plusplus(X, 12, random_state=0)
    ours = tuidao.KMeans(12, max_iter=1, random_state=0).fit(X)
    theirs = cluster.KMeans(12, init=seeds, max_iter=1).fit(X)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


def test_centres_cannot_be_changed_without_effect():
    model = tuidao.KMeans(3).fit(X)
    with pytest.raises(AttributeError, match="cluster_centers_"):
        model.cluster_centers_ = X[:3]
    with pytest.raises(ValueError, match="read-only"):
        model.cluster_centers_[0] = 0


@pytest.mark.parametrize(
    "estimator",
    [
        tuidao.KMeans(4, init="random", search=False, algorithm="elkan", random_state=1),
        tuidao.KMeans(3, init=X[:3].tolist(), tol=0.1, random_state=0),
        tuidao.MiniBatchKMeans(5, batch_size=32, n_init=2, random_state=2),
        tuidao.DBSCAN(60.0, metric="minkowski", p=1),
        tuidao.DBSCAN(60.0, metric="cityblock", min_samples=9),
    ],
)
def test_a_loaded_estimator_has_its_class_and_parameters(estimator, tmp_path):
    estimator.fit(X).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is type(estimator) and loaded.get_params() == estimator.get_params()
    assert_array_equal(clone(loaded).fit(X).labels_, estimator.labels_)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_running_out_of_memory_is_an_exception():
    wide = "np.zeros((800_000, 100))"
    calls = [
        "tuidao.KMeans(500, n_jobs=1).fit(normal(500, 2)).transform(normal(500_000, 2))",
        f"tuidao.KMeans(n_jobs=1).fit({wide}.T)",
        f"tuidao.DBSCAN(n_jobs=1).fit({wide})",
        f"tuidao.silhouette_score({wide}, np.arange(800_000) % 2, n_jobs=1)",
    ]
    subprocess.run([sys.executable, "-c", f"CALLS = {calls}\n{UNDER_A_CAP}"], check=True)


def test_partial_fit_goes_on_after_loading(tmp_path):
    model = tuidao.MiniBatchKMeans(4, random_state=0).partial_fit(X[::2])
    model.save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model").partial_fit(X[1::2])
    assert_array_equal(loaded.cluster_centers_, model.partial_fit(X[1::2]).cluster_centers_)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (tuidao.KMeans(init="kmeans++"), "init"),
        (tuidao.KMeans(init=print), "init"),
        (tuidao.KMeans(init=X[:3]), "init"),
        (tuidao.KMeans(n_init="many"), "n_init"),
        (tuidao.KMeans(-1), "n_clusters"),
        (tuidao.MiniBatchKMeans(max_iter=None, max_no_improvement=None), "max_iter"),
        (tuidao.DBSCAN(metric="precomputed"), "metric"),
        (tuidao.DBSCAN(metric="minkowski", p=3), "p=3"),
        (tuidao.DBSCAN(metric_params={"w": 1}), "metric_params"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(X)
