"""Partitions, lazy outputs and scores, which all of `tuidao.dask` shares."""

import operator
import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
from conftest import eventually, is_idle
from numpy.testing import assert_array_equal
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
    with read(da.from_array(X, (3, 3)), Y).held() as data:
        found = data.summarise(lambda p, k: [(k * p.number, p.runner.n_jobs)], operator.add, 2)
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
        (W, 0, "every sample weight is zero"),
    ],
)
def test_bad_labels_are_refused(client, y, weights, message):
    with pytest.raises(ValueError, match=message):
        read(da.from_array(X, UNEVEN), y, weights, tuidao.RandomForestClassifier())


def test_a_label_of_no_weight_is_no_class(client):
    data = read(da.from_array(X, UNEVEN), W.astype(int), W, tuidao.RandomForestClassifier())
    assert data.job.labels == [1, 2, 3]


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
