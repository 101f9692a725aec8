"""Poisson, gamma and Tweedie regression, offsets and robust errors, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import tuidao
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")

N = 400
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
OFFSET, GROUPS = rng.normal(size=N) / 3, rng.integers(30, size=N)
MEAN = np.exp(X @ [0.3, -0.2, 0.1] + OFFSET + 1)
COUNTS, AMOUNTS = rng.poisson(MEAN), rng.gamma(5, MEAN / 5)
COSTS = rng.gamma(2 * rng.poisson(MEAN / 3) + 1e-300, 1.5)
LEVELS = rng.gamma(30, (10 + X @ [1, -0.5, 0.3] + OFFSET) / 30)
WEIGHTS = rng.integers(1, 4, size=N).astype(float)
COV_TYPES = ["nonrobust", "HC0", "HC1", "HC2", "HC3", "cluster"]
F, LOG, IDENTITY = sm.families, sm.families.links.Log(), sm.families.links.Identity()


def tweedie(power, link):
    return tuidao.TweedieRegressor(alpha=0, power=power, link=link)


FAMILIES = {
    "poisson": (tuidao.PoissonRegressor(alpha=0), F.Poisson(), COUNTS),
    "gamma": (tuidao.GammaRegressor(alpha=0), F.Gamma(LOG), AMOUNTS),
    "tweedie": (tweedie(1.5, "log"), F.Tweedie(LOG, 1.5), COSTS),
    "quasi-poisson": (tweedie(1, "log"), F.Tweedie(LOG, 1), COUNTS),
    "normal": (tweedie(0, "auto"), F.Gaussian(), LEVELS),
    "normal-log": (tweedie(0, "log"), F.Gaussian(LOG), AMOUNTS),
    "inverse-gaussian": (tweedie(3, "log"), F.InverseGaussian(LOG), AMOUNTS),
    "gamma-identity": (tweedie(2, "identity"), F.Gamma(IDENTITY), LEVELS),
    "tweedie-identity": (tweedie(1.5, "identity"), F.Tweedie(IDENTITY, 1.5), LEVELS),
    "logistic": (tuidao.LogisticRegression(C=np.inf), F.Binomial(), (COUNTS > 2).astype(int)),
}


def reference_errors(model, cov_type):
    """statsmodels' errors. For a GLM it gives HC0 in place of HC1 to HC3, so those are derived."""
    options = {"cov_kwds": {"groups": GROUPS}} if cov_type == "cluster" else {}
    result = model.fit(cov_type=cov_type, tol=1e-14, tol_criterion="params", **options)
    if cov_type not in ("HC1", "HC2", "HC3"):
        return result, result.bse
    if cov_type == "HC1":
        return result, result.bse * np.sqrt(N / (N - 4))
    bread = -np.linalg.inv(model.hessian(result.params, 1))
    curvatures = model.hessian_factor(result.params, 1)[:, None]
    leverages = (curvatures * (model.exog @ bread) * model.exog).sum(axis=1, keepdims=True)
    scores = model.score_obs(result.params, 1) / (1 - leverages) ** (int(cov_type[2]) / 2 - 0.5)
    return result, np.sqrt(np.diag(bread @ scores.T @ scores @ bread))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cov_type", COV_TYPES)
@pytest.mark.parametrize("name", FAMILIES)
def test_estimates_and_errors_match_statsmodels(name, cov_type, weighted):
    estimator, family, y = FAMILIES[name]
    weights = WEIGHTS if weighted else None
    model = sm.GLM(y, sm.add_constant(X), family, offset=OFFSET, var_weights=weights)
    expected, errors = reference_errors(model, cov_type)
    if weighted and cov_type == "nonrobust" and name == "logistic":
        errors = errors * np.sqrt(expected.pearson_chi2 / expected.df_resid)
    options = {"weight_type": "precision"} if weighted else {}
    groups = GROUPS if cov_type == "cluster" else None
    found = estimator.summary(
        X, y, weights, offset=OFFSET, cov_type=cov_type, groups=groups, **options
    )
    assert_allclose(found.coef, expected.params, rtol=1e-6)
    assert_allclose(found.std_error, errors, rtol=1e-6)
    if not weighted:
        assert_allclose(found.deviance, expected.deviance, rtol=1e-9)


@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie", "inverse-gaussian", "logistic"])
def test_frequency_weights_dispersion_and_aic(name):
    estimator, family, y = FAMILIES[name]
    model = sm.GLM(y, sm.add_constant(X), family, offset=OFFSET, freq_weights=WEIGHTS)
    expected = model.fit(tol=1e-14, tol_criterion="params")
    found = estimator.summary(X, y, WEIGHTS, weight_type="frequency", offset=OFFSET)
    assert_allclose(found.std_error, expected.bse, rtol=1e-6)
    assert_allclose([found.dispersion, found.aic], [expected.scale, expected.aic], rtol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cov_type", COV_TYPES)
def test_least_squares_errors_match_statsmodels(cov_type, weighted):
    groups = GROUPS if cov_type == "cluster" else None
    options = {} if groups is None else {"cov_kwds": {"groups": groups}}
    weights = WEIGHTS if weighted else np.ones(N)
    expected = sm.WLS(AMOUNTS, sm.add_constant(X), weights).fit(cov_type=cov_type, **options)
    found = tuidao.LinearRegression().summary(
        X, AMOUNTS, weights, weight_type="precision", cov_type=cov_type, groups=groups
    )
    assert_allclose(found.std_error, expected.bse, rtol=1e-9)
    assert_allclose(found.p_value, expected.pvalues, rtol=1e-6)
    assert_allclose(found.aic, expected.aic)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "own", "y"),
    [("Poisson", {}, COUNTS), ("Gamma", {}, AMOUNTS), ("Tweedie", {"power": 1.3}, COSTS)],
)
def test_the_penalised_objective_is_scikit_learns(name, own, y, fit_intercept):
    settings = own | {"alpha": 0.2, "fit_intercept": fit_intercept}
    peer = getattr(linear_model, f"{name}Regressor")(tol=1e-12, solver="newton-cholesky")
    peer.set_params(**settings).fit(X, y, WEIGHTS)
    for rows in (X, sparse.csr_array(X)):
        found = getattr(tuidao, f"{name}Regressor")(**settings).fit(rows, y, WEIGHTS)
        assert_allclose(found.predict(rows), peer.predict(X), rtol=1e-7)
        assert_allclose(found.score(rows, y, WEIGHTS), peer.score(X, y, WEIGHTS), rtol=1e-6)


def test_an_elastic_net_with_factors_meets_its_optimality_conditions():
    factors, alpha, rho = np.array([0.0, 1.0, 8.0]), 0.1, 0.7
    model = tuidao.PoissonRegressor(alpha=alpha, l1_ratio=rho, penalty_factors=factors)
    model.fit(X, COUNTS, offset=OFFSET)
    gradient, w = X.T @ (model.predict(X, offset=OFFSET) - COUNTS) / N, model.coef_
    assert w[2] == 0 and abs(gradient[2]) < alpha * rho * factors[2]
    balance = gradient + alpha * factors * (rho * np.sign(w) + (1 - rho) * w)
    assert_allclose(balance[:2], 0, atol=1e-7)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_timestamp_changes_no_prediction_or_test(name):
    estimator, _, y = FAMILIES[name]
    plain = np.round(X * 1024)
    stamped = plain * [1000, 1, 1] + [1.7e12, 0, 0]
    predict = getattr(estimator, "predict_proba", estimator.predict)
    results = [
        (estimator.summary(rows, y, offset=OFFSET).statistic[1:], predict(rows, offset=OFFSET))
        for rows in (plain, stamped)
    ]
    for found, expected in zip(*results, strict=True):
        assert_allclose(found, expected, rtol=1e-6)


def policies():
    regions = np.array(["east", "<b>north</b>", "south"])[GROUPS % 3]
    return pd.DataFrame({"age": X[:, 0], "region": regions})


def test_a_category_gets_a_reference_level_and_named_terms(tmp_path):
    frame, model = policies(), tuidao.PoissonRegressor(alpha=0)
    found = model.summary(frame, COUNTS, offset=OFFSET)
    expected = smf.glm(
        "y ~ age + region", frame.assign(y=COUNTS), family=F.Poisson(), offset=OFFSET
    )
    expected = expected.fit(tol=1e-13)
    assert found.names[1:] == model.term_names_ == ["age", "region[east]", "region[south]"]
    assert_allclose(found.std_error, expected.bse.iloc[[0, 3, 1, 2]], rtol=1e-6)
    assert_allclose(model.predict(frame, offset=OFFSET), expected.mu, rtol=1e-7)
    html = found._repr_html_()
    assert "&lt;b&gt;north" in html and "<b>" not in html and html.count("<tr>") == 5
    model.save(tmp_path / "model")
    assert (tuidao.load(tmp_path / "model").predict(frame) == model.predict(frame)).all()


def test_logistic_offsets_reach_every_prediction():
    y = COUNTS > 2
    model = tuidao.LogisticRegression().fit(X, y, offset=OFFSET)
    odds = X @ model.coef_[0] + model.intercept_ + OFFSET
    assert_allclose(model.decision_function(X, offset=OFFSET), odds)
    assert_allclose(model.predict_proba(X, offset=OFFSET)[:, 1], 1 / (1 + np.exp(-odds)))
    assert (model.predict(X, offset=OFFSET) == (odds > 0)).all()


@pytest.mark.parametrize(
    ("estimator", "y", "options", "words"),
    [
        (tuidao.PoissonRegressor(), COUNTS - 1, {}, "negative|at least 0"),
        (tuidao.GammaRegressor(), COUNTS, {}, "above 0|positive"),
        (tuidao.PoissonRegressor(), 0 * COUNTS, {}, "all zero"),
        (tuidao.PoissonRegressor(alpha=0), COUNTS * (GROUPS % 3 != 2), {}, "region.*south"),
        (tuidao.TweedieRegressor(power=0.5), AMOUNTS, {}, "power"),
        (tuidao.PoissonRegressor(), COUNTS, {"offset": OFFSET[1:]}, "offset has the shape"),
        (tuidao.PoissonRegressor(), COUNTS, {"offset": np.full(N, -np.inf)}, "exposure is 0"),
        (tuidao.PoissonRegressor(), COUNTS, {"offset": 100.0 * GROUPS}, "logarithm"),
        (tuidao.PoissonRegressor(), COUNTS, {"offset": X}, "offset"),
    ],
)
def test_what_cannot_be_fitted_names_its_cause(estimator, y, options, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(policies(), y, **options)


@pytest.mark.parametrize("name", ["PoissonRegressor", "TweedieRegressor", "LogisticRegression"])
def test_a_cluster_gives_the_same_model(client, name):
    import dask.array as da
    import dask.dataframe as dd
    import tuidao.dask

    is_logistic = name == "LogisticRegression"
    y, frame = COUNTS > 2 if is_logistic else COUNTS, policies()
    lazy, offset = dd.from_pandas(frame, npartitions=3), da.from_array(OFFSET, chunks=70)
    if is_logistic:
        frame, lazy = X, da.from_array(X, chunks=(150, 3))
    local = getattr(tuidao, name)().fit(frame, y, WEIGHTS, offset=OFFSET)
    found = getattr(tuidao.dask, name)().fit(lazy, y, WEIGHTS, offset=offset)
    assert_allclose(found.coef_, local.coef_, atol=1e-7)
    predicted = found.predict(lazy, offset=offset).compute()
    assert_allclose(predicted, local.predict(frame, offset=OFFSET), rtol=1e-6)
    if not is_logistic:
        expected = local.score(frame, y, WEIGHTS, offset=OFFSET)
        assert_allclose(found.score(lazy, y, WEIGHTS, offset=offset), expected, rtol=1e-6)
