"""SciPy's sparse input gives the results of the same rows made dense."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tuidao
import tuidao.dask
import xgboost
from conftest import ESTIMATORS, outputs, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, linear_model, preprocessing
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags


def table(rows, columns, density, seed=0):
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < density))
    y = X[:, :10] @ np.arange(10.0) + rng.normal(size=rows)
    return X, y, rng.integers(4, size=rows).astype(float)


def target(estimator, y):
    if get_tags(estimator).target_tags.positive_only:
        return np.abs(y)
    return np.digitize(y, np.quantile(y, [0.3, 0.7])) if is_classifier(estimator) else y


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


def tuned(cls):
    estimator = small(cls)
    wanted = {"with_mean": False, "n_components": 3, "search": False}
    if cls in (tuidao.Lasso, tuidao.ElasticNet):
        wanted["alpha"] = 0.01
    if cls is tuidao.LogisticRegressionCV:
        wanted["Cs"] = [0.1, 1.0]
    return estimator.set_params(**{k: v for k, v in wanted.items() if k in estimator.get_params()})


TAKERS = [cls for cls in ESTIMATORS if get_tags(tuned(cls)).input_tags.sparse]
NARROW, LARGE, WIDE = table(200, 12, 0.3), table(1500, 300, 0.03), table(300, 1500, 0.02)


@pytest.mark.parametrize("data", [NARROW, LARGE, WIDE], ids=["narrow", "large", "wide"])
@pytest.mark.parametrize("cls", TAKERS, ids=lambda cls: cls.__name__)
def test_sparse_equals_dense(cls, data):
    X, y, weights = data
    estimator = tuned(cls)
    y = target(estimator, y)
    expected = outputs(clone(estimator).fit(X.toarray(), y, sample_weight=weights), X.toarray())
    for given in (X, sparse.csc_matrix(X)):
        found = dense(outputs(estimator.fit(given, y, sample_weight=weights), given))
        assert_allclose(found, expected, atol=2e-5)
    assert_allclose(dense(outputs(estimator, X[[7]])), found[[7]], atol=1e-12)


@pytest.mark.parametrize("cls", sorted(set(ESTIMATORS) - set(TAKERS), key=str))
def test_the_others_say_so(cls):
    with pytest.raises(TypeError, match="no sparse"):
        cls().fit(NARROW[0], NARROW[1])


@pytest.mark.parametrize("form", ["coo", "lil", "dok", "bsr", "csc"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool])
def test_every_format_and_type(form, dtype):
    X, y, _ = NARROW
    X = (3 * X).astype(dtype).asformat(form)
    assert_allclose(tuidao.Ridge().fit(X, y).coef_, tuidao.Ridge().fit(X.toarray(), y).coef_, 1e-9)


def test_unsorted_repeated_and_zero_entries_are_read_and_left_alone():
    arrays = ([1.0, 2.0, 0.0, 4.0, 5.0, -5.0], [2, 0, 1, 2, 1, 1], [0, 4, 4, 6])
    X = sparse.csr_array(arrays, shape=(3, 3))
    model = tuidao.StandardScaler(with_mean=False, with_std=False).fit(X)
    assert_array_equal(model.transform(X).toarray(), [[2, 0, 5], [0, 0, 0], [0, 0, 0]])
    assert X.indices.tolist() == arrays[1]


@pytest.mark.parametrize("index", [-1, 12, 2**31 - 1])
def test_an_index_out_of_range_is_an_error(index):
    X, y, _ = NARROW
    model, broken = tuidao.Ridge().fit(X, y), X.copy()
    broken.indices[5] = index
    for call in (lambda: tuidao.Ridge().fit(broken, y), lambda: model.predict(broken)):
        with pytest.raises(ValueError, match=f"has the index {index}"):
            call()


def test_what_would_be_dense_is_refused():
    X = sparse.random_array((50, 1_000_000), density=1e-5, format="csr", rng=0)
    with pytest.raises(ValueError, match="with_mean"):
        tuidao.StandardScaler().fit(X)
    with pytest.raises((ValueError, MemoryError)):
        tuidao.PCA(2).fit(X).get_covariance()


@pytest.mark.parametrize("cls", [tuidao.RandomForestClassifier, tuidao.BoostingRegressor])
def test_shap_values(cls):
    X, y, _ = LARGE
    model = small(cls)
    expected = model.fit(X, target(model, y)).shap_values(X[:40].toarray())
    assert_allclose(model.shap_values(X[:40]), expected, atol=1e-12)
    found = model.shap_values(X[:40], sparse_output=True).toarray()
    assert_allclose(found.reshape(expected.shape), expected, atol=1e-12)


def test_an_xgboost_model_takes_an_absent_value_for_missing(tmp_path):
    X, y, _ = NARROW
    peer = xgboost.XGBRegressor(n_estimators=10).fit(X, y)
    peer.save_model(tmp_path / "model.json")
    model = tuidao.import_model(tmp_path / "model.json")
    assert np.abs(peer.predict(X) - peer.predict(X.toarray())).max() > 0.1
    for rows in (X, X[[3]], X.toarray()):
        assert_allclose(model.predict(rows), peer.predict(rows), atol=1e-4)
    expected = peer.get_booster().predict(xgboost.DMatrix(X), pred_contribs=True)
    assert_allclose(model.shap_values(X), expected, atol=1e-4)


@pytest.mark.parametrize("data", [NARROW, LARGE, WIDE])
def test_truncated_svd_matches_arpack(data):
    X = data[0]
    ours = tuidao.TruncatedSVD(5).fit(X)
    peer = decomposition.TruncatedSVD(5, algorithm="arpack", random_state=0).fit(X)
    for name in ("singular_values_", "explained_variance_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), rtol=1e-7)
    assert_allclose(ours.components_, peer.components_, atol=1e-6)
    scores = ours.transform(X)
    assert_allclose(ours.inverse_transform(scores), peer.inverse_transform(scores), atol=1e-5)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
def test_logistic_cv_scores_each_candidate_as_its_own_fit(scoring):
    from sklearn.model_selection import cross_val_score

    X, y, _ = NARROW
    y, cs, cv = np.digitize(y, [-2, 2]), [0.01, 1.0, 100.0], StratifiedKFold(3)
    model = tuidao.LogisticRegressionCV(Cs=cs, cv=cv, scoring=scoring).fit(X, y)
    peers = [linear_model.LogisticRegression(C=c, tol=1e-10, solver="newton-cg") for c in cs]
    scores = np.array([cross_val_score(peer, X, y, cv=cv, scoring=scoring) for peer in peers])
    assert_allclose(model.scores_[:, 0].T, scores, atol=1e-5)
    best = scores.mean(axis=1).argmax()
    assert cs[best] == model.C_
    assert_allclose(model.coef_, peers[best].fit(X, y).coef_, atol=1e-4)


def test_one_hot_output_matches_scikit_learns_and_feeds_a_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.integers(15_000, size=40_000).astype(str)})
    frame["price"] = rng.normal(size=len(frame))
    y = frame["shop"].astype(int) % 7 + frame["price"]
    ours = tuidao.OneHotEncoder(sparse_output=True)
    encoded = ours.fit_transform(frame[["shop"]])
    assert (encoded != preprocessing.OneHotEncoder().fit_transform(frame[["shop"]])).nnz == 0
    assert_array_equal(ours.inverse_transform(encoded[:9]), frame[["shop"]][:9])
    columns = make_column_transformer((ours, ["shop"]), remainder="passthrough")
    assert (
        make_pipeline(columns, tuidao.LinearRegression()).fit(frame, y).score(frame, y) > 1 - 1e-9
    )


DISTRIBUTED = [cls for cls in TAKERS if hasattr(tuidao.dask, cls.__name__)]


@pytest.mark.parametrize("data", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize("cls", DISTRIBUTED, ids=lambda cls: cls.__name__)
def test_dask_arrays_of_sparse_blocks(client, cls, data):
    (X, y, _), local = data, tuned(cls)
    if cls is tuidao.KMeans:
        local.set_params(init=X[:3].toarray())
    if cls is tuidao.LinearRegression and data is WIDE:
        y = X @ np.ones(X.shape[1])
    y, lazy = target(local, y), da.from_array(X, (110, -1), asarray=False)
    model = getattr(tuidao.dask, cls.__name__)(**local.get_params()).fit(lazy, y)
    found, expected = outputs(model, lazy).compute(), outputs(local.fit(X, y), X)
    assert_allclose(dense(found), dense(expected), atol=1e-4)
