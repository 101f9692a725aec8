"""Categories of many levels, the booster that tunes itself, and the target encoder."""

import pickle

import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.plot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

RNG = np.random.default_rng(0)
SHOPS = RNG.integers(0, 300, 3000)
FRAME = pd.DataFrame(RNG.normal(size=(3000, 2)), columns=["a", "b"])
FRAME["shop"] = [f"s{code}" for code in SHOPS]
Y = (FRAME.a * FRAME.b + RNG.normal(size=300)[SHOPS] + RNG.normal(size=3000)).to_numpy()


def test_the_chosen_parameters_give_the_same_model(tmp_path):
    model = tuidao.BoostingRegressor().fit(FRAME, Y)
    again = tuidao.BoostingRegressor(**model.chosen_params_).fit(FRAME, Y)
    assert_array_equal(again.predict(FRAME), model.predict(FRAME))
    assert again.chosen_params_ is None and model.chosen_params_["n_estimators"] == model.n_rounds_
    model.save(tmp_path / "model")
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.n_estimators is None and copy.chosen_params_ == model.chosen_params_
        assert_array_equal(copy.predict(FRAME), model.predict(FRAME))
    assert_allclose(model.shap_values(FRAME[:50]).sum(axis=1), model.predict(FRAME[:50]))
    assert model.feature_importances_.shape == (3,)


def test_the_default_beats_that_of_xgboost():
    X, y = load_digits(return_X_y=True)
    ours, peer = (
        log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
        for model in (tuidao.BoostingClassifier(), XGBClassifier())
    )
    assert ours < 0.8 * peer


def test_pairs_are_given_by_name_or_position():
    named, placed = (
        tuidao.BoostingRegressor(n_estimators=5, feature_pairs=[pair]).fit(FRAME, Y)
        for pair in (("a", "b"), [0, 1])
    )
    assert_array_equal(named.predict(FRAME), placed.predict(FRAME))
    with pytest.raises(ValueError, match="'c', which is not a column"):
        tuidao.BoostingRegressor(feature_pairs=[("a", "c")]).fit(FRAME, Y)


def test_statistics_are_named_and_an_unseen_level_gets_the_mean():
    tree = tuidao.DecisionTreeRegressor(max_depth=1).fit(FRAME, Y)
    assert tree.tree_.feature_names[tree.tree_.feature[0]] == "mean_target(shop)"
    booster = tuidao.BoostingRegressor(n_estimators=3).fit(FRAME, Y)
    for model in (tree, booster):
        assert "mean_target(shop)" in model.to_text()
        assert "mean_target(shop)" in tuidao.plot.tree(model)._repr_svg_()
    unseen = FRAME[:2].assign(a=0.0, b=0.0, shop=["new", None])
    assert_allclose(booster.predict(unseen), Y.mean(), atol=0.5)


@pytest.mark.parametrize("smooth", ["auto", 0.0, 3])
@pytest.mark.parametrize("y", [Y + 1e6, Y > 0, np.array(list("xyz"))[np.digitize(Y, [-1, 1])]])
def test_the_target_encoder_is_that_of_scikit_learn(y, smooth):
    X = pd.DataFrame({"shop": FRAME.shop.where(FRAME.a < 2), "size": SHOPS % 7 + 0.5})
    later = pd.DataFrame({"shop": ["s1", "new", np.nan], "size": [0.5, np.nan, 99]})
    folds = (KFold if y.dtype.kind == "f" else StratifiedKFold)(4, shuffle=True, random_state=3)
    peer = preprocessing.TargetEncoder(smooth=smooth, cv=folds)
    for cv in (4, folds):
        ours = tuidao.TargetEncoder(smooth=smooth, cv=cv, random_state=3)
        assert_allclose(ours.fit_transform(X, y), peer.fit_transform(X, y), 1e-12, 1e-12)
    assert_allclose(ours.transform(later), peer.transform(later), 1e-12, 1e-12)
    assert_allclose(np.concatenate(ours.encodings_), np.concatenate(peer.encodings_), 1e-12, 1e-12)
    assert_allclose(ours.target_mean_, peer.target_mean_)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    assert_array_equal(ours.classes_, peer.classes_)
    assert ours.target_type_ == peer.target_type_


def test_the_target_encoder_cross_fits_in_a_pipeline_and_by_groups():
    X, noise = FRAME[["shop"]], RNG.normal(size=3000)
    pipeline = make_pipeline(tuidao.TargetEncoder(random_state=0), tuidao.Ridge()).fit(X, noise)
    assert abs(pipeline[-1].coef_[0]) < 0.25
    assert len(np.unique(tuidao.TargetEncoder().fit_transform(X, Y, groups=SHOPS))) == 5
    with pytest.raises(ValueError, match="exactly once"):
        tuidao.TargetEncoder(cv=ShuffleSplit(2)).fit_transform(X, Y)
