"""Partitions, lazy outputs and scores, which all of `tuidao.dask` shares."""

import operator
import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tuidao
import tuidao.dask
from conftest import eventually, is_idle
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from tuidao.dask._partitions import Partitions

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] + 1e9
W = np.arange(60.0) % 4
UNEVEN = ((0, 7, 0, 50, 3), (2, 1))


def read(X, y, weights=None, estimator=None):
    return Partitions.of(estimator or tuidao.RandomForestRegressor(), X, y, weights)


def unknown(array):
    return array[da.ones(len(array), chunks=array.chunks[:1], dtype=bool)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: (da.from_array(X, UNEVEN), da.from_array(Y, ((30, 0, 1, 29),)), W),
        lambda: (unknown(da.from_array(X, UNEVEN)), unknown(da.from_array(Y, 11)), pd.Series(W)),
        lambda: (dd.from_array(X, 25), dd.from_array(Y, 9), da.from_array(W, 60)),
        lambda: (da.from_array(X, 25), list(Y), dd.from_array(W, 25)),
    ],
)
def test_rows_line_up_however_they_are_cut(client, make):
    data = read(*make())
    rows = data.map(lambda p: np.c_[p.x.values, p.y, p.weights, p.first_row + np.arange(len(p.y))])
    assert_array_equal(np.vstack(rows), np.c_[X, Y, W, np.arange(60)])
    assert data.n_rows == 60


def test_columns_of_a_shuffled_frame_stay_together(client):
    frame = dd.from_pandas(pd.DataFrame({"a": Y, "b": Y, "key": W}), 6).shuffle("key")
    assert all(read(frame[["a"]], frame["b"]).map(lambda p: (p.x.values[:, 0] == p.y).all()))


def test_summaries_merge_in_order_on_the_threads_of_the_worker(client):
    with read(da.from_array(X, (3, 3)), Y).persisted() as data:
        found = data.aggregate(lambda p, k: [(k * p.number, p.runner.n_jobs)], operator.add, 2)
    assert found == [(2 * number, 1) for number in range(20)]
    eventually(lambda: is_idle(client))


def test_an_error_names_the_partition_and_keeps_its_cause(client):
    with pytest.raises(RuntimeError, match="in partition 3: division") as caught:
        read(da.from_array(X, UNEVEN), Y).map(lambda p: 1 / (p.number - 3))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    eventually(lambda: is_idle(client))


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (Y[1:], None, "y has 59 rows, but X has 60"),
        (None, None, "needs y"),
        (np.where(np.arange(60) == 58, np.nan, W), None, "in partition 4: .*NaN"),
        (X[:, 0], None, "continuous"),
    ],
)
def test_bad_labels_are_refused(client, y, weights, message):
    with pytest.raises(ValueError, match=message):
        read(da.from_array(X, UNEVEN), y, weights, tuidao.RandomForestClassifier())


@pytest.mark.parametrize(
    "name", ["LogisticRegression", "RandomForestClassifier", "BoostingClassifier"]
)
def test_a_class_of_no_weight_stays_a_class(client, name):
    # The first partition holds all of class 0, and weighs nothing.
    y = np.where(np.arange(60) < 7, 0, 1 + (X[:, 0] > 0))
    options = {} if name == "LogisticRegression" else {"n_estimators": 3, "random_state": 0}
    found, expected = (getattr(library, name)(**options) for library in (tuidao.dask, tuidao))
    found.fit(da.from_array(X, UNEVEN), y, sample_weight=y > 0)
    expected.fit(X, y, sample_weight=y > 0)
    assert list(found.classes_) == [0, 1, 2]
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)
    with pytest.raises(ValueError, match="zero"):
        found.fit(da.from_array(X, UNEVEN), y, sample_weight=0)


def test_an_arrow_dictionary_is_a_category(client):
    words = pa.array(np.array(list("abcd"))[W.astype(int)]).dictionary_encode()
    frame = pd.DataFrame({"word": pd.arrays.ArrowExtensionArray(words)})
    found, expected = (
        lib.RandomForestRegressor(2, random_state=0) for lib in (tuidao.dask, tuidao)
    )
    found.fit(dd.from_pandas(frame, npartitions=2), W)
    assert_array_equal(found.predict(frame), expected.fit(frame, W).predict(frame))


@pytest.mark.parametrize("y", [X[:, :2] + 1e9, np.c_[Y, np.full(60, 0.1)]])
def test_several_targets_score_as_in_memory(client, y):
    model = tuidao.dask.Ridge(30.0).fit(X, y)
    expected = r2_score(y - y[0], model.predict(X) - y[0], sample_weight=W)
    assert model.score(da.from_array(X, UNEVEN), y, W) == pytest.approx(expected, abs=1e-7)
    with pytest.raises(ValueError, match="zero"):
        model.score(da.from_array(X, UNEVEN), y, 0)


def test_outputs_are_lazy_and_scores_match(client):
    labels = np.where(X[:, 1] > 0, "up", "down")
    for name, y in [("RandomForestRegressor", Y), ("RandomForestClassifier", labels)]:
        model = getattr(tuidao.dask, name)(3, max_depth=1).fit(X[:20], y[:20])
        local, lazy = model.to_local(), da.from_array(X, UNEVEN)
        assert type(local) is getattr(tuidao, name) and b"dask" not in pickle.dumps(local)
        for method in {"predict", "predict_proba", "shap_values"} & set(dir(local)):
            result = getattr(model, method)(lazy)
            assert result.chunks[0] == (7, 50, 3)
            assert_array_equal(result.compute(), getattr(local, method)(X))
        assert model.score(lazy, y, W) == pytest.approx(local.score(X, y, W), abs=1e-7)
        assert model.score(X, y) == local.score(X, y)
        with pytest.raises(ValueError, match="2 features"):
            model.predict(lazy[:, :2])
    late = model.predict(lazy / da.from_array(np.arange(60.0)[:, None] != 59))
    with pytest.raises(ValueError, match="in partition 4: .*inf"):
        late.compute()


def test_a_fit_needs_a_client():
    with pytest.raises(RuntimeError, match=r"distributed.Client\(\)"):
        tuidao.dask.RandomForestRegressor().fit(da.from_array(X), Y)


def test_without_dask_the_import_says_what_to_install():
    code = "import sys; sys.modules['distributed'] = None; import tuidao.dask"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'tuidao[dask]'" in result.stderr
