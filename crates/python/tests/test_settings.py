"""An estimator's parameters are Rust's settings, and a model file keeps them."""

import ast
import dataclasses
import gzip
import inspect
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tuidao
from conftest import ALL_ESTIMATORS, outputs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from tuidao import _parameters, _tuidao

CRATES = Path(__file__).parents[2]

# Values that are not the defaults. Each estimator takes those that it has.
CHANGED = {
    "alpha": 0.02,
    "C": 0.3,
    "class_weight": {"setosa": 2.0},
    "colsample_bynode": 0.7,
    "copy_X": False,
    "eps": 0.4,
    "feature_range": (-1, 3),
    "fit_intercept": False,
    "learning_rate": 0.05,
    "max_depth": 3,
    "max_features": 0.7,
    "min_frequency": None,
    "min_samples_leaf": 0.05,
    "n_components": 0.95,
    "n_jobs": 1,
    "random_state": 5,
    "standardize": True,
    "strategy": "median",
    "with_mean": False,
}


def changeable(estimator):
    """Its parameters, but for those that logistic regression refuses beside the others."""
    names = estimator.get_params().keys()
    return names - {"alpha", "learning_rate"} if "C" in names else names


@pytest.mark.parametrize("cls", ALL_ESTIMATORS, ids=lambda cls: cls.__name__)
def test_python_and_rust_list_the_same_settings(cls):
    in_rust = dict(_tuidao.default_settings())[cls.__name__]
    assert set(in_rust) == {*_parameters.setting_names(cls), *cls._rust_only}


def test_a_loaded_estimator_has_its_class_and_parameters(case, tmp_path):
    estimator, frame, y = case
    names = changeable(estimator)
    estimator.set_params(**{name: value for name, value in CHANGED.items() if name in names})
    estimator.fit(frame, y).save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert type(loaded) is type(estimator)
    np.testing.assert_equal(loaded.get_params(), estimator.get_params())
    assert_array_equal(outputs(clone(loaded).fit(frame, y), frame), outputs(estimator, frame))


def test_the_settings_alone_give_the_same_model_again(case):
    """So a file from Rust does, and one whose seed was drawn."""
    estimator, frame, y = case
    names = changeable(estimator)
    changed = CHANGED | {"random_state": None}
    estimator.set_params(**{name: value for name, value in changed.items() if name in names})
    loaded = tuidao._load.estimator_for(estimator.fit(frame, y)._model)
    assert_array_equal(outputs(clone(loaded).fit(frame, y), frame), outputs(estimator, frame))


def test_a_file_has_the_parameters_of_the_fit_and_not_later_ones(tmp_path):
    model = tuidao.Ridge(alpha=100).fit([[0], [1]], [0, 1]).set_params(alpha=1, n_jobs=1)
    model.save(tmp_path / "model")
    assert tuidao.load(tmp_path / "model").get_params() == tuidao.Ridge(alpha=100).get_params()


@pytest.mark.parametrize(("name", "value"), [("with_mean", "no"), ("with_std", object())])
def test_a_value_of_the_wrong_type_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} cannot be"):
        tuidao.StandardScaler(**{name: value}).fit([[0], [1]])


def test_a_parameter_that_rust_lacks_is_not_ignored():
    @dataclasses.dataclass(repr=False, eq=False, kw_only=True)
    class Robust(tuidao.StandardScaler):
        with_median: bool = True

    with pytest.raises(ValueError, match="with_median cannot be.*Unknown field"):
        Robust().fit([[0], [1]])


def test_a_model_of_format_1_is_not_fitted_again_on_guesses(tmp_path):
    old = tuidao.load(CRATES / "linear-models/tests/stored/lasso.v1.tuidao")
    old.save(tmp_path / "model")
    for estimator in (old, clone(old), tuidao.load(tmp_path / "model")):
        assert "unknown settings" in repr(estimator)
        with pytest.raises(ValueError, match="without settings"):
            estimator.fit(np.eye(4), np.arange(4))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("version", [1])
def test_the_pickles_of_earlier_releases_open_whole(version):
    path = Path(__file__).parent / f"stored/estimators.v{version}.pickle.gz"
    records = pickle.loads(gzip.decompress(path.read_bytes()))
    assert len(records) == 26
    for name, record in records.items():
        estimator, frame = pickle.loads(record["pickle"]), pd.DataFrame(record["columns"])
        frame = frame.astype({"c": "category"} if None in record["columns"]["c"] else {})
        for method, expected in record["outputs"].items():
            found = getattr(estimator, method)(frame)
            if found.dtype.kind == "f":
                assert_allclose(found, expected, 1e-12, 1e-12, err_msg=name)
            else:
                assert found.tolist() == expected, name
        for attribute in dir(estimator):
            if attribute.endswith("_") and not attribute.startswith("_"):
                hasattr(estimator, attribute)  # Only an AttributeError may say that it is absent.
        refitted = clone(estimator).fit(frame, record["y"])
        assert outputs(refitted, frame).shape == outputs(estimator, frame).shape


@pytest.mark.parametrize(
    ("estimator", "name"), [(tuidao.PCA(), "components_"), (tuidao.StandardScaler(), "mean_")]
)
def test_changing_what_predictions_rest_on_is_refused(estimator, name):
    for fitted in (estimator.fit(np.eye(3)), pickle.loads(pickle.dumps(estimator))):
        with pytest.raises(AttributeError, match=name):
            setattr(fitted, name, 0 * getattr(fitted, name))
        with pytest.raises(ValueError, match="read-only"):
            getattr(fitted, name)[:] = 0


def test_the_stub_declares_all_that_the_native_module_has():
    stub = ast.parse(Path(tuidao.__file__).with_name("_tuidao.pyi").read_text())

    def check(owner, body):
        declared = {node.name: node for node in body if hasattr(node, "name")}
        public = {name for name in vars(owner) if not name.startswith("_")}
        assert {name for name in declared if not name.startswith("_")} == public
        for name in public:
            node, native = declared[name], getattr(owner, name)
            if isinstance(node, ast.ClassDef):
                check(native, node.body)
            elif callable(native):
                assert [a.arg for a in node.args.args] == list(inspect.signature(native).parameters)

    check(_tuidao, stub.body)


def test_a_pickle_of_format_1_without_categories_takes_dates():
    path = Path(__file__).parent / "stored/estimators.v1.pickle.gz"
    record = pickle.loads(gzip.decompress(path.read_bytes()))["Ridge"]
    ridge, frame = pickle.loads(record["pickle"]), pd.DataFrame(record["columns"]).round()
    dates = frame.assign(c=pd.to_datetime(frame.c, unit="s"))
    assert_allclose(ridge.predict(dates), ridge.predict(frame))
