"""The tools around scikit-learn: shap's plots, skops and MLflow."""

import itertools
import math

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shap
import skops.io
import tuidao
from conftest import outputs
from matplotlib import pyplot
from sklearn.datasets import load_diabetes, load_iris
from sklearn.pipeline import make_pipeline

matplotlib.use("agg")


def customers(n=300):
    rng = np.random.default_rng(0)
    plan, age = rng.choice(["free", "pro", "team"], n, p=[0.6, 0.3, 0.1]), rng.uniform(20, 70, n)
    joined = pd.to_datetime("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D")
    X = pd.DataFrame({"age": age, "plan": pd.Series(plan).mask(age > 65), "joined": joined})
    return X, age / 10 + 2 * (plan == "pro") + rng.normal(size=n)


def raw_scores(model, X):
    if isinstance(model, tuidao.BoostingClassifier):
        return model.predict(X, output_margin=True)
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    scores = outputs(model, X)
    return scores[:, 1] if scores.shape[1:] == (2,) else scores


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (tuidao.LinearRegression(), None),
        (tuidao.TweedieRegressor(), None),
        (tuidao.LogisticRegression(), 2),
        (tuidao.LogisticRegression(), 3),
        (tuidao.DecisionTreeRegressor(max_depth=4), None),
        (tuidao.RandomForestClassifier(5), 2),
        (tuidao.BoostingClassifier(n_estimators=5), 3),
    ],
    ids=repr,
)
def test_an_explanation_adds_up_and_shap_plots_it(model, n_classes):
    X, y = customers()
    if isinstance(model, tuidao.LinearRegression | tuidao.LogisticRegression):
        X["plan"] = (X.plan == "pro").astype(int)
    model.fit(X, pd.qcut(y, n_classes, list("abc"[:n_classes])).astype(str) if n_classes else y)
    explanation = model.explain(X)
    sums = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(sums, raw_scores(model, X), atol=1e-10)
    assert list(explanation.feature_names) == list(X)
    if n_classes == 3:
        explanation = explanation[:, :, "b"]
    assert explanation.shape == X.shape
    assert explanation.display_data[:, 1].tolist() == X.plan.fillna("missing").tolist()
    assert explanation.display_data[0, 2] == str(X.joined[0].date())
    for plot, part in [
        (shap.plots.beeswarm, explanation),
        (shap.plots.bar, explanation),
        (shap.plots.violin, explanation),
        (shap.plots.heatmap, explanation[:30]),
        (shap.plots.scatter, explanation[:, "plan"]),
        (shap.plots.waterfall, explanation[0]),
    ]:
        plot(part, show=False)
        axes = pyplot.gcf().axes
        texts = [t.get_text() for a in axes for t in (*a.get_yticklabels(), a.xaxis.label)]
        assert any("plan" in text for text in texts)
        pyplot.close("all")
    assert any(f"{X.plan[0]} = plan" in text for text in texts)


def test_linear_values_are_those_of_shaps_explainer():
    X, y = load_diabetes(return_X_y=True)
    X = X + np.arange(10)
    for model in (tuidao.Ridge(0.1), tuidao.Lasso(0.1), tuidao.LinearRegression()):
        model.fit(X, y)
        masker = shap.maskers.Independent(X, max_samples=len(X))
        expected = shap.LinearExplainer((model.coef_, model.intercept_), masker)(X[:9])
        for rows in (X[:9], scipy.sparse.csr_array(X[:9])):
            found = model.explain(rows)
            np.testing.assert_allclose(found.values, expected.values, atol=1e-8)
            np.testing.assert_allclose(found.base_values, expected.base_values)
            np.testing.assert_array_equal(found.data, X[:9])
    several = tuidao.LinearRegression().fit(X, np.c_[y, -y]).explain(X[:9])
    np.testing.assert_allclose(several.values[..., 1], -expected.values, atol=1e-8)


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_linear_values_of_categories_are_shapley_values_by_brute_force(alpha, tmp_path):
    (X, y), model = customers(), tuidao.TweedieRegressor(alpha=alpha)
    model.fit(X, y).save(tmp_path / "model")

    def worth(known):
        return model.predict(X.assign(**{name: X[name][7] for name in known})).mean()

    expected = dict.fromkeys(X, 0.0)
    for order in itertools.permutations(X):
        for at, name in enumerate(order):
            expected[name] += (worth(order[: at + 1]) - worth(order[:at])) / math.factorial(3)
    found = tuidao.load(tmp_path / "model").shap_values(X[7:8])[0]
    np.testing.assert_allclose(found, [*expected.values(), worth([])], atol=1e-10)
    with pytest.raises(ValueError, match="NaN"):
        model.shap_values(X.assign(age=np.nan))


def through_skops(model):
    return skops.io.loads(skops.io.dumps(model), trusted=tuidao.skops_types())


def test_skops_saves_every_estimator(case):
    estimator, X, y = case
    np.testing.assert_equal(through_skops(estimator).get_params(), estimator.get_params())
    loaded = through_skops(estimator.fit(X, y))
    np.testing.assert_array_equal(outputs(loaded, X), outputs(estimator, X))
    assert vars(loaded).keys() == vars(estimator).keys()


def test_skops_saves_models_of_text_and_dates():
    X, y = customers()
    fill = tuidao.SimpleImputer(strategy="most_frequent")
    for model, rows in [
        (tuidao.BoostingRegressor(), X),
        (tuidao.RandomForestRegressor(30, oob_score=True), X),
        (make_pipeline(fill, tuidao.OneHotEncoder(), tuidao.Ridge()), X[["plan"]]),
    ]:
        model.fit(rows, y)
        np.testing.assert_array_equal(through_skops(model).predict(rows), model.predict(rows))


def test_mlflow_saves_and_loads_in_its_default_format(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    import mlflow.pyfunc
    import mlflow.sklearn

    X, y = load_iris(return_X_y=True, as_frame=True)
    model = make_pipeline(tuidao.StandardScaler(), tuidao.BoostingClassifier(n_estimators=5))
    options = {"skops_trusted_types": tuidao.skops_types(), "pip_requirements": ["tuidao"]}
    mlflow.sklearn.save_model(model.fit(X, y), "saved", **options)
    assert (tmp_path / "saved/model.skops").exists()
    loaded = mlflow.sklearn.load_model("saved")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(mlflow.pyfunc.load_model("saved").predict(X), model.predict(X))
