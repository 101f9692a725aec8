"""Least squares, ridge, lasso and logistic regression.

Results: `coef` and `intercept`. A path has a row of `coef` per α, and a multinomial fit one per
class. Every model has an unpenalised intercept.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, minimised
from race.row import Arrays, Input, Row


def fitted(race: Race, estimator: Any) -> Arrays:
    from sklearn.base import clone

    model = race.time(lambda: clone(estimator).fit(race["x"], race["y"]))
    return {"coef": model.coef_, "intercept": np.asarray(model.intercept_)}


def ols_sklearn(race: Race) -> Arrays:
    from sklearn.linear_model import LinearRegression

    return fitted(race, LinearRegression())


def ols_onedal(race: Race) -> Arrays:
    from sklearnex.linear_model import LinearRegression

    return fitted(race, LinearRegression(n_jobs=race.threads))


def ridge_sklearn(race: Race) -> Arrays:
    from sklearn.linear_model import Ridge

    return fitted(race, Ridge(**race.settings))


def ridge_onedal(race: Race) -> Arrays:
    from sklearnex.linear_model import Ridge

    return fitted(race, Ridge(**race.settings, n_jobs=race.threads))


def squares_quality(race: Race, result: Arrays) -> list[Metric]:
    """(‖y − Xw − b‖² + α‖w‖²) / n."""
    w = result["coef"].ravel()
    r = race["y"] - race["x"] @ w - result["intercept"].item()
    objective = (r @ r + race.settings.get("alpha", 0.0) * (w @ w)) / len(r)
    return [minimised("objective", objective, 1e-7)]


def alpha_max(race: Race) -> float:
    """The smallest α at which every weight is zero."""
    y = race["y"]
    return float(np.abs((y - y.mean()) @ race["x"]).max() / len(y))


def alphas(race: Race) -> np.ndarray:
    return np.array(race.settings.get("alphas") or [race.settings["alpha"]])


def sklearn_tol(race: Race) -> float:
    """scikit-learn divides the gap by ‖y − ȳ‖²/n, which is twice the objective at w = 0."""
    return float(race.settings["gap"]) / 2


def lasso_sklearn(race: Race) -> Arrays:
    from sklearn.linear_model import Lasso

    return fitted(race, Lasso(race.settings["alpha"], tol=sklearn_tol(race), max_iter=100_000))


def path_sklearn(race: Race) -> Arrays:
    from sklearn.linear_model import lasso_path

    x, y = race["x"], race["y"]

    def path() -> Arrays:
        mean = x.mean(axis=0)
        centred = np.subtract(x, mean, order="F")
        options = {"tol": sklearn_tol(race), "max_iter": 100_000, "copy_X": False}
        coef = lasso_path(centred, y - y.mean(), alphas=alphas(race), **options)[1].T
        return {"coef": coef, "intercept": y.mean() - coef @ mean}

    return race.time(path)


def lasso_skglm(race: Race) -> Arrays:
    from skglm import Lasso

    x, y, values = race["x"], race["y"], alphas(race)

    def path(x: np.ndarray) -> Arrays:
        # skglm stops on the optimality violation; a violation of εα leaves a relative gap near ε.
        model = Lasso(warm_start=True, max_iter=1_000)
        columns = np.asfortranarray(x)
        coef, intercept = [], []
        for alpha in values:
            model.set_params(alpha=alpha, tol=race.settings["gap"] * alpha).fit(columns, y)
            coef.append(model.coef_.copy())
            intercept.append(model.intercept_)
        return {"coef": np.array(coef), "intercept": np.array(intercept)}

    path(x[:, :200].copy())  # Numba compiles here, outside the time.
    return race.time(lambda: path(x))


def lasso_adelie(race: Race) -> Arrays:
    import adelie

    # adelie reaches a lone α three times faster along a short path than in one step.
    wanted = alphas(race)
    values = wanted if len(wanted) > 1 else np.geomspace(alpha_max(race), wanted[0], 6)

    def path() -> Any:
        return adelie.grpnet(
            np.asfortranarray(race["x"]),
            adelie.glm.gaussian(race["y"]),
            lmda_path=values,
            # adelie stops on the change in the fit; at 1e-14 the path just misses the gap.
            tol=3e-15,
            early_exit=False,
            progress_bar=False,
            n_threads=race.threads,
        )

    state = race.time(path)
    last = slice(-len(wanted), None)
    return {"coef": state.betas.toarray()[last], "intercept": np.asarray(state.intercepts)[last]}


def lasso_quality(race: Race, result: Arrays) -> list[Metric]:
    """The objective P = ‖r‖²/2n + α‖w‖₁, and the worst duality gap over P at w = 0.

    The dual point θ is the centred residual, shrunk until ‖Xᵀθ‖∞ ≤ nα; its value is
    D = (θᵀy − ‖θ‖²/2) / n.
    """
    x, y, alpha = race["x"], race["y"], alphas(race)
    n = len(y)
    w = result["coef"].reshape(len(alpha), x.shape[1])
    r = y - w @ x.T - result["intercept"].reshape(len(alpha), 1)
    primal = (r**2).sum(axis=1) / (2 * n) + alpha * np.abs(w).sum(axis=1)
    theta = r - r.mean(axis=1, keepdims=True)
    theta /= np.maximum(np.abs(theta @ x).max(axis=1) / (n * alpha), 1)[:, None]
    dual = (theta @ y - (theta**2).sum(axis=1) / 2) / n
    gap = float((primal - dual).max() / (y.var() / 2))
    return [
        Metric("objective", float(primal.mean()), ".8g"),
        Metric("gap", gap, ".1e", limit=race.settings["gap"]),
        Metric("non-zeros", float(np.count_nonzero(w[-1])), ".0f"),
    ]


def logistic_sklearn(race: Race, solver: str) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    return fitted(race, LogisticRegression(**race.settings, solver=solver))


def logistic_onedal(race: Race) -> Arrays:
    from sklearnex.linear_model import LogisticRegression

    return fitted(race, LogisticRegression(**race.settings, max_iter=10_000, n_jobs=race.threads))


def logistic_quality(race: Race, result: Arrays) -> list[Metric]:
    """Mean log loss + ‖W‖² / 2Cn."""
    x, y = race["x"], race["y"]
    w = result["coef"].reshape(-1, x.shape[1])
    scores = x @ w.T + result["intercept"].reshape(len(w))
    if len(w) == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    loss = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    objective = loss.mean() + (w**2).sum() / (2 * race.settings["C"] * len(y))
    return [minimised("objective", objective, 1e-3)]


WIDE = {"x": Input("wide_X"), "y": Input("wide_y")}

ROWS = [
    Row(
        name="ols",
        work="tall, least squares",
        inputs={"x": Input("tall_X"), "y": Input("tall_y")},
        settings={},
        peers={"onedal": ols_onedal, "sklearn": ols_sklearn},
        fastest="onedal",
        target=(2, 1.5),
        quality=squares_quality,
    ),
    Row(
        name="ridge",
        work="fashion f64, α = 1",
        inputs={"x": Input("fashion_X64"), "y": Input("fashion_y64")},
        settings={"alpha": 1.0},
        peers={"sklearn": ridge_sklearn, "onedal": ridge_onedal},
        fastest="sklearn",
        target=(2, 1.5),
        quality=squares_quality,
    ),
    Row(
        name="lasso",
        work="wide, αmax/20, relative gap 1e-6",
        inputs=WIDE,
        settings={"gap": 1e-6},
        derive=lambda race: {"alpha": alpha_max(race) / 20},
        peers={"adelie": lasso_adelie, "skglm": lasso_skglm, "sklearn": lasso_sklearn},
        fastest="adelie",
        target=(2, 1.5),
        quality=lasso_quality,
        quick_divisor=4,
    ),
    Row(
        name="lasso-path",
        work="wide, 100 values from αmax to αmax/100, relative gap 1e-6",
        inputs=WIDE,
        settings={"gap": 1e-6},
        derive=lambda race: {"alphas": (alpha_max(race) * np.geomspace(1, 0.01, 100)).tolist()},
        peers={"adelie": lasso_adelie, "skglm": lasso_skglm, "sklearn": path_sklearn},
        fastest="adelie",
        target=2,
        quality=lasso_quality,
        quick_divisor=4,
    ),
    Row(
        name="logistic",
        work="tall, C = 1",
        inputs={"x": Input("tall_X"), "y": Input("tall_yc")},
        settings={"C": 1.0},
        peers={
            "sklearn": partial(logistic_sklearn, solver="newton-cholesky"),
            "onedal": logistic_onedal,
        },
        fastest="sklearn",
        target=3,
        quality=logistic_quality,
    ),
    Row(
        name="multinomial",
        work="fashion f64, first 10,000 rows, C = 1",
        inputs={"x": Input("fashion_X64", stop=10_000), "y": Input("fashion_y", stop=10_000)},
        settings={"C": 1.0},
        peers={"sklearn": partial(logistic_sklearn, solver="newton-cg"), "onedal": logistic_onedal},
        fastest="sklearn",
        target=2,
        quality=logistic_quality,
    ),
]
