"""Trees, forests and boosting for several targets at once."""

import numpy as np
import pandas as pd
import pytest
import tuidao
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics, tree

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 5)).astype(np.float32).astype(float)
Y = np.sin(X @ rng.normal(size=(5, 20))) + rng.normal(size=(600, 20)) / 5
WEIGHTS = rng.uniform(0.5, 2, size=600)


@pytest.mark.parametrize("width", [2, 20])
@pytest.mark.parametrize(
    "settings", [{}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.005}, {"min_impurity_decrease": 0.004}]
)
def test_a_tree_is_scikit_learns(settings, width):
    ours, theirs = (
        cls(min_samples_leaf=8, **settings).fit(X, Y[:, :width], WEIGHTS)
        for cls in (tuidao.DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(theirs.tree_.impurity), atol=1e-12)
    assert ours.tree_.value.shape == theirs.tree_.value.shape and ours.n_outputs_ == width
    assert_allclose(ours.shap_values(X[:9]).sum(axis=2), ours.predict(X[:9]), atol=1e-12)


def test_sparse_rows_and_shifted_targets_give_the_same_tree():
    rows, model = X * (np.abs(X) > 1.2), tuidao.DecisionTreeRegressor(min_samples_leaf=8)
    expected = model.fit(rows, Y).predict(rows)
    assert_allclose(
        model.fit(sparse.csr_array(rows), Y + 1e6).predict(rows) - 1e6, expected, atol=1e-8
    )


def test_a_forest_is_scored_out_of_bag_and_saved(tmp_path):
    forest = tuidao.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, Y)
    assert_allclose(forest.oob_score_, metrics.r2_score(Y, forest.oob_prediction_))
    trees = np.mean([member.predict(X) for member in forest.estimators_], axis=0)
    forest.save(tmp_path / "model")
    assert_allclose(tuidao.load(tmp_path / "model").predict(X), trees)
    with pytest.raises(ValueError, match="single target"):
        forest.set_params(quantiles=True).fit(X, Y)


@pytest.mark.parametrize("n_levels", [6, 60])
@pytest.mark.parametrize(
    "model",
    [
        tuidao.DecisionTreeRegressor(ccp_cv=3, random_state=0),
        tuidao.ExtraTreesRegressor(20, random_state=0),
        tuidao.BoostingRegressor(),
    ],
)
def test_each_target_may_depend_on_a_category_in_its_own_way(model, n_levels):
    rng = np.random.default_rng(1)
    codes, effects = rng.integers(n_levels, size=3000), rng.normal(size=(n_levels, 2))
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    y = effects[codes] + rng.normal(size=(3000, 2)) / 10
    assert model.fit(frame[:2000], y[:2000]).score(frame[2000:], y[2000:]) > 0.95


def test_a_cluster_grows_the_same_forest(client):
    import dask.array as da
    import tuidao.dask

    settings = {"n_estimators": 8, "oob_score": True, "random_state": 0}
    found = tuidao.dask.RandomForestRegressor(**settings).fit(da.from_array(X, chunks=(250, 5)), Y)
    expected = tuidao.RandomForestRegressor(**settings).fit(X, Y)
    assert (found.oob_prediction_ == expected.oob_prediction_).all()
