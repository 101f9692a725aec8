"""Default boosting on real tables, through the Python package.

Results: for each table, the predictions or probabilities of its held-out quarter; and `costs`,
with a row for each table of the seconds to predict those and the bytes of the model's file.
The time is the geometric mean over the tables of one fit each.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from race.contender import Race, clocked
from race.public_tables import TABLES
from race.quality import Metric
from race.row import Arrays, Input, Row


class Contender(NamedTuple):
    fit: Callable[[Any, np.ndarray], Any]
    save: Callable[[str], None]
    model: Any


def split(race: Race, name: str) -> tuple[Any, np.ndarray, int]:
    """A table's features and targets, and the number of its first rows that are for training."""
    import pandas as pd

    frame = pd.DataFrame(race[name])
    y = frame.pop("target").to_numpy()
    if TABLES[name].task == "classes":
        y = np.unique(y, return_inverse=True)[1]
    return frame, y, len(y) * 3 // 4


def tuidao(race: Race, kind: str, frame: Any) -> Contender:
    import tuidao

    model = getattr(tuidao, f"Boosting{kind}")(n_jobs=race.threads)
    return Contender(model.fit, model.save, model)


def catboost(race: Race, kind: str, frame: Any) -> Contender:
    import catboost

    text = list(frame.select_dtypes(exclude="number"))
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = getattr(catboost, f"CatBoost{kind}")(thread_count=race.threads, **quiet)
    return Contender(partial(model.fit, cat_features=text), model.save_model, model)


def fit_all(make: Callable[[Race, str, Any], Contender], race: Race) -> Arrays:
    results, times, costs = {}, [], []
    for name, table in TABLES.items():
        frame, y, n = split(race, name)
        has_classes = table.task == "classes"
        fit, save, model = make(race, "Classifier" if has_classes else "Regressor", frame)
        times.append(clocked(partial(fit, frame[:n], y[:n]))[1])
        predict = partial(model.predict_proba if has_classes else model.predict, frame[n:])
        results[name] = predict()
        with tempfile.TemporaryDirectory() as folder:
            save(f"{folder}/model")
            costs.append([clocked(predict)[1], Path(folder, "model").stat().st_size])
        print(f"{name}: error {error(race, name, results[name]):.5g}, fit {times[-1]:.3f} s")
    race.seconds = [geometric_mean(times)]
    return results | {"costs": np.array(costs)}


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(values).mean()))


def error(race: Race, name: str, predicted: np.ndarray) -> float:
    """The held-out log loss or RMSE."""
    _, y, n = split(race, name)
    if TABLES[name].task == "classes":
        return float(-np.log(predicted[np.arange(len(predicted)), y[n:]].clip(1e-15)).mean())
    return float(np.sqrt(np.mean((predicted - y[n:]) ** 2)))


def quality(race: Race, result: Arrays) -> list[Metric]:
    mean_error = geometric_mean([error(race, name, result[name]) for name in TABLES])
    seconds, size = map(geometric_mean, result["costs"].T)
    return [
        Metric("error", mean_error, slack=0.0),
        Metric("ms to predict", 1e3 * seconds, ".2f"),
        Metric("kB a file", size / 1e3, ".0f"),
    ]


ROWS = [
    Row(
        name="boosting-default",
        work=f"default settings on {len(TABLES)} real tables, as geometric means",
        inputs={name: Input(f"{table.data_set}_{name}") for name, table in TABLES.items()},
        settings={},
        peers={"catboost": partial(fit_all, catboost)},
        fastest="catboost",
        target=8,
        quality=quality,
        through_python=partial(fit_all, tuidao),
        quick_divisor=4,
    )
]
