"""Each export passes ONNX's checker, and ONNX Runtime gives tuidao's outputs."""

import os
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import tuidao
import xgboost
from conftest import outputs
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sklearn import preprocessing
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

COMMAND = os.environ.get("TUIDAO", Path(__file__).parents[3] / "target/debug/tuidao")
TEXT, NUMBERS = ["city", "shop"], ["age", "income", "stamp"]
onnxruntime.set_default_logger_severity(4)


def shops(n=1500, seed=0, more_levels=0):
    """A frame with gaps, times, booleans, and categories of text and integers; and a target."""
    rng = np.random.default_rng(seed)
    city, shop = rng.integers(5 + more_levels, size=n), rng.integers(60 + more_levels, size=n)
    age, income = rng.integers(18, 80, n).astype(float), rng.lognormal(10, 1, n)
    floor, stamp = rng.integers(4 + more_levels, size=n), 1.7e9 + rng.uniform(0, 100, n)
    y = (
        np.sin(shop)
        + (city == shop % 5) * 2
        + age * 300 / income
        + floor % 2
        + (stamp - 1.7e9) / 50
    )
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, age),
            "city": pd.Series([f"Città {k}" for k in city]).mask(rng.random(n) < 0.1),
            "income": income,
            "shop": [f"s{k}" for k in shop],
            "floor": pd.Categorical(10 * floor - 10),
            "stamp": stamp,
            "member": rng.random(n) < 0.5,
            "day": pd.to_datetime("2024-01-01") + pd.to_timedelta(rng.integers(99, size=n), "D"),
        }
    )
    return X, y + rng.normal(0, 0.2, n)


X, Y = shops()
LATER = shops(500, seed=1, more_levels=2)[0]
CLASSES = np.array(["low", "mid", "top"])[np.digitize(Y, np.quantile(Y, [0.4, 0.7]))]


def feed(session, rows):
    def column(spec):
        dtype = np.float32 if spec.type == "tensor(float)" else np.float64
        if isinstance(rows, np.ndarray):
            return rows.astype(dtype)
        cells = rows[spec.name]
        if spec.type == "tensor(string)":
            return cells.astype(object).fillna("").to_numpy(object)[:, None]
        if cells.dtype.kind == "M":
            cells = (cells - pd.Timestamp(0)).dt.total_seconds()
        return cells.astype(dtype).to_numpy()[:, None]

    return {spec.name: column(spec) for spec in session.get_inputs()}


def run(exported, rows):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported)
    names = [spec.name for spec in session.get_outputs()]
    return dict(zip(names, session.run(None, feed(session, rows)), strict=True))


def assert_close(found, expected):
    expected = expected.toarray() if hasattr(expected, "toarray") else np.asarray(expected)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)


def assert_exports(model, rows, exported=None, **options):
    exported = exported or tuidao.to_onnx(model, **options)
    for part in (rows, rows[:1]):
        found = run(exported, part)
        if is_classifier(model):
            assert found.pop("prediction").tolist() == model.predict(part).tolist()
        [numbers] = found.values()
        assert_close(numbers, outputs(model, part))
    assert all(len(values) == 0 for values in run(exported, rows[:0]).values())


def on_thresholds(model, rows):
    """Rows of an array model, each with one value on a threshold or just beside it."""
    nodes = onnx.load_from_string(tuidao.to_onnx(model)).graph.node
    splits = [a.t for n in nodes for a in n.attribute if a.name == "nodes_splits"]
    values = np.unique(np.concatenate([onnx.numpy_helper.to_array(t) for t in splits]))
    values = values[np.abs(values) < 1e30][:400]
    values = np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
    made = np.resize(rows, (len(values) * rows.shape[1], rows.shape[1]))
    for j in range(rows.shape[1]):
        made[j :: rows.shape[1], j] = values
    return made


@pytest.mark.parametrize("named", [True, False])
def test_every_estimator(case, named):
    estimator, frame, y = case
    rows = frame if named else frame.to_numpy()
    estimator.fit(rows, y)
    if isinstance(estimator, tuidao.DBSCAN):
        with pytest.raises(ValueError, match="cannot export to ONNX: DBSCAN"):
            tuidao.to_onnx(estimator)
        return
    assert_exports(estimator, rows)
    inputs = onnxruntime.InferenceSession(tuidao.to_onnx(estimator)).get_inputs()
    expected = [(name, ["n", 1]) for name in frame] if named else [("X", ["n", 4])]
    assert [(spec.name, spec.shape) for spec in inputs] == expected
    assert {spec.type for spec in inputs} == {"tensor(double)"}


TREE_MODELS = [
    (tuidao.DecisionTreeRegressor(), Y),
    (tuidao.DecisionTreeClassifier(), CLASSES),
    (tuidao.DecisionTreeClassifier(min_samples_split=10**6), CLASSES),
    (tuidao.RandomForestRegressor(20, random_state=0), Y),
    (tuidao.RandomForestClassifier(12, min_samples_leaf=3, random_state=0), CLASSES == "top"),
    (tuidao.ExtraTreesClassifier(40, random_state=0), (Y * 8).astype(int).clip(0, 40)),
    (tuidao.BoostingRegressor(), Y),
    (tuidao.BoostingClassifier(), CLASSES == "top"),
    (tuidao.BoostingClassifier(n_estimators=20, max_cat_to_partition=100), CLASSES),
    (tuidao.BoostingRegressor(n_estimators=20, objective="count:poisson"), np.abs(Y)),
    (tuidao.BoostingRegressor(n_estimators=20, objective="reg:gamma"), np.abs(Y)),
    (tuidao.BoostingRegressor(n_estimators=20, objective="survival:cox"), Y),
    (tuidao.BoostingRegressor(n_estimators=20, objective="reg:logistic"), Y > 3),
]


@pytest.mark.parametrize(("model", "y"), TREE_MODELS, ids=lambda it: type(it).__name__)
def test_trees_on_gaps_unseen_levels_and_thresholds(model, y):
    assert_exports(model.fit(X, y), pd.concat([X[:200], LATER]))
    numbers = X[NUMBERS].to_numpy()
    assert_exports(model.fit(numbers, y), on_thresholds(model, numbers))


def test_the_default_booster_with_each_kind_of_derived_feature():
    rng = np.random.default_rng(0)
    a, b = rng.integers(12, size=(2, 4000))
    u, v = rng.uniform(1, 9, (2, 4000))
    y = rng.normal(size=(12, 12))[a, b] + 3 * (u > v) + u / v
    rows = pd.DataFrame({"a": pd.Categorical(a), "b": [f"b{k}" for k in b], "u": u, "v": v})
    model = tuidao.BoostingRegressor().fit(rows, y)
    rules = "".join(model.to_text(k) for k in range(20))
    assert "(a, b)" in rules and ("u / v" in rules or "v / u" in rules)
    later = rows[:400].assign(a=pd.Categorical(a[:400] + 1), b=rows.b[:400].mask(u[:400] < 2))
    later.loc[:9, "v"], later.loc[5:14, "u"], later.loc[20:29, "u"] = 0.0, 0.0, np.nan
    assert_exports(model, later)


@pytest.mark.parametrize("model", [tuidao.RandomForestRegressor(9), tuidao.Ridge()], ids=repr)
def test_f32_inputs_go_the_way_that_tuidao_sends_them(model):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    model.fit(rows, rows[:, 0] * rows[:, 1])
    near = (on_thresholds(model, rows) if hasattr(model, "apply") else rows).astype(np.float32)
    near = np.vstack([near, np.nextafter(near, np.float32(9)), np.nextafter(near, np.float32(-9))])
    exported = tuidao.to_onnx(model, dtype=np.float32)
    assert onnxruntime.InferenceSession(exported).get_inputs()[0].type == "tensor(float)"
    assert_exports(model, near, exported)


@pytest.mark.parametrize(
    "model",
    [
        tuidao.LinearRegression(),
        tuidao.PCA(whiten=True),
        tuidao.StandardScaler(),
        tuidao.MinMaxScaler((-1, 3), clip=True),
        tuidao.KMeans(7, random_state=0),
        make_pipeline(tuidao.KMeans(3, random_state=0), tuidao.Ridge()),
    ],
    ids=repr,
)
def test_timestamps_lose_no_digits(model):
    rng = np.random.default_rng(0)
    rows = 1.7e12 + rng.uniform(0, 10, (400, 2))
    assert_exports(model.fit(rows[:200], (rows[:200] - 1.7e12) @ [1, -3]), rows)


def test_the_runtime_does_not_round_a_lone_constant():
    rows = np.array([[-1.0], [1.0]]) * (1 + 1e-8)
    assert_exports(tuidao.StandardScaler().fit(rows), rows)
    steps = tuidao.StandardScaler(with_mean=False), tuidao.TruncatedSVD(1)
    assert_exports(make_pipeline(*steps).fit(rows * 3.3), rows)


@pytest.mark.parametrize("power", [0, 1.5])
def test_linear_models_of_categories(power):
    rows, later = X.drop(columns="age"), LATER.drop(columns="age")
    assert_exports(tuidao.TweedieRegressor(power=power, alpha=0.01).fit(rows, np.abs(Y)), later)
    # With no penalty, each category has a reference level, and unseen levels are refused.
    assert_exports(tuidao.TweedieRegressor(power=power, alpha=0).fit(rows, np.abs(Y)), rows)


@pytest.mark.parametrize(
    "model",
    [
        tuidao.LinearRegression(),
        tuidao.DecisionTreeRegressor(),
        tuidao.RandomForestRegressor(9),
        tuidao.BoostingRegressor(n_estimators=9),
    ],
    ids=repr,
)
def test_several_targets(model):
    columns = ["income", "stamp"] if isinstance(model, tuidao.LinearRegression) else X.columns
    assert_exports(model.fit(X[columns], np.c_[Y, Y**2]), LATER[columns])


def test_quantiles_that_would_cross_are_sorted():
    options = {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5, 0.55]}
    model = tuidao.BoostingRegressor(n_estimators=20, **options).fit(X, Y)
    assert (np.diff(model.predict(LATER, output_margin=True)) < 0).any()
    assert_exports(model, LATER)


def test_a_ranker_and_a_model_with_offsets():
    queries, offsets = np.arange(len(X)) // 15, np.log(X.income.to_numpy() / 1e4)
    ranker = tuidao.BoostingRanker(n_estimators=9).fit(X, np.digitize(Y, [2, 4]), qid=queries)
    assert_exports(ranker, LATER)
    counts = tuidao.PoissonRegressor(alpha=0.01).fit(X[TEXT], np.abs(Y), offset=offsets)
    assert_exports(counts, LATER[TEXT])


@pytest.mark.parametrize(
    "encoder",
    [
        tuidao.OneHotEncoder(handle_unknown="ignore"),
        tuidao.OneHotEncoder(handle_unknown="auto", drop="first", sparse_output=True),
        tuidao.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4),
        tuidao.OneHotEncoder(handle_unknown="ignore", drop="if_binary", min_frequency=25),
        tuidao.OrdinalEncoder(handle_unknown="auto", encoded_missing_value=-2),
        tuidao.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        tuidao.TargetEncoder(),
        make_pipeline(
            tuidao.SimpleImputer(strategy="most_frequent", add_indicator=True).set_output(
                transform="pandas"
            ),
            tuidao.OneHotEncoder(handle_unknown="ignore"),
        ),
    ],
    ids=repr,
)
def test_encoders(encoder):
    columns = ["city", "shop", "floor", "member", "age"]
    later = LATER[columns].assign(shop=LATER.shop.mask(LATER.age > 70))
    assert_exports(encoder.fit(X[columns], CLASSES), later)


def test_pipelines_and_searches():
    fill = tuidao.SimpleImputer(strategy="constant", fill_value="none")
    columns = make_column_transformer(
        (make_pipeline(fill, tuidao.OneHotEncoder(handle_unknown="ignore")), TEXT),
        (make_pipeline(tuidao.SimpleImputer(add_indicator=True), tuidao.StandardScaler()), NUMBERS),
        (tuidao.TargetEncoder(), slice("shop", "floor")),
        ("passthrough", [6]),
    )
    pipeline = make_pipeline(columns, "passthrough", tuidao.PCA(20), tuidao.LogisticRegression())
    search = GridSearchCV(pipeline, {"pca__n_components": [5, 20]}, cv=2)
    assert_exports(search.fit(X, CLASSES), LATER)
    passing = make_column_transformer((tuidao.MinMaxScaler(), NUMBERS), ("passthrough", TEXT))
    booster = tuidao.BoostingRegressor(n_estimators=10)
    assert_exports(make_pipeline(passing.set_output(transform="pandas"), booster).fit(X, Y), LATER)


def test_text_is_matched_in_any_usual_letter_case_and_may_be_empty():
    rows = pd.DataFrame({"city": ["Paris", "Rome", None] * 9})
    tree = tuidao.DecisionTreeRegressor().fit(rows, [1, 2, 3] * 9)
    assert_exports(tree, pd.DataFrame({"city": ["PARIS", "rome", "NA", "Oslo"]}))
    encoder = tuidao.OneHotEncoder().fit(np.array([["a"], [""], [None]], dtype=object))
    found = run(tuidao.to_onnx(encoder), pd.DataFrame({"x0": ["a", "", "<NA>"]}))
    assert_close(found["prediction"], encoder.transform([["a"], [""], [None]]))


@pytest.mark.parametrize("task", ["regression", "two", "three", "counts"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "lightgbm forest"])
@pytest.mark.parametrize("framed", [True, False])
def test_imported_boosters(library, task, framed, tmp_path):
    def categorical(rows):
        # XGBoost's file loses levels beyond ASCII before version 3.4.
        rows = rows[NUMBERS[:2] + TEXT].assign(city=rows.city.str.replace("à", "a"))
        return rows.astype(dict.fromkeys(TEXT, "category"))

    rows, later = categorical(X), categorical(LATER)
    if not framed:
        rows = rows.assign(**{name: rows[name].cat.codes.replace(-1, np.nan) for name in TEXT})
        rows = rows.to_numpy(float)
        odd = np.resize([-1, -0.5, 0, 1.5, 1.99999999999, 2, 99, 1e300, np.nan], (90, 4))
        later = np.vstack([rows[:300], odd])
    y = {"two": Y > 3, "three": np.digitize(Y, [2, 4]), "counts": np.abs(Y)}.get(task, Y + 1000)
    kind, path = "Classifier" if task in ("two", "three") else "Regressor", tmp_path / "model.json"
    if library == "xgboost":
        options = {"objective": "count:poisson"} if task == "counts" else {}
        options |= {} if framed else {"feature_types": ["q", "q", "c", "c"]}
        peer = getattr(xgboost, f"XGB{kind}")(n_estimators=30, enable_categorical=True, **options)
        peer.set_params(n_jobs=1).fit(rows, y.astype(int) if task == "two" else y).save_model(path)
    else:
        options = {"counts": {"objective": "poisson"}, "two": {"sigmoid": 0.7}}.get(task, {})
        if library == "lightgbm forest":
            options |= {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
            options |= {"zero_as_missing": True}
        peer = getattr(lightgbm, f"LGBM{kind}")(n_estimators=30, verbose=-1, n_jobs=1, **options)
        peer.fit(rows, y, categorical_feature="auto" if framed else [2, 3]).booster_.save_model(
            path
        )
    model = tuidao.import_model(path)
    assert_exports(model, later if framed else np.vstack([later, on_thresholds(model, rows)]))
    subprocess.run([COMMAND, "-q", "export", path, "--out", tmp_path / "model.onnx"], check=True)
    assert_exports(model, later, (tmp_path / "model.onnx").read_bytes())


@pytest.mark.parametrize(
    "arguments",
    [
        "fit boosting --target y --out",
        "fit forest --target label --out",
        "fit logistic --target label --out",
        "fit ridge --target y --out",
        "cluster kmeans --k 4 --save",
        "pca --components 3 --save",
    ],
)
def test_the_commands_files(arguments, tmp_path):
    def marked(rows):
        return rows.assign(age=rows.age.fillna(-999), city=rows.city.fillna("unknown"))

    table, saved, exported = (tmp_path / name for name in ("t.csv", "m.tuidao", "m.onnx"))
    target = {"label": CLASSES} if "label" in arguments else {"y": Y} if " y " in arguments else {}
    marked(X).assign(**target)[:400].to_csv(table, index=False)
    options = ["--missing=-999", "--missing=unknown", "--categories=floor", table]
    subprocess.run([COMMAND, "-q", *arguments.split(), saved, *options], check=True)
    subprocess.run([COMMAND, "-q", "export", saved, "--out", exported], check=True)
    model, later = tuidao.load(saved), pd.concat([LATER, marked(LATER)])
    assert_exports(model, later, exported.read_bytes())
    assert tuidao.to_onnx(model) == exported.read_bytes()


def test_stored_models_of_each_format():
    paths = sorted(Path(__file__).parents[2].glob("*/tests/stored/**/*.tuidao"))
    models = [tuidao.load(path) for path in paths if "dbscan" not in path.name]
    assert len(models) > 20
    for model in models:
        onnx.checker.check_model(tuidao.to_onnx(model), full_check=True)


@pytest.mark.parametrize(
    ("model", "columns", "bad", "reason"),
    [
        (tuidao.Ridge(), ["income"], np.nan, "a number is missing"),
        (tuidao.KMeans(2), ["income"], np.nan, "a number is missing"),
        (tuidao.DecisionTreeRegressor(), ["income"], np.inf, 'input "income" has infinity'),
        (tuidao.TweedieRegressor(alpha=0), ["shop"], "new", "a level that the fit did not see"),
        (tuidao.OneHotEncoder(), ["city"], "Oslo", 'column "city" has an unknown category'),
        (tuidao.OrdinalEncoder(), ["shop"], None, 'column "shop" has an unknown category'),
        (tuidao.DecisionTreeRegressor(categorical_features=[0]), ["age"], 1.5, "no category code"),
    ],
    ids=repr,
)
def test_a_row_that_tuidao_refuses_fails_the_run(model, columns, bad, reason):
    rows = X[columns][:5].copy()
    assert_exports(model.fit(X[columns], Y), rows)
    rows.iloc[3, 0] = bad
    with pytest.raises(ValueError):
        outputs(model, rows)
    with pytest.raises(InvalidArgument, match=reason):
        run(tuidao.to_onnx(model), rows)


def test_what_has_no_exact_graph_is_refused_by_name():
    tree, y = tuidao.DecisionTreeRegressor, [0, 1]
    long_ids = pd.DataFrame({"id": pd.Categorical([2**60, 2**60 + 1])})
    foreign = make_pipeline(preprocessing.StandardScaler(), tree())
    dates = np.array(["2024-01-01", "2025-01-01"], "M8[D]")
    for model, reason in [
        (tree().fit(long_ids, y), '"id" has the level 1152921504606846976'),
        (tree().fit(pd.DataFrame({"prediction": y}), y), "has the name of an output"),
        (tree().fit(pd.DataFrame({"": y}), y), "is empty or repeated"),
        (foreign.fit([[0], [1]], y), "StandardScaler is not one of tuidao's"),
        (tuidao.SimpleImputer(strategy="most_frequent").fit(X[TEXT]), "gives text"),
        (tuidao.DecisionTreeClassifier().fit([[0], [1]], dates), "the labels"),
        (tree(), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=reason):
            tuidao.to_onnx(model)
    with pytest.raises(ValueError, match='"day" has dates'):
        tuidao.to_onnx(tree().fit(X, Y), dtype="float32")
    with pytest.raises(ValueError, match="dtype must be"):
        tuidao.to_onnx(tree().fit(X, Y), dtype=int)


def test_lightgbm_categories_of_unknown_columns_are_refused(tmp_path):
    rng = np.random.default_rng(0)
    grade = pd.Categorical(rng.choice(list("abc"), 200), ordered=True)
    rows = pd.DataFrame({"flag": rng.integers(2, size=200), "grade": grade})
    peer = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(rows, rows.flag + grade.codes)
    peer.booster_.save_model(tmp_path / "model.txt")
    with pytest.raises(ValueError, match="which columns its categories belong to"):
        tuidao.to_onnx(tuidao.import_model(tmp_path / "model.txt"))


def test_columns_may_have_the_names_of_inner_tensors():
    rows = pd.DataFrame(np.eye(4), columns=["_1", "__2", "X", "a b/c"])
    assert_exports(tuidao.Ridge().fit(rows, range(4)), rows)


@pytest.mark.parametrize(
    ("model", "y", "score"),
    [
        (tuidao.LinearRegression(), Y, lambda model, rows: model.predict(rows)),
        (tuidao.PoissonRegressor(alpha=0), Y.clip(0), lambda m, rows: np.log(m.predict(rows))),
        (tuidao.LogisticRegression(C=np.inf), Y > 2, lambda m, rows: m.decision_function(rows)),
    ],
)
def test_the_model_of_a_summary_exports_and_explains_its_levels(model, y, score):
    rows = X[["income", "shop", "floor"]].assign(shop=X["shop"].str[:2])
    model.summary(rows, y)
    assert_exports(model, rows)
    values = model.shap_values(rows)
    assert_close(values.sum(axis=1), score(model, rows))
    # A level's value is its coefficient, less the mean of all rows' coefficients.
    coef = dict(zip(model.term_names_, np.ravel(model.coef_), strict=True))
    effects = np.array([coef.get(f"shop[{level}]", 0) for level in rows["shop"]])
    assert_close(values[:, 1], effects - effects.mean())
