"""Trees and forests, beside scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, ensemble, tree
from sklearn.base import clone

FORESTS = [f + k for f in ("RandomForest", "ExtraTrees") for k in ("Classifier", "Regressor")]
TREES = ["DecisionTreeClassifier", "DecisionTreeRegressor"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5)).astype(np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=400)
    X[rng.random(400) < 0.1, 1] = np.nan
    return X, y, rng.uniform(0.5, 2, 400)


def preorder(nodes):
    order, stack = [], [0]
    while stack:
        order.append(node := stack.pop())
        if nodes.children_left[node] != -1:
            stack += [nodes.children_right[node], nodes.children_left[node]]
    return order


@pytest.mark.parametrize("name", TREES + FORESTS)
def test_every_parameter_of_scikit_learn_is_there_with_its_default(name):
    theirs = getattr(tree if name in TREES else ensemble, name)().get_params()
    assert theirs.items() <= getattr(tuidao, name)().get_params().items()


@pytest.mark.parametrize(
    "name, settings",
    [
        (TREES[1], {"min_samples_leaf": 0.03, "min_samples_split": 40}),
        (TREES[1], {"min_weight_fraction_leaf": 0.03, "max_leaf_nodes": 11}),
        (TREES[1], {"min_samples_leaf": 9, "min_impurity_decrease": 0.02, "ccp_alpha": 0.04}),
        (TREES[0], {"max_depth": 3, "min_samples_leaf": 20, "class_weight": {0: 2}}),
        (TREES[0], {"max_depth": 3, "min_samples_leaf": 20, "criterion": "log_loss"}),
    ],
)
def test_nodes_paths_and_pruning_equal_scikit_learn(data, name, settings):
    X, y, weights = data
    y = np.digitize(y, [-0.7, 0.7]) if name == TREES[0] else y
    ours, theirs = (getattr(m, name)(**settings).fit(X, y, weights) for m in (tuidao, tree))
    a, b = preorder(ours.tree_), preorder(theirs.tree_)
    for array in [
        "feature",
        "threshold",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
        "value",
    ]:
        found, wanted = getattr(ours.tree_, array)[a], getattr(theirs.tree_, array)[b]
        assert_allclose(found, wanted, atol=1e-12, err_msg=array)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_array_equal(*(m.decision_path(X).toarray()[:, o] for m, o in ((ours, a), (theirs, b))))
    assert_array_equal(np.argsort(a)[ours.apply(X)], np.argsort(b)[theirs.apply(X)])
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    found, wanted = (m.cost_complexity_pruning_path(X, y, weights) for m in (ours, theirs))
    assert_allclose(found.ccp_alphas, wanted.ccp_alphas, atol=1e-12)
    assert_allclose(found.impurities, wanted.impurities, atol=1e-12)


def test_balanced_factors_and_unseen_gaps_follow_scikit_learn(data):
    X, y, weights = data
    X, y = np.nan_to_num(X), y > 0.8
    settings = {"max_depth": 3, "min_samples_leaf": 20, "class_weight": "balanced"}
    ours, theirs = (
        m.DecisionTreeClassifier(**settings).fit(X, y, weights * (1 + y)) for m in (tuidao, tree)
    )
    X[np.random.default_rng(1).random(X.shape) < 0.3] = np.nan
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


@pytest.mark.filterwarnings("ignore:divide by zero")  # AdaBoost takes the weights' logarithms
def test_ensembles_of_scikit_learn_keep_a_class_of_weight_zero(data):
    X, y = np.nan_to_num(data[0]), np.where(np.arange(400) < 2, 2, data[1] > 0)
    member = tuidao.DecisionTreeClassifier(max_depth=2)
    bag = ensemble.BaggingClassifier(member, 30, oob_score=True, random_state=0).fit(X, y)
    assert bag.predict_proba(X).shape == (400, 3)
    ours, theirs = (
        ensemble.AdaBoostClassifier(m.DecisionTreeClassifier(max_depth=1), n_estimators=5)
        .fit(X, y, sample_weight=1.0 * (y < 2))
        .predict_proba(X)
        for m in (tuidao, tree)
    )
    assert_allclose(ours, theirs, atol=1e-12)


def test_node_arrays_are_read_only(data):
    nodes = tuidao.DecisionTreeRegressor(max_depth=1).fit(*data).tree_
    for name in ("threshold", "value"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(nodes, name)[0] = 0
        with pytest.raises(AttributeError, match=name):
            setattr(nodes, name, None)


def test_friedman_mse_is_refused_where_it_was_another_criterion(data):
    model = tuidao.DecisionTreeRegressor(criterion="friedman_mse", min_impurity_decrease=2.0)
    with pytest.raises(ValueError, match="friedman_mse"):
        model.fit(*data)


@pytest.mark.parametrize(
    "name, settings",
    [
        (TREES[0], {"criterion": "log_loss", "class_weight": {True: 3.0}, "ccp_cv": 3}),
        (TREES[1], {"splitter": "random", "min_samples_leaf": 0.05, "max_features": "log2"}),
        (FORESTS[0], {"class_weight": "balanced_subsample", "max_features": None}),
        (FORESTS[1], {"max_samples": 1.0, "quantiles": True, "oob_score": True}),
        (FORESTS[2], {"class_weight": "balanced", "max_features": 1}),
        (FORESTS[3], {"bootstrap": True, "max_samples": 50}),
    ],
)
def test_a_loaded_model_has_its_class_and_parameters(data, tmp_path, name, settings):
    X, y, _ = data
    X[:, 4], y = np.arange(400) % 5, y > 0 if name.endswith("Classifier") else y
    size = {"n_estimators": 3} if name in FORESTS else {}
    model = getattr(tuidao, name)(categorical_features=[4], random_state=1, **size, **settings)
    model.fit(X, y).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert_array_equal(clone(loaded).fit(X, y).shap_values(X[:9]), model.shap_values(X[:9]))


def test_drawings_name_features_and_classes():
    iris = datasets.load_iris(as_frame=True)
    model = tuidao.DecisionTreeClassifier().fit(iris.data, iris.target_names[iris.target])
    assert model.to_text(1).startswith("petal length (cm) <= 2.45\n|   class = setosa")
    assert model.to_dot().count("->") == model.tree_.node_count - 1
    assert "x[2] <= 2.45" in tree.export_graphviz(model, filled=True)


def test_ccp_cv_chooses_and_a_later_fit_forgets(data):
    model = tuidao.DecisionTreeRegressor(ccp_cv=5, random_state=0).fit(*data)
    assert model.ccp_alpha_ == model.ccp_alphas_[model.ccp_losses_.argmin()] > 0
    refitted = tuidao.DecisionTreeRegressor(ccp_alpha=model.ccp_alpha_).fit(*data)
    assert_array_equal(model.predict(data[0]), refitted.predict(data[0]))
    assert not hasattr(model.set_params(ccp_cv=None).fit(*data), "ccp_alpha_")


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_is_made_of_its_estimators(data, name):
    X, y, _ = data
    classifier = name.endswith("Classifier")
    y, method = (np.where(y > 0, "up", "down"), "predict_proba") if classifier else (y, "predict")
    forest = getattr(tuidao, name)(6, max_depth=5, random_state=0).fit(X, y)
    size, trees = len(pickle.dumps(forest)), forest.estimators_
    assert len(trees) == 6 and trees[-1] is trees[4:][1] and trees[0].max_depth == 5
    outputs = getattr(forest, method)(X)
    assert_allclose(np.mean([getattr(each, method)(X) for each in trees], axis=0), outputs)
    assert_allclose(forest.shap_values(X).sum(axis=-1), outputs, atol=1e-12)
    assert_array_equal(forest.apply(X).T, [each.apply(X) for each in trees])
    paths, starts = forest.decision_path(X)
    assert_array_equal(paths.toarray(), np.hstack([t.decision_path(X).toarray() for t in trees]))
    assert_array_equal(np.diff(starts), [each.tree_.node_count for each in trees])
    assert len(pickle.dumps(forest)) == size
    assert clone(trees[0]).fit(X, y).get_depth() == 5
    if classifier:
        assert_array_equal(trees[0].predict(X), trees[0].predict_proba(X).argmax(axis=1))


def test_out_of_bag_outputs_give_the_score(data):
    X, y, weights = data
    forest = tuidao.RandomForestClassifier(3, oob_score=True, random_state=0).fit(X, y > 0, weights)
    assert_allclose(forest.oob_decision_function_.sum(axis=1), 1)
    right = forest.oob_decision_function_.argmax(axis=1) == (y > 0)
    assert forest.oob_score_ == pytest.approx(right.mean())
    assert forest.oob_weighted_score_ == pytest.approx(np.average(right, weights=weights))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y > 0), "oob_score_")
    forest = tuidao.RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    error = np.mean((forest.oob_prediction_ - y) ** 2)
    assert forest.oob_score_ == pytest.approx(1 - error / y.var())


def test_each_tree_draws_and_balances_its_rows(data):
    X, y, _ = data
    for max_samples in (100, 0.25):
        settings = {"max_samples": max_samples, "class_weight": "balanced_subsample"}
        nodes = tuidao.RandomForestClassifier(1, **settings).fit(X, y > 1).estimators_[0].tree_
        assert_allclose([nodes.weighted_n_node_samples[0], *nodes.value[0, 0]], [100, 0.5, 0.5])


def test_quantiles_within_groups_are_those_of_numpy(data):
    group, y, levels = np.arange(400) % 2, data[1], [0, 0.1, 0.5, 0.975, 1]
    forest = tuidao.ExtraTreesRegressor(3, quantiles=True).fit(group[:, None], y)
    wanted = [np.quantile(y[group == g], levels, method="inverted_cdf") for g in (0, 1)]
    assert_array_equal(forest.predict_quantiles([[0], [1]], levels), wanted)
    assert_array_equal(forest.predict_quantiles([[0], [1]], 0.5), np.array(wanted)[:, 2])


def test_categories_split_into_subsets():
    codes = np.arange(60) % 5
    y, X = np.isin(codes, [1, 3]), pd.DataFrame({"other": 0.0, "kind": codes})
    for chosen in (["kind"], [1], np.array([False, True])):
        stump = tuidao.DecisionTreeClassifier(max_depth=1, categorical_features=chosen).fit(X, y)
        assert stump.score(X, y) == 1 and stump.tree_.categories == {0: [1, 3]}
    X["kind"] = pd.Categorical(np.array(list("abcde"))[codes])
    forest = tuidao.RandomForestClassifier(3, max_depth=1, max_features=None, bootstrap=False)
    forest.fit(X, y)
    new = pd.DataFrame({"other": 0.0, "kind": ["d", "unseen", None]})
    for model in (forest, forest.estimators_[0]):
        assert list(model.predict(new)) == [True, False, False]


@pytest.mark.parametrize(
    "name, value",
    [
        ("criterion", "absolute_error"),
        ("monotonic_cst", [1, 0, 0, 0, 0]),
        ("warm_start", True),
        ("oob_score", max),
        ("max_features", "auto"),
        ("max_depth", -1),
        ("min_samples_leaf", 2.5),
        ("max_samples", "all"),
        ("categorical_features", ["absent"]),
        ("categorical_features", [7]),
        ("categorical_features", [True]),
    ],
)
def test_bad_parameters_are_named(data, name, value):
    with pytest.raises(ValueError, match=name):
        tuidao.RandomForestRegressor(**{name: value}).fit(*data)
