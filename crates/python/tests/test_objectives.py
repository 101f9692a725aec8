"""Boosting's further objectives, offsets, metrics and callbacks, against XGBoost."""

import numpy as np
import pandas as pd
import pytest
import tuidao
import xgboost
from numpy.testing import assert_allclose
from sklearn import metrics
from tuidao import BoostingClassifier, BoostingRanker, BoostingRegressor

N = 1200
rng = np.random.default_rng(0)
# Few distinct values, so both libraries have the same bins.
X = rng.integers(20, size=(N, 4)).astype(float)
SIGNAL, MARGIN = np.sin(X[:, 0] / 3) + X[:, 1] * X[:, 2] / 200, rng.normal(size=N) / 3
MEAN, WEIGHTS = np.exp(SIGNAL + MARGIN), rng.uniform(0.5, 2, size=N)
AMOUNTS, COUNTS = rng.gamma(3, MEAN / 3), rng.poisson(MEAN)
# No ties, as XGBoost's gradients then depend on the order of the rows.
TIMES = rng.exponential(50 / MEAN) * rng.choice([1, 1, -1], size=N)
GRADES = np.digitize(SIGNAL + rng.normal(size=N) / 2, [0, 0.7, 1.4])
QID = np.arange(N) // 20
SAME = {"n_estimators": 5, "max_depth": 3, "learning_rate": 0.3}


@pytest.mark.parametrize("margin", [None, MARGIN])
@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({"objective": "reg:gamma"}, AMOUNTS),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.3}, COUNTS * AMOUNTS),
        ({"objective": "count:poisson"}, COUNTS),
        ({"objective": "survival:cox"}, TIMES),
        ({"interaction_constraints": "[[0, 1], [2, 3]]"}, AMOUNTS),
        ({}, np.column_stack([AMOUNTS, SIGNAL])),
    ],
)
def test_training_predictions_match_xgboost(settings, y, margin):
    if margin is None:
        settings = settings | {"base_score": 1.0}
    elif y.ndim == 2:
        margin = np.column_stack([margin, -margin])
    weights = None if y is TIMES else WEIGHTS
    found, expected = (
        cls(**SAME, **settings)
        .fit(X, y, sample_weight=weights, base_margin=margin)
        .predict(X, base_margin=margin)
        for cls in (BoostingRegressor, xgboost.XGBRegressor)
    )
    assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("fitted_with_margins", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_classifiers_margins_match_xgboost(n_classes, fitted_with_margins):
    y = GRADES.clip(max=n_classes - 1)
    margin = MARGIN if n_classes == 2 else np.outer(MARGIN, [1, 0, -1])
    options = {"base_margin": margin, "base_margin_eval_set": [margin]}
    ours, theirs = (
        cls(**SAME).fit(X, y, eval_set=[(X, y)], verbose=False, **options)
        if fitted_with_margins
        else cls(**SAME).fit(X, y)
        for cls in (BoostingClassifier, xgboost.XGBClassifier)
    )
    for name, more in (("predict_proba", {}), ("predict", {"output_margin": True})):
        found, expected = (getattr(m, name)(X, base_margin=margin, **more) for m in (ours, theirs))
        assert_allclose(found, expected, atol=1e-4)
    if fitted_with_margins:
        curves = [list(m.evals_result()["validation_0"].values()) for m in (ours, theirs)]
        assert_allclose(*curves, rtol=1e-5)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:pairwise"])
def test_ranking_matches_xgboost(objective):
    # Margins break the ties of the first round, which the libraries treat differently.
    found, expected = (
        cls(**SAME, objective=objective)
        .fit(X, GRADES, qid=QID, base_margin=MARGIN)
        .predict(X, base_margin=MARGIN)
        for cls in (BoostingRanker, xgboost.XGBRanker)
    )
    assert_allclose(found, expected, atol=1e-4)


def test_a_ranker_takes_queries_in_any_order_or_as_sizes(tmp_path):
    weights, order = rng.uniform(1, 2, size=60), rng.permutation(N)
    model = BoostingRanker(**SAME, eval_metric="ndcg@10")
    model.fit(X, GRADES, weights, group=[20] * 60, eval_set=[(X, GRADES)], eval_qid=[QID])
    names = np.array([f"q{number:02}" for number in QID])
    shuffled = BoostingRanker(**SAME).fit(X[order], GRADES[order], weights, qid=names[order])
    gains, scores = (2.0**GRADES - 1).reshape(60, 20), model.predict(X).reshape(60, 20)
    expected = metrics.ndcg_score(gains, scores, k=10)
    assert_allclose(model.score(X, GRADES, QID, k=10), expected)
    assert_allclose(model.evals_result()["validation_0"]["ndcg@10"][-1], expected)
    assert abs(shuffled.score(X, GRADES, QID, k=10) - expected) < 0.02
    model.save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is BoostingRanker and (loaded.predict(X) == model.predict(X)).all()


def test_an_untuned_ranker_learns_the_order():
    model = BoostingRanker().fit(X[:800], GRADES[:800], qid=QID[:800])
    gains = (2.0 ** GRADES[800:] - 1).reshape(20, 20)
    ideal = metrics.ndcg_score(gains, SIGNAL[800:].reshape(20, 20))
    assert model.score(X[800:], GRADES[800:], QID[800:]) > ideal - 0.04


@pytest.mark.parametrize("settings", [{}, {"n_estimators": 100}])
def test_quantiles_never_cross_and_cover_their_shares(settings):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(12_000, 5))
    y = 2 * rows[:, 0] + (0.5 + np.abs(rows[:, 1])) * rng.normal(size=len(rows))
    levels = [0.1, 0.5, 0.9]
    model = BoostingRegressor(objective="reg:quantileerror", quantile_alpha=levels, **settings)
    found = model.fit(rows[:2000], y[:2000]).predict(rows[2000:])
    assert (np.diff(found, axis=1) >= 0).all()
    assert_allclose((y[2000:, None] <= found).mean(axis=0), levels, atol=0.03)


def test_interaction_constraints_by_name_make_the_model_a_sum():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = BoostingRegressor(interaction_constraints=[["a", "b"], ["c", "d"]]).fit(frame, SIGNAL)
    other = frame.iloc[::-1].reset_index(drop=True)
    mixed = [one.assign(c=two.c, d=two.d) for one, two in ((frame, other), (other, frame))]
    assert_allclose(sum(map(model.predict, mixed)), model.predict(frame) + model.predict(other))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("mape", metrics.mean_absolute_percentage_error),
        ("gamma-deviance", metrics.mean_gamma_deviance),
        ("poisson-deviance", metrics.mean_poisson_deviance),
    ],
)
def test_metrics_by_name_and_as_functions(name, reference):
    model = BoostingRegressor(**SAME, objective="reg:gamma", eval_metric=[name, reference])
    model.fit(X, AMOUNTS, eval_set=[(X, AMOUNTS)], sample_weight_eval_set=[WEIGHTS])
    curves = model.evals_result()["validation_0"]
    assert_allclose(curves[name], curves[reference.__name__])
    assert_allclose(curves[name][-1], reference(AMOUNTS, model.predict(X), sample_weight=WEIGHTS))


def test_early_stopping_raises_a_score():
    y, settings = GRADES > 1, {"n_estimators": 60, "early_stopping_rounds": 5}
    by_name, by_function = (
        BoostingClassifier(**settings, eval_metric=metric).fit(
            X[:800], y[:800], eval_set=[(X[800:], y[800:])]
        )
        for metric in ("auc", metrics.roc_auc_score)
    )
    assert by_name.best_iteration == by_function.best_iteration > 0
    model = BoostingClassifier(**SAME, eval_metric="aucpr").fit(X, y, eval_set=[(X, y)])
    peer = xgboost.XGBClassifier(**SAME, eval_metric="aucpr")
    peer.fit(X, y, eval_set=[(X, y)], verbose=False)
    assert_allclose(*(m.evals_result()["validation_0"]["aucpr"] for m in (model, peer)), rtol=1e-5)


def test_callbacks_see_the_metrics_and_can_stop_or_raise():
    seen = []

    class Listener:
        def after_iteration(self, model, epoch, evals_log):
            seen.append(evals_log["validation_0"]["rmse"][epoch])

    model = BoostingRegressor(n_estimators=50, callbacks=[lambda at, _: at == 3, Listener()])
    model.fit(X, SIGNAL, eval_set=[(X, SIGNAL)])
    assert model.n_rounds_ == 4 and seen == model.evals_result()["validation_0"]["rmse"]
    for settings in ({"callbacks": [lambda *_: 1 / 0]}, {"eval_metric": lambda *_: 1 / 0}):
        with pytest.raises(ZeroDivisionError):
            BoostingRegressor(**SAME, **settings).fit(X, SIGNAL, eval_set=[(X, SIGNAL)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: BoostingRegressor(num_leaves=31), "max_leaves"),
        (lambda: BoostingRanker().set_params(min_child_samples=5), "min_child_weight"),
        (lambda: BoostingRegressor(max_depth=-1).fit(X, SIGNAL), "max_depth=0"),
        (lambda: BoostingRegressor(objective="poisson").fit(X, COUNTS), "count:poisson"),
        (lambda: BoostingRegressor(objective="reg:gamma").fit(X, COUNTS), "row"),
        (lambda: BoostingRegressor(objective="survival:cox").fit(X, -AMOUNTS), "censored|event"),
        (lambda: BoostingRanker().fit(X, GRADES), "qid"),
        (lambda: BoostingRanker().fit(X, GRADES, qid=QID[1:]), "qid has 1199"),
        (lambda: BoostingRanker().fit(X, GRADES, qid=np.arange(N)), "query"),
        (lambda: BoostingRanker().fit(X, GRADES, qid=QID, eval_set=[(X, GRADES)]), "eval_qid"),
        (
            lambda: BoostingRegressor().fit(X, SIGNAL, base_margin=MARGIN, eval_set=[(X, SIGNAL)]),
            "offsets|base_margin",
        ),
    ],
)
def test_a_mistake_names_its_cause(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_a_cluster_takes_margins_several_targets_and_callbacks(client):
    import dask.array as da
    import tuidao.dask

    y, margin = np.column_stack([AMOUNTS, SIGNAL]), np.column_stack([MARGIN, -MARGIN])
    settings = SAME | {"callbacks": [lambda at, _: at == 2]}
    lazy = da.from_array(X, chunks=(500, 4))
    found = tuidao.dask.BoostingRegressor(**settings).fit(lazy, y, base_margin=margin)
    expected = BoostingRegressor(**settings).fit(X, y, base_margin=margin)
    assert found.n_rounds_ == 3
    predicted = found.predict(lazy, base_margin=margin).compute()
    assert_allclose(predicted, expected.predict(X, base_margin=margin), atol=1e-6)
