"""The estimators of `tuidao.dask` that are fitted from merged summaries."""

import _thread
import pickle
import signal
from dataclasses import replace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
from conftest import eventually, is_idle, outputs
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from tuidao.dask._cluster import task
from tuidao.dask._partitions import Partitions

RNG = np.random.default_rng(0)
PLAIN = RNG.normal(size=(400, 4)) + 4 * RNG.integers(2, size=(400, 1))
Y = PLAIN @ [1.0, -2.0, 0.0, 0.5] + RNG.normal(size=400)
PLAIN, Y = PLAIN[np.argsort(Y)], np.sort(Y)
# Timestamps and nanometres, in rows that are sorted by their label.
X = PLAIN * [1, 1e-9, 1e3, 1] + [1.75e9, 0, 0, 0]
LABELS = np.array(["low", "mid", "top"])[np.arange(400) // 134]
W = np.where(np.arange(400) < 20, 0, np.arange(400) % 3)
ROWS = (0, 20, 1, 250, 0, 129)
START = {"n_clusters": 3, "init": PLAIN[[30, 31, 32]], "max_iter": None}


def spread(values, rows=ROWS):
    return da.from_array(values, (rows, *(2,) * (values.ndim - 1)))


def both(name, **params):
    return getattr(tuidao.dask, name)(**params), getattr(tuidao, name)(**params)


def assert_same(found, expected, tolerance=1e-9):
    names = {"coef_", "intercept_", "mean_", "var_", "explained_variance_", "cluster_centers_"}
    assert names & set(vars(expected))
    for name in names & set(vars(expected)):
        assert_allclose(getattr(found, name), getattr(expected, name), tolerance, err_msg=name)


@pytest.mark.parametrize(
    ("name", "params", "y"),
    [
        ("StandardScaler", {}, None),
        ("PCA", {}, None),
        ("PCA", {"n_components": 0.8, "standardize": True, "whiten": True}, None),
        ("LinearRegression", {}, Y),
        ("LinearRegression", {"fit_intercept": False}, np.c_[Y, Y**2]),
        ("LinearRegression", {"positive": True}, Y),
        ("Ridge", {"alpha": 5.0}, Y[:, None]),
        ("Lasso", {"alpha": 0.1, "standardize": True}, Y),
        ("ElasticNet", {"alpha": 0.1, "penalty_factors": [1, 0, 1, 2]}, np.c_[Y, -Y]),
    ],
)
def test_one_pass_gives_the_model_of_one_machine(client, name, params, y):
    found, expected = both(name, **params)
    found.fit(spread(X), y if y is None else spread(y, 150), spread(W))
    assert_same(found, expected.fit(X, y, W))
    assert_allclose(outputs(found, spread(X)).compute(), outputs(expected, X), atol=1e-9)


def test_nearly_collinear_columns_keep_their_digits(client):
    powers = np.vander(np.linspace(-9, -3, 400), 11)[:, :-1]
    found, expected = both("LinearRegression")
    assert_same(found.fit(spread(powers), Y), expected.fit(powers, Y))


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"standardize": True}, LABELS),
        ({"C": np.inf}, Y > 0),
        ({"C": 0.1, "penalty": "l1", "class_weight": "balanced"}, LABELS),
        ({"C": 0.1, "l1_ratio": 0.5, "class_weight": {True: 3}}, Y > 0),
    ],
)
def test_logistic_regression_is_that_of_one_machine(client, params, y):
    found, expected = both("LogisticRegression", **params)
    assert_same(found.fit(spread(X), spread(y), W), expected.fit(X, y, W), 1e-7)
    assert found.converged_ and list(found.classes_) == list(expected.classes_)
    assert_array_equal(found.predict(spread(X)).compute(), expected.predict(X))
    eventually(lambda: is_idle(client))


def test_kmeans_from_the_same_centres_is_that_of_one_machine(client):
    found, expected = both("KMeans", **START)
    assert_same(found.fit(spread(PLAIN), sample_weight=W), expected.fit(PLAIN, sample_weight=W))
    assert found.n_iter_ == expected.n_iter_
    assert isinstance(found.labels_, da.Array)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    score = found.score(spread(PLAIN), sample_weight=W)
    assert_allclose([found.inertia_, -score], expected.inertia_, 1e-12)
    assert not hasattr(pickle.loads(pickle.dumps(found)), "labels_")


def test_kmeans_seeds_itself_from_a_bounded_sample(client, monkeypatch):
    grid = 10.0 * np.indices((4, 4)).reshape(2, -1).T
    rows = np.repeat(grid, 6000, axis=0) + RNG.normal(size=(96_000, 2))
    rows[-1] = 1e4
    sizes, aggregate = [], Partitions.aggregate

    def measured(*args):
        sizes.append(len(answer := aggregate(*args)))
        return answer

    monkeypatch.setattr(Partitions, "aggregate", measured)
    found, expected = both("KMeans", n_clusters=17, random_state=0)
    found.fit(spread(rows, 32_000))
    assert found.inertia_ == pytest.approx(expected.fit(rows).inertia_, rel=1e-6)
    assert max(sizes) < rows.nbytes / 7


def test_a_frame_gives_an_ordinary_model(client, tmp_path):
    frame = pd.DataFrame(PLAIN.astype(np.float32), columns=list("abcd")).assign(y=Y)
    lazy, columns = dd.from_pandas(frame, 3), list("abcd")
    found, expected = both("Ridge")
    assert_same(found.fit(lazy[columns], lazy["y"]), expected.fit(frame[columns], Y))
    assert found.score(lazy[columns], lazy["y"]) == pytest.approx(expected.score(frame[columns], Y))
    found.save(tmp_path / "model")
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(found))):
        assert list(copy.feature_names_in_) == columns
        assert_array_equal(copy.predict(frame[columns]), found.predict(lazy[columns]).compute())

    found, expected = (pca.set_output(transform="pandas") for pca in both("PCA", n_components=2))
    scores = found.fit_transform(lazy[columns])
    assert isinstance(scores, dd.DataFrame)
    pd.testing.assert_frame_equal(scores.compute(), expected.fit_transform(frame[columns]))
    assert found.score(lazy[columns]) == pytest.approx(expected.score(frame[columns]))


@pytest.mark.parametrize(
    ("name", "params", "y"),
    [
        ("StandardScaler", {"with_mean": False}, None),
        ("PCA", {"n_components": 2, "whiten": True}, None),
        ("LinearRegression", {"fit_intercept": False}, Y),
        ("Ridge", {"alpha": 100.0, "n_jobs": 1}, Y),
        ("Lasso", {"alpha": 0.1}, Y),
        ("ElasticNet", {"alpha": 0.1, "l1_ratio": 0.3}, Y),
        ("LogisticRegression", {"C": 0.1}, Y > 0),
        ("KMeans", {"n_clusters": 3, "random_state": 5}, None),
        ("ExtraTreesRegressor", {"n_estimators": 3, "max_depth": 2, "random_state": 5}, Y),
        ("BoostingRegressor", {"n_estimators": 2, "max_depth": 2, "random_state": 5}, Y),
    ],
)
def test_a_saved_model_loads_with_its_parameters(client, tmp_path, name, params, y):
    found, expected = both(name, **params)
    found.fit(spread(PLAIN), y).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is type(expected) and repr(loaded) == repr(expected)
    assert_allclose(outputs(clone(loaded).fit(PLAIN, y), PLAIN), outputs(found, PLAIN), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "params", "y", "step", "nth"),
    [
        ("StandardScaler", {}, None, "map", 2),
        ("PCA", {}, None, "merge", 1),
        ("LinearRegression", {}, Y, "map", 2),
        ("Lasso", {"alpha": 0.1}, Y, "map", 2),
        ("LogisticRegression", {}, Y > 0, "map", 7),
        ("KMeans", START, None, "map", 7),
    ],
)
def test_a_killed_worker_changes_no_bit(client, kill_worker, name, params, y, step, nth):
    found, expected = both(name, **params)
    calm = outputs(found.fit(spread(PLAIN), y), PLAIN)
    kill_worker(step, nth)
    assert_same(found.fit(spread(PLAIN), y), expected.fit(PLAIN, y), 1e-7)
    assert_array_equal(outputs(found, PLAIN), calm)


def test_a_partition_may_arrive_at_any_address(client, monkeypatch):
    def moved(partition):
        buffers = []
        head = pickle.dumps(partition, 5, buffer_callback=buffers.append)
        odd = [memoryview(b"." + bytes(buffer.raw()))[1:] for buffer in buffers]
        arrived = pickle.loads(head, buffers=odd)
        assert len(odd) == 3
        return arrived

    def tasks(data, *args, plain=Partitions.tasks):
        return plain(replace(data, lazy=[task("move", moved, part) for part in data.lazy]), *args)

    monkeypatch.setattr(Partitions, "tasks", tasks)
    found, expected = both("Ridge")
    assert_same(found.fit(spread(X), Y, W), expected.fit(X, Y, W))


@pytest.mark.parametrize("name", ["StandardScaler", "Ridge", "LogisticRegression", "KMeans"])
def test_a_bad_value_fails_the_fit_with_its_place(client, name):
    model, bad = getattr(tuidao.dask, name)(), X.copy()
    bad[300, 2], word = (np.inf, "infinity") if name == "StandardScaler" else (np.nan, "NaN")
    with pytest.raises(ValueError, match=f"in partition 5: x has {word} at row 29, column 2"):
        model.fit(spread(bad), Y > 0)
    assert not hasattr(model, "n_features_in_")
    eventually(lambda: is_idle(client))


def test_what_cannot_be_done_is_refused(client):
    lazy, on = spread(PLAIN), tuidao.dask
    for attempt, message in [
        (lambda: on.Ridge().fit(lazy, Y, np.where(Y[22] == Y, -1, W)), "partition 3: .*at row 1;"),
        (lambda: on.PCA().fit(lazy, sample_weight=0), "every sample weight is zero"),
        (lambda: on.Lasso(alpha=-1).fit(lazy, Y), "alpha must"),
        (lambda: on.KMeans(401).fit(lazy), "n_clusters is 401"),
        (lambda: on.LogisticRegression(multi_class="ovr").fit(lazy, LABELS), "multi_class"),
        (lambda: on.LinearRegression().summary(lazy, Y), "summary .* not distributed"),
        (lambda: on.KMeans().elbow(lazy), "elbow is not distributed"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()


def test_a_partition_may_be_made_again_in_another_order_but_not_with_other_rows(client):
    powers = np.vander(np.linspace(-9, -3, 400), 9)
    powers[:, -1] = Y
    found, expected = both("LinearRegression")
    shuffled = da.from_array(powers, (200, -1)).map_blocks(
        lambda block: np.random.default_rng().permutation(block)
    )
    assert_same(found.fit(shuffled[:, :-1], shuffled[:, -1]), expected.fit(powers[:, :-1], Y))
    noisy = shuffled.map_blocks(lambda block: block + 1e-9 * np.random.default_rng().random())
    with pytest.raises(ValueError, match="partition 0 has other rows"):
        found.fit(noisy[:, :-1], Y)


def test_ctrl_c_stops_a_fit_and_frees_the_workers(client, monkeypatch):
    aggregate = Partitions.aggregate

    def interrupted(*args):
        _thread.interrupt_main()
        return aggregate(*args)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(Partitions, "aggregate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tuidao.dask.KMeans(**START).fit(spread(PLAIN))
    eventually(lambda: is_idle(client))


def test_a_worker_in_the_same_process_is_not_starved():
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    found, expected = both("Ridge", n_jobs=1)
    with Client(host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet, **options):
        assert_same(found.fit(spread(X), Y), expected.fit(X, Y))
