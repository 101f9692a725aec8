import _thread
import contextlib
import os
import pickle

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
from conftest import eventually, is_idle
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from tuidao.dask._actors import ActorPool

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
Y = np.exp(X[:, 0] / 2) + (X[:, 1] * X[:, 2] > 0) + RNG.random(900)
X, Y = X[np.argsort(Y)], np.sort(Y)
X[::7, 1] = np.nan
W = np.where(np.arange(900) < 20, 0, np.arange(900) % 3)
ROWS = (0, 20, 1, 500, 0, 379)


def spread(client, values=X, rows=ROWS):
    """`values` in uneven partitions, dealt to both workers in turn. Dask can make them again."""
    lazy, workers = da.from_array(values, (rows, -1)).map_blocks(np.copy), list(client.nthreads())
    return da.concatenate(
        [
            client.persist(block, workers=workers[at % 2], allow_other_workers=True)
            for at, block in enumerate(lazy.blocks)
        ]
    )


def both(name, **params):
    params = {"n_estimators": 4, "max_depth": 3, "random_state": 0} | params
    return getattr(tuidao.dask, name)(**params), getattr(tuidao, name)(**params)


def assert_same(found, expected, X=X):
    scores = [model.predict(X, output_margin=True) for model in (found, expected)]
    assert_allclose(*scores, atol=1e-9)


def squared(y, z):
    return z - y, np.ones_like(y)


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.6, "colsample_bynode": 0.5, "monotone_constraints": "(1,0,0,-1)"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"objective": "reg:pseudohubererror", "n_estimators": 2},
        {"objective": squared, "grow_policy": "lossguide", "max_leaves": 5},
    ],
)
def test_a_regressor_is_that_of_one_machine(client, params):
    found, expected = both("BoostingRegressor", **params)
    assert_same(found.fit(spread(client), da.from_array(Y, 250), W), expected.fit(X, Y, W))
    eventually(lambda: is_idle(client))


def weighted(y, z, sample_weight=1.0):
    return sample_weight * (z - y), sample_weight * np.ones_like(y)


@pytest.mark.parametrize("params", [{"n_jobs": 0}, {"objective": weighted}])
def test_weights_that_sum_to_1_give_the_model_of_rows_of_mean_weight_1(client, params):
    found, expected = both("BoostingRegressor", **params)
    found.fit(spread(client), Y, W / W.sum())
    assert_same(found, expected.set_params(objective=None).fit(X, Y, W / W[W > 0].mean()))


def test_a_frame_with_categories_stops_early_and_goes_on(client, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame["e"] = np.array(list("zyxwvu"))[(Y + RNG.random(900)).astype(int).clip(max=5)]
    lazy = dd.from_pandas(frame, 5).astype({"e": "category"})
    frame = frame.astype({"e": "category"})
    labels = np.array(["low", "mid", "top"])[np.digitize(Y, [1.8, 2.8])]
    valid = frame[::4], RNG.permutation(labels[::4])
    found, expected = both(
        "BoostingClassifier", class_weight={"top": 2}, n_estimators=50, early_stopping_rounds=2
    )
    found.fit(lazy, labels, eval_set=[(lazy, labels), valid], sample_weight_eval_set=[W, None])
    expected.fit(frame, labels, eval_set=[(frame, labels), valid], sample_weight_eval_set=[W, None])
    assert found.n_rounds_ == expected.n_rounds_ == found.best_iteration + 3
    for name, curves in expected.evals_result().items():
        assert_allclose(found.evals_result()[name]["mlogloss"], curves["mlogloss"])
    assert_allclose(found.predict_proba(lazy).compute(), expected.predict_proba(frame))
    found.save(tmp_path / "model")
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(found))):
        assert_same(copy, expected, frame)

    longer, local = both("BoostingClassifier", n_estimators=2)
    longer.fit(lazy.partitions[3:], labels[540:], xgb_model=found)
    assert_same(longer, local.fit(frame[540:], labels[540:], xgb_model=expected), frame)


def test_beyond_exact_bin_edges_the_auc_is_that_of_one_machine(client):
    rows, y = make_classification(60_000, 8, n_informative=5, flip_y=0.1, random_state=0)
    order = np.argsort(y[:40_000])
    found, expected = both("BoostingClassifier", n_estimators=20, max_depth=5)
    found.fit(spread(client, rows[order], (25_000, 3000, 12_000)), y[order])
    expected.fit(rows[order], y[order])
    a, b = (
        roc_auc_score(y[40_000:], m.predict_proba(rows[40_000:])[:, 1]) for m in (found, expected)
    )
    assert b > 0.9 and abs(a - b) < 0.002


def test_a_slow_worker_is_waited_for(client, monkeypatch):
    monkeypatch.setattr(tuidao.dask._actors, "_POLL_SECONDS", 1e-4)
    found, expected = both("BoostingRegressor", n_estimators=1)
    assert_same(found.fit(spread(client), Y), expected.fit(X, Y))


def failing(y, z):
    raise KeyError("from the objective")


def unreadable(y, z):
    raise FileNotFoundError("from the objective")


@pytest.mark.parametrize(
    ("params", "bad", "error", "message"),
    [
        ({}, np.inf, ValueError, "in partition 3: .*inf.* at row 378"),
        ({"feature_types": ["q", "q", "q", "c"]}, 0, ValueError, "in partition [0-3]: .*column 3"),
        ({"objective": failing}, 0, KeyError, "from the objective"),
        ({"objective": unreadable}, 0, FileNotFoundError, "from the objective"),
        ({"learning_rate": 3}, 0, ValueError, "learning_rate"),
        ({"validation_fraction": 0.2}, 0, ValueError, "validation_fraction .* on a cluster"),
        ({"early_stopping_rounds": 3}, 0, ValueError, "needs a validation set"),
    ],
)
def test_a_failure_has_its_cause_and_leaves_nothing(client, params, bad, error, message):
    values = X.copy()
    values[-1, 0] = bad
    with pytest.raises(error, match=message) as caught:
        tuidao.dask.BoostingRegressor(**params).fit(spread(client, values), Y, W)
    eventually(lambda: is_idle(client))
    assert caught.traceback


def test_an_error_names_its_validation_set(client):
    lazy, model = spread(client), tuidao.dask.BoostingClassifier()
    for bad, message in [
        ((lazy, Y.round()), "in partition .: y has the label"),
        ((X[:, :3], Y > 2), "X has 3 features"),
        ((np.full((1, 4), np.inf), [True]), "in partition 0: x has infinity"),
    ]:
        with pytest.raises(ValueError, match="in validation set 1: " + message):
            model.fit(lazy, Y > 2, eval_set=[(lazy, Y > 2), bad])


def test_rows_stay_on_their_workers(client, monkeypatch):
    lazy, places = spread(client, np.tile(X, (40, 8)), (9000,) * 4), []
    distributed.wait(lazy)
    before_request(monkeypatch, 9, lambda pool: places.extend(h.indices for h in pool._slots))
    tuidao.dask.BoostingRegressor(n_estimators=2).fit(lazy, np.tile(Y, 40))
    assert places == [[0, 2], [1, 3]]


def before_request(monkeypatch, number, act):
    ask, asked = ActorPool.ask, []

    def counted(pool, *message):
        asked.append(message)
        if len(asked) == number:
            act(pool)
        return ask(pool, *message)

    monkeypatch.setattr(ActorPool, "ask", counted)


@pytest.mark.parametrize("asked, used", [(None, True), (False, False)])
def test_messages_skip_a_scheduler_in_the_same_process(client, monkeypatch, asked, used):
    seen = []
    monkeypatch.setattr(client, "direct_to_workers", asked)
    before_request(monkeypatch, 9, lambda _: seen.append(client.direct_to_workers))
    found, expected = both("BoostingRegressor")
    assert_same(found.fit(spread(client), Y), expected.fit(X, Y))
    assert seen == [used] and client.direct_to_workers is asked


def test_ctrl_c_ends_the_fit_and_leaves_nothing(client, monkeypatch):
    before_request(monkeypatch, 20, lambda _: _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt) as caught:
        tuidao.dask.BoostingRegressor(n_estimators=10**6).fit(spread(client), Y)
    eventually(lambda: is_idle(client))
    assert caught.traceback


@pytest.mark.parametrize("direct", [True, False])
def test_a_worker_that_dies_in_a_step_changes_nothing(client, tmp_path, monkeypatch, direct):
    monkeypatch.setattr(client, "direct_to_workers", direct)
    mark, calls = tmp_path / "killed", []

    def deadly(y, z):
        calls.append(None)
        if len(calls) == 5:
            with contextlib.suppress(FileExistsError):
                mark.touch(exist_ok=False)
                os._exit(1)
        return z - y, np.ones_like(y)

    found, expected = both("BoostingRegressor", n_estimators=8, subsample=0.5, base_score=2)
    found.set_params(objective=deadly).fit(spread(client), Y)
    assert mark.exists()
    assert_same(found, expected.fit(X, Y))
    eventually(lambda: is_idle(client))


def test_workers_that_die_in_the_middle_of_a_tree_change_nothing(client, monkeypatch):
    def kill_all(pool):
        for pid in client.run(os.getpid).values():
            os.kill(pid, 9)

    before_request(monkeypatch, 18, kill_all)
    found, expected = both("BoostingClassifier")
    labels = np.digitize(Y, [1.8, 2.8])
    assert_same(found.fit(da.from_array(X, (ROWS, 4)), labels), expected.fit(X, labels))


def test_a_worker_that_dies_as_the_fit_starts_changes_nothing(client, kill_worker):
    kill_worker("actor")
    found, expected = both("BoostingRegressor")
    assert_same(found.fit(spread(client), Y), expected.fit(X, Y))


@pytest.mark.parametrize("n_estimators", [None, 3])
def test_the_default_and_many_levels_are_those_of_one_machine(client, n_estimators):
    frame = pd.DataFrame(X).add_prefix("x").assign(shop=[f"s{row // 15}" for row in range(900)])
    found, expected = both("BoostingRegressor", n_estimators=n_estimators)
    found.fit(dd.from_pandas(frame, npartitions=4), Y)
    assert_same(found, expected.fit(frame, Y), frame)
    assert found.chosen_params_ == expected.chosen_params_
    assert "mean_target(shop)" in found.to_text()
    with pytest.raises(ValueError, match="groups"):
        found.fit(spread(client), Y, groups=np.arange(900))
