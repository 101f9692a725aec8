"""Imported models, against the answers of the releases that wrote them."""

import json
import pickle
from pathlib import Path
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import tuidao
import tuidao.dask
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

FOLDER = Path(__file__).parents[2] / "boosting/tests/reference/releases"
ANSWERS = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))
XGBOOST, LIGHTGBM = "xgboost-3.5.0-frame.ubj", "lightgbm-4.7.0-frame.txt"
ORDERED = "lightgbm-4.7.0-ordered.txt"

pytestmark = pytest.mark.filterwarnings("error", "ignore:X does not have valid feature names")


def codes(name: str) -> Any:
    return np.array(ANSWERS[name]["x"], dtype=float)


def training_frame(name: str) -> Any:
    frame = pd.DataFrame(codes(name), columns=ANSWERS[name]["names"])
    for column, levels in ANSWERS[name]["levels"].items():
        levels = [np.inf if level == "inf" else level for level in levels]
        frame[column] = pd.Categorical.from_codes(frame[column].astype(int), levels)
    return frame


def plain(frame: Any) -> Any:
    return pd.DataFrame({column: frame[column].tolist() for column in frame})


def assert_predicts(model: Any, rows: Any, name: str) -> None:
    assert_allclose(model.predict(rows), ANSWERS[name]["outputs"], 1e-6, 1e-6)


@pytest.mark.parametrize("name", ANSWERS)
def test_an_array_of_codes_gives_the_librarys_answers(name: str) -> None:
    model, known = tuidao.import_model(FOLDER / name), ANSWERS[name]
    assert_allclose(model.predict(codes(name), output_margin=True), known["raw"], 1e-6, 1e-6)
    if "labels" in known:
        assert_array_equal(model.predict(codes(name)), known["labels"])
    elif not is_classifier(model):
        assert_predicts(model, codes(name), name)


@pytest.mark.parametrize("name", [XGBOOST, LIGHTGBM, "lightgbm-2.3.1-frame.txt"])
def test_a_model_takes_its_training_frame_in_any_form(name: str, tmp_path: Path) -> None:
    model, frame = tuidao.import_model(FOLDER / name), training_frame(name)
    model.save(tmp_path / "model")
    values = plain(frame)
    recoded = values.astype(dict.fromkeys(ANSWERS[name]["levels"], "category"))
    forms = [frame, recoded, values, pl.DataFrame(values.to_dict("list")), frame.to_numpy()]
    for copy in (model, tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        for rows in forms:
            assert_predicts(copy, rows, name)
    assert_allclose(model.shap_values(frame).sum(axis=1), ANSWERS[name]["raw"], 1e-5)


@pytest.mark.parametrize("name", [XGBOOST, LIGHTGBM])
def test_an_unseen_category_is_missing(name: str) -> None:
    model, rows = tuidao.import_model(FOLDER / name), codes(name)
    rows[:, 1:3] = np.nan
    unseen = plain(training_frame(name)).assign(city="Oslo", count=77)
    assert_array_equal(model.predict(unseen), model.predict(rows))


@pytest.mark.parametrize("name", [XGBOOST, LIGHTGBM])
def test_codes_and_values_are_not_mistaken_for_each_other(name: str) -> None:
    model, values, rows = (
        tuidao.import_model(FOLDER / name),
        plain(training_frame(name)),
        codes(name),
    )
    # Numbers cannot be the names of cities, so they are codes.
    assert_predicts(model, values.assign(city=rows[:, 1]), name)
    with pytest.raises(ValueError, match='must hold the values.*"count"'):
        model.predict(values.assign(count=rows[:, 2]))
    rows[:, 2] = values["count"]
    with pytest.raises(ValueError, match="has their values in column 2"):
        model.predict(rows)


@pytest.mark.parametrize("name", ["xgboost-2.1.4-frame.ubj", "xgboost-3.2.0-frame.ubj"])
def test_categories_that_a_file_lacks_are_not_guessed(name: str) -> None:
    with pytest.raises(ValueError, match='does not know the categories.*"city"'):
        tuidao.import_model(FOLDER / name).predict(training_frame(name))


def test_the_frame_settles_which_columns_lightgbms_categories_belong_to(tmp_path: Path) -> None:
    # The two lists of levels suit columns 1 and 2, but also columns 2 and 3.
    tuidao.import_model(FOLDER / ORDERED).save(tmp_path / "model")
    model, frame = tuidao.load(tmp_path / "model"), training_frame(ORDERED)
    assert_predicts(model, frame, ORDERED)
    with pytest.raises(ValueError, match="trained on 2 categorical columns"):
        model.predict(plain(frame))
    # Once column 3 cannot be codes, the file settles it.
    (tmp_path / "model.txt").write_text((FOLDER / ORDERED).read_text().replace("[0:1]", "[0:9]"))
    for rows in (plain(frame), frame.to_numpy()):
        assert_predicts(tuidao.import_model(tmp_path / "model.txt"), rows, ORDERED)


def test_other_names_are_refused_and_numbered_columns_are_not(tmp_path: Path) -> None:
    frame = training_frame(LIGHTGBM)
    with pytest.raises(ValueError, match="feature names"):
        tuidao.import_model(FOLDER / LIGHTGBM).predict(frame.rename(columns={"city": "town"}))
    text = (FOLDER / LIGHTGBM).read_text().replace("=a_number city count share", "=0 1 2 3")
    (tmp_path / "model.txt").write_text(text)
    model = tuidao.import_model(tmp_path / "model.txt")
    assert_predicts(model, frame.set_axis(range(4), axis=1), LIGHTGBM)


@pytest.mark.parametrize("name", [XGBOOST, LIGHTGBM, ORDERED])
def test_a_fit_continues_on_the_training_frame(name: str, tmp_path: Path) -> None:
    frame, y = training_frame(name), np.arange(12.0)
    model = tuidao.BoostingRegressor(n_estimators=30)
    model.fit(frame, y, xgb_model=FOLDER / name, eval_set=[(frame, y)]).save(tmp_path / "model")
    for copy in (model, tuidao.load(tmp_path / "model")):
        first = copy.predict(frame, iteration_range=(0, 2))
        assert_allclose(first, ANSWERS[name]["outputs"], 1e-6)
        assert copy.score(frame, y) > 0.99


@pytest.mark.filterwarnings("default")
def test_a_fit_on_dask_continues_on_the_frame_or_its_codes(client: Any) -> None:
    frame, y, start = training_frame(LIGHTGBM), np.arange(12.0), FOLDER / LIGHTGBM
    expected = tuidao.BoostingRegressor(n_estimators=2).fit(frame, y, xgb_model=start)
    for rows in (dd.from_pandas(frame, npartitions=2), da.from_array(codes(LIGHTGBM), (6, 4))):
        model = tuidao.dask.BoostingRegressor(n_estimators=2)
        model.fit(rows, y, xgb_model=start, eval_set=[(rows, y)])
        assert_allclose(model.predict(frame), expected.predict(frame), 1e-6)
        assert_allclose(model.predict(rows).compute(), expected.predict(frame), 1e-6)
