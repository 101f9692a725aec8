"""`tuidao.plot`: an estimator gives the same figure as its arrays, with its names."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tuidao
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from tuidao import plot

IRIS = load_iris(as_frame=True)
X, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]
PATIENTS, PROGRESS = load_diabetes(return_X_y=True, as_frame=True)


def texts(figure, group=None):
    root = ElementTree.fromstring(figure.to_svg())
    parts = root.findall(f".//*[@class='{group}']") if group else [root]
    return [text.text for part in parts for text in part.findall(".//{*}text")]


def same(a, b):
    return a.to_svg() == b.to_svg()


def test_a_figure_is_relabelled_saved_and_shown(tmp_path):
    figure = plot.bars(["<b>森林</b>", 2], [0.9, 0.8], [0.1, 0.2]).set(title="T", y_label="Y")
    assert {"T", "Y", "Score", "<b>森林</b>", "2", "0.9 ± 0.1"} <= set(texts(figure))
    figure.save(tmp_path / "bars.svg")
    assert (tmp_path / "bars.svg").read_text(encoding="utf-8") == figure._repr_svg_()
    with pytest.raises(FileNotFoundError):
        figure.save(tmp_path / "no" / "bars.svg")


def test_losses():
    descent = tuidao.GradientDescentRegressor().fit(PATIENTS, PROGRESS)
    assert same(plot.loss_curve(descent), plot.loss_curve(list(descent.loss_history_)))
    booster = tuidao.BoostingRegressor(n_estimators=5)
    with pytest.raises(ValueError, match="eval_set"):
        plot.loss_curve(booster.fit(PATIENTS, PROGRESS))
    booster.fit(PATIENTS, PROGRESS, eval_set=[(PATIENTS, PROGRESS)])
    losses = {"validation_0 rmse": booster.evals_result()["validation_0"]["rmse"]}
    assert same(plot.loss_curve(booster), plot.loss_curve(losses))


def test_regression():
    bmi = PATIENTS[["bmi"]]
    model = make_pipeline(tuidao.StandardScaler(), tuidao.Ridge()).fit(bmi, PROGRESS)
    predicted = model.predict(bmi)
    for draw in plot.residuals, plot.predicted_against_actual:
        assert same(draw(model, bmi, PROGRESS), draw(PROGRESS, predicted))
    fit = plot.regression_fit(model, bmi, PROGRESS)
    assert same(
        fit, plot.regression_fit(pl.Series("bmi", bmi["bmi"].tolist()), PROGRESS, predicted)
    )
    assert texts(fit, "x-label") + texts(fit, "y-label") == ["bmi", "target"]


def test_lasso_path_names_the_largest_coefficient_first():
    alphas, coefs, _ = tuidao.lasso_path(PATIENTS, PROGRESS, alphas=10)
    legend = texts(plot.lasso_path(alphas, coefs, names=PATIENTS.columns, chosen=0.5), "legend")
    assert legend[0] == PATIENTS.columns[np.abs(coefs).max(axis=1).argmax()]
    assert legend[-1] == "chosen α = 0.5"


def test_trees():
    model = tuidao.DecisionTreeClassifier(criterion="entropy").fit(X.to_numpy(), SPECIES)
    root = texts(plot.tree(model, max_depth=0, names="abcd"), "node")
    assert root[0].startswith(f"{'abcd'[model.tree_.feature[0]]} ≤ ")
    assert root[1:5] == [f"entropy = {np.log2(3):.3}", "samples = 150", "setosa", "33.3%"]

    forest = tuidao.RandomForestRegressor(n_estimators=3, random_state=0).fit(PATIENTS, PROGRESS)
    assert same(plot.tree(forest, 2), plot.tree(forest.estimators_[2], names=PATIENTS.columns))
    assert not same(plot.tree(forest, 2), plot.tree(forest, 1))
    booster = tuidao.BoostingRegressor(n_estimators=2).fit(PATIENTS, PROGRESS)
    assert "cover = 442" in texts(plot.tree(booster, 1))
    for fitted, index in (model, 1), (forest, 3), (booster, 2):
        with pytest.raises(IndexError):
            plot.tree(fitted, index)


def test_importances():
    model = tuidao.DecisionTreeClassifier(random_state=0).fit(X, SPECIES)
    series = pd.Series(model.feature_importances_, X.columns)
    assert same(plot.importances(model), plot.importances(series))
    assert same(plot.importances(model), plot.importances(series.to_dict()))
    assert texts(plot.importances(model), "bar")[0] == series.idxmax()
    result = permutation_importance(model, X, SPECIES, random_state=0)
    by_hand = plot.importances(result.importances_mean, spreads=result.importances_std)
    assert same(plot.importances(result), by_hand)


def test_roc_areas_are_scikit_learns():
    sepals = X.iloc[:, :2]
    model = tuidao.LogisticRegression().fit(sepals, SPECIES)
    shares = model.predict_proba(sepals)
    areas = metrics.roc_auc_score(SPECIES, shares, multi_class="ovr", average=None)
    names = [f"{name} (AUC {area:.3f})" for name, area in zip(model.classes_, areas, strict=True)]
    assert texts(plot.roc_curves(model, sepals, SPECIES), "legend") == [*names, "chance"]
    assert same(plot.roc_curves(model, sepals, SPECIES), plot.roc_curves(SPECIES, shares))

    y = IRIS.target == 2
    scores = model.fit(sepals, y).predict_proba(sepals)[:, 1]
    figure = plot.roc_curves({"a": model}, sepals, y)
    assert same(figure, plot.roc_curves(y, {"a": scores}))
    area = float(texts(figure, "legend")[0].removeprefix("a (AUC ")[:-1])
    assert area == pytest.approx(metrics.roc_auc_score(y, scores), abs=0.00051)


def test_confusion_counts_are_scikit_learns():
    y = IRIS.target * 5
    model = tuidao.DecisionTreeClassifier(max_depth=2).fit(X, y)
    counts = metrics.confusion_matrix(y, model.predict(X))
    figure = plot.confusion_matrix(model, X, y)
    assert texts(figure, "cell") == [str(count) for count in counts.flat]
    assert same(figure, plot.confusion_matrix(y.astype(float), model.predict(X)))


def test_clustering():
    kmeans, dbscan = tuidao.KMeans(3, random_state=0).fit(X), tuidao.DBSCAN().fit(X)
    ks, inertias, knee = curve = kmeans.elbow(X)
    assert same(plot.elbow(kmeans, X), plot.elbow(curve))
    assert same(plot.elbow(curve), plot.elbow(ks, inertias, chosen=knee))
    distances, eps = dbscan.k_distances(X)
    assert same(plot.k_distances(dbscan, X), plot.k_distances(distances, eps=eps))
    by_hand = plot.clusters(X, kmeans.labels_, centres=kmeans.cluster_centers_)
    assert same(plot.clusters(kmeans, X), by_hand)
    assert texts(by_hand, "x-label") == [X.columns[0]]
    assert same(plot.clusters(dbscan, X), plot.clusters(X, dbscan.labels_))


def test_components():
    pca = tuidao.PCA().fit(X)
    assert same(plot.scree(pca), plot.scree(pca.explained_variance_ratio_))
    figure = plot.pca_scores(pca, X, SPECIES)
    assert {*X.columns, *SPECIES, "PC1 (92.5% of the variance)"} <= set(texts(figure))
    plain = plot.pca_scores(pca, X, SPECIES, loadings=False).set(x_label="PC1", y_label="PC2")
    assert same(plain, plot.pca_scores(pca.transform(X), classes=SPECIES))


def test_a_pipeline_names_the_columns_that_its_last_step_sees():
    backwards = make_column_transformer(
        ("passthrough", X.columns[::-1]), verbose_feature_names_out=False
    )
    for step, draw in [
        (tuidao.PCA(), lambda model, rows: plot.pca_scores(model, rows)),
        (tuidao.DecisionTreeClassifier(random_state=0), lambda model, _: plot.tree(model)),
        (tuidao.DecisionTreeClassifier(random_state=0), lambda model, _: plot.importances(model)),
    ]:
        piped = draw(make_pipeline(backwards, step).fit(X, SPECIES), X)
        assert texts(piped) == texts(draw(step.fit(X.iloc[:, ::-1], SPECIES), X.iloc[:, ::-1]))


def test_chart():
    figure = plot.chart(lines={"a": ([1, 100], [1, 2])}, points={"b": ([10], [3])}, log_x=True)
    assert texts(figure, "x-ticks") == ["1", "10", "100"]
    assert texts(figure, "legend") == ["b", "a"]


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda: plot.residuals([1, 2], [1]), ValueError, "predicted has 1 values"),
        (lambda: plot.residuals([1, np.nan], [1, 2]), ValueError, "actual has NaN at row 1"),
        (lambda: plot.residuals([1], [1], [1]), TypeError, "y is used only"),
        (lambda: plot.residuals(tuidao.Ridge(), X), TypeError, "y is missing"),
        (lambda: plot.scree([]), ValueError, "empty"),
        (lambda: plot.scree(tuidao.PCA()), NotFittedError, "PCA"),
        (lambda: plot.importances(tuidao.PCA().fit(X)), TypeError, "no feature_importances_"),
        (lambda: plot.tree(tuidao.PCA().fit(X)), TypeError, "must be a tuidao tree"),
        (lambda: plot.scree(X), ValueError, "one column of numbers"),
        (lambda: plot.roc_curves([], []), ValueError, "two classes or more"),
        (lambda: plot.clusters([[0, 0]], [0.5]), ValueError, "whole numbers"),
        (lambda: plot.confusion_matrix(["1"], [1]), ValueError, "Mix of label"),
        (lambda: plot.roc_curves([0, 1, 2], [0, 0, 1]), ValueError, "3 classes"),
    ],
)
def test_bad_input_is_named(draw, error, words):
    with pytest.raises(error, match=words):
        draw()
