"""Gradient-boosted trees. The settings carry XGBoost's names.

Result: `proba`, the probability of class 1 for each held-out row of `xt`.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, classification
from race.row import Arrays, Input, Row, held_out

Predictor = Callable[[np.ndarray], np.ndarray]


def train_xgboost(race: Race) -> Any:
    import xgboost

    params = {**race.settings, "objective": "binary:logistic", "nthread": race.threads}
    rounds = params.pop("n_estimators")
    data = xgboost.QuantileDMatrix(
        race["x"], race["y"], max_bin=params["max_bin"], nthread=race.threads
    )
    return xgboost.train(params, data, rounds)


def fit_xgboost(race: Race) -> Arrays:
    import xgboost  # noqa: F401 (loaded before the clock starts)

    return {"proba": race.time(lambda: train_xgboost(race)).inplace_predict(race["xt"])}


def fit_lightgbm(race: Race) -> Arrays:
    import lightgbm

    params = {
        **race.settings,
        "objective": "binary",
        # Lift the limits that XGBoost does not have, so that both grow the same kind of tree.
        "num_leaves": 2 ** race.settings["max_depth"],
        "min_data_in_leaf": 0,
        # LightGBM may add a bin for missing values, and 257 would not fit a byte.
        "max_bin": race.settings["max_bin"] - 1,
        "num_threads": race.threads,
        "verbose": -1,
    }
    rounds = params.pop("n_estimators")
    x, y = race["x"], race["y"]
    model = race.time(lambda: lightgbm.train(params, lightgbm.Dataset(x, y), rounds))
    return {"proba": np.asarray(model.predict(race["xt"]))}


def xgboost_predictor(race: Race) -> Predictor:
    return train_xgboost(race).inplace_predict


def onedal_predictor(race: Race) -> Predictor:
    """oneDAL serves the model that XGBoost trained."""
    import daal4py

    daal4py.daalinit(race.threads)
    model = daal4py.mb.convert_model(train_xgboost(race))
    return model.predict_proba


def predict_batch(make: Callable[[Race], Predictor], race: Race) -> Arrays:
    predict = make(race)
    return {"proba": race.time(lambda: predict(race["xt"]))}


def predict_singly(make: Callable[[Race], Predictor], race: Race) -> Arrays:
    predict, rows = make(race), list(race["xt"][:, None])
    return {"proba": np.concatenate(race.time(lambda: [predict(row) for row in rows]))}


def quality(race: Race, result: Arrays) -> list[Metric]:
    # 0.002 on the 65,000 held-out flights, and wider as fewer rows make the AUC noisier.
    slack = max(0.002, 0.5 / np.sqrt(len(race["yt"])))
    return classification(race["yt"], result["proba"], slack)


SETTINGS = {
    "n_estimators": 200,
    "max_depth": 6,
    "learning_rate": 0.1,
    "max_bin": 256,
    "reg_lambda": 1.0,
    "min_child_weight": 1.0,
}

ROWS = [
    Row(
        name="boosting",
        work="flights, 200 rounds, depth 6, η = 0.1, 256 bins",
        inputs=held_out("flights"),
        settings=SETTINGS,
        peers={"lightgbm": fit_lightgbm, "xgboost": fit_xgboost},
        fastest="lightgbm",
        target=2,
        quality=quality,
    ),
    Row(
        name="boosting-tall",
        work="tall, first 800,000 rows, 200 rounds, depth 6, η = 0.1, 256 bins",
        inputs={
            "x": Input("tall_X", stop=800_000),
            "y": Input("tall_yc", stop=800_000),
            "xt": Input("tall_X", start=800_000),
            "yt": Input("tall_yc", start=800_000),
        },
        settings=SETTINGS,
        peers={"xgboost": fit_xgboost, "lightgbm": fit_lightgbm},
        fastest="xgboost",
        target=2,
        quality=quality,
    ),
    Row(
        name="boosting-predict",
        work="the flights model, probabilities of the held-out rows",
        inputs=held_out("flights"),
        settings=SETTINGS,
        peers={
            "onedal": partial(predict_batch, onedal_predictor),
            "xgboost": partial(predict_batch, xgboost_predictor),
        },
        fastest="onedal",
        target=1.5,
        quality=quality,
        needs={"onedal": "xgboost"},
    ),
    Row(
        name="boosting-row",
        work="the flights model, one row a call, over 5,000 held-out rows",
        inputs={
            **held_out("flights"),
            "xt": Input("flights_Xt", stop=5_000),
            "yt": Input("flights_yt", stop=5_000),
        },
        settings=SETTINGS,
        peers={
            "onedal": partial(predict_singly, onedal_predictor),
            "xgboost": partial(predict_singly, xgboost_predictor),
        },
        fastest="onedal",
        target=4,
        quality=quality,
        needs={"onedal": "xgboost"},
        per_row_of="xt",
    ),
]
