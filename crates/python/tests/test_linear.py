"""Each parameter and attribute of the linear models and transformers means what the peer's does."""

import json
from pathlib import Path

import numpy as np
import pytest
import sklearn
import tuidao
from numpy.testing import assert_allclose
from sklearn import datasets, decomposition, linear_model, preprocessing
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GroupKFold, KFold

X, Y = datasets.load_diabetes(return_X_y=True, scaled=False)
Z = (X - X.mean(0)) / X.std(0)
WEIGHTS = 1.0 + np.arange(len(Y)) % 3
TIGHT = {"tol": 1e-12, "max_iter": 100_000}
SHUFFLED = KFold(3, shuffle=True, random_state=0)
REFERENCE = Path(__file__).parents[2] / "linear-models/tests/reference/values.json"


def assert_alike(ours, theirs, names):
    for name in names.split():
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("name", "params", "more"),
    [
        ("LinearRegression", {}, "rank_"),
        ("LinearRegression", {"positive": True, "fit_intercept": False}, ""),
        ("Ridge", {"alpha": 30}, ""),
        ("RidgeCV", {"alphas": np.geomspace(0.1, 1000, 9)}, "alpha_ best_score_"),
        ("RidgeCV", {"alphas": [0.0, 1.0, 10.0], "cv": SHUFFLED}, "alpha_ best_score_"),
        ("Lasso", {"alpha": 2, "positive": True, **TIGHT}, ""),
        ("ElasticNet", {"l1_ratio": 0.8, **TIGHT}, ""),
        ("LassoCV", {"alphas": 7, "eps": 0.01, **TIGHT}, "alpha_ alphas_ mse_path_"),
        ("LassoCV", {"alphas": [0.1, 5, 1], "cv": SHUFFLED, **TIGHT}, "alpha_ alphas_ mse_path_"),
        (
            "ElasticNetCV",
            {"l1_ratio": [0.5, 1], "alphas": 5, **TIGHT},
            "l1_ratio_ alphas_ mse_path_",
        ),
    ],
)
def test_regressions(name, params, more):
    fits = (getattr(m, name)(**params).fit(Z, Y, WEIGHTS) for m in (tuidao, linear_model))
    assert_alike(*fits, f"coef_ intercept_ {more}")


def test_the_leave_one_out_score():
    assert_alike(*(m.RidgeCV().fit(Z, Y) for m in (tuidao, linear_model)), "best_score_")


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
@pytest.mark.parametrize("columns", [1, 2])
def test_several_targets(name, columns):
    y = np.c_[Y, Y[::-1]][:, :columns]
    params = TIGHT if name == "Lasso" else {}
    ours, theirs = (getattr(m, name)(**params).fit(Z, y) for m in (tuidao, linear_model))
    assert_alike(ours, theirs, "coef_")
    assert ours.predict(Z).shape == theirs.predict(Z).shape
    assert_allclose(ours.predict(Z), theirs.predict(Z), 1e-7)


@pytest.mark.parametrize("cls", [tuidao.Ridge, tuidao.LassoCV, tuidao.LogisticRegression])
def test_standardize_reports_coefficients_in_the_units_of_the_input(cls):
    y = Y > 140
    assert_allclose(cls(standardize=True).fit(X, y).coef_ * X.std(0), cls().fit(Z, y).coef_, 1e-6)


def test_a_penalty_factor_is_a_rescaled_column():
    factors = np.arange(1.0, 11.0)
    weighted = tuidao.Lasso(penalty_factors=factors).fit(Z, Y)
    assert_allclose(weighted.coef_ * factors, tuidao.Lasso().fit(Z / factors, Y).coef_, 1e-9)


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_paths(name):
    alphas = np.geomspace(40, 0.1, 6)
    ours, theirs = (getattr(m, name)(Z, Y, alphas=alphas, **TIGHT) for m in (tuidao, linear_model))
    assert_allclose(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1], 1e-6, 1e-6)
    again = getattr(tuidao, name)(Z, Y, alphas=alphas[-1:], coef_init=ours[1][:, -1], max_iter=1)
    assert_allclose(again[1][:, 0], ours[1][:, -1], atol=1e-6)
    assert len(getattr(tuidao, name)(Z, Y, n_alphas=3, alphas=None)[0]) == 3
    with pytest.raises(ValueError, match="Xy"):
        getattr(tuidao, name)(Z, Y, Xy=Z.T @ Y)


def test_folds_are_the_peers_when_rows_weigh_nothing():
    params = {"alphas": [0.1, 1, 5], "cv": 4, **TIGHT}
    fits = (m.LassoCV(**params).fit(Z, Y, WEIGHTS - 1) for m in (tuidao, linear_model))
    assert_alike(*fits, "mse_path_")


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_groups_reach_the_splitter(name):
    groups, params = np.arange(len(Y)) // 7 % 9, {"alphas": [0.1, 1, 30], "cv": GroupKFold(3)}
    params |= {} if name == "RidgeCV" else TIGHT
    score = "best_score_" if name == "RidgeCV" else "mse_path_"
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            getattr(m, name)(**params).fit(Z, Y, groups=groups) for m in (tuidao, linear_model)
        )
    assert_alike(ours, theirs, score)
    assert_alike(clone(ours).fit(Z, Y, groups=groups), theirs, score)
    with pytest.raises(TypeError, match="grops"):
        ours.fit(Z, Y, grops=groups)


def test_a_default_grid_goes_on_and_a_given_one_does_not():
    y = 1e4 * Z[:, 0] + Z[:, 1]
    longer = tuidao.ElasticNetCV(l1_ratio=[0.5, 1]).fit(Z, y)
    assert longer.alphas_.shape[1] > 100 and longer.mse_path_.shape == (*longer.alphas_.shape, 5)
    assert_allclose(longer.predict(Z), y, atol=1e-3)
    for params in ({"eps": 1e-3}, {"alphas": 100}, {"n_alphas": 100}):
        assert tuidao.LassoCV(**params).fit(Z, y).alphas_.shape == (100,)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "y"), [(tuidao.LogisticRegression(), Y > 140), (tuidao.Lasso(5), np.c_[Y, -Y])]
)
def test_a_warm_start_goes_on_under_a_budget(model, y):
    stepping = clone(model).set_params(warm_start=True, max_iter=1)
    first, *_, last = (stepping.fit(Z, y).coef_ for _ in range(40))
    assert np.abs(first - last).max() > 0.01
    assert_allclose(last, model.fit(Z, y).coef_, atol=1e-6)


@pytest.mark.parametrize("params", [{}, {"intercept_scaling": 5, "class_weight": "balanced"}])
def test_liblinear_penalises_the_intercept(params):
    ours, theirs = (
        m.LogisticRegression(C=0.01, solver="liblinear", **TIGHT, **params).fit(Z, Y > 250)
        for m in (tuidao, linear_model)
    )
    assert_alike(ours, theirs, "coef_ intercept_")
    with pytest.raises(ValueError, match="two classes"):
        ours.fit(Z, np.digitize(Y, [100, 200]))


def test_bagging_may_give_a_class_no_weight():
    y = np.r_[2, Y[1:] > 140]
    bagged = BaggingClassifier(tuidao.LogisticRegression(), random_state=0).fit(Z, y)
    assert any(member.predict_proba(Z)[:, 2].max() == 0 for member in bagged.estimators_)
    assert_allclose(bagged.predict_proba(Z).sum(1), 1)


@pytest.mark.parametrize(
    "model",
    [
        tuidao.LinearRegression(positive=True),
        tuidao.GradientDescentRegressor(tol=1e-3),
        tuidao.Ridge(100, solver="svd"),
        tuidao.RidgeCV([1, 30], cv=3),
        tuidao.Lasso(0.01, warm_start=True),
        tuidao.ElasticNet(0.01, l1_ratio=0.2),
        tuidao.LassoCV(n_alphas=4),
        tuidao.ElasticNetCV(l1_ratio=[0.5, 1], alphas=3),
        tuidao.LogisticRegression(alpha=20, penalty="l1", solver="saga"),
        tuidao.LogisticRegression(penalty=None, l1_ratio=None),
    ],
)
def test_a_loaded_model_is_the_saved_estimator(model, tmp_path):
    model.fit(Z, Y > 140).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert np.array_equal(clone(loaded).fit(Z, Y > 140).coef_, model.coef_)
    for name in ("coef_", "intercept_"):
        with pytest.raises(AttributeError, match=name):
            setattr(loaded, name, 0)


def test_a_tolerance_that_would_truncate_least_squares_is_refused():
    with pytest.raises(ValueError, match="tol"):
        tuidao.LinearRegression(tol=0.1).fit(Z, Y)


def test_gradient_descent():
    model = tuidao.GradientDescentRegressor(learning_rate=0.3).fit(X, Y)
    assert_allclose(model.coef_, tuidao.LinearRegression().fit(X, Y).coef_, 1e-6)
    assert len(model.loss_history_) == model.n_iter_ + 1
    slow = tuidao.LogisticRegression(solver="gradient-descent", learning_rate=1.0).fit(Z, Y > 140)
    assert_allclose(slow.coef_, tuidao.LogisticRegression().fit(Z, Y > 140).coef_, atol=1e-4)
    with pytest.raises(ValueError, match="learning_rate"):
        tuidao.GradientDescentRegressor(learning_rate=9).fit(X, Y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("bands", [[140], [100, 200]])
def test_logistic_regression(bands):
    y, params = np.digitize(Y, bands), {"C": 0.3, "class_weight": "balanced", "tol": 1e-12}
    ours, theirs = (
        m.LogisticRegression(solver="newton-cholesky", **params).fit(Z, y, WEIGHTS)
        for m in (tuidao, linear_model)
    )
    assert_alike(ours, theirs, "coef_ intercept_ classes_")
    assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-7)
    assert_allclose(ours.predict_log_proba(Z), theirs.predict_log_proba(Z), atol=1e-7)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": None}, {"alpha": 0}),
        ({"penalty": "l1", "C": 0.05, "solver": "saga"}, {"l1_ratio": 1, "alpha": 20}),
    ],
)
def test_each_way_to_state_a_penalty(old, new):
    assert_alike(*(tuidao.LogisticRegression(**p).fit(Z, Y > 140) for p in (old, new)), "coef_")


@pytest.mark.parametrize(
    ("name", "estimator", "y"),
    [
        ("ols_summary", tuidao.LinearRegression(), Y),
        ("logit_summary", tuidao.LogisticRegression(C=np.inf), Y > 140),
        ("multinomial_summary", tuidao.LogisticRegression(C=np.inf), (Y > 100) + 1 * (Y > 200)),
    ],
)
def test_summaries_match_statsmodels(name, estimator, y):
    expected = json.loads(REFERENCE.read_text())[name]
    summary = estimator.summary(X, y, confidence=0.9)
    assert_allclose(summary.std_error, np.ravel(expected["error"]), 1e-6)
    assert_allclose(summary.p_value, np.ravel(expected["p"]), 1e-4)
    assert_allclose(summary.interval.ravel(), np.ravel(expected["interval"]), 1e-5)
    assert " 5% " in str(summary) and len(estimator.predict(X)) == len(X)
    if "prediction" in expected:
        assert_allclose(summary.prediction_intervals(X[:3]), expected["prediction"])


@pytest.mark.parametrize("kind", ["frequency", "precision", "sampling"])
def test_each_type_of_weight_matches_statsmodels(kind):
    expected, weights = json.loads(REFERENCE.read_text()), 500 * WEIGHTS
    for name, estimator, y in [
        ("weighted_ols", tuidao.LinearRegression(), Y),
        ("weighted_logit", tuidao.LogisticRegression(C=np.inf), Y > 140),
    ]:
        summary = estimator.summary(X[:, :4], y, weights, 0.9, weight_type=kind)
        assert_allclose(summary.std_error, expected[name][kind], 1e-6)
        if (name, kind) == ("weighted_ols", "precision"):
            intervals = summary.prediction_intervals(X[:3, :4], weights[:3])
            assert_allclose(intervals, expected[name]["prediction"])
        for wrong in (None, "survey"):
            with pytest.raises(ValueError, match=r"weight_type.*frequency.*precision.*sampling"):
                estimator.summary(X[:, :4], y, weights, weight_type=wrong)


@pytest.mark.parametrize("params", [{"n_components": 3}, {"n_components": 0.99, "whiten": True}])
def test_pca(params):
    ours, theirs = (m.PCA(**params).fit(X) for m in (tuidao, decomposition))
    names = "components_ explained_variance_ explained_variance_ratio_ singular_values_ mean_"
    assert_alike(ours, theirs, f"{names} noise_variance_ n_components_ n_samples_")
    restored = theirs.inverse_transform(theirs.transform(X))
    assert_allclose(ours.inverse_transform(ours.transform(X)), restored)
    assert_allclose(ours.reconstruction_errors(X), ((X - restored) ** 2).sum(1), 1e-6)
    assert_allclose(ours.correlations_[0], np.corrcoef(ours.transform(X)[:, 0], X.T)[0, 1:])
    # Whitening changes the scores, not the distribution that the model stands for.
    plain = decomposition.PCA(ours.n_components_).fit(X)
    assert_allclose(ours.get_covariance(), plain.get_covariance(), 1e-6)
    assert_allclose(ours.score(X), plain.score(X))


@pytest.mark.parametrize("params", [{}, {"with_mean": False}, {"with_std": False}])
def test_scaler(params):
    ours, theirs = (
        m.StandardScaler(**params).fit(X, None, WEIGHTS) for m in (tuidao, preprocessing)
    )
    assert_alike(ours, theirs, "mean_ n_samples_seen_" + " var_ scale_" * ours.with_std)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-12)
