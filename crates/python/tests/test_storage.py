"""Models go from Python to Rust and back with the same bits."""

import datetime
import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tuidao
from conftest import outputs
from numpy.testing import assert_allclose, assert_array_equal

CRATES = Path(__file__).parents[2]


def test_saving_and_pickling_keep_the_model(case, tmp_path):
    estimator, frame, y = case
    estimator.fit(frame, y).save(tmp_path / "model")
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(estimator))):
        assert_array_equal(outputs(copy, frame), outputs(estimator, frame))
        assert list(copy.feature_names_in_) == list(frame.columns)
        assert list(getattr(copy, "classes_", [])) == list(getattr(estimator, "classes_", []))


@pytest.fixture(scope="session")
def serve():
    """The program of the Rust example `serve`."""
    build = ["cargo", "build", "--example", "serve", "--message-format", "json"]
    lines = subprocess.check_output(build, cwd=CRATES.parent, text=True).splitlines()
    return [path for line in lines if (path := json.loads(line).get("executable"))][-1]


def test_rust_predicts_the_same_bits(case, serve, tmp_path):
    estimator, frame, y = case
    estimator.fit(frame, y).save(tmp_path / "model")
    rows = "\n".join(" ".join(map(repr, row)) for row in frame.to_numpy().tolist())
    printed = subprocess.check_output([serve, tmp_path / "model"], input=rows, text=True)
    found = np.array([json.loads(line) for line in printed.splitlines()])
    assert_array_equal(found, outputs(estimator, frame).reshape(found.shape))


@pytest.mark.parametrize(
    "path", sorted(CRATES.glob("*/tests/stored/*.tuidao")), ids=lambda p: p.stem
)
def test_what_rust_saved_predicts_the_same(path):
    rows, expected = json.loads(path.with_suffix(".json").read_text())
    if path.name.startswith("levels."):
        # Rust's rows hold the codes of the levels, and Python takes the levels themselves.
        rows = [[f"level {a:.0f}", f"level {b:.0f}", number] for a, b, number in rows]
    # The files were written on some processor, whose vector sums may round otherwise.
    assert_allclose(outputs(tuidao.load(path), rows).ravel(), expected, 1e-13, 1e-13)


def test_bad_files_are_errors(tmp_path):
    path = tmp_path / "model"
    with pytest.raises(FileNotFoundError, match="model"):
        tuidao.load(path)
    tuidao.Ridge().fit([[0], [1]], [0, 1]).save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        tuidao.load(path)


def test_labels_that_a_file_cannot_hold_are_not_saved_as_others(tmp_path):
    days = [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]
    model = tuidao.LogisticRegression().fit([[0], [1]], days)
    with pytest.raises(ValueError, match="pickle"):
        model.save(tmp_path / "model")
    assert list(pickle.loads(pickle.dumps(model)).predict([[0], [1]])) == days


@pytest.mark.parametrize(
    "name", ["DecisionTreeRegressor", "RandomForestRegressor", "BoostingRegressor"]
)
@pytest.mark.parametrize(
    "levels", [[3, 1, 2], ["None", "b", "a"], [0.5, -1.0, 2.0], pd.interval_range(0, 3)], ids=str
)
def test_a_file_keeps_what_category_codes_stand_for(name, levels, tmp_path):
    codes = np.arange(120) % 4 - 1
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, levels)})
    getattr(tuidao, name)(random_state=0).fit(frame, codes).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    reordered = frame.assign(kind=frame["kind"].cat.reorder_categories(levels[::-1]))
    for rows in (frame, reordered, frame.astype(object)):
        assert_allclose(loaded.predict(rows), codes, atol=1e-3)
