"""The scaler, imputer and encoders against scikit-learn's, and the command's models in Python."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute, linear_model, preprocessing
from sklearn.compose import make_column_transformer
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


def test_nanoseconds_stay_apart():
    times = pd.DataFrame({"at": pd.to_datetime([1_700_000_000 * 10**9 + n for n in (1, 2)])})
    assert_array_equal(tuidao.OneHotEncoder().fit_transform(times), np.eye(2))


def test_a_value_is_unknown_to_a_column_that_had_only_gaps():
    encoder = tuidao.OneHotEncoder(handle_unknown="ignore").fit(pd.DataFrame({"c": [None, None]}))
    assert_array_equal(encoder.transform(pd.DataFrame({"c": ["a", None]})), [[0], [1]])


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


MIXED = pd.DataFrame(
    {
        "text": ["b", "a", np.nan, "b", "B ", "?"],
        "kind": pd.Categorical(["z", "x", "z", "y", "z", "x"], categories=["z", "y", "x", "w"]),
        "flag": [True, False, True, True, False, True],
        "count": [3, 10, 3, 2, 2**60, 2**60 + 1],
        "share": [1.0, 2.5, np.nan, 1.0, 1.0, 2.5],
        "digits": ["10", "9", "10", "1.5", "9", "9"],
        "band": pd.cut([1, 7, 15, 150, 7, 1], [0, 5, 10, 100, 200]),
        "day": pd.to_datetime(["2024-01-02", "2023-05-06"] * 3),
        "price": [Decimal(n) for n in ("2", "10.5", "100", "2", "2", "2")],
    }
)


@pytest.mark.parametrize("name", ["OneHotEncoder", "OrdinalEncoder"])
@pytest.mark.parametrize(
    "X", [MIXED, MIXED[["text", "count"]].to_numpy(), MIXED[["count"]].to_numpy()]
)
def test_values_names_and_categories_are_scikit_learns(name, X):
    options = {"sparse_output": False} if name == "OneHotEncoder" else {}
    ours, peer = (getattr(module, name)(**options).fit(X) for module in (tuidao, preprocessing))
    assert_array_equal(ours.transform(X), peer.transform(X))
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    assert repr(ours.categories_) == repr(peer.categories_)
    cells = np.asarray(X, dtype=object)
    assert ((ours.inverse_transform(ours.transform(X)) == cells) | pd.isna(cells)).all()


def test_an_encoder_of_a_polars_frame_and_a_loaded_one_have_the_same_names(tmp_path):
    frame = MIXED[["text", "kind", "flag", "count", "share", "digits"]]
    expected = preprocessing.OneHotEncoder().fit(frame).get_feature_names_out()
    tuidao.OneHotEncoder().fit(frame).save(tmp_path / "model")
    assert_array_equal(tuidao.load(tmp_path / "model").get_feature_names_out(), expected)
    names = tuidao.OneHotEncoder().fit(pl.from_pandas(frame)).get_feature_names_out()
    assert list(names) == [name.replace("text_nan", "text_None") for name in expected]


@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "most_frequent", "add_indicator": True},
        {"strategy": "constant"},
        {"strategy": "constant", "fill_value": "not given"},
        {"strategy": "constant", "fill_value": -1},
    ],
)
def test_imputing_text(options, tmp_path):
    frame = MIXED[["text", "kind", "flag", "share"]]
    later = frame.assign(text=["unseen", np.nan, "NA", "a", "b ", np.nan])
    ours, peer = (module.SimpleImputer(**options).fit(frame) for module in (tuidao, impute))
    ours.save(tmp_path / "model")
    for model in (ours, tuidao.load(tmp_path / "model")):
        assert model.statistics_.tolist() == peer.statistics_.tolist()
        assert model.transform(later).tolist() == peer.transform(later).tolist()
    with pytest.raises(ValueError, match=r"'text'.*most_frequent"):
        tuidao.SimpleImputer().fit(frame)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_scaler_passes_gaps():
    X, weights = np.column_stack([gappy() + 1e6, np.full(150, np.nan)]), np.arange(150) % 3
    ours, peer = (m.StandardScaler().fit(X, sample_weight=weights) for m in (tuidao, preprocessing))
    for name in ("mean_", "var_", "scale_", "n_samples_seen_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), 1e-8)
    assert_allclose(ours.transform(X), peer.transform(X), atol=1e-8)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_usual_pipeline_with_every_import_changed(output):
    def pipeline(steps, imputing, model):
        numbers = make_pipeline(steps.StandardScaler(), imputing.SimpleImputer(strategy="median"))
        encoder = steps.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        text = make_pipeline(imputing.SimpleImputer(strategy="most_frequent"), encoder)
        columns = make_column_transformer((numbers, ["share"]), (text, ["text", "kind", "flag"]))
        return make_pipeline(columns, model).set_output(transform=output).fit(MIXED, range(6))

    ours = pipeline(tuidao, tuidao, tuidao.Ridge())
    peer = pipeline(preprocessing, impute, linear_model.Ridge())
    later = MIXED.assign(text=["new", "a", np.nan, "B", "b", "b"])
    assert_allclose(ours.predict(later), peer.predict(later))
    assert_array_equal(ours[0].get_feature_names_out(), peer[0].get_feature_names_out())


@pytest.mark.parametrize("cls", [tuidao.OneHotEncoder, tuidao.OrdinalEncoder])
def test_shared_and_distinct_objects_give_the_same_encoding(cls):
    texts = [f"level {k}" for k in range(50)] + [None]
    shared = np.array(texts, dtype=object)[np.random.default_rng(0).integers(0, 51, (9000, 1))]
    copies = np.array([[(v + "x")[:-1] if isinstance(v, str) else v] for v in shared[:, 0]], object)
    assert_array_equal(cls().fit_transform(shared), cls().fit(copies).transform(copies))
