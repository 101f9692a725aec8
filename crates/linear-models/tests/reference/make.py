"""Write scikit-learn's answers beside this file: python make.py."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
import statsmodels.api as sm
from sklearn import datasets, linear_model
from sklearn.model_selection import KFold

TIGHT = {"tol": 1e-13, "max_iter": 10**5}


def weights(n: int) -> np.ndarray:
    return 1.0 + np.arange(n) % 3


def fitted(model: Any, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    model.fit(x, y, sample_weight=weights(len(y)))
    names = ("coef_", "intercept_", "alpha_", "l1_ratio_", "best_score_")
    return {name[:-1]: getattr(model, name) for name in names if hasattr(model, name)}


def regressions() -> dict[str, Any]:
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    alphas = np.geomspace(0.01, 1e4, 13)
    models = {
        "least_squares": linear_model.LinearRegression(),
        "through_origin": linear_model.LinearRegression(fit_intercept=False),
        "non_negative": linear_model.LinearRegression(positive=True),
        "ridge": linear_model.Ridge(300.0),
        "ridge_loo": linear_model.RidgeCV(alphas),
        "ridge_folds": linear_model.RidgeCV(alphas, cv=KFold(5)),
        "lasso": linear_model.Lasso(20.0, **TIGHT),
        "lasso_positive": linear_model.Lasso(2.0, positive=True, **TIGHT),
        "elastic_net": linear_model.ElasticNet(5.0, l1_ratio=0.3, **TIGHT),
        "lasso_cv": linear_model.LassoCV(alphas=20, **TIGHT),
        "elastic_net_cv": linear_model.ElasticNetCV(alphas=20, l1_ratio=[0.5, 0.9], **TIGHT),
    }
    out = {name: fitted(model, x, y) for name, model in models.items()}
    out["wide_ridge_loo"] = fitted(linear_model.RidgeCV(alphas), x[:8], y[:8])
    return out


def classifications() -> dict[str, Any]:
    newton = {"solver": "newton-cholesky", "tol": 1e-13, "max_iter": 1000}
    saga = {"solver": "saga", "tol": 1e-12, "max_iter": 10**6, "random_state": 0}
    logistic = linear_model.LogisticRegression
    cancer, wine = datasets.load_breast_cancer(), datasets.load_wine()
    malignant = cancer.target_names[cancer.target]
    standard = (wine.data - wine.data.mean(0)) / wine.data.std(0)
    return {
        "binary": fitted(logistic(**newton), cancer.data, malignant),
        "balanced": fitted(logistic(class_weight="balanced", **newton), cancer.data, malignant),
        "multinomial": fitted(logistic(alpha=10, **newton), wine.data, wine.target),
        "binary_l1": fitted(logistic(alpha=20, l1_ratio=1, **saga), standard, wine.target == 1),
        "multinomial_net": fitted(logistic(alpha=20, l1_ratio=0.5, **saga), standard, wine.target),
    }


def summaries() -> dict[str, Any]:
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    design = sm.add_constant(x)
    ols, logit = sm.OLS(y, design).fit(), sm.Logit(y > 140, design).fit(tol=1e-13, disp=False)
    origin = sm.OLS(y, x).fit()
    out = {
        name: {"error": r.bse, "statistic": r.tvalues, "p": r.pvalues, "interval": r.conf_int(0.1)}
        for name, r in (("ols_summary", ols), ("origin_summary", origin), ("logit_summary", logit))
    }
    for name, r in (("ols_summary", ols), ("origin_summary", origin)):
        out[name]["r2"] = [r.rsquared, r.rsquared_adj]
        rows = r.model.exog[:3]
        out[name]["prediction"] = r.get_prediction(rows).conf_int(obs=True, alpha=0.1)
    out["logit_summary"]["r2"] = [logit.prsquared, logit.llf]
    r = sm.MNLogit(np.digitize(y, [100, 200], right=True), design).fit(tol=1e-13, disp=False)
    out["multinomial_summary"] = {"error": r.bse.T, "statistic": r.tvalues.T, "p": r.pvalues.T}
    out["multinomial_summary"]["interval"] = r.conf_int(0.1)
    return out


def weighted_summaries() -> dict[str, Any]:
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    design, w = sm.add_constant(x[:, :4]), 500 * weights(len(y))
    wls, n = sm.WLS(y, design, w), len(y)
    repeated = np.repeat(np.arange(n), w.astype(int))

    def logit(**kind: np.ndarray) -> Any:
        return sm.GLM((y > 140) * 1.0, design, sm.families.Binomial(), **kind)

    # Survey software multiplies a likelihood's sandwich by n / (n - 1).
    sandwich = logit(var_weights=w).fit(tol=1e-13, cov_type="HC0").bse * np.sqrt(n / (n - 1))
    bands = sm.MNLogit(np.digitize(y, [100, 200], right=True), design)
    robust = bands.fit(tol=1e-13, disp=False, cov_type="HC0").bse.T * np.sqrt(n / (n - 1))
    new_rows = wls.fit().get_prediction(design[:3], weights=w[:3]).conf_int(obs=True, alpha=0.1)
    return {
        "weighted_ols": {
            "frequency": sm.OLS(y[repeated], design[repeated]).fit().bse,
            "precision": wls.fit().bse,
            "sampling": wls.fit(cov_type="HC1").bse,
            "p": wls.fit().pvalues,
            "r2": [wls.fit().rsquared, wls.fit().rsquared_adj],
            "prediction": new_rows,
        },
        "weighted_logit": {
            "frequency": logit(freq_weights=w).fit(tol=1e-13).bse,
            "precision": logit(var_weights=w).fit(tol=1e-13, scale="X2").bse,
            "sampling": sandwich,
            "multinomial": robust,
        },
    }


if __name__ == "__main__":
    values = {"scikit-learn": sklearn.__version__} | regressions() | classifications() | summaries()
    values |= weighted_summaries()
    lines = [f'"{k}": {json.dumps(v, default=lambda a: a.tolist())}' for k, v in values.items()]
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
