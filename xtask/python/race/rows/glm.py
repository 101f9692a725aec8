"""Generalised linear models, through the Python package.

Results: `coef`, with one for each level of a category, and `intercept`.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, minimised
from race.row import Arrays, Input, Row
from race.rows.sparse import estimator

ALPHA, L1_RATIO, POWER = 1e-4, 0.5, 1.5
GLUM = "glum.GeneralizedLinearRegressor"


def fitted(model: Any) -> Arrays:
    return {"coef": np.ravel(model.coef_), "intercept": np.ravel(model.intercept_)}


def poisson(race: Race, path: str, **settings: Any) -> Arrays:
    x, y, make = race["x"], race["y"], estimator(race, path, alpha=ALPHA, **settings)
    return fitted(race.time(lambda: make().fit(x, y)))


def poisson_quality(race: Race, result: Arrays) -> list[Metric]:
    from sklearn.metrics import mean_poisson_deviance

    w = result["coef"]
    deviance = mean_poisson_deviance(race["y"], np.exp(race["x"] @ w + result["intercept"]))
    return [minimised("objective", deviance / 2 + ALPHA * (w @ w) / 2, 1e-6)]


def tweedie(race: Race, path: str, **settings: Any) -> Arrays:
    import pandas as pd

    frame = pd.DataFrame({f"c{j}": pd.Categorical(c) for j, c in enumerate(race["x"].T)})
    y, offset = race["y"], np.log(race["exposure"])
    make = estimator(race, path, alpha=ALPHA, l1_ratio=L1_RATIO, **settings)
    return fitted(race.time(lambda: make().fit(frame, y, offset=offset)))


def tweedie_quality(race: Race, result: Arrays) -> list[Metric]:
    from sklearn.metrics import mean_tweedie_deviance

    w, score, first = result["coef"], np.log(race["exposure"]) + result["intercept"], 0
    for column in race["x"].T:
        levels, codes = np.unique(column, return_inverse=True)
        score, first = score + w[first + codes], first + len(levels)
    penalty = L1_RATIO * np.abs(w).sum() + (1 - L1_RATIO) * (w @ w) / 2
    deviance = mean_tweedie_deviance(race["y"], np.exp(score), power=POWER)
    return [minimised("objective", deviance / 2 + ALPHA * penalty, 1e-6)]


ROWS = [
    Row(
        name="poisson",
        work="400,000 × 41, α = 1e-4",
        inputs={"x": Input("counts_X"), "y": Input("counts_y")},
        settings={},
        peers={
            "glum": partial(poisson, path=GLUM, family="poisson"),
            "sklearn": partial(
                poisson, path="sklearn.linear_model.PoissonRegressor", solver="newton-cholesky"
            ),
        },
        through_python=partial(poisson, path="tuidao.PoissonRegressor"),
        fastest="glum",
        target=3,
        quality=poisson_quality,
    ),
    Row(
        name="tweedie-categories",
        work="500,000 policies, 12 categories of 5 to 500 levels, exposure, elastic net",
        inputs={name: Input(f"policies_{name}") for name in ("x", "y", "exposure")},
        settings={},
        peers={"glum": partial(tweedie, path=GLUM, family=f"tweedie({POWER})")},
        through_python=partial(tweedie, path="tuidao.TweedieRegressor", power=POWER),
        fastest="glum",
        target=2,
        quality=tweedie_quality,
    ),
]
