"""The methods that odd shapes take give the answers of the plain ones."""

import numpy as np
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

rng = np.random.default_rng(0)
WIDE, WEIGHTS = rng.normal(size=(70, 400)), rng.integers(3, size=70).astype(float)
STAMPED = WIDE + np.eye(400)[0] * 1.7e9
ONE_HOT = np.hstack([np.eye(100)[rng.integers(100, size=1500)] for _ in range(3)])
SIGNAL = ONE_HOT @ rng.normal(size=300) + rng.normal(size=1500)


@pytest.mark.parametrize("X", [WIDE, STAMPED, WIDE * np.geomspace(1e-3, 1e4, 400)])
@pytest.mark.parametrize(
    "settings", [{}, {"standardize": True}, {"fit_intercept": False, "C": 0.01}]
)
def test_wide_logistic_regression_equals_the_sparse_fit(X, settings):
    y, model = WIDE[:, :3].argmax(axis=1), tuidao.LogisticRegression(**settings)
    expected = model.fit(sparse.csr_array(X), y, WEIGHTS).predict_proba(X)
    assert_allclose(model.fit(X, y, WEIGHTS).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("apart", [0, 1e12])
def test_wide_kmeans_finds_clusters_at_any_scale(apart):
    groups = np.arange(70) % 4
    X = WIDE + 3 * np.eye(4, 400)[groups] * 10 + apart * (groups[:, None] > 1)
    labels = tuidao.KMeans(4, random_state=0).fit(X, sample_weight=WEIGHTS).labels_
    assert len(set(zip(groups, labels, strict=True))) == len(set(labels)) == 4


@pytest.mark.parametrize(("X", "y"), [(ONE_HOT, SIGNAL), (WIDE[:, :70], WIDE[:, 70])])
def test_least_squares_of_low_rank_is_the_shortest_solution(X, y):
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(tuidao.LinearRegression().fit(X, y).coef_, expected, atol=1e-9)


def test_a_lasso_of_many_active_columns_meets_its_optimality_conditions():
    X, y = rng.normal(size=(500, 400)), rng.normal(size=500)
    model = tuidao.Lasso(alpha=1e-4).fit(X, y)
    slopes, is_active = X.T @ (y - model.predict(X)) / 500, model.coef_ != 0
    assert_allclose(slopes[is_active], 1e-4 * np.sign(model.coef_[is_active]), atol=1e-10)
    assert is_active.sum() > 380 and (np.abs(slopes) < 1e-4 + 1e-10).all()


@pytest.mark.parametrize(
    "model", [tuidao.LogisticRegression(l1_ratio=1), tuidao.BoostingClassifier(n_estimators=10)]
)
def test_a_table_of_mostly_zeros_gives_the_model_of_a_shifted_one(model):
    expected = model.fit(ONE_HOT + 1, SIGNAL > 0).predict_proba(ONE_HOT + 1)
    assert_allclose(model.fit(ONE_HOT, SIGNAL > 0).predict_proba(ONE_HOT), expected, atol=1e-6)


def test_many_classes_are_predicted_alike_in_a_batch_and_alone():
    X = STAMPED[:, :21]
    model = tuidao.LogisticRegression().fit(X, np.arange(70) % 13)
    alone = np.vstack([model.predict_proba(row[None]) for row in X])
    assert_array_equal(model.predict_proba(X), alone)
    assert_array_equal(model.predict(X), alone.argmax(axis=1))


def test_components_of_a_flat_spectrum_are_exact():
    X = rng.normal(size=(1200, 1000))
    expected = np.linalg.eigvalsh(np.cov(X.T))[:-4:-1]
    assert_allclose(tuidao.PCA(3).fit(X).explained_variance_, expected, rtol=1e-10)


def test_a_table_of_mostly_zeros_takes_validation_sets_and_tunes_itself():
    X, y = ONE_HOT, SIGNAL
    for settings in ({}, {"n_estimators": 30}):
        model = tuidao.BoostingRegressor(**settings).fit(X, y, eval_set=[(X[:300], y[:300])])
        errors = model.predict(X[:300], iteration_range=(0, model.n_rounds_)) - y[:300]
        assert_allclose(model.evals_result()["validation_0"]["rmse"][-1] ** 2, np.mean(errors**2))
