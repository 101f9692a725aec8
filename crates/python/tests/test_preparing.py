"""The scaler, imputer and encoders against scikit-learn's, and the command's models in Python."""

import numpy as np
import pandas as pd
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute, preprocessing
from sklearn.datasets import load_iris
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GroupKFold, RandomizedSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

SHIRTS = pd.DataFrame(
    {
        "colour": ["red", "blue", "red", np.nan, "green", "red", "blue"],
        "size": pd.Categorical(["M", "S", "L", "M", "M", "S", "M"]),
        "price": [10, 2, 2, 10, 10, 2, 10],
    }
)
LATER = pd.DataFrame({"colour": ["blue", np.nan], "size": ["XL", "L"], "price": [2, 3]})


def gappy():
    X = load_iris().data
    return np.where(np.arange(X.size).reshape(X.shape) % 7 == 0, np.nan, X)


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
def test_imputing(strategy):
    options = {"strategy": strategy, "fill_value": -3.0, "add_indicator": True}
    ours, peer = tuidao.SimpleImputer(**options), impute.SimpleImputer(**options)
    assert_allclose(ours.fit_transform(gappy()), peer.fit_transform(gappy()))
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


def test_min_max():
    ours, peer = (module.MinMaxScaler((-1, 3)).fit(gappy()) for module in (tuidao, preprocessing))
    assert_allclose(ours.transform(gappy()), peer.transform(gappy()), atol=1e-14)
    assert_allclose(ours.inverse_transform(ours.transform(gappy())), gappy())
    for name in ("data_min_", "data_max_", "data_range_", "scale_", "min_"):
        assert_allclose(getattr(ours, name), getattr(peer, name))


@pytest.mark.filterwarnings("ignore:Found unknown")
@pytest.mark.parametrize(
    "options",
    [{}, {"drop": "first"}, {"drop": "if_binary"}, {"min_frequency": 2}, {"max_categories": 2}],
    ids=str,
)
def test_one_hot(options):
    options |= {"handle_unknown": "infrequent_if_exist", "sparse_output": False}
    ours, peer = (module.OneHotEncoder(**options).fit(SHIRTS) for module in (tuidao, preprocessing))
    for rows in (SHIRTS, LATER):
        assert_array_equal(ours.transform(rows), peer.transform(rows))
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    for own, other in zip(ours.categories_, peer.categories_, strict=True):
        assert pd.Series(own, dtype=object).equals(pd.Series(other, dtype=object))


@pytest.mark.parametrize(
    "categories", ["auto", [["red", "green", "blue", np.nan], ["S", "M", "L", "XL"], [2, 10]]]
)
def test_ordinal(categories):
    options = {"handle_unknown": "use_encoded_value", "unknown_value": -1, "categories": categories}
    ours, peer = (lib.OrdinalEncoder(**options).fit(SHIRTS) for lib in (tuidao, preprocessing))
    for rows in (SHIRTS, LATER):
        assert_array_equal(ours.transform(rows), peer.transform(rows))
    assert list(ours.categories_[1]) == list(peer.categories_[1])


@pytest.mark.parametrize("encoder", [tuidao.OneHotEncoder, tuidao.OrdinalEncoder])
def test_encoding_is_undone_and_an_unknown_category_is_named(encoder):
    fitted = encoder().fit(SHIRTS)
    restored = pd.DataFrame(fitted.inverse_transform(fitted.transform(SHIRTS)), dtype=object)
    assert restored.equals(pd.DataFrame(SHIRTS.to_numpy(), dtype=object))
    with pytest.raises(ValueError, match="row 0, column 1"):
        fitted.transform(LATER)


def test_long_integers_stay_apart():
    ids = np.array([[2**60], [2**60 + 1]])
    assert_array_equal(tuidao.OneHotEncoder().fit_transform(ids), np.eye(2))


@pytest.mark.parametrize("folds", [GroupKFold(3), TimeSeriesSplit(3)], ids=str)
def test_search_and_permutation_importance_equal_the_peers(folds):
    from sklearn.linear_model import Ridge

    X, y, groups = gappy(), load_iris().data @ [1.0, 2.0, 0.0, 3.0], np.arange(150) % 7
    chains = (
        make_pipeline(tuidao.SimpleImputer(), tuidao.MinMaxScaler(), tuidao.Ridge()),
        make_pipeline(impute.SimpleImputer(), preprocessing.MinMaxScaler(), Ridge()),
    )
    found = []
    for chain in chains:
        splits = list(folds.split(X, y, groups if isinstance(folds, GroupKFold) else None))
        grid = {"ridge__alpha": [0.01, 0.1, 1.0, 10.0]}
        search = RandomizedSearchCV(chain, grid, n_iter=3, cv=splits, random_state=0).fit(X, y)
        falls = permutation_importance(search, X, y, n_repeats=2, random_state=0).importances_mean
        found.append([*search.cv_results_["mean_test_score"], *falls])
    assert_allclose(*found, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*unknown categor")
@pytest.mark.parametrize("treatment", ["ignore", "infrequent_if_exist", "warn"])
@pytest.mark.parametrize("min_frequency", [None, 2])
def test_an_unknown_category_beside_gaps_is_not_a_gap(treatment, min_frequency):
    options = {"handle_unknown": treatment, "min_frequency": min_frequency, "sparse_output": False}
    ours, peer = (module.OneHotEncoder(**options).fit(SHIRTS) for module in (tuidao, preprocessing))
    later = LATER.assign(colour=["pink", np.nan])
    if treatment == "warn":
        with pytest.warns(UserWarning, match="colour"):
            ours.transform(later)
        # scikit-learn describes "warn" as this with a warning.
        peer.set_params(handle_unknown="infrequent_if_exist")
    assert_array_equal(ours.transform(later), peer.transform(later))


def test_a_gap_that_the_fit_did_not_see_is_an_unknown_category():
    options = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    for library in (tuidao, preprocessing):
        encoder = library.OrdinalEncoder(**options).fit([[1.0, 1.0], [2.0, np.nan]])
        assert_array_equal(encoder.transform([[np.nan, np.nan]]), [[-1, np.nan]])


def test_a_loaded_encoder_still_refuses_unknown_categories(tmp_path):
    tuidao.OneHotEncoder().fit(SHIRTS).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    with pytest.raises(ValueError, match="size"):
        loaded.transform(LATER)
    assert loaded.set_params(handle_unknown="ignore").transform(LATER).sum() == 4


@pytest.mark.filterwarnings("ignore:.*(observed value|no value)")
@pytest.mark.parametrize("keep", [False, True])
def test_a_column_with_no_value(keep):
    X = np.column_stack([np.full(150, np.nan), gappy()])
    options = {"keep_empty_features": keep, "add_indicator": True}
    ours, peer = tuidao.SimpleImputer(**options), impute.SimpleImputer(**options)
    assert_allclose(ours.fit_transform(X), peer.fit_transform(X))
    assert_allclose(ours.statistics_, peer.statistics_)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


@pytest.mark.parametrize("weight", [1e-8, 1 / 150, 1.01 / 150, 0.5])
def test_small_weights_do_not_inflate_the_variances_of_pca(weight):
    X = load_iris().data
    found = tuidao.PCA().fit(X, sample_weight=np.full(150, weight)).explained_variance_
    assert_allclose(found, np.linalg.eigvalsh(np.cov(X.T))[::-1])
