"""Boosting's own parameters and methods, against the answers that the Rust tests also use."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tuidao
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from tuidao import BoostingClassifier, BoostingRegressor

FOLDER = Path(__file__).parents[2] / "boosting/tests/reference"
PEER = json.loads((FOLDER / "values.json").read_text())
DATA = {name: np.array(values, dtype=float) for name, values in PEER["data"].items()}
X, Y, WEIGHTS = DATA["x"], DATA["value"], DATA["weights"]
NAMES = np.array(["high", "low", "middle"])[DATA["class"].astype(int)]


@pytest.mark.parametrize(
    ("name", "target", "settings"),
    [
        ("regression", "value", {"max_depth": None, "learning_rate": None}),
        ("poisson", "count", {"objective": "count:poisson", "eval_metric": "poisson-nloglik"}),
        (
            "penalised",
            "value",
            {"reg_alpha": 0.7, "reg_lambda": 5, "gamma": 0.4, "min_child_weight": 6},
        ),
        ("capped", "value", {"max_delta_step": 0.5, "base_score": 2}),
        ("leaf_wise", "value", {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}),
        ("monotone", "value", {"monotone_constraints": "(1, 0, -1, 0)"}),
        ("monotone", "value", {"monotone_constraints": {"c": -1, "a": 1}}),
        ("categories", "value", {"max_depth": 3, "feature_types": list("qqqc")}),
    ],
)
def test_predictions_and_history_are_xgboosts(name: str, target: str, settings: dict) -> None:
    frame, y = pd.DataFrame(X, columns=list("abcd")), DATA[target]
    model = BoostingRegressor(n_estimators=20, **settings)
    model.fit(frame, y, WEIGHTS, eval_set=[(frame, y)], sample_weight_eval_set=[WEIGHTS])
    assert_allclose(model.predict(frame), PEER[name]["predictions"], 1e-5, 1e-5)
    for metric, values in PEER[name]["history"].items():
        assert_allclose(model.evals_result()["validation_0"][metric], values, 1e-5)
    if name == "penalised":
        counts, gains = np.array(PEER[name]["importances"][:2])
        assert_array_equal(model.importances("weight"), counts)
        assert_allclose(model.feature_importances_, gains / gains.sum(), 1e-5)


@pytest.mark.parametrize("name", [name for name in PEER if "." in name])
def test_imported_models_predict_as_their_libraries_do(name: str) -> None:
    model, rows = tuidao.import_model(FOLDER / name), np.array(PEER[name]["x"], dtype=float)
    expected = np.array(PEER[name]["predictions"])
    found = getattr(model, "predict_proba", model.predict)(rows)
    assert_allclose(found if found.ndim == expected.ndim else found[:, 1], expected, 1e-6, 1e-6)


def test_what_cannot_be_imported_is_named() -> None:
    with pytest.raises(ValueError, match="gblinear"):
        tuidao.import_model(FOLDER / "refused-linear.json")


def test_the_best_round_survives_saving(tmp_path: Path) -> None:
    model = BoostingClassifier(early_stopping_rounds=3, eval_metric=["merror", "mlogloss"])
    model.fit(X[:300], NAMES[:300], eval_set=[(X[300:], NAMES[300:])]).save(tmp_path / "model")
    losses = model.evals_result()["validation_0"]["mlogloss"]
    best = int(np.argmin(losses))
    for copy in (tuidao.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.best_iteration, copy.best_score, copy.n_rounds_) == (
            best,
            min(losses),
            best + 4,
        )
        assert_array_equal(
            copy.predict_proba(X), model.predict_proba(X, iteration_range=(0, best + 1))
        )
    assert_array_equal(model.predict_proba(X, iteration_range=(0, 0)), model.predict_proba(X))
    everything = model.predict_proba(X, iteration_range=(0, best + 4))
    assert (everything != model.predict_proba(X)).any()
    # As in XGBoost, a continued fit adds to every round.
    longer = BoostingClassifier(n_estimators=1).fit(X, NAMES, xgb_model=model)
    assert_array_equal(longer.predict_proba(X, iteration_range=(0, best + 4)), everything)
    assert not hasattr(model.set_params(early_stopping_rounds=None).fit(X, NAMES), "best_iteration")


def test_a_fit_goes_on_with_the_same_categories_and_classes() -> None:
    frame = pd.DataFrame({"a": X[:, 0], "kind": pd.Categorical(X[:, 3])})
    model = BoostingClassifier(n_estimators=3).fit(frame, NAMES)
    first, some = model.predict_proba(frame), (NAMES != "high") & (X[:, 3] != 0)
    model.fit(frame[some], NAMES[some], xgb_model=model)
    assert (model.n_rounds_, list(model.classes_)) == (6, ["high", "low", "middle"])
    assert_array_equal(model.predict_proba(frame, iteration_range=(0, 3)), first)
    assert model.predict_proba(frame)[:, 0].mean() < first[:, 0].mean()
    more = BoostingRegressor(n_estimators=2).fit(X, Y, xgb_model=FOLDER / "lightgbm-zeros.txt")
    assert more.n_rounds_ == 5


def test_shap_values_add_up_to_the_raw_scores() -> None:
    for model, y, shape in [
        (BoostingRegressor(), Y, (400, 5)),
        (BoostingClassifier(), Y > 0, (400, 5)),
        (BoostingClassifier(), NAMES, (400, 3, 5)),
    ]:
        values = model.set_params(n_estimators=5).fit(X, y).shap_values(X)
        assert values.shape == shape
        assert_allclose(values.sum(axis=-1), model.predict(X, output_margin=True), atol=1e-12)
        assert model.to_text(1).startswith("x")
        assert model.to_dot(1, max_depth=1).count("->") == 2


def test_an_objective_may_be_a_function_of_all_rows() -> None:
    rows, y, weights = np.tile(X, (50, 1)), np.tile(Y, 50), np.tile(WEIGHTS, 50)
    weights[::7] = 0

    def weighted(y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights * (z - y), weights

    expected = BoostingRegressor(n_estimators=5).fit(rows, y, weights).predict(rows[weights > 0])
    own = BoostingRegressor(n_estimators=5, objective=weighted).fit(
        rows, y, weights > 0, eval_set=[(X, Y)]
    )
    assert_allclose(own.predict(rows[weights > 0]), expected, atol=1e-9)
    with pytest.raises(ZeroDivisionError):
        BoostingClassifier(objective=lambda y, z: 1 / 0).fit(X, Y > 0)
    with pytest.raises(ValueError, match="each row"):
        BoostingRegressor(objective=lambda y, z: (z[1:], z[1:])).fit(X, Y)


def test_a_function_that_takes_the_weights_applies_them_itself() -> None:
    def weighted(y: np.ndarray, z: np.ndarray, sample_weight: np.ndarray) -> tuple:
        return sample_weight * (z - y), sample_weight

    model = BoostingRegressor(n_estimators=20, objective=weighted).fit(X, Y, WEIGHTS)
    assert_allclose(model.predict(X), PEER["regression"]["predictions"], 1e-5, 1e-5)


def test_seeds_and_threads_are_given_as_to_xgboost() -> None:
    def fitted(**settings: object) -> np.ndarray:
        return BoostingRegressor(n_estimators=2, subsample=0.5, **settings).fit(X, Y).predict(X)

    assert_array_equal(fitted(n_jobs=0), fitted(random_state=0))
    assert (fitted(random_state=-1) != fitted()).any()
    assert_array_equal(*(fitted(random_state=np.random.default_rng(1)) for _ in range(2)))


def test_adaboost_with_weights_that_sum_to_1_learns() -> None:
    member = BoostingClassifier(n_estimators=5, max_depth=2)
    rows, y = np.nan_to_num(X), np.median(Y) < Y
    assert AdaBoostClassifier(member, n_estimators=3).fit(rows, y).score(rows, y) > 0.8


def test_early_stopping_works_in_a_pipeline_under_cross_validation() -> None:
    booster = BoostingRegressor(n_estimators=500, early_stopping_rounds=3, validation_fraction=0.2)
    pipeline = make_pipeline(tuidao.SimpleImputer(), booster)
    for fitted in cross_validate(pipeline, X, Y, cv=2, return_estimator=True)["estimator"]:
        assert fitted[-1].n_rounds_ == fitted[-1].best_iteration + 4 < 100


def test_groups_are_held_out_whole() -> None:
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 5)
    rows, noise = rng.normal(size=(100, 3))[groups], rng.normal(size=100)[groups]
    model = BoostingRegressor(early_stopping_rounds=5, validation_fraction=0.3)
    assert model.fit(rows, noise).best_score < 0.3
    assert model.fit(rows, noise, groups=groups.astype(str)).best_score > 0.7
    assert BoostingRegressor().fit(rows, noise, groups=groups).score(rows, noise) < 0.5


def test_a_loaded_model_keeps_its_parameters_and_its_objective(tmp_path: Path) -> None:
    settings = {"objective": "reg:quantileerror", "quantile_alpha": 0.9, "eval_metric": "quantile"}
    model = BoostingRegressor(n_estimators=3, feature_types=list("qqqc"), **settings).fit(X, Y)
    model.save(tmp_path / "model")
    loaded = tuidao.load(tmp_path / "model")
    assert settings.items() <= loaded.get_params().items()
    assert_array_equal(clone(loaded).fit(X, Y).predict(X), model.predict(X))
    longer = BoostingRegressor(n_estimators=2).fit(X, Y, xgb_model=loaded)
    assert_allclose(longer.predict(X), model.set_params(n_estimators=5).fit(X, Y).predict(X))


HUNGRY = """
import resource, numpy as np, tuidao
rng = np.random.default_rng(0)
tall, wide = rng.random((40_000, 1)), rng.random((4000, 500))
tuidao.BoostingRegressor(n_estimators=1, n_jobs=1).fit(tall[:9], tall[:9, 0])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (60 << 20),) * 2)
for model, x, y in [
    (tuidao.BoostingClassifier(n_jobs=1), tall, np.arange(40_000) % 9000),
    (tuidao.BoostingRegressor(n_jobs=1, max_bin=4096), wide, wide.sum(axis=1)),
]:
    try:
        model.fit(x, y)
    except MemoryError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its size from /proc")
def test_scores_and_histograms_that_do_not_fit_in_memory_are_an_error() -> None:
    done = subprocess.run([sys.executable, "-c", HUNGRY], capture_output=True, text=True)
    assert done.stdout.split() == ["refused"] * 2, done.stderr


def test_robust_objectives_find_their_statistics() -> None:
    for settings, expected in [
        ({"objective": "reg:absoluteerror"}, 3),
        ({"objective": "reg:quantileerror", "quantile_alpha": 0.7}, 4),
        ({"objective": "reg:pseudohubererror", "huber_slope": 1e9}, 10),
    ]:
        model = BoostingRegressor(**settings).fit(np.zeros((5, 1)), [1, 2, 3, 4, 40])
        assert_allclose(model.predict([[0]]), expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "rank:pairwise"},
        {"eval_metric": "ndcg"},
        {"grow_policy": "wide"},
        {"max_depth": -1},
        {"missing": -999},
        {"tree_method": "exact"},
        {"feature_types": ["c"]},
        {"monotone_constraints": {"age": 1}},
        {"monotone_constraints": "rising"},
        {"early_stopping_rounds": 2},
        {"num_class": 4},
        {"validation_fraction": 1},
        {"eval_metric": [len, "auc"]},
        {"feature_types": list("qqqx")},
    ],
    ids=str,
)
def test_bad_parameters_are_named(settings: dict) -> None:
    with pytest.raises(ValueError, match=next(iter(settings))):
        BoostingClassifier(**settings).fit(X, NAMES)


def test_a_validation_label_must_be_a_class() -> None:
    with pytest.raises(ValueError, match="'other'"):
        BoostingClassifier().fit(X, NAMES, eval_set=[(X[:1], ["other"])])
