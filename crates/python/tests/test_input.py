"""The forms that input takes, and what bad input does."""

import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tuidao
from conftest import outputs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

X, Y = load_iris(return_X_y=True)


def test_every_form_of_the_same_values_gives_the_same_model(case):
    estimator, frame, y = case
    x = frame.to_numpy().astype(np.float32).astype(np.float64)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)
    forms = [
        np.ascontiguousarray(x),
        np.asfortranarray(x),
        x.astype(np.float32),
        x.astype(">f8"),
        np.repeat(x, 2, axis=1)[:, ::2],
        x[::-1].copy()[::-1],
        unaligned,
        x.tolist(),
        pd.DataFrame(x, columns=frame.columns),
        pl.DataFrame(x, schema=list(frame.columns)),
    ]
    expected = outputs(clone(estimator).fit(x, y), x)
    for form in forms:
        assert_allclose(outputs(clone(estimator).fit(form, y), form), expected, 1e-7, 1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_numpy_makes_no_copy(dtype, order):
    x = np.random.default_rng(0).normal(size=(20_000, 50)).astype(dtype, order=order)
    tracemalloc.start()
    tuidao.Ridge().fit(x, x[:, 0]).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


@pytest.mark.parametrize(
    "names",
    [
        [-7, 0, 2**40],
        [1.0, 2.0, 5.0],
        ["b", "a", "中"],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        np.array(["2020-01-01", "2021-01-01", "2019-01-01"], dtype="datetime64[D]"),
    ],
)
def test_labels_may_be_any_sortable_values(names):
    names = np.array(names)
    model = tuidao.LogisticRegression(class_weight={names[1]: 3}).fit(X, names[Y])
    plain = tuidao.LogisticRegression().fit(X, Y, sample_weight=np.where(Y == 1, 3, 1))
    assert_array_equal(model.classes_, np.sort(names))
    assert_array_equal(model.predict(X), names[plain.predict(X)])


def test_missing_labels_are_refused():
    for gap in (None, np.nan):
        with pytest.raises(ValueError, match="missing|NaN"):
            tuidao.LogisticRegression().fit(X[:3], np.array(["a", gap, "b"], dtype=object))


def test_a_failed_fit_keeps_the_earlier_one(case):
    estimator, frame, y = case
    expected = outputs(estimator.fit(frame, y), frame)
    with pytest.raises(ValueError, match="infinity at row 0, column 0"):
        estimator.fit(np.full((len(y), 2), np.inf), y[::-1])
    with pytest.raises(ValueError, match="rows and columns"):
        estimator.fit(sparse.coo_array(frame.to_numpy()[:, 0]), y)
    assert_array_equal(outputs(estimator, frame), expected)
    assert list(estimator.feature_names_in_) == list(frame.columns)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (tuidao.Ridge(alpha="big"), "alpha"),
        (tuidao.Ridge(solver="magic"), "solver"),
        (tuidao.Ridge(n_jobs=0), "n_jobs"),
        (tuidao.RidgeCV(scoring="neg_mean_absolute_error"), "scoring"),
        (tuidao.Lasso(max_iter=-1), "max_iter"),
        (tuidao.LogisticRegression(multi_class="ovr"), "multi_class"),
        (tuidao.LogisticRegression(C=2, alpha=2), "alpha"),
        (tuidao.LogisticRegression(penalty="l2", l1_ratio=0.5), "l1_ratio"),
        (tuidao.LogisticRegression(learning_rate=0.1), "learning_rate"),
        (tuidao.LogisticRegression(class_weight={"0": 2}), "class_weight"),
        (tuidao.PCA("mle"), "n_components"),
    ],
)
def test_a_bad_or_unsupported_parameter_is_named(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(X, Y)


def test_pipelines_searches_and_frames_work_together():
    frame = load_iris(as_frame=True).data
    steps = tuidao.StandardScaler(), tuidao.PCA(), tuidao.LogisticRegression()
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}).fit(frame, Y)
    assert search.best_params_ == {"pca__n_components": 3}
    assert list(search.best_estimator_[:2].transform(frame).columns) == ["pca0", "pca1", "pca2"]
    assert cross_val_score(search.best_estimator_, frame, Y).mean() == search.best_score_


def test_dates_are_seconds_in_any_resolution():
    days = pd.date_range("2024-01-01", periods=9, freq="D")
    model = tuidao.LinearRegression().fit(pd.DataFrame({"day": days.as_unit("ns")}), range(9))
    assert_allclose(model.coef_, [1 / 86400])
    for frame in (pd.DataFrame({"day": days.as_unit("s")}), pl.DataFrame({"day": list(days.date)})):
        assert_allclose(model.predict(frame), range(9), atol=1e-9)


def test_arrays_that_arrive_at_odd_addresses_are_aligned():
    from tuidao._job import Job, Runner, Table

    job, buffers = Job(Table(np.ones((4, 2))), np.ones(4), [], np.ones(4), {}, Runner()), []
    message = pickle.dumps(job, protocol=5, buffer_callback=buffers.append)
    copy = pickle.loads(message, buffers=[memoryview(b"." + bytes(b.raw()))[1:] for b in buffers])
    assert len(buffers) == 3
    assert all(own.flags.aligned for own in (copy.x.values, copy.y, copy.weights))
