"""A decision tree and random forests, grown to full depth.

Result: `proba`, the class probabilities of the held-out rows `xt`, or `predicted` in regression.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from race.contender import Race
from race.quality import Metric, classification
from race.row import Arrays, Input, Row, held_out


def staged(race: Race, make: Callable[[], Any], timed: str) -> Arrays:
    """Fit and predict, with the stage named by `timed` on the clock."""
    x, y, xt = race["x"], race["y"], race["xt"]
    if timed == "fit":
        return {"proba": race.time(lambda: make().fit(x, y)).predict_proba(xt)}
    model = make().fit(x, y)
    return {"proba": race.time(lambda: model.predict_proba(xt))}


def tree_sklearn(race: Race) -> Arrays:
    from sklearn.tree import DecisionTreeClassifier

    return staged(race, lambda: DecisionTreeClassifier(random_state=0), "fit")


def forest_sklearn(race: Race, timed: str = "fit") -> Arrays:
    from sklearn.ensemble import RandomForestClassifier

    options = {**race.settings, "n_jobs": race.threads, "random_state": 0}
    return staged(race, lambda: RandomForestClassifier(**options), timed)


def forest_onedal(race: Race, timed: str = "fit") -> Arrays:
    from sklearnex.ensemble import RandomForestClassifier

    # oneDAL's forests take no NaN. Filling in the medians is not charged to it.
    medians = np.nanmedian(race["x"], axis=0)
    for x in (race["x"], race["xt"]):
        np.copyto(x, medians, where=np.isnan(x))
    options = {**race.settings, "n_jobs": race.threads, "random_state": 0}
    return staged(race, lambda: RandomForestClassifier(**options), timed)


def forest_ydf(race: Race) -> Arrays:
    import ydf

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=race.settings["n_estimators"],
        num_candidate_attributes=int(np.sqrt(race["x"].shape[1])),
        max_depth=-1,
        min_examples=1,
        compute_oob_performances=False,
        num_threads=race.threads,
    )
    model = race.time(lambda: learner.train({"x": race["x"], "y": race["y"]}))
    order = np.argsort([int(label) for label in model.label_classes()])
    return {"proba": model.predict({"x": race["xt"]})[:, order]}


def regress(race: Race, forest: Any) -> Arrays:
    x, y = race["x"], race["y"]
    options = {**race.settings, "n_jobs": race.threads, "random_state": 0}
    return {"predicted": race.time(lambda: forest(**options).fit(x, y)).predict(race["xt"])}


def regression_sklearn(race: Race) -> Arrays:
    from sklearn.ensemble import RandomForestRegressor

    return regress(race, RandomForestRegressor)


def regression_onedal(race: Race) -> Arrays:
    from sklearnex.ensemble import RandomForestRegressor

    return regress(race, RandomForestRegressor)


def regression_quality(race: Race, result: Arrays) -> list[Metric]:
    from sklearn.metrics import r2_score

    r2 = float(r2_score(race["yt"], result["predicted"]))
    return [Metric("R²", r2, higher_is_better=True, slack=1 / np.sqrt(len(race["yt"])))]


def quality(race: Race, result: Arrays) -> list[Metric]:
    # Forests differ by their random draws; this is about twice the sampling error of an accuracy.
    return classification(race["yt"], result["proba"], slack=1 / np.sqrt(len(race["yt"])))


FOREST = {"n_estimators": 100}

ROWS = [
    Row(
        name="tree",
        work="flights, full depth, exact splits",
        inputs=held_out("flights"),
        settings={},
        peers={"sklearn": tree_sklearn},
        fastest="sklearn",
        target=5,
        quality=quality,
    ),
    Row(
        name="forest",
        work="flights, 100 trees, √p features, full depth",
        inputs=held_out("flights"),
        settings=FOREST,
        peers={"onedal": forest_onedal, "sklearn": forest_sklearn},
        fastest="onedal",
        target=2,
        quality=quality,
    ),
    Row(
        name="forest-wide",
        work="fashion, first 20,000 rows, 100 trees, √p features, full depth",
        inputs=held_out("fashion", first=20_000),
        settings=FOREST,
        peers={"onedal": forest_onedal, "sklearn": forest_sklearn, "ydf": forest_ydf},
        fastest="onedal",
        target=2,
        quality=quality,
    ),
    Row(
        name="forest-regression",
        work="tall, first 50,000 rows, 100 trees, 16 of 50 continuous features, full depth",
        inputs={
            "x": Input("tall_X", stop=50_000),
            "y": Input("tall_y", stop=50_000),
            "xt": Input("tall_X", start=950_000),
            "yt": Input("tall_y", start=950_000),
        },
        settings={**FOREST, "max_features": 16},
        peers={"onedal": regression_onedal, "sklearn": regression_sklearn},
        fastest="onedal",
        target=(2, 1.5),
        quality=regression_quality,
    ),
    Row(
        name="forest-predict",
        work="the flights forest, probabilities of the held-out rows",
        inputs=held_out("flights"),
        settings=FOREST,
        peers={
            "onedal": partial(forest_onedal, timed="predict"),
            "sklearn": partial(forest_sklearn, timed="predict"),
        },
        fastest="onedal",
        target=(2.5, 2),
        quality=quality,
    ),
]
