import _thread
import os
import pickle
import threading

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
from conftest import eventually, is_idle
from numpy.testing import assert_array_equal
from sklearn.datasets import load_diabetes, load_iris

X, Y = load_diabetes(return_X_y=True)
LAZY = da.from_array(X, ((0, 300, 1, 141), (4, 6)))


def assert_same_forest(name, lazy, local, **params):
    found = getattr(tuidao.dask, name)(random_state=3, **params).fit(*lazy)
    expected = getattr(tuidao, name)(random_state=3, **params).fit(*local)
    assert pickle.dumps(found._model) == pickle.dumps(expected._model)
    return found, expected


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("RandomForestRegressor", {"n_estimators": 9, "oob_score": True, "quantiles": True}),
        ("RandomForestClassifier", {"oob_score": True, "class_weight": "balanced_subsample"}),
        ("ExtraTreesRegressor", {"n_estimators": 1}),
        ("ExtraTreesClassifier", {"n_estimators": 5, "class_weight": {True: 3}}),
    ],
)
def test_the_forest_is_that_of_one_machine(client, name, params):
    y, weights = Y if "Regressor" in name else Y > 150, np.arange(len(Y)) % 3
    lazy = LAZY, da.from_array(y, 100), weights
    found, expected = assert_same_forest(name, lazy, (X, y, weights), **params)
    assert getattr(found, "oob_score_", None) == getattr(expected, "oob_score_", None)
    if "quantiles" in params:
        quantiles = found.predict_quantiles(LAZY, [0.1, 0.9]).compute()
        assert_array_equal(quantiles, expected.predict_quantiles(X, [0.1, 0.9]))
    eventually(lambda: is_idle(client))


def test_a_frame_sorted_by_label_whose_partitions_lack_categories(client, tmp_path):
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(size=pd.cut(iris.data.iloc[:, 2], 4, labels=list("dcba")).astype(str))
    labels = pd.Series(iris.target_names[iris.target])
    lazy = dd.from_pandas(frame, 5).astype({"size": "category"})
    frame = frame.astype({"size": "category"})
    found, expected = assert_same_forest(
        "RandomForestClassifier", (lazy, dd.from_pandas(labels, 2)), (frame, labels), n_estimators=7
    )
    assert_array_equal(found.predict(lazy).compute(), expected.predict(frame))
    found.save(tmp_path / "model")
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(found))):
        assert_array_equal(copy.predict_proba(frame), expected.predict_proba(frame))


def test_a_bad_value_fails_the_fit(client):
    model = tuidao.dask.RandomForestRegressor(4)
    with pytest.raises(ValueError, match="inf.* at row 441"):
        model.fit(da.concatenate([LAZY[:-1], da.full((1, 10), np.inf)]), Y)
    assert not hasattr(model, "n_features_in_")
    eventually(lambda: is_idle(client))


def test_ctrl_c_stops_the_workers(client):
    def interrupt():
        eventually(lambda: "tuidao-trees" in str(client.call_stack()))
        _thread.interrupt_main()

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        tuidao.dask.RandomForestRegressor(10**6).fit(LAZY, Y)
    eventually(lambda: is_idle(client))


def test_progress_is_shown(client, capsys):
    tuidao.dask.RandomForestRegressor(3, verbose=1).fit(LAZY, Y)
    assert "trees: 3 of 3" in capsys.readouterr().err


def test_a_killed_worker_changes_nothing(kill_worker):
    kill_worker("trees")
    assert_same_forest("RandomForestRegressor", (LAZY, Y), (X, Y), n_estimators=6)


def test_losing_every_worker_changes_nothing(client, monkeypatch):
    def kill_all_once(*args):
        monkeypatch.undo()
        for pid in client.run(os.getpid).values():
            os.kill(pid, 9)
        return tuidao.dask._forests.shared(*args)

    monkeypatch.setattr(tuidao.dask._forests, "shared", kill_all_once)
    assert_same_forest("ExtraTreesRegressor", (LAZY, Y), (X, Y), n_estimators=6)
