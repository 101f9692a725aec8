"""Text columns and single rows, through the Python package.

Results: `ranks`, each cell's place among its column's sorted texts; or `prediction`, for each row.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.make_data import MIXED_CATEGORIES
from race.quality import Metric
from race.row import Arrays, Input, Row, held_out
from race.rows import boosting

# More would make the dense one-hot table, and not the encoding, the work.
MOST_LEVELS = 10
FRAME_COLUMNS, FRAME_CATEGORIES = 500, 10


def ranks(race: Race) -> np.ndarray:
    return race["x"][:, MIXED_CATEGORIES][:, :5].astype(np.int64) % MOST_LEVELS


def encode(module: str, name: str, race: Race) -> Arrays:
    import pandas as pd

    encoder = getattr(importlib.import_module(module), name)(**race.settings)
    texts = np.array([f"kind_{rank}" for rank in range(MOST_LEVELS)], dtype=object)
    frame = pd.DataFrame(texts[ranks(race)]).add_prefix("x")
    encoded = race.time(lambda: encoder.fit_transform(frame))
    if name == "OrdinalEncoder":
        return {"ranks": encoded}
    ends = np.cumsum([len(levels) for levels in encoder.categories_])
    return {"ranks": np.stack([b.argmax(axis=1) for b in np.hsplit(encoded, ends[:-1])], axis=1)}


def wrong_cells(race: Race, result: Arrays) -> list[Metric]:
    return [Metric("wrong cells", float((result["ranks"] != ranks(race)).sum()), ".0f", limit=0)]


def predict_frame_rows(make: Callable[[Race], Any], race: Race) -> Arrays:
    import pandas as pd

    frame = pd.DataFrame(race["x"][:, :FRAME_COLUMNS]).add_prefix("x")
    for name in frame.columns[:FRAME_CATEGORIES]:
        frame[name] = pd.qcut(frame[name], 4, labels=["low", "fair", "good", "high"])
        frame[name] = frame[name].cat.as_unordered()
    model = make(race).fit(frame, race["y"])
    rows = [frame.iloc[[row]] for row in range(len(race["xt"]))]
    return {"prediction": np.concatenate(race.time(lambda: [model.predict(row) for row in rows]))}


def regressor_tuidao(race: Race) -> Any:
    from tuidao import BoostingRegressor

    return BoostingRegressor(**race.settings, n_jobs=race.threads)


def regressor_lightgbm(race: Race) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(**race.settings, min_child_samples=1, n_jobs=race.threads, verbose=-1)


def training_error(race: Race, result: Arrays) -> list[Metric]:
    errors = result["prediction"] - race["y"][: len(race["xt"])]
    return [Metric("training RMSE", float(np.sqrt(np.mean(errors**2))))]


def tuidao_predictor(race: Race) -> boosting.Predictor:
    from tuidao import BoostingClassifier

    model = BoostingClassifier(**race.settings, n_jobs=race.threads).fit(race["x"], race["y"])
    return model.predict_proba


def predict_array_rows(race: Race) -> Arrays:
    return {"proba": boosting.predict_singly(tuidao_predictor, race)["proba"][:, 1]}


def encoder_row(name: str, encoder: str, settings: dict[str, Any]) -> Row:
    return Row(
        name=name,
        work=f"100,000 × 5 text cells of a pandas frame, through {encoder}.fit_transform",
        inputs={"x": Input("mixed_X", stop=100_000)},
        settings=settings,
        peers={"sklearn": partial(encode, "sklearn.preprocessing", encoder)},
        fastest="sklearn",
        target=2,
        quality=wrong_cells,
        through_python=partial(encode, "tuidao", encoder),
    )


ROWS = [
    encoder_row("one-hot", "OneHotEncoder", {"sparse_output": False}),
    encoder_row("ordinal", "OrdinalEncoder", {}),
    Row(
        name="frame-row",
        work="100 trees on a pandas frame of 500 columns, ten of them categorical, one row a call",
        inputs={"x": Input("wide_X"), "y": Input("wide_y"), "xt": Input("wide_X", stop=200)},
        settings={"n_estimators": 100, "max_depth": 5, "learning_rate": 0.1},
        peers={"lightgbm": partial(predict_frame_rows, regressor_lightgbm)},
        fastest="lightgbm",
        target=(2, 1.5),
        quality=training_error,
        through_python=partial(predict_frame_rows, regressor_tuidao),
        per_row_of="xt",
    ),
    Row(
        name="numpy-row",
        work="as boosting-row, with tuidao called from Python too",
        inputs={
            **held_out("flights"),
            "xt": Input("flights_Xt", stop=5_000),
            "yt": Input("flights_yt", stop=5_000),
        },
        settings=boosting.SETTINGS,
        peers={"xgboost": partial(boosting.predict_singly, boosting.xgboost_predictor)},
        fastest="xgboost",
        target=10,
        quality=boosting.quality,
        through_python=predict_array_rows,
        per_row_of="xt",
    ),
]
