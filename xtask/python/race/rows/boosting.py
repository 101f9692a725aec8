"""Gradient-boosted trees. The settings carry XGBoost's names.

Result, for each held-out row of `xt`: `proba`, the probability of class 1 or of every class; or for
a regression, `prediction`.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, classification, minimised
from race.row import Arrays, Input, Row, held_out

Predictor = Callable[[np.ndarray], np.ndarray]


def task(race: Race, names: tuple[str, str, str]) -> dict[str, Any]:
    """The objective, from a library's names for regression, two classes and more."""
    if race["y"].dtype.kind == "f":
        return {"objective": names[0]}
    classes = int(race["y"].max()) + 1
    return (
        {"objective": names[1]} if classes == 2 else {"objective": names[2], "num_class": classes}
    )


def held_out_result(race: Race, predict: Predictor) -> Arrays:
    return {"prediction" if race["y"].dtype.kind == "f" else "proba": predict(race["xt"])}


def train_xgboost(race: Race) -> Any:
    import xgboost

    objective = task(race, ("reg:squarederror", "binary:logistic", "multi:softprob"))
    params = {**race.settings, **objective, "nthread": race.threads}
    rounds = params.pop("n_estimators")
    data = xgboost.QuantileDMatrix(
        race["x"], race["y"], max_bin=params["max_bin"], nthread=race.threads
    )
    return xgboost.train(params, data, rounds)


def fit_xgboost(race: Race) -> Arrays:
    import xgboost  # noqa: F401 (loaded before the clock starts)

    return held_out_result(race, race.time(lambda: train_xgboost(race)).inplace_predict)


def fit_lightgbm(race: Race) -> Arrays:
    import lightgbm

    params = {
        **race.settings,
        **task(race, ("regression", "binary", "multiclass")),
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
    return held_out_result(race, lambda rows: np.asarray(model.predict(rows)))


def xgboost_predictor(race: Race) -> Predictor:
    return train_xgboost(race).inplace_predict


def onedal_predictor(race: Race) -> Predictor:
    """oneDAL serves the model that XGBoost trained."""
    import daal4py

    daal4py.daalinit(race.threads)
    model = daal4py.mb.convert_model(train_xgboost(race))
    return model.predict_proba


def tl2cgen_predictor(race: Race, threads: int | None = None) -> Predictor:
    """TL2cgen serves the model that XGBoost trained, as C code that gcc builds."""
    import tl2cgen
    import treelite

    model = treelite.frontend.from_xgboost(train_xgboost(race))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = Path(folder, "model.so")
        params = {"parallel_comp": 8, "quantize": 1}
        tl2cgen.export_lib(model, "gcc", library, params, options=["-march=native"])
        predictor = tl2cgen.Predictor(library, nthread=threads or race.threads)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows)).ravel()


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


def error(race: Race, result: Arrays) -> list[Metric]:
    rmse = np.sqrt(np.mean((result["prediction"] - race["yt"]) ** 2, dtype=np.float64))
    return [minimised("RMSE", rmse, max(0.01, 2.5 / np.sqrt(len(race["yt"]))))]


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
        target=(3, 2),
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
        target=(3, 2),
        quality=quality,
    ),
    Row(
        name="boosting-multiclass",
        work="fashion, first 20,000 rows, 10 classes, 10 rounds, depth 6, η = 0.3, 256 bins",
        inputs=held_out("fashion", 20_000),
        settings={**SETTINGS, "n_estimators": 10, "learning_rate": 0.3},
        peers={"lightgbm": fit_lightgbm, "xgboost": fit_xgboost},
        fastest="lightgbm",
        target=(2.5, 2),
        quality=quality,
    ),
    Row(
        name="boosting-deep",
        work="flights, minutes of delay, 200 rounds, depth 10, η = 0.1, 256 bins",
        inputs=held_out("flights", target="yreg"),
        settings={**SETTINGS, "max_depth": 10},
        peers={"xgboost": fit_xgboost, "lightgbm": fit_lightgbm},
        fastest="lightgbm",
        target=(2.5, 2),
        quality=error,
    ),
    Row(
        name="boosting-predict",
        work="the flights model, probabilities of the held-out rows",
        inputs=held_out("flights"),
        settings=SETTINGS,
        peers={
            "onedal": partial(predict_batch, onedal_predictor),
            "tl2cgen": partial(predict_batch, tl2cgen_predictor),
            "xgboost": partial(predict_batch, xgboost_predictor),
        },
        fastest="onedal",
        target=(2, 1.5),
        quality=quality,
        needs={"onedal": "xgboost", "tl2cgen": "xgboost"},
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
            # On one thread, its loop in C calls the compiled function for a row at a time.
            "tl2cgen": partial(predict_batch, partial(tl2cgen_predictor, threads=1)),
            "onedal": partial(predict_singly, onedal_predictor),
            "xgboost": partial(predict_singly, xgboost_predictor),
        },
        fastest="tl2cgen",
        target=(2, 1.5),
        quality=quality,
        needs={"onedal": "xgboost", "tl2cgen": "xgboost"},
        per_row_of="xt",
    ),
]
